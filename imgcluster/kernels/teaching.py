"""Describing neighbourhoods, and fitting a perceptron to the ones that strokes mark."""

import cython
from cython.cimports.libc.math import expf, fabsf, sqrtf


def local_shape(
    padded: cython.const[cython.float][:, ::1],
    shape: cython.float[:, :, ::1],
    energies: cython.float[:, :, ::1],
    lines: cython.float[:, ::1],
) -> None:
    """Write the gradient's size and the Hessian's two eigenvalues into ``shape`` (3, h, w).

    ``padded`` has one more pixel on each side. ``energies`` (7, h / 2, w / 2) starts at zero, and
    gains the means over 2 by 2 blocks of the sizes of those three, and of the slopes across, down
    and along both diagonals. ``lines`` (7, w + 1) is scratch.
    """
    height: cython.Py_ssize_t = shape.shape[1]
    width: cython.Py_ssize_t = shape.shape[2]
    half: cython.float = 0.5
    quarter: cython.float = 0.25
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    plane: cython.Py_ssize_t
    above: cython.p_const_float
    row: cython.p_const_float
    below: cython.p_const_float
    first: cython.p_float
    second: cython.p_float
    third: cython.p_float
    across: cython.p_float = cython.address(lines[3, 0])
    down: cython.p_float = cython.address(lines[4, 0])
    xx: cython.float
    yy: cython.float
    xy: cython.float
    share: cython.float
    with cython.nogil:
        for y in range(height):
            above, row = cython.address(padded[y, 1]), cython.address(padded[y + 1, 1])
            below = cython.address(padded[y + 2, 1])
            first, second = cython.address(shape[0, y, 0]), cython.address(shape[1, y, 0])
            third = cython.address(shape[2, y, 0])
            for x in range(width):
                across[x], down[x] = half * (row[x + 1] - row[x - 1]), half * (below[x] - above[x])
            for x in range(width):
                first[x] = sqrtf(across[x] * across[x] + down[x] * down[x])
            for x in range(width):
                xx = half * (row[x + 1] + row[x - 1]) - row[x]
                yy = half * (below[x] + above[x]) - row[x]
                xy = quarter * ((below[x + 1] + above[x - 1]) - (below[x - 1] + above[x + 1]))
                xy = sqrtf((xx - yy) * (xx - yy) + xy * xy)
                second[x], third[x] = xx + yy + xy, xx + yy - xy
            for plane in range(3):
                for x in range(width):
                    lines[plane, x] = shape[plane, y, x]
            first, second = cython.address(lines[5, 0]), cython.address(lines[6, 0])
            for x in range(width):
                first[x], second[x] = across[x] + down[x], across[x] - down[x]
            share = half if y == height - 1 and height % 2 else quarter
            for plane in range(7):
                first = cython.address(lines[plane, 0])
                second = cython.address(energies[plane, y // 2, 0])
                first[width] = first[width - 1]
                for x in range(energies.shape[2]):
                    second[x] += share * (fabsf(first[2 * x]) + fabsf(first[2 * x + 1]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_product(
    left: cython.p_const_float,
    row_step: cython.Py_ssize_t,
    inner_step: cython.Py_ssize_t,
    right: cython.p_const_float,
    out: cython.p_float,
    rows: cython.Py_ssize_t,
    inner: cython.Py_ssize_t,
) -> cython.void:
    """Add ``left @ right`` to ``out``; both of those have 32 columns, which stay in registers."""
    totals = cython.declare(cython.float[32])
    row: cython.Py_ssize_t
    i: cython.Py_ssize_t
    unit: cython.int
    factor: cython.float
    line: cython.p_const_float
    for row in range(rows):
        for unit in range(32):
            totals[unit] = out[32 * row + unit]
        line = right
        for i in range(inner):
            factor = left[row * row_step + i * inner_step]
            for unit in range(32):
                totals[unit] += factor * line[unit]
            line += 32
        for unit in range(32):
            out[32 * row + unit] = totals[unit]


def gradient(
    points: cython.const[cython.float][:, ::1],
    labels: cython.const[cython.int][::1],
    weights: cython.const[cython.float][:, ::1],
    hidden: cython.float[:, ::1],
    odds: cython.float[::1],
    out: cython.float[:, ::1],
) -> None:
    """Write the gradient of the summed cross-entropy of a perceptron with 32 rectified units.

    ``weights`` and ``out`` have a row for each of the d axes, then one for each of the k classes.
    ``hidden`` (n, 32) and ``odds`` (k) are scratch.
    """
    back = cython.declare(cython.float[32])
    count: cython.Py_ssize_t = points.shape[0]
    axes: cython.Py_ssize_t = points.shape[1]
    first: cython.p_const_float = cython.address(points[0, 0])
    units: cython.p_float = cython.address(hidden[0, 0])
    own: cython.p_float
    change: cython.p_float
    row: cython.p_const_float
    i: cython.Py_ssize_t
    label: cython.Py_ssize_t
    unit: cython.int
    total: cython.float
    highest: cython.float
    error: cython.float
    with cython.nogil:
        hidden[:, :] = 0
        out[:, :] = 0
        _add_product(first, axes, 1, cython.address(weights[0, 0]), units, count, axes)
        for i in range(count):
            own, highest = units + 32 * i, -3e38
            for unit in range(32):
                own[unit] = own[unit] if own[unit] > 0 else 0
            for label in range(odds.shape[0]):
                row, total = cython.address(weights[axes + label, 0]), 0
                for unit in range(32):
                    total += own[unit] * row[unit]
                odds[label], highest = total, max(highest, total)
            total = 0
            for label in range(odds.shape[0]):
                odds[label] = expf(max(odds[label] - highest, -30))
                total += odds[label]
            odds[labels[i]] -= total
            for unit in range(32):
                back[unit] = 0
            for label in range(odds.shape[0]):
                row, error = cython.address(weights[axes + label, 0]), odds[label] / total
                change = cython.address(out[axes + label, 0])
                for unit in range(32):
                    back[unit] += error * row[unit]
                for unit in range(32):
                    change[unit] += error * own[unit]
            for unit in range(32):
                own[unit] = back[unit] if own[unit] > 0 else 0
        _add_product(first, 1, axes, units, cython.address(out[0, 0]), axes, count)
