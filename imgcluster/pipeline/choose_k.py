"""Recommending a k: fitting every one up to ``max_k``, and comparing them."""

import os
from dataclasses import replace
from typing import Any

from imgcluster.cluster.choosing import choose
from imgcluster.errors import InputError, OptionError
from imgcluster.options.table import Options
from imgcluster.pipeline.describe.histogram import fits_palette
from imgcluster.pipeline.describe.pooling import describe_all
from imgcluster.pipeline.fit.classes import encoded_histogram, encoded_method
from imgcluster.pipeline.fit.palette import PaletteFitter
from imgcluster.pipeline.load import each_image
from imgcluster.results import KChoice
from imgcluster.types import BandHistogram


def recommend_k(images: Any, options: Options) -> KChoice:
    """Judge an image, or a folder or iterable of them under one model."""
    if options.fitting.traits.finds_k or not isinstance(options.init, str):
        raise OptionError("this method or start fixes k already; leave it out")
    options = replace(options, k=None)
    histogram = describe_all(each_image(images), options, fits_palette)
    name = str(images) if isinstance(images, str | os.PathLike) else "the images"
    if options.mode_traits.uses_neighbors:
        from imgcluster.pipeline.fit.phases import choose_phases

        return choose_phases(name, histogram, options)
    if isinstance(histogram, BandHistogram):
        encoding, curve = encoded_histogram(name, histogram, options)
        choice = choose(curve, options.max_k, encoded_method(name, options.fitting, encoding))
        return replace(choice, sse=choice.sse / encoding.unit / encoding.unit)
    if not histogram.summary.points[:, 3].any():
        raise InputError(f"{name}: every pixel is transparent; nothing is left to fit")
    return choose(PaletteFitter(name, histogram, options).curve, options.max_k, options.fitting)
