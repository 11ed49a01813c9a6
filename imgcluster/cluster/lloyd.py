"""Lloyd's algorithm on weighted points, whole or in chunks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.search import Tiles
from imgcluster.cluster.summary import label_sums
from imgcluster.kernels import lloyd as kernel
from imgcluster.types import Clustering, Method, Summary

Centers = NDArray[np.float64]

# Stepping past the mean converges in about half the passes; below 2 the error still only falls.
OVER_RELAXATION = 1.9
# A step and its momentum, from benchmarks/error.py. Steps converge while they are under
# 2 * (1 + momentum), but near that limit they amplify a shake.
_DESCENT_STEP, _ANNEALING_STEP = (2.6, 0.7), (2.0, 0.6)
_STALLED = 1e-6  # A smaller change in the error is rounding.


class Pass(NamedTuple):
    """What one assignment of the points found."""

    sums: NDArray[np.float64]  # (k, d + 1): weighted coordinates, then weight
    sse: float
    summary: Summary  # the points, or at least the worst served of them
    labels: NDArray[np.int32]
    distances: NDArray[np.float32]

    def worst(self, count: int) -> NDArray[np.intp]:
        """Return the rows of up to ``count`` points that add most to the error."""
        costs = self.distances * self.summary.weights
        rows = np.argsort(-costs, kind="stable")[:count]
        return rows[costs[rows] > 0]


class Sweep:
    """A summary packed for many passes."""

    def __init__(self, summary: Summary, manhattan: bool = False) -> None:
        self.summary = summary
        self.manhattan = manhattan
        self.tiles = Tiles(summary.points)

    def __call__(self, centers: Centers) -> Pass:
        labels, distances = self.tiles.nearest(centers, self.manhattan)
        sums = label_sums(self.summary, labels, len(centers))
        sse = kernel.weighted_sum(distances, self.summary.weights)
        return Pass(sums, sse, self.summary, labels, distances)


def _refill(centers: Centers, found: Pass, locked: int) -> None:
    """Move the centres that have no points onto the worst-served ones."""
    empty = locked + np.flatnonzero(found.sums[locked:, -1] == 0)
    rows = found.worst(len(empty))
    centers[empty[: len(rows)]] = found.summary.points[rows]


def move(centers: Centers, found: Pass, locked: int = 0, relaxation: float = 1.0) -> None:
    """Move centres to (or past) their means."""
    if kernel.move(centers, found.sums, locked, relaxation):
        _refill(centers, found, locked)


def descend(
    sweep: Sweep, centers: Centers, locked: int, passes: int
) -> tuple[Centers, Pass, tuple[float, ...]]:
    """Return the best centres of several passes, their assignment, and the best error at each.

    Crowded centres drift the same way for many of Lloyd's steps, so these go past the mean and
    keep momentum (Polyak, 1964). That takes about a quarter of the passes.
    """
    velocity = np.zeros(centers.shape)
    best, best_found = centers, (found := sweep(centers))
    history = [found.sse]
    for _ in range(passes - 1):
        centers = centers.copy()
        if kernel.drift(centers, velocity, found.sums, locked, *_DESCENT_STEP, 0, 0):
            _refill(centers, found, locked)
        found = sweep(centers)
        if abs(found.sse - best_found.sse) <= _STALLED * found.sse:
            break
        if found.sse < best_found.sse:
            best, best_found = centers, found
        history.append(best_found.sse)
    return best.copy(), best_found, tuple(history)


def anneal(sweep: Sweep, centers: Centers, locked: int, shakes: Sequence[float]) -> Centers:
    """Make a pass for each of the ``shakes``, which are shares of a cluster's radius.

    Shaking lets crowded centres settle into a closer packing than descent alone finds: Zeger,
    Vaisey and Gersho, "Globally optimal vector quantizer design by stochastic relaxation" (1992).
    """
    centers, velocity = centers.copy(), np.zeros(centers.shape)
    for turn, shake in enumerate(shakes):
        found = sweep(centers)
        heat = shake**2 * found.sse / centers.size
        if kernel.drift(centers, velocity, found.sums, locked, *_ANNEALING_STEP, heat, turn):
            _refill(centers, found, locked)
    return centers


def snap(sweep: Sweep, centers: Centers, locked: int, passes: int) -> Centers:
    """Round coordinates a few at a time, the easiest first, so that the rest can make up for it."""
    centers = centers.copy()
    for turn in range(1, passes + 1):
        whole = np.rint(centers)
        is_held = np.abs(centers - whole) <= 0.5 * (turn / (passes + 1)) ** 0.6
        np.copyto(centers, whole, where=is_held)
        move(centers, sweep(centers), locked, OVER_RELAXATION)
        np.copyto(centers, whole, where=is_held)
    return centers


def iterate(
    sweep: Callable[[Centers], Pass],
    centers: Centers,
    max_iter: int,
    min_shift: float,
    update: Callable[[Centers, Pass], None],
) -> Clustering:
    """Assign and update until the centres' summed squared shift is at most ``min_shift``."""
    centers = centers.copy()
    history = []
    for _ in range(max_iter):
        found = sweep(centers)
        history.append(found.sse)
        before = centers.copy()
        update(centers, found)
        if np.square(centers - before).sum() <= min_shift:
            break
    return Clustering(centers, tuple(history))


def stopping(
    summary: Summary, method: Method, max_iter: int = 300, tol: float = 1e-4
) -> tuple[int, float]:
    """Return `iterate`'s limits. As in scikit-learn, a tolerance is a share of the variance."""
    sweep = Sweep(summary)
    sums = sweep(summary.points[:1].astype(np.float64)).sums
    variance = sweep(sums[:, :-1] / sums[:, -1:]).sse / sums[0, -1] / summary.points.shape[1]
    return method.max_iter or max_iter, variance * (tol if method.tol is None else method.tol)
