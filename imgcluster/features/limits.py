"""Refusing values that are finite, but too extreme to compute with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.errors import InputError
from imgcluster.types import Picture

SMALLEST = 1e-280  # Scaling less than this up to 1 would overflow float64.
_LARGEST = 1e290  # So would summing more than this.
_LARGEST_IN_PICTURE = 1e145  # A picture's table sums squares.
_LARGEST_FILTERED = 1e17  # Filters square their values in float32.
# Float32 holds fewer than 16 steps of a range that is under this share of its values.
_NARROWEST_FILTERED = 2e-6
# Programs mark missing pixels with a value such as 1e20 or -3.4e38, far from all the data.
_SMALLEST_FILL, _FILL_GAP = 1e19, 1e12


def fill_remedy(values: NDArray[Any]) -> str:
    """Return the remedy for a picture whose most extreme value dwarfs the others."""
    extreme = values.flat[np.abs(values).argmax()]
    return f"if {extreme!s} marks missing pixels, give --nodata={extreme!s}; otherwise rescale it"


def check_magnitude(name: str, values: NDArray[Any], is_picture: bool = True) -> None:
    if values.dtype.kind != "f" or not values.size:
        return
    top = max(float(values.max()), -float(values.min()))
    if 0 < top < SMALLEST:
        raise InputError(f"{name}: no value is above {top:g}, too small to work with; rescale them")
    if top > (_LARGEST_IN_PICTURE if is_picture else _LARGEST):
        remedy = fill_remedy(values) if is_picture else "drop those rows, or rescale them"
        raise InputError(f"{name}: some values are too large to work with; {remedy}")
    if is_picture and top >= _SMALLEST_FILL:
        sizes = np.abs(values)
        others = sizes[sizes < top / 100]
        if 0 < others.max(initial=0) < top / _FILL_GAP:
            raise InputError(f"{name}: one value dwarfs the others; {fill_remedy(values)}")


def check_filterable(
    picture: Picture, pixels: NDArray[Any], known: NDArray[np.bool_] | None
) -> None:
    """Refuse (..., channels) pixels that the texture filters would overflow on."""
    if pixels.dtype.kind != "f":
        return
    values = (pixels if known is None else pixels[known])[..., : picture.bands]
    if np.abs(values).max(initial=0) > _LARGEST_FILTERED:
        raise InputError(
            f"{picture.name}: some values are too large to filter; {fill_remedy(values)}"
        )


def check_filtered_detail(name: str, sample: NDArray[Any], smallest: float) -> None:
    """Refuse (n, bands) values whose differences the filters would lose, working in float32."""
    if sample.dtype.itemsize < 4 or not sample.size:
        return
    low, high = sample.min(0).astype(np.float64), sample.max(0).astype(np.float64)
    tops = np.maximum(high, -low)
    if 0 < tops.max() < smallest:
        raise InputError(
            f"{name}: no value is above {tops.max():g}, too small to filter; rescale them"
        )
    if np.any(high > low) and np.all(high - low <= _NARROWEST_FILTERED * tops):
        band = np.argmax(high - low)
        raise InputError(
            f"{name}: its values lie too close together to filter; subtract {low[band]:.17g}"
        )


def check_labelled(
    picture: Picture, pixels: NDArray[Any], labels: NDArray[Any], reach: float
) -> None:
    """Refuse a stray fill value that no sample met, given a bound on the labelled values."""
    if not reach < _SMALLEST_FILL:
        check_magnitude(picture.name, pixels[labels >= 0, : picture.bands])
