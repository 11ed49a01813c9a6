"""PNG scanlines: undoing their filters, and packing indices into them."""

import cython
from cython.cimports.libc.string import memmove


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _paeth_row(
    source: cython.p_const_uchar,
    above: cython.p_const_uchar,
    row: cython.p_uchar,
    length: cython.Py_ssize_t,
    step: cython.int,
) -> cython.void:
    left = cython.declare(cython.int[4], [0, 0, 0, 0])
    corner = cython.declare(cython.int[4], [0, 0, 0, 0])
    pixel: cython.Py_ssize_t
    channel: cython.int
    up: cython.int
    low: cython.int
    high: cython.int
    pivot: cython.int
    guess: cython.int
    for pixel in range(length // step):
        for channel in range(step):
            # The specification's three distances, solved for the two neighbours in order.
            up = above[pixel * step + channel]
            low, high = min(left[channel], up), max(left[channel], up)
            pivot = 3 * corner[channel] - up - left[channel]
            guess = corner[channel] + ((low - corner[channel]) & (high - pivot - 1) >> 31)
            guess += (high - guess) & (pivot - low - 1) >> 31
            left[channel] = (source[pixel * step + channel] + guess) & 255
            corner[channel] = up
        for channel in range(step):
            row[pixel * step + channel] = left[channel]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _unfilter_row(
    kind: cython.int,
    source: cython.p_const_uchar,
    above: cython.p_const_uchar,
    row: cython.p_uchar,
    length: cython.Py_ssize_t,
    step: cython.int,
) -> cython.void:
    left = cython.declare(cython.int[4], [0, 0, 0, 0])
    i: cython.Py_ssize_t
    channel: cython.int
    if kind == 4:
        _paeth_row(source, above, row, length, step)
    elif kind == 1 or kind == 3:
        for i in range(length // step):
            for channel in range(step):
                if kind == 3:
                    left[channel] = (left[channel] + above[i * step + channel]) >> 1
                left[channel] = (left[channel] + source[i * step + channel]) & 255
                row[i * step + channel] = left[channel]
    else:
        memmove(row, source, length)
        if kind == 2:
            for i in range(length):
                row[i] += above[i]


def unfilter(data: cython.uchar[::1], length: cython.Py_ssize_t, step: cython.int) -> None:
    """Turn scanlines of 1, 3 or 4-byte pixels into plain rows of ``length`` bytes, in place.

    Both start after one row of zeros, which stands above the first.
    """
    y: cython.Py_ssize_t
    line: cython.p_uchar
    row: cython.p_uchar
    with cython.nogil:
        for y in range((data.shape[0] - length) // (length + 1)):
            row = cython.address(data[(y + 1) * length])
            line = row + y
            # A constant step lets the compiler keep a pixel in registers.
            if step == 3:
                _unfilter_row(line[0], line + 1, row - length, row, length, 3)
            elif step == 4:
                _unfilter_row(line[0], line + 1, row - length, row, length, 4)
            else:
                _unfilter_row(line[0], line + 1, row - length, row, length, 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pack_row(
    row: cython.p_const_uchar, width: cython.Py_ssize_t, bits: cython.int, out: cython.p_uchar
) -> cython.void:
    per_byte: cython.int = 8 // bits
    i: cython.Py_ssize_t
    part: cython.int
    byte: cython.uchar
    for i in range(width // per_byte):
        byte = 0
        for part in range(per_byte):
            byte |= row[i * per_byte + part] << (8 - bits - bits * part)
        out[i] = byte
    for i in range(width // per_byte * per_byte, width):
        out[i // per_byte] |= row[i] << (8 - bits - bits * (i % per_byte))


def pack(
    rows: cython.const[cython.uchar][:, ::1], bits: cython.int, lines: cython.uchar[:, ::1]
) -> None:
    """Fill zeroed, unfiltered scanlines with values of 1, 2, 4 or 8 bits."""
    y: cython.Py_ssize_t
    row: cython.p_const_uchar
    out: cython.p_uchar
    with cython.nogil:
        for y in range(rows.shape[0]):
            row, out = cython.address(rows[y, 0]), cython.address(lines[y, 1])
            if bits == 1:
                _pack_row(row, rows.shape[1], 1, out)
            elif bits == 2:
                _pack_row(row, rows.shape[1], 2, out)
            elif bits == 4:
                _pack_row(row, rows.shape[1], 4, out)
            else:
                _pack_row(row, rows.shape[1], 8, out)
