"""Finding where a raw DEFLATE stream's last block starts and ends (RFC 1951).

libdeflate can only write finished streams. Knowing these two places, streams that were compressed
on several threads can be joined into one.
"""

import cython

Reader = cython.struct(data=cython.p_const_uchar, bit=cython.Py_ssize_t)

_LENGTH_ORDER = cython.declare(cython.int[19])
_LENGTH_ORDER[:] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]
END_OF_BLOCK = cython.declare(cython.const[cython.int], 256)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _peek(reader: cython.pointer[Reader]) -> cython.uint:
    """At least the next 25 bits."""
    at: cython.p_const_uchar = reader.data + (reader.bit >> 3)
    word: cython.uint = at[0] | at[1] << 8 | at[2] << 16 | cython.cast(cython.uint, at[3]) << 24
    return word >> (reader.bit & 7)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _take(reader: cython.pointer[Reader], bits: cython.int) -> cython.int:
    value: cython.int = _peek(reader) & ((1 << bits) - 1)
    reader.bit += bits
    return value


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _tabulate(lengths: cython.p_uchar, count: cython.int, table: cython.p_ushort) -> cython.uint:
    """Map upcoming bits to ``symbol << 4 | length``; return the mask of the bits to look at."""
    longest: cython.int = 0
    code: cython.int = 0
    symbol: cython.int
    length: cython.int
    bit: cython.int
    slot: cython.int
    for symbol in range(count):
        longest = max(longest, lengths[symbol])
    for length in range(1, longest + 1):
        for symbol in range(count):
            if lengths[symbol] == length:
                slot = 0
                for bit in range(length):
                    slot = slot << 1 | code >> bit & 1
                while slot < 1 << longest:
                    table[slot] = symbol << 4 | length
                    slot += 1 << length
                code += 1
        code <<= 1
    return (1 << longest) - 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _symbol(
    reader: cython.pointer[Reader], table: cython.p_ushort, mask: cython.uint
) -> cython.int:
    entry: cython.int = table[_peek(reader) & mask]
    reader.bit += entry & 15
    return entry >> 4


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _read_lengths(
    reader: cython.pointer[Reader], count: cython.int, lengths: cython.p_uchar
) -> cython.void:
    table = cython.declare(cython.ushort[128])
    stated: cython.int = _take(reader, 4) + 4
    i: cython.int
    symbol: cython.int
    repeats: cython.int
    for i in range(19):
        lengths[_LENGTH_ORDER[i]] = _take(reader, 3) if i < stated else 0
    mask: cython.uint = _tabulate(lengths, 19, table)
    i = 0
    while i < count:
        symbol, repeats = _symbol(reader, table, mask), 1
        if symbol == 16:
            symbol, repeats = lengths[i - 1], 3 + _take(reader, 2)
        elif symbol > 16:
            symbol, repeats = 0, 3 + _take(reader, 3) if symbol == 17 else 11 + _take(reader, 7)
        for _ in range(repeats):
            lengths[i] = symbol
            i += 1


def last_block(data: cython.const[cython.uchar][::1], tables: cython.ushort[:, ::1]) -> tuple:
    """Return the first bit of the last block, and the bit after its end.

    ``data`` is a valid stream and four spare bytes. ``tables`` (2, 32768) is scratch.
    """
    lengths = cython.declare(cython.uchar[320])
    reader: Reader = Reader(cython.address(data[0]), 0)
    at: cython.pointer[Reader] = cython.address(reader)
    literals: cython.p_ushort = cython.address(tables[0, 0])
    distances: cython.p_ushort = cython.address(tables[1, 0])
    start: cython.Py_ssize_t = 0
    is_last: cython.bint = False
    kind: cython.int
    symbol: cython.int
    literal_count: cython.int
    distance_count: cython.int
    literal_mask: cython.uint
    distance_mask: cython.uint
    with cython.nogil:
        while not is_last:
            start = reader.bit
            is_last = _take(at, 1)
            kind = _take(at, 2)
            if kind == 0:  # stored
                reader.bit = (reader.bit + 7) & -8
                symbol = _take(at, 16)
                reader.bit += 16 + 8 * symbol
                continue
            if kind == 1:  # fixed codes
                literal_count, distance_count = 288, 32
                for symbol in range(288):
                    lengths[symbol] = 9 if 144 <= symbol < 256 else 7 if 256 <= symbol < 280 else 8
                for symbol in range(288, 320):
                    lengths[symbol] = 5
            else:
                literal_count = _take(at, 5) + 257
                distance_count = _take(at, 5) + 1
                _read_lengths(at, literal_count + distance_count, lengths)
            literal_mask = _tabulate(lengths, literal_count, literals)
            distance_mask = _tabulate(lengths + literal_count, distance_count, distances)
            symbol = _symbol(at, literals, literal_mask)
            while symbol != END_OF_BLOCK:
                if symbol > END_OF_BLOCK:  # A match: skip the extra bits of length and distance.
                    reader.bit += (symbol - 261) >> 2 if 265 <= symbol < 285 else 0
                    symbol = _symbol(at, distances, distance_mask)
                    reader.bit += max(symbol // 2 - 1, 0)
                symbol = _symbol(at, literals, literal_mask)
    return start, reader.bit
