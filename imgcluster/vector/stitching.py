"""Curves for a picture that comes a band of rows at a time.

Each band is traced together with the last row of labels of the one before. Both then hold every
edge that crosses that row, and borders are joined there. A border is fitted once it is whole, so
only those that reach the latest band are held as points, and the curves show no trace of the cuts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import chains as kernel
from imgcluster.runs import Runs, stacked
from imgcluster.vector import curves
from imgcluster.vector.borders import OUTSIDE, Borders, check_run_count, ranges, trace_borders
from imgcluster.vector.curves import Curves, Precision

_NO_END = -1  # of a loop
_JUNCTION_REACH = 12  # pixels; no point farther along its borders has a say in a junction's place
_MOST_HELD = 1 << 19  # points. Beyond this, the borders that cross a cut get a node there.


class _Links(NamedTuple):
    """How borders fit together."""

    # (n, 2): 4 times each end's place, plus the way that the border leaves it: north, east, south
    # or west. Places count the corners of labels in rows of half a label, so a cut is an odd row.
    ends: NDArray[np.int64]
    sides: NDArray[np.int32]  # (n, 2), as in `Borders`; pieces are numbered on from band to band
    tops: NDArray[np.int32]  # (n,): the least y


class _Chains(NamedTuple):
    """Borders, or parts of them, as points."""

    points: NDArray[np.complex128]
    starts: NDArray[np.int32]
    links: _Links

    def take(self, rows: NDArray[np.intp]) -> "_Chains":
        counts = self.starts[rows + 1] - self.starts[rows]
        points = self.points[ranges(self.starts[rows], counts)]
        return _Chains(points, _starts(counts), _Links._make(part[rows] for part in self.links))


def _starts(counts: NDArray[np.integer]) -> NDArray[np.int32]:
    return np.append(0, np.cumsum(counts)).astype(np.int32)


def _all_links(parts: Sequence[_Links]) -> _Links:
    return _Links(*map(np.concatenate, zip(*parts, strict=True)))


def _follow(
    successors: NDArray[np.int32], firsts: NDArray[np.integer], is_one_way: bool
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return chains of uses, and where each starts; see the kernel."""
    uses, starts = np.empty(len(successors), np.int32), np.empty(len(firsts) + 1, np.int32)
    is_taken = np.zeros(len(successors), np.uint8)
    count = kernel.follow(successors, firsts.astype(np.int32), is_one_way, is_taken, uses, starts)
    return uses[: starts[count]], starts[: count + 1]


def _joined(chains: _Chains, pairs: NDArray[np.intp]) -> _Chains:
    """Join the (n, 2) pairs of ends, of which end e belongs to chain e // 2."""
    ends, sides, tops = chains.links
    partners = np.full(ends.size, -1, np.int32)
    partners[pairs] = pairs[:, ::-1]
    successors = partners.reshape(-1, 2)[:, ::-1].ravel()
    uses, starts = _follow(successors, np.argsort(partners >= 0, kind="stable"), True)
    heads, tails = uses[starts[:-1]], uses[starts[1:] - 1] ^ 1
    # The tips at a join are only where the labels were cut. A loop keeps two as its ends.
    skipped, dropped = np.ones((2, len(uses)), np.int32)
    skipped[starts[:-1]] = dropped[starts[1:] - 1] = 0
    parts, is_backward = uses >> 1, (uses & 1).astype(bool)
    first, stop = chains.starts[parts], chains.starts[parts + 1]
    counts = stop - first - skipped - dropped
    origins = np.where(is_backward, stop - 1 - skipped, first + skipped)
    points = chains.points[ranges(origins, counts, np.where(is_backward, -1, 1))]
    new_ends = np.column_stack([ends.take(heads), ends.take(tails)])
    new_ends[partners[heads] >= 0] = _NO_END
    new_sides = np.column_stack([sides.take(heads), sides.take(heads ^ 1)])
    links = _Links(new_ends, new_sides, np.minimum.reduceat(tops[parts], starts[:-1]))
    return _Chains(points, _starts(counts)[starts], links)


