"""One histogram for many images, holding only a few at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from imgcluster.cluster.summary import merge
from imgcluster.errors import InputError
from imgcluster.options.table import Options
from imgcluster.pipeline.describe.compatibility import check_like_first, on_same_scale
from imgcluster.pipeline.describe.histogram import describe, describe_colors
from imgcluster.pipeline.load import read
from imgcluster.types import BandHistogram, Histogram, Picture, Summary

# Fixed, so that the order of merging, and with it the model, is the same wherever it runs.
_GROUP_SIZES = (1, 1, 1, 1, 2, 2, 4, 4, 8, 8)
_LARGEST_GROUP = 16
_GROUPS_A_MERGE = 16


def describe_like(picture: Picture, options: Options, first: Histogram) -> Histogram:
    """Describe a picture so that its histogram can be merged with the first image's."""
    check_like_first(picture, first)
    if not isinstance(first, BandHistogram):
        return describe_colors(picture, options)
    return on_same_scale(picture, describe(picture, options, as_colors=False), first)


def as_template(first: Histogram) -> Histogram:
    """Keep only what `describe_like` needs of a histogram: its largest point, for the scale."""
    largest = np.argsort(np.abs(first.summary.points).max(1))[-1:]
    return replace(first, summary=first.summary.take(largest)).with_samples_of([])


def merged(histograms: Sequence[Histogram]) -> Histogram:
    """Pool histograms of one kind. Among 8-bit RGB images, a grey one counts as RGB."""
    if len(histograms) == 1:
        return histograms[0]
    width = max(part.summary.points.shape[1] for part in histograms)

    def widened(summary: Summary) -> Summary:
        columns = [0] * (width - summary.points.shape[1]) + [*range(summary.points.shape[1])]
        return Summary(np.take(summary.points, columns, axis=1), summary.weights)

    total = replace(
        histograms[0],
        summary=merge(widened(part.summary) for part in histograms),
        layouts=frozenset().union(*(part.layouts for part in histograms)),
    ).with_samples_of(histograms)
    if not isinstance(total, BandHistogram):
        return total
    of_bands = [part for part in histograms if isinstance(part, BandHistogram)]
    ranges = {part.value_range for part in of_bands}
    return replace(
        total,
        value_range=ranges.pop() if len(ranges) == 1 else None,
        is_measurement=any(part.is_measurement for part in of_bands),
    )


def pooled(
    first: Histogram,
    others: Iterator[Any],
    describe_groups: Callable[[Iterable[list[Any]]], Iterable[Histogram]],
    merge_histograms: Callable[[Sequence[Histogram]], Histogram] = merged,
) -> Histogram:
    """Merge the histograms of further images into the first. The callbacks may run anywhere."""
    sizes = chain(_GROUP_SIZES, repeat(_LARGEST_GROUP))
    groups = iter(lambda: list(islice(others, next(sizes))), [])
    total = first
    for group in groups:
        wave = chain([group], islice(groups, _GROUPS_A_MERGE - 1))
        total = merge_histograms([total, *describe_groups(wave)])
    return total


def describe_all(
    images: Iterator[Any], options: Options, as_colors: Callable[[Picture, Options], bool]
) -> Histogram:
    """Describe images in this process. The first decides between colours and bands."""
    image = next(images, None)
    if image is None:
        raise InputError("no images were given or found; give at least one")
    picture = read(image, options)
    first = describe(picture, options, as_colors(picture, options))
    del picture

    def describe_group(group: list[Any]) -> Histogram:
        return merged([describe_like(read(image, options), options, first) for image in group])

    return pooled(first, images, lambda groups: map(describe_group, groups))
