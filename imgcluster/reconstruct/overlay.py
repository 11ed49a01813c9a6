"""Borders drawn over an image."""

import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import find_boundaries

from imgcluster.parallel import chunks, thread_map

_INK = (255, 230, 0)


def draw_borders(
    pixels: NDArray[np.uint8], labels: NDArray[np.int32], jobs: int | None
) -> NDArray[np.uint8]:
    """Return a copy of (h, w, 3 or 4) pixels as RGB, with those beside another label in yellow.

    Alpha is flattened onto white, so that no hidden colour shows.
    """
    out = pixels[..., :3].copy()

    def draw(rows: slice) -> None:
        if pixels.shape[2] == 4:
            ink = (255 - out[rows]) * pixels[rows, :, 3:].astype(np.uint16)
            out[rows] = 255 - (ink + 127) // 255
        top = max(rows.start - 1, 0)
        borders = find_boundaries(labels[top : rows.stop + 1])
        out[rows][borders[rows.start - top : rows.stop - top]] = _INK

    thread_map(draw, chunks(len(labels), labels.shape[1], scale=4), jobs)
    return out
