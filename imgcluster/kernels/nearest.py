"""Exact nearest-centre search over tiles of points.

A tile tests only the centres that can win somewhere in its bounding box, by the filter of Kanungo
et al., "An efficient k-means clustering algorithm" (2002). Runs of tiles are filtered first.
"""

import cython

LANES = cython.declare(cython.const[cython.int], 32)
RUN = cython.declare(cython.const[cython.int], 8)
TILE_POINTS = LANES
# With this few centres, filtering costs more than testing them all.
FEW = cython.declare(cython.const[cython.int], 4)

Bits = cython.union(real=cython.float, whole=cython.int)
# Centres by axis: coordinate ``axis`` of entry ``j`` is ``values[axis * stride + j]``.
Shortlist = cython.struct(
    values=cython.p_float, labels=cython.p_int, count=cython.int, stride=cython.Py_ssize_t
)


def pack(
    points: cython.const[cython.float][:, ::1],
    tiles: cython.float[:, :, ::1],
    boxes: cython.float[:, :, ::1],
) -> None:
    """Fill ``tiles`` (t, d, LANES), padded with the last point, and ``boxes`` (t, 2, d)."""
    lows = cython.declare(cython.float[16])
    highs = cython.declare(cython.float[16])
    tile: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    lane: cython.int
    count: cython.int
    row: cython.p_float
    with cython.nogil:
        for tile in range(tiles.shape[0]):
            count = min(LANES, points.shape[0] - tile * LANES)
            for axis in range(points.shape[1]):
                row = cython.address(tiles[tile, axis, 0])
                for lane in range(count):
                    row[lane] = points[tile * LANES + lane, axis]
                for lane in range(count, LANES):
                    row[lane] = row[count - 1]
                # Compilers vectorise the minimum of two halves, but not a running minimum.
                for lane in range(16):
                    lows[lane] = min(row[lane], row[lane + 16])
                    highs[lane] = max(row[lane], row[lane + 16])
                for lane in range(4):
                    lows[lane] = min(lows[lane], lows[lane + 4], lows[lane + 8], lows[lane + 12])
                    highs[lane] = max(
                        highs[lane], highs[lane + 4], highs[lane + 8], highs[lane + 12]
                    )
                boxes[tile, 0, axis] = min(lows[0], lows[1], lows[2], lows[3])
                boxes[tile, 1, axis] = max(highs[0], highs[1], highs[2], highs[3])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cost(gap: cython.float, manhattan: cython.bint) -> cython.float:
    return abs(gap) if manhattan else gap * gap


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _filter(
    source: Shortlist,
    target: cython.pointer[Shortlist],
    box: cython.p_const_float,
    width: cython.Py_ssize_t,
    manhattan: cython.bint,
    scores: cython.p_float,
) -> cython.void:
    """Copy to ``target`` the centres that may be nearest to some point in the box.

    The leader is the centre nearest the box's middle. A centre is ruled out if the leader is
    nearer even at the corner that most favours that centre.
    """
    j: cython.int
    axis: cython.Py_ssize_t
    row: cython.p_float
    low: cython.float
    high: cython.float
    corner: cython.float
    best: cython.float
    # Rounding up to whole vectors saves a scalar tail loop; scores past the count are ignored.
    padded: cython.int = (source.count + 7) & -8
    for axis in range(width):
        row = source.values + axis * source.stride
        corner = (box[axis] + box[width + axis]) / 2
        for j in range(padded):
            scores[j] = (scores[j] if axis else 0) + _cost(row[j] - corner, manhattan)
    # Positive floats sort as their bits do. With the centre's place in the lowest bits, one integer
    # minimum finds the leader. That loses precision, which is safe: any leader gives right labels,
    # and a nearer one only rules out more centres.
    score = cython.declare(Bits)
    leader: cython.int = 0x7FFFFFFF
    place_bits: cython.int = 0xFFFF
    for j in range(source.count, padded):
        scores[j] = 3.4e38
    for j in range(padded):
        score.real = scores[j]
        leader = min(leader, score.whole & ~place_bits | j & place_bits)
    leader = min(leader & place_bits, source.count - 1)
    reach: cython.float = 0
    for axis in range(width):
        row = source.values + axis * source.stride
        low, high, best = box[axis], box[width + axis], row[leader]
        reach += max(_cost(best - low, manhattan), _cost(best - high, manhattan))
        for j in range(padded):
            corner = high if row[j] > best else low
            scores[j] = (scores[j] if axis else 0) + (
                _cost(row[j] - corner, manhattan) - _cost(best - corner, manhattan)
            )
    # The slack covers rounding, so that a label never depends on the point's neighbours.
    reach *= 1e-5
    kept: cython.p_int = target.labels
    count: cython.Py_ssize_t = 0
    for j in range(source.count):
        kept[count] = j
        count += not scores[j] > reach
    for j in range(count):
        for axis in range(width):
            target.values[axis * target.stride + j] = source.values[axis * source.stride + kept[j]]
        kept[j] = source.labels[kept[j]]
    target.count = count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _search_tile(
    tile: cython.p_const_float,
    width: cython.Py_ssize_t,
    centers: Shortlist,
    manhattan: cython.bint,
    count: cython.int,
    labels: cython.p_int,
    distances: cython.p_float,
) -> cython.void:
    best = cython.declare(cython.float[32])
    total = cython.declare(cython.float[32])
    winner = cython.declare(cython.int[32])
    lane: cython.int
    j: cython.int
    label: cython.int
    axis: cython.Py_ssize_t
    value: cython.float
    for lane in range(LANES):
        best[lane] = 3.4e38
        winner[lane] = 0
    for j in range(centers.count):
        label = centers.labels[j]
        value = centers.values[j]
        for lane in range(LANES):
            total[lane] = _cost(tile[lane] - value, manhattan)
        for axis in range(1, width):
            value = centers.values[axis * centers.stride + j]
            for lane in range(LANES):
                total[lane] += _cost(tile[axis * LANES + lane] - value, manhattan)
        for lane in range(LANES):
            winner[lane] += (label - winner[lane]) & -cython.cast(
                cython.int, total[lane] < best[lane]
            )
            best[lane] = min(total[lane], best[lane])
    for lane in range(count):
        labels[lane] = winner[lane]
        distances[lane] = best[lane]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _search_run(
    tiles: cython.p_const_float,
    boxes: cython.p_const_float,
    count: cython.int,
    width: cython.Py_ssize_t,
    manhattan: cython.bint,
    lists: cython.pointer[Shortlist],
    scores: cython.p_float,
    labels: cython.p_int,
    distances: cython.p_float,
) -> cython.void:
    """Search for ``count`` points. The three ``lists`` hold all centres, a run's and a tile's."""
    whole: cython.p_float = scores + lists[0].stride
    box: cython.p_const_float
    tile: cython.int
    axis: cython.Py_ssize_t
    level: cython.int = lists[0].count > FEW
    if level:
        for axis in range(2 * width):
            whole[axis] = boxes[axis]
        for tile in range(1, (count + LANES - 1) // LANES):
            box = boxes + tile * 2 * width
            for axis in range(width):
                whole[axis] = min(whole[axis], box[axis])
                whole[width + axis] = max(whole[width + axis], box[width + axis])
        _filter(lists[0], lists + 1, whole, width, manhattan, scores)
    if lists[level].count > 3 * FEW:
        level = 2
    for tile in range((count + LANES - 1) // LANES):
        if level == 2:
            _filter(lists[1], lists + 2, boxes + tile * 2 * width, width, manhattan, scores)
        _search_tile(
            tiles + tile * LANES * width,
            width,
            lists[level],
            manhattan,
            min(LANES, count - tile * LANES),
            labels + tile * LANES,
            distances + tile * LANES,
        )


def search(
    tiles: cython.const[cython.float][:, :, ::1],
    boxes: cython.const[cython.float][:, :, ::1],
    centers: cython.const[cython.double][:, ::1],
    manhattan: cython.bint,
    scratch: cython.float[:, ::1],
    labels: cython.int[::1],
    distances: cython.float[::1],
) -> None:
    """Write each point's nearest centre (the first of equals) and squared or Manhattan distance.

    ``scratch`` is (4 * d + 4, k rounded up to a multiple of 8), and starts as zeros.
    """
    width: cython.Py_ssize_t = centers.shape[1]
    lists = cython.declare(Shortlist[3])
    scores: cython.p_float = cython.address(scratch[3 * width + 3, 0])
    level: cython.int
    run: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    j: cython.int
    count: cython.int
    values: cython.p_const_float
    box: cython.p_const_float
    found: cython.p_int
    gaps: cython.p_float
    with cython.nogil:
        for level in range(3):
            lists[level].values = cython.address(scratch[level * (width + 1), 0])
            lists[level].count, lists[level].stride = centers.shape[0], scratch.shape[1]
            lists[level].labels = cython.cast(
                cython.p_int, lists[level].values + width * scratch.shape[1]
            )
        for j in range(centers.shape[0]):
            lists[0].labels[j] = j
            for axis in range(width):
                scratch[axis, j] = centers[j, axis]
        for run in range((tiles.shape[0] + RUN - 1) // RUN):
            values, box = (
                cython.address(tiles[run * RUN, 0, 0]),
                cython.address(boxes[run * RUN, 0, 0]),
            )
            count = min(RUN * LANES, labels.shape[0] - run * RUN * LANES)
            found = cython.address(labels[run * RUN * LANES])
            gaps = cython.address(distances[run * RUN * LANES])
            # Constant arguments let the compiler specialise the inlined loops.
            if manhattan:
                _search_run(values, box, count, width, True, lists, scores, found, gaps)
            elif width == 3:
                _search_run(values, box, count, 3, False, lists, scores, found, gaps)
            else:
                _search_run(values, box, count, width, False, lists, scores, found, gaps)
