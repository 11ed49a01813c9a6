"""What a last channel means, and what hides a pixel."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import rows
from imgcluster.load.decoded import Decoded, Reading, UnsupportedError
from imgcluster.load.samples import FLOAT_PICTURE, SENSOR_TOP, cast, stays_within
from imgcluster.parallel import chunks
from imgcluster.types import Picture, full_alpha

_LAST = slice(-1, None)


def alpha_settled(picture: Picture, decoded: Decoded, reading: Reading) -> Picture:
    """Return the picture with an alpha that spans its type's range and hides something, or none."""
    if decoded.has_spare and reading.alpha is None:
        trimmed = _opaque_dropped(replace(picture, has_alpha=True), reading.jobs)
        return picture if trimmed.has_alpha else trimmed
    dtype, given = picture.pixels.dtype, reading.value_range
    if not picture.has_alpha or dtype == np.uint8:
        return _opaque_dropped(picture, reading.jobs)
    if dtype.kind == "f":
        is_usual = stays_within(picture, 0 if given else FLOAT_PICTURE[0], FLOAT_PICTURE[1], _LAST)
    elif given:
        is_usual = not stays_within(picture, *given, _LAST)
    else:
        is_counts = stays_within(picture, 0, SENSOR_TOP - 1, slice(None)) and not stays_within(
            picture, 0, 0, _LAST
        )
        is_usual = dtype == np.uint16 and bool(
            reading.alpha or picture.format == "png" or not is_counts
        )
    if is_usual:
        return _opaque_dropped(picture, reading.jobs)
    if not given and picture.format == "tiff":  # Some writers call any fourth band alpha.
        return replace(picture, has_alpha=False)
    if not given:
        raise UnsupportedError(
            "its last channel does not span an alpha's range; pass alpha=False (--no-alpha) if "
            "it is a band, or value_range (--value-range) if all channels share a scale"
        )

    def rescale(pixels: NDArray[Any]) -> NDArray[Any]:
        opacity = (pixels[:, -1:] - float(given[0])) / (given[1] - given[0])
        return np.hstack([pixels[:, :-1], cast(opacity * full_alpha(dtype), dtype)])

    return _opaque_dropped(picture.mapped(rescale, reading.jobs), reading.jobs)


def _opaque_dropped(picture: Picture, jobs: int | None) -> Picture:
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


def with_hidden(picture: Picture, hidden: NDArray[np.bool_]) -> Picture:
    """Make the pixels that a masked array hides clear."""
    pixels = picture.pixels[:]
    shown = pixels[..., -1] if picture.has_alpha else full_alpha(pixels.dtype)
    alpha = np.where(hidden, 0, shown).astype(pixels.dtype)
    return replace(picture, pixels=np.dstack([pixels[..., : picture.bands], alpha]), has_alpha=True)


def with_background(picture: Picture, color: tuple[int, int, int], jobs: int | None) -> Picture:
    """Lay the picture over a colour, as a browser would."""
    if picture.is_measurement or picture.value_range is None:
        raise UnsupportedError("holds readings, not colours; leave out --background")
    dtype, (black, white) = picture.pixels.dtype, picture.value_range
    behind = (black + np.array(color) / 255 * (white - black)).astype(np.float32)

    def flatten(pixels: NDArray[Any]) -> NDArray[Any]:
        opacity = np.clip(pixels[:, -1:] / np.float32(full_alpha(dtype)), 0, 1)
        colors = np.where(opacity > 0, pixels[:, :-1], behind)
        return cast(behind + (colors - behind) * opacity, dtype)

    return picture.mapped(flatten, jobs, has_alpha=False)
