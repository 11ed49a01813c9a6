"""The modes of a density: groups of points, of any size, with a valley between them.

K-Means lowers the error most by halving a large class, and so misses a small one. A valley does
not depend on the sizes of the groups beside it.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.quantiles import quantile
from imgcluster.frozen import frozen
from imgcluster.kernels import valleys as kernel
from imgcluster.types import Summary

# Tuned with benchmarks/classes.py.
_BANDWIDTHS = (0.7, 2.0, 6.0)  # as multiples of the noise
_VALLEY_HEIGHT = 0.75  # at most, as a share of the lower peak
_VALLEY_SIGNIFICANCE = 4.0  # in standard deviations of the counts
_PLAIN_VALLEY = 12.0  # No better one is looked for.
_VOID = 5.0  # An empty stretch this many times the noise needs only a few points beyond it.
_FEWEST_SAMPLES = 6
_BINS_A_NOISE = 3
_MOST_BINS = 2048
_MOST_MODES = 64
_AXES = 3
_MEDIAN_POINTS = 4000


@frozen()
class Modes:
    """Groups of points, from the heaviest to the lightest."""

    centers: NDArray[np.float64]  # (m, d) medians
    spreads: NDArray[np.float64]  # (m, d) standard deviations
    weights: NDArray[np.float64]  # (m,)
    labels: NDArray[np.int32]  # (n,): the mode of each point

    def __len__(self) -> int:
        return len(self.weights)

    def first(self, count: int) -> "Modes":
        """Return the heaviest modes, without the labels of their points."""
        return Modes(
            self.centers[:count], self.spreads[:count], self.weights[:count], self.labels[:0]
        )

    def gaps(self) -> NDArray[np.float64]:
        """Return the (m, m) distances between centres, infinite from each to itself."""
        gaps = np.linalg.norm(self.centers[:, None] - self.centers, axis=2)
        np.fill_diagonal(gaps, np.inf)
        return np.asarray(gaps)

    def separations(self) -> NDArray[np.float64]:
        """Return each mode's distance from its closest rival, over the sum of their spreads.

        The halves of an even spread have 1.73, and a lone mode 0.
        """
        steps, gaps = self.centers[:, None] - self.centers, self.gaps()
        reach = np.linalg.norm(steps * self.spreads[:, None], axis=2) / gaps
        ratios = gaps / np.maximum(reach + reach.T, 1e-9)
        return np.asarray(ratios.min(1) if len(self) > 1 else np.zeros(len(self)))


@cache
def _bells() -> list[NDArray[np.float64]]:
    widths = [bandwidth * _BINS_A_NOISE for bandwidth in _BANDWIDTHS]
    return [np.exp(-0.5 * np.square(np.arange(-int(3 * w), int(3 * w) + 1) / w)) for w in widths]


def _valley(
    values: NDArray[np.float64], weights: NDArray[np.float64], sample: float, overlap: float
) -> tuple[float, float]:
    """Return the significance of the clearest valley along one axis, or 0, and its place."""
    counts = np.empty(_MOST_BINS + 1)
    low, width, bins = kernel.histogram(values, weights, 1 / _BINS_A_NOISE, counts)
    counts = counts[:bins] / sample
    start, void = kernel.widest_void(counts, _FEWEST_SAMPLES)
    if void >= _VOID * _BINS_A_NOISE:
        return np.inf, low + width * (start + void / 2)
    best, room = (0.0, 0.0), np.empty((2, bins + len(_bells()[-1])))
    for bell in _bells():
        place, depth = kernel.deepest(counts, bell, _VALLEY_HEIGHT, room)
        significance = depth / math.sqrt(overlap / math.sqrt(2))
        if significance >= max(_VALLEY_SIGNIFICANCE, 1.5 * best[0]):
            best = significance, low + width * (place + 0.5)
    return best


def _projections(axes: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Project (d, n) points on their main axes, and towards the farthest, perhaps a small class."""
    gaps = axes - (axes @ weights / weights.sum())[:, None]
    if len(gaps) == 1:
        return np.asarray(gaps)
    main = np.linalg.eigh((gaps * weights) @ gaps.T)[1].T[: -_AXES - 1 : -1]
    far = gaps[:, np.argpartition(-np.square(gaps).sum(0), _FEWEST_SAMPLES)[_FEWEST_SAMPLES]]
    return np.asarray(np.vstack([main, far / (np.linalg.norm(far) or 1)]) @ gaps)


def find_modes(summary: Summary, sample: float, overlap: float = 1.0) -> Modes:
    """Split points at their valleys, until none is left. Noise must be about 1 on every axis.

    ``sample`` is the weight of one sample, and ``overlap`` samples tell as much as one would alone.
    """
    axes, weights = np.ascontiguousarray(summary.points.T, np.float64), summary.weights
    waiting = [np.arange(len(summary))] if len(summary) else []
    groups: list[NDArray[np.intp]] = []
    while waiting:
        rows = waiting.pop(0)
        best, is_below, loads = 0.0, None, weights[rows]
        if len(rows) > 2 * _FEWEST_SAMPLES and len(groups) + len(waiting) < _MOST_MODES - 1:
            for values in _projections(axes.take(rows, 1), loads):
                significance, place = _valley(values, loads, sample, overlap)
                if significance > best:
                    best, is_below = significance, values < place
                if best > _PLAIN_VALLEY:
                    break
        if is_below is None:
            groups.append(rows)
        else:
            waiting += [rows[is_below], rows[~is_below]]
    groups.sort(key=lambda rows: -weights[rows].sum())
    labels = np.empty(len(summary), np.int32)
    centers, spreads = np.empty((2, len(groups), len(axes)))
    for label, rows in enumerate(groups):
        labels[rows], totals = label, np.cumsum(weights[rows])
        count = min(len(rows), _MEDIAN_POINTS)
        marks = np.arange(0.5, count) * (totals[-1] / count)
        drawn = axes.take(rows[np.searchsorted(totals, marks)], 1)
        centers[label] = quantile(drawn)
        spreads[label] = np.sqrt(np.square(drawn - centers[label, :, None]).mean(1))
    return Modes(centers, spreads, np.bincount(labels, weights).astype(float), labels)


def lies_between(points: NDArray[np.float64], centers: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Flag the points that some mixture of two centres is nearer to than to either of those."""
    gaps = centers - points[:, None]
    return np.asarray((np.einsum("nad,nbd->nab", gaps, gaps) < 0).any((1, 2)))
