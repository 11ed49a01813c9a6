"""Walking along pixel edges, round every piece of a run-length coded label image.

The runs are those of ``kernels/runs.py``, with a row of piece -1 above the picture and another
below it, and one more end mark in front. Piece -1 then lies all round the picture.
"""

import cython

NORTH = cython.declare(cython.const[cython.int], 0)
EAST = cython.declare(cython.const[cython.int], 1)
SOUTH = cython.declare(cython.const[cython.int], 2)  # and 3 is west

# A walker stands on a pixel corner. ``upper`` and ``lower`` are the runs that hold the pixels to
# its north-east and south-east. Its piece is on its right hand.
Walker = cython.struct(
    x=cython.int, y=cython.int, upper=cython.int, lower=cython.int, heading=cython.int
)
Grid = cython.struct(
    starts=cython.p_int, pieces=cython.p_int, above=cython.p_int, below=cython.p_int
)


def link_rows(
    starts: cython.const[cython.int][::1],
    rows: cython.const[cython.int][::1],
    above: cython.int[::1],
    below: cython.int[::1],
) -> None:
    """Find the runs that hold the pixels above and below each run's first."""
    y: cython.Py_ssize_t
    upper: cython.int
    lower: cython.int
    upper_stop: cython.int
    lower_stop: cython.int
    with cython.nogil:
        for y in range(1, rows.shape[0] - 1):
            upper, lower = rows[y - 1], rows[y]
            above[lower], below[upper] = upper, lower
            while lower < rows[y + 1] - 1:
                upper_stop, lower_stop = starts[upper + 1], starts[lower + 1]
                upper += upper_stop <= lower_stop
                lower += lower_stop <= upper_stop
                if upper_stop <= lower_stop:
                    below[upper] = lower
                if lower_stop <= upper_stop:
                    above[lower] = upper


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _west_of(grid: cython.pointer[Grid], run: cython.int, x: cython.int) -> cython.int:
    """The run that holds column x - 1, given the one that holds column x."""
    return run - 1 if grid.starts[run] == x else run


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _turn(grid: cython.pointer[Grid], at: cython.pointer[Walker], piece: cython.int) -> cython.int:
    """Face along the piece's next edge. At a junction, return 1."""
    around = cython.declare(cython.int[4])  # clockwise from the north-west
    around[0] = grid.pieces[_west_of(grid, at.upper, at.x)]
    around[1] = grid.pieces[at.upper]
    around[2] = grid.pieces[at.lower]
    around[3] = grid.pieces[_west_of(grid, at.lower, at.x)]
    # Where a piece meets itself at a corner, turning left keeps each of its rings simple.
    if around[at.heading] == piece:
        at.heading = (at.heading + 3) & 3
    elif around[(at.heading + 1) & 3] != piece:
        at.heading = (at.heading + 1) & 3
    edges: cython.int = 0
    outside: cython.int = 0
    i: cython.int
    for i in range(4):
        edges += around[i] != around[(i + 1) & 3]
        outside += around[i] < 0
    return edges > 2 or outside == 3


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _top_or_bottom(grid: cython.pointer[Grid], at: cython.pointer[Walker]) -> cython.int:
    """Name the edge that leads east from here, by a run that starts here."""
    return 3 * at.lower + 1 if grid.starts[at.lower] == at.x else 3 * at.upper + 2


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step(
    grid: cython.pointer[Grid], at: cython.pointer[Walker], left_piece: cython.p_int
) -> cython.int:
    """Go on to the next corner of any run, noting the piece on the left hand.

    Returns a name for the edge, the same from either end: 3 * run for a run's left side, 1 more
    for its top and 2 more for its bottom.
    """
    edge: cython.int
    if at.heading == NORTH:
        edge, left_piece[0] = 3 * at.upper, grid.pieces[at.upper - 1]
        at.lower, at.upper, at.y = at.upper, grid.above[at.upper], at.y - 1
    elif at.heading == SOUTH:
        edge, left_piece[0] = 3 * at.lower, grid.pieces[at.lower]
        at.upper, at.lower, at.y = at.lower, grid.below[at.lower], at.y + 1
    elif at.heading == EAST:
        edge, left_piece[0] = _top_or_bottom(grid, at), grid.pieces[at.upper]
        at.x = min(grid.starts[at.upper + 1], grid.starts[at.lower + 1])
        at.upper += grid.starts[at.upper + 1] == at.x
        at.lower += grid.starts[at.lower + 1] == at.x
    else:
        at.upper, at.lower = _west_of(grid, at.upper, at.x), _west_of(grid, at.lower, at.x)
        at.x = max(grid.starts[at.upper], grid.starts[at.lower])
        edge, left_piece[0] = _top_or_bottom(grid, at), grid.pieces[at.lower]
    return edge


