"""Sums in float64, for values that float32 would round."""

import cython


def accumulate(
    points: cython.const[cython.double][:, ::1],
    weights: cython.const[cython.double][::1],
    labels: cython.const[cython.int][::1],
    centers: cython.const[cython.double][:, ::1],
    sums: cython.double[:, ::1],
) -> float:
    """Add to ``sums`` (k, d + 1) each label's weighted gaps from its centre, then its weight.

    Returns the weighted sum of the squared gaps. Label -1 is left out.
    """
    width: cython.Py_ssize_t = points.shape[1]
    i: cython.Py_ssize_t
    axis: cython.Py_ssize_t
    label: cython.int
    gap: cython.double
    squares: cython.double
    total: cython.double = 0
    with cython.nogil:
        for i in range(points.shape[0]):
            label, squares = labels[i], 0
            if label < 0:
                continue
            for axis in range(width):
                gap = points[i, axis] - centers[label, axis]
                sums[label, axis] += weights[i] * gap
                squares += gap * gap
            sums[label, width] += weights[i]
            total += weights[i] * squares
    return total
