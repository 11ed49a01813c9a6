"""Labelling a picture or stack tile by tile, and handing the labels on in strips."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.features.neighborhoods import (
    first_row,
    grid_shape,
    known_pixels,
    picture_windows,
    slice_count,
    window_mask,
)
from imgcluster.features.sampling import Mask
from imgcluster.parallel import core_count, spans
from imgcluster.tiles import Window, map_tiles
from imgcluster.types import NO_LABEL, Picture

Strips = Iterator[tuple[int, NDArray[Any], NDArray[np.int32]]]

_TILE = (1, 256, 640)  # Its planes fit in a core's cache.
_BLOCK = (32, 128, 128)
_STRIP_PIXELS = 1 << 21
_STREAMING_THREADS = 4  # Each holds a tile's planes, and a streamed file promises little memory.


def label_strips(
    picture: Picture,
    label: Callable[[Window, Mask], Any],
    halos: tuple[int, int, int],
    k: int,
    mask: Mask,
    jobs: int | None,
    tile: tuple[int, int, int] | None = None,
) -> Strips:
    """Yield each strip's top row, pixels and labels. A volume's strips are whole slices.

    ``label`` takes a tile, and the flags of its pixels that count, or None if all do.
    """
    (planes, height, width), sides = grid_shape(picture), _BLOCK if halos[0] else tile or _TILE
    is_volume, is_streamed = slice_count(picture) > 1, bool(picture.strip_rows)
    axis, unit = (0, height) if is_volume else (1, 1)
    step = sides[axis] if is_streamed else max(planes, height)
    if is_streamed and (halos[0] or tile):
        jobs = min(core_count(jobs), _STREAMING_THREADS)

    def work(tile: Window) -> NDArray[Any]:
        known = known_pixels(picture, tile.pixels, window_mask(picture, tile, mask))
        if known is None:
            return np.asarray(label(tile, None))
        return np.where(known, label(tile, known) if known[tile.core].any() else 0, NO_LABEL)

    for window in picture_windows(picture, step, halos[axis]):
        dtype = np.int8 if is_streamed and k < 128 else np.int32
        labels = map_tiles(work, window, sides, halos, dtype, jobs).reshape(-1, width)
        pixels = window.pixels[window.core].reshape(*labels.shape, -1)
        most = max(1, _STRIP_PIXELS // (width * unit)) * unit if is_streamed else len(labels)
        for rows in spans(len(labels), most):
            top = first_row(picture, window) + rows.start
            yield top, pixels[rows], labels[rows].astype(np.int32, copy=False)
