"""Choosing k: the elbow of the error curve, and the silhouette (Rousseeuw, 1987)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.methods import cluster
from imgcluster.cluster.search import assign, squared_distances
from imgcluster.cluster.summary import Curve
from imgcluster.results import KChoice
from imgcluster.types import Clustering, Method

_SILHOUETTE_POINTS = 2000
_FIT_POINTS = 16000
# The clusters are distinct if one k lowers the error this many times more than the next two do.
_SHARP_BEND = 3.0
_SEPARATE_SILHOUETTE = 0.5


def silhouette(
    distances: NDArray[np.float32], weights: NDArray[np.float64], labels: NDArray[np.int32]
) -> float:
    """Return the mean silhouette of points that each stand for ``weights`` equal ones."""
    used = np.flatnonzero(np.bincount(labels + 1)) - 1  # Noise is -1.
    labels = np.searchsorted(used, labels).astype(np.int32)
    if len(used) < 2:
        return float("nan")
    rows = np.arange(len(labels))
    members = np.zeros((len(used), len(labels)), np.float32)
    members[labels, rows] = weights
    sums, loads = members @ distances, np.bincount(labels, weights)
    peers = loads[labels] - 1
    within = sums[labels, rows] / np.maximum(peers, 1e-12)
    means = sums / loads[:, None]
    means[labels, rows] = np.inf
    outside = means.min(0)
    scores = (outside - within) / np.maximum(np.maximum(within, outside), 1e-30)
    return float(np.average(np.where(peers > 0, scores, 0), weights=weights))


def elbow(errors: NDArray[np.float64]) -> int:
    """Return the k, counted from 1, whose RMS error lies farthest below the curve's chord."""
    rms = np.sqrt(errors)
    return 1 + int(np.argmax(np.linspace(rms[0], rms[-1], len(rms)) - rms))


def _sharpest_bend(errors: NDArray[np.float64], scores: NDArray[np.float64]) -> int | None:
    gains = np.log(errors[:-1] / errors[1:])  # of k = 2, 3, ...
    bends = [
        (gains[k - 2] / max(gains[k - 1 : k + 1].max(), 1e-9), k)
        for k in range(2, len(errors))
        if scores[k - 1] >= _SEPARATE_SILHOUETTE
    ]
    sharpness, k = max(bends, default=(0, 0))
    return k if sharpness >= _SHARP_BEND else None


def choose(
    curve: Curve, max_k: int, method: Method, fit_k: Callable[[int], Clustering] | None = None
) -> KChoice:
    """Fit every k up to ``max_k``, or until no error is left: by ``fit_k``, or else the method."""
    curve = Curve(curve.thinned(_FIT_POINTS))
    summary, sample = curve.summary, curve.thinned(_SILHOUETTE_POINTS)
    distances = np.sqrt(squared_distances(sample.points, sample.points))
    counts = sample.weights / min(1.0, sample.weights.min())
    sse, scores = [], []
    for k in range(1, min(max_k, len(summary)) + 1):
        fit = fit_k(k) if fit_k else cluster(curve, k, method)
        sse.append(float((assign(summary.points, fit)[1] * summary.weights).sum()))
        scores.append(silhouette(distances, counts, assign(sample.points, fit)[0]))
        if not sse[-1]:
            break
    errors, silhouettes = np.array(sse), np.array(scores)
    exact = len(errors) if not errors[-1] else None
    knee = exact or _sharpest_bend(errors, silhouettes) or elbow(errors)
    return KChoice(knee, np.arange(1, len(errors) + 1), errors, silhouettes)
