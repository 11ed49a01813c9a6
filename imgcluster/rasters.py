"""Maps with a value for each pixel, which only a small picture keeps whole."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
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


def mapped(source: Rows, convert: Callable[[NDArray[Any]], NDArray[Any]]) -> Rows:
    """Apply a function that takes each row by itself, as `raster` does."""
    if is_small(source.shape):
        return convert(source[:])
    first = convert(source[:1])
    shape = source.shape[0], *first.shape[1:]
    return LazyRows(shape, first.dtype, lambda rows: convert(source[rows]))


def packed(flags: Rows) -> Rows:
    """Keep (h, w) flags that are slow to make at one bit each."""
    if isinstance(flags, np.ndarray):
        return flags
    height, width = flags.shape
    bits = np.empty((height, -(-width // 8)), np.uint8)
    for rows in row_chunks(flags):
        bits[rows] = np.packbits(flags[rows], 1)
    return LazyRows(
        flags.shape, flags.dtype, lambda rows: np.unpackbits(bits[rows], 1, width).view(bool)
    )


def every_chunk(values: Rows, holds: Callable[[NDArray[Any]], Any]) -> bool:
    return all(holds(values[rows]) for rows in row_chunks(values))


def with_halo(rows: slice, reach: int) -> tuple[slice, slice]:
    """Return some rows with ``reach`` more to each side, and their own place among those."""
    top = max(rows.start - reach, 0)
    return slice(top, rows.stop + reach), slice(rows.start - top, rows.stop - top)


def values_at(pixels: Rows, rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[Any]:
    """Return ``pixels[rows, columns]`` of an (h, w, channels) raster, reading a chunk at a time."""
    _, width, channels = pixels.shape
    places = rows * width + columns
    if isinstance(pixels, np.ndarray):
        return take_rows(pixels.reshape(-1, channels), places)
    order = np.argsort(places, axis=None, kind="stable")
    rising, out = places.ravel()[order], np.empty((places.size, channels), pixels.dtype)
    for part in row_chunks(pixels):
        first, stop = np.searchsorted(rising, [part.start * width, part.stop * width])
        if first < stop:
            out[first:stop] = take_rows(
                pixels[part].reshape(-1, channels), rising[first:stop] - part.start * width
            )
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return take_rows(out, ranks.reshape(places.shape))
