"""From one image, or very many, to a `Survey` of their pixels."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np

from imgcluster.api.matching import check_band_names, describe, is_unit_beside, layout
from imgcluster.api.options import Options
from imgcluster.cluster.summary import distinct, merge
from imgcluster.errors import InputError
from imgcluster.features import sampling
from imgcluster.features.bands import with_places
from imgcluster.features.display import displayed
from imgcluster.load import find_images, load
from imgcluster.types import Picture, Summary, Survey

# Fixed, so that the order of merging, and with it the model, is the same wherever it runs.
_GROUP_SIZES = (1, 1, 1, 1, 2, 2, 4, 4, 8, 8)
_LARGEST_GROUP = 16
_GROUPS_A_MERGE = 16
_UNKNOWN_K = 32
_MOST_VALUES = 1 << 17
_EIGHT_BIT = {(1, "uint8"), (3, "uint8")}


def read(image: Any, options: Options, may_stream: bool = True) -> Picture:
    if isinstance(image, Picture):
        return image
    picture = load(image, replace(options.reading, may_stream=may_stream))
    if picture.strip_rows and not may_stream:  # A memory map, which the job needs whole.
        return replace(picture, pixels=picture.pixels[:], strip_rows=None)
    return picture


def each_image(images: Any) -> Iterator[Any]:
    """Yield one image, those of a collection or batch, and those in any folders."""
    is_one = isinstance(images, str | os.PathLike) or not isinstance(images, Iterable)
    for image in [images] if is_one or getattr(images, "ndim", 4) != 4 else images:
        if isinstance(image, str | os.PathLike) and Path(image).is_dir():
            yield from (Path(image, name) for name in find_images(Path(image)))
        else:
            yield image


def shows_colors(picture: Picture, options: Options) -> bool:
    """Say whether to cluster a picture's 8-bit colours, as against its bands at full depth."""
    needs_colors = options.palette or options.lock is not None or options.accents
    if picture.is_measurement and (needs_colors or options.dither or options.searches_k):
        raise InputError(
            f"{picture.name}: holds readings, not colours, so palette, dither and shrinking "
            "options do not apply; if it is grey or RGB, give --value-range, such as 0 4095"
        )
    return options.mode is None and not options.standardize and not picture.is_measurement


def survey(
    picture: Picture, options: Options, as_colors: bool, shown: Picture | None = None
) -> Survey:
    """Summarise one picture. ``shown`` is its 8-bit form, if the caller has that already."""
    # A search samples alike whatever its cap, so that lowering the cap changes nothing else.
    k = max(options.k or _UNKNOWN_K, 256 * options.searches_k)
    layouts, seed = frozenset([layout(picture)]), options.method.seed
    if as_colors:
        summary = sampling.color_summary(
            shown or displayed(picture, options.jobs), k, seed, options.space == "oklab"
        )
        return Survey(summary, layouts, is_palette=True)
    mask = options.mask_for(picture)
    pixels, places, step = sampling.sample(
        picture, min(4 * sampling.sample_size(picture, k), _MOST_VALUES), seed, mask
    )
    values = pixels[:, : picture.bands]
    if options.spatial_weight:
        values = with_places(values, places, picture.size)
    summary = Summary(values, np.full(len(values), float(step)))
    if len(summary) and not options.spatial_weight:
        summary = distinct(summary)
        if step > 1 and len(summary) <= min(2 * k, k + 16):  # A rare value may be a class.
            summary = merge(sampling.runs(picture, mask))
    return Survey(
        summary, layouts, False, picture.value_range, picture.is_measurement, picture.band_names
    )


def survey_like(picture: Picture, options: Options, first: Survey) -> Survey:
    """Summarise a picture so that it can be merged with the first."""
    layouts = first.layouts | {layout(picture)}
    fits = picture.value_range if first.is_palette else len(layouts) == 1 or layouts <= _EIGHT_BIT
    if not fits:
        raise InputError(
            f"{picture.name}: is {describe([layout(picture)])}, unlike the first image "
            f"({describe(first.layouts)}) or on another scale; give it a model of its own"
        )
    check_band_names(picture, first.band_names, "the first image has")
    found = survey(picture, options, first.is_palette)
    if not first.is_palette and picture.pixels.dtype.kind == "f":
        tops = sorted(np.abs(part.summary.points).max(initial=0) for part in (found, first))
        if is_unit_beside(*tops):
            raise InputError(
                f"{picture.name}: only one of it and the first image is in 0..1; rescale it"
            )
    return found


def merged(surveys: Sequence[Survey]) -> Survey:
    """Pool surveys. Among 8-bit RGB images, a grey one counts as RGB."""
    if len(surveys) == 1:
        return surveys[0]
    width = max(part.summary.points.shape[1] for part in surveys)

    def widened(summary: Summary) -> Summary:
        columns = [0] * (width - summary.points.shape[1]) + [*range(summary.points.shape[1])]
        return Summary(np.take(summary.points, columns, axis=1), summary.weights)

    ranges = {part.value_range for part in surveys}
    return replace(
        surveys[0],
        summary=merge(widened(part.summary) for part in surveys),
        layouts=frozenset().union(*(part.layouts for part in surveys)),
        value_range=ranges.pop() if len(ranges) == 1 else None,
        is_measurement=any(part.is_measurement for part in surveys),
    )


def pooled(
    first: Survey,
    others: Iterator[Any],
    survey_groups: Callable[[Iterable[list[Any]]], Iterable[Survey]],
    merge_surveys: Callable[[Sequence[Survey]], Survey] = merged,
) -> Survey:
    """Merge the surveys of further images into the first, holding only a few at a time."""
    sizes = chain(_GROUP_SIZES, repeat(_LARGEST_GROUP))
    groups = iter(lambda: list(islice(others, next(sizes))), [])
    total = first
    for group in groups:
        wave = chain([group], islice(groups, _GROUPS_A_MERGE - 1))
        total = merge_surveys([total, *survey_groups(wave)])
    return total


def survey_all(
    images: Iterator[Any], options: Options, as_colors: Callable[[Picture], bool]
) -> Survey:
    """Summarise images in this process. The first decides between colours and bands."""
    image = next(images, None)
    if image is None:
        raise InputError("no images were given or found; give at least one")
    picture = read(image, options)
    first = survey(picture, options, as_colors(picture))
    del picture

    def survey_group(group: list[Any]) -> Survey:
        return merged([survey_like(read(image, options), options, first) for image in group])

    return pooled(first, images, lambda groups: map(survey_group, groups))
