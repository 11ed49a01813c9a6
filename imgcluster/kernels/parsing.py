"""Choosing a row's indices together with the DEFLATE tokens that will store them.

A pixel is a literal, part of a run, or part of a copy from the rows above. Each possibility is a
lane that holds the cheapest parse ending that way, so one Viterbi pass finds a row with few bits
plus squared error. Error carries over to later pixels, as in error diffusion: what a copy gets
wrong, its neighbours make up for, and that is all the dithering there is.
"""

import cython
from cython.cimports.libc.math import log2f

ROWS = cython.declare(cython.const[cython.int], 2)  # Copies come from this many rows above,
REACH = cython.declare(cython.const[cython.int], 16)  # and up to this far to either side.
COPIES = cython.declare(cython.const[cython.int], 64)  # the first lanes
LITERALS = cython.declare(cython.const[cython.int], 8)  # the next
RUN = cython.declare(cython.const[cython.int], 72)  # the last
FIXED = cython.declare(cython.const[cython.int], 255)
NEVER = cython.declare(cython.const[cython.float], 1e30)
HISTORY_ROWS, HISTORY_MARGIN, NEIGHBORS, FIXED_KIND = ROWS, REACH, LITERALS, FIXED

Bits = cython.union(real=cython.float, whole=cython.int)
Quad = cython.struct(a=cython.float, b=cython.float, c=cython.float, d=cython.float)
Lanes = cython.struct(
    cost=cython.float[64],
    opening_bits=cython.float[64],  # what it costs to start this lane's copy
    start=cython.int[64],
    a=cython.float[64],  # the weighted error that the last pixel left, on each axis
    b=cython.float[64],
    c=cython.float[64],
    d=cython.float[64],
)
Pixel = cython.struct(
    wanted=Quad,  # gain times colour, plus the error from above
    gain=Quad,
    carry=Quad,  # the share that it takes of the error to its left
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pixel(
    point: cython.p_const_float,
    has_alpha: cython.bint,
    weights: cython.p_const_float,
    above: cython.p_const_float,
) -> Pixel:
    alpha: cython.float = point[3] if has_alpha else 0
    return Pixel(
        Quad(
            weights[0] * point[0] + above[0],
            weights[1] * point[1] + above[1],
            weights[2] * point[2] + above[2],
            weights[3] * alpha + above[3],
        ),
        Quad(weights[0], weights[1], weights[2], weights[3]),
        Quad(weights[4], weights[5], weights[6], weights[7]),
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _error(
    pixel: Pixel, left: Quad, color: cython.p_const_float, stride: cython.Py_ssize_t
) -> Quad:
    """Return the weighted error of showing a colour, whose axes are ``stride`` apart."""
    return Quad(
        pixel.wanted.a - pixel.gain.a * color[0] + pixel.carry.a * left.a,
        pixel.wanted.b - pixel.gain.b * color[stride] + pixel.carry.b * left.b,
        pixel.wanted.c - pixel.gain.c * color[2 * stride] + pixel.carry.c * left.c,
        pixel.wanted.d - pixel.gain.d * color[3 * stride] + pixel.carry.d * left.d,
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _squared(error: Quad, has_alpha: cython.bint) -> cython.float:
    total: cython.float = error.a * error.a + error.b * error.b + error.c * error.c
    return total + error.d * error.d if has_alpha else total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _key(cost: cython.float, lane: cython.int) -> cython.int:
    """Positive floats sort as integers, whose minimum vectorises and has room for the lane."""
    key = cython.declare(Bits)
    key.real = cost
    return key.whole & ~127 | lane


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _extend_copies(
    lanes: cython.pointer[Lanes],
    sources: cython.p_const_float,
    stride: cython.Py_ssize_t,
    x: cython.int,
    pixel: Pixel,
    left: Quad,
    spent: cython.float,
    has_alpha: cython.bint,
) -> cython.int:
    """Continue each copy, or start it anew after the best parse; return the least key.

    That parse cost ``spent``, which is taken off every lane to keep the floats precise.
    """
    least: cython.int = 0x7FFFFFFF
    lane: cython.int
    for lane in range(COPIES):
        cost: cython.float = lanes.cost[lane] - spent
        bits: cython.float = lanes.opening_bits[lane]
        start: cython.int = lanes.start[lane]
        error: Quad = Quad(lanes.a[lane], lanes.b[lane], lanes.c[lane], lanes.d[lane])
        is_new: cython.bint = bits < cost
        error.a = left.a if is_new else error.a
        error.b = left.b if is_new else error.b
        error.c = left.c if is_new else error.c
        error.d = left.d if is_new else error.d
        error = _error(pixel, error, sources + lane, stride)
        cost = (bits if is_new else cost) + _squared(error, has_alpha)
        lanes.a[lane], lanes.b[lane], lanes.c[lane] = error.a, error.b, error.c
        if has_alpha:
            lanes.d[lane] = error.d
        lanes.cost[lane], lanes.start[lane] = cost, x if is_new else start
        least = min(least, _key(cost, lane))
    return least


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _best_literal(choices: cython.p_const_float, pixel: Pixel, left: Quad) -> cython.int:
    """Return the least key among (5, LITERALS) coordinates and bits."""
    least: cython.int = 0x7FFFFFFF
    i: cython.int
    for i in range(LITERALS):
        cost: cython.float = _squared(_error(pixel, left, choices + i, LITERALS), True)
        least = min(least, _key(choices[4 * LITERALS + i] + cost, COPIES + i))
    return least


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_inside_fixed(kinds: cython.p_const_uchar, x: cython.int, width: cython.int) -> cython.bint:
    """Say whether only fixed pixels are near, so that the parse cannot matter."""
    if kinds[x] != FIXED or x < 2 or x + 2 >= width:
        return False
    return kinds[x - 2] & kinds[x - 1] & kinds[x + 1] & kinds[x + 2] == FIXED


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _rows_up(lane: cython.int, y: cython.int) -> cython.int:
    """The history interleaves its rows, so that all the copies' sources lie side by side."""
    return (y + ROWS - 1 - lane % ROWS) % ROWS + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _distance(lane: cython.int, y: cython.int, width: cython.int) -> cython.int:
    """How far back a lane copies from. No lane wins whose source is outside the picture."""
    return _rows_up(lane, y) * width + REACH - lane // ROWS


def map_rows(
    points: cython.const[cython.float][:, :, ::1],
    kinds: cython.const[cython.uchar][:, ::1],
    weights: cython.const[cython.float][:, :, ::1],
    entries: cython.const[cython.float][:, ::1],
    neighbors: cython.const[cython.uchar][:, ::1],
    token_bits: cython.const[cython.float][::1],
    history: cython.float[:, ::1],
    errors: cython.float[:, :, ::1],
    tokens: cython.int[:, ::1],
    indices: cython.uchar[:, ::1],
) -> None:
    """Turn the nearest ``indices`` of (h, w, 3 or 4) points into ones that compress well.

    A pixel's kind is its row of ``weights`` (256, 3, 4): on each axis, the gain of its error, and
    the shares that it takes of the errors to its left and above. A FIXED pixel keeps its index.
    ``neighbors`` (k, LITERALS) are the ``entries`` (k, 4) that may stand in for each.
    ``token_bits`` are the cost of a run, of a copy from each of the ROWS, and of a literal: its
    base, and the weight of its surprisal. Scratch: ``history`` (4, (w + 2 * REACH) * ROWS), filled
    with a far colour; ``errors`` (2, w + 2, 4), zeroed; ``tokens`` (w, 2).
    """
    width: cython.int = points.shape[1]
    has_alpha: cython.bint = points.shape[2] == 4
    k: cython.int = entries.shape[0]
    choices = cython.declare(cython.float[10240])  # (256, 5, LITERALS)
    uses = cython.declare(cython.float[256])
    bits = cython.declare(cython.float[256])
    lanes = cython.declare(Lanes)
    copies: cython.pointer[Lanes] = cython.address(lanes)
    best = cython.declare(Bits)
    pixel: Pixel
    left: Quad
    run_error: Quad
    zero: Quad = Quad(0, 0, 0, 0)
    y: cython.int
    x: cython.int
    i: cython.int
    j: cython.int
    axis: cython.int
    lane: cython.int
    entry: cython.int
    run_entry: cython.int
    run_start: cython.int
    run_cost: cython.float
    spent: cython.float
    total: cython.float
    point: cython.p_const_float
    sources: cython.p_const_float
    shares: cython.p_const_float
    newest: cython.p_float
    row: cython.p_uchar
    kind: cython.p_const_uchar
    colors: cython.p_const_float = cython.address(entries[0, 0])
    table: cython.p_const_float = cython.address(weights[0, 0, 0])
    above: cython.p_float = cython.address(errors[0, 1, 0])
    made: cython.p_float = cython.address(errors[1, 1, 0])
    stride: cython.Py_ssize_t = history.shape[1]
    behind: cython.float = 0.175  # Error from above leans back, as Floyd and Steinberg's does.
    middle: cython.float = 0.5
    ahead: cython.float = 0.325
    with cython.nogil:
        for i in range(k):
            uses[i] = 1
            for j in range(LITERALS):
                for axis in range(4):
                    choices[(5 * i + axis) * LITERALS + j] = entries[neighbors[i, j], axis]
        for y in range(points.shape[0]):
            row, kind = cython.address(indices[y, 0]), cython.address(kinds[y, 0])

            # Huffman codes follow the recent rows, so the entries in use there are cheaper.
            if y % 4 == 0:
                total = 0
                for i in range(k):
                    total += uses[i]
                for i in range(k):
                    bits[i] = token_bits[ROWS + 1] + token_bits[ROWS + 2] * log2f(total / uses[i])
                    uses[i] = 0.8 * uses[i] + 0.08
                for i in range(k):
                    for j in range(LITERALS):
                        choices[(5 * i + 4) * LITERALS + j] = bits[neighbors[i, j]]
            for lane in range(COPIES):
                lanes.cost[lane], lanes.start[lane] = NEVER, 0
                lanes.a[lane] = lanes.b[lane] = lanes.c[lane] = lanes.d[lane] = 0
                lanes.opening_bits[lane] = token_bits[_rows_up(lane, y)]
            left, spent, entry = zero, 0, row[0]
            run_error, run_cost, run_start, run_entry = zero, NEVER, 0, 0

            # For each x, the last token of the best parse: its start, and its lane or ~entry.
            for x in range(width):
                if _is_inside_fixed(kind, x, width):
                    tokens[x, 0], tokens[x, 1] = x, ~row[x]
                    continue
                point = colors + 4 * row[x] if kind[x] == FIXED else cython.address(points[y, x, 0])
                pixel = _pixel(point, has_alpha, table + 12 * kind[x], above + 4 * x)
                sources = cython.address(history[0, x * ROWS])
                if has_alpha:  # Constants, so that the compiler makes a loop for each.
                    lane = _extend_copies(copies, sources, stride, x, pixel, left, spent, True)
                else:
                    lane = _extend_copies(copies, sources, stride, x, pixel, left, spent, False)
                lane = min(lane, _best_literal(choices + 5 * LITERALS * row[x], pixel, left))
                run_cost -= spent
                if token_bits[0] < run_cost:
                    run_error, run_cost, run_start, run_entry = left, token_bits[0], x, entry
                run_error = _error(pixel, run_error, colors + 4 * run_entry, 1)
                run_cost += _squared(run_error, True)
                lane = min(lane, _key(run_cost, RUN))
                best.whole, lane = lane & ~127, lane & 127
                spent = best.real
                if lane < COPIES:
                    left = Quad(lanes.a[lane], lanes.b[lane], lanes.c[lane], lanes.d[lane])
                    entry = row[x - _distance(lane, y, width)]
                    tokens[x, 0], tokens[x, 1] = lanes.start[lane], lane
                elif lane == RUN:
                    left, entry = run_error, run_entry
                    tokens[x, 0], tokens[x, 1] = run_start, ~entry
                else:
                    entry = neighbors[row[x], lane - COPIES]
                    left = _error(pixel, left, colors + 4 * entry, 1)
                    tokens[x, 0], tokens[x, 1] = x, ~entry

            x = width - 1
            while x >= 0:
                lane = tokens[x, 1]
                if lane < 0 and tokens[x, 0] == x and kind[x] != FIXED:
                    uses[~lane] += 1
                for i in range(tokens[x, 0], x + 1):
                    if kind[i] != FIXED:
                        row[i] = ~lane if lane < 0 else row[i - _distance(lane, y, width)]
                x = tokens[x, 0] - 1

            left, newest = zero, cython.address(history[0, REACH * ROWS + y % ROWS])
            for x in range(width):
                point = colors + 4 * row[x]
                for axis in range(4):
                    newest[axis * stride + x * ROWS] = point[axis]
                if kind[x] == FIXED:
                    left = zero
                else:
                    point = cython.address(points[y, x, 0])
                    pixel = _pixel(point, has_alpha, table + 12 * kind[x], above + 4 * x)
                    left = _error(pixel, left, colors + 4 * row[x], 1)
                cython.cast(cython.pointer[Quad], made)[x] = left
            for x in range(width if y + 1 < points.shape[0] else 0):
                shares, point = table + 12 * kind[width + x] + 8, made + 4 * x - 4
                cython.cast(cython.pointer[Quad], above)[x] = Quad(
                    shares[0] * (behind * point[0] + middle * point[4] + ahead * point[8]),
                    shares[1] * (behind * point[1] + middle * point[5] + ahead * point[9]),
                    shares[2] * (behind * point[2] + middle * point[6] + ahead * point[10]),
                    shares[3] * (behind * point[3] + middle * point[7] + ahead * point[11]),
                )


def hold_still(
    points: cython.const[cython.float][:, :, ::1],
    activity: cython.const[cython.uchar][:, ::1],
    gains: cython.const[cython.float][:, ::1],
    limit: cython.float,
    rows: cython.const[cython.Py_ssize_t][::1],
    anchors: cython.float[:, :, ::1],
    canvas: cython.const[cython.uchar][:, ::1],
    is_fixed: cython.uchar[:, ::1],
    indices: cython.uchar[:, ::1],
) -> None:
    """Give each pixel of a frame that has barely drifted its old index, and flag it as fixed.

    The frame covers these ``rows`` of ``anchors`` and of ``canvas``, which has the old indices.
    Drift is the squared distance from the anchor, times ``gains[activity]`` on each axis. A pixel
    moves, and its anchor with it, past the ``limit``; or at any drift, if it is flagged already or
    its alpha has changed.
    """
    axes: cython.int = points.shape[2]
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    axis: cython.int
    point: cython.p_const_float
    anchor: cython.p_float
    drift: cython.float
    gap: cython.float
    with cython.nogil:
        for y in range(points.shape[0]):
            for x in range(points.shape[1]):
                point, anchor = (
                    cython.address(points[y, x, 0]),
                    cython.address(anchors[rows[y], x, 0]),
                )
                drift = 0
                for axis in range(axes):
                    gap = point[axis] - anchor[axis]
                    drift += gap * gap * gains[activity[y, x], axis]
                if drift > (0 if is_fixed[y, x] else limit) or (
                    axes == 4 and point[3] != anchor[3]
                ):
                    for axis in range(axes):
                        anchor[axis] = point[axis]
                else:
                    indices[y, x], is_fixed[y, x] = canvas[rows[y], x], True
