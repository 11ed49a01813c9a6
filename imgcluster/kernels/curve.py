"""Ordering points along a Morton curve, and cutting that order into compact strata."""

import cython

Bits = cython.union(real=cython.double, whole=cython.ulonglong)
KEY_BITS = cython.declare(cython.const[cython.int], 39)
INDEX_BITS = cython.declare(cython.const[cython.int], 25)
MAX_POINTS = 1 << INDEX_BITS


def keys(
    points: cython.const[cython.float][:, ::1],
    same_scale: cython.bint,
    out: cython.ulonglong[::1],
) -> None:
    """Write each point's place on the curve, followed by its index in the low bits.

    The grid's cells are cubes if ``same_scale``; otherwise each axis spans the grid.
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
    with cython.nogil:
        for cell in range(256):
            spread[cell] = 0
            for bit in range(min(bits, 8)):
                spread[cell] |= cython.cast(cython.ulonglong, cell >> bit & 1) << bit * width
        for axis in range(width):
            low = high = points[0, axis]
            for i in range(points.shape[0]):
                low, high = min(points[i, axis], low), max(points[i, axis], high)
            lows[axis] = low
            scales[axis] = high - lows[axis] + 1e-300
            widest = max(widest, scales[axis])
        for axis in range(width):
            scales[axis] = ((1 << bits) - 0.001) / (widest if same_scale else scales[axis])
        for i in range(points.shape[0]):
            key = 0
            for axis in range(width):
                cell = cython.cast(cython.int, (points[i, axis] - lows[axis]) * scales[axis])
                key |= (spread[cell & 255] | spread[cell >> 8 & 255] << (8 * width & 63)) << axis
            out[i] = key << INDEX_BITS | i


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _level(before: cython.ulonglong, after: cython.ulonglong) -> cython.int:
    """One more than the highest bit in which two places differ; 0 for the same place."""
    number = cython.declare(Bits)
    number.real = cython.cast(cython.longlong, (before ^ after) >> INDEX_BITS << 1 | 1)
    return (number.whole >> 52) - 1023


def strata(
    sorted_keys: cython.const[cython.ulonglong][::1],
    weights: cython.const[cython.double][::1],
    cells: cython.int,
    heaviest: cython.double,
    out: cython.int[::1],
) -> int:
    """Number the runs of the finest grid that has at most ``cells``; return how many there are.

    A run that would weigh more than ``heaviest`` is cut short.
    """
    census = cython.declare(cython.Py_ssize_t[41])
    i: cython.Py_ssize_t
    level: cython.int
    count: cython.Py_ssize_t = 1
    stratum: cython.int = 0
    starts: cython.int
    load: cython.double = weights[0]
    with cython.nogil:
        for level in range(41):
            census[level] = 0
        for i in range(1, sorted_keys.shape[0]):
            out[i] = _level(sorted_keys[i - 1], sorted_keys[i])
            census[out[i]] += 1
        level = 40
        while level > 0 and count + census[level] <= cells:
            count += census[level]
            level -= 1
        out[0] = 0
        for i in range(1, sorted_keys.shape[0]):
            starts = (out[i] > level) | (load + weights[i] > heaviest)
            load = load * (1 - starts) + weights[i]
            stratum += starts
            out[i] = stratum
    return stratum + 1
