"""Clusters in a metric that is learned with them.

Among many features, most vary as much within a class as between classes. The search starts on the
axes that vary least between neighbours (Switzer and Green's maximum autocorrelation factors), then
alternates between labelling and Fisher's discriminant.
"""

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.methods import cluster
from imgcluster.cluster.search import nearest
from imgcluster.cluster.summary import Curve
from imgcluster.frozen import frozen
from imgcluster.types import Method, Summary

Array = NDArray[np.float64]

_ROUNDS = 4


@frozen()
class Discriminant:
    """Centres in a space in which every class has a variance of about 1 on every axis."""

    axes: Array  # (d, m): from features to that space
    centers: Array  # (k, m)
    labels: NDArray[np.int32]  # of the points that were fitted
    pairs: Array  # (k, k): how often a point and its neighbour have each two labels; they sum to 1

    @property
    def least_gap(self) -> float:
        gaps = np.linalg.norm(self.centers[:, None] - self.centers, axis=2)
        return float(gaps[np.triu_indices(len(gaps), 1)].min(initial=np.inf))

    @property
    def coherences(self) -> Array:
        """For each class, how often a neighbour shares it: 0 by chance, and 1 always."""
        shares = self.pairs.sum(1)
        return np.asarray((np.diag(self.pairs) / shares - shares) / np.maximum(1 - shares, 1e-9))


def _whitening(covariance: Array) -> Array:
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


class Discriminator:
    """Finds classes among centred points, each of which comes with a neighbour.

    ``within`` is a guess at the covariance within classes, and ``floor`` a covariance that never
    tells classes apart.
    """

    def __init__(self, summary: Summary, neighbors: Array, within: Array, floor: Array) -> None:
        self._points, self._neighbors = summary.points, neighbors
        self._weights = summary.weights / summary.weights.sum()
        moments = (self._points.T * self._weights) @ self._points
        self._moments = moments + floor
        whitening = _whitening(within + floor)
        variances, axes = np.linalg.eigh(whitening.T @ moments @ whitening)
        self.factors = self._points @ whitening @ axes[:, ::-1]  # the most telling first
        self._variances = np.maximum(variances[::-1], 1)

    def _refined(self, labels: NDArray[np.int32]) -> Discriminant:
        for _ in range(_ROUNDS):
            labels = (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]
            fitted, shares = labels, np.bincount(labels, self._weights)
            members = (labels == np.arange(len(shares))[:, None]) * self._weights
            means = members @ self._points / shares[:, None]
            whitening = _whitening(self._moments - (means.T * shares) @ means)
            span = np.linalg.svd((means - means[0]) @ whitening, full_matrices=False)[2]
            axes = whitening @ span[: max(len(means) - 1, 1)].T
            labels = nearest(self._points @ axes, means @ axes)[0]
        k, beside = len(means), nearest(self._neighbors @ axes, means @ axes)[0]
        pairs = np.bincount(fitted * k + beside, self._weights, k * k).reshape(k, k)
        return Discriminant(axes, means @ axes, fitted, (pairs + pairs.T) / 2)

    def _without_weakest(self, fit: Discriminant) -> Discriminant:
        """Drop the least coherent class: a border, or part of a texture that has two looks."""
        centers = np.delete(fit.centers, fit.coherences.argmin(), axis=0)
        return self._refined(nearest(self._points @ fit.axes, centers)[0])

    def fit(self, k: int, seed: int) -> Discriminant:
        """Return at most ``k`` classes: of several starts, those that neighbours share most."""
        fits = []
        for count, width, power in ((k, k - 1, 0.5), (k + 1, k, 0.5), (k + 2, k + 1, 0.25)):
            points = (self.factors / self._variances**power)[:, : max(width, 1)].astype(np.float32)
            curve = Curve(Summary(points, self._weights))
            centers = cluster(curve, count, Method(seed=seed, is_fast=True)).centers
            fit = self._refined(nearest(points, centers)[0])
            while len(fit.centers) > k:
                fit = self._without_weakest(fit)
            fits.append(fit)
        return max(fits, key=lambda fit: fit.coherences.sum() + len(fit.centers))
