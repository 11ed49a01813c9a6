"""A picture or stack as windows in which neighbours are true neighbours, and patches of them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.features.display import visible
from imgcluster.features.sampling import Mask, sampled_places
from imgcluster.frozen import frozen
from imgcluster.kernels import patches as kernel
from imgcluster.parallel import spans
from imgcluster.tiles import Window, windows
from imgcluster.types import Picture

PATCH_RADIUS = 4  # The kernels are written for this.
PATCH_SIDE = 2 * PATCH_RADIUS + 1
# A class on 0.1% of the area still has a dozen interior samples (benchmarks/classes.py).
_PATCHES = 24_000
_MOST_PATCH_VALUES = 1 << 23
_FEWEST_PATCHES = 1500
_SLAB_SLICES = 8


def grid_shape(picture: Picture) -> tuple[int, int, int]:
    """Return the number of planes, and the height and width of each."""
    planes = len(picture.frames())
    return planes, picture.size[0] // planes, picture.size[1]


def slice_count(picture: Picture) -> int:
    """Return how many consecutive planes form one volume: 1 unless the picture is a Z stack."""
    return picture.stack.slices if picture.stack else 1


def slice_step(picture: Picture) -> float:
    """Return the distance between slices, in pixels."""
    calibration = picture.calibration
    if calibration and calibration.pixel_size and calibration.slice_spacing:
        return calibration.slice_spacing / min(calibration.pixel_size)
    return 1.0


def picture_windows(picture: Picture, step: int, halo: int) -> Iterator[Window]:
    """Yield (planes, h, w, channels) windows, in order, reading each row once.

    A volume comes in slabs of ``step`` slices, and any other plane in strips of ``step`` rows. No
    halo reaches into another frame. Origins count planes from the first of the file. A window's
    pixels last only until the next is asked for.
    """
    (planes, height, width), depth = grid_shape(picture), slice_count(picture)
    strip_rows = picture.strip_rows or picture.size[0]
    if depth > 1:
        strip_rows = max(1, strip_rows // height) * height
    for first in range(0, planes, depth):
        top = first * height
        parts = spans(depth * height, strip_rows)
        strips = (picture.pixels[top + rows.start : top + rows.stop] for rows in parts)
        if depth > 1:
            slabs = (strip.reshape(-1, height, width, strip.shape[2]) for strip in strips)
            for slab in windows(slabs, depth, step, halo, overwrites=True):
                yield Window(slab.pixels, (first + slab.origin[0], 0, 0), slab.core)
        else:
            for rows in windows(strips, height, step, halo, overwrites=True):
                yield Window(rows.pixels[None], (first, *rows.origin), (slice(0, 1), *rows.core))


def first_row(picture: Picture, window: Window) -> int:
    """Return the row of ``picture.pixels`` at which the core of one of its windows begins."""
    return window.top * grid_shape(picture)[1] + window.origin[1] + int(window.core[1].start)


def window_mask(picture: Picture, window: Window, mask: Mask) -> Mask:
    """Return a window's part of a mask, which may be of one plane for a whole stack."""
    if mask is None:
        return None
    shape = grid_shape(picture)
    return np.broadcast_to(mask.reshape(-1, *shape[1:]), shape)[window.box]


def masked_count(picture: Picture, mask: Mask) -> int:
    """Return how many pixels lie inside the mask."""
    pixels = picture.size[0] * picture.size[1]
    return pixels if mask is None else int(np.count_nonzero(mask)) * (pixels // mask.size)


def known_pixels(picture: Picture, pixels: NDArray[Any], inside: Mask) -> Mask:
    """Flag the (..., channels) pixels that are visible and ``inside``; None if all are."""
    known = inside
    if picture.has_alpha or picture.nodata is not None or pixels.dtype.kind == "f":
        shown = visible(picture, pixels.reshape(-1, pixels.shape[-1]))
        if shown is not None:
            shown = shown.reshape(pixels.shape[:-1])
            known = shown if inside is None else shown & inside
    return None if known is None or known.all() else known


@frozen()
class Patches:
    """The surroundings of pixels spread evenly over a picture."""

    # (views, bands, n, side * side), as stored. The first view lies in the plane; a volume has a
    # second, in which slices take the place of rows.
    values: NDArray[Any]
    known: NDArray[np.bool_] | None  # (views, n, side * side); None if no pixel is missing
    places: NDArray[np.int64]  # (n, 3): plane, row and column
    weight: float  # the pixels that each stands for

    def __len__(self) -> int:
        return len(self.places)


def _around(grid: NDArray[Any], places: NDArray[np.int64], is_volume: bool) -> NDArray[Any]:
    """Return (views, channels, n, side * side) values around places in a 4-D grid."""
    out = np.empty((2 if is_volume else 1, grid.shape[3], len(places), PATCH_SIDE**2), grid.dtype)
    words = grid.view(f"u{grid.itemsize}")
    kernel.gather(words, places, out[0].view(words.dtype))
    if is_volume:
        kernel.gather(words.swapaxes(0, 1), places[:, [1, 0, 2]], out[1].view(words.dtype))
    return out


def _patches(picture: Picture, step: int, mask: Mask, seed: int) -> Patches:
    shape, is_volume = grid_shape(picture), slice_count(picture) > 1
    rows = picture.strip_rows or picture.size[0]
    reach = _SLAB_SLICES if is_volume and picture.strip_rows else rows
    values, known, places = [], [], []
    for window in picture_windows(picture, reach, PATCH_RADIUS):
        first = first_row(picture, window) * shape[2]
        count = window.pixels[window.core][..., 0].size
        flat = first + sampled_places(first, first + count, step, seed)
        found = np.column_stack(np.unravel_index(flat, shape)) - window.origin
        inside, at = window_mask(picture, window, mask), tuple(found.T)
        kept = known_pixels(picture, window.pixels[at], None if inside is None else inside[at])
        if kept is not None:
            found = found[kept]
        pixels = _around(window.pixels, found, is_volume)
        if inside is not None:
            inside = _around(inside[..., None], found, is_volume)[:, 0]
        flags = known_pixels(picture, np.moveaxis(pixels, 1, -1), inside)
        values.append(pixels[:, : picture.bands])
        known.append(flags)
        places.append(found + window.origin)
    flags = None
    if any(part is not None for part in known):
        parts = zip(known, values, strict=True)
        flags = np.hstack(
            [np.ones(of[:, 0].shape, bool) if part is None else part for part, of in parts]
        )
    whole = np.concatenate(values, 2) if values[1:] else np.ascontiguousarray(values[0])
    return Patches(whole, flags, np.concatenate(places), step)


def sample_patches(picture: Picture, mask: Mask, seed: int) -> Patches:
    """Return patches around pixels that count. They do not depend on how the file is read."""
    per_patch = PATCH_SIDE**2 * picture.bands * min(slice_count(picture), 2)
    wanted = min(_PATCHES, max(_FEWEST_PATCHES, _MOST_PATCH_VALUES // per_patch))
    step = max(1, round(masked_count(picture, mask) / wanted))
    while True:
        patches = _patches(picture, step, mask, seed)
        if step == 1 or len(patches) >= wanted // 2:
            return patches
        step = max(1, step * (len(patches) + 8) // wanted)
