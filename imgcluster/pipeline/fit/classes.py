"""From a histogram of bands at full depth to a model of their classes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.choosing import choose
from imgcluster.cluster.methods import cluster
from imgcluster.cluster.precision import true_extents
from imgcluster.cluster.repair import all_used
from imgcluster.cluster.search import assign, nearest
from imgcluster.cluster.summary import Curve
from imgcluster.color import LUMA
from imgcluster.errors import InputError
from imgcluster.features.bands import decode, encode, encode_exactly, make_encoding
from imgcluster.features.display import preview, robust_range
from imgcluster.features.limits import fill_remedy
from imgcluster.models import ClassModel
from imgcluster.options.table import Options
from imgcluster.reconstruct.lookup import Labeller
from imgcluster.types import (
    NO_LABEL,
    BandHistogram,
    Clustering,
    Encoding,
    Method,
    Palette,
    Summary,
)


def encoded_histogram(
    name: str, histogram: BandHistogram, options: Options
) -> tuple[Encoding, Curve]:
    if not len(histogram.summary):
        raise InputError(
            f"{name}: every pixel is transparent, masked or missing; nothing is left to fit"
        )
    if options.space != "rgb" and not histogram.value_range:
        raise InputError(
            f"{name}: holds measurement data, not colours; leave out --space, or give --value-range"
        )
    encoding = make_encoding(
        histogram.summary,
        options.space,
        None if histogram.is_measurement and options.space == "rgb" else histogram.value_range,
        options.spatial_weight,
        options.standardize,
    )
    return encoding, Curve(
        Summary(encode(histogram.summary.points, encoding), histogram.summary.weights)
    )


def encoded_method(name: str, method: Method, encoding: Encoding) -> Method:
    """Return the method with its lengths and centres in the units of the points."""
    if method.eps:
        method = replace(method, eps=method.eps * encoding.unit)
    if isinstance(method.init, str):
        return method
    centers, width = method.init, len(encoding.offset)
    if encoding.bands == 1 and centers.shape[1] == 3 and not np.ptp(centers, axis=1).any():
        centers = centers[:, :1]  # Greys, written as colours.
    if centers.shape[1] == encoding.bands:
        centers = np.pad(centers, [(0, 0), (0, width - encoding.bands)])
    if centers.shape[1] != width:
        raise InputError(
            f"{name}: has {encoding.bands} values a point; give --init as many a centre"
        )
    return replace(method, init=encode_exactly(centers, encoding).astype(float))


def cluster_count(curve: Curve, method: Method, options: Options) -> int:
    """Return k: that of the starting centres, the recommended one, or the one given."""
    if not isinstance(method.init, str):
        return len(method.init)
    return choose(curve, options.max_k, method).k if options.chooses_k else options.k or 1


def in_file_units(
    fit: Clustering, method: Method, encoding: Encoding, summary: Summary, curve: Curve
) -> tuple[NDArray[np.float64], tuple[float, ...]]:
    """Return a fit's centres and history. ``curve`` holds the summary's encoded points."""
    centers = decode(fit.centers, encoding)
    if method.traits.centers_are_points:  # Decoding rounds; the points themselves do not.
        rows = curve.order[nearest(fit.centers, curve.summary.points)[0]]
        centers = summary.points[rows].astype(np.float64)
    power = method.traits.cost_power
    return centers, tuple(
        cost / encoding.unit / encoding.unit ** (power - 1) for cost in fit.history
    )


def class_colors(histogram: BandHistogram, bands: int | None = None) -> Labeller:
    """Return a function that shows (n, bands) colours as they look, and measurements stretched."""
    if histogram.value_range and not histogram.is_measurement:
        low, high = np.array(histogram.value_range)
    elif not len(histogram.summary):
        low, high = np.array([0, 1])
    else:
        summary = histogram.summary
        low, high = robust_range(Summary(summary.points[:, :bands][:, :3], summary.weights))
        if histogram.value_range:  # One stretch for red, green and blue keeps the hues.
            low, high = low.min(), high.max()
    return partial(preview, low=low, high=high)


def _check_resolution(
    name: str, summary: Summary, encoding: Encoding, curve: Curve, fit: Clustering, k: int
) -> None:
    """Refuse a fit that found too few classes because float32 rounded different values alike."""
    if len(fit.centers) >= k or encoding.space != "rgb":
        return
    values = summary.points[curve.order, : encoding.bands]
    labels, distances = assign(curve.summary.points, fit)
    if not distances.any() and true_extents(values, labels, len(fit.centers)).any():
        raise InputError(f"{name}: its values span too many magnitudes; {fill_remedy(values)}")


def fit_classes(name: str, histogram: BandHistogram, options: Options) -> ClassModel:
    encoding, curve = encoded_histogram(name, histogram, options)
    method, bands = encoded_method(name, options.fitting, encoding), encoding.bands
    k = cluster_count(curve, method, options)
    is_color = bands == 3 and histogram.value_range

    def dark_to_bright(points: NDArray[Any]) -> NDArray[np.intp]:
        values = decode(points, encoding)[:, :bands] if is_color else points[:, :bands]
        return np.argsort(values @ LUMA if is_color else values.sum(1), kind="stable")

    if len(curve.summary) <= k and not method.traits.finds_k:
        fit = Clustering(curve.summary.points.astype(float))
    else:
        fit = cluster(curve, k, method)
    if fit.sample_labels is None:
        points = all_used(
            fit.centers,
            k,
            0,
            curve.summary,
            lambda points, centers: assign(points, replace(fit, centers=centers)),
            dark_to_bright,
        )
        fit = replace(fit, centers=points)
    else:
        order = dark_to_bright(fit.centers)
        renumbered = np.append(np.argsort(order), NO_LABEL).astype(np.int32)[fit.sample_labels]
        fit = replace(fit, centers=fit.centers[order], sample_labels=renumbered)
    _check_resolution(name, histogram.summary, encoding, curve, fit, k)
    centers, history = in_file_units(fit, method, encoding, histogram.summary, curve)
    values = histogram.summary.points[:, :bands]
    return ClassModel(
        palette=Palette(class_colors(histogram, bands)(centers[:, :bands])),
        centers=centers,
        space=options.space,
        clustering=replace(fit, history=history),
        layouts=histogram.layouts,
        fuzziness=method.model_fuzziness,
        encoding=encoding,
        is_preview=histogram.is_measurement,
        extent=(float(values.min()), float(values.max())),
        band_names=histogram.band_names,
    )
