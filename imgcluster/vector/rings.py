"""The outlines of a label image's pieces along pixel edges, found a strip at a time.

A sweep down the runs finds one place on the outside of each piece, and one on each of its holes.
A walk from there reads the labels themselves, so nothing is stored for each pixel or edge.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import rings as kernel
from imgcluster.runs import Runs, encode_runs, find_pieces, row_starts, stacked
from imgcluster.vector.borders import check_run_count

Labels = NDArray[Any] | Runs  # (h, w) of uint8, uint16 or int32 in C order, or their runs

_STRIP_RUNS = 1 << 15
_BATCH_POINTS = 1 << 16
_NO_RUNS = np.empty(0, np.int32)


class Strip(NamedTuple):
    """Some rows, after the last row of the strip before. Pieces are numbered as they end."""

    top: int  # the row of the first runs
    runs: Runs
    repeated: int  # how many of the runs that earlier row has
    pieces: NDArray[np.int32]  # of each run
    ends: NDArray[np.int32]  # the last run of each piece that ends here; the others come later
    holes: NDArray[np.intp]  # for each hole that closes here, a run on its right
    carried: NDArray[np.int32]  # the new number of each piece that the strip before left open

    def origins(self, runs: NDArray[Any]) -> NDArray[np.int32]:
        """Return the x and y at which to start a walk along each run's left side."""
        rows = np.repeat(np.arange(self.runs.size[0], dtype=np.int32), np.diff(self.runs.rows))
        return np.column_stack([self.runs.starts[runs], self.top + rows[runs]])


def strips(name: str, labels: Labels) -> Iterator[Strip]:
    """Sweep from top to bottom. ``name`` is for messages."""
    starts = labels.rows if isinstance(labels, Runs) else row_starts(labels)
    check_run_count(name, int(starts[-1]))
    height = len(starts) - 1
    tops = np.flatnonzero(np.diff(starts[:-1] // _STRIP_RUNS, prepend=-1)).tolist()
    last_row: list[Runs] = []
    known = _NO_RUNS
    for top, stop in pairwise([*tops, height]):
        new = (
            labels.between(top, stop) if isinstance(labels, Runs) else encode_runs(labels[top:stop])
        )
        runs = stacked([*last_row, new])
        is_beside_hole = np.zeros(len(runs), bool)
        pieces, last_runs = find_pieces(runs, known=known, is_beside_hole=is_beside_hole)
        bottom = runs.rows[-2]
        ends = last_runs if stop == height else last_runs[last_runs < bottom]
        carried = pieces[:0] if not top else pieces[np.flatnonzero(known == np.arange(len(known)))]
        holes = np.flatnonzero(is_beside_hole)
        yield Strip(top - len(last_row), runs, len(known), pieces, ends, holes, carried)
        last_row = [runs.between(runs.size[0] - 1, runs.size[0])]
        known = last_runs[pieces[bottom:]] - bottom


class Walks(NamedTuple):
    """Closed walks with their piece on the right, as seen on a screen. None repeats its start."""

    origins: slice  # which of those asked for
    points: NDArray[np.int32]  # (n, 3): x, y, and 1 where the label goes on diagonally
    stops: NDArray[np.intp]  # where each walk's points end


def walks(labels: Labels, origins: NDArray[np.int32], has_junctions: bool) -> Iterator[Walks]:
    """Walk from each of a `Strip`'s origins, in batches. Each batch overwrites the one before."""
    if isinstance(labels, Runs):
        source = labels.labels, labels.starts, labels.rows, *labels.size
    else:
        source = labels.reshape(-1), _NO_RUNS, _NO_RUNS, labels.shape[0], labels.shape[1]
    points, stops = np.empty((_BATCH_POINTS, 3), np.int32), np.empty(len(origins), np.intp)
    first = 0
    while first < len(origins):
        if count := kernel.walk(*source, origins[first:], has_junctions, points, stops):
            yield Walks(slice(first, first + count), points[: stops[count - 1]], stops[:count])
            first += count
        else:
            points = np.empty((4 * len(points), 3), np.int32)


def simple_rings(batch: Walks) -> tuple[NDArray[np.int32], NDArray[np.intp], NDArray[np.intp]]:
    """Cut walks where they touch themselves. Return x and y, each ring's stop, and its walk.

    The loops of a walk nest like brackets, and the ring that holds its start comes first.
    """
    points, stops = batch.points, batch.stops
    corners = np.flatnonzero(points[:, 2])
    keys = np.vstack([points[corners, :2].T, np.searchsorted(stops, corners, "right")])
    order = np.lexsort(keys)
    twice = np.flatnonzero(~np.diff(keys[:, order]).any(0))
    if not len(twice):
        return points[:, :2], stops, np.arange(len(stops))
    steps = np.zeros(len(points), np.int32)
    steps[corners[order[twice]]], steps[corners[order[twice + 1]]] = 1, -1
    walk_of = np.repeat(np.arange(len(stops)), np.diff(stops, prepend=0))
    order = np.lexsort([steps.cumsum(), walk_of])
    is_start = steps > 0
    is_start[0] = is_start[stops[:-1]] = True
    starts = np.flatnonzero(is_start[order])
    return points[order, :2], np.append(starts[1:], len(points)), walk_of[starts]
