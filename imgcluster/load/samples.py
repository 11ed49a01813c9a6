"""What stored numbers mean: their type, and which values are black and white."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.load.decoded import Decoded
from imgcluster.load.refusals import UnsupportedError
from imgcluster.parallel import chunks
from imgcluster.types import Picture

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
# With a profile, floats are light, and highlights go far past white. Levels to 255 go further.
_FLOAT_LIGHT = (-1.0, 64.0)
# A 16-bit TIFF that stays below this holds counts from a sensor of at most 14 bits.
SENSOR_TOP = 1 << 14
_EXACT_INTEGERS = 1 << 53  # Beyond this, float64 rounds.
_ENOUGH_LEVELS = 1 << 12  # Rounding that leaves a band this many does no harm.


def cast(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Convert to a type, rounding and clipping if it is an integer type."""
    if dtype.kind == "f":
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    return np.asarray(np.rint(np.clip(values, limits.min, limits.max)), dtype)


def in_native_type(picture: Picture, white: int | None, jobs: int | None) -> Picture:
    """Return contiguous samples of a supported type, in this machine's byte order."""
    stored = picture.pixels.dtype
    is_usual = stored == np.uint8 and not white and type(picture.pixels) is np.ndarray
    if is_usual and picture.pixels[:].flags.c_contiguous:
        return picture
    dtype = np.dtype(_WIDENED.get(stored.name, stored.name))
    if white and white < 255:  # Later stages take 8-bit samples to span 0..255.
        dtype = np.dtype(np.uint16)
    if not picture.strip_rows:
        picture = replace(picture, pixels=np.ascontiguousarray(picture.pixels[:]))
    if stored.kind in "iu" and stored.itemsize == 8:
        _check_rounding(picture)
    if stored.kind == "b":
        return picture.mapped(lambda pixels: pixels * np.uint8(255), jobs)
    return picture if stored == dtype else picture.mapped(lambda pixels: pixels.astype(dtype), jobs)


def _check_rounding(picture: Picture) -> None:
    """Refuse 64-bit integers of which float64 would leave only a few levels, by merging others."""
    dtype, channels = picture.pixels.dtype, picture.pixels.shape[2]
    levels = [np.empty(0, dtype)] * channels  # one stored value for each float that was seen
    merges = np.zeros(channels, bool)
    for _, strip in picture.strips():
        for part in chunks(*strip.shape[:2]):
            is_large = (strip[part] >= _EXACT_INTEGERS) | (strip[part] <= -_EXACT_INTEGERS)
            for band in np.flatnonzero(is_large.any((0, 1))) if is_large.any() else ():
                if len(levels[band]) < _ENOUGH_LEVELS:
                    seen = np.union1d(levels[band], strip[part, :, band][is_large[..., band]])
                    levels[band] = seen[np.unique(seen.astype(np.float64), return_index=True)[1]]
                    merges[band] |= len(levels[band]) < len(seen)
    for band in np.flatnonzero(merges):
        if len(levels[band]) < _ENOUGH_LEVELS:
            raise UnsupportedError(
                "its values lie too close together, for their size, to tell apart; subtract "
                f"{levels[band][0]}"
            )


def stray_allowance(count: int) -> int:
    """Return how many of ``count`` pixels a guess overlooks, as hot pixels or overshoot."""
    return min(max(4, count // 500), count // 16)


def mostly_within(picture: Picture, low: float, high: float, channels: slice) -> bool:
    """Say whether all pixels but a few strays lie in a range, in these channels.

    Missing and transparent pixels have no say. Nor do zeros, or a few bright objects on an empty
    background would pass for strays.
    """
    most_strays = stray_allowance(picture.size[0] * picture.size[1])
    strays = voters = 0
    for _, strip in picture.strips():
        for part in chunks(*strip.shape[:2]):
            values = strip[part, :, channels]
            if not (values.min() >= low and values.max() <= high):
                is_stray = (values < low) | (values > high)
                strays += _count_visible(picture, strip[part], channels, is_stray)
                if strays > most_strays:
                    return False
    if not strays:
        return True
    for _, strip in picture.strips():
        for part in chunks(*strip.shape[:2]):
            voters += _count_visible(picture, strip[part], channels, strip[part, :, channels] != 0)
            if strays <= stray_allowance(voters):
                return True
    return False


def _count_visible(
    picture: Picture, pixels: NDArray[Any], channels: slice, flags: NDArray[np.bool_]
) -> int:
    """Count the visible pixels that have a flagged sample."""
    values = pixels[..., channels]
    if values.dtype.kind == "f":
        flags &= np.isfinite(values)
    is_alpha = picture.has_alpha and channels.start == -1
    if picture.nodata is not None and not is_alpha:
        flags &= values != picture.nodata
    flagged = flags[..., 0]
    for channel in range(1, flags.shape[2]):  # NumPy's any() is slow along a short axis.
        flagged = flagged | flags[..., channel]
    if picture.has_alpha and not is_alpha:
        flagged = flagged & (pixels[..., -1] > 0)
    return int(np.count_nonzero(flagged))


def with_value_range(
    picture: Picture, decoded: Decoded, given: tuple[float, float] | None
) -> Picture:
    """Resolve which values are black and white; docs/formats.md states the rule."""
    dtype, colors = picture.pixels.dtype, slice(picture.bands)
    if picture.bands not in (1, 3):
        if given:
            raise UnsupportedError(
                f"has {picture.bands} bands, not grey or RGB; leave out --value-range"
            )
        return replace(picture, value_range=None, is_measurement=True)
    if given:
        return replace(picture, value_range=given, is_measurement=False)
    value_range, is_measurement = None, decoded.is_measurement
    is_declared_color = bool(decoded.profile or decoded.color_model)
    if dtype.char in "BH":  # uint8 or uint16
        value_range = (0, decoded.white or np.iinfo(dtype).max)
        if value_range[1] == 65535 and decoded.may_be_counts and not is_declared_color:
            is_measurement = is_measurement or mostly_within(picture, 0, SENSOR_TOP - 1, colors)
    elif decoded.white == 255:
        value_range = (0, 255)
    elif dtype.kind == "f":
        limits = _FLOAT_LIGHT if is_declared_color else FLOAT_PICTURE
        value_range = (0, 1) if mostly_within(picture, *limits, colors) else None
    is_measurement = is_measurement or not value_range
    if (value_range, is_measurement) == (picture.value_range, picture.is_measurement):
        return picture
    return replace(picture, value_range=value_range, is_measurement=is_measurement)


def with_black_at_zero(picture: Picture, jobs: int | None) -> Picture:
    """Invert a picture whose file stores white as zero."""
    assert picture.value_range
    bands, total = picture.bands, sum(picture.value_range)

    def invert(pixels: NDArray[Any]) -> NDArray[Any]:
        inverted = pixels.copy()
        inverted[:, :bands] = cast(total - pixels[:, :bands].astype(np.float32), pixels.dtype)
        return inverted

    def invert_bits(pixels: NDArray[Any]) -> NDArray[Any]:
        return ~pixels

    dtype = picture.pixels.dtype
    is_full_range = dtype.kind == "u" and total == np.iinfo(dtype).max and not picture.has_alpha
    return picture.mapped(invert_bits if is_full_range else invert, jobs)
