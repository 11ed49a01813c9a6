"""Maps with a value for each pixel, which only a small picture keeps whole."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.parallel import chunks
from imgcluster.types import LazyRows, Picture, Rows

HELD_PIXELS = 1 << 22


def is_small(shape: tuple[int, ...]) -> bool:
    return shape[0] * shape[1] <= HELD_PIXELS


def raster(shape: tuple[int, ...], dtype: Any, read: Callable[[slice], NDArray[Any]]) -> Rows:
    """Return the rows that ``read`` gives. A large raster's are made again whenever asked for."""
    return read(slice(0, shape[0])) if is_small(shape) else LazyRows(shape, np.dtype(dtype), read)


def in_strips_if_large(picture: Picture) -> Picture:
    """Have a large picture converted as its rows are read, as one on disk is."""
    if is_small(picture.size):
        return picture
    return replace(picture, strip_rows=row_chunks(picture.pixels, 8)[0].stop)


def row_chunks(rows: Rows, scale: int = 1) -> list[slice]:
    return chunks(rows.shape[0], rows.shape[1], scale)


def with_halo(rows: slice, reach: int) -> tuple[slice, slice]:
    """Return some rows with ``reach`` more to each side, and their own place among those."""
    top = max(rows.start - reach, 0)
    return slice(top, rows.stop + reach), slice(rows.start - top, rows.stop - top)


def values_at(values: Rows, rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[Any]:
    """Return ``values[rows, columns]``, reading a lazy raster a chunk at a time."""
    if isinstance(values, np.ndarray):
        return np.asarray(values[rows, columns])
    rows, columns = np.broadcast_arrays(rows, columns)
    out = np.empty((rows.size, *values.shape[2:]), values.dtype)
    order = np.argsort(rows, axis=None, kind="stable")
    down, across = rows.ravel()[order], columns.ravel()[order]
    for part in row_chunks(values):
        some = slice(*np.searchsorted(down, [part.start, part.stop]))
        if some.start < some.stop:
            top = down[some.start]
            out[order[some]] = values[top : down[some.stop - 1] + 1][down[some] - top, across[some]]
    return out.reshape(*rows.shape, *values.shape[2:])
