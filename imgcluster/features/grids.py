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
    (near_rows, down), (near_columns, across) = (
        _weights(rows, planes.shape[1]),
        _weights(columns, planes.shape[2]),
    )
    return np.asarray(down @ (planes[:, near_rows, near_columns] @ across.T))


def _weights(places: NDArray[Any], length: int) -> tuple[slice, Floats]:
    """Return the cells that rising places lie among, and each place's weights for them."""
    places = np.clip(places, 0, length - 1)
    cells = np.arange(int(places[0]), min(int(places[-1]) + 2, length))
    weights = np.maximum(1 - np.abs(places[:, None] - cells), 0).astype(np.float32)
    return slice(cells[0], cells[-1] + 1), weights
