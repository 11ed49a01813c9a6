"""Turning a picture upright."""

from dataclasses import replace

import numpy as np

from imgcluster.calibration import Affine, composed
from imgcluster.color import take_rows
from imgcluster.parallel import spans, thread_map
from imgcluster.types import Picture

# By EXIF orientation: whether to reverse the rows and the columns, then whether to swap them.
_TURNS = {
    2: (False, True, False),
    3: (True, True, False),
    4: (True, False, False),
    5: (False, False, True),
    6: (True, False, True),
    7: (True, True, True),
    8: (False, True, True),
}
_ROWS_AT_ONCE = 32


def upright(picture: Picture, orientation: int, jobs: int | None) -> Picture:
    """Apply an EXIF orientation to every frame."""
    if orientation not in _TURNS:
        return picture
    flips_rows, flips_columns, swaps = _TURNS[orientation]
    frames = len(picture.frames())
    height, width, channels = picture.pixels.shape
    height //= frames
    # The pixel for each place in the result is at ``down[row] + across[column]`` in the source.
    down = (np.arange(height) * width)[:: -1 if flips_rows else 1]
    across = np.arange(width)[:: -1 if flips_columns else 1]
    dpi = picture.dpi
    to_x = (-1, 0, width) if flips_columns else (1, 0, 0)
    to_y = (0, -1, height) if flips_rows else (0, 1, 0)
    to_stored: Affine = (*to_x, *to_y)
    if swaps:
        down, across = across, down
        dpi = dpi and (dpi[1], dpi[0])
        to_stored = composed(to_stored, (0, 1, 0, 1, 0, 0))
    down = (down + np.arange(frames)[:, None] * (height * width)).ravel()
    stored = np.ascontiguousarray(picture.pixels[:]).reshape(-1, channels)
    turned = np.empty((len(down), len(across), channels), stored.dtype)

    def fill(rows: slice) -> None:
        turned[rows] = take_rows(stored, down[rows, None] + across)

    thread_map(fill, spans(len(down), _ROWS_AT_ONCE), jobs)
    calibration = picture.calibration and picture.calibration.moved(to_stored)
    return replace(picture, pixels=turned, dpi=dpi, calibration=calibration)
