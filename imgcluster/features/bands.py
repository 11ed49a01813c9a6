"""Pixels at their full depth, and their places, as points."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import from_space, to_space
from imgcluster.features.display import robust_range, to_levels
from imgcluster.types import Encoding, Picture, Summary


def with_places(picture: Picture, values: NDArray[Any], places: NDArray[np.int64]) -> NDArray[Any]:
    """Append x and y, measured from the middle in diagonals: alike at any size and aspect."""
    height, width = size = picture.frames()[0].stop, picture.size[1]
    if height < picture.size[0]:  # A place is within its own frame.
        places = places % (height * width)
    out = np.empty((len(values), values.shape[1] + 2), np.result_type(values.dtype, np.float32))
    out[:, :-2] = values
    rows = places // width
    out[:, -2] = (places - rows * width - (width - 1) / 2) / math.hypot(*size)
    out[:, -1] = (rows - (height - 1) / 2) / math.hypot(*size)
    return out


def band_span(summary: Summary, value_range: tuple[float, float] | None) -> float:
    """Return the length of a band's range: black to white, or what the measurements cover."""
    if value_range:
        return value_range[1] - value_range[0]
    low, high = robust_range(summary)
    return float((high - low).max()) or 1.0


def make_encoding(
    summary: Summary,
    space: str = "rgb",
    value_range: tuple[float, float] | None = None,
    spatial_weight: float = 0.0,
    standardize: bool = False,
) -> Encoding:
    """Choose an encoding for points like the summary's. Measurements have no ``value_range``."""
    bands = summary.points.shape[1] - 2 * bool(spatial_weight)
    values, weights = summary.points[:, :bands].astype(np.float64), summary.weights
    offset, scale, unit = np.zeros(bands), np.ones(bands), 1.0
    if space != "rgb":
        span = 100.0
    elif standardize:
        ranges = np.ptp(values, axis=0)
        offset = np.where(ranges > 0, np.average(values, 0, weights), values[0])
        # Squaring shares of the range, a power of two, neither overflows nor vanishes.
        ranges = np.ldexp(1.0, np.frexp(ranges)[1])
        deviation = ranges * np.sqrt(np.average(np.square((values - offset) / ranges), 0, weights))
        scale = 1 / np.where(deviation > 1e-300, deviation, 1)
        span = 4.0  # About the range of a band, in standard deviations.
    else:
        span = band_span(Summary(values, weights), value_range) if spatial_weight else 0.0
        if value_range != (0, 255):
            some = values[:: len(values) // 1000 + 1]
            # With places, equal values are not pooled, and a fill value could be the median.
            offset = np.median(np.unique(some, axis=0) if spatial_weight else some, axis=0)
            gaps = np.abs(values - offset)
            typical = np.median(gaps[:: len(gaps) // 1000 + 1].max(1)) or gaps.max()
            # Scaling by a power of two is exact. This one brings a typical gap near 64, unless the
            # square of the farthest outlier's would then overflow float32.
            farthest = max(gaps.max(), spatial_weight * span)
            unit = 2.0 ** min(6 - math.frexp(typical)[1], 56 - math.frexp(farthest)[1], 1000)
    if spatial_weight:
        offset, scale = np.append(offset, [0, 0]), np.append(scale, [spatial_weight * span] * 2)
    return Encoding(space, offset, scale * unit, unit, spatial_weight, value_range)


def encode(values: NDArray[Any], encoding: Encoding) -> NDArray[np.float32]:
    """Return the points for (n, d) bands, with x and y last if the encoding is spatial."""
    return encode_exactly(values, encoding).astype(np.float32, copy=False)


def encode_exactly(values: NDArray[Any], encoding: Encoding) -> NDArray[np.floating[Any]]:
    """Like `encode`, but leaving as float64 the values that float32 would round."""
    bands = encoding.bands
    if encoding.space != "rgb":
        assert encoding.value_range
        depth = np.uint8 if encoding.value_range == (0, 255) and values.itemsize == 1 else np.uint16
        levels = to_levels(values[:, :bands], *encoding.value_range, depth)
        # Grey is lightness alone.
        points = to_space(np.repeat(levels, 3 // bands, axis=1), encoding.space)[:, :bands]
        if not encoding.spatial_weight:
            return np.ascontiguousarray(points)
        values = np.hstack([points, values[:, bands:]])
    is_extreme = (
        np.abs(np.log10(np.abs(encoding.scale))).max() > 15 or np.abs(encoding.offset).max() > 1e30
    )
    working = np.result_type(values.dtype, np.float64 if is_extreme else np.float32)
    points = values.astype(working, order="C")
    # Repeating the constants gives NumPy one long loop in place of many short ones.
    flat, repeats = points.reshape(-1), len(points) if points.shape[1] > 1 else 1
    if encoding.offset.any():
        flat -= np.tile(encoding.offset.astype(working), repeats)
    if (encoding.scale != 1).any():
        flat *= np.tile(encoding.scale.astype(working), repeats)
    return points


def pixel_points(
    picture: Picture, encoding: Encoding, pixels: NDArray[Any], first: int = 0
) -> NDArray[np.float32]:
    """Return the points of (n, channels) pixels, the first of which has the given flat place."""
    values = pixels[:, : encoding.bands]
    if encoding.spatial_weight:
        values = with_places(picture, values, np.arange(first, first + len(pixels)))
    with np.errstate(invalid="ignore", over="ignore"):  # Missing pixels are unlabelled later.
        return encode(values, encoding)


def decode(points: NDArray[Any], encoding: Encoding) -> NDArray[np.float64]:
    """Return (n, d) points in the file's units."""
    values: NDArray[np.float64] = points / encoding.scale + encoding.offset
    if encoding.space != "rgb":
        assert encoding.value_range
        bands, (black, white) = encoding.bands, encoding.value_range
        shown = from_space(np.pad(values[:, :bands], [(0, 0), (0, 3 - bands)]), encoding.space)
        values[:, :bands] = black + shown[:, :bands] * ((white - black) / 255)
    return values
