"""Clusters that are too small, beside the distances between them, for float32.

Groups at 0, 1, 1e8 and 1e8 + 1 are such a case: no origin and unit let float32 tell all four apart.
No cluster spans so wide a gap, though, so narrowing the gaps changes nothing but the rounding.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.search import assign
from imgcluster.frozen import frozen
from imgcluster.types import Clustering, Summary

_ROUNDING = 2.0**-24
_SMALLEST_GAP = 1e-18  # float32 cannot square less.
# A narrowed gap is at most this many cluster radii, so that a radius keeps over ten bits.
_WIDEST_GAP = 4096


def rounding_share(fit: Clustering, summary: Summary) -> float:
    """Return about how much of a fit's squared error is mere rounding; inf if it has no error."""
    rounding = (_ROUNDING * np.abs(fit.centers).max()) ** 2 + _SMALLEST_GAP**2
    some = summary.take(np.arange(0, len(summary), len(summary) // 2000 + 1))
    error = float(np.average(assign(some.points, fit)[1], weights=some.weights))
    return float(rounding / error) if error else np.inf


def true_extents(values: NDArray[Any], labels: NDArray[np.int32], k: int) -> NDArray[np.float64]:
    """Return (k, d): the range of each label's values; 0 where that is only their own rounding."""
    lows, highs = np.full((k, values.shape[1]), np.inf), np.full((k, values.shape[1]), -np.inf)
    members = values[labels >= 0].astype(np.float64)
    np.minimum.at(lows, labels[labels >= 0], members)
    np.maximum.at(highs, labels[labels >= 0], members)
    step = np.finfo(values.dtype).eps if values.dtype.kind == "f" else 0
    return np.where(highs - lows > 4 * step * np.abs(highs), highs - lows, 0)


@frozen()
class Narrowing:
    """Moves groups of values toward each other along each axis, keeping their shapes."""

    lows: list[NDArray[np.float64]]  # for each axis, where each group starts
    lengths: list[NDArray[np.float64]]
    gaps: NDArray[np.float64]  # (d,): what is left between the groups

    def _moves(self, axis: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return where each of an axis's groups starts, before and after."""
        steps = self.lengths[axis][:-1] + self.gaps[axis]
        return self.lows[axis], np.append(0, np.cumsum(steps))

    def __call__(self, values: NDArray[Any], undo: bool = False) -> NDArray[np.float64]:
        out = np.empty(values.shape)
        for axis, lengths in enumerate(self.lengths):
            sources, targets = self._moves(axis)[:: -1 if undo else 1]
            middles = (sources[:-1] + lengths[:-1] + sources[1:]) / 2
            groups = np.searchsorted(middles, values[:, axis])
            out[:, axis] = values[:, axis] - sources[groups] + targets[groups]
        return out


def narrowing(summary: Summary, radii: NDArray[np.float64]) -> Narrowing | None:
    """Narrow the gaps that no cluster of these ``radii``, one an axis, could span; None if none."""
    # Splitting a heavy cluster must never gain more than taking a light point across a gap costs.
    gaps = radii * min(4 * np.sqrt(summary.weights.sum() / summary.weights.min()), _WIDEST_GAP)
    lows, lengths = [], []
    for values, gap in zip(np.sort(summary.points.T.astype(np.float64)), gaps, strict=True):
        ends = np.flatnonzero(np.diff(values) > 2 * gap)
        lows.append(values[np.append(0, ends + 1)])
        lengths.append(values[np.append(ends, -1)] - lows[-1])
    return Narrowing(lows, lengths, gaps) if radii.all() and max(map(len, lows)) > 1 else None
