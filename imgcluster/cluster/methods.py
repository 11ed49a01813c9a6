"""One way into every clustering method."""

from importlib import import_module
from itertools import count

import numpy as np

from imgcluster.cluster import seeding
from imgcluster.cluster.lloyd import Centers, Sweep
from imgcluster.cluster.search import nearest
from imgcluster.cluster.summary import Curve
from imgcluster.types import Clustering, Method, Summary

_MERGED_CELLS = 5  # for each centre


def coarse_size(k: int) -> int:
    """How many points suffice to find where ``k`` centres belong (benchmarks/peers.py)."""
    return 1800 + 20 * min(k, 512) + 4 * k


def _start_points(curve: Curve, k: int, method: Method) -> Summary:
    """Return as few points as the start needs, since it is refined later (benchmarks/error.py)."""
    if isinstance(method.init, str) and method.init != "split":
        return curve.thinned(3 * coarse_size(k) + (-3000 if method.is_fast else 9000))
    if method.only_merges:
        return curve.coarsened(_MERGED_CELLS * k)
    return curve.coarsened((250 if method.is_fast else 1500) + 14 * min(k, 512) + 2 * k)


def cluster(curve: Curve, k: int, method: Method, fixed: Centers | None = None) -> Clustering:
    """Cluster float32 points around at most ``k`` centres, of which ``fixed`` come first."""
    if fixed is None:
        fixed = np.empty((0, curve.summary.points.shape[1]))
    sweep, attempts = Sweep(_start_points(curve, k, method)), count()

    def start() -> Centers:
        return seeding.start(sweep, k, fixed, method, next(attempts))

    module, name = method.traits.function.split(".")
    fit = getattr(import_module(f"imgcluster.cluster.{module}"), name)
    if method.traits.uses_sklearn:
        from imgcluster.cluster.sampled import run_in_sklearn

        return run_in_sklearn(fit, curve, k, start, method)
    starts = [start() for _ in range(method.restarts)]
    if method.traits.is_manhattan and isinstance(method.init, str) and method.init == "split":
        from imgcluster.cluster.robust import core

        # Splitting minimises squares, so it hands centres to outliers that medians would ignore.
        inner = seeding.start(Sweep(core(sweep.summary)), k, fixed, method, 0)
        starts += [inner] if len(inner) == len(starts[0]) else []
    fits: list[Clustering] = [fit(curve, centers, len(fixed), method) for centers in starts]
    return fits[0] if len(fits) == 1 else min(fits, key=lambda fit: _cost(curve, fit, method))


def _cost(curve: Curve, fit: Clustering, method: Method) -> float:
    gaps = nearest(curve.summary.points, fit.centers, fit.manhattan)[1]
    if method.traits.cost_power == 1 and not fit.manhattan:  # Euclidean gaps come squared.
        gaps = np.sqrt(gaps)
    return float((gaps * curve.summary.weights).sum())
