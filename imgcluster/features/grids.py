"""Values between the cells of a grid, by linear interpolation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.classifier import Floats


def _brackets(
    places: NDArray[Any], length: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Return the cells before and after each place, and how far it lies toward the second."""
    places = np.clip(places, 0, length - 1)
    before = places.astype(np.intp)
    return before, np.minimum(before + 1, length - 1), (places - before).astype(np.float32)


def interpolated(grid: Floats, rows: NDArray[Any], columns: NDArray[Any]) -> Floats:
    """Return the (n, d) values of an (h, w, d) grid between its cells."""
    top, bottom, down = _brackets(rows, grid.shape[0])
    left, right, across = _brackets(columns, grid.shape[1])
    upper, lower = (
        grid[row, left] * (1 - across[:, None]) + grid[row, right] * across[:, None]
        for row in (top, bottom)
    )
    return np.asarray(upper + down[:, None] * (lower - upper))


def resampled(planes: Floats, rows: NDArray[Any], columns: NDArray[Any]) -> Floats:
    """Return (k, len(rows), len(columns)) values between the cells of (k, h, w) planes."""
    top, bottom, down = _brackets(rows, planes.shape[1])
    left, right, across = _brackets(columns, planes.shape[2])
    near = planes[:, top[0] : bottom[-1] + 1]
    wide = near[..., left] * (1 - across) + near[..., right] * across
    upper = wide[:, top - top[0]]
    return np.asarray(upper + down[:, None] * (wide[:, bottom - top[0]] - upper))
