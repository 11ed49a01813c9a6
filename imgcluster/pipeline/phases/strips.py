"""Labelling a picture or stack tile by tile, and handing the labels on in strips."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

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
from imgcluster.tiles import Window, map_tiles, widened
from imgcluster.types import NO_LABEL, Picture

Strips = Iterator[tuple[int, NDArray[Any], NDArray[np.int32]]]

_TILE = (1, 256, 640)  # Its planes fit in a core's cache.
_BLOCK = (32, 128, 128)
_STRIP_PIXELS = 1 << 21
_STREAMING_THREADS = 4  # Each holds a tile's planes, and a streamed file promises little memory.


class TwoSteps(NamedTuple):
    """Labelling in two steps, so that the costly first is not repeated in the halo of the second.

    Both take a block and its known pixels. ``draft`` labels its core; ``finish`` is also given the
    drafts of the whole block, and labels all of it.
    """

    draft: Callable[[Window, Mask], NDArray[Any]]
    draft_halos: Sequence[int]
    finish: Callable[[Window, Mask, NDArray[Any]], NDArray[Any]]
    finish_halos: Sequence[int]
    k: int  # in the drafts


def _label_type(k: int) -> type:
    return np.int8 if k < 128 else np.int32


def _known(picture: Picture, tile: Window, mask: Mask) -> Mask:
    return known_pixels(picture, tile.pixels, window_mask(picture, tile, mask))


def _where_known(
    picture: Picture, label: Callable[[Window, Mask], Any], mask: Mask, tile: Window
) -> NDArray[Any]:
    if (known := _known(picture, tile, mask)) is None:
        return np.asarray(label(tile, None))
    return np.where(known, label(tile, known) if known[tile.core].any() else 0, NO_LABEL)


def _strips_of(picture: Picture, window: Window, labels: NDArray[Any]) -> Strips:
    """Hand on the labels of a window's core. A volume's strips are whole slices."""
    _, height, width = grid_shape(picture)
    labels, unit = labels.reshape(-1, width), height if slice_count(picture) > 1 else 1
    pixels = window.pixels[window.core].reshape(*labels.shape, -1)
    is_result = labels.dtype == np.int32 and not picture.strip_rows  # and so is not copied
    most = len(labels) if is_result else max(1, _STRIP_PIXELS // (width * unit)) * unit
    for rows in spans(len(labels), most):
        top = first_row(picture, window) + rows.start
        yield top, pixels[rows], labels[rows].astype(np.int32, copy=False)


def label_strips(
    picture: Picture,
    label: Callable[[Window, Mask], Any],
    halos: tuple[int, int, int],
    k: int,
    mask: Mask,
    jobs: int | None,
    tile: tuple[int, int, int] | None = None,
) -> Strips:
    """Yield each strip's top row, pixels and labels, which look no further than their plane.

    ``label`` takes a tile, and the flags of its pixels that count, or None if all do.
    """
    sides, axis = tile or _TILE, 0 if slice_count(picture) > 1 else 1
    step = max(grid_shape(picture)[:2])
    dtype: type = np.int32
    if picture.strip_rows:
        step, dtype = sides[axis], _label_type(k)
        jobs = min(core_count(jobs), _STREAMING_THREADS) if tile else jobs
    work = partial(_where_known, picture, label, mask)
    for window in picture_windows(picture, step, halos[axis]):
        yield from _strips_of(picture, window, map_tiles(work, window, sides, halos, dtype, jobs))


def label_slabs(picture: Picture, steps: TwoSteps, k: int, mask: Mask, jobs: int | None) -> Strips:
    """Like `label_strips`, for a volume. Drafts run ahead, and are kept from slab to slab."""
    if picture.strip_rows:
        jobs = min(core_count(jobs), _STREAMING_THREADS)
    lead = steps.finish_halos[0]
    drafts: NDArray[Any] = np.empty((0, *grid_shape(picture)[1:]), _label_type(steps.k))
    first = 0  # the plane at which they begin

    def draft(block: Window) -> NDArray[Any]:
        known, out = _known(picture, block, mask), np.zeros(block.pixels.shape[:3], drafts.dtype)
        if known is None or known.any():
            out[block.core] = steps.draft(block, known)
        return out

    def finish(block: Window, known: Mask) -> NDArray[Any]:
        planes, *across = block.box
        return steps.finish(
            block, known, drafts[planes.start - first : planes.stop - first, *across]
        )

    for slab in picture_windows(picture, _BLOCK[0], lead + steps.draft_halos[0]):
        top, (_, *across) = slab.origin[0], slab.core
        (planes, *_), core = widened(slab.core, (lead, 0, 0), slab.pixels.shape[:3])
        drafts, first = drafts[top + planes.start - first :], top + planes.start
        if (start := planes.start + len(drafts)) < planes.stop:
            ahead = replace(slab, core=(slice(start, planes.stop), *across))
            sides = planes.stop - start, *_BLOCK[1:]
            drafts = np.concatenate(
                [drafts, map_tiles(draft, ahead, sides, steps.draft_halos, drafts.dtype, jobs)]
            )
        window, work = (
            Window(slab.pixels[planes], (first, 0, 0), core),
            partial(_where_known, picture, finish, mask),
        )
        yield from _strips_of(
            picture,
            window,
            map_tiles(work, window, _BLOCK, steps.finish_halos, _label_type(k), jobs),
        )
