"""Flat graphics, whose regions are unions of areas of exactly one colour."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import to_space
from imgcluster.parallel import chunks
from imgcluster.partition.graph import (
    Labels,
    borders,
    mean_colors,
    relabel,
    split_pieces,
    ward_owners,
)
from imgcluster.partition.levels import Level

# A page of smoothed text has more pieces than this, and is treated as a photo.
_MOST_PIECES, _PIXELS_A_PIECE = 50_000, 50
_MOST_AUTOMATIC = 255
_FEW_COLORS = 16
_ICON_PIXELS = 64 * 64
_VISIBLE_STEP = 6  # Smaller steps between neighbours are a gradient or noise, not an outline.
_SHAPE_WEIGHT = 1e4  # Makes the slivers of antialiased edges merge before any two shapes do.


def _looks_flat(level: Level) -> bool:
    """Say whether, along sample lines, colour changes are rare, large and seldom adjacent."""
    changes = strong = pairs = 0
    busy_shares = []
    for axis in (0, 1):
        lines = np.unique(np.linspace(0, level.size[axis] - 1, 32).astype(int))
        colors = np.moveaxis(np.take(level.pixels, lines, axis), axis, 0)[..., :3].astype(np.int16)
        gaps = np.abs(np.diff(colors, axis=1))
        steps = np.maximum(np.maximum(gaps[..., 0], gaps[..., 1]), gaps[..., 2])
        is_pair = np.ones(steps.shape, bool)
        if level.valid is not None:
            valid = np.moveaxis(np.take(level.valid, lines, axis), axis, 0)
            is_pair = valid[:, 1:] & valid[:, :-1]
        differs = is_pair & (steps > 0)
        changes, pairs = changes + differs.sum(), pairs + is_pair.sum()
        strong += (differs & (steps > _VISIBLE_STEP)).sum()
        runs = differs[:, 3:] & differs[:, 2:-1] & differs[:, 1:-2] & differs[:, :-3]
        busy_shares.append(runs.sum() / max(differs.sum(), 1))
    if changes <= pairs / 100 and level.area > _ICON_PIXELS and changes <= 64 * _FEW_COLORS:
        return True
    if level.area <= _ICON_PIXELS:
        seen = level.pixels[..., :3] if level.valid is None else level.pixels[level.valid, :3]
        if len(np.unique(seen.reshape(-1, 3), axis=0)) <= _FEW_COLORS:
            return True
    return bool(changes <= pairs / 6 and strong >= changes / 3 and min(busy_shares) < 0.4)


def _color_pieces(level: Level) -> tuple[Labels, int]:
    labels = np.zeros(level.size, np.int32)
    for rows in chunks(*level.size):
        for channel in range(3):
            labels[rows] <<= 8
            labels[rows] |= level.pixels[rows, :, channel]
    return labels, split_pieces(
        level.masked(labels), max(_MOST_PIECES, labels.size // _PIXELS_A_PIECE)
    )


def _is_shape(
    perimeters: NDArray[Any], sizes: NDArray[np.int64], colors: NDArray[np.uint8]
) -> NDArray[np.bool_]:
    """Flag the pieces whose colour somewhere fills an area, rather than only smoothing an edge."""
    palette, entries = np.unique(colors @ (256 ** np.arange(3)), return_inverse=True)
    if len(palette) <= _FEW_COLORS:
        return np.ones(len(sizes), bool)
    return np.isin(entries, entries[perimeters < 1.5 * sizes])


def flat_regions(
    level: Level, space: str, k: int | None, min_size: float
) -> tuple[Labels, int] | None:
    """Return the labels and count of a flat graphic's regions; None for any other picture."""
    if not _looks_flat(level):
        return None
    labels, count = _color_pieces(level)
    if count < 0:
        return None
    sizes, colors = mean_colors(level.pixels, labels, count)
    pairs, lengths = borders(labels, count)
    perimeters = np.bincount(pairs.ravel(), lengths[:, 0].repeat(2), count)
    is_shape = _is_shape(perimeters, sizes, colors) & (sizes >= min_size)
    if not k:
        k = int(is_shape.sum())
        if k > _MOST_AUTOMATIC:  # Text or dither: keep what stands out at a glance.
            k = min(int((is_shape & (sizes > level.area / 2000)).sum()), _MOST_AUTOMATIC)
        k = max(k, 2)
    weights = sizes * np.where(is_shape & (min_size <= 1), _SHAPE_WEIGHT, 1)
    owners = ward_owners(labels, weights, to_space(colors, space), k, min_size, pairs)
    return relabel(labels, owners), int(owners.max()) + 1
