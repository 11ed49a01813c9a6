"""K-Medians and K-Medoids, which outliers do not pull."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.lloyd import Centers, Pass, Sweep, iterate, move, stopping
from imgcluster.cluster.search import nearest, squared_distances
from imgcluster.cluster.summary import Curve
from imgcluster.kernels import medoids as kernel
from imgcluster.types import Clustering, Method, Summary

_MEDOID_POINTS = 3000  # A pass takes time in proportion to the square of this.


def core(summary: Summary) -> Summary:
    """Return the nine tenths of the weight that lie closest to the median."""
    median = np.quantile(summary.points, 0.5, 0, weights=summary.weights, method="inverted_cdf")
    gaps = nearest(summary.points, median[None], manhattan=True)[1]
    reach = np.quantile(gaps, 0.9, weights=summary.weights, method="inverted_cdf")
    return summary.take(np.flatnonzero(gaps <= reach))


def medians(curve: Curve, centers: Centers, locked: int, method: Method) -> Clustering:
    """Alternate Manhattan assignment with each cluster's median on every axis."""
    summary = curve.thinned(12000 + 32 * len(centers))
    sweep = Sweep(summary, manhattan=True)
    ascending = np.argsort(summary.points.T, kind="stable")

    def update(centers: Centers, found: Pass) -> None:
        move(centers, found, locked)  # Reseeds the empty clusters.
        loads = found.sums[:, -1]
        movable = locked + np.flatnonzero(loads[locked:])
        halfway = (np.cumsum(loads) - loads / 2)[movable]
        # NumPy sorts small integer types by radix, which is several times faster.
        labels = found.labels.astype(np.min_scalar_type(len(centers)))
        for axis, order in enumerate(ascending):
            order = order[np.argsort(labels[order], kind="stable")]
            totals = np.cumsum(summary.weights[order])
            # The two differ where the halfway mark falls between points, as for an even count.
            middles = [np.searchsorted(totals, halfway, side) for side in ("left", "right")]
            values = summary.points[order[np.minimum(middles, len(order) - 1)], axis]
            centers[movable, axis] = values.mean(0, np.float64)

    return replace(iterate(sweep, centers, *stopping(summary, method, 100), update), manhattan=True)


def medoids(curve: Curve, centers: Centers, locked: int, method: Method) -> Clustering:
    """Choose the real points with the least summed Euclidean distance to the rest."""
    summary = curve.thinned(max(_MEDOID_POINTS, 3 * len(centers)))
    chosen, history = best_candidates(summary, summary.points, centers, locked, method)
    return Clustering(np.concatenate([centers[:locked], summary.points[chosen]]), history)


def best_candidates(
    summary: Summary,
    candidates: NDArray[np.float32],
    centers: Centers,
    locked: int,
    method: Method,
    squared: bool = False,
) -> tuple[NDArray[np.int32], tuple[float, ...]]:
    """Replace the unlocked centres by candidates; return their rows and each pass's cost."""
    centers = centers[: locked + len(candidates)]
    chosen = np.zeros(len(centers), np.int32)
    for row in range(locked, len(centers)):
        gaps = squared_distances(candidates, centers[row, None])[0]
        gaps[chosen[locked:row]] = np.inf
        chosen[row] = gaps.argmin()
    current = np.concatenate([centers[:locked], candidates[chosen[locked:]]])
    points, offers, current = (
        np.ascontiguousarray(rows.T, np.float32) for rows in (summary.points, candidates, current)
    )
    n, k = len(summary), len(centers)
    scratch = np.empty((2, n), np.int32), np.empty((4, max(n, k)), np.float32), np.empty((2, k))
    history: list[float] = []
    for _ in range(method.max_iter or 20):
        arguments = points, summary.weights, offers, current, locked, squared, chosen
        history.append(kernel.swap(*arguments, *scratch))
        if len(history) > 1 and history[-2] - history[-1] <= (method.tol or 0) * history[-1]:
            break
    return chosen[locked:], tuple(history)
