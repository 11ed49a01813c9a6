"""Local K-Means (Achanta et al., "SLIC Superpixels", 2012), and the filters that describe them."""

import cython
from cython.cimports.libc.math import sqrtf


def assign(
    planes: cython.const[cython.float][:, :, ::1],
    centers: cython.const[cython.float][:, ::1],
    reach: cython.int,
    pull: cython.float,
    best: cython.float[:, ::1],
    labels: cython.int[:, ::1],
) -> None:
    """Let each centre (x, y and three colours) claim the pixels within ``reach`` that it beats.

    ``pull`` weighs squared distance in place against colour. ``best`` holds the costs so far.
    """
    j: cython.int
    y: cython.Py_ssize_t
    x: cython.int
    left: cython.int
    length: cython.int = min((2 * reach + 7) & -8, planes.shape[2])  # whole vectors
    across: cython.float
    down: cython.float
    cost: cython.float
    gap: cython.float
    axis: cython.int
    color = cython.declare(cython.float[3])
    rows = cython.declare(cython.p_const_float[3])
    costs: cython.p_float
    owners: cython.p_int
    with cython.nogil:
        for j in range(centers.shape[0]):
            left = cython.cast(cython.int, centers[j, 0]) + 1 - length // 2
            left = min(max(left, 0), planes.shape[2] - length)
            across = left - centers[j, 0]
            y = cython.cast(cython.int, centers[j, 1])
            for y in range(max(y + 1 - reach, 0), min(y + 1 + reach, planes.shape[1])):  # noqa: B020
                down = y - centers[j, 1]
                for axis in range(3):
                    rows[axis], color[axis] = (
                        cython.address(planes[axis, y, left]),
                        centers[j, 2 + axis],
                    )
                costs, owners = cython.address(best[y, left]), cython.address(labels[y, left])
                for x in range(length):
                    cost = pull * ((across + x) * (across + x) + down * down)
                    for axis in range(3):
                        gap = rows[axis][x] - color[axis]
                        cost += gap * gap
                    owners[x] += (j - owners[x]) & -cython.cast(cython.int, cost < costs[x])
                    costs[x] = min(cost, costs[x])


def moments(
    planes: cython.const[cython.float][:, :, ::1],
    labels: cython.const[cython.int][:, ::1],
    totals: cython.float[:, ::1],
    places: cython.int[:, ::1],
    sums: cython.double[:, ::1],
) -> None:
    """Add to row ``label + 1`` of ``sums``: 1, x, y, the three colours and their squares.

    Sums run down the columns, which vectorises, until a label ends. They are kept in ``totals``
    (6, w), which starts as zeros, as does ``places`` (2, w + 1).
    """
    width: cython.int = labels.shape[1]
    tops: cython.p_int = cython.address(places[0, 0])
    ends: cython.p_int = cython.address(places[1, 0])
    row: cython.p_const_int
    values: cython.p_const_float
    plain: cython.p_float
    squares: cython.p_float
    target: cython.p_double
    y: cython.int
    x: cython.int
    i: cython.int
    count: cython.int
    length: cython.double
    axis: cython.int
    with cython.nogil:
        for y in range(labels.shape[0]):
            for axis in range(3):
                values = cython.address(planes[axis, y, 0])
                plain = cython.address(totals[axis, 0])
                squares = cython.address(totals[3 + axis, 0])
                for x in range(width):
                    plain[x] += values[x]
                    squares[x] += values[x] * values[x]
            row, count = cython.address(labels[y, 0]), 0
            if y + 1 < labels.shape[0]:
                for x in range(width):
                    ends[count] = x
                    count += row[x] != row[x + width]
            else:
                for x in range(width):
                    ends[x] = x
                count = width
            for i in range(count):
                x = ends[i]
                target, length = cython.address(sums[row[x] + 1, 0]), y + 1 - tops[x]
                target[0] += length
                target[1] += length * x
                target[2] += length * (tops[x] + y) / 2
                tops[x] = y + 1
                for axis in range(6):
                    target[3 + axis] += totals[axis, x]
                    totals[axis, x] = 0


