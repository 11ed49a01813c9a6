"""Gamut mapping: moving colours into the convex hull of a palette."""

import cython
from cython.cimports.libc.math import isnan, sqrt

Index = cython.fused_type(cython.uchar, cython.ushort)

GRID = cython.declare(cython.const[cython.int], 33)
GRID_SIDE = GRID
# A colour with less chroma than this, where pure ones have 255, has less of a hue to keep.
FULL_HUE_CHROMA = cython.declare(cython.const[cython.double], 64)
Hull = cython.struct(
    entries=cython.p_const_double,
    k=cython.int,
    metric=cython.p_const_double,
    inverse=cython.p_const_double,
    hue_weight=cython.double,
)
# Up to four corners of a simplex, measured from the point to be moved, and their weights.
Simplex = cython.struct(corners=cython.double[12], weights=cython.double[4], count=cython.int)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dot(a: cython.p_const_double, b: cython.p_const_double) -> cython.double:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _affine_weights(simplex: cython.pointer[Simplex], weights: cython.p_double) -> cython.void:
    """Weigh the corners to give the point of their line, plane or space nearest the origin."""
    edges = cython.declare(cython.double[9])
    gram = cython.declare(cython.double[12])  # the normal equations, in rows of four
    size: cython.int = simplex.count - 1
    i: cython.int
    j: cython.int
    column: cython.int
    factor: cython.double
    for i in range(size):
        for j in range(3):
            edges[3 * i + j] = simplex.corners[3 * i + 3 + j] - simplex.corners[j]
        for j in range(i + 1):
            gram[4 * i + j] = gram[4 * j + i] = _dot(edges + 3 * i, edges + 3 * j)
        gram[4 * i + 3] = -_dot(edges + 3 * i, simplex.corners)
    for i in range(size):
        gram[5 * i] = max(gram[5 * i], 1e-12)
        for j in range(size):
            if j != i:
                factor = gram[4 * j + i] / gram[5 * i]
                for column in range(i + 1, size):
                    gram[4 * j + column] -= factor * gram[4 * i + column]
                gram[4 * j + 3] -= factor * gram[4 * i + 3]
    weights[0] = 1
    for i in range(size):
        weights[i + 1] = gram[4 * i + 3] / gram[5 * i]
        weights[0] -= weights[i + 1]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _descend(simplex: cython.pointer[Simplex]) -> cython.void:
    """Move the weights toward the origin, dropping each corner whose weight reaches zero."""
    wanted = cython.declare(cython.double[4])
    i: cython.int
    dropped: cython.int
    step: cython.double
    while True:
        _affine_weights(simplex, wanted)
        step, dropped = 1, -1
        for i in range(simplex.count):
            if wanted[i] < 0 and simplex.weights[i] < step * (simplex.weights[i] - wanted[i]):
                step, dropped = simplex.weights[i] / (simplex.weights[i] - wanted[i]), i
        for i in range(simplex.count):
            simplex.weights[i] += step * (wanted[i] - simplex.weights[i])
        if dropped < 0:
            return
        simplex.count -= 1
        simplex.weights[dropped] = simplex.weights[simplex.count]
        for i in range(3):
            simplex.corners[3 * dropped + i] = simplex.corners[3 * simplex.count + i]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _scale(
    vector: cython.p_double, direction: cython.p_const_double, factor: cython.double
) -> cython.void:
    """Scale a vector's part along a direction of unit length."""
    axis: cython.int
    added: cython.double = (factor - 1) * _dot(vector, direction)
    for axis in range(3):
        vector[axis] += added * direction[axis]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _shift_into_hull(
    hull: cython.pointer[Hull], point: cython.p_const_float, out: cython.p_float
) -> cython.void:
    """Find the shortest way in: Wolfe, "Finding the nearest point in a polytope" (1976)."""
    simplex = cython.declare(Simplex)
    origin = cython.declare(cython.double[3])
    shift = cython.declare(cython.double[3], [point[0], point[1], point[2]])
    axis: cython.int
    j: cython.int
    best: cython.int = 0
    height: cython.double
    lowest: cython.double
    corner: cython.p_double
    for axis in range(3):
        origin[axis] = _dot(hull.metric + 3 * axis, shift)
    chroma: cython.double = sqrt(origin[1] * origin[1] + origin[2] * origin[2]) + 1e-30
    hue = cython.declare(cython.double[3], [0, origin[2] / chroma, -origin[1] / chroma])
    weight: cython.double = 1 + (hull.hue_weight - 1) * min(chroma / FULL_HUE_CHROMA, 1)
    simplex.count = 0
    for _ in range(64):  # It takes a handful; the limit only guards against rounding.
        corner = simplex.corners + 3 * simplex.count
        for axis in range(3):
            corner[axis] = hull.entries[3 * best + axis] - origin[axis]
        _scale(corner, hue, weight)
        if simplex.count and _dot(shift, shift) - _dot(shift, corner) < 1e-5:
            break
        simplex.weights[simplex.count] = 0 if simplex.count else 1
        simplex.count += 1
        _descend(cython.address(simplex))
        for axis in range(3):
            shift[axis] = 0
            for j in range(simplex.count):
                shift[axis] += simplex.weights[j] * simplex.corners[3 * j + axis]
        if simplex.count == 4:
            break
        _scale(shift, hue, weight)  # As weighing every entry would, but once.
        best, lowest = 0, _dot(hull.entries, shift)
        for j in range(1, hull.k):
            height = _dot(hull.entries + 3 * j, shift)
            if height < lowest:
                best, lowest = j, height
        _scale(shift, hue, 1 / weight)
    _scale(shift, hue, 1 / weight)
    for axis in range(3):
        out[axis] = _dot(hull.inverse + 3 * axis, shift) if _dot(shift, shift) > 1e-5 else 0


