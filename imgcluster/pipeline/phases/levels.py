"""From a sample to the centres of its classes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.methods import cluster
from imgcluster.cluster.search import nearest
from imgcluster.cluster.summary import Curve, distinct, joined, label_means
from imgcluster.pipeline.phases.survey import CRISP, Sample
from imgcluster.types import Method, Summary

Array = NDArray[np.float64]

# When levels must share a class, a small one counts for more than its size (benchmarks/classes.py).
_SIZE_POWER = 2 / 3
_NEW_LEVEL = 0.25  # as a share of the least gap between those that are known


def known_levels(sample: Sample, k: int | None) -> Summary:
    """Return the levels of the flats, and of the thin features that are sure or that k asks for."""
    levels = Summary(sample.levels, sample.modes.weights)
    for candidates in (sample.thin, sample.faint) if k else (sample.thin,):
        for row in np.argsort(-candidates.weights, kind="stable"):
            if k and len(levels) >= k:
                break
            known, point = levels.points / sample.noise, candidates.points[row] / sample.noise
            gaps = np.linalg.norm(known[1:] - known[0], axis=1)
            least = _NEW_LEVEL * gaps.min() if len(gaps) else 0
            if np.linalg.norm(known - point, axis=1).min() > max(least, 4):
                levels = joined([levels, candidates.take([row])])
    return levels


def grouped(levels: Summary, k: int, method: Method) -> tuple[Array, NDArray[np.int32]]:
    """Put encoded levels into k classes at most; return their centres and each level's class."""
    if len(levels) <= k:
        return levels.points.astype(np.float64), np.arange(len(levels), dtype=np.int32)
    centers = cluster(Curve(Summary(levels.points, levels.weights**_SIZE_POWER)), k, method).centers
    labels = np.unique(nearest(levels.points, centers)[0], return_inverse=True)[1].astype(np.int32)
    return label_means(levels, labels, labels.max() + 1).points, labels


def divided(
    sample: Sample, k: int, method: Method, encode: Callable[[NDArray[Any]], NDArray[np.float32]]
) -> Array:
    """Return k encoded centres for a sample with fewer levels: K-Means cuts up what is broad.

    A mode that stands well apart from all others keeps its centre, however small it is.
    """
    modes = sample.modes
    is_apart = modes.separations() >= CRISP
    is_narrow = np.linalg.norm(modes.spreads, axis=1) < modes.gaps().min(1) / 12
    fixed = encode(sample.levels[is_apart & is_narrow][: k - 1]).astype(np.float64)
    values = joined([sample.flats, sample.others])
    if sample.is_even and len(modes) > 1:  # Only noise varies within a level, so none is cut.
        fixed, values = encode(sample.levels).astype(np.float64), sample.others
    points = distinct(Summary(encode(values.points), values.weights))
    if len(points) <= k:
        return fixed if len(fixed) == len(modes) else points.points.astype(np.float64)
    return cluster(Curve(points), k, method, fixed).centers
