"""Walking round the pieces of a label image, and writing the rings as the text of SVG paths."""

import cython

Label = cython.fused_type(cython.uchar, cython.ushort, cython.int)

# A corner takes a letter, a sign and ten digits; a ring's first takes more, but it has four.
CORNER_BYTES = 15
_OUTSIDE = cython.declare(cython.const[cython.int], -2)

# Without ``rows`` the labels are a raster. With them, they are those of ``kernels/runs.py``.
Layout = cython.struct(
    height=cython.uint, width=cython.uint, starts=cython.p_const_int, rows=cython.p_const_int
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _place(layout: cython.pointer[Layout], x: cython.uint, y: cython.uint) -> cython.Py_ssize_t:
    """Return where a pixel's label is stored; -1 beyond the frame, where x or y wraps round."""
    if (x >= layout.width) | (y >= layout.height):
        return -1
    if not layout.rows:
        return cython.cast(cython.Py_ssize_t, y) * layout.width + x
    run: cython.int = layout.rows[y]
    count: cython.int = layout.rows[y + 1] - run
    while count > 1:
        run += count // 2 if layout.starts[run + count // 2] <= cython.cast(cython.int, x) else 0
        count -= count // 2
    return run


def walk(
    labels: cython.const[Label][::1],
    starts: cython.const[cython.int][::1],
    rows: cython.const[cython.int][::1],
    height: cython.int,
    width: cython.int,
    origins: cython.const[cython.int][:, ::1],
    has_junctions: cython.bint,
    points: cython.int[:, ::1],
    stops: cython.Py_ssize_t[::1],
) -> int:
    """Walk round a piece, with it on the right, from each origin; return how many walks fit.

    An origin is the x and y of a pixel whose left side is on the outline, and where the outline
    turns at that side's foot. ``labels`` is a flat raster if ``rows`` is empty, and else belongs to
    runs. A row of ``points`` takes a turn's x and y, and 1 if the label goes on diagonally there.
    With ``has_junctions``, points where the label on the left changes are listed too.
    ``stops`` takes the end of each walk's points.
    """
    layout = cython.declare(Layout)
    layout.height, layout.width, layout.starts, layout.rows = (
        height,
        width,
        cython.NULL,
        cython.NULL,
    )
    if rows.shape[0]:
        layout.starts, layout.rows = cython.address(starts[0]), cython.address(rows[0])
    at: cython.pointer[Layout] = cython.address(layout)
    room: cython.Py_ssize_t = points.shape[0]
    count: cython.Py_ssize_t = 0
    done: cython.Py_ssize_t = 0
    place: cython.Py_ssize_t
    x: cython.int
    y: cython.int
    across: cython.int
    down: cython.int
    own: cython.int
    left: cython.int
    right: cython.int
    passed: cython.int
    with cython.nogil:
        while done < origins.shape[0]:
            x, y, across, down = origins[done, 0], origins[done, 1], 0, -1
            own, place = labels[_place(at, x, y)], _place(at, x - 1, y)
            passed = _OUTSIDE if place < 0 else labels[place]
            if count == room:
                break
            points[count, 0], points[count, 1], points[count, 2] = x, y + 1, 0
            count += 1
            while count < room and (x != origins[done, 0]) | (y != origins[done, 1] + 1):
                # The two pixels ahead of this corner decide the way.
                place = _place(at, x + (across + down - 1 >> 1), y + (down - across - 1 >> 1))
                left = _OUTSIDE if place < 0 else labels[place]
                place = _place(at, x + (across - down - 1 >> 1), y + (down + across - 1 >> 1))
                right = _OUTSIDE if place < 0 else labels[place]
                points[count, 0], points[count, 1] = x, y
                points[count, 2] = (right != own) & (left == own)
                count += (right != own) | (left == own) | has_junctions & (left != passed)
                if right != own:
                    across, down, passed = -down, across, right
                elif left == own:
                    across, down = down, -across
                else:
                    passed = left
                x, y = x + across, y + down
            if (x != origins[done, 0]) | (y != origins[done, 1] + 1):
                break
            stops[done] = count
            done += 1
    return done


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
    stops: cython.const[cython.Py_ssize_t][::1],
    text: cython.uchar[::1],
    text_stops: cython.Py_ssize_t[::1],
) -> None:
    """Write a corner of each `walk` without junctions, then every side but the closing one.

    ``text`` has `CORNER_BYTES` for each point, and ``text_stops`` takes the end of each ring in it.
    """
    out: cython.p_uchar = cython.address(text[0])
    ring: cython.Py_ssize_t
    first: cython.Py_ssize_t = 0
    row: cython.Py_ssize_t
    with cython.nogil:
        for ring in range(stops.shape[0]):
            # A walk sets out upwards. That side closes the ring, which saves its minus sign.
            out = _write(out, ord("M"), points[first + 1, 0])
            out = _write(out, ord(" "), points[first + 1, 1])
            for row in range(first + 2, stops[ring], 2):
                out = _write(out, ord("h"), points[row, 0] - points[row - 1, 0])
                out = _write(out, ord("v"), points[row + 1, 1] - points[row, 1])
            out = _write(out, ord("h"), points[first, 0] - points[stops[ring] - 1, 0])
            out[0] = ord("z")
            out += 1
            first, text_stops[ring] = stops[ring], out - cython.address(text[0])
