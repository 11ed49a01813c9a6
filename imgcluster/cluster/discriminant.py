"""Clusters in a metric that is learned with them.

Among many features, most vary as much within a class as between classes. The search starts on the
axes that vary least between neighbours (Switzer and Green's maximum autocorrelation factors), then
alternates between labelling and Fisher's discriminant.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.methods import cluster
from imgcluster.cluster.search import nearest
from imgcluster.cluster.summary import Curve
from imgcluster.types import Method, Summary

Array = NDArray[np.float64]

_ROUNDS = 4
_SPARE_CLUSTERS = 2


@dataclass(frozen=True, eq=False)
class Discriminant:
    """Centres in a space in which every class has a variance of about 1 on every axis."""

    axes: Array  # (d, m): from features to that space
    centers: Array  # (k, m)
    labels: NDArray[np.int32]  # of the points that were fitted
    cost: float  # minus the mean log likelihood of those points and labels, but for a constant

    @property
    def least_gap(self) -> float:
        gaps = np.linalg.norm(self.centers[:, None] - self.centers, axis=2)
        return float(gaps[np.triu_indices(len(gaps), 1)].min(initial=np.inf))


def _whitening(covariance: Array) -> Array:
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def _refined(summary: Summary, labels: NDArray[np.int32], floor: Array) -> Discriminant:
    points, weights = summary.points, summary.weights / summary.weights.sum()
    moments = (points.T * weights) @ points
    for remaining in range(_ROUNDS, -1, -1):
        labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
        shares = np.bincount(labels, weights)
        means = ((labels == np.arange(len(shares))[:, None]) * weights) @ points / shares[:, None]
        whitening = _whitening(moments - (means.T * shares) @ means + floor)
        span = np.linalg.svd((means - means[0]) @ whitening, full_matrices=False)[2]
        axes = whitening @ span[: max(len(means) - 1, 1)].T
        if remaining:
            centers = means @ axes
            biases = np.log(shares) - np.square(centers).sum(1) / 2
            better = (points @ axes @ centers.T + biases).argmax(1)
            labels = better if len(np.unique(better)) == len(shares) else labels
    cost = -np.log(np.diag(whitening)).sum() - shares @ np.log(shares)
    return Discriminant(axes, means @ axes, labels, float(cost))


def _merged(fit: Discriminant, k: int) -> NDArray[np.int32]:
    """Join the closest clusters, whatever their sizes, until ``k`` are left."""
    groups = np.arange(len(fit.centers), dtype=np.int32)
    gaps = np.linalg.norm(fit.centers[:, None] - fit.centers, axis=2)
    for _ in range(len(groups) - k):
        apart = np.where(groups[:, None] == groups, np.inf, gaps)
        first, second = np.unravel_index(apart.argmin(), apart.shape)
        groups[groups == groups[second]] = groups[first]
    return groups[fit.labels]


def slow_factors(summary: Summary, within: Array) -> tuple[Array, Array]:
    """Return centred points on axes where ``within`` is 1, and their variances, largest first."""
    white = summary.points @ _whitening(within)
    variances, axes = np.linalg.eigh((white.T * summary.weights) @ white / summary.weights.sum())
    return white @ axes[:, ::-1], np.maximum(variances[::-1], 1)


def discriminate(summary: Summary, within: Array, floor: Array, k: int, seed: int) -> Discriminant:
    """Find at most ``k`` classes of centred points, given a guess at the covariance within them.

    ``floor`` is a covariance that never tells classes apart.
    """
    factors, variances = slow_factors(summary, within + floor)
    fits = []
    for count, width, power in ((k, k - 1, 0.5), (k, k + 1, 0.25), (k + _SPARE_CLUSTERS, k, 0.25)):
        points = (factors / variances**power)[:, : max(width, 1)].astype(np.float32)
        curve = Curve(Summary(points, summary.weights))
        centers = cluster(curve, count, Method(seed=seed, is_fast=True)).centers
        fit = _refined(summary, nearest(points, centers)[0], floor)
        fits.append(_refined(summary, _merged(fit, k), floor) if len(fit.centers) > k else fit)
    return min(fits, key=lambda fit: (-len(fit.centers), fit.cost))
