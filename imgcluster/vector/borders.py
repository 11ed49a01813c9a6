"""The border tracer: each border once, from junction to junction, and the rings of each piece."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.errors import OutputError
from imgcluster.frozen import frozen
from imgcluster.kernels import outlines as kernel
from imgcluster.runs import Runs, encode_runs, find_pieces, stacked

OUTSIDE = -1  # the piece beyond the picture's frame
# Pure noise takes about 100 bytes a run to trace. A dithered 24 MP photo has 15 million runs.
MAX_RUNS = 50_000_000

Indices = NDArray[np.integer[Any]]


def ranges(starts: Indices, counts: Indices, steps: Indices | int = 1) -> NDArray[np.intp]:
    """Concatenate ``start + step * arange(count)`` for each start, count and step."""
    places = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    if not isinstance(steps, int):
        steps = np.repeat(steps, counts)
    return np.asarray(np.repeat(starts, counts) + steps * places)


@frozen()
class Borders:
    """The outlines of a label image, along pixel edges.

    A piece is a 4-connected area of one label, -1 included. Pieces are numbered in the order in
    which they end, so one that lies in another's hole comes before it. A junction is a corner of
    the picture, or a pixel corner where three or four edges meet. A border runs from one junction
    to the next; a loop without any starts and ends at one of its corners.

    A ring is a simple closed chain of borders with its piece on the right, as seen on a screen: a
    piece's first ring runs clockwise round it, and the others anticlockwise round its holes.
    """

    size: tuple[int, int]  # height and width
    points: NDArray[np.int32]  # (n, 2) x and y of each border's ends and turns, from the top left
    border_starts: NDArray[np.int32]  # (borders + 1,), into points
    sides: NDArray[
        np.int32
    ]  # (borders, 2): the piece on the right, and that on the left or OUTSIDE
    ring_borders: NDArray[np.int32]  # a border b, or ~b where the ring follows it backwards
    ring_starts: NDArray[np.int32]  # (rings + 1,), into ring_borders
    piece_rings: NDArray[np.int32]  # (pieces + 1,), into rings
    piece_labels: NDArray[np.int32]  # (pieces,)


def check_run_count(name: str, count: int) -> None:
    """Refuse a picture too busy to outline."""
    if count > MAX_RUNS:
        raise OutputError(
            f"{name}: too detailed to outline, with over {MAX_RUNS:,} changes of label along its "
            "rows; remove specks with --min-region, or make the picture smaller"
        )


def trace_borders(name: str, labels: NDArray[Any] | Runs) -> Borders:
    """Trace (h, w) labels of uint8, uint16 or int32, or their runs. ``name`` is for messages.

    Beyond one pass over the pixels, time and memory are proportional to the number of runs.
    """
    runs = labels if isinstance(labels, Runs) else encode_runs(labels)
    check_run_count(name, len(runs))
    pieces, last_runs = find_pieces(runs)
    size, piece_labels = runs.size, runs.labels[last_runs]
    margin = Runs(*np.array([[0, size[1]], [OUTSIDE] * 2, [0, 2]], np.int32))
    end_mark = Runs(margin.starts[1:], margin.labels[1:], np.array([0, 1], np.int32))
    framed = stacked([end_mark, margin, Runs(runs.starts, pieces, runs.rows), margin])
    del runs, pieces, last_runs
    rows, count = framed.rows[1:], len(framed)
    above, below = np.empty((2, count), np.int32)
    kernel.link_rows(framed.starts, rows, above, below)
    # Room for the most there can be: a run has three edges of its own, and each may be a border.
    # The system provides only the memory that is written to.
    points, sides = np.empty((6 * count, 2), np.int32), np.empty((3 * count, 2), np.int32)
    border_starts, ring_borders = np.empty(3 * count, np.int32), np.empty(6 * count, np.int32)
    ring_starts, piece_rings = np.empty(count, np.int32), np.empty(len(piece_labels) + 1, np.int32)
    borders, rings = kernel.trace(
        framed.starts,
        framed.labels,
        above,
        below,
        rows,
        np.empty((count, 2), np.int32),
        np.full(3 * count, -1, np.int32),
        points,
        border_starts,
        sides,
        ring_borders,
        ring_starts,
        piece_rings,
    )
    return Borders(
        size,
        points[: border_starts[borders]],
        border_starts[: borders + 1],
        sides[:borders],
        ring_borders[: ring_starts[rings]],
        ring_starts[: rings + 1],
        piece_rings,
        piece_labels,
    )
