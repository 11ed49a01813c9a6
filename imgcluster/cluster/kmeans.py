"""K-Means and its mini-batch form."""

from functools import partial
from typing import NamedTuple

import numpy as np

from imgcluster.cluster.lloyd import (
    Centers,
    Pass,
    Sweep,
    anneal,
    descend,
    iterate,
    move,
    snap,
    stopping,
)
from imgcluster.cluster.search import squared_distances
from imgcluster.cluster.splitting import MANY_CENTERS
from imgcluster.cluster.summary import MOST_AVERAGED_AXES, Curve, label_sums
from imgcluster.types import Clustering, Method, Summary


class _Schedule(NamedTuple):
    """Passes over ever finer summaries, whose sizes are in points for each centre."""

    size: int
    passes: int
    snapping: int = 0  # further passes, if the centres are to be rounded
    annealing: tuple[tuple[int, int, float, float], ...] = ()  # size, passes, first and last shake


# From benchmarks/error.py; each is a thorough schedule and a fast one. Trading finds the best
# places for few centres. Many centres in a dense cloud also gain from packing closely.
_FEW_CENTERS = _Schedule(1200, 7), _Schedule(130, 4)
_SPARSE = _Schedule(700, 16), _Schedule(130, 6)
_DENSE = _Schedule(1000, 3, 3, ((90, 30, 0.32, 0.18), (250, 12, 0.18, 0))), _Schedule(130, 8, 2)
_LEAST_SIZE = 2000
_DENSE_POINTS = 30  # for each centre; with fewer, a shake only knocks it off its points
_SMALL_SUMMARY = 1000
_BATCH_POINTS = 1024


def _schedule(summary: Summary, k: int, method: Method) -> _Schedule:
    is_dense = len(summary) > _DENSE_POINTS * k and summary.points.shape[1] <= MOST_AVERAGED_AXES
    thorough, fast = _FEW_CENTERS if k <= MANY_CENTERS else _DENSE if is_dense else _SPARSE
    return fast if method.is_fast else thorough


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
    k, schedule = len(centers), _schedule(curve.summary, len(centers), method)
    for size, passes, first, last in schedule.annealing:
        shakes = [first + (last - first) * turn / passes for turn in range(passes)]
        centers = anneal(Sweep(curve.coarsened(size * k)), centers, locked, shakes)
    sweep = Sweep(curve.coarsened(_LEAST_SIZE + schedule.size * k))
    centers, found, history = descend(sweep, centers, locked, schedule.passes)
    move(centers, found, locked)
    if method.is_rounded and schedule.snapping:
        centers = snap(sweep, centers, locked, schedule.snapping)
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
        move(centers, found._replace(sums=label_sums(found.summary, labels, len(centers))))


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
