"""Recommending a k: fitting every one up to ``max_k``, and comparing them."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from imgcluster.cluster.choosing import choose
from imgcluster.errors import InputError, OptionError
from imgcluster.options.table import Options
from imgcluster.pipeline.describe.histogram import fits_palette
from imgcluster.pipeline.describe.pooling import describe_all
from imgcluster.pipeline.fit.classes import encoded_histogram, encoded_method
from imgcluster.pipeline.fit.palette import PaletteFitter
from imgcluster.pipeline.load import each_image, read
from imgcluster.results import KChoice, Segmented
from imgcluster.types import BandHistogram, Histogram, Picture

_SHOWN_KS = 5
_SHOWN_SIDE = 2000  # at least, of a picture that is too large to hold


def _described(images: Any, sources: Iterator[Any], options: Options) -> tuple[str, Histogram]:
    if options.fitting.traits.finds_k or not isinstance(options.init, str):
        raise OptionError("this method or start fixes k already; leave it out")
    name = str(images) if isinstance(images, str | os.PathLike) else "the images"
    return name, describe_all(sources, options, fits_palette)


def recommend_k(images: Any, options: Options) -> KChoice:
    """Judge an image, or a folder or iterable of them under one model."""
    options = replace(options, k=None)
    return _choice(*_described(images, each_image(images), options), options)


def likeliest_ks(choice: KChoice) -> list[int]:
    """Return the recommended k, the one with the best silhouette, and those nearest the first."""
    nearest = sorted(choice.ks[1:].tolist(), key=lambda k: abs(k - choice.k - 0.25))
    return sorted([*dict.fromkeys([choice.k, choice.best_silhouette, *nearest])][:_SHOWN_KS])


def recommend_and_show(
    images: Any, options: Options
) -> tuple[KChoice, Picture, Iterator[tuple[int, Segmented]]]:
    """Like `recommend_k`; also return the first image, and its classes at the likeliest k."""
    from imgcluster.pipeline.fit.model import fit_model
    from imgcluster.pipeline.path import segment_picture
    from imgcluster.pipeline.view import subsampled

    options, sources = replace(options, k=None), each_image(images)
    first = [read(image, options) for image in islice(sources, 1)]
    name, histogram = _described(images, chain(first, sources), options)
    choice, picture = _choice(name, histogram, options), first[0]
    if picture.strip_rows or picture.animation:
        picture, options = subsampled(picture, _SHOWN_SIDE), replace(options, mask=None)

    def classes_at(k: int) -> tuple[int, Segmented]:
        model = fit_model(name, histogram, replace(options, k=k))
        return k, segment_picture(picture, replace(options, model=model))

    return choice, picture, map(classes_at, likeliest_ks(choice))


def _choice(name: str, histogram: Histogram, options: Options) -> KChoice:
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
