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


def levels(
    sorted_keys: cython.const[cython.ulonglong][::1],
    out: cython.uchar[::1],
    counts: cython.int[::1],
) -> None:
    """Write the level of the coarsest grid that separates each point from the one before.

    That is one more than the highest bit in which their places differ; 0 for the same place.
    ``counts`` (41) gets the number of points at each level.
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
            counts[out[i]] += 1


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
