"""From a survey of bands at full depth to a model of their classes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.api.options import Options
from imgcluster.api.rules import DENSITY_METHODS
from imgcluster.cluster.choosing import choose
from imgcluster.cluster.methods import cluster
from imgcluster.cluster.repair import all_used
from imgcluster.cluster.search import assign, nearest
from imgcluster.cluster.summary import Curve
from imgcluster.color import LUMA
from imgcluster.errors import InputError
from imgcluster.features.bands import decode, encode, make_encoding
from imgcluster.features.display import preview, robust_range
from imgcluster.reconstruct.lookup import (
    Labeller,
)
from imgcluster.results import Model
from imgcluster.types import (
    NO_LABEL,
    Clustering,
    Encoding,
    Method,
    Palette,
    Summary,
    Survey,
)


def encoded_survey(name: str, survey: Survey, options: Options) -> tuple[Encoding, Curve]:
    if not len(survey.summary):
        raise InputError(f"{name}: every pixel is clear, masked or missing; nothing is left to fit")
    if options.space != "rgb" and not survey.value_range:
        raise InputError(
            f"{name}: holds readings, not colours; leave out --space, or give --value-range"
        )
    encoding = make_encoding(
        survey.summary,
        options.space,
        None if survey.is_measurement and options.space == "rgb" else survey.value_range,
        options.spatial_weight,
        options.standardize,
    )
    return encoding, Curve(Summary(encode(survey.summary.points, encoding), survey.summary.weights))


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
    return replace(method, init=encode(centers, encoding).astype(float))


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
    if method.name == "medoids":  # Decoding rounds; the points themselves do not.
        rows = curve.order[nearest(fit.centers, curve.summary.points)[0]]
        centers = summary.points[rows].astype(np.float64)
    power = 1 if method.name in ("medians", "medoids") else 2
    return centers, tuple(
        cost / encoding.unit / encoding.unit ** (power - 1) for cost in fit.history
    )


def class_colors(survey: Survey, bands: int | None = None) -> Labeller:
    """Return a function that shows (n, bands) values as they look or, for readings, stretched."""
    if survey.value_range and not survey.is_measurement:
        low, high = np.array(survey.value_range)
    elif not len(survey.summary):
        low, high = np.array([0, 1])
    else:
        low, high = (ends[:bands] for ends in robust_range(survey.summary))
        if survey.value_range:  # One stretch for red, green and blue keeps the hues.
            low, high = low.min(), high.max()
    return partial(preview, low=low, high=high)


def fit_classes(name: str, survey: Survey, options: Options) -> Model:
    encoding, curve = encoded_survey(name, survey, options)
    method, bands = encoded_method(name, options.method, encoding), encoding.bands
    k = cluster_count(curve, method, options)
    is_color = bands == 3 and survey.value_range

    def dark_to_bright(points: NDArray[Any]) -> NDArray[np.intp]:
        values = decode(points, encoding)[:, :bands] if is_color else points[:, :bands]
        return np.argsort(values @ LUMA if is_color else values.sum(1), kind="stable")

    if len(curve.summary) <= k and method.name not in DENSITY_METHODS:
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
    centers, history = in_file_units(fit, method, encoding, survey.summary, curve)
    values = survey.summary.points[:, :bands]
    return Model(
        Palette(class_colors(survey, bands)(centers[:, :bands])),
        centers,
        options.space,
        replace(fit, history=history),
        survey.layouts,
        encoding,
        survey.is_measurement,
        (float(values.min()), float(values.max())),
        method.fuzziness if method.name == "fuzzy" else None,
        survey.band_names,
    )
