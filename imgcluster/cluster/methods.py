"""One way into every clustering method."""

from itertools import count

import numpy as np

from imgcluster.cluster import seeding
from imgcluster.cluster.fuzzy import fuzzy
from imgcluster.cluster.kmeans import kmeans, minibatch
from imgcluster.cluster.lloyd import Centers, Sweep
from imgcluster.cluster.robust import core, medians, medoids
from imgcluster.cluster.search import nearest
from imgcluster.cluster.summary import Curve
from imgcluster.types import Clustering, Method

_OWN = {
    "kmeans": kmeans,
    "minibatch": minibatch,
    "medians": medians,
    "medoids": medoids,
    "fuzzy": fuzzy,
}


def coarse_size(k: int) -> int:
    """How many points suffice to find where ``k`` centres belong (benchmarks/peers.py)."""
    return 1800 + 20 * min(k, 512) + 4 * k


def cluster(curve: Curve, k: int, method: Method, fixed: Centers | None = None) -> Clustering:
    """Cluster float32 points around at most ``k`` centres, of which ``fixed`` come first."""
    if fixed is None:
        fixed = np.empty((0, curve.summary.points.shape[1]))
    is_random = isinstance(method.init, str) and method.init != "split"
    size = coarse_size(k) + (0 if method.is_hurried else 3000)
    sweep = Sweep(curve.thinned(3 * size) if is_random else curve.coarsened(size))
    attempts = count()

    def start() -> Centers:
        return seeding.start(sweep, k, fixed, method, next(attempts))

    if method.name not in _OWN:
        from imgcluster.cluster import sampled

        return sampled.fit(curve, k, start, method)
    starts = [start() for _ in range(method.restarts)]
    if method.name == "medians" and isinstance(method.init, str) and not is_random:
        # Splitting minimises squares, so it hands centres to outliers that medians would ignore.
        inner = seeding.start(Sweep(core(sweep.summary)), k, fixed, method, 0)
        starts += [inner] if len(inner) == len(starts[0]) else []
    fits = [_OWN[method.name](curve, centers, len(fixed), method) for centers in starts]
    return fits[0] if len(fits) == 1 else min(fits, key=lambda fit: _cost(curve, fit, method))


def _cost(curve: Curve, fit: Clustering, method: Method) -> float:
    gaps = nearest(curve.summary.points, fit.centers, fit.manhattan)[1]
    return float(
        ((np.sqrt(gaps) if method.name == "medoids" else gaps) * curve.summary.weights).sum()
    )
