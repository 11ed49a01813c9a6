"""Connected regions and superpixels, with their guarantees."""

import numpy as np
from numpy.typing import NDArray

from imgcluster.api.options import Options
from imgcluster.api.viewing import band_survey
from imgcluster.cluster.lloyd import Sweep
from imgcluster.cluster.search import nearest
from imgcluster.cluster.splitting import grow
from imgcluster.color import to_space
from imgcluster.errors import InputError
from imgcluster.features.guide import guide
from imgcluster.features.sampling import counted
from imgcluster.parallel import chunks
from imgcluster.partition.cutting import cut_largest
from imgcluster.partition.graph import Labels, mean_colors, split_pieces
from imgcluster.partition.levels import Level
from imgcluster.partition.segments import find_regions, find_superpixels
from imgcluster.reconstruct.specks import absorb_specks, stuck_note
from imgcluster.types import Picture, Summary

_PALETTE_POINTS = 2500
# Segments lose or gain pixels as their borders sharpen, so they are asked to start this much
# larger than min_region; and again, if one still ends up too small.
_MARGINS = (1.05, 1.5)


def cluster_colors(points: NDArray[np.float32], k: int) -> tuple[Labels, NDArray[np.float64]]:
    some = np.ascontiguousarray(points[:: len(points) // _PALETTE_POINTS | 1])
    centers = grow(Sweep(Summary(some, np.ones(len(some)))), k, np.empty((0, 3)))
    return nearest(points, centers)[0], centers


def _full_level(picture: Picture, options: Options) -> Level:
    pixels, mask = picture.pixels[:].reshape(-1, picture.pixels.shape[2]), options.mask_for(picture)
    valid = np.ones(len(pixels), bool)
    for part in chunks(len(pixels), scale=8):
        if (kept := counted(picture, pixels[part], part, mask)) is not None:
            valid[part] = kept
    if not valid.any():
        raise InputError(
            f"{picture.name}: every pixel is clear, masked or missing; nothing is left to fit"
        )
    is_plain = pixels.dtype == np.uint8 and picture.value_range and not picture.is_measurement
    summary = (
        None if is_plain and not options.standardize else band_survey(picture, options).summary
    )
    return Level(
        guide(picture, summary, options.standardize, options.jobs),
        None if valid.all() else valid.reshape(picture.size),
    )


def connected_labels(picture: Picture, options: Options) -> tuple[Labels, int, tuple[str, ...]]:
    """Return the labels, their count, and notes on any guarantee that could not be met."""
    full, k, least = _full_level(picture, options), options.k, options.min_region
    if k and least > 1 and k * least > full.area:
        raise InputError(
            f"{picture.name}: {k} segments of {least} pixels do not fit in its {full.area}; "
            "lower -k or --min-region"
        )
    stuck = 0
    for margin in _MARGINS:
        settings = least * margin if least > 1 else 0, options.method.seed, options.jobs
        if options.mode == "regions":
            labels, count = find_regions(full, options.space, k, cluster_colors, *settings)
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