def move_inside(
    pixels: cython.const[cython.uchar][:, ::1],
    nearest: cython.const[Index][::1],
    palette: cython.const[cython.float][:, ::1],
    nodes: cython.const[cython.float][:, ::1],
    entries: cython.const[cython.double][:, ::1],
    metric: cython.const[cython.double][:, ::1],
    inverse: cython.const[cython.double][:, ::1],
    hue_weight: cython.double,
    shifts: cython.float[:, ::1],
    points: cython.float[:, ::1],
) -> None:
    """Move the ``points`` of opaque ``pixels`` to the nearest place in the hull of ``entries``.

    Nearness is measured after the (3, 3) ``metric``, which gives brightness and two axes of chroma
    and is already applied to ``entries``. A change of hue counts ``hue_weight`` times.

    Shifts are exact at the ``nodes``, the points of a GRID**3 lattice of colours, and interpolated
    over tetrahedra between them. ``shifts`` (GRID**3, 4) starts as NaN and is filled as needed; a
    row depends on its node alone, so threads may share it. A point that equals its ``nearest``
    entry of the ``palette`` stays.
    """
    corners = cython.declare(cython.int[4])
    total = cython.declare(cython.float[4])
    cells = cython.declare(cython.int[256])
    parts = cython.declare(cython.int[256])
    hull = cython.declare(Hull)
    hull.entries, hull.k = cython.address(entries[0, 0]), entries.shape[0]
    hull.metric, hull.inverse = cython.address(metric[0, 0]), cython.address(inverse[0, 0])
    hull.hue_weight = hue_weight
    node: cython.p_const_float
    table: cython.p_float = cython.address(shifts[0, 0])
    i: cython.Py_ssize_t
    j: cython.int
    red: cython.int
    green: cython.int
    blue: cython.int
    most: cython.int
    least: cython.int
    middle: cython.int
    low: cython.int
    first: cython.float
    second: cython.float
    third: cython.float
    is_exact: cython.bint
    with cython.nogil:
        for j in range(256):  # Nodes lie at the levels 0, 8, ..., 248 and 255.
            cells[j] = j >> 3
            parts[j] = (j & 7) * (8 if j >= 248 else 7)  # in 56ths of a cell
        for i in range(pixels.shape[0]):
            if points.shape[1] == 4 and points[i, 3] != 0:
                continue
            is_exact = True
            for j in range(3):
                is_exact &= points[i, j] == palette[nearest[i], j]
            if is_exact:
                continue
            low = (cells[pixels[i, 0]] * GRID + cells[pixels[i, 1]]) * GRID + cells[pixels[i, 2]]
            # The tetrahedron is reached by a step along each axis, largest part first. Each
            # axis's stride is kept in the low bits, so that it is sorted with its part.
            red = parts[pixels[i, 0]] << 16 | GRID * GRID
            green = parts[pixels[i, 1]] << 16 | GRID
            blue = parts[pixels[i, 2]] << 16 | 1
            most, least = max(red, green, blue), min(red, green, blue)
            middle = red + green + blue - most - least
            corners[0], corners[1] = low, low + (most & 0xFFFF)
            corners[2], corners[3] = corners[1] + (middle & 0xFFFF), low + GRID * GRID + GRID + 1
            first, second, third = most >> 16, middle >> 16, least >> 16
            while True:
                for j in range(4):
                    total[j] = (
                        (56 - first) * table[4 * corners[0] + j]
                        + (first - second) * table[4 * corners[1] + j]
                        + (second - third) * table[4 * corners[2] + j]
                        + third * table[4 * corners[3] + j]
                    )
                if not isnan(total[0] + total[1] + total[2]):
                    break
                for j in range(4):
                    low = 4 * corners[j]
                    if isnan(table[low] + table[low + 1] + table[low + 2]):
                        node = cython.address(nodes[corners[j], 0])
                        _shift_into_hull(cython.address(hull), node, table + low)
            for j in range(3):
                points[i, j] += total[j] * cython.cast(cython.float, 1.0 / 56)


def transform(points: cython.float[:, ::1], matrix: cython.const[cython.float][:, ::1]) -> None:
    """Multiply the first three axes by a matrix. Unlike with BLAS, equal points stay equal."""
    i: cython.Py_ssize_t
    j: cython.int
    x: cython.float
    y: cython.float
    z: cython.float
    with cython.nogil:
        for i in range(points.shape[0]):
            x, y, z = points[i, 0], points[i, 1], points[i, 2]
            for j in range(3):
                points[i, j] = matrix[j, 0] * x + matrix[j, 1] * y + matrix[j, 2] * z
