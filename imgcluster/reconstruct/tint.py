"""Classes shown over an image that can still be judged."""

import colorsys

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.parallel import chunks, thread_map

_STRENGTH = 46  # of 256
# Okabe and Ito's colours, which stay apart for the colour-blind.
_FIRST_COLORS = (0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7, 0xF0E442, 0x56B4E9, 0xD55E00)
_GOLDEN_TURN = 0.381966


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
    colors = tint_colors(k)

    def draw(rows: slice) -> None:
        top = max(rows.start - 1, 0)
        around, own = labels[top : rows.stop + 1], labels[rows]
        is_border = np.zeros(around.shape, bool)
        is_border[1:] |= around[1:] > around[:-1]
        is_border[:-1] |= around[:-1] > around[1:]
        is_border[:, 1:] |= around[:, 1:] > around[:, :-1]
        is_border[:, :-1] |= around[:, :-1] > around[:, 1:]
        is_border = is_border[rows.start - top : rows.stop - top]
        strength = np.where(is_border, 256, np.where(own < 0, 0, _STRENGTH)).astype(np.uint16)
        mixed = take_rows(colors, own) * strength[..., None]
        pixels[rows] = (mixed + pixels[rows] * (256 - strength[..., None]) + 128) >> 8

    thread_map(draw, chunks(len(labels), labels.shape[1]), jobs)
    return pixels
