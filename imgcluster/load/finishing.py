"""From what a decoder found to a `Picture`: resolve alpha and range, convert to sRGB, turn."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.load.alpha import (
    with_background,
    with_hidden,
    with_nodata_transparent,
    with_resolved_alpha,
)
from imgcluster.load.decoded import Decoded, LastChannel, Reading
from imgcluster.load.orientation import upright
from imgcluster.load.refusals import UnsupportedError
from imgcluster.load.samples import cast, in_native_type, with_black_at_zero, with_value_range
from imgcluster.types import Picture


def finished(name: str, format: str | None, decoded: Decoded, reading: Reading) -> Picture:
    """Return the upright sRGB picture, or the measurement data, that a decoder describes."""
    if not all(decoded.pixels.shape):
        raise UnsupportedError("has no pixels; give an image of at least 1x1")
    if decoded.color_table is not None:
        return _from_indices(name, format, decoded, decoded.color_table, reading)
    if reading.alpha and decoded.pixels.shape[2] == 1:
        raise UnsupportedError("has one channel, so none can be alpha; leave out --alpha")
    jobs = reading.jobs
    picture = Picture(
        name,
        decoded.pixels,
        has_alpha=decoded.has_alpha if reading.alpha is None else reading.alpha,
        nodata=reading.nodata if decoded.nodata is None else decoded.nodata,
        band_names=decoded.band_names,
        dpi=decoded.dpi,
        animation=decoded.animation,
        format=format,
        strip_rows=decoded.strip_rows,
        calibration=decoded.calibration,
        stack=decoded.stack,
    )
    if decoded.pixels.dtype.kind == "b" and decoded.nodata:  # True is about to become 255.
        decoded, picture = replace(decoded, nodata=255), replace(picture, nodata=255)
    picture = with_resolved_alpha(in_native_type(picture, decoded.white, jobs), decoded, reading)
    if decoded.hidden is not None:
        picture = with_hidden(picture, decoded.hidden, jobs)
    picture = upright(_as_shown(picture, decoded, reading), decoded.orientation, jobs)
    if reading.background and picture.has_alpha:
        picture = with_background(picture, reading.background, jobs)
    if reading.pixel_size:
        from imgcluster.load.pixel_size import with_pixel_size

        picture = with_pixel_size(picture, reading.pixel_size)
    return picture


def _from_indices(
    name: str, format: str | None, decoded: Decoded, table: NDArray[np.uint8], reading: Reading
) -> Picture:
    """Convert the table's colours and turn the indices, which is less work than on pixels."""
    from imgcluster.load.indexed import is_gray_scale, looked_up

    swatches = Picture(name, table[None], has_alpha=True)
    swatches = _in_srgb(swatches, replace(decoded, nodata=None), reading)
    table = swatches.pixels[:][0]
    if decoded.hidden is not None and decoded.orientation != 1:
        hidden = upright(Picture(name, decoded.hidden), decoded.orientation, reading.jobs).pixels
        decoded = replace(decoded, hidden=hidden)
    indices = Picture(
        name, decoded.pixels, dpi=decoded.dpi, calibration=decoded.calibration, stack=decoded.stack
    )
    indices = upright(indices, decoded.orientation, reading.jobs)
    colors = looked_up(indices.pixels, table, is_gray_scale(table, format))
    plain = Decoded(
        colors,
        last_channel=LastChannel.by_count(colors.shape[2]),
        hidden=decoded.hidden,
        dpi=indices.dpi,
        calibration=indices.calibration,
        stack=decoded.stack,
        strip_rows=decoded.strip_rows,
    )
    return replace(
        finished(name, format, plain, reading),
        color_table=table,
        clipped_share=swatches.clipped_share,
        indices=np.ascontiguousarray(indices.pixels[:][..., 0]) if reading.keeps_indices else None,
    )


def _as_shown(picture: Picture, decoded: Decoded, reading: Reading) -> Picture:
    """Return colours as a viewer shows them. Measurement data keeps its stored values."""
    jobs, given = reading.jobs, reading.value_range
    if decoded.color_model:
        shown = _in_srgb(picture, decoded, reading)
        return with_value_range(shown, replace(decoded, white=None), given)
    picture = with_value_range(picture, decoded, given)
    if picture.is_measurement:
        return picture
    if decoded.is_inverted:
        if decoded.nodata is not None:
            picture = with_nodata_transparent(picture, decoded.nodata, jobs)
            decoded = replace(decoded, nodata=None)
        picture = with_black_at_zero(picture, jobs)
    return _in_srgb(picture, decoded, reading)


def _in_srgb(picture: Picture, decoded: Decoded, reading: Reading) -> Picture:
    if not (decoded.profile or decoded.color_space or decoded.color_model):
        return picture
    from imgcluster.load.profiles import to_srgb

    bands, dtype, jobs = picture.bands, picture.pixels.dtype, reading.jobs
    convert = to_srgb(decoded, bands, dtype)
    if convert is None:
        return picture
    if decoded.nodata is not None:
        picture = with_nodata_transparent(picture, decoded.nodata, jobs)
    # Profiles expect samples to fill their type, as 10 or 12 bits in 16 do not.
    gain = np.float32(65535 / decoded.white) if decoded.white else None

    def convert_pixels(pixels: NDArray[Any]) -> NDArray[Any]:
        if gain is None:
            colors = convert(pixels[:, :bands])
        else:
            colors = convert(cast(pixels[:, :bands] * gain, dtype))
            if not decoded.color_model:
                colors = cast(colors / gain, dtype)
        return np.hstack([colors, pixels[:, bands:]]) if picture.has_alpha else colors

    if reading.measures_gamut:
        from imgcluster.load.gamut import clipped_share

        share = 1.0 if decoded.color_model else 0.0  # CMYK and Lab count as outside.
        if bands == 3 and not decoded.color_model:
            share = clipped_share(picture, convert_pixels, decoded.white)
        picture = replace(picture, clipped_share=share)
    return picture.mapped(convert_pixels, jobs, chunk_scale=8)
