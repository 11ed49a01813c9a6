"""The slopes and curvatures of a plane, summed over cells."""

import cython
from cython.cimports.libc.math import sqrtf

ENERGIES = 6


def add_energies(
    plane: cython.const[cython.float][:, ::1],
    side: cython.int,
    lines: cython.float[:, ::1],
    out: cython.float[:, :, ::1],
) -> None:
    """Add to ``out`` the means over cells of ``side`` pixels; ``lines`` is (6, w) scratch.

    They are: the slope; its parts along the axes and along the diagonals (cosine and sine of twice
    its angle); the mean curvature, and its size; and half the difference of the two curvatures.
    The first and last columns repeat their neighbours. A plane under 3 pixels wide adds nothing.
    """
    row: cython.Py_ssize_t
    cell: cython.Py_ssize_t
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    i: cython.int
    energy: cython.int
    last: cython.Py_ssize_t = plane.shape[0] - 1
    width: cython.Py_ssize_t = plane.shape[1]
    half: cython.float = 0.5
    tiny: cython.float = 1e-30
    dx: cython.float
    dy: cython.float
    xx: cython.float
    yy: cython.float
    xy: cython.float
    slope: cython.float
    total: cython.float
    above: cython.p_const_float
    here: cython.p_const_float
    below: cython.p_const_float
    sums = cython.declare(cython.p_float[6])
    if width < 3:
        return
    for energy in range(6):
        sums[energy] = cython.address(lines[energy, 0])
    with cython.nogil:
        for row in range(out.shape[1]):
            lines[:, :] = 0
            for i in range(side):
                y = min(row * side + i, last)
                above, here = cython.address(plane[max(y - 1, 0), 0]), cython.address(plane[y, 0])
                below = cython.address(plane[min(y + 1, last), 0])
                # Separate loops have few enough arrays for the compiler to vectorise them.
                for x in range(1, width - 1):
                    dx, dy = half * (here[x + 1] - here[x - 1]), half * (below[x] - above[x])
                    sums[0][x] += sqrtf(dx * dx + dy * dy)
                for x in range(1, width - 1):
                    dx, dy = half * (here[x + 1] - here[x - 1]), half * (below[x] - above[x])
                    slope = sqrtf(dx * dx + dy * dy) + tiny
                    sums[1][x] += (dx * dx - dy * dy) / slope
                    sums[2][x] += (dx * dy + dx * dy) / slope
                for x in range(1, width - 1):
                    total = half * ((here[x + 1] + here[x - 1]) + (above[x] + below[x]))
                    total -= here[x] + here[x]
                    sums[3][x] += total
                    sums[4][x] += max(total, -total)
                for x in range(1, width - 1):
                    xx, yy = here[x + 1] + here[x - 1], above[x] + below[x]
                    xy = half * ((below[x + 1] - below[x - 1]) - (above[x + 1] - above[x - 1]))
                    sums[5][x] += half * sqrtf((xx - yy) * (xx - yy) + xy * xy)
            for energy in range(6):
                sums[energy][0], sums[energy][width - 1] = sums[energy][1], sums[energy][width - 2]
                for cell in range(out.shape[2]):
                    total = 0
                    for i in range(side):
                        total += sums[energy][min(cell * side + i, width - 1)]
                    out[energy, row, cell] += total / (side * side)
