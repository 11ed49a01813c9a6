"""Recommending a k: fitting every one up to ``max_k``, and comparing them."""

from dataclasses import replace
from typing import Any

from imgcluster.cluster.choosing import choose
from imgcluster.errors import InputError, OptionError
from imgcluster.options.table import Options
from imgcluster.pipeline.describe.histogram import describe, fits_palette
from imgcluster.pipeline.fit.classes import encoded_histogram, encoded_method
from imgcluster.pipeline.fit.palette import PaletteFitter
from imgcluster.pipeline.load import read
from imgcluster.results import KChoice
from imgcluster.types import BandHistogram


def recommend_k(image: Any, options: Options) -> KChoice:
    if options.k is None:
        raise OptionError("this method or start fixes k already; leave it out")
    picture, options = read(image, options), replace(options, k=None)
    name, histogram = picture.name, describe(picture, options, fits_palette(picture, options))
    if isinstance(histogram, BandHistogram):
        encoding, curve = encoded_histogram(name, histogram, options)
        choice = choose(curve, options.max_k, encoded_method(name, options.fitting, encoding))
        return replace(choice, sse=choice.sse / encoding.unit / encoding.unit)
    if not histogram.summary.points[:, 3].any():
        raise InputError(f"{name}: every pixel is transparent; nothing is left to fit")
    return choose(PaletteFitter(name, histogram, options).curve, options.max_k, options.fitting)
