"""The steps of K-Means that change centres: moving, splitting and merging them."""

import cython
from cython.cimports.libc.math import NAN, sqrt

Bits = cython.union(real=cython.float, whole=cython.uint)

# As a share of the mean weight. A lighter centre would be shaken clean off its few points.
LIGHTEST_SHAKEN = cython.declare(cython.const[cython.double], 0.05)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add(
    row: cython.p_double,
    point: cython.p_const_float,
    width: cython.Py_ssize_t,
    weight: cython.double,
) -> cython.void:
    axis: cython.Py_ssize_t
    moments = cython.declare(cython.double[4])
    if width == 3:  # A colour and its weight fill one vector.
        moments[0], moments[1], moments[2], moments[3] = point[0], point[1], point[2], 1
        for axis in range(4):
            row[axis] += weight * moments[axis]
    else:
        for axis in range(width):
            row[axis] += weight * point[axis]
        row[width] += weight


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _accumulate(
    points: cython.p_const_float,
    weights: cython.p_const_double,
    labels: cython.p_const_int,
    count: cython.Py_ssize_t,
    width: cython.Py_ssize_t,
    sums: cython.p_double,
) -> cython.void:
    """Neighbours share a label, so in plain order each addition would wait for the last."""
    quarter: cython.Py_ssize_t = count // 4
    turn: cython.Py_ssize_t
    part: cython.Py_ssize_t
    i: cython.Py_ssize_t
    for turn in range(quarter):
        for part in range(4):
            i = part * quarter + turn
            _add(sums + labels[i] * (width + 1), points + i * width, width, weights[i])
    for i in range(4 * quarter, count):
        _add(sums + labels[i] * (width + 1), points + i * width, width, weights[i])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _accumulate_any(
    points: cython.const[cython.float][:, ::1],
    weights: cython.const[cython.double][::1],
    labels: cython.const[cython.int][::1],
    sums: cython.p_double,
) -> cython.void:
    values: cython.p_const_float = cython.address(points[0, 0])
    loads: cython.p_const_double = cython.address(weights[0])
    rows: cython.p_const_int = cython.address(labels[0])
    if points.shape[1] == 3:  # A constant lets the compiler specialise the inlined loops.
        _accumulate(values, loads, rows, points.shape[0], 3, sums)
    else:
        _accumulate(values, loads, rows, points.shape[0], points.shape[1], sums)


def accumulate(
    points: cython.const[cython.float][:, ::1],
    weights: cython.const[cython.double][::1],
    labels: cython.const[cython.int][::1],
    sums: cython.double[:, ::1],
) -> None:
    """Add to ``sums`` (k, d + 1) each label's weighted coordinates, then its weight."""
    if points.shape[0]:
        with cython.nogil:
            _accumulate_any(points, weights, labels, cython.address(sums[0, 0]))


