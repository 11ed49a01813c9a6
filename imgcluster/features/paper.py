"""Evening out the light on a scanned or photographed page, so that its inks are flat again."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgcluster.color import LUMA
from imgcluster.parallel import chunks

# These are tuned on benchmarks/tracing.py.
_SAMPLES, _LEAST_SIDE = 96, 128  # along each side; pixels, of a page
_DARKEST_PAPER, _MOST_TINT = 100, 0.25  # levels; between the channels, as a share of the highest
_LEAST_PAPER = 0.4  # of the picture
_LEAST_FALL, _MOST_FALL = 0.04, 0.8  # from the brightest paper to the darkest


def paper_gains(pixels: NDArray[np.uint8]) -> NDArray[np.float32] | None:
    """Return (3, n, n) gains that light all the paper like its brightest part.

    Returns None unless the (h, w, 3) pixels are mostly pale paper, under smoothly uneven light.
    """
    if pixels.shape[2] == 4 or min(pixels.shape[:2]) < _LEAST_SIDE:
        return None
    rows, columns = ((2 * np.arange(_SAMPLES) + 1) * n // (2 * _SAMPLES) for n in pixels.shape[:2])
    planes = np.ascontiguousarray(np.moveaxis(pixels[rows[:, None], columns], 2, 0), np.float32)
    highest = planes.max(0)
    is_pale = (highest >= _DARKEST_PAPER) & (planes.min(0) >= (1 - _MOST_TINT) * highest)
    if is_pale.mean() < _LEAST_PAPER:
        return None
    from imgcluster.features.backdrop import fit_paper

    paper = fit_paper(planes)
    if not paper or (paper.flags & is_pale).mean() < _LEAST_PAPER:
        return None
    colors = paper.surface[:, paper.flags]
    light = LUMA @ colors
    if not _LEAST_FALL <= 1 - light.min() / light.max() <= _MOST_FALL:
        return None
    # Behind a large shape, the surface is only a guess.
    lowest, highest = (ends[:, None, None] for ends in (colors.min(1), colors.max(1)))
    surface = np.maximum(np.clip(paper.surface, lowest, highest), 1)
    return np.asarray(colors[:, light.argmax(), None, None] / surface)


def evenly_lit(pixels: NDArray[np.uint8], gains: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Return (h, w, 3) pixels times `paper_gains`, which are stretched over them."""
    out, (height, width) = np.empty(pixels.shape, np.uint8), pixels.shape[:2]
    for channel, plane in enumerate(map(Image.fromarray, gains)):
        for rows in chunks(height, width):
            box = 0, _SAMPLES * rows.start / height, _SAMPLES, _SAMPLES * rows.stop / height
            gain = plane.resize((width, rows.stop - rows.start), Image.Resampling.BILINEAR, box)
            levels = pixels[rows, :, channel] * np.asarray(gain)
            out[rows, :, channel] = np.minimum(levels + 0.5, 255)
    return out
