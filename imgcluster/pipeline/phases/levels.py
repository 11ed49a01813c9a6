"""From a sample to the centres of its classes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.methods import cluster
from imgcluster.cluster.search import nearest
from imgcluster.cluster.summary import Curve, distinct, joined, label_means
from imgcluster.pipeline.phases.sample import CRISP, SIZE_POWER, Sample
from imgcluster.types import Method, Summary

Array = NDArray[np.float64]

_TRIAL_POINTS = 500


def grouped(levels: Summary, k: int, method: Method) -> tuple[Array, NDArray[np.int32]]:
    """Put encoded levels into k classes at most; return their centres and each level's class."""
    if len(levels) <= k:
        return levels.points.astype(np.float64), np.arange(len(levels), dtype=np.int32)
    centers = cluster(Curve(Summary(levels.points, levels.weights**SIZE_POWER)), k, method).centers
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
    is_narrow &= sample.is_sure
    fixed = encode((modes.centers * sample.noise)[is_apart & is_narrow][: k - 1]).astype(np.float64)
    values = joined([sample.flats, sample.others])
    if sample.is_even and 1 < len(modes) < k:  # Only noise varies within a level, so none is cut.
        fixed, values = encode(modes.centers * sample.noise).astype(np.float64), sample.others
    points = Summary(encode(values.points), values.weights)
    some = points.take(np.arange(0, len(points), len(points) // _TRIAL_POINTS + 1))
    if len(distinct(some)) <= max(k, len(some) / 2):  # Otherwise, pooling costs more than it saves.
        points = distinct(points)
    if len(points) <= k:
        return fixed if len(fixed) == len(modes) else points.points.astype(np.float64)
    return cluster(Curve(points), k, method, fixed).centers
