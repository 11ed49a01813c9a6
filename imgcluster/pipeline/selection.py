"""What options do to a picture before anything else: resizing it, and hiding parts of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.errors import InputError
from imgcluster.features.display import displayed
from imgcluster.load.alpha import with_hidden
from imgcluster.options.table import Options
from imgcluster.rasters import in_strips_if_large
from imgcluster.types import LazyRows, Picture, Rows

_BACKDROP_BOX = 1000, 1000  # The backdrop is found at this size at most.


def selected(picture: Picture, options: Options) -> Picture:
    """Return the picture at its new size or, for a palette, with only the pixels that count."""
    if options.resize:
        return at_size(picture, options)
    hides = options.ignore_background or options.mask is not None
    is_copied = hides or picture.layout != (3, "uint8")
    if is_copied and not (picture.strip_rows or picture.is_measurement):
        picture = in_strips_if_large(picture)
    if options.ignore_background:  # before the mask, which would hide the frame that shows it
        picture = _without_backdrop(picture, options)
    return picture if options.mask is None else _inside_mask(picture, options)


def at_size(picture: Picture, options: Options, enlarges: bool = True) -> Picture:
    from imgcluster.features.resizing import cuts, resized

    assert options.resize
    across, down = cuts(picture, options.resize, options.crop, enlarges)
    if across.length * down.length * len(picture.frames()) > options.max_pixels:
        raise InputError(
            f"{picture.name}: at {across.length}x{down.length} it would be over the limit of "
            f"{options.max_pixels:,} pixels; lower --resize, or raise --max-pixels"
        )
    return resized(picture, across, down, options.jobs)


def _hiding(picture: Picture, hidden: Rows, jobs: int | None) -> Picture:
    if picture.layout == (3, "uint8") and not picture.has_alpha:
        from imgcluster.features.coverage import premultiplied

        # Strips are read several times, and NumPy is slow to add a fourth channel.
        picture = picture.mapped(premultiplied, jobs, has_alpha=True)
    return with_hidden(picture, hidden, jobs)


def _inside_mask(picture: Picture, options: Options) -> Picture:
    mask = options.mask_for(picture)
    assert mask is not None
    if not mask.any():
        raise InputError(f"{picture.name}: the mask is black all over; make the part to use white")
    return _hiding(picture, ~mask[..., None], options.jobs)


def _without_backdrop(picture: Picture, options: Options) -> Picture:
    from imgcluster.features.backdrop import find_backdrop
    from imgcluster.features.resizing import cuts, resized

    if picture.is_measurement:
        raise InputError(
            f"{picture.name}: holds measurement data, which has no backdrop; give --mask instead"
        )
    shown = displayed(picture, options.jobs)
    small = resized(shown, *cuts(shown, _BACKDROP_BOX, crops=False, enlarges=False), options.jobs)
    flags = np.concatenate([find_backdrop(small.pixels[rows]) for rows in small.frames()])
    if flags.all():
        raise InputError(f"{picture.name}: shows only its backdrop; leave out --ignore-background")
    (height, width), (small_height, small_width) = picture.size, flags.shape
    columns = np.arange(width) * small_width // width

    def hidden(rows: slice) -> NDArray[Any]:
        near = flags[np.arange(rows.start, rows.stop) * small_height // height]
        return np.asarray(np.take(near, columns, axis=1)[..., None])

    return _hiding(picture, LazyRows((height, width, 1), flags.dtype, hidden), options.jobs)
