"""TIFF, written from strips of any height. Plain ImageJ opens all that is not tiled."""

import io
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray

from imgcluster.calibration import Calibration, Stack
from imgcluster.color import take_rows
from imgcluster.parallel import lazy_thread_map, spans
from imgcluster.rasters import row_chunks
from imgcluster.types import Rows, index_type
from imgcluster.write.tiff_tags import scale_tags

_TILE = 256
_STRIP_PIXELS = 1 << 17
_LEVEL = 4
_BIG_BYTES = 15 << 28  # This much raw data may pass classic TIFF's 4 GB, even compressed.


def _bands(strips: Iterable[NDArray[Any]], rows: int) -> Iterator[NDArray[Any]]:
    """Cut strips anew, to ``rows`` each; the last may be shorter."""
    rest = None
    for strip in strips:
        whole = strip if rest is None or not len(rest) else np.concatenate([rest, strip])
        end = len(whole) // rows * rows
        yield from (whole[top : top + rows] for top in range(0, end, rows))
        rest = whole[end:]
    if rest is not None and len(rest):
        yield rest


def _layout(colors: NDArray[np.uint8] | None, is_labels: bool) -> dict[str, Any]:
    if colors is None:
        return {"photometric": "minisblack", "dtype": np.uint16}
    if colors.shape[1] == 3 and (len(colors) <= 256 or is_labels):
        dtype = index_type(len(colors))
        unused = (1 << 8 * dtype.itemsize) - len(colors)
        colormap = np.pad(colors.T.astype(np.uint16) * 257, [(0, 0), (0, unused)])
        return {"photometric": "palette", "dtype": dtype, "colormap": colormap}
    alpha = ["unassalpha"] * (colors.shape[1] - 3)  # A TIFF's palette has none.
    return {"photometric": "rgb", "dtype": np.uint8, "extrasamples": alpha}


def write_tiff(
    stream: BinaryIO,
    strips: Iterable[NDArray[Any]],
    size: tuple[int, int],
    colors: NDArray[np.uint8] | None,
    dpi: tuple[float, float] | None,
    jobs: int | None,
    *,
    calibration: Calibration | None = None,
    stack: Stack | None = None,
    is_labels: bool = False,
    is_tiled: bool = True,
) -> None:
    """Write indices into ``colors``; without colours, 16-bit grey.

    ``size`` and the strips cover a stack's planes top to bottom. A stack is never tiled. Labels
    are stored as they are, and on a map their type's highest value is nodata.
    """
    layout, planes = _layout(colors, is_labels), stack.planes if stack else 1
    height, width = size[0] // planes, size[1]
    is_indexed, is_tiled = layout["photometric"] != "rgb", is_tiled and not stack
    samples = () if is_indexed or colors is None else colors.shape[1:]
    dtype = np.dtype(np.uint16 if colors is None else index_type(len(colors)))
    rows = _TILE if is_tiled else min(max(1, _STRIP_PIXELS // width), height)

    def compressed(part: NDArray[Any]) -> bytes:
        values = part.astype(dtype, copy=False)
        if is_tiled and values.shape != (_TILE, _TILE):
            values = np.pad(values, [(0, _TILE - length) for length in values.shape])
        raw = values if is_indexed or colors is None else take_rows(colors, values)
        return bytes(imagecodecs.deflate_encode(raw.tobytes(), _LEVEL))

    def segments() -> Iterator[bytes]:
        for band in _bands(strips, height if stack else rows if is_tiled else 32 * rows):
            if is_tiled:
                parts = [band[:, columns] for columns in spans(width, _TILE)]
            else:
                parts = [band[part] for part in spans(len(band), rows)]
            yield from lazy_thread_map(compressed, parts, jobs)

    shape = (planes, height, width, *samples)
    nodata = np.iinfo(dtype).max if is_labels else None
    tifffile.imwrite(
        stream,
        segments(),
        shape=shape if stack else shape[1:],
        compression="zlib",
        bigtiff=int(np.prod(shape)) * np.dtype(layout["dtype"]).itemsize > _BIG_BYTES,
        **({"tile": (_TILE, _TILE)} if is_tiled else {"rowsperstrip": rows}),
        **layout,
        **scale_tags((height, width), dpi, calibration, stack, nodata=nodata),
    )


def encode_tiff(
    values: Rows,
    colors: NDArray[np.uint8] | None,
    dpi: tuple[float, float] | None,
    jobs: int | None,
    *,
    calibration: Calibration | None = None,
    stack: Stack | None = None,
    is_labels: bool = False,
) -> bytes:
    """Encode (h, w) indices, or an array of a stack's (..., h, w), in strips."""
    if isinstance(values, np.ndarray):
        values = values.reshape(-1, values.shape[-1])
    stream, (height, width) = io.BytesIO(), values.shape
    strips = spans(height, height // stack.planes) if stack else row_chunks(values, 16)
    layout = (height, width), colors, dpi, jobs
    write_tiff(
        stream,
        (values[rows] for rows in strips),
        *layout,
        calibration=calibration,
        stack=stack,
        is_labels=is_labels,
        is_tiled=False,
    )
    return stream.getvalue()


def write_maps(
    stream: BinaryIO,
    maps: NDArray[np.float32],
    calibration: Calibration | None = None,
    stack: Stack | None = None,
) -> None:
    """Write an (h, w) map, or (h, w, k) maps as ImageJ's channels or a GeoTIFF's bands.

    A stack's axes come first.
    """
    leading = len(stack.shape) if stack else 0
    height, width = maps.shape[leading : leading + 2]
    planes = np.moveaxis(maps.reshape(stack.planes if stack else 1, height, width, -1), -1, 1)
    has_bands = calibration and calibration.georeference and not stack and planes.shape[1] > 1
    channels = 1 if has_bands else planes.shape[1]
    tifffile.imwrite(
        stream,
        (channel for plane in planes for channel in plane),
        shape=planes.shape,
        dtype=maps.dtype,
        photometric="minisblack",
        planarconfig="separate" if has_bands else None,
        bigtiff=maps.nbytes > _BIG_BYTES,
        **scale_tags((height, width), None, calibration, stack, channels=channels, nodata=np.nan),
    )
