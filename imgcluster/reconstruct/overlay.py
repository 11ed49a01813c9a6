"""Labels drawn over an image: the borders of segments, or the tints of classes."""

import colorsys

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import overlay as kernel
from imgcluster.parallel import chunks, thread_map

_INK = (255, 230, 0)
_STRENGTH = 46  # of 256
# Okabe and Ito's colours, which stay apart for the colour-blind.
_FIRST_COLORS = (0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7, 0xF0E442, 0x56B4E9, 0xD55E00)
_GOLDEN_TURN = 0.381966


def on_white(pixels: NDArray[np.uint8], jobs: int | None) -> NDArray[np.uint8]:
    """Return a copy of (h, w, 3 or 4) pixels as RGB, in which no hidden colour shows."""
    out = pixels[..., :3].copy()

    def flatten(rows: slice) -> None:
        ink = (255 - out[rows]) * pixels[rows, :, 3:].astype(np.uint16)
        out[rows] = 255 - (ink + 127) // 255

    if pixels.shape[2] == 4:
        thread_map(flatten, chunks(len(out), out.shape[1]), jobs)
    return out


def _draw(
    pixels: NDArray[np.uint8],
    labels: NDArray[np.int32],
    colors: NDArray[np.uint8],
    tint: int,
    jobs: int | None,
) -> NDArray[np.uint8]:
    """``colors`` begin with that of no label. Without a tint, borders have two sides."""

    def draw(rows: slice) -> None:
        kernel.draw(pixels, labels, rows.start, rows.stop, colors, tint, not tint)

    thread_map(draw, chunks(len(labels), labels.shape[1], scale=4), jobs)
    return pixels


def draw_borders(
    pixels: NDArray[np.uint8], labels: NDArray[np.int32], jobs: int | None
) -> NDArray[np.uint8]:
    """Make the (h, w, 3) pixels beside another label yellow, in place."""
    return _draw(pixels, labels, np.full((labels.max() + 2, 3), _INK, np.uint8), 0, jobs)


def tint_colors(k: int) -> NDArray[np.uint8]:
    """Return k RGB colours, of which neighbours differ most."""
    first = [list(color.to_bytes(3)) for color in _FIRST_COLORS[:k]]
    others = [colorsys.hsv_to_rgb(_GOLDEN_TURN * i % 1, 0.8, 230) for i in range(len(first), k)]
    return np.array([*first, *others], np.uint8)


def draw_classes(
    pixels: NDArray[np.uint8], labels: NDArray[np.int32], k: int, jobs: int | None
) -> NDArray[np.uint8]:
    """Tint (h, w, 3) pixels in place, with borders one pixel wide. No label gets no tint.

    A border lies in the higher of its two labels, and has that label's colour.
    """
    return _draw(pixels, labels, np.pad(tint_colors(k), [(1, 0), (0, 0)]), _STRENGTH, jobs)
