"""`cluster_points` and `pixel_features`."""

from dataclasses import replace
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgcluster.api.classes import class_points, encoded_method, encoded_survey
from imgcluster.api.keywords import FeatureKeywords, ImageLike, K, PointKeywords
from imgcluster.api.options import Options, settle
from imgcluster.api.surveying import read, survey
from imgcluster.cluster.choosing import choose
from imgcluster.cluster.fuzzy import memberships
from imgcluster.cluster.lloyd import Centers, Pass, Sweep, iterate, move, stopping
from imgcluster.cluster.methods import cluster
from imgcluster.cluster.search import assign, nearest
from imgcluster.cluster.summary import SUMMARY_POINTS, Curve, bounded, joined
from imgcluster.errors import InputError
from imgcluster.features.bands import decode, encode, make_encoding
from imgcluster.features.display import visible
from imgcluster.parallel import chunks, lazy_thread_map, thread_map
from imgcluster.results import Clusters
from imgcluster.types import Clustering, Encoding, Method, Summary

_POLISH_PASSES = 2  # over all points, after the default fit on their summary


def cluster_points(
    points: ArrayLike,
    k: K = None,
    weights: ArrayLike | None = None,
    **options: Unpack[PointKeywords],
) -> Clusters:
    """Cluster the rows of an (n, d) array or memory map, reading it in chunks.

    A weight counts as that many copies of its row. There are fewer than ``k`` (8) centres only if
    there are fewer distinct rows. With centres as ``init``, K-Means is plain Lloyd on every row.

    >>> found = cluster_points([[0, 0], [0, 2], [9, 9], [9, 11]], 2)
    >>> sorted(found.centers.tolist()), found.sse
    ([[0.0, 1.0], [9.0, 10.0]], 4.0)
    """
    settled = settle("cluster_points", k, options)
    table = Table(points, weights, settled.jobs)
    summary = table.summary(settled.k or 1)
    encoding = make_encoding(summary, standardize=settled.standardize)
    curve = Curve(Summary(encode(summary.points, encoding), summary.weights))
    method = encoded_method("points", settled.method, encoding)
    k = choose(curve, settled.max_k, method).k if settled.chooses_k else settled.k or 1
    if method.name == "kmeans" and not table.is_whole:
        fit = _kmeans_on_all(table, encoding, curve, k, method)
    else:
        fit = cluster(curve, k, method)
    centers = decode(fit.centers, encoding)
    if method.name == "medoids":  # Decoding rounds; the rows themselves do not.
        rows = curve.order[nearest(fit.centers, curve.summary.points)[0]]
        centers = summary.points[rows].astype(float)
    return replace(table.labelled(fit, encoding, settled), centers=centers)


