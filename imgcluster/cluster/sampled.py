"""Methods that scikit-learn runs on a capped sample. Other points follow their nearest sample."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.lloyd import Centers
from imgcluster.cluster.reachability import valley_labels
from imgcluster.cluster.search import nearest, squared_distances
from imgcluster.cluster.summary import Curve, distinct, label_means
from imgcluster.errors import InputError, import_extra
from imgcluster.parallel import chunks
from imgcluster.types import NO_LABEL, Clustering, Method, Summary

_SAMPLE_POINTS = 4000  # Drawn by weight, these cost under 2% in error.
_OPTICS_POINTS = 2000  # scikit-learn's OPTICS takes a Python step for each.
_MIN_SHARE = 0.005
# Radii to try, widest first: each makes this share of the weight dense enough to seed a cluster.
_CORE_SHARES = (0.97, 0.93, 0.88, 0.82, 0.75, 0.68, 0.6, 0.5)
_FEW_POINTS = 32  # No density can be estimated from fewer.
_OPTICS_NEIGHBORS = 20  # Densities from fewer are so noisy that they split clusters.
_MIN_VALLEY = 5


Start = Callable[[], Centers]
# Each method takes the module sklearn.cluster, the points, k, a source of starts and the settings.
SampledMethod = Callable[[Any, Curve, int, Start, Method], Clustering]


def run_in_sklearn(
    fit: SampledMethod, curve: Curve, k: int, start: Start, method: Method
) -> Clustering:
    library = import_extra("sklearn.cluster", "sklearn", f"--method {method.name}")
    from threadpoolctl import threadpool_limits

    # One thread keeps the result the same on any number of cores.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return fit(library, curve, k, start, method)


def gmm(library: Any, curve: Curve, k: int, start: Start, method: Method) -> Clustering:
    return _k_clusters(curve, k, method, lambda points: _mixture(points, start, method))


def agnes(library: Any, curve: Curve, k: int, start: Start, method: Method) -> Clustering:
    return _k_clusters(curve, k, method, library.AgglomerativeClustering(k).fit_predict)


def spectral(library: Any, curve: Curve, k: int, start: Start, method: Method) -> Clustering:
    def label(points: NDArray[np.float64]) -> Any:
        return library.SpectralClustering(
            k,
            affinity="nearest_neighbors",
            n_neighbors=min(15, max(2, len(points) // k)),
            assign_labels="cluster_qr",
            random_state=method.seed,
        ).fit_predict(points)

    # Copies of a point would be each other's only neighbours.
    return _k_clusters(curve, k, method, label, without_copies=True)


def dbscan(library: Any, curve: Curve, k: int, start: Start, method: Method) -> Clustering:
    sample = distinct(curve.thinned(_SAMPLE_POINTS))
    return _labelled(sample, _dbscan(library, sample, method))


def optics(library: Any, curve: Curve, k: int, start: Start, method: Method) -> Clustering:
    sample = _drawn(curve.summary, _OPTICS_POINTS, method.seed)
    return _labelled(sample, _optics(library, sample, method))


def _k_clusters(
    curve: Curve,
    k: int,
    method: Method,
    label: Callable[[NDArray[np.float64]], Any],
    without_copies: bool = False,
) -> Clustering:
    """Label a sample drawn by weight. With ``k`` distinct points or fewer, each is a cluster."""
    sample = _drawn(curve.summary, max(_SAMPLE_POINTS, 2 * k), method.seed)
    unique = distinct(sample)
    if len(unique) <= k:
        return _labelled(unique, np.arange(len(unique)))
    if without_copies:
        sample = unique
    return _labelled(sample, label(sample.points.astype(np.float64)))


def _drawn(summary: Summary, size: int, seed: int) -> Summary:
    """Return points of equal weight: all of a small data set, or else a draw."""
    weights = summary.weights
    if weights.sum() <= size and (weights % 1 == 0).all():
        rows = np.repeat(np.arange(len(summary)), weights.astype(int))
    elif len(summary) <= size and np.ptp(weights) == 0:
        rows = np.arange(len(summary))
    else:
        rows = summary.draw(size, np.random.default_rng(seed))
    return Summary(summary.points[rows], np.full(len(rows), weights.sum() / len(rows)))


def _labelled(sample: Summary, labels: NDArray[Any]) -> Clustering:
    members = np.flatnonzero(labels >= 0)
    if not len(members):
        raise InputError(
            "no point is dense enough to start a cluster; raise --eps or lower --min-share"
        )
    used, renumbered = np.unique(labels[members], return_inverse=True)
    labels = np.full(len(sample), NO_LABEL, np.int32)
    labels[members] = renumbered
    centers = label_means(sample.take(members), labels[members], len(used)).points
    return Clustering(centers, samples=sample.points.astype(np.float64), sample_labels=labels)


def _mixture(points: NDArray[np.float64], start: Start, method: Method) -> Any:
    from sklearn.mixture import GaussianMixture

    def fitted(means: Centers) -> Any:
        members = squared_distances(points, means).argmin(0)
        spread = np.square(points - means[members]).mean() + 1e-6 * points.var()
        return GaussianMixture(
            len(means),
            tol=1e-3 if method.tol is None else method.tol,
            # Without a floor, a component collapses onto the clipped whites of a photo.
            reg_covar=0.01 * spread,
            max_iter=method.max_iter or 100,
            init_params="random_from_data",  # Cheap, and overridden below.
            weights_init=(np.bincount(members, minlength=len(means)) + 1)
            / (len(points) + len(means)),
            means_init=means,
            precisions_init=np.tile(np.eye(points.shape[1]) / spread, (len(means), 1, 1)),
            random_state=method.seed,
        ).fit(points)

    mixtures = (fitted(start()) for _ in range(method.restarts))
    return max(mixtures, key=lambda mixture: mixture.lower_bound_).predict(points)


def _min_share(sample: Summary, method: Method) -> float:
    return method.min_share or min(
        0.5, max(_MIN_SHARE, 5 / sample.weights.sum(), 1 / len(sample) / 8)
    )


def _dbscan(library: Any, sample: Summary, method: Method) -> NDArray[Any]:
    share = _min_share(sample, method)
    weights = sample.weights / (share * sample.weights.sum()) * (1 + 1e-9)

    def at(radius: float) -> Any:
        return library.DBSCAN(radius, min_samples=1).fit_predict(sample.points, None, weights)

    if method.eps:
        return np.asarray(at(method.eps))
    return np.arange(len(sample)) if len(sample) <= _FEW_POINTS else _best_radius(at, sample, share)


def _optics(library: Any, sample: Summary, method: Method) -> NDArray[Any]:
    unique = distinct(sample)
    rows = nearest(sample.points, unique.points)[0]
    if len(sample) < 2 or (len(unique) <= _FEW_POINTS and not method.eps):
        return rows
    share = _min_share(sample, method)
    neighbors = min(len(sample), max(2, round(share * len(sample))))
    if not (method.min_share or method.eps):
        neighbors = max(neighbors, min(_OPTICS_NEIGHBORS, len(sample) // 12))
    found = library.OPTICS(
        min_samples=neighbors,
        cluster_method="dbscan",
        eps=method.eps or np.inf,
        algorithm="kd_tree",
    ).fit(sample.points.astype(np.float64))
    if method.eps:
        return np.asarray(found.labels_)
    # Copies of a point are no distance apart, and would be a valley of infinite density.
    reachability = np.maximum(found.reachability_, _core_distances(unique, share)[rows] + 1e-30)
    labels = np.empty(len(sample), np.int32)
    labels[found.ordering_] = valley_labels(
        reachability[found.ordering_], max(neighbors, _MIN_VALLEY), sample.points.shape[1]
    )
    return labels


def _best_radius(labels_at: Callable[[float], Any], sample: Summary, share: float) -> NDArray[Any]:
    """Shrink the radius until no cluster holds most of the weight; failing that, split best."""
    reaches = _core_distances(sample, share)
    outcomes = []
    for radius in np.quantile(reaches, _CORE_SHARES, weights=sample.weights, method="inverted_cdf"):
        labels = np.asarray(labels_at(max(float(radius) * 1.001, 1e-30)))
        shares = np.bincount(labels + 1, sample.weights)[1:] / sample.weights.sum()
        beside_largest = shares.sum() - shares.max(initial=0)
        if beside_largest >= 0.2:
            return labels
        outcomes.append((beside_largest - (1 - shares.sum()) / 4, labels))
    return max(outcomes, key=lambda outcome: outcome[0])[1]


def _core_distances(summary: Summary, share: float) -> NDArray[np.float64]:
    """Return how far each point must reach to gather ``share`` of the weight."""
    reaches = np.empty(len(summary))
    # A few neighbours at least, or each whole level of an 8-bit image would be its own cluster.
    fewest = min(2 * summary.points.shape[1] + 2, 8)
    for part in chunks(len(summary), len(summary), scale=4):
        table = squared_distances(summary.points, summary.points[part])
        order = np.argsort(table)
        gathered = np.cumsum(summary.weights[order], axis=1) >= share * summary.weights.sum()
        rows = np.arange(len(table))
        reaches[part] = table[rows, order[rows, np.maximum(gathered.argmax(1), fewest)]]
    return np.sqrt(reaches)