def blur(
    plane: cython.const[cython.float][:, ::1],
    step: cython.int,
    line: cython.float[::1],
    out: cython.float[:, ::1],
) -> None:
    """Apply 1 4 6 4 1 both ways, with taps ``step`` apart. ``line`` holds width + 4 * step."""
    rows = cython.declare(cython.p_const_float[5])
    width: cython.Py_ssize_t = plane.shape[1]
    middle: cython.p_float = cython.address(line[2 * step])
    target: cython.p_float
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    tap: cython.int
    four: cython.float = 4  # A literal would be a double, and widen all the arithmetic.
    six: cython.float = 6
    share: cython.float = 1.0 / 256
    with cython.nogil:
        for y in range(plane.shape[0]):
            for tap in range(5):
                x = min(max(y + (tap - 2) * step, 0), plane.shape[0] - 1)
                rows[tap] = cython.address(plane[x, 0])
            for x in range(width):
                middle[x] = (
                    rows[0][x] + rows[4][x] + four * (rows[1][x] + rows[3][x]) + six * rows[2][x]
                )
            for x in range(2 * step):
                middle[-1 - x], middle[width + x] = middle[0], middle[width - 1]
            target = cython.address(out[y, 0])
            for x in range(width):
                target[x] = share * (
                    middle[x - 2 * step]
                    + middle[x + 2 * step]
                    + four * (middle[x - step] + middle[x + step])
                    + six * middle[x]
                )


def gradient(planes: cython.const[cython.float][:, :, ::1], out: cython.float[:, ::1]) -> None:
    """Write the length of the central differences of all planes together."""
    height: cython.Py_ssize_t = planes.shape[1]
    width: cython.Py_ssize_t = planes.shape[2]
    row: cython.p_const_float
    above: cython.p_const_float
    below: cython.p_const_float
    target: cython.p_float
    plane: cython.Py_ssize_t
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    with cython.nogil:
        for y in range(height):
            target = cython.address(out[y, 0])
            for x in range(width):
                target[x] = 0
            for plane in range(planes.shape[0]):
                row = cython.address(planes[plane, y, 0])
                above, below = row - width * (y > 0), row + width * (y + 1 < height)
                for x in range(width):
                    target[x] += (below[x] - above[x]) * (below[x] - above[x])
                for x in range(1, width - 1):
                    target[x] += (row[x + 1] - row[x - 1]) * (row[x + 1] - row[x - 1])
            for x in range(width):
                target[x] = sqrtf(target[x])


def add_colors(
    bins: cython.const[cython.int][:, ::1],
    labels: cython.const[cython.int][:, ::1],
    counts: cython.int[:, ::1],
) -> None:
    """Count in row ``label + 1`` the bin of each pixel. ``bins`` has one for each 2 by 2."""
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    with cython.nogil:
        for y in range(labels.shape[0]):
            for x in range(labels.shape[1]):
                counts[labels[y, x] + 1, bins[y >> 1, x >> 1]] += 1


def add_textures(
    plane: cython.const[cython.float][:, ::1],
    strengths: cython.const[cython.float][:, ::1],
    labels: cython.const[cython.int][:, ::1],
    bins: cython.int[::1],
    sums: cython.float[:, ::1],
) -> None:
    """Add to row ``label + 1`` a histogram of 8 gradient directions by 4 strengths, then their sum.

    Opposite directions are the same. ``bins`` (w) starts as zeros.
    """
    width: cython.Py_ssize_t = plane.shape[1]
    row: cython.p_const_float
    above: cython.p_const_float
    below: cython.p_const_float
    strength: cython.p_const_float
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    down: cython.float
    across: cython.float
    cosine: cython.float
    sine: cython.float
    with cython.nogil:
        for y in range(plane.shape[0]):
            row, strength = cython.address(plane[y, 0]), cython.address(strengths[y, 0])
            above, below = row - width * (y > 0), row + width * (y + 1 < plane.shape[0])
            for x in range(1, width - 1):
                down, across = below[x] - above[x], row[x + 1] - row[x - 1]
                # Doubling the angle makes opposite directions equal. Three signs give its octant.
                cosine, sine = across * across - down * down, (across + across) * down
                bins[x] = 16 * (cosine > 0) + 8 * (sine > 0) + 4 * (abs(cosine) > abs(sine))
                bins[x] += (strength[x] > 1) + (strength[x] > 3) + (strength[x] > 9)
            for x in range(width):
                sums[labels[y, x] + 1, bins[x]] += 1
                sums[labels[y, x] + 1, 32] += strength[x]
