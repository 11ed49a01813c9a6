"""Undoing the blur at edges, which shrinks particles and rings them with a third class.

Planes are (axes, depth, height, width), and labels (depth, height, width). Each kernel reads one
set of labels and writes another, so no result depends on the order of the pixels.
"""

import cython
from cython.cimports.libc.math import sqrtf

MOST_AXES = 16  # the length of the arrays declared below

Grid = cython.struct(
    values=cython.p_const_float,
    axes=cython.int,
    size=cython.Py_ssize_t,  # of one plane
    lengths=cython.Py_ssize_t[3],
    strides=cython.Py_ssize_t[3],
)


@cython.cfunc
def _grid(planes: cython.const[cython.float][:, :, :, ::1]) -> Grid:
    grid = cython.declare(Grid)
    axis: cython.int
    grid.values, grid.axes, grid.size = cython.address(planes[0, 0, 0, 0]), planes.shape[0], 1
    for axis in range(2, -1, -1):
        grid.lengths[axis], grid.strides[axis] = planes.shape[axis + 1], grid.size
        grid.size *= planes.shape[axis + 1]
    return grid


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _place(
    grid: cython.pointer(Grid), z: cython.Py_ssize_t, y: cython.Py_ssize_t, x: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Return the flat place of the nearest pixel inside the grid."""
    z, y = min(max(z, 0), grid.lengths[0] - 1), min(max(y, 0), grid.lengths[1] - 1)
    return z * grid.strides[0] + y * grid.strides[1] + min(max(x, 0), grid.lengths[2] - 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _along(
    grid: cython.pointer(Grid), place: cython.Py_ssize_t, way: cython.p_const_float
) -> cython.float:
    """Return a pixel's dot product with ``way``."""
    axis: cython.int
    total: cython.float = 0
    for axis in range(grid.axes):
        total += grid.values[axis * grid.size + place] * way[axis]
    return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dot(first: cython.p_const_float, second: cython.p_const_float, n: cython.int) -> cython.float:
    axis: cython.int
    total: cython.float = 0
    for axis in range(n):
        total += first[axis] * second[axis]
    return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _rounded(value: cython.float) -> cython.int:
    return cython.cast(cython.int, value + cython.cast(cython.float, 64.5)) - 64


def sharpen(
    raw: cython.const[cython.float][:, :, :, ::1],
    smooth: cython.const[cython.float][:, :, :, ::1],
    amount: cython.float,
    out: cython.float[:, :, :, ::1],
) -> None:
    """Set ``out``, a smoother copy of ``smooth``, to ``smooth + amount * (smooth - out)``.

    No value passes both ``smooth`` and the raw ones around it, or edges would grow halos.
    """
    axis: cython.Py_ssize_t
    z: cython.Py_ssize_t
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    i: cython.int
    depth: cython.Py_ssize_t = raw.shape[1]
    height: cython.Py_ssize_t = raw.shape[2]
    last: cython.Py_ssize_t = raw.shape[3] - 1
    low: cython.float
    high: cython.float
    rows = cython.declare(cython.p_const_float[5])
    base: cython.p_const_float
    target: cython.p_float
    with cython.nogil:
        for axis in range(raw.shape[0]):
            for z in range(depth):
                for y in range(height):
                    rows[0] = cython.address(raw[axis, z, y, 0])
                    rows[1] = cython.address(raw[axis, z, max(y - 1, 0), 0])
                    rows[2] = cython.address(raw[axis, z, min(y + 1, height - 1), 0])
                    rows[3] = cython.address(raw[axis, max(z - 1, 0), y, 0])
                    rows[4] = cython.address(raw[axis, min(z + 1, depth - 1), y, 0])
                    base = cython.address(smooth[axis, z, y, 0])
                    target = cython.address(out[axis, z, y, 0])
                    for x in range(1, last):
                        low = min(base[x], rows[0][x - 1], rows[0][x + 1])
                        high = max(base[x], rows[0][x - 1], rows[0][x + 1])
                        for i in range(5):
                            low, high = min(low, rows[i][x]), max(high, rows[i][x])
                        target[x] = min(max(base[x] + amount * (base[x] - target[x]), low), high)
                    target[0], target[last] = base[0], base[last]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _rate_mixture(
    grid: cython.pointer(Grid),
    z: cython.Py_ssize_t,
    y: cython.Py_ssize_t,
    x: cython.Py_ssize_t,
    labels: cython.p_const_int,
    centers: cython.p_const_float,
    slopes: cython.p_const_float,
    reach: cython.int,
    noise: cython.float,
    better: cython.p_int,
) -> cython.float:
    """Return the steepness at a pixel that lies between two other classes, or 0."""
    place: cython.Py_ssize_t = _place(grid, z, y, x)
    other: cython.Py_ssize_t
    n: cython.int = grid.axes
    i: cython.int
    axis: cython.int
    side: cython.int
    steepest: cython.int = 0
    length: cython.float = 0
    height: cython.float
    best: cython.float
    sign: cython.float
    share: cython.float
    off_line: cython.float = 0
    own_off_line: cython.float = 0
    own_share: cython.float
    room = cython.declare(cython.float[48])
    rises = cython.declare(cython.p_float[3])
    normal = cython.declare(cython.float[3])
    step = cython.declare(cython.float[16])
    ends = cython.declare(cython.int[2])
    first: cython.p_const_float
    own: cython.p_const_float = centers + n * labels[place]
    for i in range(3):
        rises[i] = cython.address(room[16 * i])
        other = _place(grid, z + (i == 0), y + (i == 1), x + (i == 2))
        for axis in range(n):
            rises[i][axis] = grid.values[axis * grid.size + other]
        other = _place(grid, z - (i == 0), y - (i == 1), x - (i == 2))
        for axis in range(n):
            rises[i][axis] = (rises[i][axis] - grid.values[axis * grid.size + other]) / 2
        height = _dot(rises[i], rises[i], n)
        if height > length:
            length, steepest = height, i
    for i in range(3):
        normal[i] = _dot(rises[i], rises[steepest], n) / max(length, 1e-30)
    length = sqrtf(_dot(normal, normal, 3))
    if length == 0:
        return 0
    for side in range(2):
        sign = 1 if side else -1
        ends[side], best = labels[place], sign * _along(grid, place, rises[steepest])
        for i in range(1, reach + 1):
            height = sign * i / length
            other = _place(
                grid,
                z + _rounded(height * normal[0]),
                y + _rounded(height * normal[1]),
                x + _rounded(height * normal[2]),
            )
            height = sign * _along(grid, other, rises[steepest])
            if height > best:
                ends[side], best = labels[other], height
        if ends[side] == labels[place]:
            return 0
    if ends[0] == ends[1]:
        return 0

    first = centers + n * ends[0]
    for axis in range(n):
        step[axis] = centers[n * ends[1] + axis] - first[axis]
    length = _dot(step, step, n)
    share = (_along(grid, place, step) - _dot(first, step, n)) / length
    own_share = (_dot(own, step, n) - _dot(first, step, n)) / length
    for axis in range(n):
        height = grid.values[axis * grid.size + place] - first[axis] - share * step[axis]
        off_line += height * height
        height = own[axis] - first[axis] - own_share * step[axis]
        own_off_line += height * height
    # A layer whose colour is no mixture of its neighbours' is real, however thin.
    if off_line > own_off_line / 4 + 9 * noise * noise + length / 400:
        return 0
    for i in range(3):
        normal[i] = _dot(rises[i], step, n) / (length * slopes[i])
    better[0] = ends[1] if share > 0.5 else ends[0]
    return max(sqrtf(_dot(normal, normal, 3)) / max(4 * share * (1 - share), 0.4), 0.01)


def rate(
    planes: cython.const[cython.float][:, :, :, ::1],
    labels: cython.const[cython.int][:, :, ::1],
    places: cython.const[cython.Py_ssize_t][::1],
    centers: cython.const[cython.float][:, ::1],
    slopes: cython.const[cython.float][::1],
    reach: cython.int,
    noise: cython.float,
    steepness: cython.float[:, :, ::1],
    better: cython.int[::1],
) -> None:
    """Find the flat ``places`` that have two other classes within ``reach``, up and down the slope.

    ``better`` takes the nearer of those two. ``steepness``, which starts as 0, takes the slope
    over that of a bare edge between them, which is ``slopes`` of its height along each axis.
    """
    grid: Grid = _grid(planes)
    i: cython.Py_ssize_t
    z: cython.Py_ssize_t
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    with cython.nogil:
        for i in range(places.shape[0]):
            y, x = places[i] // grid.strides[1], places[i] % grid.strides[1]
            z, y = y // grid.lengths[1], y % grid.lengths[1]
            steepness[z, y, x] = _rate_mixture(
                cython.address(grid),
                z,
                y,
                x,
                cython.address(labels[0, 0, 0]),
                cython.address(centers[0, 0]),
                cython.address(slopes[0]),
                reach,
                noise,
                cython.address(better[i]),
            )


def judge(
    steepness: cython.const[cython.float][:, :, ::1],
    labels: cython.const[cython.int][:, :, ::1],
    places: cython.const[cython.Py_ssize_t][::1],
    least: cython.float,
    better: cython.int[::1],
) -> None:
    """Give ``better`` its label back unless it and its like within 2 pixels are ``least`` steep.

    A true layer levels off in its middle; the ring of a blurred edge does not.
    """
    n: cython.Py_ssize_t
    z: cython.Py_ssize_t
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    k: cython.Py_ssize_t
    j: cython.Py_ssize_t
    i: cython.Py_ssize_t
    total: cython.float
    with cython.nogil:
        for n in range(places.shape[0]):
            y, x = places[n] // labels.shape[2], places[n] % labels.shape[2]
            z, y, total = y // labels.shape[1], y % labels.shape[1], 0
            if steepness[z, y, x]:
                for k in range(max(z - 1, 0), min(z + 2, labels.shape[0])):
                    for j in range(max(y - 2, 0), min(y + 3, labels.shape[1])):
                        for i in range(max(x - 2, 0), min(x + 3, labels.shape[2])):
                            if steepness[k, j, i] and labels[k, j, i] == labels[z, y, x]:
                                total += steepness[k, j, i] - least
            if total <= 0:
                better[n] = labels[z, y, x]
