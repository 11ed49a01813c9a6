"""A palette for its own sake: fitted to the visible colours, counted and sorted."""

import colorsys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.summary import distinct
from imgcluster.color import OPAQUE, to_space
from imgcluster.errors import InputError
from imgcluster.models import Model
from imgcluster.options.table import Options
from imgcluster.pipeline.assign.palette import PaletteAssigner
from imgcluster.pipeline.describe.histogram import takes_palette
from imgcluster.pipeline.describe.inks import InkHistogram
from imgcluster.pipeline.describe.pooling import describe_all
from imgcluster.pipeline.fit.model import fit_model
from imgcluster.pipeline.inks import chosen_inks
from imgcluster.pipeline.load import read
from imgcluster.pipeline.path import prepare
from imgcluster.reconstruct.tally import shares_of
from imgcluster.types import ColorHistogram, Histogram, Palette, Picture, Summary

_GREY_CHROMA = 12  # Below this many levels between the channels, a hue means nothing.
_COUNTED_PIXELS = 1 << 20  # at once, so that the labels of a whole picture are never held


def as_opaque(colors: Summary) -> Summary:
    if colors.points[:, 3].min() == 255:
        return colors
    return distinct(Summary(colors.points | OPAQUE, colors.weights))


def fit_visible(name: str, histogram: Histogram, options: Options) -> Model:
    """Fit to the colours of the visible pixels, whatever their alpha; for artwork, to its inks."""
    if isinstance(histogram, InkHistogram) and histogram.inks:
        opaque = replace(histogram.inks, colors=histogram.inks.colors | OPAQUE)
        colors = chosen_inks(opaque, options.k, options)
        exact = ColorHistogram(Summary(colors, np.ones(len(colors))), histogram.layouts)
        return fit_model(name, exact, replace(options, k=len(colors), chooses_k=False))
    if isinstance(histogram, ColorHistogram):
        summary = histogram.summary.take(np.flatnonzero(histogram.summary.points[:, 3]))
        if not len(summary):
            raise InputError(
                f"{name}: every pixel is transparent, so there is no palette; give another image"
            )
        histogram = replace(histogram, summary=as_opaque(summary))
    return fit_model(name, histogram, options)


def count_colors(picture: Picture, model: Model, options: Options) -> NDArray[np.int64]:
    """Count the visible pixels that take each of the model's entries."""
    options = replace(options, model=model)
    if takes_palette(picture, options) and not picture.strip_rows:
        picture = replace(picture, strip_rows=_COUNTED_PIXELS // picture.size[1] + 1)
    assigner = prepare(picture, options)
    if isinstance(assigner, PaletteAssigner) and assigner.picture.has_alpha:
        for top, pixels in assigner.picture.strips():
            pixels = pixels.copy()
            pixels[..., 3][pixels[..., 3] > 0] = 255  # A share does not depend on how faint it is.
            assigner.label(pixels, top)
    else:
        for _ in assigner.strips():
            pass
    outcome = assigner.outcome()
    return np.rint(outcome.palette.shares[: model.k] * outcome.pixels).astype(np.int64)


def fit_and_count(images: Sequence[Any], options: Options) -> tuple[Model, NDArray[np.int64]]:
    """Return one model for these images, and the visible pixels that take each of its entries."""
    name = "the images"
    if len(images) == 1:  # It is gone through twice, but need be decoded only once.
        images = [read(images[0], options)]
        name = images[0].name
    model = options.model or fit_visible(
        name, describe_all(iter(images), options, takes_palette), options
    )
    counts = sum(count_colors(read(image, options), model, options) for image in images)
    return model, np.asarray(counts)


def sorted_palette(model: Model, counts: NDArray[np.int64], sort: str) -> Palette:
    palette = replace(model.palette, shares=shares_of(counts))
    colors = palette.colors[:, :3]
    lightness = to_space(colors, "lab")[:, 0]
    keys: list[NDArray[Any]]
    if sort == "share":
        keys = [lightness, -counts]
    elif sort == "lightness":
        keys = [lightness]
    else:
        hues = np.array([colorsys.rgb_to_hsv(*color)[0] for color in colors.tolist()])
        keys = [lightness, np.where(np.ptp(colors, axis=1) < _GREY_CHROMA, 2, hues)]
    return palette.take(np.lexsort(keys))