def trace(
    starts: cython.int[::1],
    pieces: cython.int[::1],
    above: cython.int[::1],
    below: cython.int[::1],
    rows: cython.const[cython.int][::1],
    scratch: cython.int[:, ::1],
    edge_borders: cython.int[::1],
    points: cython.int[:, ::1],
    border_starts: cython.int[::1],
    sides: cython.int[:, ::1],
    ring_borders: cython.int[::1],
    ring_starts: cython.int[::1],
    piece_rings: cython.int[::1],
) -> tuple:
    """Fill the arrays from ``points`` on, which ``vector/borders.py`` describes.

    ``scratch`` has the shape (runs, 2), and ``edge_borders`` holds -1 three times a run.
    Returns the numbers of borders and rings.
    """
    grid = cython.declare(Grid)
    grid.starts, grid.pieces = cython.address(starts[0]), cython.address(pieces[0])
    grid.above, grid.below = cython.address(above[0]), cython.address(below[0])
    at = cython.declare(Walker)
    origin = cython.declare(Walker)
    point_count: cython.int = 0
    border_count: cython.int = 0
    use_count: cython.int = 0
    ring_count: cython.int = 0
    left_piece: cython.int = 0
    run: cython.int
    piece: cython.int
    y: cython.int
    edge: cython.int
    heading: cython.int
    border: cython.int
    is_junction: cython.bint
    is_home: cython.bint
    is_new: cython.bint
    with cython.nogil:
        # Chain each piece's runs, top first. Scratch holds the next run, and the run's row until
        # its left side has been walked.
        piece_rings[:] = -1
        for y in range(rows.shape[0] - 3, 0, -1):
            for run in range(rows[y + 1] - 2, rows[y] - 1, -1):
                scratch[run, 0], scratch[run, 1] = piece_rings[pieces[run]], y - 1
                piece_rings[pieces[run]] = run
        for piece in range(piece_rings.shape[0] - 1):
            run, piece_rings[piece] = piece_rings[piece], ring_count
            while run >= 0:
                if scratch[run, 1] < 0:
                    run = scratch[run, 0]
                    continue
                ring_starts[ring_count] = use_count
                ring_count += 1
                # Start at the ring's first junction; without any, at this corner.
                at.x, at.y, at.heading = starts[run], scratch[run, 1], NORTH
                at.upper, at.lower = above[run], run
                origin = at
                while not _turn(cython.address(grid), cython.address(at), piece):
                    _step(cython.address(grid), cython.address(at), cython.address(left_piece))
                    if at.x == origin.x and at.y == origin.y:
                        _turn(cython.address(grid), cython.address(at), piece)
                        break
                origin, border, is_home, is_new = at, -1, False, False
                while not is_home:
                    points[point_count, 0], points[point_count, 1] = at.x, at.y
                    heading = at.heading
                    if heading == NORTH:
                        scratch[at.upper, 1] = -1
                    edge = _step(
                        cython.address(grid), cython.address(at), cython.address(left_piece)
                    )
                    if border < 0:
                        is_new = edge_borders[edge] < 0
                        border = border_count if is_new else edge_borders[edge]
                        ring_borders[use_count] = border if is_new else ~border
                        use_count += 1
                        if is_new:
                            border_starts[border] = point_count
                            sides[border, 0], sides[border, 1] = piece, left_piece
                            border_count += 1
                            point_count += 1
                    edge_borders[edge] = border
                    is_junction = _turn(cython.address(grid), cython.address(at), piece)
                    is_home = at.x == origin.x and at.y == origin.y
                    if is_new and (is_junction or is_home or at.heading != heading):
                        points[point_count, 0], points[point_count, 1] = at.x, at.y
                        point_count += 1
                    if is_junction:
                        border = -1
        border_starts[border_count], ring_starts[ring_count] = point_count, use_count
        piece_rings[piece_rings.shape[0] - 1] = ring_count
    return border_count, ring_count
