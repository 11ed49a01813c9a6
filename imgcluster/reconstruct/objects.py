"""Connected pieces of a label image or volume, summed block by block and given up as they close."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.frozen import frozen
from imgcluster.kernels import objects as kernel
from imgcluster.runs import Runs, find_pieces, stacked, sums_by
from imgcluster.scale import Ground

# The columns of a piece's totals.
COUNT = 0
SUMS = slice(1, 4)  # of x, y and z
PRODUCTS = np.array([[4, 7, 8], [7, 5, 9], [8, 9, 6]])  # sums of xx, xy, xz, yx, ...
BOX_START = slice(10, 13)
NEGATED_BOX_STOP = slice(13, 16)  # Negated, so that both ends merge by their minimum.
STEPS = slice(16, 19)  # the perimeter's steps across, down and diagonally
GROUND_AREA = 19
VALUES = slice(20, None)  # sums of the bands

_BLOCK_RUNS = 1 << 17  # Each may be a piece, whose totals take 170 bytes or more.
_RIM_REACH = 2  # A pixel's part of the perimeter depends on rows this far from it.


def _perimeter_steps() -> NDArray[np.float64]:
    """Return the estimator of scikit-image's ``perimeter``, split by direction for oblong pixels.

    After Benkrid and Crookes, "Design and FPGA Implementation of a Perimeter Estimator".
    """
    steps = np.zeros((3, 3, 5, 3))
    for across, down, corners in product(range(3), range(3), range(5)):
        way = np.array([1 + np.sign(across - down), 1 + np.sign(down - across), 0]) / 2
        if across + down in (2, 3) and corners < 3:
            steps[across, down, corners] = way
        elif (across + down, corners) in ((0, 2), (1, 3)):
            steps[across, down, corners] = 0, 0, 1
        elif across + down == 1 and corners in (1, 2):
            steps[across, down, corners] = (way + np.array([0, 0, 1])) / 2
    return steps.reshape(9, 5, 3)


_STEP_TABLE = _perimeter_steps()


def fresh_totals(count: int, bands: int) -> NDArray[np.float64]:
    """Return the totals of groups that have no pixels yet."""
    totals = np.zeros((count, VALUES.start + bands))
    totals[:, BOX_START.start : NEGATED_BOX_STOP.stop] = np.inf
    return totals


def add_runs(
    totals: NDArray[np.float64],
    groups: NDArray[np.int32],
    runs: Runs,
    pixels: NDArray[Any],
    top: int,
    height: int,
    ground: Ground | None,
) -> None:
    """Add each run to its group's totals. The rows start at ``top``; a slice has ``height``."""
    kernel.add_shapes(runs.starts, groups, runs.rows, top, height, totals)
    if pixels.dtype.name not in ("uint8", "uint16", "float32"):
        pixels = pixels.astype(np.float64, copy=False)
    kernel.add_values(pixels, runs.starts, groups, runs.rows, totals[:, VALUES])
    if ground:
        totals[:, GROUND_AREA] += sums_by(groups, ground.run_areas(runs, top % height), len(totals))


@frozen()
class Pieces:
    """Whole pieces, in the order in which they end."""

    labels: NDArray[np.int32]  # (n,)
    totals: NDArray[np.float64]  # (n, columns)


