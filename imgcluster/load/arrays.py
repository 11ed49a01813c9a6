"""Arrays, memory maps and ``.npy`` files."""

import mmap
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.load.decoded import STRIP_SAMPLES, Decoded, Reading, UnsupportedError
from imgcluster.load.formats import ImageFile
from imgcluster.types import LazyRows, Rows


def decode(file: ImageFile, reading: Reading) -> Decoded:
    if file.data is not None:
        return _described(_channels_last(np.load(file.open()), reading.channel_axis))
    array = _channels_last(np.load(file.name, mmap_mode="r"), reading.channel_axis)
    return _described(array if reading.streams(*array.shape) else np.array(array))


def from_array(array: NDArray[Any], reading: Reading) -> Decoded:
    array = _channels_last(array, reading.channel_axis)
    hidden = (
        np.asarray(np.ma.getmaskarray(array).any(2))
        if np.any(getattr(array, "mask", False))
        else None
    )
    if not (reading.may_stream and array.size > STRIP_SAMPLES and isinstance(array, np.memmap)):
        array = np.asarray(array)
        # Python's integers become int64, whatever their range.
        is_wide = array.dtype.kind in "iu" and array.itemsize >= 4
        if is_wide and reading.value_range is None and array.min() >= 0 and array.max() <= 255:
            array = array.astype(np.uint8)
    return replace(_described(array), hidden=hidden)


def _channels_last(array: NDArray[Any], channel_axis: int | None) -> NDArray[Any]:
    if array.dtype.kind not in "buif":
        raise UnsupportedError(f"{array.dtype} values are not pixels; give integers or floats")
    if array.ndim not in (2, 3) or not array.size:
        raise UnsupportedError(
            f"shape {array.shape} is not one image; give (height, width) or "
            "(height, width, channels)"
        )
    if array.ndim == 2:
        if channel_axis is not None:
            raise UnsupportedError(f"shape {array.shape} has no channels; leave out channel_axis")
        return array[..., None]
    if channel_axis is None and array.shape[2] > 4 and array.shape[2] >= min(array.shape[:2]):
        raise UnsupportedError(
            f"shape {array.shape} leaves open which axis holds the channels; say so with "
            "channel_axis (--channel-axis): 0 if first, -1 if last"
        )
    return np.moveaxis(array, -1 if channel_axis is None else channel_axis, -1)


def _described(array: NDArray[Any]) -> Decoded:
    has_alpha = array.shape[2] == 4
    if isinstance(array, np.memmap):
        strip_rows = max(1, STRIP_SAMPLES // array[0].size)
        return Decoded(_mapped_rows(array), has_alpha, strip_rows=strip_rows)
    return Decoded(array, has_alpha)


def _mapped_rows(array: np.memmap[Any, Any]) -> Rows:
    mapping: Any = array
    while isinstance(mapping, np.ndarray):
        mapping = mapping.base

    def read(rows: slice) -> NDArray[Any]:
        strip = np.array(array[rows], order="C")
        # Pages once read stay resident otherwise. A copy-on-write map would lose its changes.
        if array.mode not in ("c", None) and hasattr(mmap, "MADV_DONTNEED"):
            mapping.madvise(mmap.MADV_DONTNEED)
        return strip

    return LazyRows(array.shape, array.dtype, read)
