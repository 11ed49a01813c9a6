"""Clustering an array of points: fitted on a summary, then polished on every row."""

from dataclasses import replace
from functools import partial

from numpy.typing import ArrayLike

from imgcluster.cluster.lloyd import Sweep, iterate, move, stopping
from imgcluster.cluster.methods import cluster
from imgcluster.cluster.splitting import OVER_RELAXATION
from imgcluster.cluster.summary import SUMMARY_POINTS, Curve
from imgcluster.features.bands import encode, make_encoding
from imgcluster.options.table import Options
from imgcluster.pipeline.fit.classes import cluster_count, encoded_method, in_file_units
from imgcluster.pipeline.points.chunked import ChunkedPoints
from imgcluster.results import Clusters
from imgcluster.types import Clustering, Encoding, Method, Summary

_DRIFT_PASSES = 100
_POLISH_PASSES = 10  # at most, over all points, after the fit on their summary


def fit_points(points: ArrayLike, weights: ArrayLike | None, options: Options) -> Clusters:
    rows = ChunkedPoints(points, weights, options.jobs)
    summary = rows.summary(max(SUMMARY_POINTS, 8 * (options.k or 1)))
    encoding = make_encoding(summary, standardize=options.standardize)
    curve = Curve(Summary(encode(summary.points, encoding), summary.weights))
    method = encoded_method("points", options.fitting, encoding)
    k = cluster_count(curve, method, options)
    if method.traits.is_lloyd and not rows.is_whole:
        fit = _kmeans_on_all(rows, encoding, curve, k, method)
    else:
        fit = cluster(curve, k, method)
    found = rows.labelled(fit, encoding, method.fuzziness if options.memberships else None)
    centers, history = in_file_units(fit, method, encoding, summary, curve)
    return replace(found, centers=centers, history=history or found.history)


def _kmeans_on_all(
    rows: ChunkedPoints, encoding: Encoding, curve: Curve, k: int, method: Method
) -> Clustering:
    if isinstance(method.init, str):
        centers = cluster(curve, k, method).centers
        if method.init == "split" and method.max_iter is None and method.tol is None:
            # Without distinct clusters, the centres keep drifting for many passes. Those are
            # cheap on the summary.
            drift = partial(move, relaxation=OVER_RELAXATION)
            limits = stopping(curve.summary, method, _DRIFT_PASSES, 1e-5)
            centers = iterate(Sweep(curve.summary), centers, *limits, drift).centers
        limits = stopping(curve.summary, replace(method, max_iter=None), _POLISH_PASSES)
    else:
        centers, limits = method.init, stopping(curve.summary, method)
    return iterate(lambda centers: rows.sweep(encoding, centers), centers, *limits, move)
