"""`cluster_points` and `pixel_features`."""

from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgcluster.api.class_fit import cluster_count, encoded_method, encoded_survey, in_file_units
from imgcluster.api.classifying import class_points
from imgcluster.api.keywords import FeatureKeywords, ImageLike, K, PointKeywords
from imgcluster.api.options import settle
from imgcluster.api.surveying import read, survey
from imgcluster.api.table import Table
from imgcluster.cluster.lloyd import Sweep, iterate, move, stopping
from imgcluster.cluster.methods import cluster
from imgcluster.cluster.splitting import OVER_RELAXATION
from imgcluster.cluster.summary import SUMMARY_POINTS, Curve
from imgcluster.features.bands import encode, make_encoding
from imgcluster.features.display import visible
from imgcluster.parallel import chunks, thread_map
from imgcluster.results import Clusters
from imgcluster.types import Clustering, Encoding, Method, Summary

_CREEP_PASSES = 100
_POLISH_PASSES = 10  # at most, over all points, after the fit on their summary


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
    summary = table.summary(max(SUMMARY_POINTS, 8 * (settled.k or 1)))
    encoding = make_encoding(summary, standardize=settled.standardize)
    curve = Curve(Summary(encode(summary.points, encoding), summary.weights))
    method = encoded_method("points", settled.method, encoding)
    k = cluster_count(curve, method, settled)
    if method.name == "kmeans" and not table.is_whole:
        fit = _kmeans_on_all(table, encoding, curve, k, method)
    else:
        fit = cluster(curve, k, method)
    found = table.labelled(fit, encoding, method.fuzziness if settled.memberships else None)
    centers, history = in_file_units(fit, method, encoding, summary, curve)
    return replace(found, centers=centers, history=history or found.history)


def _kmeans_on_all(
    table: Table, encoding: Encoding, curve: Curve, k: int, method: Method
) -> Clustering:
    if isinstance(method.init, str):
        centers = cluster(curve, k, method).centers
        if method.init == "split" and method.max_iter is None and method.tol is None:
            # Without distinct clusters, centres creep for a long way; on the summary that is cheap.
            creep = partial(move, relaxation=OVER_RELAXATION)
            limits = stopping(curve.summary, method, _CREEP_PASSES, 1e-5)
            centers = iterate(Sweep(curve.summary), centers, *limits, creep).centers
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