class Table:
    """Checked rows and weights, gone through in chunks."""

    def __init__(self, points: ArrayLike, weights: ArrayLike | None, jobs: int | None) -> None:
        try:
            self._points = np.asanyarray(points)
            self._weights = None if weights is None else np.asanyarray(weights)
        except ValueError:
            raise InputError("points: rows differ in length; give an (n, d) array") from None
        shape, self._jobs, self.is_whole = self._points.shape, jobs, True
        if len(shape) != 2 or not all(shape) or self._points.dtype.kind not in "buif":
            raise InputError(
                f"points: {shape} of {self._points.dtype} is not rows of numbers; give an (n, d) "
                "array, such as values.reshape(-1, 1)"
            )
        if self._weights is not None and self._weights.shape != shape[:1]:
            raise InputError(
                f"weights: shape {self._weights.shape}; give one for each of {shape[0]} rows"
            )
        self._parts = chunks(shape[0], 2 + shape[1] // 8)

    def _rows(self, part: slice) -> Summary:
        points = np.asarray(self._points[part])
        weights = np.ones(len(points)) if self._weights is None else self._weights[part]
        return Summary(points, np.ascontiguousarray(weights, np.float64))

    def summary(self, k: int) -> Summary:
        size = max(SUMMARY_POINTS, 8 * k)
        self.is_whole = len(self._points) <= size
        share = size if self.is_whole else max(4096, 2 * size // len(self._parts))

        def summarise(part: slice) -> Summary:
            rows = self._rows(part)
            if not np.isfinite(rows.points).all():
                raise InputError("points: some are NaN or infinite; drop or fill those rows")
            if not (rows.weights.min() >= 0 and np.isfinite(rows.weights.sum())):
                raise InputError("weights: some are negative, NaN or infinite; correct them")
            if not rows.weights.all():
                rows = rows.take(np.flatnonzero(rows.weights))
            return bounded(rows, share)

        held: list[Summary] = []
        for part in lazy_thread_map(summarise, self._parts, self._jobs):
            held.append(part)
            if sum(map(len, held)) > 4 * size:
                held = [bounded(joined(held), 2 * size)]
        if not sum(map(len, held)):
            raise InputError("weights: all are zero; give some weight to at least one row")
        return bounded(joined(held), size)

    def _encoded(self, part: slice, encoding: Encoding) -> Summary:
        rows = self._rows(part)
        return Summary(encode(rows.points, encoding), rows.weights)

    def sweep(self, encoding: Encoding, centers: Centers) -> Pass:
        """Assign every row. The result holds only the worst served, which reseed empty clusters."""

        def sweep_part(part: slice) -> tuple[NDArray[np.float64], float, Summary]:
            found = Sweep(self._encoded(part, encoding))(centers)
            empty = int((found.sums[:, -1] == 0).sum())
            return found.sums, found.sse, found.summary.take(found.worst(empty) if empty else [0])

        sums, sse, worst = np.zeros((len(centers), centers.shape[1] + 1)), 0.0, []
        for part_sums, part_sse, rows in lazy_thread_map(sweep_part, self._parts, self._jobs):
            sums, sse = sums + part_sums, sse + part_sse
            worst.append(rows)
        return replace(Sweep(joined(worst))(centers), sums=sums, sse=sse)

    def labelled(self, fit: Clustering, encoding: Encoding, options: Options) -> Clusters:
        labels = np.empty(len(self._points), np.int32)
        degrees = np.empty((len(labels), len(fit.centers) * options.memberships), np.float32)

        def fill(part: slice) -> float:
            rows = self._encoded(part, encoding)
            labels[part], distances = assign(rows.points, fit)
            if options.memberships:
                degrees[part] = memberships(rows.points, fit.centers, options.method.fuzziness).T
            return float((distances * rows.weights).sum(where=labels[part] >= 0))

        sse = sum(thread_map(fill, self._parts, self._jobs)) / encoding.unit**2
        power = 1 if options.method.name in ("medians", "medoids") else 2
        history = tuple(cost / encoding.unit**power for cost in fit.history) or (sse,)
        return Clusters(fit.centers, labels, sse, history, degrees if options.memberships else None)


def _kmeans_on_all(
    table: Table, encoding: Encoding, curve: Curve, k: int, method: Method
) -> Clustering:
    if isinstance(method.init, str):
        centers = cluster(curve, k, method).centers
        limits = stopping(curve.summary, replace(method, max_iter=None), _POLISH_PASSES)
    else:
        centers, limits = method.init, stopping(curve.summary, method)
    return iterate(lambda centers: table.sweep(encoding, centers), centers, *limits, move)


def pixel_features(
    image: ImageLike, spatial_weight: float = 0, **options: Unpack[FeatureKeywords]
) -> NDArray[np.float32]:
    """Return the (h * w, d) float32 vectors that `segment` clusters, in reading order.

    They are the image's bands in its own units (or in ``space``), then x and y if
    ``spatial_weight`` is not 0. At weight 1, the diagonal is as long as black is from white.
    Rows of clear and missing pixels are NaN.

    >>> pixel_features("images/photo.jpg", spatial_weight=1).shape[1]
    5
    """
    settled = settle("pixel_features", None, {"spatial_weight": spatial_weight or None, **options})
    picture = read(image, settled, may_stream=False)
    encoding, _ = encoded_survey(picture.name, survey(picture, settled, as_colors=False), settled)
    offset = encoding.offset if settled.standardize else np.zeros_like(encoding.offset)
    encoding = replace(encoding, offset=offset, scale=encoding.scale / encoding.unit)
    pixels = picture.pixels[:].reshape(-1, picture.pixels.shape[2])
    points = np.empty((len(pixels), len(offset)), np.float32)

    def fill(part: slice) -> None:
        points[part] = class_points(picture, encoding, pixels[part], part.start)
        if (shown := visible(picture, pixels[part])) is not None:
            points[part][~shown] = np.nan

    thread_map(fill, chunks(len(pixels)), settled.jobs)
    return points