class PieceTally:
    """Follows the pieces of one picture or volume down its rows, holding only those still open."""

    def __init__(self, shape: tuple[int, int, int], bands: int, ground: Ground | None) -> None:
        """``shape`` is slices, height and width; a picture has one slice."""
        self._slices, self._height, self._width = shape
        self._bands, self._ground = bands, ground
        self._top = 0  # the next row to come
        self._tail: list[Runs] = []  # the last rows, which later ones may touch
        self._known = np.zeros(0, np.int32)  # the last run of each of their runs' pieces
        self._open_runs = np.zeros(0, np.int32)  # the last run of each open piece
        self._open_totals = fresh_totals(0, bands)
        # Rim pixels that wait to learn whether two pieces are one; the last column counts them.
        self._undecided = np.zeros((0, 7), np.int64)

    def add(self, pixels: NDArray[Any], runs: Runs) -> Iterator[Pieces]:
        """Take the next rows, of a volume whole slices; yield the pieces that have closed.

        Label -1 makes no pieces.
        """
        unit = self._height if self._slices > 1 else 2 * _RIM_REACH
        cuts = (np.flatnonzero(np.diff(runs.rows[:-1:unit] // _BLOCK_RUNS)) + 1) * unit
        for top, stop in pairwise([0, *cuts.tolist(), len(pixels)]):
            yield self._add_block(runs.between(top, stop), pixels[top:stop])

    def _add_block(self, block: Runs, pixels: NDArray[Any]) -> Pieces:
        runs, is_volume = stacked([*self._tail, block]), self._slices > 1
        pieces, last_runs = find_pieces(runs, self._height if is_volume else None, self._known)
        labels, renumbered = runs.labels[last_runs], pieces[self._open_runs]
        totals = fresh_totals(len(labels), self._bands)
        kernel.merge(self._open_totals, renumbered, totals)
        place = self._top, self._height, self._ground
        add_runs(totals, pieces[-len(block) :], block, pixels, *place)
        height, first_new = runs.size[0], runs.size[0] - len(pixels)
        self._top += len(pixels)

        is_last = self._top == self._slices * self._height
        tail_rows = 0 if is_last else self._height if is_volume else 2 * _RIM_REACH
        tail_top = max(height - tail_rows, 0)
        tail_start = runs.rows[tail_top]
        closed = int(np.searchsorted(last_runs, tail_start))
        if not is_volume:
            rows = max(first_new - _RIM_REACH, 0), height if is_last else height - _RIM_REACH
            scratch = np.full((8, self._width + 2), -1, np.int32)
            listed = np.empty((height * self._width, 6), np.int32)  # Little of it is touched.
            shared = labels, closed, _STEP_TABLE, scratch, totals, listed
            count = kernel.add_perimeters(runs.starts, pieces, runs.rows, *rows, *shared)
            self._decide_rims(listed[:count], renumbered, closed, totals)

        self._tail = [runs.between(tail_top, height)]
        self._known = last_runs[pieces[tail_start:]] - tail_start
        self._open_runs, self._open_totals = last_runs[closed:] - tail_start, totals[closed:].copy()
        is_labelled = labels[:closed] >= 0
        return Pieces(labels[:closed][is_labelled], totals[:closed][is_labelled])

    def _decide_rims(
        self,
        listed: NDArray[np.int32],
        renumbered: NDArray[np.int32],
        closed: int,
        totals: NDArray[np.float64],
    ) -> None:
        """Add the steps of the rim pixels whose corners are now known, and keep the rest."""
        if not len(listed) and not len(self._undecided):
            return
        numbers = [0, 2, 3, 4, 5]  # the columns that hold pieces
        self._undecided[:, numbers] = np.append(renumbered, -1)[self._undecided[:, numbers]]
        rims = np.vstack([self._undecided, np.pad(listed, [(0, 0), (0, 1)], constant_values=1)])
        own, corners = rims[:, :1], rims[:, 2:6]
        waits = ((corners != own) & (np.minimum(corners, own) >= closed)).any(1)
        done = rims[~waits]
        steps = _STEP_TABLE[done[:, 1], (corners == own).sum(1)[~waits]] * done[:, 6:]
        np.add.at(totals[:, STEPS], done[:, 0], steps)
        rims = rims[waits]
        rims[:, numbers] = np.maximum(rims[:, numbers] - closed, -1)
        # Counting equal rows keeps the list short where two pieces touch all the way down.
        rims = rims[np.lexsort(rims.T[:6])]
        firsts = np.flatnonzero(np.diff(rims[:, :6], axis=0, prepend=-2).any(1))
        self._undecided = rims[firsts]
        self._undecided[:, 6] = np.add.reduceat(rims[:, 6], firsts)
