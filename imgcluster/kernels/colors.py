"""Passes over 8-bit pixels, which are (n, 3) RGB or (n, 4) RGBA."""

import cython
from cython.cimports.libc.string import memcpy

Index = cython.fused_type(cython.uchar, cython.ushort)
BLOCK = cython.declare(cython.const[cython.int], 224)  # whole vectors; a byte can count them


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _packed(pixel: cython.p_const_uchar, channels: cython.Py_ssize_t) -> cython.uint:
    """RGBA with red in the low byte; 0 for every transparent pixel."""
    alpha: cython.uint = pixel[3] if channels == 4 else 255
    return (pixel[0] | pixel[1] << 8 | pixel[2] << 16 | alpha << 24) if alpha else 0


def smoothness(
    pixels: cython.const[cython.uchar][:, ::1],
    width: cython.longlong,
    places: cython.const[cython.longlong][::1],
    out: cython.uchar[::1],
) -> None:
    """Rate pixels at ascending ``places``: 32 if like both neighbours in the row, down to 1."""
    i: cython.Py_ssize_t
    place: cython.longlong
    start: cython.longlong = places[0] // width * width if places.shape[0] else 0
    side: cython.int
    green: cython.int
    steps: cython.int
    other: cython.uint
    with cython.nogil:
        for i in range(places.shape[0]):
            place, steps = places[i], 0
            while place >= start + width:
                start += width
            green = pixels[place, 1]  # Green carries most of the brightness.
            for side in range(2):
                place = min(max(places[i] + 2 * side - 1, start), start + width - 1)
                other = _packed(cython.address(pixels[place, 0]), pixels.shape[1])
                steps += abs(cython.cast(cython.int, other >> 8 & 255) - green)
            out[i] = 1 + 31 * 5 // (5 + steps)


def count(
    pixels: cython.const[cython.uchar][:, ::1],
    weights: cython.const[cython.uchar][::1],
    table: cython.uint[:, ::1],
    room: cython.int,
) -> int:
    """Count colours in a hash table of (packed colour, count) rows, a power of two of them.

    Pixels beyond ``weights`` count once. Return how much of ``room`` for new colours is left;
    at 0, the count stopped early.
    """
    mask: cython.uint = table.shape[0] - 1
    i: cython.Py_ssize_t
    color: cython.uint
    slot: cython.uint
    scrambler: cython.ulonglong = 0x9E3779B97F4A7C15
    with cython.nogil:
        for i in range(pixels.shape[0]):
            color = _packed(cython.address(pixels[i, 0]), pixels.shape[1])
            slot = (color * scrambler >> 40) & mask
            while (table[slot, 1] != 0) & (table[slot, 0] != color):
                slot = (slot + 1) & mask
            room -= table[slot, 1] == 0
            table[slot, 0] = color
            table[slot, 1] += weights[i] if i < weights.shape[0] else 1
            if room == 0:
                break
    return room