def weighted_sum(
    values: cython.const[cython.float][::1], weights: cython.const[cython.double][::1]
) -> float:
    """A dot product in float64 whose rounding, unlike BLAS's, does not depend on threads."""
    totals = cython.declare(cython.double[4], [0, 0, 0, 0])
    block: cython.Py_ssize_t
    i: cython.Py_ssize_t
    with cython.nogil:
        for block in range(values.shape[0] // 4):
            for i in range(4):
                totals[i] += values[4 * block + i] * weights[4 * block + i]
        for i in range(values.shape[0] // 4 * 4, values.shape[0]):
            totals[0] += values[i] * weights[i]
    return totals[0] + totals[1] + totals[2] + totals[3]


def move(
    centers: cython.double[:, ::1],
    sums: cython.const[cython.double][:, ::1],
    locked: cython.int,
    relaxation: cython.double,
) -> int:
    """Move all but the first ``locked`` centres toward their means; count those without points."""
    width: cython.Py_ssize_t = centers.shape[1]
    empty: cython.int = 0
    j: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    mean: cython.double
    for j in range(locked, centers.shape[0]):
        if sums[j, width] == 0:
            empty += 1
            continue
        for axis in range(width):
            mean = sums[j, axis] / sums[j, width]
            centers[j, axis] = mean + (relaxation - 1) * (mean - centers[j, axis])
    return empty


def drift(
    centers: cython.double[:, ::1],
    velocity: cython.double[:, ::1],
    sums: cython.const[cython.double][:, ::1],
    locked: cython.int,
    step: cython.double,
    momentum: cython.double,
    heat: cython.double,
    turn: cython.ulonglong,
) -> int:
    """Step free centres toward their means, with momentum; count those without points.

    Each coordinate is also shaken by as much as adds ``heat`` to the error, on average. The shakes
    are a hash of the ``turn``.
    """
    width: cython.Py_ssize_t = centers.shape[1]
    scrambler: cython.ulonglong = 0x9E3779B97F4A7C15
    mixed: cython.ulonglong
    empty: cython.int = 0
    j: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    lightest: cython.double = 0
    reach: cython.double
    pull: cython.double
    for j in range(centers.shape[0]):
        lightest += sums[j, width] * LIGHTEST_SHAKEN / centers.shape[0]
    for j in range(locked, centers.shape[0]):
        if sums[j, width] == 0:
            empty += 1
            velocity[j, :] = 0
            continue
        reach = sqrt(12 * heat / max(sums[j, width], lightest))
        for axis in range(width):
            pull = sums[j, axis] / sums[j, width] - centers[j, axis]
            velocity[j, axis] = momentum * velocity[j, axis] + step * pull
            mixed = ((turn << 40) + j * width + axis) * scrambler
            mixed = (mixed ^ mixed >> 29) * scrambler
            centers[j, axis] += velocity[j, axis] + reach * ((mixed >> 40) / 2.0**24 - 0.5)
    return empty


def bisect(
    points: cython.const[cython.float][:, ::1],
    weights: cython.const[cython.double][::1],
    labels: cython.const[cython.int][::1],
    distances: cython.const[cython.float][::1],
    centers: cython.const[cython.double][:, ::1],
    locked: cython.int,
    planes: cython.double[:, ::1],
    sides: cython.int[::1],
    halves: cython.double[:, :, ::1],
    gains: cython.double[::1],
) -> None:
    """Run 2-means inside every cluster, first cutting across its costliest point.

    ``halves`` (k, 2, d + 1) gets each half's mean and weight, and ``gains`` the error that the
    split would save. A locked centre stays as its own first half. ``planes`` (k, d + 1) and
    ``sides`` (n) are scratch. ``planes`` and ``gains`` start as zeros.
    """
    width: cython.Py_ssize_t = centers.shape[1]
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    plane: cython.p_double
    point: cython.p_const_float
    side: cython.int
    height: cython.double
    with cython.nogil:
        for i in range(points.shape[0]):
            j = labels[i]
            height = weights[i] * distances[i]
            if height > gains[j]:
                gains[j] = height
                planes[j, width] = 0
                for axis in range(width):
                    planes[j, axis] = points[i, axis] - centers[j, axis]
                    planes[j, width] += planes[j, axis] * centers[j, axis]
        for _ in range(2):
            for i in range(points.shape[0]):
                plane, point = cython.address(planes[labels[i], 0]), cython.address(points[i, 0])
                if width == 3:
                    height = plane[0] * point[0] + plane[1] * point[1] + plane[2] * point[2]
                else:
                    height = 0
                    for axis in range(width):
                        height += plane[axis] * point[axis]
                sides[i] = 2 * labels[i] + (height > plane[width])
            halves[:, :, :] = 0
            _accumulate_any(points, weights, sides, cython.address(halves[0, 0, 0]))
            for j in range(centers.shape[0]):
                gains[j] = planes[j, width] = 0
                for axis in range(width):
                    for side in range(2):
                        if halves[j, side, width] == 0 or (side == 0 and j < locked):
                            halves[j, side, axis] = centers[j, axis]
                        else:
                            halves[j, side, axis] /= halves[j, side, width]
                        height = halves[j, side, axis] - centers[j, axis]
                        gains[j] += halves[j, side, width] * height * height
                    planes[j, axis] = halves[j, 1, axis] - halves[j, 0, axis]
                    height = (halves[j, 1, axis] + halves[j, 0, axis]) / 2
                    planes[j, width] += planes[j, axis] * height
                if halves[j, 1, width] == 0 or (halves[j, 0, width] == 0 and j >= locked):
                    gains[j] = 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _cheapest_partner(
    by_axis: cython.double[:, ::1],
    inverse_weights: cython.p_double,
    count: cython.Py_ssize_t,
    j: cython.Py_ssize_t,
    gaps: cython.p_double,
    cost: cython.p_double,
) -> cython.int:
    other: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    row: cython.p_double
    value: cython.double
    for axis in range(by_axis.shape[0]):
        row = cython.address(by_axis[axis, 0])
        value = row[j]
        for other in range(count):
            gaps[other] = (gaps[other] if axis else 0) + (row[other] - value) * (row[other] - value)
    # Positive floats sort as their bits do, and a minimum of integers vectorises. NaN sorts
    # last, so no centre picks itself.
    gaps[j], value = NAN, inverse_weights[j]
    ranks: cython.p_uint = cython.cast(cython.p_uint, gaps + count)
    bits = cython.declare(Bits)
    least: cython.uint = 0xFFFFFFFF
    for other in range(count):
        bits.real = gaps[other] / (inverse_weights[other] + value)
        ranks[other], least = bits.whole, min(least, bits.whole)
    partner: cython.int = count
    place: cython.int
    for place in range(cython.cast(cython.int, count)):
        partner = min(partner, place if ranks[place] == least else 0x7FFFFFFF)
    bits.whole = least
    cost[0] = bits.real
    return partner


def merge(
    by_axis: cython.double[:, ::1],
    inverse_weights: cython.double[::1],
    k: cython.Py_ssize_t,
    scratch: cython.double[:, ::1],
    partners: cython.int[::1],
) -> None:
    """Merge the cheapest pairs (Ward, 1963) until the first ``k`` columns of ``by_axis`` remain.

    Centres whose ``inverse_weights`` are zero, which must come first, are locked in place.
    ``scratch`` is (3, centres).
    """
    count: cython.Py_ssize_t = by_axis.shape[1]
    costs: cython.p_double = cython.address(scratch[0, 0])
    gaps: cython.p_double = cython.address(scratch[1, 0])
    inverses: cython.p_double = cython.address(inverse_weights[0])
    j: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    kept: cython.int
    absorbed: cython.int
    pull: cython.double
    with cython.nogil:
        for j in range(count):
            partners[j] = _cheapest_partner(by_axis, inverses, count, j, gaps, costs + j)
        while count > k:
            kept = 0
            for j in range(count):
                if costs[j] < costs[kept]:
                    kept = j
            kept, absorbed = min(kept, partners[kept]), max(kept, partners[kept])
            pull = inverses[kept] / (inverses[kept] + inverses[absorbed])
            inverses[kept] = pull * inverses[absorbed]
            count -= 1
            for axis in range(by_axis.shape[0]):
                by_axis[axis, kept] += pull * (by_axis[axis, absorbed] - by_axis[axis, kept])
                by_axis[axis, absorbed] = by_axis[axis, count]
            inverses[absorbed], costs[absorbed], partners[absorbed] = (
                inverses[count],
                costs[count],
                partners[count],
            )
            for j in range(count):
                if j == kept or partners[j] == kept or partners[j] == absorbed:
                    partners[j] = _cheapest_partner(by_axis, inverses, count, j, gaps, costs + j)
                elif partners[j] == count:
                    partners[j] = absorbed
