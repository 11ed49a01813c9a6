"""Rings along pixel edges, as the text of SVG paths."""

import cython

# A corner takes a letter, a sign and ten digits; a ring's first takes more, but it has four.
CORNER_BYTES = 15


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write(out: cython.p_uchar, lead: cython.uchar, number: cython.int) -> cython.p_uchar:
    """Write a character and a number; return the place after them."""
    rest: cython.uint = abs(number)
    digits: cython.int = 1
    i: cython.int
    out[0], out[1] = lead, ord("-")
    out += 2 if number < 0 else 1
    while rest > 9:
        rest //= 10
        digits += 1
    rest = abs(number)
    for i in range(digits - 1, -1, -1):
        out[i] = ord("0") + rest % 10
        rest //= 10
    return out + digits


def write_rings(
    points: cython.const[cython.int][:, ::1],
    border_starts: cython.const[cython.int][::1],
    ring_borders: cython.const[cython.int][::1],
    ring_starts: cython.const[cython.int][::1],
    rings: cython.const[cython.Py_ssize_t][::1],
    text: cython.uchar[::1],
) -> int:
    """Write each ring's first corner, then the length of every side but the closing one.

    The arrays are those of ``vector.borders.Borders``. Returns the bytes used of ``text``, which
    has `CORNER_BYTES` for each point of the rings.
    """
    out: cython.p_uchar = cython.address(text[0])
    i: cython.Py_ssize_t
    use: cython.int
    border: cython.int
    row: cython.int
    last: cython.int
    step: cython.int
    x: cython.int
    y: cython.int = 0
    is_across: cython.bint
    with cython.nogil:
        for i in range(rings.shape[0]):
            # The ring's first point is a corner only if it turns from the closing edge.
            border = ring_borders[ring_starts[rings[i] + 1] - 1]
            row = border_starts[border + 1] - 2 if border >= 0 else border_starts[~border]
            is_across, x = points[row, 1] == points[row + 1, 1], -1
            for use in range(ring_starts[rings[i]], ring_starts[rings[i] + 1]):
                border = ring_borders[use]
                if border >= 0:
                    row, last, step = border_starts[border], border_starts[border + 1] - 1, 1
                else:
                    row, last, step = border_starts[~border + 1] - 1, border_starts[~border], -1
                while row != last:
                    if is_across != (points[row, 1] == points[row + step, 1]):
                        if x < 0:
                            out = _write(out, ord("M"), points[row, 0])
                            out = _write(out, ord(" "), points[row, 1])
                        elif is_across:
                            out = _write(out, ord("h"), points[row, 0] - x)
                        else:
                            out = _write(out, ord("v"), points[row, 1] - y)
                        x, y, is_across = points[row, 0], points[row, 1], not is_across
                    row += step
            out[0] = ord("z")
            out += 1
    return out - cython.address(text[0])
