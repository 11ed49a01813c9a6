"""The swap phase of FasterPAM: Schubert and Rousseeuw, "Fast and eager k-medoids" (2021)."""

import cython
from cython.cimports.libc.math import sqrtf


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _measure(
    by_axis: cython.const[cython.float][:, ::1],
    origin: cython.p_const_float,
    stride: cython.Py_ssize_t,
    squared: cython.bint,
    out: cython.p_float,
) -> cython.void:
    """Write the distance from ``origin``, whose axes lie ``stride`` apart, to every column."""
    i: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    value: cython.float
    row: cython.p_const_float
    for i in range(by_axis.shape[1]):
        out[i] = 0
    for axis in range(by_axis.shape[0]):
        row, value = cython.address(by_axis[axis, 0]), origin[axis * stride]
        for i in range(by_axis.shape[1]):
            out[i] += (row[i] - value) * (row[i] - value)
    if not squared:
        for i in range(by_axis.shape[1]):
            out[i] = sqrtf(out[i])


def swap(
    points: cython.const[cython.float][:, ::1],
    weights: cython.const[cython.double][::1],
    candidates: cython.const[cython.float][:, ::1],
    medoids: cython.float[:, ::1],
    locked: cython.int,
    squared: cython.bint,
    chosen: cython.int[::1],
    ranks: cython.int[:, ::1],
    gaps: cython.float[:, ::1],
    changes: cython.double[:, ::1],
) -> float:
    """Try each candidate once in place of the best medoid to drop; return the cost afterwards.

    ``points``, ``candidates`` and ``medoids`` are (d, n) by axis. ``chosen`` (k,) holds each
    medoid's candidate. Scratch: ``ranks`` (2, n), ``gaps`` (4, max(n, k)), ``changes`` (2, k).
    """
    n: cython.Py_ssize_t = points.shape[1]
    k: cython.int = medoids.shape[1]
    first: cython.p_float = cython.address(gaps[0, 0])
    second: cython.p_float = cython.address(gaps[1, 0])
    offer: cython.p_float = cython.address(gaps[2, 0])
    to_medoids: cython.p_float = cython.address(gaps[3, 0])
    candidate: cython.Py_ssize_t
    i: cython.Py_ssize_t
    j: cython.int
    dropped: cython.int = -1
    is_stale: cython.bint = True
    saving: cython.double
    cost: cython.double = 0
    with cython.nogil:
        for candidate in range(candidates.shape[1] + 1):
            if is_stale:
                cost = 0
                changes[0, :] = 0
                for i in range(n):
                    if (
                        dropped < 0
                        or offer[i] < second[i]
                        or ranks[0, i] == dropped
                        or ranks[1, i] == dropped
                    ):
                        _measure(medoids, cython.address(points[0, i]), n, squared, to_medoids)
                        first[i] = second[i] = 3e38
                        ranks[0, i] = ranks[1, i] = 0
                        for j in range(k):
                            if to_medoids[j] < first[i]:
                                second[i], ranks[1, i] = first[i], ranks[0, i]
                                first[i], ranks[0, i] = to_medoids[j], j
                            elif to_medoids[j] < second[i]:
                                second[i], ranks[1, i] = to_medoids[j], j
                    cost += weights[i] * first[i]
                    if k > 1:
                        changes[0, ranks[0, i]] += weights[i] * (second[i] - first[i])
                is_stale = False
            if candidate == candidates.shape[1] or locked == k:
                break
            _measure(
                points,
                cython.address(candidates[0, candidate]),
                candidates.shape[1],
                squared,
                offer,
            )
            for j in range(k):
                changes[1, j] = changes[0, j]
            saving = 0
            for i in range(n):
                if k == 1:
                    saving += weights[i] * (first[i] - offer[i])
                elif offer[i] < first[i]:
                    saving += weights[i] * (first[i] - offer[i])
                    changes[1, ranks[0, i]] -= weights[i] * (second[i] - first[i])
                elif offer[i] < second[i]:
                    changes[1, ranks[0, i]] -= weights[i] * (second[i] - offer[i])
            dropped = locked
            for j in range(locked, k):
                if changes[1, j] < changes[1, dropped]:
                    dropped = j
            if saving - changes[1, dropped] > 1e-7 * cost + 1e-30:
                chosen[dropped] = candidate
                for i in range(points.shape[0]):
                    medoids[i, dropped] = candidates[i, candidate]
                is_stale = True
    return cost
