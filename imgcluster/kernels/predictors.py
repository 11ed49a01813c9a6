"""PNG's row filters, and rounding pixels so that a filter leaves few different residuals."""

import cython
from cython.cimports.libc.math import log2f
from cython.cimports.libc.string import memset

BY_ENTROPY = cython.declare(cython.const[cython.int], 5)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _paeth(left: cython.short, up: cython.short, corner: cython.short) -> cython.short:
    from_left: cython.short = abs(up - corner)
    from_up: cython.short = abs(left - corner)
    from_corner: cython.short = abs(left + up - 2 * corner)
    other: cython.short = up if from_up <= from_corner else corner
    return left if from_left <= min(from_up, from_corner) else other


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _filter_row(
    kind: cython.int,
    row: cython.p_const_uchar,
    above: cython.p_const_uchar,
    length: cython.Py_ssize_t,
    step: cython.int,
    line: cython.p_uchar,
) -> cython.void:
    i: cython.Py_ssize_t
    out: cython.p_uchar = line + 1
    line[0] = kind
    for i in range(step):
        out[i] = row[i] - (0 if kind < 2 else above[i] >> 1 if kind == 3 else above[i])
    if kind == 0:
        for i in range(step, length):
            out[i] = row[i]
    elif kind == 1:
        for i in range(step, length):
            out[i] = row[i] - row[i - step]
    elif kind == 2:
        for i in range(step, length):
            out[i] = row[i] - above[i]
    elif kind == 3:
        for i in range(step, length):
            out[i] = row[i] - (row[i - step] + above[i] >> 1)
    else:
        for i in range(step, length):
            out[i] = row[i] - _paeth(row[i - step], above[i], above[i - step])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _order(line: cython.p_const_uchar, length: cython.Py_ssize_t) -> cython.float:
    """Return a number that grows as the entropy of the bytes falls."""
    counts = cython.declare(cython.int[1024])  # Four tables, so that runs do not wait on one count.
    total: cython.float = 0
    count: cython.int
    i: cython.Py_ssize_t
    memset(counts, 0, cython.sizeof(counts))
    for i in range(length):
        counts[(i & 3) << 8 | line[i]] += 1
    for i in range(256):
        count = counts[i] + counts[256 + i] + counts[512 + i] + counts[768 + i]
        if count > 1:
            total += count * log2f(count)
    return total


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _repeated_pairs(line: cython.p_const_uchar, length: cython.Py_ssize_t) -> cython.float:
    seen = cython.declare(cython.uchar[8192])
    repeats: cython.int = 0
    pair: cython.int
    i: cython.Py_ssize_t
    memset(seen, 0, cython.sizeof(seen))
    for i in range(1, length):
        pair = line[i - 1] << 8 | line[i]
        repeats += seen[pair >> 3] >> (pair & 7) & 1
        seen[pair >> 3] |= 1 << (pair & 7)
    return repeats


def filter_rows(
    rows: cython.const[cython.uchar][:, ::1],
    step: cython.int,
    kind: cython.int,
    lines: cython.uchar[:, ::1],
) -> None:
    """Fill ``lines`` with all but the first of ``rows``, whose pixels take ``step`` bytes.

    ``kind`` is one of PNG's five filters, or leaves the choice to each row: 5 for the least
    entropy, and 6 for the fewest different pairs of bytes, which suits text.
    """
    length: cython.Py_ssize_t = rows.shape[1]
    y: cython.Py_ssize_t
    trial: cython.int
    best: cython.int
    order: cython.float
    most: cython.float
    row: cython.p_const_uchar
    line: cython.p_uchar
    with cython.nogil:
        for y in range(lines.shape[0]):
            row, line = cython.address(rows[y + 1, 0]), cython.address(lines[y, 0])
            best, most = kind, -1
            for trial in range(5 if kind >= BY_ENTROPY else 0):
                _filter_row(trial, row, row - length, length, step, line)
                if kind == BY_ENTROPY:
                    order = _order(line + 1, length)
                else:
                    order = _repeated_pairs(line + 1, length)
                if order > most:
                    best, most = trial, order
            _filter_row(best, row, row - length, length, step, line)


def round_residuals(
    pixels: cython.uchar[:, :, ::1], steps: cython.const[cython.uchar][:, ::1]
) -> None:
    """Move each colour level, in place, to a multiple of its step from the Average filter's guess.

    Alpha, and the first row and column, stay as they are.
    """
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    channel: cython.int
    step: cython.int
    guess: cython.int
    gap: cython.int
    whole: cython.int
    channels: cython.Py_ssize_t = pixels.shape[2]
    row: cython.p_uchar
    above: cython.p_uchar
    left = cython.declare(cython.int[3])
    reciprocals = cython.declare(cython.int[256])  # They divide exactly, and much faster.
    with cython.nogil:
        for step in range(1, 256):
            reciprocals[step] = (1 << 20) // step + 1
        for y in range(1, pixels.shape[0]):
            row, above = cython.address(pixels[y, 0, 0]), cython.address(pixels[y - 1, 0, 0])
            left[0], left[1], left[2] = row[0], row[1], row[2]
            for x in range(1, pixels.shape[1]):
                step, row, above = steps[y, x], row + channels, above + channels
                if step <= 1:
                    left[0], left[1], left[2] = row[0], row[1], row[2]
                    continue
                for channel in range(3):
                    guess = left[channel] + above[channel] >> 1
                    gap = row[channel] - guess
                    whole = ((abs(gap) + (step - 1 >> 1)) * reciprocals[step] >> 20) * step
                    left[channel] = min(max(guess + (whole ^ gap >> 31) - (gap >> 31), 0), 255)
                row[0], row[1], row[2] = left[0], left[1], left[2]
