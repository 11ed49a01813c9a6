"""Any picture as 8-bit colour, for overlays, plots and reports."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.features.display import displayed, visible
from imgcluster.options.table import Options
from imgcluster.pipeline.describe.histogram import describe_range
from imgcluster.pipeline.fit.classes import class_colors
from imgcluster.reconstruct.overlay import draw_borders, draw_classes, on_white
from imgcluster.types import Picture


def viewable(picture: Picture, options: Options) -> Picture:
    """Return the picture as a viewer shows it, or measurement data as a stretched RGBA preview."""
    if picture.value_range and not picture.is_measurement:
        return displayed(picture, options.jobs)
    colors_of = class_colors(describe_range(picture, options))

    def convert(pixels: NDArray[Any]) -> NDArray[np.uint8]:
        shown = visible(picture, pixels)
        alpha = np.full(len(pixels), 255, np.uint8)
        if shown is not None:
            alpha[~shown] = 0
        return np.column_stack([colors_of(pixels[:, : picture.bands]), alpha])

    plain = {"value_range": (0, 255), "is_measurement": False, "nodata": None, "has_alpha": True}
    return picture.mapped(convert, options.jobs, 1, **plain)


def overlaid(
    picture: Picture, labels: NDArray[np.int32], k: int, options: Options
) -> NDArray[np.uint8]:
    """Return the picture as RGB, under the tints of its classes or the borders of its segments."""
    pixels = on_white(viewable(picture, options).pixels[:], options.jobs)
    if options.mode_traits.uses_neighbors:
        return draw_classes(pixels, labels, k, options.jobs)
    return draw_borders(pixels, labels, options.jobs)


def subsampled(picture: Picture, side: int) -> Picture:
    """Return every nth pixel of the first frame, leaving at least ``side`` on the longer side."""
    if picture.stack:
        plane = picture.pixels[picture.frames()[picture.stack.shown_plane]]
        picture = replace(picture, pixels=plane, strip_rows=None, stack=None)
    height = picture.frames()[0].stop
    step = max(1, max(height, picture.size[1]) // side)
    parts = [
        strip[-top % step : height - top : step, ::step].copy() for top, strip in picture.strips()
    ]
    return replace(picture, pixels=np.concatenate(parts), strip_rows=None, animation=None)
