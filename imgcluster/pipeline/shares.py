"""A palette for its own sake: fitted to the visible colours, counted and sorted."""

import colorsys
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
from imgcluster.pipeline.fit.model import fit_model
from imgcluster.pipeline.path import prepare
from imgcluster.reconstruct.tally import shares_of
from imgcluster.types import ColorHistogram, Histogram, Palette, Picture, Summary

_GREY_CHROMA = 12  # Below this many levels between the channels, a hue means nothing.


def fit_visible(name: str, histogram: Histogram, options: Options) -> Model:
    """Fit to the colours of the visible pixels, whatever their alpha."""
    if isinstance(histogram, ColorHistogram):
        summary = histogram.summary.take(np.flatnonzero(histogram.summary.points[:, 3]))
        if not len(summary):
            raise InputError(
                f"{name}: every pixel is transparent, so there is no palette; give another image"
            )
        if summary.points[:, 3].min() < 255:
            summary = distinct(Summary(summary.points | OPAQUE, summary.weights))
        histogram = replace(histogram, summary=summary)
    return fit_model(name, histogram, options)


def count_colors(picture: Picture, model: Model, options: Options) -> NDArray[np.int64]:
    """Count the visible pixels that take each of the model's entries."""
    options = replace(options, model=model)
    assigner = prepare(picture, options)
    for top, pixels in assigner.picture.strips():
        if isinstance(assigner, PaletteAssigner) and assigner.picture.has_alpha:
            pixels = pixels.copy()
            pixels[..., 3][pixels[..., 3] > 0] = 255  # A share does not depend on how faint it is.
        assigner.label(pixels, top)
    outcome = assigner.outcome()
    return np.rint(outcome.palette.shares[: model.k] * outcome.pixels).astype(np.int64)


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
