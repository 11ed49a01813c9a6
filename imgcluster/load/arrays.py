"""Arrays, memory maps and ``.npy`` files."""

import math
import mmap
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import Stack
from imgcluster.load.decoded import SLAB_SAMPLES, STRIP_SAMPLES, Decoded, LastChannel, Reading
from imgcluster.load.formats import ImageFile
from imgcluster.load.refusals import UnsupportedError
from imgcluster.load.samples import mostly_within
from imgcluster.types import LazyRows, Picture, Rows


def decode(file: ImageFile, reading: Reading) -> Decoded:
    """Read a ``.npy`` file. It is not mapped: a map whose file shrinks kills the process."""
    with file.open() as stream:
        is_first_version = np.lib.format.read_magic(stream) == (1, 0)
        if is_first_version:
            shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
        else:
            shape, is_fortran, dtype = np.lib.format.read_array_header_2_0(stream)
        start, end = stream.tell(), stream.seek(0, 2)
    if reading.expects_volume and (is_fortran or reading.channel_axis is not None):
        reading.check_size(math.prod(shape[1:]), shape[0])
        with file.open() as stream:
            return from_array(np.load(stream), reading)
    stack = None
    if reading.expects_volume:
        stack, shape, reading = _as_tall(shape, reading)
    _check_layout(shape, dtype, reading.channel_axis)
    if start + math.prod(shape) * dtype.itemsize > end:
        raise EOFError("rows are missing")
    # The stored axis of the rows, the columns and the channels; Fortran order reverses the axes.
    axes = [0, 1, 2]
    if len(shape) == 2:
        shape = (*shape, 1)
    elif reading.channel_axis is not None:
        axes.append(axes.pop(reading.channel_axis))
    if is_fortran:
        shape, axes = shape[::-1], [2 - axis for axis in axes]
    rows = _file_rows(file, start, shape, dtype, axes)
    height, width, channels = rows.shape
    decoded = _described(rows, may_be_counts=True, stack=stack)
    if reading.streams(height, width, channels):
        return replace(decoded, strip_rows=_strip_rows(rows.shape, stack))
    return replace(decoded, pixels=rows[:])


def _as_tall(shape: tuple[int, ...], reading: Reading) -> tuple[Stack, tuple[int, ...], Reading]:
    """Return a volume's stack, the shape of its slices top to bottom, and how to read that."""
    if len(shape) not in (3, 4) or shape[0] < 2:
        raise UnsupportedError(
            f"shape {shape} is not a volume; give (slices, height, width), with any channels last, "
            "or leave the slice spacing out of --pixel-size"
        )
    tall = shape[0] * shape[1], shape[2], math.prod(shape[3:])
    return Stack(slices=shape[0]), tall, replace(reading, channel_axis=-1)


def _strip_rows(shape: tuple[int, ...], stack: Stack | None) -> int:
    unit, samples = (shape[0] // stack.planes, SLAB_SAMPLES) if stack else (1, STRIP_SAMPLES)
    return max(1, samples // (unit * shape[1] * shape[2])) * unit


def _file_rows(
    file: ImageFile, start: int, shape: tuple[int, ...], dtype: np.dtype[Any], axes: list[int]
) -> LazyRows:
    """Return the rows of a C-ordered array in a file, with its axes put in the given order."""
    row_axis = axes[0]
    height, runs = shape[row_axis], math.prod(shape[:row_axis])
    row_bytes = math.prod(shape[row_axis + 1 :]) * dtype.itemsize

    def read(rows: slice) -> NDArray[Any]:
        count = rows.stop - rows.start
        stored = np.empty((*shape[:row_axis], count, *shape[row_axis + 1 :]), dtype)
        # Each index on the axes before the rows has its own run of bytes.
        parts = stored.view(np.uint8).reshape(1 if count == height else runs, -1)
        with file.open() as stream:
            for run, part in enumerate(parts):
                stream.seek(start + (run * height + rows.start) * row_bytes)
                _read_into(stream, part)
        return np.ascontiguousarray(stored.transpose(axes))

    return LazyRows(tuple(shape[axis] for axis in axes), dtype, read)


def _read_into(stream: BinaryIO, target: NDArray[np.uint8]) -> None:
    if stream.readinto(target) < len(target):  # type: ignore[attr-defined]
        raise EOFError("rows are missing")


def from_array(array: NDArray[Any], reading: Reading) -> Decoded:
    stack = None
    if reading.expects_volume:
        if reading.channel_axis is not None and array.ndim == 4:
            array = np.moveaxis(array, reading.channel_axis, -1)
        elif reading.channel_axis is not None:
            raise UnsupportedError("a volume with channels has four axes; leave out --channel-axis")
        stack, tall, reading = _as_tall(array.shape, reading)
        array = array.reshape(tall)
    _check_layout(array.shape, array.dtype, reading.channel_axis)
    if array.ndim == 2:
        array = array[..., None]
    elif reading.channel_axis is not None:
        array = np.moveaxis(array, reading.channel_axis, -1)
    is_masked = hasattr(array, "mask") and np.any(array.mask)
    hidden = np.asarray(np.ma.getmaskarray(array).any(2, keepdims=True)) if is_masked else None
    is_mapped = isinstance(array, np.memmap) and array.mode is not None  # A copy has no mode.
    if reading.may_stream and array.size > STRIP_SAMPLES and is_mapped:
        strip_rows = _strip_rows(array.shape, stack)
        return _described(_mapped_rows(array), strip_rows=strip_rows, stack=stack)
    array, white = np.asarray(array), None
    # Python's integers become int64, whatever their range.
    if array.dtype.kind in "iu" and array.itemsize >= 4 and reading.value_range is None:
        if array.min() >= 0 and array.max() <= 255:
            array = array.astype(np.uint8)
        elif mostly_within(Picture("", array), 0, 255, slice(None)):
            white = 255
    return _described(array, hidden=hidden, white=white, stack=stack)


def _check_layout(shape: tuple[int, ...], dtype: np.dtype[Any], channel_axis: int | None) -> None:
    if dtype.kind not in "buif":
        raise UnsupportedError(f"{dtype} values are not pixels; give integers or floats")
    if len(shape) not in (2, 3) or not all(shape):
        raise UnsupportedError(
            f"shape {shape} is not one image; give (height, width) or (height, width, channels)"
        )
    if len(shape) == 2:
        if channel_axis is not None:
            raise UnsupportedError(f"shape {shape} has no channels; leave out channel_axis")
    elif channel_axis is None and shape[2] > 4 and shape[2] >= min(shape[:2]):
        raise UnsupportedError(
            f"shape {shape} leaves open which axis holds the channels; say so with "
            "channel_axis (--channel-axis): 0 if first, -1 if last. For a volume, give segment "
            "the slice spacing, like --pixel-size '1x1x2 um'"
        )


def _described(rows: Rows, **more: Any) -> Decoded:
    return Decoded(rows, LastChannel.UNDECLARED if rows.shape[2] == 4 else LastChannel.BAND, **more)


def _mapped_rows(array: Any) -> Rows:
    mapping: Any = array
    while isinstance(mapping, np.ndarray):
        mapping = mapping.base
    file_size = mapping.size()

    def read(rows: slice) -> NDArray[Any]:
        if mapping.size() < file_size:  # Touching the lost part would kill the process.
            raise EOFError("its file has shrunk")
        strip = np.array(array[rows], order="C")
        # Pages once read stay resident otherwise. A copy-on-write map would lose its changes.
        if array.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):
            mapping.madvise(mmap.MADV_DONTNEED)
        return strip

    return LazyRows(array.shape, array.dtype, read)
