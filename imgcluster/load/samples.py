"""What stored numbers mean: their type, their range and their alpha."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import rows
from imgcluster.load.decoded import Decoded, UnsupportedError
from imgcluster.parallel import chunks
from imgcluster.types import Picture, full_alpha

_WIDENED = {
    "bool": "uint8",
    "int8": "int16",
    "int64": "float64",
    "uint64": "float64",
    "float16": "float32",
    "float128": "float64",
}
# Resizing and sharpening push a float picture this far outside 0..1.
_FLOAT_PICTURE = (-0.25, 1.5)
# A 16-bit TIFF that stays below this holds counts from a sensor of at most 14 bits.
_SENSOR_TOP = 1 << 14


def _cast(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.kind == "f":
        return values.astype(dtype)
    return np.asarray(np.rint(np.clip(values, 0, np.iinfo(dtype).max)), dtype)


def native(picture: Picture, decoded: Decoded, jobs: int | None) -> Picture:
    """Return contiguous samples of a supported type, with black at zero and straight alpha."""
    stored = picture.pixels.dtype
    if stored.kind not in "buif":
        raise UnsupportedError(f"{stored} values are not pixels; give integers or floats")
    dtype = np.dtype(_WIDENED.get(stored.name, stored.name))
    bits = 1 if stored.kind == "b" else decoded.bits
    bands, full = picture.bands, full_alpha(dtype)
    is_premultiplied = decoded.is_premultiplied and picture.has_alpha
    if not picture.strip_rows:
        picture = replace(picture, pixels=np.ascontiguousarray(picture.pixels[:]))
    if stored == dtype and not (bits or decoded.is_inverted or is_premultiplied):
        return picture

    def convert(pixels: NDArray[Any]) -> NDArray[Any]:
        pixels = pixels.astype(dtype)
        if bits and bits < 8:
            pixels = _cast(pixels * (255 / ((1 << bits) - 1)), dtype)
        if decoded.is_inverted:
            white = (1 << bits) - 1 if bits and bits > 8 else full
            pixels[:, :bands] = white - pixels[:, :bands]
        if is_premultiplied:
            opacity = np.maximum(pixels[:, bands:] / full, 1e-12)
            pixels[:, :bands] = _cast(pixels[:, :bands] / opacity, dtype)
        return pixels

    return picture.mapped(convert, jobs)


def opaque_dropped(picture: Picture, jobs: int | None) -> Picture:
    """Remove an alpha channel that hides nothing, so that it changes nothing."""
    if not picture.has_alpha:
        return picture
    full = full_alpha(picture.pixels.dtype)
    for _, strip in picture.strips():
        if not all(strip[part, :, -1].min() == full for part in chunks(*strip.shape[:2])):
            return picture

    def without_alpha(pixels: NDArray[Any]) -> NDArray[Any]:
        out = np.empty((len(pixels), picture.bands), pixels.dtype)
        rows.leading_bytes(pixels.view(np.uint8), out.view(np.uint8))
        return out

    return picture.mapped(without_alpha, jobs, has_alpha=False)


def _stays_within(picture: Picture, low: float, high: float, channels: slice) -> bool:
    """Say whether every value does, missing ones aside."""
    for _, strip in picture.strips():
        for part in chunks(*strip.shape[:2]):
            values = strip[part, :, channels]
            if not (values.min() >= low and values.max() <= high):
                strays = values[(values < low) | (values > high)]
                if (np.isfinite(strays) & (strays != picture.nodata)).any():
                    return False
    return True


def scaled(picture: Picture, decoded: Decoded, given: tuple[float, float] | None) -> Picture:
    """Settle which values are black and white; docs/formats.md states the rule."""
    dtype, colors = picture.pixels.dtype, slice(picture.bands)
    value_range = None
    is_measurement = picture.is_measurement and not given
    if picture.bands not in (1, 3):
        if given:
            raise UnsupportedError(
                f"has {picture.bands} bands, not grey or RGB; leave out --value-range"
            )
    elif given:
        value_range = given
    elif dtype.name in ("uint8", "uint16"):
        bits = decoded.bits if decoded.bits and decoded.bits > 8 else 8 * dtype.itemsize
        value_range = (0, (1 << bits) - 1)
        if bits == 16 and picture.format in ("tiff", "npy") and not decoded.profile:
            is_measurement |= _stays_within(picture, 0, _SENSOR_TOP - 1, colors)
    elif dtype.kind == "f" and _stays_within(picture, *_FLOAT_PICTURE, colors):
        value_range = (0, 1)
    picture = replace(
        picture, value_range=value_range, is_measurement=is_measurement or not value_range
    )
    if not picture.has_alpha or dtype.name in ("uint8", "uint16"):
        return picture
    if dtype.kind == "f" and _stays_within(picture, *_FLOAT_PICTURE, slice(-1, None)):
        return picture
    if not given:
        raise UnsupportedError(
            "its last channel is not an alpha in 0..1; pass alpha=False (--no-alpha) if it is a "
            "band, or value_range (--value-range) if all four share a scale"
        )
    scale = np.array([1] * picture.bands + [1 / given[1]])
    return opaque_dropped(picture.mapped(lambda pixels: pixels * scale, None), None)


def with_background(picture: Picture, color: tuple[int, int, int], jobs: int | None) -> Picture:
    """Lay the picture over a colour, as a browser would."""
    if picture.is_measurement or picture.value_range is None:
        raise UnsupportedError("holds readings, not colours; leave out --background")
    dtype, (black, white) = picture.pixels.dtype, picture.value_range
    behind = (black + np.array(color) / 255 * (white - black)).astype(np.float32)

    def flatten(pixels: NDArray[Any]) -> NDArray[Any]:
        opacity = np.clip(pixels[:, -1:] / np.float32(full_alpha(dtype)), 0, 1)
        colors = np.where(opacity > 0, pixels[:, :-1], behind)
        return _cast(behind + (colors - behind) * opacity, dtype)

    return picture.mapped(flatten, jobs, has_alpha=False)
