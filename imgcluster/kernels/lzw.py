"""GIF's LZW, for pixels of which some may be written in either of two ways."""

import cython

CODES = cython.declare(cython.const[cython.int], 4096)
FRONTIER = cython.declare(cython.const[cython.int], 8)  # phrases followed at once
REVIEW = cython.declare(cython.const[cython.int], 128)  # codes between looks at a full table

Phrase = cython.struct(code=cython.int, stop=cython.Py_ssize_t)
Writer = cython.struct(
    out=cython.p_uchar, size=cython.Py_ssize_t, held=cython.uint, bits=cython.int
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _put(writer: cython.pointer[Writer], code: cython.int, bits: cython.int) -> cython.void:
    writer.held |= code << writer.bits
    writer.bits += bits
    while writer.bits >= 8:
        writer.out[writer.size] = writer.held & 255
        writer.size, writer.held, writer.bits = writer.size + 1, writer.held >> 8, writer.bits - 8


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _longest(
    children: cython.p_const_ushort,
    values: cython.p_const_uchar,
    others: cython.p_const_uchar,
    first: cython.int,
    start: cython.Py_ssize_t,
    size: cython.Py_ssize_t,
) -> Phrase:
    """Return the longest phrase in the table that begins with ``first`` and fits from ``start``."""
    codes = cython.declare(cython.int[16])
    longer = cython.declare(cython.int[16])
    count: cython.int = 1
    found: cython.int
    i: cython.int
    at: cython.Py_ssize_t = start + 1
    codes[0] = first
    while at < size:
        found = 0
        for i in range(count):
            longer[found] = children[codes[i] << 8 | values[at]]
            if longer[found]:
                found += 1
            if others[at] != values[at]:
                longer[found] = children[codes[i] << 8 | others[at]]
                if longer[found]:
                    found += 1
        if not found:
            break
        count, at, codes[0] = min(found, FRONTIER), at + 1, longer[0]
        for i in range(1, count):
            codes[i] = longer[i]
    return Phrase(codes[0], at)


def compress(
    values: cython.const[cython.uchar][::1],
    others: cython.const[cython.uchar][::1],
    depth: cython.int,
    table: cython.ushort[::1],
    out: cython.uchar[::1],
) -> int:
    """Code each pixel as its value or, where that makes a longer phrase, as its other value.

    Values are below ``1 << depth``. ``table`` (256 << 12) is zeroed, and left so. Returns how much
    of ``out`` was filled, at most 2 bytes a pixel and 8 more.
    """
    slots = cython.declare(cython.int[4096])  # where each code is in the table
    children: cython.p_ushort = cython.address(table[0])
    plain: cython.p_const_uchar = cython.address(values[0])
    other: cython.p_const_uchar = cython.address(others[0])
    size: cython.Py_ssize_t = values.shape[0]
    state: Writer = Writer(cython.address(out[0]), 0, 0, 0)
    writer: cython.pointer[Writer] = cython.address(state)
    clear: cython.int = 1 << depth
    free: cython.int = clear + 2
    bits: cython.int = depth + 1
    previous: cython.int = -1
    at: cython.Py_ssize_t = 0
    cleared_at: cython.Py_ssize_t = 0
    reviewed_at: cython.Py_ssize_t = 0
    written: cython.Py_ssize_t = 0  # codes since the table was cleared
    best: Phrase
    phrase: Phrase
    first: cython.int
    symbol: cython.int
    slot: cython.int
    code: cython.int
    grows: cython.bint
    is_new: cython.bint
    with cython.nogil:
        _put(writer, clear, bits)
        while at < size:
            # The decoder adds the previous phrase plus this one's first symbol, which this one
            # may already use.
            grows, best, first = previous >= 0 and free < CODES, Phrase(0, at), 0
            for code in range(1 if plain[at] == other[at] else 2):
                symbol = other[at] if code else plain[at]
                slot = max(previous, 0) << 8 | symbol
                is_new = grows and not children[slot]
                if is_new:
                    children[slot] = free
                phrase = _longest(children, plain, other, symbol, at, size)
                if is_new:
                    children[slot] = 0
                if phrase.stop > best.stop:
                    best, first = phrase, symbol
            if grows:
                slots[free] = previous << 8 | first
                if not children[slots[free]]:
                    children[slots[free]] = free
                free += 1
            _put(writer, best.code, bits)
            if free == 1 << bits and bits < 12:
                bits += 1
            previous, at, written = best.code, best.stop, written + 1
            if written % REVIEW == 0:
                # A full table is kept while it does better than a new one did on average.
                if (
                    free == CODES
                    and (at - reviewed_at) * written < (at - cleared_at) * REVIEW * 1.1
                ):
                    _put(writer, clear, bits)
                    for code in range(clear + 2, free):
                        children[slots[code]] = 0
                    free, bits, previous, cleared_at, written = clear + 2, depth + 1, -1, at, 0
                reviewed_at = at
        _put(writer, clear + 1, bits)
        _put(writer, 0, 7)
        for code in range(clear + 2, free):
            children[slots[code]] = 0
    return state.size
