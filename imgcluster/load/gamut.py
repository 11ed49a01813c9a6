"""How much of a picture sRGB cannot show."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from imgcluster.types import Picture, full_alpha

_SAMPLE_PIXELS = 1 << 16
_MARGIN = 0.03  # A colour this near the gamut's edge looks the same when it is clipped.


def clipped_share(
    picture: Picture, to_srgb: Callable[[NDArray[Any]], NDArray[Any]], white: float | None
) -> float:
    """Return the share of the visible RGB pixels that still clip when moved a little to grey."""
    pixels = picture.pixels[:].reshape(-1, picture.pixels.shape[2])
    sample = pixels[:: len(pixels) // _SAMPLE_PIXELS | 1].copy()
    if picture.has_alpha:
        sample = sample[sample[:, -1] > 0]
    if not len(sample):
        return 0.0
    white = white or full_alpha(pixels.dtype)
    sample[:, :3] = sample[:, :3] * (1 - _MARGIN) + white / 2 * _MARGIN
    shown = to_srgb(sample)[:, :3]
    return float(((shown.min(1) <= 0) | (shown.max(1) >= white)).mean())
