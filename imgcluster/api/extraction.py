"""`extract_palette`."""

import colorsys
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from imgcluster.api.classifying import Classifier
from imgcluster.api.fitting import fit_survey
from imgcluster.api.keywords import Images, K, PaletteKeywords
from imgcluster.api.options import Options, settle
from imgcluster.api.painting import Painter
from imgcluster.api.quantizing import color_model, paints
from imgcluster.api.surveying import each_image, read, survey_all
from imgcluster.cluster.summary import distinct
from imgcluster.color import OPAQUE, to_space
from imgcluster.errors import InputError
from imgcluster.features.display import displayed
from imgcluster.reconstruct.tally import shares_of
from imgcluster.results import Model
from imgcluster.types import Palette, Picture, Summary, Survey

_GREY_CHROMA = 12  # Below this many levels between the channels, a hue means nothing.


def extract_palette(images: Images, k: K = None, **options: Unpack[PaletteKeywords]) -> Palette:
    """Return the ``k`` (8) main colours of an image, a folder or any iterable of images.

    Shares are counted over every visible pixel, and add up to 1. ``sort`` is ``"share"`` (the
    default), ``"lightness"`` or ``"hue"``; ``accents=True`` favours small, distinct colours.

    >>> palette = extract_palette("images/photo.jpg", 5, sort="lightness")
    >>> len(palette.hex), round(float(palette.shares.sum()), 6)
    (5, 1.0)
    """
    settled = settle("palette", k, options)
    sources = list(each_image(images))  # Gone through twice: to fit, then to count.
    if len(sources) == 1:
        sources = [read(sources[0], settled)]
    model = settled.model or fit_visible(
        "the images",
        survey_all(iter(sources), settled, lambda picture: paints(picture, settled)),
        settled,
    )
    counts = sum(count_colors(read(source, settled), model, settled) for source in sources)
    return sorted_palette(model, np.asarray(counts), settled.sort)


def fit_visible(name: str, survey: Survey, options: Options) -> Model:
    """Fit to the colours of the visible pixels, whatever their alpha."""
    if survey.is_palette:
        summary = survey.summary.take(np.flatnonzero(survey.summary.points[:, 3]))
        if not len(summary):
            raise InputError(
                f"{name}: every pixel is clear, so there is no palette; give another image"
            )
        if summary.points[:, 3].min() < 255:
            summary = distinct(Summary(summary.points | OPAQUE, summary.weights))
        survey = replace(survey, summary=summary)
    return fit_survey(name, survey, options)


def count_colors(picture: Picture, model: Model, options: Options) -> NDArray[np.int64]:
    """Count the visible pixels that take each of the model's entries."""
    options = replace(options, model=model)
    if not paints(picture, options):
        classifier = Classifier(picture, options)
        for top, strip, labels in classifier.strips():
            classifier.tally.add(strip, labels, top)
        return classifier.tally.counts
    shown = displayed(picture, options.jobs)
    if shown.has_alpha:
        shown = shown.mapped(lambda pixels: pixels | (pixels[:, 3:] > 0) * OPAQUE, options.jobs)
    painter = Painter(shown, color_model(picture, shown, options), options)
    for _, strip in shown.strips():
        painter.nearest(strip, is_final=True)
    return painter.tally.counts[: model.k]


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
