"""Keeping summaries bounded: merging, thinning and coarsening them along a Morton curve."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import curve, lloyd
from imgcluster.types import Summary

SUMMARY_POINTS = 1 << 16
# With more axes than this, a cell spans most of each, so its mean says little about its points.
_MAX_AVERAGED_WIDTH = 5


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

    def __init__(self, summary: Summary, same_scale: bool = True) -> None:
        points = summary.points
        if points.dtype != np.float32:
            gaps = np.subtract(points, points[0], dtype=np.float64)
            gaps /= max(gaps.max(), -gaps.min()) or 1
            points = gaps.astype(np.float32)
        keys = np.empty(len(summary), np.uint64)
        curve.keys(np.ascontiguousarray(points), same_scale, keys)
        keys.sort()
        self._levels, level_counts = np.empty(len(keys), np.uint8), np.zeros(41, np.int32)
        curve.levels(keys, self._levels, level_counts)
        self._cells = len(keys) - np.cumsum(level_counts)  # how many each grid has, finest first
        self.order = keys.view(np.int64) & (curve.MAX_POINTS - 1)
        self.summary = summary.take(self.order)

    def _strata(self, size: int) -> tuple[NDArray[np.int32], int]:
        """Cut the curve into about ``size`` runs; return each point's run, and their number.

        Runs follow the cells of a grid, so that rare, distant points get their own. A cell with
        much weight is cut into several.
        """
        weights = self.summary.weights
        strata = np.empty(len(weights), np.int32)
        level, heaviest = (self._cells > size * 2 // 3).sum(), 2.5 * weights.sum() / size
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
        """Replace runs of float32 points by their means."""
        if len(self.summary) <= size or self.summary.points.shape[1] > _MAX_AVERAGED_WIDTH:
            return self.thinned(4 * size)
        means = label_means(self.summary, *self._strata(size))
        return Summary(means.points.astype(np.float32), means.weights)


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
