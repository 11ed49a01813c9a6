"""K-Means and its mini-batch form."""

from dataclasses import replace
from functools import partial

import numpy as np

from imgcluster.cluster.lloyd import Centers, Pass, Sweep, descend, iterate, move, stopping
from imgcluster.cluster.search import squared_distances
from imgcluster.cluster.splitting import MANY_CENTERS
from imgcluster.cluster.summary import Curve, label_sums
from imgcluster.types import Clustering, Method, Summary

# The default start is all but converged; later passes gain under 0.3% (benchmarks/peers.py).
_POLISH_PASSES, _FEW_CENTERS_PASSES, _FAST_PASSES = 16, 7, 5
_SMALL_SUMMARY = 1000
_BATCH_POINTS = 1024


def kmeans(curve: Curve, centers: Centers, locked: int, method: Method) -> Clustering:
    """Run Lloyd's algorithm: briefly after the default start, else plainly and to the end."""
    is_default = isinstance(method.init, str) and method.init == "split"
    if not is_default or method.max_iter or method.tol is not None:
        update = partial(move, locked=locked)
        return iterate(Sweep(curve.summary), centers, *stopping(curve.summary, method), update)
    if len(curve.summary) <= _SMALL_SUMMARY and len(centers) <= 32 and not method.is_fast:
        return iterate(
            Sweep(curve.summary), centers, 100, 0, partial(_move_or_trade, locked=locked)
        )
    k = len(centers)
    if method.is_fast:
        passes, size = _FAST_PASSES, 5000 + 300 * k
    else:
        passes, size = _POLISH_PASSES if k > MANY_CENTERS else _FEW_CENTERS_PASSES, 20000 + 480 * k
    centers, found, history = descend(Sweep(curve.coarsened(size)), centers, locked, passes)
    move(centers, found, locked)
    return Clustering(centers, history)


def _move_or_trade(centers: Centers, found: Pass, locked: int) -> None:
    """Take Lloyd's step or, once that stalls, Hartigan's: move the one point that gains most.

    With few points, moving one shifts both centres so much that joining a cluster other than the
    nearest can lower the error.
    """
    before = centers.copy()
    move(centers, found, locked)
    if locked or not found.sse or (centers != before).any():
        return
    weights, loads = found.summary.weights, found.sums[:, -1:]
    own = loads[found.labels, 0]
    saved = found.distances * own / np.where(own > weights, own - weights, np.inf)
    added = squared_distances(found.summary.points, centers) * loads / (loads + weights)
    added[found.labels, np.arange(len(weights))] = np.inf
    gains = weights * (saved - added.min(0))
    if gains.max() > 1e-6 * found.sse:
        labels = found.labels.copy()
        labels[gains.argmax()] = added[:, gains.argmax()].argmin()
        move(centers, replace(found, sums=label_sums(found.summary, labels, len(centers))))


def minibatch(curve: Curve, centers: Centers, locked: int, method: Method) -> Clustering:
    """Keep each centre the running mean of small batches drawn by weight (Sculley, 2010)."""
    summary, rng = curve.summary, np.random.default_rng(method.seed)
    size = max(_BATCH_POINTS, 8 * len(centers))
    weights = np.full(size, summary.weights.sum() / size)
    seen = np.zeros((len(centers), 1))

    def sweep(centers: Centers) -> Pass:
        return Sweep(Summary(summary.points[summary.draw(size, rng)], weights))(centers)

    def update(centers: Centers, found: Pass) -> None:
        sums, loads = found.sums[:, :-1], found.sums[:, -1:]
        seen[:] += loads
        centers[locked:] += ((sums - loads * centers) / np.maximum(seen, 1e-300))[locked:]

    return iterate(sweep, centers, *stopping(summary, method, 100), update)
