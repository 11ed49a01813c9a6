"""From an 8-bit picture to connected regions or superpixels at its full size."""

import math
from typing import TYPE_CHECKING

import numpy as np

from imgcluster.color import to_space
from imgcluster.partition import merging
from imgcluster.partition.cues import ColorClusterer, Graph, describe
from imgcluster.partition.flat import flat_regions
from imgcluster.partition.graph import Labels, mean_colors, relabel, split_pieces, ward_owners
from imgcluster.partition.levels import Level, pyramid, sharpened
from imgcluster.partition.superpixels import (
    PIXELS_A_SUPERPIXEL,
    THUMBNAIL_PIXELS,
    USUAL_COMPACTNESS,
    WORKING_PIXELS,
    draft,
    refined,
    superpixels,
)

if TYPE_CHECKING:
    from imgcluster.partition.deep_merging import TokenSource

# Regions are merged from this many pieces, or in a small picture from one for every so many pixels;
# an icon still gets a few dozen. Chosen on BSDS500 train, at full size and at a sixth of it.
_REGION_PIECES, _PIXELS_A_PIECE, _ICON_PIECES = 700, 64, 48
_MOST_LEARNED_REGIONS = 1500  # Beyond this, regions are as small as superpixels.


def _levels(full: Level, k: int, jobs: int | None) -> list[Level]:
    area = max(WORKING_PIXELS, k * PIXELS_A_SUPERPIXEL)
    # However small a mask is, it must leave the smallest level enough pixels for k.
    return pyramid(full, max(area, math.prod(full.size) * k / full.area), jobs)


def _islands(level: Level) -> int:
    return split_pieces(level.masked(np.zeros(level.size, np.int32)))


def _at_full_size(
    levels: list[Level], pieces: Labels, owners: Labels, space: str, k: int | None, jobs: int | None
) -> tuple[Labels, int]:
    full, count = levels[0], int(owners.max()) + 1
    is_masked = full.valid is not None and len(levels) > 1
    if is_masked and not k:  # This takes as much memory as the labels will, so it goes first.
        count += _islands(full) - _islands(levels[-1])
    labels = relabel(sharpened(levels, pieces, owners, jobs), owners)
    if not is_masked:
        return labels, count
    # A mask's finer detail can cut a segment in two.
    sizes, means = mean_colors(full.pixels, labels, split_pieces(labels))
    owners = ward_owners(labels, sizes, to_space(means, space), k or count)
    return relabel(labels, owners), int(owners.max()) + 1


def find_superpixels(
    full: Level,
    space: str,
    k: int,
    cluster: ColorClusterer,
    compactness: float,
    min_size: float,
    seed: int,
    jobs: int | None,
) -> tuple[Labels, int]:
    """Return labels and their count: ``k``, if pixels, islands and ``min_size`` allow."""
    levels = _levels(full, k, jobs)
    level = levels[-1]
    min_size *= level.area / full.area
    pieces, count = superpixels(level, space, k, cluster, compactness, min_size, seed)
    return _at_full_size(levels, pieces, np.arange(count, dtype=np.int32), space, k, jobs)


def region_graph(
    level: Level, space: str, k: int, cluster: ColorClusterer, seed: int
) -> tuple[Labels, Graph]:
    """Return the superpixels from which ``k`` regions are merged, and their graph."""
    wanted = min(_REGION_PIECES, level.area // _PIXELS_A_PIECE)
    wanted = max(wanted, min(_ICON_PIECES, level.area // 16), 2 * k)
    if level.valid is not None:  # Each separate area of a mask needs a piece of its own.
        wanted += _islands(level) - 1
    pieces = draft(level, space, wanted, 3 * wanted, USUAL_COMPACTNESS, seed=seed)
    planes = pieces.planes_of(level, space)
    rounds = (3,) if level.area <= THUMBNAIL_PIXELS else (2, 2, 2)
    labels = refined(level, planes, pieces, USUAL_COMPACTNESS, rounds)
    return labels, describe(planes, labels, pieces.count, cluster)


def find_regions(
    full: Level,
    space: str,
    k: int | None,
    cluster: ColorClusterer,
    min_size: float,
    seed: int,
    jobs: int | None,
    source: "TokenSource | None" = None,
) -> tuple[Labels, int]:
    """Like `find_superpixels`; without ``k``, the count is automatic.

    With a ``source`` of deep features, those help to decide the last merges.
    """
    if flat := flat_regions(full, space, k, min_size):
        return flat
    if k and k > _MOST_LEARNED_REGIONS:
        return find_superpixels(
            full, space, k, cluster, USUAL_COMPACTNESS / 2, min_size, seed, jobs
        )
    levels = _levels(full, k or 1, jobs)
    level = levels[-1]
    pieces, graph = region_graph(level, space, k or 2, cluster, seed)
    min_size *= level.area / full.area
    if source:
        from imgcluster.partition import deep_merging

        tokens = deep_merging.piece_tokens(graph, level.size, source)
        owners = deep_merging.region_owners(graph, tokens, k, min_size)
    else:
        owners = merging.region_owners(graph, k, min_size)
    return _at_full_size(levels, pieces, owners, space, k, jobs)
