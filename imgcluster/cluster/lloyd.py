"""Lloyd's algorithm on weighted points, whole or in chunks."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.search import Tiles
from imgcluster.cluster.summary import label_sums
from imgcluster.frozen import frozen
from imgcluster.kernels import lloyd as kernel
from imgcluster.types import Clustering, Method, Summary

Centers = NDArray[np.float64]

# From benchmarks/peers.py. Steps converge while they are under 2 * (1 + momentum).
_STEP, _MOMENTUM = 2.6, 0.7
_STALLED = 1e-6  # A smaller change in the error is rounding.


@frozen()
class Pass:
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


def move(centers: Centers, found: Pass, locked: int = 0, relaxation: float = 1.0) -> None:
    """Move centres to (or past) their means, and empty ones onto the worst-served points."""
    if kernel.move(centers, found.sums, locked, relaxation):
        empty = locked + np.flatnonzero(found.sums[locked:, -1] == 0)
        rows = found.worst(len(empty))
        centers[empty[: len(rows)]] = found.summary.points[rows]


def descend(
    sweep: Sweep, centers: Centers, locked: int, passes: int
) -> tuple[Centers, Pass, tuple[float, ...]]:
    """Return the best centres of several passes, their assignment, and the best error at each.

    Crowded centres drift the same way for many of Lloyd's steps, so these go past the mean and
    keep momentum (Polyak, 1964). That takes about a quarter of the passes.
    """
    velocity = np.zeros_like(centers)
    best, best_found = centers, (found := sweep(centers))
    history = [found.sse]
    for _ in range(passes - 1):
        before, centers = centers, centers.copy()
        move(centers, found, locked, _STEP)
        centers += _MOMENTUM * velocity
        velocity = (centers - before) * (found.sums[:, -1:] > 0)  # A refill is a jump, not a step.
        found = sweep(centers)
        if abs(found.sse - best_found.sse) <= _STALLED * found.sse:
            break
        if found.sse < best_found.sse:
            best, best_found = centers, found
        history.append(best_found.sse)
    return best.copy(), best_found, tuple(history)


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
