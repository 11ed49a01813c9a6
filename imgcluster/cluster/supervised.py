"""Fitting classifiers to labelled points. ``benchmarks/examples.py classes`` set the constants."""

import numpy as np
from numpy.typing import NDArray

from imgcluster.classifier import Floats, Perceptron
from imgcluster.kernels import teaching as kernel

Labels = NDArray[np.int32]

_UNITS = 32  # The kernel is written for this many.
_BATCH = 192
_LEARNING_RATE = 0.03
_WEIGHT_DECAY = 1e-3
_RIDGE = 0.3
_SHARE_ROUNDS = 5


def balanced_draw(labels: Labels, count: int, rng: "np.random.Generator") -> NDArray[np.intp]:
    """Draw ``count`` rows in random order, equally many of each class that is present."""
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    rows = [rng.choice(members, -(-count // len(classes))) for members in classes]
    return rng.permutation(np.concatenate(rows))[:count]


def mahalanobis_distances(
    points: Floats, labels: Labels, is_fitted: NDArray[np.bool_], shrinkage: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the squared distances of (n, k) points from the class means, and of (k, k) means.

    Means and one covariance come from the flagged points, which must include every label.
    ``shrinkage`` times each axis's whole variance is added to that covariance.
    """
    scaled = (points - points.mean(0)) / np.maximum(points.std(0), 1e-6).astype(np.float64)
    means = np.array(
        [scaled[is_fitted & (labels == own)].mean(0) for own in range(labels.max() + 1)]
    )
    gaps = (scaled - means[labels])[is_fitted]
    within = gaps.T @ gaps / len(gaps) + shrinkage * np.eye(points.shape[1])
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    every, means = np.vstack([scaled, means]) @ whitening, means @ whitening
    table = np.square(every).sum(1)[:, None] - 2 * every @ means.T + np.square(means).sum(1)
    return table[: len(points)], table[len(points) :]


def fit_perceptron(points: Floats, labels: Labels, k: int, steps: int, seed: int) -> Perceptron:
    """Minimise cross-entropy with Adam (Kingma and Ba, 2015), on points in random order."""
    rng, axes = np.random.default_rng(seed), points.shape[1]
    mean, spread = points.mean(0), points.std(0)
    spread[spread == 0] = 1
    inputs = np.ones((len(points), axes + 1), np.float32)  # The last axis carries the biases.
    inputs[:, :-1] = (points - mean) / spread
    weights = rng.standard_normal((axes + 1 + k, _UNITS), np.float32) / np.float32(axes**0.5)
    weights[axes:] *= 0.3
    slope, momentum, power = (np.zeros_like(weights) for _ in range(3))
    scratch = np.empty((_BATCH, _UNITS), np.float32), np.empty(k, np.float32)
    for step, start in enumerate(rng.integers(max(len(points) - _BATCH, 1), size=steps), 1):
        batch = slice(start, start + _BATCH)
        kernel.gradient(inputs[batch], labels[batch], weights, *scratch, slope)
        slope += _WEIGHT_DECAY * _BATCH * weights
        momentum += 0.1 * (slope - momentum)
        power += 0.01 * (slope * slope - power)
        rate = _LEARNING_RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        weights -= rate * momentum / (np.sqrt(power) + 1e-6)
    hidden = np.ascontiguousarray(weights[:axes].T / spread)
    return Perceptron(hidden, weights[axes] - hidden @ mean, weights[axes + 1 :].copy())


def ridge_duals(gram: Floats, counts: NDArray[np.int64]) -> tuple[Floats, Floats]:
    """Regress each point's class shares on centred points with this Gram matrix.

    ``counts`` (n, k) holds each point's pixels by class. Returns (n, k) dual coefficients, and
    the (k,) intercepts.
    """
    totals = counts.sum(1)
    shares = counts / totals[:, None]
    system = gram + np.diag(_RIDGE * totals.mean() / totals)
    means = shares.mean(0)
    return np.linalg.solve(system, shares - means).astype(np.float32), means.astype(np.float32)


def softmax(scores: Floats) -> Floats:
    """Turn (n, k) log odds into probabilities."""
    odds = np.exp(scores - scores.max(1, keepdims=True))
    return np.asarray(odds / odds.sum(1, keepdims=True))


def log_shares(scores: Floats) -> Floats:
    """Estimate how common each class is among unlabelled points, from balanced (n, k) scores.

    People draw about as much on a rare class as on a common one, so strokes do not tell. This is
    the EM of Saerens, Latinne and Decaestecker, "Adjusting the Outputs of a Classifier" (2002).
    """
    bias = np.zeros(scores.shape[1], np.float32)
    for _ in range(_SHARE_ROUNDS if len(scores) else 0):
        bias = np.log(softmax(scores + bias).mean(0) + np.float32(0.002))
    return bias