def tally(
    pixels: cython.const[cython.uchar][:, ::1],
    indices: cython.const[Index][::1],
    palette: cython.const[cython.uchar][:, ::1],
    counts: cython.longlong[:, ::1],
) -> int:
    """Count each entry's uses and return the squared error, with a (k, 4) palette.

    Only visible pixels count. ``counts`` is (k, 4), to be summed by row. With a single counter,
    each increment in a run of one entry would wait for the one before.
    """
    shown = cython.declare(cython.uchar[1028])
    channels: cython.Py_ssize_t = pixels.shape[1]
    entries: cython.p_const_uint = cython.cast(cython.p_const_uint, cython.address(palette[0, 0]))
    source: cython.p_const_uchar
    error: cython.longlong = 0
    partial: cython.int
    gap: cython.short
    block: cython.Py_ssize_t
    i: cython.Py_ssize_t
    length: cython.Py_ssize_t
    entry: cython.Py_ssize_t
    with cython.nogil:
        for block in range((pixels.shape[0] + 255) // 256):
            length = min(256, pixels.shape[0] - 256 * block)
            source = cython.address(pixels[256 * block, 0])
            for i in range(length):
                entry = indices[256 * block + i]
                counts[entry, i & 3] += 1
                memcpy(shown + channels * i, entries + entry, 4)
            if channels == 4:
                for i in range(length):
                    if source[4 * i + 3] == 0:
                        counts[indices[256 * block + i], 0] -= 1
                        memcpy(shown + 4 * i, source + 4 * i, 4)
            partial = 0
            for i in range(length * channels):
                gap = source[i] - shown[i]
                partial += gap * gap
            error += partial
    return error


def tally_counted(
    colors: cython.const[cython.uchar][:, ::1],
    times: cython.const[cython.double][::1],
    indices: cython.const[Index][::1],
    palette: cython.const[cython.uchar][:, ::1],
    counts: cython.longlong[:, ::1],
) -> int:
    """Do as `tally` does, for (n, 4) colours that each occur so many ``times``."""
    error: cython.longlong = 0
    visible: cython.longlong
    squares: cython.int
    gap: cython.int
    i: cython.Py_ssize_t
    axis: cython.int
    with cython.nogil:
        for i in range(colors.shape[0]):
            visible, squares = cython.cast(cython.longlong, times[i]) if colors[i, 3] else 0, 0
            for axis in range(4):
                gap = colors[i, axis] - palette[indices[i], axis]
                squares += gap * gap
            counts[indices[i], 0] += visible
            error += visible * squares
    return error


def compact(table: cython.uint[:, ::1]) -> int:
    """Move the used rows of a `count` table to its top; return how many there are."""
    found: cython.Py_ssize_t = 0
    slot: cython.Py_ssize_t
    with cython.nogil:
        for slot in range(table.shape[0]):
            table[found, 0], table[found, 1] = table[slot, 0], table[slot, 1]
            found += table[slot, 1] != 0
    return found


def search_all(
    pixels: cython.const[cython.uchar][:, ::1],
    palette: cython.const[cython.uchar][:, ::1],
    indices: cython.uchar[::1],
    counts: cython.longlong[:, ::1],
) -> int:
    """Give (n, 3) pixels their nearest entry in RGB, the first of equals; then do as `tally` does.

    Every entry is tried for every pixel, which for a small palette beats any table. There may be
    up to 32, so that a score is exact in float32.
    """
    red = cython.declare(cython.float[256])
    green = cython.declare(cython.float[256])
    blue = cython.declare(cython.float[256])
    best = cython.declare(cython.float[256])
    chosen = cython.declare(cython.uchar[256])
    terms = cython.declare(cython.float[128])
    term: cython.p_float
    source: cython.p_const_uchar
    out: cython.p_uchar
    error: cython.longlong = 0
    partial: cython.int
    score: cython.int
    norm: cython.float
    uses: cython.uchar
    index: cython.uchar
    block: cython.Py_ssize_t
    i: cython.int
    length: cython.int
    entry: cython.int
    axis: cython.int
    with cython.nogil:
        # |p - c|^2 = |p|^2 + (|c|^2 - 2 p.c). The bracket times 32, plus the index, is the score.
        for entry in range(palette.shape[0]):
            term = terms + 4 * entry
            term[3] = entry
            for axis in range(3):
                term[axis] = -64 * palette[entry, axis]
                term[3] += 32 * palette[entry, axis] * palette[entry, axis]
        for block in range((pixels.shape[0] + BLOCK - 1) // BLOCK):
            length = min(BLOCK, pixels.shape[0] - BLOCK * block)
            source = cython.address(pixels[BLOCK * block, 0])
            out = cython.address(indices[BLOCK * block])
            partial = 0
            for i in range(length):
                red[i], green[i] = source[3 * i], source[3 * i + 1]
                blue[i], best[i] = source[3 * i + 2], 3.4e38
            for entry in range(palette.shape[0]):
                term = terms + 4 * entry
                for i in range(length):
                    best[i] = min(
                        (term[3] + term[0] * red[i]) + (term[1] * green[i] + term[2] * blue[i]),
                        best[i],
                    )
            for i in range(length):
                norm = red[i] * red[i] + green[i] * green[i] + blue[i] * blue[i]
                score = cython.cast(cython.int, best[i] + 32 * norm)
                out[i] = chosen[i] = score & 31
                partial += score >> 5
            for entry in range(palette.shape[0]):
                uses, index = 0, entry
                for i in range(length):
                    uses += chosen[i] == index
                counts[entry, 0] += uses
            error += partial
    return error
