"""A table with an entry for each of the 2**24 RGB colours. Pixels are (n, 3 or 4), of 8 bits."""

import cython

Index = cython.fused_type(cython.uchar, cython.ushort)

# A colour's place is its own three bytes, which is quickest for a pixel to find. Whoever writes an
# entry flags its page, and only flagged pages are ever listed or cleared.
PAGE_BITS = cython.declare(cython.const[cython.int], 8)
PAGE_COLORS = 1 << PAGE_BITS
OPAQUE = cython.declare(cython.const[cython.uint], 0xFF000000)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _place(pixel: cython.p_const_uchar) -> cython.uint:
    return cython.cast(cython.ushort, pixel[0] | pixel[1] << 8) | pixel[2] << 16


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _spread(level: cython.uint) -> cython.uint:
    """Set the bits of the lowest byte three apart."""
    level = level & 0x0F | level << 8 & 0xF000
    level = (level | level << 4) & 0x0C30C3
    return (level | level << 2) & 0x249249


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _key(place: cython.uint) -> cython.uint:
    """Return where a colour lies along the Morton curve."""
    return _spread(place) | _spread(place >> 8) << 1 | _spread(place >> 16) << 2


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _level_at(key: cython.uint) -> cython.uint:
    """Gather every third bit: the inverse of ``_spread``."""
    key &= 0x249249
    key = (key | key >> 2) & 0x0C30C3
    key = (key | key >> 4) & 0x00F00F
    return (key | key >> 8) & 0xFF


def mark(
    pixels: cython.const[cython.uchar][:, ::1], table: cython.uchar[::1], pages: cython.uchar[::1]
) -> int:
    """Set the entries and pages of the colours present. Threads may share the table.

    Return no fewer than the colours that were new.
    """
    fresh = cython.declare(cython.uint[257])
    # Plain pointers, as a compiler must reload a memoryview after every byte that is stored.
    pixel: cython.p_const_uchar = cython.address(pixels[0, 0])
    entries: cython.p_uchar = cython.address(table[0])
    channels: cython.Py_ssize_t = pixels.shape[1]
    left: cython.Py_ssize_t = pixels.shape[0]
    total: cython.Py_ssize_t = 0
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
            left, total = left - 256, total + found
    return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add(
    pixel: cython.p_const_uchar,
    amount: cython.uint,
    entries: cython.p_uchar,
    flags: cython.p_uchar,
    carry: cython.pointer[cython.p_uint],
) -> cython.bint:
    """Add to a pixel's entry; say whether that was zero."""
    place: cython.uint = _place(pixel)
    before: cython.uint = entries[place]
    total: cython.uint = before + amount
    if total > 255:
        carry[0][0] = _key(place)
        carry[0], total = carry[0] + 1, total - 255
    entries[place], flags[place >> PAGE_BITS] = total, 1
    return before == 0


def count(
    pixels: cython.const[cython.uchar][:, ::1],
    weights: cython.const[cython.uchar][::1],
    table: cython.uchar[::1],
    pages: cython.uchar[::1],
    carries: cython.uint[::1],
    translucent: cython.int[::1],
) -> tuple[int, int, int, int]:
    """Add the opaque pixels to their entries: their ``weights``, or 1 each if that is empty.

    An entry that would pass 255 gives up that much, and its Morton key is listed in ``carries``.
    The rows of ``translucent`` pixels are listed too. Return the lengths of both lists, how many
    colours were new, and the total weight of the transparent pixels.
    """
    pixel: cython.p_const_uchar = cython.address(pixels[0, 0])
    amounts: cython.p_const_uchar = cython.address(weights[0]) if weights.shape[0] else cython.NULL
    entries: cython.p_uchar = cython.address(table[0])
    flags: cython.p_uchar = cython.address(pages[0])
    channels: cython.Py_ssize_t = pixels.shape[1]
    carry: cython.p_uint = cython.address(carries[0])
    count: cython.Py_ssize_t = pixels.shape[0]
    skipped: cython.Py_ssize_t = 0
    fresh: cython.Py_ssize_t = 0
    transparent: cython.longlong = 0
    amount: cython.uint
    i: cython.Py_ssize_t
    with cython.nogil:
        if channels == 3 and not amounts:  # The usual case is a third faster by itself.
            for i in range(count):
                fresh += _add(pixel + 3 * i, 1, entries, flags, cython.address(carry))
        else:
            for i in range(count):
                amount = amounts[i] if amounts else 1
                if channels == 3 or pixel[3] == 255:
                    fresh += _add(pixel, amount, entries, flags, cython.address(carry))
                elif pixel[3]:
                    translucent[skipped] = i
                    skipped += 1
                else:
                    transparent += amount
                pixel += channels
    return carry - cython.address(carries[0]), skipped, fresh, transparent


def keys(
    table: cython.const[cython.uchar][::1],
    pages: cython.const[cython.longlong][::1],
    out: cython.uint[::1],
) -> int:
    """List the Morton keys of the nonzero entries in these pages; return how many there are.

    The list needs room for one more.
    """
    busy = cython.declare(cython.int[513])  # the words of eight entries that hold any
    entries: cython.p_const_uchar = cython.address(table[0])
    words: cython.p_const_ulonglong = cython.cast(cython.p_const_ulonglong, entries)
    found: cython.p_uint = cython.address(out[0])
    total: cython.Py_ssize_t = 0
    count: cython.Py_ssize_t
    first: cython.Py_ssize_t
    page: cython.Py_ssize_t
    i: cython.Py_ssize_t
    part: cython.int
    place: cython.int
    with cython.nogil:
        for first in range(0, pages.shape[0], 16):
            count = 0
            for page in range(first, min(first + 16, pages.shape[0])):
                for part in range(32):
                    busy[count] = place = 32 * pages[page] + part
                    count += words[place] != 0
            for i in range(count):
                for part in range(8):
                    found[total] = place = 8 * busy[i] + part
                    total += entries[place] != 0
        for i in range(total):
            found[i] = _key(found[i])
    return total


def colors_at(keys: cython.const[cython.uint][::1], out: cython.uint[::1]) -> None:
    """Write the little-endian RGBA colour of each Morton key."""
    i: cython.Py_ssize_t
    key: cython.uint
    with cython.nogil:
        for i in range(keys.shape[0]):
            key = keys[i]
            out[i] = _level_at(key) | _level_at(key >> 1) << 8 | _level_at(key >> 2) << 16 | OPAQUE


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