def _merged_pieces(count: int, pairs: NDArray[np.int32]) -> NDArray[np.int32]:
    """Return for each piece the last that the (n, 2) pairs link it to."""
    roots = np.arange(count, dtype=np.int32)
    while len(pairs := pairs[pairs[:, 0] != pairs[:, 1]]):
        np.maximum.at(roots, pairs.min(1), pairs.max(1))
        while not np.array_equal(onward := roots[roots], roots):
            roots = onward
        pairs = roots[pairs]
    return roots


def _successors(ends: NDArray[np.int64], pieces: NDArray[np.int32]) -> NDArray[np.int32]:
    """Return the use that follows each round its piece, given the end that each use leaves."""
    successors = np.arange(len(ends), dtype=np.int32)
    uses = successors[ends != _NO_END]
    uses = uses[np.argsort(ends[uses])]
    ordered, arrivals = ends[uses], ends[uses ^ 1]
    for turn in (3, 2, 1):  # right, straight on, left: the last that fits keeps a ring simple
        wanted = (arrivals & ~3) | ((arrivals + turn) & 3)
        found = uses.take(ordered.searchsorted(wanted), mode="clip")
        fits = (ends[found] == wanted) & (pieces[found] == pieces[uses])
        successors[uses[fits]] = found[fits]
    return successors


