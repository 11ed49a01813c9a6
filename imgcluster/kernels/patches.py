"""Patches of 9 by 9 pixels, each a row of 81 values: cutting them out, and measuring them."""

import cython
from cython.cimports.libc.math import fabsf

Word = cython.fused_type(cython.uchar, cython.ushort, cython.uint, cython.ulonglong)

SIDE = cython.declare(cython.const[cython.int], 9)
AREA = cython.declare(cython.const[cython.int], 81)
LANES = cython.declare(cython.const[cython.int], 64)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _offsets(
    middle: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
    stride: cython.Py_ssize_t,
    out: cython.pointer(cython.Py_ssize_t),
) -> cython.void:
    """Find where a patch's rows or columns lie. They are mirrored at the edges."""
    i: cython.int
    index: cython.Py_ssize_t
    for i in range(SIDE):
        index = middle + i - SIDE // 2
        while index < 0 or index >= length:
            index = -1 - index if index < 0 else 2 * length - 1 - index
        out[i] = index * stride


def gather(
    grid: cython.const[Word][:, :, :, :],
    places: cython.const[cython.longlong][:, :],
    out: Word[:, :, ::1],
) -> None:
    """Copy (channels, n, 81) patches around (n, 3) places in a (planes, h, w, channels) grid."""
    n: cython.Py_ssize_t
    channel: cython.Py_ssize_t
    y: cython.int
    x: cython.int
    rows = cython.declare(cython.Py_ssize_t[9])
    columns = cython.declare(cython.Py_ssize_t[9])
    plane: cython.pointer(cython.const[Word])
    size: cython.Py_ssize_t = out.strides[2]
    target: cython.pointer(Word)
    with cython.nogil:
        for n in range(places.shape[0]):
            _offsets(places[n, 1], grid.shape[1], grid.strides[1] // size, rows)
            _offsets(places[n, 2], grid.shape[2], grid.strides[2] // size, columns)
            for channel in range(out.shape[0]):
                plane = cython.address(grid[places[n, 0], 0, 0, channel])
                target = cython.address(out[channel, n, 0])
                for y in range(SIDE):
                    for x in range(SIDE):
                        target[SIDE * y + x] = plane[rows[y] + columns[x]]


def median_differences(values: cython.const[cython.float][:, ::1], out: cython.float[::1]) -> None:
    """Find each patch's median of ``|a - b - c + d| / 2`` over its 16 blocks of 2 by 2."""
    block: cython.Py_ssize_t
    count: cython.Py_ssize_t
    lane: cython.Py_ssize_t
    i: cython.int
    j: cython.int
    at: cython.p_const_float
    low: cython.float
    sizes = cython.declare(cython.float[1024])
    with cython.nogil:
        for block in range((values.shape[0] + LANES - 1) // LANES):
            count = min(LANES, values.shape[0] - block * LANES)
            for lane in range(count):
                for i in range(4):
                    for j in range(4):
                        at = cython.address(values[block * LANES + lane, 2 * (SIDE * i + j)])
                        sizes[LANES * (4 * i + j) + lane] = fabsf(
                            at[0] - at[1] - at[SIDE] + at[SIDE + 1]
                        )
            # Nine passes of a bubble sort, on many patches at once, place the upper nine values.
            for i in range(9):
                for j in range(15 - i):
                    for lane in range(LANES * j, LANES * j + count):
                        low = min(sizes[lane], sizes[lane + LANES])
                        sizes[lane + LANES] = max(sizes[lane], sizes[lane + LANES])
                        sizes[lane] = low
            for lane in range(count):
                out[block * LANES + lane] = (sizes[7 * LANES + lane] + sizes[8 * LANES + lane]) / 4


def project(
    values: cython.const[cython.float][:, :, ::1],
    rows: cython.const[cython.Py_ssize_t][::1],
    ways: cython.const[cython.float][:, :],
    out: cython.float[:, ::1],
) -> None:
    """Project some (bands, n, 81) patches, less their middles, each on its column of ways."""
    n: cython.Py_ssize_t
    band: cython.Py_ssize_t
    i: cython.int
    weight: cython.float
    middle: cython.float
    source: cython.p_const_float
    target: cython.p_float
    with cython.nogil:
        for n in range(rows.shape[0]):
            target = cython.address(out[n, 0])
            for i in range(AREA):
                target[i] = 0
            for band in range(values.shape[0]):
                source = cython.address(values[band, rows[n], 0])
                weight, middle = ways[band, n], source[AREA // 2]
                for i in range(AREA):
                    target[i] += weight * (source[i] - middle)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _semivariance(corner: cython.p_const_float, side: cython.int, lag: cython.int) -> cython.float:
    y: cython.int
    x: cython.int
    step: cython.float
    down: cython.float = 0
    across: cython.float = 0
    for y in range(side):
        for x in range(side - lag):
            step = corner[SIDE * y + x + lag] - corner[SIDE * y + x]
            across += step * step
            step = corner[SIDE * (x + lag) + y] - corner[SIDE * x + y]
            down += step * step
    return (down + across) / (4 * side * (side - lag))


def variograms(values: cython.const[cython.float][:, ::1], out: cython.float[:, ::1]) -> None:
    """Find (3, n) semivariances: at lags of 1 and 4, then at 1 within the middle 5 by 5."""
    n: cython.Py_ssize_t
    with cython.nogil:
        for n in range(values.shape[0]):
            out[0, n] = _semivariance(cython.address(values[n, 0]), SIDE, 1)
            out[1, n] = _semivariance(cython.address(values[n, 0]), SIDE, 4)
            out[2, n] = _semivariance(cython.address(values[n, 2 * SIDE + 2]), SIDE - 4, 1)


def match_shape(
    means: cython.const[cython.float][:, ::1],
    squares: cython.const[cython.float][::1],
    noise: cython.const[cython.float][::1],
    gain: cython.float,
    layer_slope: cython.float,
    shape: cython.int,
    best: cython.float[:, ::1],
    chosen: cython.int[::1],
) -> None:
    """Choose a shape for the patches in which ``gain`` times its contrast is the ``best`` so far.

    ``means`` holds those of its core, its near sides and as many far ones, and ``squares`` the
    core's mean square. ``best`` (3, n) takes the significance, the contrast, and the least rise
    from a far side, which is negative for a layer. A best shape that fits badly is chosen as -1.
    Layers fit only if ``layer_slope`` is above 0.
    """
    n: cython.Py_ssize_t
    side: cython.Py_ssize_t
    sides: cython.Py_ssize_t = means.shape[0] // 2
    core: cython.float
    sign: cython.float
    rise: cython.float
    least: cython.float
    most: cython.float
    contrast: cython.float
    lowest: cython.float
    slopes: cython.float
    fits: cython.bint
    with cython.nogil:
        for n in range(means.shape[1]):
            core, rise = means[0, n], means[0, n] - means[2 * sides, n]
            sign = cython.cast(cython.int, rise > 0) - cython.cast(cython.int, rise < 0)
            least, most, contrast = 3e38, -3e38, 3e38
            for side in range(sides + 1, 2 * sides + 1):
                rise = sign * (core - means[side, n])
                least, most, contrast = (
                    min(least, rise),
                    max(most, rise),
                    min(contrast, fabsf(rise)),
                )
            if layer_slope <= 0:
                contrast = least
            if gain * contrast <= best[0, n]:
                continue
            lowest, slopes = 3e38, 0
            for side in range(1, sides + 1):
                rise = sign * (core - means[side, n])
                lowest, slopes = min(lowest, rise), slopes + fabsf(rise)
            fits = lowest > -0.1 * least and least > 0.6 * most
            # A layer levels off between its sides; a mere edge does not.
            if least < 0 and slopes < 2 * layer_slope * (most - least):
                fits = fits or contrast > 0.2 * (most - least)
            fits = fits and squares[n] - core * core < 2 * noise[n] + 0.04 * contrast * contrast
            best[0, n], best[1, n], best[2, n] = gain * contrast, contrast, least
            chosen[n] = shape if fits else -1
