"""TIFF, written in tiles from strips of any height."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.parallel import thread_map
from imgcluster.types import index_type

_TILE = 256
_LEVEL = 4
_BIG_BYTES = 1 << 31  # Compressed tiles of this much raw data may pass classic TIFF's 4 GB.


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


def write_tiff(
    stream: BinaryIO,
    strips: Iterable[NDArray[Any]],
    size: tuple[int, int],
    colors: NDArray[np.uint8] | None,
    dpi: tuple[float, float] | None,
    jobs: int | None,
) -> None:
    """Write indices into ``colors``; without colours, 16-bit grey."""
    shape: tuple[int, ...] = size
    dtype = np.dtype(np.uint16 if colors is None else np.uint8)
    layout: dict[str, Any] = {"photometric": "minisblack"}
    if colors is not None and colors.shape[1] == 3 and len(colors) <= 256:
        colormap = np.pad(colors.T.astype(np.uint16) * 257, [(0, 0), (0, 256 - len(colors))])
        layout = {"photometric": "palette", "colormap": colormap}
    elif colors is not None:  # A TIFF's palette has no alpha.
        shape = (*size, colors.shape[1])
        layout = {"photometric": "rgb", "extrasamples": ["unassalpha"] * (colors.shape[1] - 3)}
    if dpi:
        layout |= {"resolution": dpi, "resolutionunit": "inch"}

    def tile(band: NDArray[Any], left: int) -> bytes:
        part = band[:, left : left + _TILE]
        values = np.zeros((_TILE, _TILE), dtype if colors is None else index_type(len(colors)))
        values[: part.shape[0], : part.shape[1]] = part
        raw = take_rows(colors, values) if colors is not None and len(shape) == 3 else values
        return bytes(imagecodecs.deflate_encode(raw.tobytes(), _LEVEL))

    def tiles() -> Iterator[bytes]:
        for band in _bands(strips, _TILE):
            yield from thread_map(partial(tile, band), range(0, size[1], _TILE), jobs)

    tifffile.imwrite(
        stream,
        tiles(),
        shape=shape,
        dtype=dtype,
        tile=(_TILE, _TILE),
        compression="zlib",
        bigtiff=int(np.prod(shape)) * dtype.itemsize > _BIG_BYTES,
        metadata=None,
        software="imgcluster",
        **layout,
    )


def encode_tiff(
    values: NDArray[Any],
    colors: NDArray[np.uint8] | None,
    dpi: tuple[float, float] | None,
    jobs: int | None,
) -> bytes:
    stream = io.BytesIO()
    write_tiff(stream, [values], (values.shape[0], values.shape[1]), colors, dpi, jobs)
    return stream.getvalue()


def write_maps(stream: BinaryIO, maps: NDArray[np.float32]) -> None:
    """Write an (h, w) map, or (h, w, k) maps as the channels of an ImageJ file."""
    planes = np.moveaxis(np.atleast_3d(maps), -1, 0)
    tifffile.imwrite(
        stream,
        iter(planes),
        shape=planes.shape,
        dtype=maps.dtype,
        imagej=True,
        metadata={"axes": "CYX"},
    )
