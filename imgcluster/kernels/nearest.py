"""Exact nearest-centre search over tiles of points.

A tile tests only the centres that can win somewhere in its bounding box, by the filter of Kanungo
et al., "An efficient k-means clustering algorithm" (2002). Runs of tiles are filtered first.
"""

import cython

LANES = cython.declare(cython.const[cython.int], 32)
RUN = cython.declare(cython.const[cython.int], 12)
TILE_POINTS = LANES
# With this few centres, filtering costs more than testing them all.
FEW = cython.declare(cython.const[cython.int], 4)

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
                # Folding halves vectorises, where a running minimum does not.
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
    """Copy to ``target`` the centres that the one nearest the box's middle does not shut out."""
    j: cython.int
    axis: cython.Py_ssize_t
    row: cython.p_float
    low: cython.float
    high: cython.float
    corner: cython.float
    for j in range(source.count):
        scores[j] = 0
    for axis in range(width):
        row = source.values + axis * source.stride
        corner = (box[axis] + box[width + axis]) / 2
        for j in range(source.count):
            scores[j] += _cost(row[j] - corner, manhattan)
    leader: cython.int = 0
    best: cython.float = scores[0]
    for j in range(source.count):
        leader = j if scores[j] < best else leader
        best = min(scores[j], best)
        scores[j] = 0
    reach: cython.float = 0
    for axis in range(width):
        row = source.values + axis * source.stride
        low, high, best = box[axis], box[width + axis], row[leader]
        reach += max(_cost(best - low, manhattan), _cost(best - high, manhattan))
        for j in range(source.count):
            corner = high if row[j] > best else low
            scores[j] += _cost(row[j] - corner, manhattan) - _cost(best - corner, manhattan)
    # The slack covers rounding, so that a label never depends on the point's neighbours.
    reach *= 1e-5
    count: cython.int = 0
    for j in range(source.count):
        target.labels[count] = j
        count += not scores[j] > reach
    for axis in range(width):
        row = source.values + axis * source.stride
        for j in range(count):
            target.values[axis * target.stride + j] = row[target.labels[j]]
    for j in range(count):
        target.labels[j] = source.labels[target.labels[j]]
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


def search(
    tiles: cython.const[cython.float][:, :, ::1],
    boxes: cython.const[cython.float][:, :, ::1],
    centers: cython.const[cython.double][:, ::1],
    manhattan: cython.bint,
    scratch: cython.float[::1],
    labels: cython.int[::1],
    distances: cython.float[::1],
) -> None:
    """Write each point's nearest centre (the first of equals) and squared or Manhattan distance.

    ``scratch`` holds ``(3 * d + 4) * k + 2 * d`` values.
    """
    k: cython.Py_ssize_t = centers.shape[0]
    width: cython.Py_ssize_t = centers.shape[1]
    lists = cython.declare(Shortlist[3])  # all centres, a run's, a tile's
    scores: cython.p_float = cython.address(scratch[3 * (width + 1) * k])
    run_box: cython.p_float = scores + k
    box: cython.p_const_float
    values: cython.p_const_float
    level: cython.int
    run_level: cython.int = 0
    tile: cython.Py_ssize_t
    other: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    j: cython.int
    count: cython.int
    found: cython.p_int
    gaps: cython.p_float
    with cython.nogil:
        for level in range(3):
            lists[level].values = cython.address(scratch[level * (width + 1) * k])
            lists[level].labels = cython.cast(cython.p_int, lists[level].values + width * k)
            lists[level].count, lists[level].stride = k, k
        for j in range(k):
            lists[0].labels[j] = j
            for axis in range(width):
                lists[0].values[axis * k + j] = centers[j, axis]
        for tile in range(tiles.shape[0]):
            box = cython.address(boxes[tile, 0, 0])
            if tile % RUN == 0 and k > FEW:
                for axis in range(2 * width):
                    run_box[axis] = box[axis]
                for other in range(tile + 1, min(tile + RUN, tiles.shape[0])):
                    for axis in range(width):
                        run_box[axis] = min(run_box[axis], boxes[other, 0, axis])
                        run_box[width + axis] = max(run_box[width + axis], boxes[other, 1, axis])
                _filter(lists[0], cython.address(lists[1]), run_box, width, manhattan, scores)
                run_level = 1
            level = run_level
            if lists[level].count > 3 * FEW:
                _filter(lists[level], cython.address(lists[2]), box, width, manhattan, scores)
                level = 2
            values = cython.address(tiles[tile, 0, 0])
            count = min(LANES, labels.shape[0] - tile * LANES)
            found = cython.address(labels[tile * LANES])
            gaps = cython.address(distances[tile * LANES])
            # Constant arguments let the compiler specialise the inlined loop.
            if manhattan:
                _search_tile(values, width, lists[level], True, count, found, gaps)
            elif width == 3:
                _search_tile(values, 3, lists[level], False, count, found, gaps)
            else:
                _search_tile(values, width, lists[level], False, count, found, gaps)
