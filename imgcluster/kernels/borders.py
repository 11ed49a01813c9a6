"""Moving the borders of a label image, and changing its resolution."""

import cython

Sample = cython.fused_type(cython.uchar, cython.float)

# The eight neighbours clockwise from above; the even ones share a side.
_DOWN = cython.declare(cython.int[8])
_ACROSS = cython.declare(cython.int[8])
_DOWN[:] = [-1, -1, 0, 1, 1, 1, 0, -1]
_ACROSS[:] = [0, 1, 1, 1, 0, -1, -1, -1]
# Tables for each set of neighbours, one bit each. If they are those in a pixel's own region, its
# rivals are the others that share a side; it has none if its leaving would cut the region in two.
_RIVALS = cython.declare(cython.uchar[256])
_SUPPORT = cython.declare(cython.float[256])
_FIRST = cython.declare(cython.uchar[256])
for _ring in range(1, 256):
    _sides = [_side for _side in range(0, 8, 2) if _ring >> _side & 1]
    _links = sum((_ring | _ring << 8) >> _side & 7 == 7 for _side in _sides)
    _RIVALS[_ring] = ~_ring & 0b01010101 if len(_sides) - _links == 1 else 0
    _SUPPORT[_ring] = 2 * _ring.bit_count() + len(_sides)
    _FIRST[_ring] = (_ring & -_ring).bit_length() - 1
