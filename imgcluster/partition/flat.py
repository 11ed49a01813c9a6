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
from imgcluster.rasters import row_chunks
from imgcluster.types import Rows

# A page of smoothed text has more pieces than this, and is treated as a photo. The range's upper
# end bounds the memory.
_PIXELS_A_PIECE, _MOST_PIECES_RANGE = 50, (50_000, 500_000)
_MOST_AUTOMATIC = 255
_FEW_COLORS = 16
_SAMPLE_LINES = 32  # each way
_ICON_PIXELS = 64 * 64
_VISIBLE_STEP = 6  # Smaller steps between neighbours are a gradient or noise, not an outline.
_SHAPE_WEIGHT = 1e4  # Makes the slivers of antialiased edges merge before any two shapes do.


def _packed(pixels: NDArray[np.uint8]) -> Labels:
    """Return each RGB as one number."""
    codes = pixels[..., 0].astype(np.int32)
    for channel in (1, 2):
        codes <<= 8
        codes |= pixels[..., channel]
    return codes


def _has_few_colors(level: Level) -> bool:
    middle = level.size[0] // 2
    if level.valid is None and len(set(level.pixels[:][middle, :, 1].tobytes())) > _FEW_COLORS:
        return False  # One row of one channel decides a photo.
    codes = _packed(level.pixels[:])
    codes = np.sort(codes if level.valid is None else codes[level.valid[:]], axis=None)
    return bool(np.count_nonzero(codes[1:] != codes[:-1]) < _FEW_COLORS)


def _lines(values: Rows, places: NDArray[Any], axis: int) -> NDArray[Any]:
    """Return some rows, or some columns, each along the second axis."""
    if isinstance(values, np.ndarray):
        return values.take(places, axis).swapaxes(0, axis)
    if axis == 0:
        return np.concatenate([values[row : row + 1] for row in places])
    return np.concatenate([values[rows][:, places] for rows in row_chunks(values)]).swapaxes(0, 1)


def _looks_flat(level: Level) -> bool:
    """Say whether, along sample lines, colour changes are rare, large and seldom adjacent."""
    is_icon = level.area <= _ICON_PIXELS
    if is_icon and _has_few_colors(level):
        return True
    changes = strong = pairs = 0
    busy_shares = []
    for axis, length in enumerate(level.size):
        count = min(_SAMPLE_LINES, length)
        lines = np.arange(count) * (length - 1) // max(count - 1, 1)
        colors = _lines(level.pixels, lines, axis).astype(np.int16, order="C")
        gaps = np.abs(colors[:, 1:] - colors[:, :-1])
        steps = np.maximum(np.maximum(gaps[..., 0], gaps[..., 1]), gaps[..., 2])
        is_pair = np.ones(steps.shape, bool)
        if level.valid is not None:
            valid = _lines(level.valid, lines, axis)
            is_pair = valid[:, 1:] & valid[:, :-1]
        differs = is_pair & (steps > 0)
        found = int(np.count_nonzero(differs))
        changes, pairs = changes + found, pairs + int(np.count_nonzero(is_pair))
        if changes > _SAMPLE_LINES * sum(level.size) / 6:  # too many, whatever other lines hold
            return False
        strong += int(np.count_nonzero(differs & (steps > _VISIBLE_STEP)))
        runs = differs[:, 3:] & differs[:, 2:-1] & differs[:, 1:-2] & differs[:, :-3]
        busy_shares.append(np.count_nonzero(runs) / max(found, 1))
    if changes <= pairs / 100 and not is_icon and changes <= 2 * _SAMPLE_LINES * _FEW_COLORS:
        return True
    return bool(changes <= pairs / 6 and strong >= changes / 3 and min(busy_shares) < 0.4)


def _color_pieces(level: Level) -> tuple[Labels, int]:
    labels = np.empty(level.size, np.int32)
    for rows in chunks(*level.size):
        labels[rows] = _packed(level.pixels[rows])
    most = int(np.clip(labels.size // _PIXELS_A_PIECE, *_MOST_PIECES_RANGE))
    return labels, split_pieces(level.masked(labels), most)


def _is_shape(
    perimeters: NDArray[Any], sizes: NDArray[np.int64], colors: NDArray[np.uint8]
) -> NDArray[np.bool_]:
    """Flag the pieces whose colour somewhere fills an area, rather than only smoothing an edge."""
    palette, entries = np.unique(_packed(colors), return_inverse=True)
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
    perimeters = np.bincount(pairs.ravel(), lengths.repeat(2), count)
    is_shape = _is_shape(perimeters, sizes, colors) & (sizes >= min_size)
    if not k:
        k = int(is_shape.sum())
        if k > _MOST_AUTOMATIC:  # Text or dither: keep what stands out at a glance.
            k = min(int((is_shape & (sizes > level.area / 2000)).sum()), _MOST_AUTOMATIC)
        k = max(k, 2)
    weights = sizes * np.where(is_shape & (min_size <= 1), _SHAPE_WEIGHT, 1)
    owners = ward_owners(labels, weights, to_space(colors, space), k, min_size, pairs)
    return relabel(labels, owners), int(owners.max()) + 1
