"""A table with an entry for each of the 2**24 RGB colours. Pixels are (n, 3 or 4), of 8 bits."""

import cython

Index = cython.fused_type(cython.uchar, cython.ushort)

# The table is in Morton order, so a page of it is a cube of 16 levels a side. Whoever writes an
# entry flags its page, and only flagged pages are ever listed or cleared.
PAGE_BITS = cython.declare(cython.const[cython.int], 12)
PAGE_COLORS = 1 << PAGE_BITS
OPAQUE = cython.declare(cython.const[cython.uint], 0xFF000000)
_spread = cython.declare(cython.uint[256])
for _level in range(256):
    _spread[_level] = sum((_level >> bit & 1) << 3 * bit for bit in range(8))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _place(pixel: cython.p_const_uchar) -> cython.uint:
    return _spread[pixel[0]] + 2 * _spread[pixel[1]] + 4 * _spread[pixel[2]]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _level_at(place: cython.uint) -> cython.uint:
    """Gather every third bit: the inverse of ``_spread``."""
    place &= 0x249249
    place = (place | place >> 2) & 0x0C30C3
    place = (place | place >> 4) & 0x00F00F
    return (place | place >> 8) & 0xFF


def mark(
    pixels: cython.const[cython.uchar][:, ::1], table: cython.uchar[::1], pages: cython.uchar[::1]
) -> None:
    """Set the entries and pages of the colours present. Threads may share the table."""
    fresh = cython.declare(cython.uint[257])
    # Plain pointers, as a compiler must reload a memoryview after every byte that is stored.
    pixel: cython.p_const_uchar = cython.address(pixels[0, 0])
    entries: cython.p_uchar = cython.address(table[0])
    channels: cython.Py_ssize_t = pixels.shape[1]
    left: cython.Py_ssize_t = pixels.shape[0]
    found: cython.Py_ssize_t
    i: cython.Py_ssize_t
    place: cython.uint
    with cython.nogil:
        while left > 0:
            # Only new colours are written, as a write makes other cores reload that cache line.
            # They are listed first, which avoids an unpredictable branch for each pixel.
            found = 0
            for _ in range(min(left, 256)):
                fresh[found] = place = _place(pixel)
                found += 1 - entries[place]
                pixel += channels
            for i in range(found):
                entries[fresh[i]] = pages[fresh[i] >> PAGE_BITS] = 1
            left -= 256


def count(
    pixels: cython.const[cython.uchar][:, ::1],
    weights: cython.const[cython.uchar][::1],
    table: cython.uchar[::1],
    pages: cython.uchar[::1],
    carries: cython.int[::1],
    translucent: cython.int[::1],
) -> tuple[int, int, int, int]:
    """Add the opaque pixels to their entries: their ``weights``, or 1 each if that is empty.

    An entry that would pass 255 gives up that much, and its place is listed in ``carries``.
    The rows of ``translucent`` pixels are listed too. Return the lengths of both lists, how many
    colours were new, and the total weight of the transparent pixels.
    """
    pixel: cython.p_const_uchar = cython.address(pixels[0, 0])
    amounts: cython.p_const_uchar = cython.address(weights[0]) if weights.shape[0] else cython.NULL
    entries: cython.p_uchar = cython.address(table[0])
    flags: cython.p_uchar = cython.address(pages[0])
    channels: cython.Py_ssize_t = pixels.shape[1]
    carried: cython.Py_ssize_t = 0
    skipped: cython.Py_ssize_t = 0
    fresh: cython.Py_ssize_t = 0
    transparent: cython.longlong = 0
    i: cython.Py_ssize_t
    place: cython.uint
    total: cython.uint
    with cython.nogil:
        for i in range(pixels.shape[0]):
            if channels == 3 or pixel[3] == 255:
                place = _place(pixel)
                fresh += entries[place] == 0
                total = entries[place] + (amounts[i] if amounts else 1)
                if total > 255:
                    carries[carried] = place
                    carried, total = carried + 1, total - 255
                entries[place], flags[place >> PAGE_BITS] = total, 1
            elif pixel[3]:
                translucent[skipped] = i
                skipped += 1
            else:
                transparent += amounts[i] if amounts else 1
            pixel += channels
    return carried, skipped, fresh, transparent


def listed(
    table: cython.const[cython.uchar][::1],
    pages: cython.const[cython.int][::1],
    colors: cython.uint[::1],
    counts: cython.uchar[::1],
    places: cython.int[::1],
) -> int:
    """List the nonzero entries of these pages, with their places and little-endian RGBA colours.

    Return how many there are. Each list needs room for one more.
    """
    busy = cython.declare(cython.int[513])  # a page's words of eight entries that hold any
    entries: cython.p_const_uchar = cython.address(table[0])
    words: cython.p_const_ulonglong = cython.cast(cython.p_const_ulonglong, entries)
    found: cython.p_int = cython.address(places[0])
    amounts: cython.p_uchar = cython.address(counts[0])
    total: cython.Py_ssize_t = 0
    count: cython.Py_ssize_t
    page: cython.Py_ssize_t
    i: cython.Py_ssize_t
    part: cython.int
    place: cython.int
    with cython.nogil:
        for page in range(pages.shape[0]):
            count = 0
            for place in range(512 * pages[page], 512 * pages[page] + 512):
                busy[count] = place
                count += words[place] != 0
            for i in range(count):
                for part in range(8):
                    found[total] = place = 8 * busy[i] + part
                    total += entries[place] != 0
        for i in range(total):
            amounts[i] = entries[found[i]]
        for i in range(total):
            place = found[i]
            colors[i] = (
                _level_at(place) | _level_at(place >> 1) << 8 | _level_at(place >> 2) << 16 | OPAQUE
            )
    return total


def store(
    colors: cython.const[cython.uchar][:, ::1],
    labels: cython.const[Index][::1],
    table: Index[::1],
    pages: cython.uchar[::1],
) -> None:
    """Set each colour's entry."""
    i: cython.Py_ssize_t
    place: cython.uint
    with cython.nogil:
        for i in range(colors.shape[0]):
            place = _place(cython.address(colors[i, 0]))
            table[place], pages[place >> PAGE_BITS] = labels[i], 1


def look_up(
    pixels: cython.const[cython.uchar][:, ::1], table: cython.const[Index][::1], out: Index[::1]
) -> None:
    """Copy each pixel's entry."""
    pixel: cython.p_const_uchar = cython.address(pixels[0, 0])
    channels: cython.Py_ssize_t = pixels.shape[1]
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(pixels.shape[0]):
            out[i] = table[_place(pixel + i * channels)]
