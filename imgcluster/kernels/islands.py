"""Removing the small pieces of a labelling that noise alone would explain."""

import cython

MOST_PIXELS = cython.declare(cython.const[cython.int], 64)

Piece = cython.struct(
    lengths=cython.Py_ssize_t[3],
    strides=cython.Py_ssize_t[3],
    count=cython.int,
    places=cython.Py_ssize_t[64],
    spots=cython.Py_ssize_t[192],  # z, y and x of each place
    touching=cython.int,
    neighbors=cython.int[384],  # the label beyond each side of its pixels
)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _gather(
    piece: cython.pointer(Piece),
    labels: cython.p_const_int,
    extents: cython.p_const_int,
    seen: cython.p_uchar,
) -> cython.bint:
    """Grow the piece from its first pixel. False if it is large, or begins at an earlier one."""
    i: cython.int = 0
    side: cython.int
    axis: cython.int
    spot: cython.Py_ssize_t
    place: cython.Py_ssize_t
    low = cython.declare(cython.Py_ssize_t[3])
    high = cython.declare(cython.Py_ssize_t[3])
    for axis in range(3):
        low[axis] = high[axis] = piece.spots[axis]
    piece.count, piece.touching, seen[piece.places[0]] = 1, 0, True
    while i < piece.count:
        for side in range(6):
            axis = side // 2
            spot = piece.spots[3 * i + axis] + (1 if side % 2 else -1)
            if spot < 0 or spot >= piece.lengths[axis]:
                continue
            place = piece.places[i] + (spot - piece.spots[3 * i + axis]) * piece.strides[axis]
            if labels[place] != labels[piece.places[0]]:
                piece.neighbors[piece.touching] = labels[place]
                piece.touching += 1
            elif not seen[place]:
                low[axis], high[axis] = min(low[axis], spot), max(high[axis], spot)
                if high[axis] - low[axis] >= extents[axis]:
                    return False
                if place < piece.places[0] or piece.count == MOST_PIXELS:
                    return False
                piece.places[piece.count], seen[place] = place, True
                for axis in range(3):
                    piece.spots[3 * piece.count + axis] = piece.spots[3 * i + axis]
                piece.spots[3 * piece.count + side // 2] = spot
                piece.count += 1
        i += 1
    return piece.touching > 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _successor(
    piece: cython.pointer(Piece),
    planes: cython.p_const_float,
    axes: cython.int,
    label: cython.int,
    centers: cython.p_const_float,
    limits: cython.p_const_float,
    grain: cython.float,
) -> cython.int:
    """Return the label for a piece: its own, if it stands out from the mean of its neighbours."""
    i: cython.int
    axis: cython.int
    mean = cython.declare(cython.float[16])
    around: cython.float
    gap: cython.float
    rise: cython.float = 0
    length: cython.float = 0
    limit: cython.float = 0
    least: cython.float = 3e38
    for axis in range(axes):
        mean[axis] = around = 0
        for i in range(piece.count):
            mean[axis] += planes[axis * piece.lengths[0] * piece.strides[0] + piece.places[i]]
        for i in range(piece.touching):
            around += centers[piece.neighbors[i] * axes + axis]
        mean[axis], around = mean[axis] / piece.count, around / piece.touching
        gap = centers[label * axes + axis] - around
        rise += (mean[axis] - around) * gap
        length += gap * gap
    for i in range(piece.touching):
        limit = max(limit, limits[piece.neighbors[i]])
    if rise > 0 and rise * rise * max(piece.count / grain, 1) > limit * limit * length:
        return label
    for i in range(piece.touching):
        length = 0
        for axis in range(axes):
            gap = mean[axis] - centers[piece.neighbors[i] * axes + axis]
            length += gap * gap
        if length < least:
            least, label = length, piece.neighbors[i]
    return label


def remove(
    planes: cython.const[cython.float][:, :, :, ::1],
    labels: cython.const[cython.int][:, :, ::1],
    centers: cython.const[cython.float][:, ::1],
    limits: cython.const[cython.float][::1],
    grain: cython.float,
    extents: cython.const[cython.int][::1],
    seen: cython.uchar[:, :, ::1],
    out: cython.int[:, :, ::1],
) -> None:
    """Relabel, in ``out``, the face-connected pieces within ``extents`` that do not stand out.

    One pixel stands out from a class at its ``limits``; ``grain`` pixels share their noise.
    ``planes`` has 16 axes at most. ``seen`` is all 0, before and after.
    """
    piece = cython.declare(Piece)
    z: cython.Py_ssize_t
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    i: cython.int
    label: cython.int
    row: cython.p_const_int
    flags: cython.p_uchar = cython.address(seen[0, 0, 0])
    targets: cython.p_int = cython.address(out[0, 0, 0])
    for i in range(3):
        piece.lengths[i] = labels.shape[i]
    piece.strides[:] = [labels.shape[1] * labels.shape[2], labels.shape[2], 1]
    with cython.nogil:
        for z in range(labels.shape[0]):
            for y in range(labels.shape[1]):
                row = cython.address(labels[z, y, 0])
                for x in range(labels.shape[2]):
                    label = row[x]
                    if (
                        (x and row[x - 1] == label)
                        or (y and row[x - piece.strides[1]] == label)
                        or (z and row[x - piece.strides[0]] == label)
                    ):
                        continue
                    piece.spots[0], piece.spots[1], piece.spots[2] = z, y, x
                    piece.places[0] = z * piece.strides[0] + y * piece.strides[1] + x
                    if _gather(
                        cython.address(piece),
                        cython.address(labels[0, 0, 0]),
                        cython.address(extents[0]),
                        flags,
                    ):
                        label = _successor(
                            cython.address(piece),
                            cython.address(planes[0, 0, 0, 0]),
                            planes.shape[0],
                            label,
                            cython.address(centers[0, 0]),
                            cython.address(limits[0]),
                            grain,
                        )
                    for i in range(piece.count):
                        flags[piece.places[i]] = False
                        if label != row[x]:
                            targets[piece.places[i]] = label
