"""scikit-learn estimators on imgcluster's core. They need the ``sklearn`` extra."""

from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgcluster.api.cluster_points import cluster_points
from imgcluster.api.fit import fit
from imgcluster.api.quantize import quantize
from imgcluster.errors import InputError, import_extra
from imgcluster.methods import METHODS
from imgcluster.pipeline.load import each_image
from imgcluster.pipeline.points.prediction import Predictor, remembered
from imgcluster.results import Clusters
from imgcluster.transforms import Quantize
from imgcluster.types import Summary

import_extra("sklearn", "sklearn", "imgcluster.estimators")

from sklearn.base import (  # noqa: E402
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data  # noqa: E402

_FLOATS = [np.float64, np.float32]


def _seed(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


class _Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    _method = "kmeans"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | ArrayLike = "split",
        n_init: int | str = 1,
        max_iter: int | None = None,
        tol: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _jobs(self) -> int | None:
        return self.n_jobs if self.n_jobs and self.n_jobs > 0 else None

    def _own_options(self) -> dict[str, Any]:
        return {}

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of ``X``."""
        points = validate_data(self, X, dtype=_FLOATS)
        if len(points) < self.n_clusters:
            raise InputError(
                f"n_samples={len(points)} is under n_clusters={self.n_clusters}; lower it"
            )
        weights = _weights(sample_weight, len(points))
        self._adopt(self._cluster(points, weights), points.dtype)
        self._finish(points, weights)
        return self

    def _cluster(self, points: NDArray[Any], weights: NDArray[np.float64] | None) -> Clusters:
        return cluster_points(
            points,
            self.n_clusters,
            weights,
            method=self._method,
            init=self.init,
            restarts=int(self.n_init)
            if isinstance(self.init, str) and self.n_init != "auto"
            else None,
            max_iter=self.max_iter,
            tol=self.tol,
            seed=_seed(self.random_state),
            jobs=self._jobs,
            **self._own_options(),
        )

    def _adopt(self, found: Clusters, dtype: np.dtype[Any]) -> None:
        # With too few distinct rows, the spare centres repeat the last and stay empty.
        spare = self.n_clusters - len(found.centers)
        self.cluster_centers_ = np.pad(found.centers, [(0, spare), (0, 0)], "edge").astype(dtype)
        self.labels_, self.inertia_, self.n_iter_ = found.labels, found.sse, len(found.history)
        self._n_features_out = self.n_clusters

    def _finish(self, points: NDArray[Any], weights: NDArray[np.float64] | None) -> None:
        """Set what only this estimator has."""

    def _predictor(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Predictor:
        check_is_fitted(self)
        points = validate_data(self, X, dtype=_FLOATS, reset=False)
        return Predictor(
            points, _weights(sample_weight, len(points)), self.cluster_centers_, self._jobs
        )

    def predict(self, X: ArrayLike) -> NDArray[np.int32]:
        """Return the nearest centre of each row."""
        return self._predictor(X).nearest().labels

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """Return each row's distance from every centre."""
        return self._predictor(X).distances()

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the SSE of ``X``, negated so that more is better."""
        return -self._predictor(X, sample_weight).nearest().sse


def _weights(sample_weight: ArrayLike | None, count: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    return np.full(count, weights) if weights.ndim == 0 else weights


class KMeans(_Clusterer):
    """K-Means, with scikit-learn's parameters and fitted attributes.

    ``init`` may also be ``"split"`` (the default) or ``"farthest"``.

    >>> KMeans(2).fit([[0.0], [1.0], [10.0], [11.0]]).inertia_
    1.0
    """

    def _finish(self, points: NDArray[Any], weights: NDArray[np.float64] | None) -> None:
        loads = np.bincount(self.labels_, weights, self.n_clusters).astype(np.float64)
        self._seen = Summary(self.cluster_centers_, loads).take(np.flatnonzero(loads))

    def partial_fit(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit to one more batch; the earlier ones count through a bounded summary.

        Labels keep their meaning, unless a batch is so new that starting afresh fits far better.
        """
        is_first = not hasattr(self, "cluster_centers_")
        points = validate_data(self, X, dtype=_FLOATS, reset=is_first)
        weights = _weights(sample_weight, len(points))
        seen = remembered(None if is_first else self._seen, points, weights)
        found = self._cluster(seen.points, seen.weights)
        if not is_first:
            limits: Any = {"max_iter": self.max_iter, "tol": self.tol}
            warm = cluster_points(
                seen.points, None, seen.weights, init=self.cluster_centers_, **limits
            )
            found = warm if warm.sse <= 1.03 * found.sse else found
        self._adopt(found, points.dtype)
        batch = Predictor(points, weights, self.cluster_centers_, self._jobs).nearest()
        self.labels_, self.inertia_, self._seen = batch.labels, batch.sse, seen
        return self


class KMedoids(_Clusterer):
    """Centres that are rows of the data (``medoid_indices_``), with the least summed distance.

    ``inertia_`` is that sum, of distances that are not squared.

    >>> KMedoids(1).fit([[0.0], [1.0], [100.0]]).cluster_centers_.tolist()
    [[1.0]]
    """

    _method = "medoids"

    def _finish(self, points: NDArray[Any], weights: NDArray[np.float64] | None) -> None:
        gaps = np.hypot.reduce(
            np.subtract(points, self.cluster_centers_[self.labels_], dtype=float), axis=1, initial=0
        )
        self.inertia_ = float(gaps.sum() if weights is None else gaps @ weights)
        exact = np.flatnonzero(gaps == 0)[::-1]
        self.medoid_indices_ = np.full(self.n_clusters, exact[0])
        self.medoid_indices_[self.labels_[exact]] = exact


class FuzzyCMeans(_Clusterer):
    """Fuzzy C-Means with exponent ``m``; `predict_proba` gives the memberships.

    >>> FuzzyCMeans(2).fit([[0.0], [10.0]]).predict_proba([[5.0]]).tolist()
    [[0.5, 0.5]]
    """

    _method = "fuzzy"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float = 2.0,
        init: str | ArrayLike = "split",
        n_init: int | str = 1,
        max_iter: int | None = None,
        tol: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_clusters,
            init=init,
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.m = m

    def _own_options(self) -> dict[str, Any]:
        return {"fuzziness": self.m}

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return each row's membership of every cluster."""
        return self._predictor(X).memberships(self.m)


class ColorQuantizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Quantizes batches of images: an (n, h, w) or (n, h, w, channels) array, or a list.

    `fit` learns one palette (``model_``, ``palette_``) for all, unless ``shared=False`` gives each
    image its own. `transform` keeps the type, shape and dtype; a file becomes an array.

    >>> batch = np.random.default_rng(0).integers(256, size=(5, 8, 8, 3), dtype=np.uint8)
    >>> len(np.unique(ColorQuantizer(4).fit_transform(batch).reshape(-1, 3), axis=0))
    4
    """

    def __init__(
        self,
        n_colors: int = 8,
        *,
        shared: bool = True,
        space: str = "rgb",
        method: str = "kmeans",
        dither: str | None = None,
        channel_axis: int | None = None,
        value_range: tuple[float, float] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_colors = n_colors
        self.shared = shared
        self.space = space
        self.method = method
        self.dither = dither
        self.channel_axis = channel_axis
        self.value_range = value_range
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the palette."""
        layout: Any = {"channel_axis": self.channel_axis, "value_range": self.value_range}
        options: Any = {
            "space": self.space,
            "method": self.method,
            "seed": _seed(self.random_state),
        }
        traits = METHODS.get(self.method)  # An unknown name is refused below.
        k = None if traits and traits.finds_k else self.n_colors
        images = _batch(X)
        self.model_ = fit(images, k, **layout, **options) if self.shared else None
        self.palette_ = self.model_ and self.model_.palette
        source = {"model": self.model_} if self.shared else {"k": k, **options}
        self._options = {"dither": self.dither, **layout, **source}
        self._quantize = Quantize(**self._options)
        if self.dither and images:  # What cannot be dithered is refused now, not by `transform`.
            self._quantized(images[0])
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Learn the palette and return the quantized images, going through ``X`` only once."""
        images = X if isinstance(X, np.ndarray) else _batch(X)
        return self.fit(images).transform(images)

    def _quantized(self, image: Any) -> Any:
        if isinstance(image, np.ndarray) or hasattr(image, "getbands"):
            return self._quantize(image)
        if hasattr(image, "__array__") or isinstance(image, list):
            return self._quantize(np.asarray(image))
        return quantize(image, **self._options).to_array()

    def transform(self, X: Any) -> Any:
        """Return the quantized images."""
        check_is_fitted(self)
        images = [self._quantized(image) for image in _batch(X)]
        return np.stack(images) if isinstance(X, np.ndarray) and X.dtype != object else images


def _batch(images: Any) -> list[Any]:
    if isinstance(images, np.ndarray) and images.dtype != object and images.ndim not in (3, 4):
        raise InputError(
            f"shape {images.shape} is not a batch of images; give (n, h, w[, channels])"
        )
    return list(each_image(images if isinstance(images, str | PathLike) else iter(images)))
