"""Moving the borders of a label image, and changing its resolution."""

import cython

Sample = cython.fused_type(cython.uchar, cython.float)

# The eight neighbours clockwise from above; the even ones share a side.
_DOWN = cython.declare(cython.int[8])
_ACROSS = cython.declare(cython.int[8])
_DOWN[:] = [-1, -1, 0, 1, 1, 1, 0, -1]
_ACROSS[:] = [0, 1, 1, 1, 0, -1, -1, -1]
# For each set of neighbours in a pixel's own region, one bit each: whether they stay connected
# when the pixel leaves.
_CAN_LEAVE = cython.declare(cython.uchar[256])
for _ring in range(256):
    _sides = [_side for _side in range(0, 8, 2) if _ring >> _side & 1]
    _links = sum((_ring | _ring << 8) >> _side & 7 == 7 for _side in _sides)
    _CAN_LEAVE[_ring] = len(_sides) - _links == 1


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
    regions = cython.declare(cython.int[8])
    ring: cython.int = 0
    side: cython.int
    other: cython.int
    axis: cython.int
    piece: cython.int
    best: cython.int = own
    support: cython.int
    least: cython.float = 3e38
    cost: cython.float
    gap: cython.float
    model: cython.p_const_float
    for side in range(8):
        regions[side] = owners[around[side]]
        ring |= (regions[side] == owners[own]) << side
    if not _CAN_LEAVE[ring] or ring & 85 == 85:
        return own
    for side in range(5):
        piece = around[2 * side - 2] if side else own
        if side and (piece < 0 or ring >> 2 * side - 2 & 1):
            continue
        support = 0
        for other in range(8):
            support += (regions[other] == owners[piece]) * (3 - (other & 1))
        model = models + 8 * piece
        cost = model[3] - smoothness * support
        for axis in range(3):
            gap = color[axis] - model[axis]
            cost += gap * gap * model[4 + axis]
        best = piece if cost < least else best
        least = min(cost, least)
    return best


def refine(
    pixels: cython.const[Sample][:, :, :],
    pieces: cython.int[:, ::1],
    owners: cython.const[cython.int][::1],
    models: cython.const[cython.float][:, ::1],
    smoothness: cython.float,
    sweeps: cython.int,
    due: cython.uchar[:, ::1],
    columns: cython.int[::1],
) -> None:
    """Hand border pixels to the neighbouring piece that explains them best.

    Piece ``p`` is part of region ``owners[p + 1]``, and no region is ever cut in two or emptied.
    A row of ``models`` is a mean colour, a constant, and a precision for each axis. ``due``
    (h + 2, w + 2) and ``columns`` (w + 1) are scratch.
    """
    around = cython.declare(cython.int[8])
    color = cython.declare(cython.float[3])
    height: cython.Py_ssize_t = pieces.shape[0]
    width: cython.Py_ssize_t = pieces.shape[1]
    region: cython.p_const_int = cython.address(owners[1])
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
        for y in range(height):
            row, flags = cython.address(pieces[y, 0]), cython.address(due[y + 1, 1])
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
            for line in range(height):
                y = height - 1 - line if sweep & 1 else line
                row, flags = cython.address(pieces[y, 0]), cython.address(due[y + 1, 1])
                count = 0
                for x in range(width):
                    columns[count] = x
                    count += flags[x]
                for i in range(count):
                    x = columns[count - 1 - i if sweep & 1 else i]
                    flags[x] = False
                    if row[x] < 0:
                        continue
                    if 0 < x < width - 1 and 0 < y < height - 1:
                        for side in range(8):
                            around[side] = row[x + _DOWN[side] * width + _ACROSS[side]]
                    else:
                        for side in range(8):
                            around[side] = -1
                            if 0 <= x + _ACROSS[side] < width and 0 <= y + _DOWN[side] < height:
                                around[side] = row[x + _DOWN[side] * width + _ACROSS[side]]
                    for side in range(3):
                        color[side] = pixels[y, x, side]
                    best = _best_piece(
                        color, row[x], around, region, cython.address(models[0, 0]), smoothness
                    )
                    if best != row[x]:
                        row[x] = best
                        for side in range(0, 8, 2):
                            flags[x + _DOWN[side] * (width + 2) + _ACROSS[side]] = True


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
