"""K-Means and its mini-batch form."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.lloyd import Centers, Pass, Sweep, iterate, move, stopping
from imgcluster.cluster.splitting import OVER_RELAXATION
from imgcluster.cluster.summary import Curve
from imgcluster.types import Clustering, Method, Summary

# The default start is all but converged; later passes gain under 0.1% (benchmarks/peers.py).
_POLISH_PASSES = 8
_SMALL_SUMMARY = 4000
_BATCH_POINTS = 1024


def kmeans(curve: Curve, centers: Centers, locked: int, method: Method) -> Clustering:
    """Run Lloyd's algorithm: briefly after the default start, else plainly and to the end."""
    is_default = isinstance(method.init, str) and method.init == "split"
    if not is_default or method.max_iter or method.tol is not None:
        update = partial(move, locked=locked)
        return iterate(Sweep(curve.summary), centers, *stopping(curve.summary, method), update)
    if len(curve.summary) <= _SMALL_SUMMARY and len(centers) <= 32:
        return iterate(Sweep(curve.summary), centers, 100, 0, partial(move, locked=locked))
    sweep = Sweep(curve.coarsened(5000 + 96 * len(centers)))
    steps = iter([OVER_RELAXATION] * (_POLISH_PASSES - 2) + [1.0, 1.0])

    def polish(centers: Centers, found: Pass) -> None:
        move(centers, found, locked, next(steps))

    return iterate(sweep, centers, _POLISH_PASSES, 0, polish)


def absorb(centers: Centers, seen: NDArray[np.float64], found: Pass, locked: int = 0) -> None:
    """Fold a batch into running means, of which ``seen`` holds the weights (Sculley, 2010)."""
    sums, weights = found.sums[:, :-1], found.sums[:, -1:]
    seen += weights[:, 0]
    steps = (sums - weights * centers) / np.maximum(seen, 1e-300)[:, None]
    centers[locked:] += steps[locked:]


def minibatch(curve: Curve, centers: Centers, locked: int, method: Method) -> Clustering:
    """Update the centres from small batches drawn by weight."""
    summary, rng = curve.summary, np.random.default_rng(method.seed)
    size = max(_BATCH_POINTS, 8 * len(centers))
    weights = np.full(size, summary.weights.sum() / size)
    seen = np.zeros(len(centers))

    def sweep(centers: Centers) -> Pass:
        return Sweep(Summary(summary.points[summary.draw(size, rng)], weights))(centers)

    def update(centers: Centers, found: Pass) -> None:
        absorb(centers, seen, found, locked)

    return iterate(sweep, centers, *stopping(summary, method, 100), update)
