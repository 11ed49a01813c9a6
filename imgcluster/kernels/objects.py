"""Sums over the connected pieces of a run-length coded label image (see ``runs.py``).

A piece's totals are one row, whose columns ``reconstruct/objects.py`` names.
"""

import cython

Sample = cython.fused_type(cython.uchar, cython.ushort, cython.float, cython.double)

BOX = cython.declare(cython.const[cython.int], 10)
STEPS = cython.declare(cython.const[cython.int], 16)


def merge(
    earlier: cython.const[cython.double][:, ::1],
    pieces: cython.const[cython.int][::1],
    totals: cython.double[:, ::1],
) -> None:
    """Add the totals of earlier pieces to those of the ``pieces`` that they are now part of."""
    i: cython.Py_ssize_t
    column: cython.Py_ssize_t
    with cython.nogil:
        for i in range(earlier.shape[0]):
            for column in range(totals.shape[1]):
                if BOX <= column < STEPS:
                    totals[pieces[i], column] = min(totals[pieces[i], column], earlier[i, column])
                else:
                    totals[pieces[i], column] += earlier[i, column]


def add_shapes(
    starts: cython.const[cython.int][::1],
    pieces: cython.const[cython.int][::1],
    rows: cython.const[cython.int][::1],
    top: cython.longlong,
    height: cython.longlong,
    totals: cython.double[:, ::1],
) -> None:
    """Add the moments and boxes of the runs of ``rows``, the first of which is row ``top``.

    Each slice of a volume has ``height`` rows.
    """
    row: cython.Py_ssize_t
    run: cython.int
    count: cython.longlong
    left: cython.longlong
    sum_x: cython.longlong
    y: cython.double
    z: cython.double
    own: cython.p_double
    with cython.nogil:
        for row in range(rows.shape[0] - 1):
            y, z = (top + row) % height, (top + row) // height
            for run in range(rows[row], rows[row + 1] - 1):
                own = cython.address(totals[pieces[run], 0])
                left, count = starts[run], starts[run + 1] - starts[run]
                sum_x = count * left + count * (count - 1) // 2
                own[0] += count
                own[1] += sum_x
                own[2] += count * y
                own[3] += count * z
                own[4] += cython.cast(cython.double, count * left) * (left + count - 1)
                own[4] += cython.cast(cython.double, count * (count - 1)) * (2 * count - 1) / 6
                own[5] += count * y * y
                own[6] += count * z * z
                own[7] += sum_x * y
                own[8] += sum_x * z
                own[9] += count * y * z
                own[BOX] = min(own[BOX], left)
                own[BOX + 1] = min(own[BOX + 1], y)
                own[BOX + 2] = min(own[BOX + 2], z)
                own[BOX + 3] = min(own[BOX + 3], -left - count)
                own[BOX + 4] = min(own[BOX + 4], -y - 1)
                own[BOX + 5] = min(own[BOX + 5], -z - 1)


def add_values(
    pixels: cython.const[Sample][:, :, ::1],
    starts: cython.const[cython.int][::1],
    pieces: cython.const[cython.int][::1],
    rows: cython.const[cython.int][::1],
    sums: cython.double[:, :],
) -> None:
    """Add the first bands of each run's pixels to its piece's ``sums``."""
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    band: cython.Py_ssize_t
    run: cython.int
    total: cython.double
    whole: cython.longlong
    with cython.nogil:
        for y in range(rows.shape[0] - 1):
            for run in range(rows[y], rows[y + 1] - 1):
                for band in range(sums.shape[1]):
                    total = whole = 0
                    for x in range(starts[run], starts[run + 1]):
                        if Sample is cython.uchar or Sample is cython.ushort:
                            whole += pixels[y, x, band]
                        else:
                            total += pixels[y, x, band]
                    sums[pieces[run], band] += total + whole


def add_perimeters(
    starts: cython.const[cython.int][::1],
    pieces: cython.const[cython.int][::1],
    rows: cython.const[cython.int][::1],
    first: cython.Py_ssize_t,
    stop: cython.Py_ssize_t,
    labels: cython.const[cython.int][::1],
    closed: cython.int,
    steps: cython.const[cython.double][:, :, ::1],
    scratch: cython.int[:, ::1],
    totals: cython.double[:, ::1],
    undecided: cython.int[:, ::1],
) -> int:
    """Add the ``steps`` (9, 5, 3) of each rim pixel in the rows from ``first`` to ``stop``.

    A rim pixel has a side that its piece does not continue past. Its steps depend on the rim
    pixels of its piece beside it (3 * across + down) and at its corners. Where one at a corner
    belongs to another piece of the same label, and neither is among the first ``closed``, they may
    yet prove one piece. The pixel is then listed in ``undecided``: its piece, the index of its
    sides, and the pieces at its corners. Returns how many are listed.

    ``scratch`` (8, width + 2) holds -1.
    """
    width: cython.Py_ssize_t = scratch.shape[1] - 2
    listed: cython.Py_ssize_t = 0
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    i: cython.Py_ssize_t
    run: cython.int
    piece: cython.int
    sides: cython.int
    joined: cython.int
    is_open: cython.bint
    corners = cython.declare(cython.int[4])
    up: cython.p_int
    own: cython.p_int
    down: cython.p_int
    rim: cython.p_int
    with cython.nogil:
        # Scratch has the last four rows of pieces, and then of pieces' rims, used in rotation.
        for y in range(first - 2, stop + 2):
            down = cython.address(scratch[y & 3, 1])
            if 0 <= y < rows.shape[0] - 1:
                for run in range(rows[y], rows[y + 1] - 1):
                    piece = pieces[run]
                    for x in range(starts[run], starts[run + 1]):
                        down[x] = piece
            else:
                for x in range(width):
                    down[x] = -1
            up = cython.address(scratch[(y - 2) & 3, 1])
            own = cython.address(scratch[(y - 1) & 3, 1])
            rim = cython.address(scratch[4 + ((y - 1) & 3), 1])
            for x in range(width):
                piece = own[x]
                joined = (up[x] ^ piece) | (down[x] ^ piece)
                joined |= (own[x - 1] ^ piece) | (own[x + 1] ^ piece)
                rim[x] = piece if joined else -1
            if y - 2 < first:
                continue
            up = cython.address(scratch[4 + ((y - 3) & 3), 1])
            own, down = cython.address(scratch[4 + ((y - 2) & 3), 1]), rim
            for x in range(width):
                piece = own[x]
                if piece < 0:
                    continue
                sides = 3 * ((own[x - 1] == piece) + (own[x + 1] == piece))
                sides += (up[x] == piece) + (down[x] == piece)
                corners[0], corners[1] = up[x - 1], up[x + 1]
                corners[2], corners[3] = down[x - 1], down[x + 1]
                joined, is_open = 0, False
                for i in range(4):
                    if corners[i] == piece:
                        joined += 1
                    elif min(piece, corners[i]) >= closed and labels[corners[i]] == labels[piece]:
                        is_open = True
                    else:
                        corners[i] = -1
                if is_open:
                    undecided[listed, 0], undecided[listed, 1] = piece, sides
                    for i in range(4):
                        undecided[listed, 2 + i] = corners[i]
                    listed += 1
                else:
                    for i in range(3):
                        totals[piece, STEPS + i] += steps[sides, joined, i]
    return listed
