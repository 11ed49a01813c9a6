"""From a TIFF file to its picture, in memory or left on disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG

from imgcluster.load.decoded import (
    SLAB_SAMPLES,
    STRIP_SAMPLES,
    UNITS_PER_INCH,
    Decoded,
    LastChannel,
    Reading,
    real_dpi,
    silence_logger,
)
from imgcluster.load.formats import ImageFile
from imgcluster.load.refusals import NEEDLESS_CHANNEL_AXIS, UnsupportedError, stack_error
from imgcluster.load.tiff.calibration import read_calibration
from imgcluster.load.tiff.nodata import (
    nodata_color_flags,
    parse_nodata,
    snapped_to_nodata,
    stored_nodata,
)
from imgcluster.load.tiff.pages import Contents, Plane, Role, contents, page_roles
from imgcluster.load.tiff.raster import check_decodable, raster, rows_per_segment
from imgcluster.load.tiff.samples import check_photometric, interpreted
from imgcluster.load.tiff.stacks import channel_planes, declared_stack, stack_raster
from imgcluster.types import LazyRows, Rows

# By orientation: the axes that libtiff mirrors. It never turns a picture, so this is undone.
_MIRRORED_BY_LIBTIFF = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}


@contextmanager
def opened(file: ImageFile) -> Iterator[Any]:
    """Open a file with tifffile, whose warnings would break our one-line errors."""
    silence_logger("tifffile")
    with file.open() as stream, tifffile.TiffFile(stream) as tiff:
        yield tiff


def has_other_pages(file: ImageFile) -> bool:
    """Say whether there is a page besides the first picture and its overviews."""
    with opened(file) as tiff:
        return sum(role is not Role.OVERVIEW for _, role in page_roles(tiff)) > 1


def decode(file: ImageFile, reading: Reading) -> Decoded:
    with opened(file) as tiff:
        found = contents(tiff)
        page = found.page
        check_decodable(page)
        check_photometric(page)
        calibration = read_calibration(tiff, page)
        found, stack = declared_stack(tiff, found, reading)
        if not stack and (found.depth > 1 or reading.channel_axis is not None):
            return replace(_saved_array(found, reading), calibration=calibration)
        first = found._replace(planes=channel_planes(found)[0]) if stack else found
        decoded = interpreted(tiff, first, _stored(file, found, reading), reading)
    decoded = replace(decoded, calibration=calibration, stack=stack)
    height, width, channels = decoded.pixels.shape
    segment_rows = height if _is_plain_ycbcr(page) else rows_per_segment(page)
    if stack:
        segment_rows = page.imagelength
    can_stream = decoded.orientation == 1 and segment_rows * width <= reading.max_pixels
    if decoded.color_table is not None:
        channels = 3
    if not can_stream:
        reading = replace(reading, may_stream=False, how_to_stream="")
    if reading.streams(height, width, channels):
        samples = SLAB_SAMPLES if stack else STRIP_SAMPLES
        strip_rows = max(1, samples // (width * channels * segment_rows)) * segment_rows
        return replace(decoded, strip_rows=min(strip_rows, height))
    return replace(decoded, pixels=decoded.pixels[:])


def _stored(file: ImageFile, found: Contents, reading: Reading) -> Decoded:
    """Return the stored values, not yet read, with what marks some of them as missing."""
    page, tags = found.page, found.page.tags
    nodata = stored_nodata(parse_nodata(tags.valueof("GDAL_NODATA")), page.dtype)
    if _is_plain_ycbcr(page):
        if found.depth > 1:
            raise UnsupportedError("a stack in YCbCr is not read; export it as RGB")
        rows = _through_libtiff(file, page)
    elif found.depth > 1:
        rows = stack_raster(file, found, nodata or 0, reading.jobs)
    else:
        rows = raster(file, found.planes, nodata or 0, reading.jobs)
    # As in GDAL, a mask overrides a nodata colour, which overrides a nodata value.
    hidden = _masked(file, found.mask, reading) if found.mask else nodata_color_flags(page, rows)
    if hidden is not None:
        nodata = None
    if reading.nodata is not None and page.photometric != PHOTOMETRIC.PALETTE:
        nodata = stored_nodata(reading.nodata, page.dtype)
    orientation = tags.valueof("Orientation", 1)
    return Decoded(
        snapped_to_nodata(rows, nodata),
        hidden=hidden,
        nodata=nodata,
        profile=tags.valueof("InterColorProfile"),
        orientation=int(orientation) if orientation in range(1, 9) else 1,
        dpi=_dpi(tags),
    )


def _masked(file: ImageFile, mask: Plane, reading: Reading) -> Rows:
    shown = raster(file, [mask], 0, reading.jobs)
    shape = (*shown.shape[:2], 1)
    return LazyRows(shape, np.dtype(bool), lambda rows: shown[rows].min(2, keepdims=True) == 0)


def _is_plain_ycbcr(page: Any) -> bool:
    """Say whether the samples would arrive as YCbCr. Image codecs convert them to RGB."""
    if page.photometric != PHOTOMETRIC.YCBCR or page.samplesperpixel < 3:
        return False
    if page.compression == COMPRESSION.JPEG:
        return bool(page.planarconfig == PLANARCONFIG.SEPARATE)
    return page.compression not in tifffile.TIFF.IMAGE_COMPRESSIONS


def _through_libtiff(file: ImageFile, page: Any) -> LazyRows:
    """Decode YCbCr as GDAL does, with its subsampling, coefficients and reference levels."""
    if (page.samplesperpixel, page.bitspersample) != (3, 8):
        raise UnsupportedError("only 8-bit YCbCr without alpha is read; export it as RGB")
    mirrored = _MIRRORED_BY_LIBTIFF.get(page.tags.valueof("Orientation"), ())

    def read(rows: slice) -> Any:
        import imagecodecs

        pixels = imagecodecs.tiff_decode(file.read(), page.index, asrgb=True)
        return np.flip(pixels, mirrored)[rows, :, :3]

    return LazyRows((page.imagelength, page.imagewidth, 3), np.dtype(np.uint8), read)


def _dpi(tags: Any) -> tuple[float, float] | None:
    ratios = [tags.valueof(f"{axis}Resolution") for axis in "XY"]
    units_per_inch = UNITS_PER_INCH.get(tags.valueof("ResolutionUnit", 2))
    if not units_per_inch or not all(isinstance(ratio, tuple) and ratio[1] for ratio in ratios):
        return None
    return real_dpi([ratio[0] / ratio[1] for ratio in ratios], units_per_inch)


def _saved_array(found: Contents, reading: Reading) -> Decoded:
    """Read a 3-D array of bands that tifffile saved, which it stores as pages."""
    from imgcluster.load import arrays

    shape, series = found.shape, found.series
    is_array = series is not None and series.kind == "shaped" and found.axes == "QYX"
    is_bands_last = is_array and shape[2] < min(shape[:2])
    if len(shape) != 3 or not (is_bands_last or reading.channel_axis is not None):
        if found.depth == 1:
            raise UnsupportedError(NEEDLESS_CHANNEL_AXIS)
        hint = "if they are bands, pass --channel-axis 0"
        if reading.takes_stacks:
            hint += "; if slices of a volume, give their spacing, like --pixel-size '1x1x2 um'"
        raise stack_error(found.depth, f"pages ({hint})")
    reading.check_size(shape[1], shape[0], shape[2] / 4)
    decoded = arrays.from_array((series or found.page).asarray(), reading)
    nodata = parse_nodata(found.page.tags.valueof("GDAL_NODATA"))
    return replace(
        decoded,
        last_channel=LastChannel.BAND,
        may_be_counts=True,
        nodata=stored_nodata(nodata, decoded.pixels.dtype) if reading.nodata is None else None,
    )
