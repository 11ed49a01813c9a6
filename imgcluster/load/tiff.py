"""TIFF, BigTIFF, ImageJ and OME files, read a range of rows at a time."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from imgcluster.color import take_rows, with_alpha
from imgcluster.load import arrays
from imgcluster.load.decoded import (
    STRIP_SAMPLES,
    UNITS_PER_INCH,
    Decoded,
    Reading,
    UnsupportedError,
    hush,
    real_dpi,
    stack_error,
)
from imgcluster.load.formats import ImageFile
from imgcluster.parallel import spans, thread_map
from imgcluster.types import LazyRows

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_COLOR_SAMPLES = {PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3, PHOTOMETRIC.SEPARATED: 4}
_JPEG = (6, 7)  # tifffile turns these compressions' YCbCr into RGB.


def decode(file: ImageFile, reading: Reading) -> Decoded:
    hush("tifffile")
    with file.open() as stream, tifffile.TiffFile(stream) as tiff:
        series = _only_series(tiff)
        page = series.keyframe
        if page.photometric == PHOTOMETRIC.CIELAB or (
            page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG
        ):
            from imgcluster.load import pillow

            if len(series) > 1:
                raise stack_error(len(series), "pages")
            return pillow.decode(file, reading)
        if page.photometric not in (*_GREY, *_COLOR_SAMPLES, PHOTOMETRIC.PALETTE):
            raise UnsupportedError("holds raw sensor or mask data; export it as an ordinary TIFF")
        sizes = dict(zip(series.axes, series.shape, strict=True))
        planes = math.prod(size for axis, size in sizes.items() if axis not in "YXSC")
        if planes > 1 or reading.channel_axis is not None:
            return _saved_array(series, planes, reading)
        pages = list(series.pages)
        if None in pages or any(part.parent is not tiff for part in pages):
            raise UnsupportedError("its channels lie in other files; export them as one TIFF")
        rows, segment_rows = _rows(file, page, pages, sizes.get("C", 1), reading.jobs)
        decoded = _described(tiff, page, rows, is_multichannel=sizes.get("C", 1) > 1)
    height, width, channels = rows.shape
    can_stream = decoded.orientation == 1 and segment_rows * width <= reading.max_pixels
    if replace(reading, may_stream=reading.may_stream and can_stream).streams(*rows.shape):
        strip_rows = max(1, STRIP_SAMPLES // (width * channels * segment_rows)) * segment_rows
        return replace(decoded, strip_rows=min(strip_rows, height))
    return replace(decoded, pixels=decoded.pixels[:])


def _only_series(tiff: tifffile.TiffFile) -> Any:
    full = [series for series in tiff.series if not series.keyframe.is_reduced] or tiff.series
    if len(full) > 1:
        raise stack_error(sum(map(len, full)), "pages")
    return full[0]


def _saved_array(series: Any, planes: int, reading: Reading) -> Decoded:
    """Read what tifffile saved from a 3-D array of bands, which it stores as pages."""
    shape = series.shape
    is_bands_last = series.kind == "shaped" and series.axes == "QYX" and shape[2] < min(shape[:2])
    if len(shape) != 3 or not (is_bands_last or reading.channel_axis is not None):
        if planes == 1:
            raise UnsupportedError("its axes are not in doubt; leave out --channel-axis")
        raise stack_error(planes, "pages (if they are bands, pass --channel-axis 0)")
    reading.check_size(shape[1], shape[0], shape[2] / 4)
    return replace(arrays.from_array(series.asarray(), reading), has_alpha=False)


def _rows(
    file: ImageFile, page: Any, pages: list[Any], channels: int, jobs: int | None
) -> tuple[LazyRows, int]:
    """Return the raster, and the fewest rows that can be decoded at once."""
    planes, _, height, width, samples = page.shaped
    dtype = np.dtype(page.dtype)
    tile_rows, tile_width = (
        (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, width)
    )
    across, down = -(-width // tile_width), -(-height // tile_rows)
    stored_dtype = dtype.newbyteorder(page.parent.byteorder)
    # Unpacked data is often one vast strip, or, from ImageJ, one page for all channels.
    plane_bytes = height * width * samples * dtype.itemsize
    is_plain = page.is_final and not page.is_tiled
    extents = [(part.dataoffsets, part.databytecounts) for part in pages]
    starts = [offsets[0] for offsets, _ in extents]
    if len(pages) < channels and page.samplesperpixel == 1:
        starts = [starts[0] + channel * plane_bytes for channel in range(channels)]
    decode_segment, tables = page.decode, page.jpegtables

    def read_plain(rows: slice, out: NDArray[Any]) -> None:
        row_bytes = plane_bytes // height
        with file.open() as stream:
            for plane in range(len(starts) * planes):
                start = starts[plane // planes] + plane % planes * plane_bytes
                stream.seek(start + rows.start * row_bytes)
                for part in spans(len(out), max(1, (1 << 22) // row_bytes)):
                    values = stream.read((part.stop - part.start) * row_bytes)
                    block = np.frombuffer(values, stored_dtype).reshape(-1, width, samples)
                    if len(block) < part.stop - part.start:
                        raise EOFError("rows are missing")
                    out[part, :, plane * samples : (plane + 1) * samples] = block

    def read_segments(rows: slice, out: NDArray[Any]) -> None:
        def read_one(place: tuple[int, int, int]) -> None:
            plane, row, column = place
            offsets, counts = extents[plane // planes]
            index = (plane % planes * down + row) * across + column
            with file.open() as stream:
                stream.seek(offsets[index])
                data = stream.read(counts[index])
            if len(data) < counts[index]:
                raise EOFError("a strip or tile is missing")
            top, left = row * tile_rows, column * tile_width
            first, last = max(top, rows.start), min(top + tile_rows, rows.stop)
            target = out[first - rows.start : last - rows.start, left : left + tile_width]
            target = target[..., plane * samples : (plane + 1) * samples]
            if data:
                block = decode_segment(data, index, jpegtables=tables)[0][0]
                target[...] = block[first - top : last - top, : target.shape[1]]
            else:
                target[...] = page.nodata

        tile_range = range(rows.start // tile_rows, -(-rows.stop // tile_rows))
        places = [
            (plane, row, column)
            for plane in range(len(pages) * planes)
            for row in tile_range
            for column in range(across)
        ]
        thread_map(read_one, places, jobs)

    shape = (height, width, len(starts) * planes * samples)

    def read(rows: slice) -> NDArray[Any]:
        out = np.empty((rows.stop - rows.start, *shape[1:]), dtype)
        (read_plain if is_plain else read_segments)(rows, out)
        return out

    return LazyRows(shape, dtype, read), 1 if is_plain else tile_rows


def _described(tiff: Any, page: Any, rows: LazyRows, is_multichannel: bool) -> Decoded:
    is_packed = rows.dtype.kind == "u" and page.bitspersample not in (8, 16, 32, 64)
    bits = page.bitspersample if is_packed and isinstance(page.bitspersample, int) else None
    table = None
    if page.photometric == PHOTOMETRIC.PALETTE and not is_multichannel:
        if rows.shape[2] == 1 and rows.dtype.name in ("uint8", "uint16"):
            levels = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            table = with_alpha(levels.astype(np.uint8))
        else:
            rows, bits = _through_colormap(rows, page.colormap), None
    extra = page.extrasamples[-1] if page.extrasamples else None
    has_alpha = extra in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
    bands = rows.shape[2] - has_alpha
    is_cmyk = page.photometric == PHOTOMETRIC.SEPARATED and bands == 4
    tags = page.tags
    resolution = [tags.valueof(f"{axis}Resolution") for axis in "XY"]
    units_per_inch = UNITS_PER_INCH.get(tags.valueof("ResolutionUnit", 2))
    has_resolution = units_per_inch and all(ratio and ratio[1] for ratio in resolution)
    nodata = tags.valueof("GDAL_NODATA")
    names = re.findall(r'<(?:\w+:)?Channel\b[^>]*?\bName="([^"]*)"', tiff.ome_metadata or "")
    return Decoded(
        rows,
        has_alpha=has_alpha,
        color_table=table,
        has_spare=extra == EXTRASAMPLE.UNSPECIFIED and page.photometric == PHOTOMETRIC.RGB,
        bits=bits,
        is_cmyk=is_cmyk,
        is_premultiplied=extra == EXTRASAMPLE.ASSOCALPHA,
        is_inverted=page.photometric == PHOTOMETRIC.MINISWHITE,
        is_measurement=bands > 1 and (is_multichannel or page.photometric in _GREY),
        profile=tags.valueof("InterColorProfile"),
        orientation=int(tags.valueof("Orientation", 1)),
        dpi=real_dpi([dots / units for dots, units in resolution], units_per_inch or 1)
        if has_resolution
        else None,
        nodata=float(nodata) if nodata else None,
        band_names=_unescaped(names) if len(names) == bands else (),
    )


def _unescaped(names: list[str]) -> tuple[str, ...]:
    import html

    return tuple(map(html.unescape, names))


def _through_colormap(rows: LazyRows, colormap: NDArray[np.uint16]) -> LazyRows:
    # Writers scale 8-bit levels by 257, by 256 or, against the specification, not at all.
    colors = (colormap.T >> (8 if colormap.max() > 255 else 0)).astype(np.uint8)
    colors = np.resize(colors, (max(len(colors), 1 << 8 * rows.dtype.itemsize), 3))

    def read(part: slice) -> NDArray[Any]:
        stored = rows[part]
        shown = take_rows(colors, stored[..., 0].astype(f"u{min(stored.itemsize, 2)}"))
        return np.dstack([shown, stored[..., 1:].astype(np.uint8)])

    return LazyRows((*rows.shape[:2], rows.shape[2] + 2), np.dtype(np.uint8), read)
