"""What the quality score needs to know of each pixel, and of each cell of 4 by 4."""

import cython

SIDE = cython.declare(cython.const[cython.int], 4)
Bits = cython.union(real=cython.float, whole=cython.int)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sum_of_five(at: cython.p_const_float, step: cython.Py_ssize_t) -> cython.float:
    return at[0] + at[step] + at[2 * step] + at[3 * step] + at[4 * step]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _tilt_of_five(at: cython.p_const_float, step: cython.Py_ssize_t) -> cython.float:
    return 2 * (at[4 * step] - at[0]) + (at[3 * step] - at[step])


def raise_activity(
    padded: cython.const[cython.float][:, ::1],
    floor: cython.float,
    columns: cython.float[:, ::1],
    codes: cython.uchar[:, ::1],
) -> None:
    """Raise ``codes`` to the code of the variance in each 5 by 5 window of a plane padded by 2.

    It is the variance about the best plane, since a gradient hides nothing. A code counts quarter
    octaves of ``1 + variance / floor``, as the bits of a float do.
    ``columns`` (3, w + 4) is scratch.
    """
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    a: cython.float
    b: cython.float
    c: cython.float
    d: cython.float
    e: cython.float
    total: cython.float
    tilt_x: cython.float
    tilt_y: cython.float
    residual: cython.float
    middle: cython.float = 50  # Values near 0 lose less to rounding.
    share: cython.float = 1.0 / 25
    scale: cython.float = share / floor
    level = cython.declare(Bits)
    width: cython.Py_ssize_t = padded.shape[1]
    sums: cython.p_float = cython.address(columns[0, 0])
    squares: cython.p_float = cython.address(columns[1, 0])
    tilts: cython.p_float = cython.address(columns[2, 0])
    top: cython.p_const_float
    out: cython.p_uchar
    with cython.nogil:
        for y in range(codes.shape[0]):
            top, out = cython.address(padded[y, 0]), cython.address(codes[y, 0])
            # A loop for each sum, as the compiler will not vectorise stores that may overlap.
            for x in range(width):
                sums[x] = _sum_of_five(top + x, width) - 5 * middle
            for x in range(width):
                tilts[x] = _tilt_of_five(top + x, width)
            for x in range(width):
                a, b, c = top[x] - middle, top[width + x] - middle, top[2 * width + x] - middle
                d, e = top[3 * width + x] - middle, top[4 * width + x] - middle
                squares[x] = a * a + b * b + c * c + d * d + e * e
            for x in range(width - 4):
                total = _sum_of_five(sums + x, 1)
                tilt_x, tilt_y = _tilt_of_five(sums + x, 1), _sum_of_five(tilts + x, 1)
                residual = (total * total + (tilt_x * tilt_x + tilt_y * tilt_y) / 2) * share
                level.real = 1 + (_sum_of_five(squares + x, 1) - residual) * scale
                out[x] = max(out[x], (level.whole >> 21) - (127 << 2))


def ranges(
    pixels: cython.const[cython.uchar][:, :, ::1],
    lines: cython.uchar[:, ::1],
    low: cython.uchar[:, :, ::1],
    high: cython.uchar[:, :, ::1],
) -> None:
    """Fill each cell's least and greatest level of each channel. ``lines`` (2, row) is scratch."""
    channels: cython.Py_ssize_t = pixels.shape[2]
    length: cython.Py_ssize_t = pixels.shape[1] * channels
    least: cython.p_uchar = cython.address(lines[0, 0])
    most: cython.p_uchar = cython.address(lines[1, 0])
    row: cython.p_const_uchar
    down: cython.Py_ssize_t
    across: cython.Py_ssize_t
    channel: cython.Py_ssize_t
    i: cython.Py_ssize_t
    y: cython.Py_ssize_t
    small: cython.uchar
    large: cython.uchar
    with cython.nogil:
        for down in range(low.shape[0]):
            for i in range(length):
                least[i], most[i] = 255, 0
            for y in range(SIDE * down, min(SIDE * down + SIDE, pixels.shape[0])):
                row = cython.address(pixels[y, 0, 0])
                for i in range(length):
                    least[i], most[i] = min(least[i], row[i]), max(most[i], row[i])
            for across in range(low.shape[1]):
                for channel in range(channels):
                    small, large = 255, 0
                    for i in range(SIDE * across, min(SIDE * across + SIDE, pixels.shape[1])):
                        small = min(small, least[i * channels + channel])
                        large = max(large, most[i * channels + channel])
                    low[down, across, channel], high[down, across, channel] = small, large


def mean_errors(
    points: cython.const[cython.float][:, :, ::1],
    shown: cython.const[cython.float][:, :, ::1],
    codes: cython.const[cython.uchar][:, ::1],
    masks: cython.const[cython.float][::1],
    chroma_weight: cython.float,
    out: cython.float[:, :, ::1],
) -> None:
    """Fill ``out`` (5, rows, columns) with each cell's mean error on four axes, of which points
    may lack the last, and its mean squared error, each pixel's weighted by ``masks[code]``.
    """
    has_alpha: cython.bint = points.shape[2] == 4
    down: cython.Py_ssize_t
    across: cython.Py_ssize_t
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    axis: cython.int
    count: cython.int
    sums = cython.declare(cython.float[5])
    gap = cython.declare(cython.float[4])
    with cython.nogil:
        for down in range(out.shape[1]):
            for across in range(out.shape[2]):
                sums[0] = sums[1] = sums[2] = sums[3] = sums[4] = count = 0
                for y in range(SIDE * down, min(SIDE * down + SIDE, points.shape[0])):
                    for x in range(SIDE * across, min(SIDE * across + SIDE, points.shape[1])):
                        for axis in range(3):
                            gap[axis] = points[y, x, axis] - shown[y, x, axis]
                        gap[3] = points[y, x, 3] - shown[y, x, 3] if has_alpha else 0
                        for axis in range(4):
                            sums[axis] += gap[axis]
                        sums[4] += masks[codes[y, x]] * (
                            gap[0] * gap[0]
                            + gap[3] * gap[3]
                            + chroma_weight * (gap[1] * gap[1] + gap[2] * gap[2])
                        )
                        count += 1
                for axis in range(5):
                    out[axis, down, across] = sums[axis] / count


def find_colors(
    pixels: cython.const[cython.uchar][:, ::1],
    colors: cython.const[cython.uint][::1],
    found: cython.uchar[::1],
) -> None:
    """Flag the (n, 3 or 4) pixels among sorted ``colors``, which are RGBA as little-endian words.

    Every transparent pixel counts as the word 0.
    """
    i: cython.Py_ssize_t
    alpha: cython.uint
    word: cython.uint
    last: cython.uint = 1  # No pixel is this word.
    first: cython.Py_ssize_t
    count: cython.Py_ssize_t
    is_found: cython.bint = False
    with cython.nogil:
        for i in range(pixels.shape[0]):
            alpha = pixels[i, 3] if pixels.shape[1] == 4 else 255
            word = pixels[i, 0] | pixels[i, 1] << 8 | pixels[i, 2] << 16 | alpha << 24
            word = word if alpha else 0
            if word != last:
                first, count, last = 0, colors.shape[0], word
                while count > 1:
                    first += count // 2 if colors[first + count // 2] <= word else 0
                    count -= count // 2
                is_found = colors[first] == word
            found[i] = is_found
