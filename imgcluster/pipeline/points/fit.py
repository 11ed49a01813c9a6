"""Clustering an array of points: fitted on a summary, then polished on every row."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from imgcluster.cluster.lloyd import OVER_RELAXATION, Sweep, iterate, move, stopping
from imgcluster.cluster.methods import cluster
from imgcluster.cluster.precision import Narrowing, narrowing, rounding_share, true_extents
from imgcluster.cluster.search import assign
from imgcluster.cluster.summary import SUMMARY_POINTS, Curve
from imgcluster.errors import InputError
from imgcluster.features.bands import encode, make_encoding
from imgcluster.options.table import Options
from imgcluster.pipeline.fit.classes import cluster_count, encoded_method, in_file_units
from imgcluster.pipeline.points.chunked import ChunkedPoints
from imgcluster.results import Clusters
from imgcluster.types import Clustering, Encoding, Method, Summary

_DRIFT_PASSES = 100
_POLISH_PASSES = 10  # at most, over all points, after the fit on their summary
_MOST_ROUNDING = 1e-6  # of the error; beyond it, wide gaps are narrowed and the fit repeated
_MOST_NARROWINGS = 3


def fit_points(points: ArrayLike, weights: ArrayLike | None, options: Options) -> Clusters:
    rows = ChunkedPoints(points, weights, options.jobs)
    summary = rows.summary(max(SUMMARY_POINTS, 8 * (options.k or 1)))
    encoding = make_encoding(summary, standardize=options.standardize)
    method, original = options.fitting, summary
    for attempt in range(_MOST_NARROWINGS + 1):
        curve = Curve(Summary(encode(summary.points, encoding), summary.weights))
        encoded = encoded_method("points", method, encoding)
        fit = _summary_fit(rows, curve, cluster_count(curve, encoded, options), encoded)
        narrow = _needed_narrowing(summary, encoding, curve, fit)
        if not narrow or attempt == _MOST_NARROWINGS:
            break
        rows.narrowings.append(narrow)
        summary = Summary(narrow(summary.points), summary.weights)
        encoding = _with_same_proportions(encoding, summary)
        if not isinstance(method.init, str):
            method = replace(method, init=narrow(method.init))
    if method.traits.is_lloyd:
        fit = _polished(rows, encoding, curve, fit, encoded)
    found = rows.labelled(fit, encoding, method.fuzziness if options.memberships else None)
    centers, history = in_file_units(fit, encoded, encoding, original, curve)
    if not method.traits.centers_are_points:
        for narrow in reversed(rows.narrowings):
            centers = narrow(centers, undo=True)
    history = tuple(cost * rows.weight_unit for cost in history) or found.history
    if not np.isfinite([found.sse, *history]).all():
        raise InputError("points: their squared error overflows; rescale them, or their weights")
    return replace(found, centers=centers, history=history)


def _is_plain_lloyd(rows: ChunkedPoints, method: Method) -> bool:
    """Say whether the start is given and the summary cannot stand in for the rows."""
    is_given = not isinstance(method.init, str)
    return method.traits.is_lloyd and is_given and (rows.is_wide or not rows.is_whole)


def _summary_fit(rows: ChunkedPoints, curve: Curve, k: int, method: Method) -> Clustering:
    if _is_plain_lloyd(rows, method):
        return Clustering(np.asarray(method.init))
    fit = cluster(curve, k, method)
    is_default = isinstance(method.init, str) and method.init == "split"
    is_unlimited = method.max_iter is None and method.tol is None
    if method.traits.is_lloyd and not rows.is_whole and is_default and is_unlimited:
        # Without distinct clusters, the centres keep drifting for many passes. Those are cheap on
        # the summary.
        drift = partial(move, relaxation=OVER_RELAXATION)
        limits = stopping(curve.summary, method, _DRIFT_PASSES, 1e-5)
        return iterate(Sweep(curve.summary), fit.centers, *limits, drift)
    return fit


def _polished(
    rows: ChunkedPoints, encoding: Encoding, curve: Curve, fit: Clustering, method: Method
) -> Clustering:
    """Continue K-Means on all the rows, at their own precision."""
    sweep = partial(rows.sweep, encoding)
    if _is_plain_lloyd(rows, method):
        return iterate(sweep, fit.centers, *stopping(curve.summary, method), move)
    if not rows.is_whole:
        passes, min_shift = stopping(curve.summary, method, _POLISH_PASSES)
        return iterate(sweep, fit.centers, min(passes, _POLISH_PASSES), min_shift, move)
    if rows.is_wide and len(fit.history) != method.max_iter:
        return replace(fit, centers=iterate(sweep, fit.centers, 1, 0, move).centers)
    return fit


def _needed_narrowing(
    summary: Summary, encoding: Encoding, curve: Curve, fit: Clustering
) -> Narrowing | None:
    if rounding_share(fit, curve.summary) < _MOST_ROUNDING:
        return None
    labels = assign(curve.summary.points, fit)[0]
    extents = true_extents(summary.points[curve.order], labels, len(fit.centers))
    radius = np.hypot.reduce(extents * encoding.scale, axis=1).max()
    return narrowing(summary, radius / encoding.scale)


def _with_same_proportions(encoding: Encoding, summary: Summary) -> Encoding:
    """Choose a new origin and unit for narrowed points, weighing their axes as before."""
    proportions = encoding.scale / encoding.unit
    fresh = make_encoding(Summary(summary.points * proportions, summary.weights))
    return replace(fresh, offset=fresh.offset / proportions, scale=fresh.scale * proportions)
