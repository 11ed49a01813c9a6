"""Exact nearest-centre search over tiles of points.

A tile tests only the centres that can win somewhere in its bounding box, by the filter of Kanungo
et al., "An efficient k-means clustering algorithm" (2002). Runs of tiles are filtered first.
"""

import cython
from cython.cimports.libc.string import memcpy

LANES = cython.declare(cython.const[cython.int], 32)
RUN = cython.declare(cython.const[cython.int], 8)
TILE_POINTS = LANES
# With this few centres, filtering for a run, or for a tile, costs more than testing them all.
FEW = cython.declare(cython.const[cython.int], 4)
SHORT = cython.declare(cython.const[cython.int], 8)

Bits = cython.union(real=cython.float, whole=cython.int)
# Centres by axis: coordinate ``axis`` of entry ``j`` is ``values[axis * stride + j]``.
Shortlist = cython.struct(
    values=cython.p_float, labels=cython.p_int, count=cython.int, stride=cython.Py_ssize_t
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _as_bits(flags: cython.p_const_uchar) -> cython.Py_ssize_t:
    """Gather eight bytes, each 0 or 1, into one."""
    word: cython.ulonglong = 0
    gather: cython.ulonglong = 0x0102040810204080
    memcpy(cython.address(word), flags, 8)
    return word * gather >> 56


# For each pattern of eight flags, which of them are set, and how many.
_set_places = cython.declare(cython.int[2048])
_set_counts = cython.declare(cython.int[256])
_flags = cython.declare(cython.uchar[8])
_pattern = cython.declare(cython.int)
_place = cython.declare(cython.int)
_row = cython.declare(cython.int)
for _pattern in range(256):
    for _place in range(8):
        _flags[_place] = _pattern >> _place & 1
    _row = _as_bits(_flags)
    for _place in range(8):
        _set_places[8 * _row + _set_counts[_row]] = _place
        _set_counts[_row] += _flags[_place]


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
def _leader(
    source: Shortlist,
    box: cython.p_const_float,
    width: cython.Py_ssize_t,
    fused: cython.Py_ssize_t,
    manhattan: cython.bint,
    scores: cython.p_float,
) -> cython.int:
    """Return the place of the centre nearest the box's middle, or of one almost as near.

    Each pass over the centres takes ``fused`` axes: 1, or 3 if that is all of them.
    """
    middle = cython.declare(cython.float[3])
    rows: cython.p_float
    total: cython.float
    group: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    j: cython.int
    # Rounding up to whole vectors saves a scalar tail loop; scores past the count are ignored.
    padded: cython.int = (source.count + 7) & -8
    for group in range(width // fused):
        rows = source.values + group * source.stride
        for axis in range(fused):
            middle[axis] = (box[group + axis] + box[width + group + axis]) / 2
        for j in range(padded):
            total = scores[j] if group else 0
            for axis in range(fused):
                total += _cost(rows[axis * source.stride + j] - middle[axis], manhattan)
            scores[j] = total
    # Positive floats sort as their bits do. With the centre's place in the lowest bits, one integer
    # minimum finds the leader. That loses precision, which is safe: any leader gives right labels,
    # and a nearer one only rules out more centres.
    score = cython.declare(Bits)
    leader: cython.int = 0x7FFFFFFF
    place_bits: cython.int = 0xFFFF
    for j in range(padded):
        score.real = scores[j]
        score.whole |= 0x7F800000 & -cython.cast(cython.int, j >= source.count)
        leader = min(leader, score.whole & ~place_bits | j & place_bits)
    return min(leader & place_bits, source.count - 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _filter(
    source: Shortlist,
    box: cython.p_const_float,
    width: cython.Py_ssize_t,
    fused: cython.Py_ssize_t,
    manhattan: cython.bint,
    scores: cython.p_float,
    kept: cython.p_int,
) -> cython.int:
    """List the places of the centres that may be nearest to some point in the box; count them.

    A centre is ruled out if the leader is nearer even at the corner that most favours that centre.
    """
    low = cython.declare(cython.float[3])
    high = cython.declare(cython.float[3])
    best = cython.declare(cython.float[3])
    places = cython.declare(cython.int[8])
    leader: cython.int = _leader(source, box, width, fused, manhattan, scores)
    padded: cython.int = (source.count + 7) & -8
    reach: cython.float = 0
    rows: cython.p_float
    value: cython.float
    total: cython.float
    group: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    j: cython.int
    for group in range(width // fused):
        rows = source.values + group * source.stride
        for axis in range(fused):
            low[axis], high[axis] = box[group + axis], box[width + group + axis]
            best[axis] = value = rows[axis * source.stride + leader]
            reach += max(_cost(value - low[axis], manhattan), _cost(value - high[axis], manhattan))
        for j in range(padded):
            total = scores[j] if group else 0
            for axis in range(fused):
                value = rows[axis * source.stride + j]
                total += min(
                    _cost(value - low[axis], manhattan) - _cost(best[axis] - low[axis], manhattan),
                    _cost(value - high[axis], manhattan)
                    - _cost(best[axis] - high[axis], manhattan),
                )
            scores[j] = total
    # The slack covers rounding, so that a label never depends on the point's neighbours.
    reach *= 1e-5
    flags: cython.p_uchar = cython.cast(cython.p_uchar, scores + source.stride)
    for j in range((source.count + 31) & -32):
        flags[j] = (not scores[j] > reach) & (j < source.count)
    count: cython.Py_ssize_t = 0
    pattern: cython.Py_ssize_t
    for j in range(0, padded, 8):
        pattern = _as_bits(flags + j)
        for axis in range(8):
            places[axis] = j + _set_places[8 * pattern + axis]
        for axis in range(8):
            kept[count + axis] = places[axis]
        count += _set_counts[pattern]
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _search_tile(
    tile: cython.p_const_float,
    width: cython.Py_ssize_t,
    centers: Shortlist,
    places: cython.p_const_int,
    candidates: cython.int,
    manhattan: cython.bint,
    count: cython.int,
    labels: cython.p_int,
    distances: cython.p_float,
) -> cython.void:
    best = cython.declare(cython.float[32])
    total = cython.declare(cython.float[32])
    winner = cython.declare(cython.int[32])
    lane: cython.int
    turn: cython.int
    j: cython.Py_ssize_t
    label: cython.int
    axis: cython.Py_ssize_t
    value: cython.float
    for lane in range(LANES):
        best[lane] = 3.4e38
        winner[lane] = 0
    for turn in range(candidates):
        j = places[turn]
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
    if count == LANES:  # A constant length is copied from registers.
        for lane in range(LANES):
            labels[lane], distances[lane] = winner[lane], best[lane]
    else:
        memcpy(labels, winner, 4 * count)
        memcpy(distances, best, 4 * count)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _search_run(
    tiles: cython.p_const_float,
    boxes: cython.p_const_float,
    count: cython.int,
    width: cython.Py_ssize_t,
    fused: cython.Py_ssize_t,
    manhattan: cython.bint,
    every: Shortlist,
    near: Shortlist,
    scores: cython.p_float,
    labels: cython.p_int,
    distances: cython.p_float,
) -> cython.void:
    """Search for ``count`` points. The centres that may be ``near`` them are listed first."""
    kept: cython.p_int = cython.cast(cython.p_int, scores + 2 * every.stride)
    whole: cython.p_float = scores + 3 * every.stride
    box: cython.p_const_float
    tile: cython.int
    axis: cython.Py_ssize_t
    j: cython.int
    if every.count <= FEW:
        near = every
    else:
        for axis in range(2 * width):
            whole[axis] = boxes[axis]
        for tile in range(1, (count + LANES - 1) // LANES):
            box = boxes + tile * 2 * width
            for axis in range(width):
                whole[axis] = min(whole[axis], box[axis])
                whole[width + axis] = max(whole[width + axis], box[width + axis])
        near.count = _filter(every, whole, width, fused, manhattan, scores, near.labels)
        for j in range(near.count):
            for axis in range(width):
                near.values[axis * near.stride + j] = every.values[
                    axis * every.stride + near.labels[j]
                ]
    places: cython.p_const_int = kept if near.count > SHORT else every.labels
    candidates: cython.int = near.count
    for tile in range((count + LANES - 1) // LANES):
        if near.count > SHORT:
            box = boxes + tile * 2 * width
            candidates = _filter(near, box, width, fused, manhattan, scores, kept)
        _search_tile(
            tiles + tile * LANES * width,
            width,
            near,
            places,
            candidates,
            manhattan,
            min(LANES, count - tile * LANES),
            labels + tile * LANES,
            distances + tile * LANES,
        )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _shortlist(
    scratch: cython.float[:, ::1], row: cython.Py_ssize_t, width: cython.Py_ssize_t
) -> Shortlist:
    labels: cython.p_int = cython.cast(cython.p_int, cython.address(scratch[row + width, 0]))
    return Shortlist(cython.address(scratch[row, 0]), labels, 0, scratch.shape[1])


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

    ``scratch`` is (3 * d + 5, k rounded up to a multiple of 32), and starts as zeros.
    """
    width: cython.Py_ssize_t = centers.shape[1]
    every: Shortlist = _shortlist(scratch, 0, width)
    near: Shortlist = _shortlist(scratch, width + 1, width)
    scores: cython.p_float = cython.address(scratch[2 * width + 2, 0])
    run: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    j: cython.int
    count: cython.int
    values: cython.p_const_float
    box: cython.p_const_float
    found: cython.p_int
    gaps: cython.p_float
    with cython.nogil:
        every.count = centers.shape[0]
        for j in range(centers.shape[0]):
            every.labels[j] = j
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
                _search_run(values, box, count, width, 1, True, every, near, scores, found, gaps)
            elif width == 3:
                _search_run(values, box, count, 3, 3, False, every, near, scores, found, gaps)
            else:
                _search_run(values, box, count, width, 1, False, every, near, scores, found, gaps)