_BLOCK = cython.declare(cython.const[cython.int], 32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cost(color: cython.p_float, model: cython.p_const_float, bonus: cython.float) -> cython.float:
    cost: cython.float = model[3] - bonus
    axis: cython.int
    gap: cython.float
    for axis in range(3):
        gap = color[axis] - model[axis]
        cost += gap * gap * model[4 + axis]
    return cost


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _equal(around: cython.p_int, value: cython.int) -> cython.int:
    """Return the set of the eight neighbours that have this value."""
    ring: cython.int = 0
    side: cython.int
    for side in range(7, -1, -1):
        ring = 2 * ring + (around[side] == value)
    return ring


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _best_piece(
    color: cython.p_float,
    own: cython.int,
    around: cython.p_int,
    owners: cython.p_const_int,
    models: cython.p_const_float,
    smoothness: cython.float,
) -> cython.int:
    """``owners`` is null if each piece is a region."""
    regions = cython.declare(cython.int[8])
    side: cython.int
    ring: cython.int
    piece: cython.int
    best: cython.int = own
    cost: cython.float
    if owners:
        for side in range(8):
            regions[side] = owners[around[side]]
        ring = _equal(regions, owners[own])
    else:
        ring = _equal(around, own)
    rivals: cython.int = _RIVALS[ring]
    least: cython.float = _cost(color, models + 8 * own, smoothness * _SUPPORT[ring])
    while rivals:
        piece = around[_FIRST[rivals]]
        ring = _equal(around, piece)
        rivals &= ~ring
        if piece >= 0:
            if owners:
                ring = _equal(regions, owners[piece])
            cost = _cost(color, models + 8 * piece, smoothness * _SUPPORT[ring])
            best = piece if cost < least else best
            least = min(cost, least)
    return best


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _list_flagged(flags: cython.p_uchar, width: cython.int, columns: cython.p_int) -> cython.int:
    count: cython.int = 0
    block: cython.int
    x: cython.int
    found: cython.uchar
    for block in range(width // _BLOCK):
        found = 0
        for x in range(_BLOCK):
            found |= flags[block * _BLOCK + x]
        if found:
            for x in range(block * _BLOCK, block * _BLOCK + _BLOCK):
                columns[count] = x
                count += flags[x]
    for x in range(width - width % _BLOCK, width):
        columns[count] = x
        count += flags[x]
    return count


def refine(
    pixels: cython.const[Sample][:, :, :],
    pieces: cython.int[:, ::1],
    top: cython.Py_ssize_t,
    owners: cython.const[cython.int][::1],
    models: cython.const[cython.float][:, ::1],
    smoothness: cython.float,
    sweeps: cython.int,
    due: cython.uchar[:, ::1],
    columns: cython.int[::1],
) -> None:
    """Hand border pixels to the neighbouring piece that explains them best.

    ``pixels`` (h, w, 3) are the rows of ``pieces`` from ``top`` on, and only those rows change.
    Piece ``p`` is part of region ``owners[p + 1]``, or a region itself if ``owners`` is empty. No
    region is ever cut in two or emptied. A row of ``models`` is a mean colour, a constant, and a
    precision for each axis. ``due`` (h + 2, w + 2) and ``columns`` (w + 1) are scratch.
    """
    around = cython.declare(cython.int[8])
    color = cython.declare(cython.float[3])
    height: cython.Py_ssize_t = pieces.shape[0]
    width: cython.Py_ssize_t = pieces.shape[1]
    region: cython.p_const_int = cython.address(owners[1]) if owners.shape[0] else cython.NULL
    row: cython.p_int
    above: cython.p_int
    below: cython.p_int
    flags: cython.p_uchar
    line: cython.Py_ssize_t
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    i: cython.Py_ssize_t
    count: cython.Py_ssize_t
    sweep: cython.int
    side: cython.int
    best: cython.int
    with cython.nogil:
        for y in range(top, top + pixels.shape[0]):
            row, flags = cython.address(pieces[y, 0]), cython.address(due[y - top + 1, 1])
            above, below = row - width * (y > 0), row + width * (y + 1 < height)
            flags[0] = flags[width - 1] = True
            for x in range(1, width - 1):
                flags[x] = (
                    (row[x] ^ row[x - 1])
                    | (row[x] ^ row[x + 1])
                    | (row[x] ^ above[x])
                    | (row[x] ^ below[x])
                ) != 0
        for sweep in range(sweeps):
            for line in range(pixels.shape[0]):
                y = top + (pixels.shape[0] - 1 - line if sweep & 1 else line)
                row, flags = cython.address(pieces[y, 0]), cython.address(due[y - top + 1, 1])
                above, below = row - width, row + width
                count = _list_flagged(flags, width, cython.address(columns[0]))
                for i in range(count):
                    x = columns[count - 1 - i if sweep & 1 else i]
                    flags[x] = False
                    if row[x] < 0:
                        continue
                    if 0 < x < width - 1 and 0 < y < height - 1:
                        around[7], around[0], around[1] = above[x - 1], above[x], above[x + 1]
                        around[6], around[2] = row[x - 1], row[x + 1]
                        around[5], around[4], around[3] = below[x - 1], below[x], below[x + 1]
                    else:
                        for side in range(8):
                            around[side] = -1
                            if 0 <= x + _ACROSS[side] < width and 0 <= y + _DOWN[side] < height:
                                around[side] = row[x + _DOWN[side] * width + _ACROSS[side]]
                    for side in range(3):
                        color[side] = pixels[y - top, x, side]
                    best = _best_piece(
                        color, row[x], around, region, cython.address(models[0, 0]), smoothness
                    )
                    if best != row[x]:
                        row[x] = best
                        flags[x - 1] = flags[x + 1] = True
                        flags[x - width - 2] = flags[x + width + 2] = True


def shrink(
    pixels: cython.const[cython.uchar][:, :, ::1],
    valid: cython.const[cython.uchar][:, ::1],
    tops: cython.const[cython.longlong][::1],
    lefts: cython.const[cython.longlong][::1],
    totals: cython.uint[:, ::1],
    out: cython.uchar[:, :, ::1],
    out_valid: cython.uchar[:, ::1],
) -> None:
    """Average the valid pixels (all, if ``valid`` is empty) between each two tops and lefts.

    ``totals`` (2, w * channels) is scratch.
    """
    channels: cython.Py_ssize_t = pixels.shape[2]
    sums: cython.p_uint = cython.address(totals[0, 0])
    counts: cython.p_uint = cython.address(totals[1, 0])
    color = cython.declare(cython.uint[3])
    source: cython.p_const_uchar
    row: cython.Py_ssize_t
    column: cython.Py_ssize_t
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    axis: cython.int
    count: cython.uint
    share: cython.float
    with cython.nogil:
        for row in range(out.shape[0]):
            for x in range(totals.shape[1]):
                sums[x] = 0
            for x in range(pixels.shape[1]):
                counts[x] = 0 if valid.shape[0] else tops[row + 1] - tops[row]
            for y in range(tops[row], tops[row + 1]):
                source = cython.address(pixels[y, 0, 0])
                if not valid.shape[0]:
                    for x in range(totals.shape[1]):
                        sums[x] += source[x]
                    continue
                for x in range(pixels.shape[1]):
                    counts[x] += valid[y, x]
                    for axis in range(3):
                        sums[x * channels + axis] += source[x * channels + axis] * valid[y, x]
            for column in range(out.shape[1]):
                count = color[0] = color[1] = color[2] = 0
                for x in range(lefts[column], lefts[column + 1]):
                    count += counts[x]
                    for axis in range(3):
                        color[axis] += sums[x * channels + axis]
                share = 1.0 / max(count, 1)
                for axis in range(3):
                    out[row, column, axis] = cython.cast(cython.int, color[axis] * share + 0.5)
                out_valid[row, column] = count > 0
