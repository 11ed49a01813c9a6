"""Connected regions and superpixels, with their guarantees."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.lloyd import Sweep
from imgcluster.cluster.search import nearest
from imgcluster.cluster.splitting import grow, merge_points
from imgcluster.cluster.summary import Curve
from imgcluster.color import to_space
from imgcluster.errors import InputError
from imgcluster.features.display import may_hide, preview
from imgcluster.features.guide import guide
from imgcluster.features.limits import check_labelled
from imgcluster.features.sampling import counted
from imgcluster.options.table import Options
from imgcluster.partition.cutting import cut_largest
from imgcluster.partition.graph import Labels, mean_colors, split_pieces
from imgcluster.partition.levels import Level
from imgcluster.partition.segments import find_regions, find_superpixels
from imgcluster.pipeline.assign.assigner import Assigner, Outcome
from imgcluster.pipeline.assign.tokens import token_source
from imgcluster.pipeline.describe.histogram import describe_range
from imgcluster.pipeline.fit.classes import class_colors
from imgcluster.rasters import every_chunk, raster
from imgcluster.reconstruct.specks import absorb_specks, stuck_note
from imgcluster.reconstruct.tally import LabelTally, shares_of
from imgcluster.types import BandHistogram, Palette, Picture, Summary

_PALETTE_POINTS = 2500
# Segments lose or gain pixels as their borders sharpen, so they start this much larger than
# min_region. The second margin is tried if a region still ends up too small.
_MARGINS = (1.05, 1.5)


def cluster_colors(points: NDArray[np.float32], k: int) -> tuple[Labels, NDArray[np.float64]]:
    some = np.ascontiguousarray(points[:: len(points) // _PALETTE_POINTS | 1])
    sample, fixed = Summary(some, np.ones(len(some))), np.empty((0, 3))
    if len(points) > _PALETTE_POINTS:
        centers = grow(Sweep(sample), k, fixed)
    else:  # A thumbnail's segments are as good with a rougher palette.
        centers = merge_points(Sweep(Curve(sample).coarsened(2 * k)), k, fixed)
    return nearest(points, centers)[0], centers


class RegionAssigner(Assigner):
    """Connected segments. They need the whole picture at once, and have no model."""

    def __init__(self, picture: Picture, options: Options) -> None:
        super().__init__(picture, options)
        is_color = picture.value_range and not picture.is_measurement
        is_plain = is_color and picture.pixels.dtype == np.uint8 and not options.standardize
        self._histogram = None if is_plain else describe_range(picture, options)

    def label(self, pixels: NDArray[Any], top: int) -> Labels:
        picture, options = self.picture, self.options
        full_level = partial(_full_level, picture, options, self._histogram)
        if options.examples:
            from imgcluster.pipeline.assign.grown import grown_labels

            labels, k, self.notes = grown_labels(picture, full_level, cluster_colors, options)
        else:
            labels, k, self.notes = _connected_labels(picture.name, full_level(), options)
        row = next(row for row in range(len(labels)) if labels[row].max() >= 0)
        first = pixels[row, (labels[row] >= 0).argmax()]
        self._tally = LabelTally(k, first[: picture.bands], options.jobs).add(pixels, labels)
        check_labelled(picture, pixels, labels, self._tally.reach)
        return labels

    def outcome(self) -> Outcome:
        tally, means = self._tally, self._tally.means
        if self._histogram:
            colors = class_colors(self._histogram)(means)
        elif self.picture.value_range == (0, 255) and means.shape[1] == 3:
            colors = (means + 0.5).astype(np.uint8)
        else:
            assert self.picture.value_range
            colors = preview(means, *self.picture.value_range)
        palette, pixels = Palette(colors, shares_of(tally.counts)), int(tally.counts.sum())
        return Outcome(palette, means, pixels, tally.mse(means), table=tally.table(palette))


def _full_level(picture: Picture, options: Options, histogram: BandHistogram | None) -> Level:
    (_, width, channels), mask = picture.pixels.shape, options.mask_for(picture)

    def valid(rows: slice) -> NDArray[np.bool_]:
        pixels = picture.pixels[rows].reshape(-1, channels)
        kept = counted(picture, pixels, slice(rows.start * width, rows.stop * width), mask)
        return (np.ones(len(pixels), bool) if kept is None else kept).reshape(-1, width)

    flags = raster(picture.size, bool, valid) if mask is not None or may_hide(picture) else None
    if flags is not None and every_chunk(flags, np.ndarray.all):
        flags = None
    if flags is not None and every_chunk(flags, lambda some: not some.any()):
        raise InputError(
            f"{picture.name}: every pixel is transparent, masked or missing; nothing is left to fit"
        )
    summary = histogram.summary if histogram else None
    return Level(guide(picture, summary, options.standardize, options.jobs), flags)


def _connected_labels(
    name: str, full: Level, options: Options
) -> tuple[Labels, int, tuple[str, ...]]:
    """Return the labels, their count, and notes on any guarantee that could not be met."""
    k, least = options.k, options.min_region
    if k and least > 1 and k * least > full.area:
        raise InputError(
            f"{name}: {k} segments of {least} pixels do not fit in its {full.area}; "
            "lower -k or --min-region"
        )
    stuck, source = 0, token_source(full, options)
    for margin in _MARGINS:
        settings = least * margin if least > 1 else 0, options.seed, options.jobs
        if options.mode == "regions":
            labels, count = find_regions(full, options.space, k, cluster_colors, *settings, source)
        else:
            assert k
            labels, count = find_superpixels(
                full, options.space, k, cluster_colors, options.compactness, *settings
            )
        if least == 1:
            break
        means = mean_colors(full.pixels, labels, count)[1]
        stuck = absorb_specks(labels, least, to_space(means, options.space))
        before, count = count, split_pieces(labels)
        if count == before or options.mode != "regions" or (not k and count > 1):
            break
        k = k or 2
    count = cut_largest(full.pixels, labels, count, options.k or 1, least)
    return labels, count, _count_note(count, options.k, full.area) + stuck_note(stuck, least)


def _count_note(count: int, k: int | None, area: int) -> tuple[str, ...]:
    if k is None or count == k:
        return ()
    if count > k:
        return (
            f"the count is {count}, not {k}: that many islands do not touch, and stay separate",
        )
    cause = "there are no more pixels" if count == area else "no more reach --min-region"
    return (f"the count is {count}, not {k}: {cause}",)
