"""Keeping summaries bounded: merging, thinning and coarsening them along a Morton curve."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import curve, lloyd
from imgcluster.types import Summary

SUMMARY_POINTS = 1 << 16
# With more axes than this, a cell spans most of each, so its mean says little about its points.
MOST_AVERAGED_AXES = 5
_LEAST_SAMPLE = 12_000  # Real points are far noisier than means.


def label_sums(summary: Summary, labels: NDArray[np.int32], k: int) -> NDArray[np.float64]:
    """Return (k, d + 1): each label's weighted coordinate sums, then its weight."""
    sums = np.zeros((k, summary.points.shape[1] + 1))
    lloyd.accumulate(summary.points, summary.weights, labels, sums)
    return sums


def label_means(summary: Summary, labels: NDArray[np.int32], k: int) -> Summary:
    """Return the float64 mean and the weight of each of ``k`` labels, all in use."""
    sums = label_sums(summary, labels, k)
    return Summary(sums[:, :-1] / sums[:, -1:], sums[:, -1].copy())


class Curve:
    """A summary sorted along a space-filling curve, so that any stretch of it is compact."""

    def __init__(self, summary: Summary, same_scale: bool = True, span: float = 0) -> None:
        """Give the ``span`` of float32 points known to lie from 0 to below it on every axis."""
        points = summary.points
        if points.dtype != np.float32:
            gaps = np.subtract(points, points[0], dtype=np.float64)
            gaps /= max(gaps.max(), -gaps.min()) or 1
            points = gaps.astype(np.float32)
        self._keys = keys = np.empty(len(summary), np.uint64)
        self.is_reordered = not curve.keys(np.ascontiguousarray(points), same_scale, span, keys)
        if self.is_reordered:
            keys.sort()
        self.summary = summary.take(self.order) if self.is_reordered else summary

    @cached_property
    def order(self) -> NDArray[np.int64]:
        """The row that each point had in the summary given."""
        return np.asarray(self._keys.view(np.int64) & (curve.MAX_POINTS - 1))

    @cached_property
    def _levels(self) -> NDArray[np.uint8]:
        levels = np.empty(len(self._keys), np.uint8)
        curve.levels(self._keys, levels)
        return levels

    @cached_property
    def _gains(self) -> tuple[NDArray[np.uint16], NDArray[np.int64]]:
        """Return a code for the worth of each point's border, and how many exceed each code."""
        count, width = self.summary.points.shape
        # There is always a border at both ends.
        codes = np.empty(count + 1, np.uint16)
        counts = np.zeros(curve.GAIN_CODES, np.int32)
        scratch = np.empty(count + 1), np.empty(count, np.int32)
        curve.gains(self._levels, self.summary.weights, width, *scratch, codes, counts)
        codes[0] = codes[-1] = curve.GAIN_CODES
        return codes, count - np.cumsum(counts)

    def _strata(self, size: int) -> tuple[NDArray[np.int32], int]:
        """Cut the curve into about ``size`` runs; return each point's run, and their number.

        Runs follow the cells of a grid, so that rare, distant points get their own. A cell with
        much weight is cut into several.
        """
        weights = self.summary.weights
        strata = np.empty(len(weights), np.int32)
        cells = len(weights) - np.cumsum(np.bincount(self._levels[1:]))  # of each grid
        level, heaviest = (cells > size * 2 // 3).sum(), 2.5 * weights.sum() / size
        return strata, curve.strata(self._levels, weights, level, heaviest, strata)

    def thinned(self, size: int) -> Summary:
        """Keep one real point of each run, drawn by weight, and the extremes of every axis."""
        if len(self.summary) <= size:
            return self.summary
        strata, _ = self._strata(size)
        points, weights = self.summary.points, self.summary.weights
        extremes = np.concatenate([points.argmin(0), points.argmax(0)])
        is_start = np.concatenate([[True], strata[1:] != strata[:-1], [True]])
        is_start[extremes] = is_start[extremes + 1] = True
        edges = np.flatnonzero(is_start)
        starts, loads = edges[:-1], np.add.reduceat(weights, edges[:-1])
        totals = np.cumsum(weights)
        # Multiples of the golden ratio stand in for random numbers, so merging needs no seed.
        marks = totals[edges[1:] - 1] - loads * (np.arange(len(starts)) * 0.6180339887 % 1)
        chosen = np.clip(np.searchsorted(totals, marks), starts, edges[1:] - 1)
        return Summary(np.take(points, chosen, axis=0), loads)

    def coarsened(self, size: int) -> Summary:
        """Replace float32 points by the means of up to about ``size`` runs of them.

        The runs have much the same squared error each, as the cells of a good quantizer do.
        """
        points, weights = self.summary.points, self.summary.weights
        if len(weights) <= size or points.shape[1] > MOST_AVERAGED_AXES:
            return self.thinned(4 * size + _LEAST_SAMPLE)
        codes, above = self._gains
        if above[0] < size // 2:  # An outlier may have squeezed the rest into a few cells.
            means = label_means(self.summary, *self._strata(size))
            return Summary(means.points.astype(np.float32), means.weights)
        starts = np.flatnonzero(codes > np.count_nonzero(above >= size))
        count = len(starts) - 1
        coarse = Summary(np.empty((count, points.shape[1]), np.float32), np.empty(count))
        curve.run_means(points, weights, starts, coarse.points, coarse.weights)
        return coarse


def distinct(summary: Summary) -> Summary:
    """Pool the weights of equal points."""
    points = summary.points
    if points.dtype.kind == "f":
        points = points + 0.0  # -0.0 and 0.0 are one point.
    rows = np.ascontiguousarray(points).view(np.uint8).reshape(len(points), -1)
    if rows.shape[1] <= 8:  # Integers sort far faster than byte strings.
        keys: NDArray[Any] = np.pad(rows, [(0, 0), (0, 8 - rows.shape[1])]).view(np.uint64)
    else:
        keys = rows.view(f"V{rows.shape[1]}")
    _, firsts, groups = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    return Summary(points[firsts], np.asarray(np.bincount(groups, summary.weights), np.float64))


def bounded(summary: Summary, size: int = SUMMARY_POINTS) -> Summary:
    """Return about ``size`` real points at most, weighted to stand for them all."""
    if len(summary) <= size:
        return summary
    return Curve(summary, same_scale=False).thinned(size)


def joined(summaries: Sequence[Summary]) -> Summary:
    """Return all the points of several summaries."""
    return Summary(
        np.concatenate([summary.points for summary in summaries]),
        np.concatenate([summary.weights for summary in summaries]),
    )


def merge(summaries: Iterable[Summary]) -> Summary:
    """Pool any number of summaries, in order, into a bounded one without repeated points."""
    held: list[Summary] = []
    size = 0
    for summary in summaries:
        if size > 4 * SUMMARY_POINTS:
            held = [bounded(distinct(joined(held)), 2 * SUMMARY_POINTS)]
            size = len(held[0])
        held.append(summary)
        size += len(summary)
    pooled = joined(held)
    return bounded(distinct(pooled)) if len(pooled) else pooled
