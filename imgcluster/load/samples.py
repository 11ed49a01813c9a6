"""What stored numbers mean: their type and their range."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
FLOAT_PICTURE = (-0.25, 1.5)
# A 16-bit TIFF that stays below this holds counts from a sensor of at most 14 bits.
SENSOR_TOP = 1 << 14


def cast(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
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
            pixels = cast(pixels * (255 / ((1 << bits) - 1)), dtype)
        if decoded.is_inverted:
            white = (1 << bits) - 1 if bits and bits > 8 else full
            pixels[:, :bands] = white - pixels[:, :bands]
        if is_premultiplied:
            opacity = np.maximum(pixels[:, bands:] / full, 1e-12)
            pixels[:, :bands] = cast(pixels[:, :bands] / opacity, dtype)
        return pixels

    return picture.mapped(convert, jobs)


def stays_within(picture: Picture, low: float, high: float, channels: slice) -> bool:
    """Say whether every value does, missing ones aside."""
    for _, strip in picture.strips():
        for part in chunks(*strip.shape[:2]):
            values = strip[part, :, channels]
            if not (values.min() >= low and values.max() <= high):
                is_stray = (values < low) | (values > high)
                if picture.has_alpha and channels.stop:  # What lies under alpha 0 has no say.
                    is_stray &= strip[part, :, -1:] > 0
                strays = values[is_stray]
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
            is_measurement |= stays_within(picture, 0, SENSOR_TOP - 1, colors)
    elif dtype.kind == "f" and stays_within(picture, *FLOAT_PICTURE, colors):
        value_range = (0, 1)
    return replace(
        picture, value_range=value_range, is_measurement=is_measurement or not value_range
    )
