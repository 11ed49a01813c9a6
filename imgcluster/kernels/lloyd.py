"""The steps of K-Means that change centres: moving, splitting and merging them."""

import cython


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
    if width == 3:  # A constant length lets the compiler unroll the loop for colours.
        for axis in range(3):
            row[axis] += weight * point[axis]
    else:
        for axis in range(width):
            row[axis] += weight * point[axis]
    row[width] += weight


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _interleaved(turn: cython.Py_ssize_t, count: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Return the point to visit on this turn, taking from the four quarters in rotation.

    Neighbouring points share a label, so in plain order each addition would wait for the last.
    """
    return (turn & 3) * (count >> 2) + (turn >> 2) if turn < count & -4 else turn


def accumulate(
    points: cython.const[cython.float][:, ::1],
    weights: cython.const[cython.double][::1],
    labels: cython.const[cython.int][::1],
    sums: cython.double[:, ::1],
) -> None:
    """Add to ``sums`` (k, d + 1) each label's weighted coordinates, then its weight."""
    turn: cython.Py_ssize_t
    i: cython.Py_ssize_t
    with cython.nogil:
        for turn in range(points.shape[0]):
            i = _interleaved(turn, points.shape[0])
            _add(
                cython.address(sums[labels[i], 0]),
                cython.address(points[i, 0]),
                points.shape[1],
                weights[i],
            )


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


def bisect(
    points: cython.const[cython.float][:, ::1],
    weights: cython.const[cython.double][::1],
    labels: cython.const[cython.int][::1],
    distances: cython.const[cython.float][::1],
    centers: cython.const[cython.double][:, ::1],
    locked: cython.int,
    planes: cython.double[:, ::1],
    halves: cython.double[:, :, ::1],
    gains: cython.double[::1],
) -> None:
    """Run 2-means inside every cluster, first cutting across its costliest point.

    ``halves`` (k, 2, d + 1) gets each half's mean and weight, and ``gains`` the error that the
    split would save. A locked centre stays as its own first half. ``planes`` (k, d + 1) is scratch.
    ``planes`` and ``gains`` start as zeros.
    """
    width: cython.Py_ssize_t = centers.shape[1]
    i: cython.Py_ssize_t
    j: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    turn: cython.Py_ssize_t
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
            halves[:, :, :] = 0
            for turn in range(points.shape[0]):
                i = _interleaved(turn, points.shape[0])
                j = labels[i]
                height = 0
                for axis in range(3 if width == 3 else 0):  # unrolled, as in `_add`
                    height += planes[j, axis] * points[i, axis]
                for axis in range(0 if width == 3 else width):
                    height += planes[j, axis] * points[i, axis]
                side = height > planes[j, width]
                _add(
                    cython.address(halves[j, side, 0]),
                    cython.address(points[i, 0]),
                    width,
                    weights[i],
                )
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
    partner: cython.int = 0
    for other in range(count):
        gaps[other] = 0
    for axis in range(by_axis.shape[0]):
        row = cython.address(by_axis[axis, 0])
        value = row[j]
        for other in range(count):
            gaps[other] += (row[other] - value) * (row[other] - value)
    least: cython.double = 1e200
    gaps[j], value = 1e308, inverse_weights[j]
    for other in range(count):
        # Multiplying saves a division for every centre but the best so far.
        if gaps[other] < least * (inverse_weights[other] + value):
            least, partner = gaps[other] / (inverse_weights[other] + value), other
    cost[0] = least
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
    ``scratch`` is (2, centres).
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
