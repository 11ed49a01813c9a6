"""Writing symbols in a prefix code."""

import cython


def append(
    symbols: cython.const[cython.uchar][::1],
    codes: cython.const[cython.uint][::1],
    lengths: cython.const[cython.uint][::1],
    start: cython.Py_ssize_t,
    out: cython.uchar[::1],
) -> cython.Py_ssize_t:
    """Write each symbol's code from bit ``start`` of ``out``, lowest bit first; return the end.

    Codes have at most 15 bits. ``out`` is 0 from ``start`` to the end of that byte, as it is from
    the end afterwards, and has 8 bytes to spare.
    """
    i: cython.Py_ssize_t = 0
    count: cython.Py_ssize_t = symbols.shape[0]
    byte: cython.int
    source: cython.p_const_uchar = cython.address(symbols[0])
    code_of: cython.p_const_uint = cython.address(codes[0])
    length_of: cython.p_const_uint = cython.address(lengths[0])
    first: cython.p_uchar = cython.address(out[0])
    target: cython.p_uchar = first + start // 8
    held: cython.ulonglong = target[0]
    bits: cython.uint = start % 8
    with cython.nogil:
        while i < count:
            for _ in range(3):  # They fit in a word, after up to 7 bits that are left over.
                if i < count:
                    held |= cython.cast(cython.ulonglong, code_of[source[i]]) << bits
                    bits += length_of[source[i]]
                    i += 1
            for byte in range(8):
                target[byte] = cython.cast(cython.uchar, held >> 8 * byte)
            target += bits // 8
            held >>= bits // 8 * 8
            bits %= 8
    return 8 * (target - first) + bits