class Stitcher:
    """Takes the bands of a picture of ``size`` from the top down, then gives its curves."""

    def __init__(self, name: str, size: tuple[int, int], scale: int, precision: Precision) -> None:
        self._name, self._size, self._scale, self._precision = name, size, scale, precision
        self._pitch = 4 * (size[1] * scale + 1)  # of the rows of `_Links.ends`
        self._row = self._run_count = self._piece_count = 0
        self._placed = 0  # the first end whose junction has yet to be placed
        self._shared: Runs | None = None
        self._held: _Chains | None = None
        self._piece_labels: list[NDArray[np.int32]] = []
        self._same_pieces = [np.empty((0, 2), np.int32)]
        self._curves: list[Curves] = []
        self._links: list[_Links] = []

    def add(
        self, runs: Runs, labels: NDArray[np.uint8], blends: NDArray[np.uint8], first: int
    ) -> None:
        """Take the runs of the next rows of labels, which begin at row ``first`` of ``labels``.

        ``labels`` and ``blends`` are as for `fit_curves`, and have a halo.
        """
        self._run_count += len(runs)
        check_run_count(self._name, self._run_count)
        top, height = self._row, runs.size[0]
        self._row += height
        chains = self._traced(runs, labels, blends, first, top)
        self._shared = runs.between(height - 1, height)
        if self._held:
            chains = self._continued(self._held, chains, 2 * top - 1)
        is_last = self._row == self._size[0] * self._scale
        limit = 2 * (self._row + (1 if is_last else -_JUNCTION_REACH * self._scale)) * self._pitch
        self._held = self._fit_above(chains, max(limit, self._placed))

    def _traced(
        self, runs: Runs, labels: NDArray[np.uint8], blends: NDArray[np.uint8], first: int, top: int
    ) -> _Chains:
        scale, overlap = self._scale, 1 if self._shared else 0
        borders = trace_borders(self._name, stacked([self._shared, runs]) if self._shared else runs)
        points, starts = curves.sample_edges(
            borders, labels, blends, self._precision, first - overlap, first
        )
        points += 1j * ((top - first) // scale)
        tips = np.column_stack([borders.border_starts[:-1], borders.border_starts[1:] - 1])
        x, y = np.moveaxis(borders.points[tips].astype(np.int64), 2, 0)
        across, down = np.moveaxis(
            borders.points[tips + np.array([1, -1])] - borders.points[tips], 2, 0
        )
        ways = np.where(across, 2 - np.sign(across), 1 + np.sign(down))
        rows = 2 * (y + top - overlap)
        if self._shared:
            rows[y == 0] += 1
        if self._row < self._size[0] * scale:
            rows[y == borders.size[0]] -= 1
        is_cut = rows % 2 == 1
        samples = np.column_stack([starts[:-1], starts[1:] - 1])[is_cut]
        points.imag[samples] = rows[is_cut] / (2 * scale)
        ends = rows * self._pitch + 4 * x + ways
        ends[curves.border_ends(borders)[1]] = _NO_END
        sides = np.where(borders.sides == OUTSIDE, OUTSIDE, borders.sides + self._piece_count)
        self._piece_labels.append(borders.piece_labels)
        self._piece_count += len(borders.piece_labels)
        tops = np.minimum.reduceat(borders.points[:, 1], tips[:, 0]) + np.int32(top - overlap)
        is_along_cut = is_cut[:, 0] & (across[:, 0] != 0)
        return _Chains(points, starts, _Links(ends, sides, tops)).take(
            np.flatnonzero(~is_along_cut)
        )

    def _continued(self, above: _Chains, below: _Chains, cut: int) -> _Chains:
        both = _Chains(
            np.concatenate([above.points, below.points]),
            np.append(above.starts[:-1], below.starts + above.starts[-1]),
            _all_links([above.links, below.links]),
        )
        ends, sides = both.links.ends.reshape(-1), both.links.sides
        crossing = np.flatnonzero(ends // self._pitch == cut)
        pairs = crossing[np.argsort(ends[crossing])].reshape(-1, 2)
        # Each run of the shared row lies to the right of the edge that leaves the cut northwards.
        same = np.column_stack([sides.take(pairs[:, 0]), sides.take(pairs[:, 1] ^ 1)])
        self._same_pieces.append(same[same[:, 0] != OUTSIDE])
        return both if len(above.points) > _MOST_HELD else _joined(both, pairs)

    def _fit_above(self, chains: _Chains, limit: int) -> _Chains:
        """Place the junctions up to ``limit``, and fit the borders there; return the others."""
        ends = chains.links.ends
        junctions = curves.junction_numbers(ends >> 2, (self._placed <= ends) & (ends < limit))
        curves.place_junctions(chains.points, chains.starts, junctions, self._precision, self._size)
        self._placed, is_whole = limit, (ends < limit).all(1)
        if is_whole.any():
            points, starts, links = chains.take(np.flatnonzero(is_whole))
            is_loop = links.ends[:, 0] == _NO_END
            self._curves.append(curves.fit_points(points, starts, is_loop, self._precision))
            self._links.append(links)
        return chains.take(np.flatnonzero(~is_whole))

    def _borders(self) -> Borders:
        ends, sides, tops = _all_links(self._links)
        self._links.clear()
        roots = _merged_pieces(self._piece_count, np.concatenate(self._same_pieces))
        is_root = roots == np.arange(len(roots))
        sides = np.append((np.cumsum(is_root) - 1)[roots], OUTSIDE).astype(np.int32)[sides]
        pieces = sides.reshape(-1)  # on the right of each use
        # A piece's highest border is on its outer ring, which so comes first.
        firsts = np.lexsort([tops.repeat(2), pieces])[np.count_nonzero(pieces == OUTSIDE) :]
        uses, ring_starts = _follow(_successors(ends.reshape(-1), pieces), firsts, False)
        ring_counts = np.bincount(pieces[uses[ring_starts[:-1]]])
        return Borders(
            (self._row, self._size[1] * self._scale),
            np.empty((0, 2), np.int32),
            np.zeros(len(sides) + 1, np.int32),
            sides,
            np.where(uses & 1, ~(uses >> 1), uses >> 1),
            ring_starts,
            _starts(ring_counts),
            np.concatenate(self._piece_labels)[is_root],
        )

    def finish(self) -> tuple[Borders, Curves]:
        """Return the borders, without their points, and their curves."""
        borders = self._borders()
        starts = _starts(np.concatenate([np.diff(part.starts) for part in self._curves]))
        segments, stop = np.empty((starts[-1], 3), np.complex64), int(starts[-1])
        while self._curves:  # Each part is let go as it is copied.
            part = self._curves.pop().segments
            segments[stop - len(part) : stop] = part
            stop -= len(part)
        return borders, Curves(segments, starts)
