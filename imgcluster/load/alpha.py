"""Whether a last channel is alpha, what scale it has, and what else hides a pixel."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import rows
from imgcluster.load.decoded import Decoded, LastChannel, Reading
from imgcluster.load.refusals import UnsupportedError
from imgcluster.load.samples import FLOAT_PICTURE, SENSOR_TOP, cast, mostly_within, stray_allowance
from imgcluster.parallel import chunks
from imgcluster.types import LazyRows, Picture, Rows, full_alpha

_LAST = slice(-1, None)
# What writers store for "opaque" in a type with room for more. GDAL stores 255 in floats.
_OPAQUE_LEVELS = (1, 255, 1023, 4095, 16383, 32767, 65535)
_ALPHA_SAMPLE_SIZE = 1 << 18


def with_resolved_alpha(picture: Picture, decoded: Decoded, reading: Reading) -> Picture:
    """Return the picture with a straight alpha that spans its type's range, or with none.

    An alpha that hides nothing is removed, so that it changes no result.
    """
    kind, jobs = decoded.last_channel, reading.jobs
    if kind is LastChannel.BAND_OR_PADDING and reading.alpha is None:
        if not _is_padding(picture, decoded.white or full_alpha(picture.pixels.dtype)):
            return picture
        return _without_alpha(replace(picture, has_alpha=True), jobs)
    if not picture.has_alpha:
        return picture
    span = _alpha_span(picture, decoded, reading)
    if span is None:
        return replace(picture, has_alpha=False)
    if span != (0, full_alpha(picture.pixels.dtype)):
        picture = _with_alpha_rescaled(picture, *span, jobs)
    picture = _without_needless_alpha(picture, jobs)
    if decoded.is_premultiplied and picture.has_alpha:
        return _unpremultiplied(picture, jobs)
    return picture


def _is_padding(picture: Picture, full: float) -> bool:
    """Say whether the last channel is at its highest level everywhere, strays aside."""
    allowance = stray_allowance(picture.size[0] * picture.size[1])
    for _, strip in picture.strips():
        for part in chunks(*strip.shape[:2]):
            if strip[part, :, -1].min() != full:
                allowance -= int(np.count_nonzero(strip[part, :, -1] != full))
            if allowance < 0:
                return False
    return True


def _alpha_span(picture: Picture, decoded: Decoded, reading: Reading) -> tuple[float, float] | None:
    """Return the values for transparent and opaque, or None if the channel is really a band."""
    kind, dtype, given = decoded.last_channel, picture.pixels.dtype, reading.value_range
    full = decoded.white or full_alpha(dtype)
    if kind is LastChannel.ALPHA or decoded.white or dtype == np.uint8:
        return 0, full
    if decoded.pixels.dtype == np.int8:  # It has been widened since.
        return 0, np.iinfo(np.int8).max
    if dtype.kind == "f" and mostly_within(
        picture, 0 if given else FLOAT_PICTURE[0], FLOAT_PICTURE[1], _LAST
    ):
        return 0, full
    if given and kind not in (LastChannel.TAGGED_ALPHA, LastChannel.ALPHA_BY_DEFAULT):
        return given if dtype.kind == "f" or mostly_within(picture, *given, _LAST) else (0, full)
    if dtype == np.uint16 and not mostly_within(picture, 0, SENSOR_TOP - 1, _LAST):
        return 0, full
    # The channel does not span its type, so its highest value has to tell what "opaque" is.
    top, is_flat = _highest_alpha(picture)
    if given and top <= given[1] and top not in _OPAQUE_LEVELS:
        return given
    if dtype == np.uint16:
        opaque = top if top in _OPAQUE_LEVELS else full
        is_counts = top > 0 and mostly_within(picture, 0, SENSOR_TOP - 1, slice(picture.bands))
    else:
        opaque = next((level for level in _OPAQUE_LEVELS if level >= top), max(top, full))
        is_counts = not (opaque >= SENSOR_TOP and top > 0.99 * opaque)
    if reading.alpha or kind is LastChannel.TAGGED_ALPHA:
        return 0, opaque
    if kind is LastChannel.ALPHA_BY_DEFAULT:  # Varied counts that are nowhere opaque are a band.
        return None if is_counts and top > 255 and not is_flat else (0, opaque)
    if dtype == np.uint16 and not is_counts:
        return 0, full
    raise UnsupportedError(
        "its last channel does not span an alpha's range; pass alpha=False (--no-alpha) if "
        "it is a band, or value_range (--value-range) if all channels share a scale"
    )


def _highest_alpha(picture: Picture) -> tuple[float, bool]:
    """Return the highest alpha, strays aside, and whether most visible pixels have just that."""
    step = picture.size[0] * picture.size[1] // _ALPHA_SAMPLE_SIZE + 1
    parts = []
    for _, strip in picture.strips():
        for part in chunks(*strip.shape[:2]):
            alpha = strip[part, :, -1]
            parts.append(alpha[(alpha > 0) & (alpha < np.inf)][::step].copy())
    sample = np.sort(np.concatenate(parts))
    if not len(sample):
        return 0, True
    top = sample[-1 - stray_allowance(len(sample))]
    # The "strays" may be the opaque end of a soft edge.
    if sample[-1] in _OPAQUE_LEVELS and top > 0.9 * sample[-1]:
        top = sample[-1]
    return float(top), bool(sample[len(sample) // 2] >= top)


def _with_alpha_rescaled(picture: Picture, low: float, high: float, jobs: int | None) -> Picture:
    dtype = picture.pixels.dtype

    def rescale(pixels: NDArray[Any]) -> NDArray[Any]:
        opacity = np.clip((pixels[:, -1] - float(low)) / (high - low), 0, 1)
        rescaled = pixels.copy()
        rescaled[:, -1] = cast(opacity * full_alpha(dtype), dtype)
        return rescaled

    return picture.mapped(rescale, jobs)


def _without_needless_alpha(picture: Picture, jobs: int | None) -> Picture:
    full = full_alpha(picture.pixels.dtype)
    for _, strip in picture.strips():
        if not all(strip[part, :, -1].min() == full for part in chunks(*strip.shape[:2])):
            return picture
    return _without_alpha(picture, jobs)


def _without_alpha(picture: Picture, jobs: int | None) -> Picture:
    def bands_only(pixels: NDArray[Any]) -> NDArray[Any]:
        out = np.empty((len(pixels), picture.bands), pixels.dtype)
        rows.leading_bytes(pixels.view(np.uint8), out.view(np.uint8))
        return out

    return picture.mapped(bands_only, jobs, has_alpha=False)


def _unpremultiplied(picture: Picture, jobs: int | None) -> Picture:
    dtype = picture.pixels.dtype

    def divide(pixels: NDArray[Any]) -> NDArray[Any]:
        opacity = pixels[:, -1:] / full_alpha(dtype)
        straight = pixels.copy()
        straight[:, :-1] = cast(pixels[:, :-1] / np.where(opacity > 0, opacity, 1), dtype)
        return straight

    return picture.mapped(divide, jobs)


def with_hidden(picture: Picture, hidden: Rows, jobs: int | None) -> Picture:
    """Make transparent the pixels that (h, w, 1) flags mark."""
    dtype, bands = picture.pixels.dtype, picture.bands

    def read(part: slice) -> NDArray[Any]:
        pixels = picture.pixels[part]
        out = np.empty((*pixels.shape[:2], bands + 1), dtype)
        out[..., : pixels.shape[2]] = pixels
        if not picture.has_alpha:
            out[..., -1] = full_alpha(dtype)
        np.copyto(out[..., -1:], 0, where=hidden[part])
        return out

    lazy = LazyRows((*picture.size, bands + 1), dtype, read)
    masked = replace(picture, pixels=lazy if picture.strip_rows else lazy[:], has_alpha=True)
    return _without_needless_alpha(masked, jobs)


def with_nodata_transparent(picture: Picture, nodata: float, jobs: int | None) -> Picture:
    """Turn nodata into alpha, before a conversion changes the values that mark it."""

    def is_missing(part: slice) -> NDArray[Any]:
        bands = picture.pixels[part][..., : picture.bands]
        return np.asarray(np.all(bands == nodata, 2, keepdims=True))

    flags = LazyRows((*picture.size, 1), np.dtype(bool), is_missing)
    return replace(with_hidden(picture, flags, jobs), nodata=None)


def with_background(picture: Picture, color: tuple[int, int, int], jobs: int | None) -> Picture:
    """Lay the picture over a colour, as a browser would."""
    if picture.is_measurement or picture.value_range is None:
        raise UnsupportedError("holds measurement data, not colours; leave out --background")
    dtype, (black, white) = picture.pixels.dtype, picture.value_range
    behind = (black + np.array(color) / 255 * (white - black)).astype(np.float32)

    def flatten(pixels: NDArray[Any]) -> NDArray[Any]:
        opacity = np.clip(pixels[:, -1:] / np.float32(full_alpha(dtype)), 0, 1)
        colors = np.where(opacity > 0, pixels[:, :-1], behind)
        return cast(behind + (colors - behind) * opacity, dtype)

    return picture.mapped(flatten, jobs, has_alpha=False)
