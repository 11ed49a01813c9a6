"""Classes of pixels at full depth: fitting them, and labelling a picture with them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.api.options import Options
from imgcluster.api.rules import DENSITY_METHODS
from imgcluster.api.surveying import check_band_names, describe, is_unit_beside, layout
from imgcluster.cluster.choosing import choose
from imgcluster.cluster.methods import cluster
from imgcluster.cluster.repair import all_used
from imgcluster.cluster.search import assign, nearest
from imgcluster.cluster.summary import Curve
from imgcluster.color import LUMA, take_rows
from imgcluster.errors import InputError
from imgcluster.features import sampling
from imgcluster.features.bands import decode, encode, make_encoding, with_places
from imgcluster.features.display import preview, robust_range
from imgcluster.parallel import chunks, thread_map
from imgcluster.reconstruct.lookup import (
    TABLE_PIXELS,
    ColorIndex,
    Labeller,
    level_table,
)
from imgcluster.results import Model
from imgcluster.types import (
    NO_LABEL,
    Clustering,
    Encoding,
    Method,
    Palette,
    Picture,
    Summary,
    Survey,
)

# Values this many times beyond all that a model saw are on another scale, not merely brighter.
_OTHER_SCALE = 6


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
    k = choose(curve, options.max_k, method).k if options.chooses_k else options.k or 1
    k = k if isinstance(method.init, str) else len(method.init)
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


def check_model(picture: Picture, model: Model) -> None:
    """Refuse a picture with other bands, or another range, than the model was fitted on."""
    if layout(picture) not in model.layouts:
        remedy = "fit another model" + ("" if model.encoding else ", or pass its file as --palette")
        raise InputError(
            f"{picture.name}: is {describe([layout(picture)])}, but the model was fitted on "
            f"{describe(model.layouts)}; {remedy}"
        )
    check_band_names(picture, model.band_names, "the model was fitted on")
    if not model.encoding and not picture.value_range:
        raise InputError(f"{picture.name}: its values are not in 0..1; give --value-range")
    if not model.encoding or picture.pixels.dtype == np.uint8:
        return
    values = sampling.sample(picture, 4096, 0)[0][:, : picture.bands].astype(float)
    level = float(np.quantile(np.abs(values), 0.9)) if len(values) else 0
    reach = max(map(abs, model.extent))
    # Dim images are real, so the only smaller scale that is refused is 0..1.
    is_shrunk = picture.pixels.dtype.kind == "f" and is_unit_beside(
        np.abs(values).max(initial=0), reach
    )
    if level > max(_OTHER_SCALE * reach, 1.5) or is_shrunk:
        raise InputError(
            f"{picture.name}: its values run {values.min():g}..{values.max():g}, but the model was "
            f"fitted on {model.extent[0]:g}..{model.extent[1]:g}; rescale it, or fit another model"
        )


def as_model_bands(picture: Picture, model: Model, jobs: int | None) -> Picture:
    """Return a grey picture as RGB, if the model was fitted on both."""
    if not model.encoding or model.encoding.bands == picture.bands:
        return picture
    columns = [0, 0, *range(picture.pixels.shape[2])]
    return picture.mapped(lambda pixels: np.take(pixels, columns, axis=1), jobs)


def class_points(picture: Picture, encoding: Encoding, pixels: NDArray[Any], first: int = 0) -> Any:
    """Return the points of (n, channels) pixels, the first of which has the given flat place."""
    values = pixels[:, : encoding.bands]
    if encoding.spatial_weight:
        values = with_places(values, np.arange(first, first + len(pixels)), picture.size)
    with np.errstate(invalid="ignore", over="ignore"):  # Missing pixels are unlabelled later.
        return encode(values, encoding)


def class_strips(
    picture: Picture, model: Model, options: Options
) -> Iterator[tuple[int, NDArray[Any], NDArray[np.int32]]]:
    """Yield each strip's top row, pixels and labels."""
    encoding, mask = model.encoding, options.mask_for(picture)
    assert encoding

    def search(pixels: NDArray[Any], first: int = 0) -> NDArray[np.int32]:
        return assign(class_points(picture, encoding, pixels, first), model.clustering)[0]

    def shortcut(pixels: NDArray[Any]) -> Labeller | None:
        """Return a table of the few values that these pixels can take, where that pays."""
        if encoding.spatial_weight or len(pixels) < TABLE_PIXELS:
            return None
        if layout(picture) in ((1, "uint8"), (1, "uint16")):
            return level_table(pixels.dtype, search)
        if layout(picture) != (3, "uint8"):
            return None
        # Shifted by one, as the table has no sign for noise.
        table = ColorIndex(pixels, options.jobs).table(
            lambda colors: search(colors) + 1, model.k + 1
        )
        return lambda chunk: np.subtract(table(chunk), 1, dtype=np.int32)

    def label_strip(origin: int, pixels: NDArray[Any]) -> NDArray[np.int32]:
        labels, table = np.empty(len(pixels), np.int32), shortcut(pixels)

        def fill(part: slice) -> None:
            places = slice(origin + part.start, origin + part.stop)
            kept = sampling.counted(picture, pixels[part], places, mask)
            chunk = pixels[part]
            if kept is not None and chunk.dtype.kind == "f":  # One NaN would spoil its whole tile.
                stand_ins = np.where(kept, np.arange(len(kept)), kept.argmax())
                chunk = take_rows(chunk, stand_ins)
            labels[part] = table(chunk) if table else search(chunk, places.start)
            if kept is not None:
                labels[part][~kept] = NO_LABEL

        thread_map(fill, chunks(len(pixels), 1 + pixels.shape[1] // 8), options.jobs)
        return labels

    for top, strip in picture.strips():
        labels = label_strip(top * strip.shape[1], strip.reshape(-1, strip.shape[2]))
        yield top, strip, labels.reshape(strip.shape[:2])
