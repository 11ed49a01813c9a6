"""What each sample of a TIFF is (colour, band, index or alpha), decided from its tags."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from imgcluster.color import take_rows, with_alpha
from imgcluster.load.decoded import Decoded, LastChannel, Reading
from imgcluster.load.refusals import UnsupportedError
from imgcluster.load.samples import SENSOR_TOP
from imgcluster.load.tiff.pages import Contents
from imgcluster.types import LazyRows, Rows

_GRAY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MASK, PHOTOMETRIC.PALETTE)
_LAB = (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB)
_READABLE = (*_GRAY, *_LAB, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.SEPARATED)
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_CMYK_INKS = 1  # the value of the InkSet tag
# Neighbouring entries of a display ramp differ by a level or two, and those of a palette by dozens.
_RAMP_STEP = 12


def check_photometric(page: Any) -> None:
    """Refuse a colour model that is not read."""
    is_partial_lab = page.photometric in _LAB and (
        page.samplesperpixel < 3 or page.dtype.kind != "u" or page.bitspersample not in (8, 16)
    )
    if page.photometric not in _READABLE or is_partial_lab:
        name = getattr(page.photometric, "name", page.photometric)
        raise UnsupportedError(f"its colour model ({name}) is not read; export it as RGB or grey")


def interpreted(tiff: Any, contents: Contents, stored: Decoded, reading: Reading) -> Decoded:
    """Return the stored values with the meaning that the tags give them."""
    page, rows = contents.page, stored.pixels
    has_channels = contents.size("C") > 1
    last_channel, position = _extra_samples(page, has_pages=len(contents.planes) > 1)
    if position is not None and reading.alpha is not False:
        rows = _with_channel_last(rows, position)
    decoded = replace(stored, pixels=rows, last_channel=last_channel)
    bands = rows.shape[2] - (position is not None)
    is_from_instrument = _is_from_instrument(tiff, page)
    if page.photometric == PHOTOMETRIC.PALETTE and bands == 1 and page.colormap is not None:
        table = _color_table(page.colormap)
        covers_samples = rows.dtype.kind in "bu" and len(table) >= 1 << page.bitspersample
        if covers_samples and not (is_from_instrument and _is_display_ramp(table)):
            return _indexed(decoded, table)
    if page.photometric in _LAB:
        decoded = replace(decoded, pixels=_with_unsigned_lab(rows, page), color_model="lab")
    is_cmyk = page.tags.valueof("InkSet", _CMYK_INKS) == _CMYK_INKS and bands == 4
    if page.photometric == PHOTOMETRIC.SEPARATED and is_cmyk and rows.dtype.kind in "uf":
        decoded = replace(decoded, color_model="cmyk")
    is_packed = rows.dtype.kind == "u" and page.bitspersample not in (8, 16, 32, 64)
    if is_packed and isinstance(page.bitspersample, int):  # tifffile rescales 5-6-5 itself.
        decoded = replace(decoded, white=(1 << page.bitspersample) - 1)
    is_data = is_from_instrument or (page.is_geotiff and page.bitspersample != 1)
    if page.photometric in _GRAY:
        is_measurement = bands > 1 or _is_gray_measurement(page, is_data)
    else:
        is_measurement = page.photometric == PHOTOMETRIC.SEPARATED and not decoded.color_model
    return replace(
        decoded,
        is_premultiplied=EXTRASAMPLE.ASSOCALPHA in page.extrasamples,
        is_inverted=page.photometric == PHOTOMETRIC.MINISWHITE and not is_data,
        is_measurement=is_measurement or has_channels or _declares_sensor_range(page),
        may_be_counts=True,
        band_names=_channel_names(tiff, bands),
    )


def _extra_samples(page: Any, has_pages: bool) -> tuple[LastChannel, int | None]:
    """Return what the last channel will be, and where the alpha sample is stored, if anywhere."""
    extras = () if has_pages or page.samplesperpixel == 1 else page.extrasamples
    for number, extra in enumerate(extras):
        if extra in _ALPHAS:
            # Unless told otherwise, tifffile tags the fourth band of any array as alpha.
            is_default = (
                page.software.startswith("tifffile")
                and page.photometric == PHOTOMETRIC.RGB
                and tuple(extras) == (EXTRASAMPLE.UNASSALPHA,)
            )
            kind = LastChannel.ALPHA_BY_DEFAULT if is_default else LastChannel.TAGGED_ALPHA
            return kind, page.samplesperpixel - len(extras) + number
    is_spare = page.photometric == PHOTOMETRIC.RGB and len(extras) == 1
    return LastChannel.BAND_OR_PADDING if is_spare else LastChannel.BAND, None


def _with_channel_last(rows: Rows, position: int) -> Rows:
    if position == rows.shape[2] - 1:
        return rows
    order = [*(channel for channel in range(rows.shape[2]) if channel != position), position]
    return LazyRows(rows.shape, rows.dtype, lambda part: rows[part].take(order, axis=2))


def _is_from_instrument(tiff: Any, page: Any) -> bool:
    """Say whether a colour table or inversion is only a way to display the values.

    Our own results may be ImageJ files too, but their tables hold true colours.
    """
    is_scientific = tiff.is_imagej or tiff.is_ome or tiff.is_lsm or tiff.is_stk
    return bool(is_scientific and page.software != "imgcluster" and page.bitspersample != 1)


def _is_gray_measurement(page: Any, is_data: bool) -> bool:
    """Grey from an instrument or a map is a picture only if it is plain 8-bit, black to white."""
    if page.photometric == PHOTOMETRIC.PALETTE:  # Its table has been found to be a display LUT.
        return True
    return is_data and (page.photometric == PHOTOMETRIC.MINISWHITE or page.dtype.itemsize > 1)


def _declares_sensor_range(page: Any) -> bool:
    highest = page.tags.valueof("MaxSampleValue", SENSOR_TOP)
    highest = max(highest) if isinstance(highest, tuple) else highest  # one for each sample
    return bool(page.bitspersample == 16 and 255 < highest < SENSOR_TOP)


def _color_table(colormap: NDArray[np.uint16]) -> NDArray[np.uint8]:
    # Writers scale 8-bit levels by 257, by 256 or, against the specification, not at all.
    levels = colormap.reshape(3, -1).T >> (8 if colormap.max() > 255 else 0)
    return with_alpha(levels.astype(np.uint8))


def _is_display_ramp(table: NDArray[np.uint8]) -> bool:
    """Tell a display LUT from the palette of an 8-bit colour picture; ImageJ tags both alike."""
    steps = np.trim_zeros(np.abs(np.diff(table.astype(int), axis=0)).max(1), "b")
    return not len(steps) or bool(np.median(steps) <= _RAMP_STEP)


def _indexed(decoded: Decoded, table: NDArray[np.uint8]) -> Decoded:
    """Describe a palette picture. Its nodata value is an index, so that entry is transparent."""
    rows = decoded.pixels
    if decoded.nodata is not None and decoded.nodata < len(table):
        table[int(decoded.nodata), 3] = 0
    dtype = np.dtype(np.uint8 if rows.dtype.itemsize == 1 else np.uint16)
    if rows.shape[2] == 1:
        indices = LazyRows(rows.shape, dtype, lambda part: rows[part].astype(dtype, copy=False))
        return replace(decoded, pixels=indices, color_table=table, nodata=None)
    from imgcluster.load.indexed import padded

    colors = padded(table, 1 << 8 * dtype.itemsize)

    def read(part: slice) -> NDArray[Any]:
        stored = rows[part].astype(dtype, copy=False)
        pixels = take_rows(colors, stored[..., 0])
        pixels[..., 3] &= (stored[..., 1] * (255 / (len(table) - 1))).round().astype(np.uint8)
        return pixels

    pixels = LazyRows((*rows.shape[:2], 4), colors.dtype, read)
    return replace(decoded, pixels=pixels, nodata=None)


def _with_unsigned_lab(rows: Rows, page: Any) -> Rows:
    """Return Lab as ICC stores it, with a and b offset by half the range; CIELAB signs them."""
    if page.photometric == PHOTOMETRIC.ICCLAB:
        return rows

    def read(part: slice) -> NDArray[Any]:
        pixels = rows[part]
        for axis in (1, 2):
            pixels[..., axis] ^= 1 << (page.bitspersample - 1)
        return pixels

    return LazyRows(rows.shape, rows.dtype, read)


def _channel_names(tiff: Any, bands: int) -> tuple[str, ...]:
    if not tiff.is_ome:
        return ()
    names = re.findall(r'<(?:\w+:)?Channel\b[^>]*?\bName="([^"]*)"', tiff.ome_metadata)
    if len(names) != bands:
        return ()
    import html

    return tuple(map(html.unescape, names))
