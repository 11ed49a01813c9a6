"""The valleys of a density along one axis."""

import cython
from cython.cimports.libc.math import sqrt


def histogram(
    values: cython.const[cython.double][::1],
    weights: cython.const[cython.double][::1],
    least_width: cython.double,
    counts: cython.double[::1],
) -> tuple[cython.double, cython.double, cython.Py_ssize_t]:
    """Count values in bins as narrow as ``counts`` has room for, with one to spare.

    Return where the bins begin, their width, and how many were filled.
    """
    i: cython.Py_ssize_t
    bins: cython.Py_ssize_t
    low: cython.double = values[0]
    high: cython.double = values[0]
    width: cython.double
    place: cython.double
    with cython.nogil:
        for i in range(values.shape[0]):
            low, high = min(low, values[i]), max(high, values[i])
        width = max(least_width, (high - low) / (counts.shape[0] - 1))
        place = (high - low) / width
        bins = cython.cast(cython.Py_ssize_t, place) + 1 if place < counts.shape[0] else 1
        counts[:bins] = 0
        for i in range(values.shape[0]):
            place = (values[i] - low) / width
            if place < bins:  # A NaN is not.
                counts[cython.cast(cython.Py_ssize_t, place)] += weights[i]
    return low, width, bins


def widest_void(
    counts: cython.const[cython.double][::1], fewest: cython.double
) -> tuple[cython.Py_ssize_t, cython.Py_ssize_t]:
    """Return the bin before the widest empty stretch with ``fewest`` on each side, and the step.

    A void counts only if it is wide for the smaller group too, or any sparse tail has one.
    """
    i: cython.Py_ssize_t
    last: cython.Py_ssize_t = 0
    start: cython.Py_ssize_t = 0
    step: cython.Py_ssize_t = 0
    extent: cython.Py_ssize_t
    total: cython.double = 0
    below: cython.double = counts[0]
    with cython.nogil:
        for i in range(counts.shape[0]):
            total += counts[i]
        for i in range(1, counts.shape[0]):
            if counts[i]:
                if i - last > step and min(below, total - below) >= fewest:
                    extent = last if below <= total - below else counts.shape[0] - 1 - i
                    if 2 * (i - last) > extent:
                        start, step = last, i - last
                last, below = i, below + counts[i]
    return start, step


def deepest(
    counts: cython.const[cython.double][::1],
    bell: cython.const[cython.double][::1],
    height: cython.double,
    room: cython.double[:, ::1],
) -> tuple[cython.Py_ssize_t, cython.double]:
    """Smooth the counts; return the bin that lies most significantly below the peaks on both sides.

    With it comes its ``(peak - density) / sqrt(peak + density)``. It must have at most ``height``
    of the lower peak. ``room`` has two rows, as long as the counts and the bell together.
    """
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    bins: cython.Py_ssize_t = counts.shape[0]
    place: cython.Py_ssize_t = 0
    count: cython.double
    peak: cython.double
    highest: cython.double = 0
    depth: cython.double
    best: cython.double = 0
    taps: cython.p_const_double = cython.address(bell[0])
    padded: cython.p_double = cython.address(room[0, 0])
    density: cython.p_double = padded + bell.shape[0] // 2
    ahead: cython.p_double = cython.address(room[1, 0])
    with cython.nogil:
        for i in range(bins + bell.shape[0]):
            padded[i] = 0
        for i in range(bins):
            count = counts[i]
            if count:
                for j in range(bell.shape[0]):
                    padded[i + j] += count * taps[j]
        for i in range(bins - 1, -1, -1):
            highest = ahead[i] = max(highest, density[i])
        highest = 0
        for i in range(bins):
            highest = max(highest, density[i])
            peak = min(highest, ahead[i])
            if density[i] <= height * peak and peak > 0:
                depth = (peak - density[i]) / sqrt(peak + density[i])
                if depth > best:
                    place, best = i, depth
    return place, best
