"""Ordering points along a Morton curve, and cutting that order into compact strata."""

import cython

Bits = cython.union(real=cython.double, whole=cython.ulonglong)
ShortBits = cython.union(real=cython.float, whole=cython.uint)
KEY_BITS = cython.declare(cython.const[cython.int], 39)
INDEX_BITS = cython.declare(cython.const[cython.int], 25)
MAX_POINTS = 1 << INDEX_BITS
GAIN_CODES = 1 << 11


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _key(
    point: cython.p_const_float,
    width: cython.int,
    lows: cython.p_const_double,
    scales: cython.p_const_double,
    spread: cython.p_const_ulonglong,
) -> cython.ulonglong:
    """Interleave the bits of a point's cell. ``spread`` sets a byte's bits ``width`` apart."""
    key: cython.ulonglong = 0
    axis: cython.int
    cell: cython.int
    for axis in range(width):
        cell = cython.cast(cython.int, (point[axis] - lows[axis]) * scales[axis])
        key |= (spread[cell & 255] | spread[cell >> 8 & 255] << (8 * width & 63)) << axis
    return key


def keys(
    points: cython.const[cython.float][:, ::1],
    same_scale: cython.bint,
    span: cython.double,
    out: cython.ulonglong[::1],
) -> bool:
    """Write each point's place on the curve, then its index; say whether they are in order.

    The grid covers 0..``span`` on every axis or, if that is 0, just the points. Its cells are then
    cubes if ``same_scale``; otherwise each axis spans the grid.
    """
    spread = cython.declare(cython.ulonglong[256])
    lows = cython.declare(cython.double[39])
    scales = cython.declare(cython.double[39])
    width: cython.int = min(points.shape[1], KEY_BITS)
    bits: cython.int = min(KEY_BITS // width, 16)
    i: cython.Py_ssize_t
    axis: cython.int
    bit: cython.int
    cell: cython.int
    low: cython.float
    high: cython.float
    widest: cython.double = 0
    key: cython.ulonglong
    last: cython.ulonglong = 0
    point: cython.p_const_float
    is_sorted: cython.bint = True
    with cython.nogil:
        for cell in range(256):
            spread[cell] = 0
            for bit in range(min(bits, 8)):
                spread[cell] |= cython.cast(cython.ulonglong, cell >> bit & 1) << bit * width
        for axis in range(0 if span else width):
            low = high = points[0, axis]
            for i in range(points.shape[0]):
                low, high = min(points[i, axis], low), max(points[i, axis], high)
            lows[axis] = low
            scales[axis] = high - lows[axis] + 1e-300
            widest = max(widest, scales[axis])
        for axis in range(width):
            if span:
                lows[axis], scales[axis] = 0, (1 << bits) / span
            else:
                scales[axis] = ((1 << bits) - 0.001) / (widest if same_scale else scales[axis])
        for i in range(points.shape[0]):
            point = cython.address(points[i, 0])
            if width == 3:  # A constant lets the compiler unroll the loop for colours.
                key = _key(point, 3, lows, scales, spread)
            else:
                key = _key(point, width, lows, scales, spread)
            is_sorted &= key >= last
            out[i], last = key << INDEX_BITS | i, key
    return is_sorted


def levels(sorted_keys: cython.const[cython.ulonglong][::1], out: cython.uchar[::1]) -> None:
    """Write the level of the coarsest grid that separates each point from the one before.

    That is one more than the highest bit in which their places differ; 0 for the same place.
    """
    number = cython.declare(Bits)
    i: cython.Py_ssize_t
    with cython.nogil:
        out[0] = 0
        for i in range(1, sorted_keys.shape[0]):
            number.real = cython.cast(
                cython.longlong, (sorted_keys[i - 1] ^ sorted_keys[i]) >> INDEX_BITS << 1 | 1
            )
            out[i] = (number.whole >> 52) - 1023


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cross(borders: cython.p_int, level: cython.Py_ssize_t, place: cython.int) -> cython.int:
    """Return the last border met at this level or above, and record one at ``place``.

    It is a border of all finer levels too. Filling a fixed length needs no branch.
    """
    last: cython.int = borders[level + KEY_BITS]
    finer: cython.Py_ssize_t
    for finer in range(KEY_BITS + 1):
        borders[level + finer] = place
    return last


def gains(
    point_levels: cython.const[cython.uchar][::1],
    weights: cython.const[cython.double][::1],
    width: cython.int,
    totals: cython.double[::1],
    starts: cython.int[::1],
    codes: cython.ushort[::1],
    counts: cython.int[::1],
) -> None:
    """Rate the border before each point by the squared error that keeping it saves.

    A border halves one cell of a grid. Its gain is Ward's cost of merging the halves, with the
    cell's side for their distance. A code is a gain in eighths of an octave, and ``counts``
    (GAIN_CODES) gets how many have each. ``totals`` (n + 1) and ``starts`` (n) are scratch.
    """
    borders = cython.declare(cython.int[80])
    areas = cython.declare(cython.double[40])
    gain = cython.declare(ShortBits)
    count: cython.int = weights.shape[0]
    total: cython.double = 0
    before: cython.double
    after: cython.double
    i: cython.int
    with cython.nogil:
        for i in range(80):
            borders[i] = 0
        totals[0] = 0
        for i in range(count):
            total += weights[i]
            totals[i + 1], starts[i] = total, _cross(borders, point_levels[i], i)
        for i in range(KEY_BITS + 1):
            areas[i] = 2 ** (2.0 * i / width) / total if i else 0
            borders[KEY_BITS + i] = count
        for i in range(count - 1, -1, -1):
            before = totals[i] - totals[starts[i]]
            after = totals[_cross(borders, point_levels[i], i)] - totals[i]
            gain.real = before / (before + after + 1e-300) * after * areas[point_levels[i]]
            codes[i] = gain.whole >> 20 & 2047
            counts[codes[i]] += 1


def run_means(
    points: cython.const[cython.float][:, ::1],
    weights: cython.const[cython.double][::1],
    starts: cython.const[cython.longlong][::1],
    means: cython.float[:, ::1],
    loads: cython.double[::1],
) -> None:
    """Write the mean and the weight of the points from each start to the next."""
    last: cython.Py_ssize_t = points.shape[1] - 1
    run: cython.Py_ssize_t
    i: cython.Py_ssize_t
    first: cython.Py_ssize_t
    second: cython.Py_ssize_t
    third: cython.Py_ssize_t
    load: cython.double
    a: cython.double
    b: cython.double
    c: cython.double
    with cython.nogil:
        # Three axes at a time stay in registers.
        for first in range(0, last + 1, 3):
            second, third = min(first + 1, last), min(first + 2, last)
            for run in range(loads.shape[0]):
                load = a = b = c = 0
                for i in range(starts[run], starts[run + 1]):
                    load += weights[i]
                    a += weights[i] * points[i, first]
                    b += weights[i] * points[i, second]
                    c += weights[i] * points[i, third]
                means[run, first], means[run, second] = a / load, b / load
                means[run, third], loads[run] = c / load, load


def strata(
    point_levels: cython.const[cython.uchar][::1],
    weights: cython.const[cython.double][::1],
    level: cython.int,
    heaviest: cython.double,
    out: cython.int[::1],
) -> int:
    """Number the runs of points, and return how many there are.

    A run ends at a border of a grid coarser than ``level``, and at each ``heaviest`` of weight.
    """
    i: cython.Py_ssize_t
    stratum: cython.int = 0
    per_weight: cython.double = 1 / heaviest
    total: cython.double = 0
    cut: cython.int
    last_cut: cython.int = cython.cast(cython.int, weights[0] * per_weight)
    with cython.nogil:
        for i in range(weights.shape[0]):
            total += weights[i]
            cut = cython.cast(cython.int, total * per_weight)
            stratum += (point_levels[i] > level) | (cut != last_cut)
            out[i], last_cut = stratum, cut
    return stratum + 1
