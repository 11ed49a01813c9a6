"""Summaries of a picture's pixels, whose size does not grow with the picture."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows, with_alpha
from imgcluster.features.display import visible
from imgcluster.kernels import colors as color_kernel
from imgcluster.kernels import rows as row_kernel
from imgcluster.parallel import chunks
from imgcluster.types import SMALL_PICTURE, Picture, Summary

Mask = NDArray[np.bool_] | None

# A sample with this few colours suggests a graphic, whose rare colours matter: all are counted.
_GRAPHIC_COLORS = 2048
_EXACT_COLORS = 1 << 15
_UNWEIGHTED = np.empty(0, np.uint8)
_SALT = 0x632BE59BD9B4E019  # Sets the streams of neighbouring seeds far apart.


def sample_size(picture: Picture, k: int) -> int:
    """How many pixels pin down ``k`` centres to a few tenths of a percent in error."""
    is_small = picture.size[0] * picture.size[1] < SMALL_PICTURE
    return min(max(16_000, 1200 * k), max(200_000, 64 * k)) * (1 if is_small else 3)


def counted(
    picture: Picture, pixels: NDArray[Any], places: Any, mask: Mask
) -> NDArray[np.bool_] | None:
    """Flag the pixels, at these flat places, that are visible and in the mask; None if all."""
    shown = visible(picture, pixels)
    if mask is None:
        return shown
    inside: NDArray[np.bool_] = mask.reshape(-1)[places]
    return inside if shown is None else inside & shown


def _every(
    picture: Picture, step: int, seed: int, mask: Mask, rates: bool = False
) -> Iterator[tuple[Any, Any]]:
    """Yield one pixel in every ``step``, less those that do not count, with their places.

    If it ``rates``, how smooth each 8-bit pixel's surroundings are comes in place of its place.
    """
    for top, strip in picture.strips():
        pixels, origin = strip.reshape(-1, strip.shape[2]), top * strip.shape[1]
        for part in chunks(len(pixels), scale=4 * step):
            first, stop = origin + part.start, origin + part.stop
            places = np.empty((stop - first) // step + 2, np.int64)
            found = row_kernel.sample_places(first, stop, step, seed * _SALT % 2**64, places)
            places = places[:found]
            taken = take_rows(pixels[part], places) if step > 1 else pixels[part]
            places += part.start
            notes: NDArray[Any] = places + origin
            kept = counted(picture, taken, notes, mask)
            if rates:
                notes = np.empty(len(places), np.uint8)
                color_kernel.smoothness(pixels, strip.shape[1], places, notes)
            if kept is not None:
                taken, notes = take_rows(taken, np.flatnonzero(kept)), notes[kept]
            yield taken, notes


def sample(
    picture: Picture, size: int, seed: int, mask: Mask = None, rates: bool = False
) -> tuple[NDArray[Any], NDArray[Any], int]:
    """Return about ``size`` pixels that count, their flat places, and how many each stands for."""
    step = max(1, round(picture.size[0] * picture.size[1] / size))
    while True:
        parts = list(_every(picture, step, seed, mask, rates))
        pixels, places = map(np.concatenate, zip(*parts, strict=True)) if parts[1:] else parts[0]
        if step == 1 or len(pixels) >= size // 2:
            return pixels, places, step
        step = max(1, step * (len(pixels) + 8) // size)


def runs(picture: Picture, mask: Mask) -> Iterator[Summary]:
    """Yield all pixels that count, a chunk at a time, with equal neighbours pooled."""
    for pixels, _ in _every(picture, 1, 0, mask):
        bands = pixels[:, : picture.bands]
        is_start = np.ones(len(bands), bool)
        is_start[1:] = (bands[1:] != bands[:-1]).any(1)
        starts = np.flatnonzero(is_start)
        yield Summary(bands[starts], np.diff(starts, append=len(bands)).astype(np.float64))


def _count(
    parts: Iterator[NDArray[np.uint8]], room: int, weights: NDArray[np.uint8] = _UNWEIGHTED
) -> tuple[Summary, bool]:
    """Count RGBA colours, and say whether there were fewer than ``room``.

    ``weights`` are those of the first part.
    """
    table = np.zeros((1 << (room + room // 4).bit_length(), 2), np.uint32)
    for pixels in parts:
        if not (
            room := color_kernel.count(pixels.reshape(-1, pixels.shape[-1]), weights, table, room)
        ):
            break
        weights = _UNWEIGHTED
    found = color_kernel.compact(table)
    packed = table[:found, 0].astype("<u4")
    return Summary(packed.view(np.uint8).reshape(-1, 4), table[:found, 1].astype(float)), room > 0


def _alpha_extremes(picture: Picture) -> NDArray[np.uint8]:
    """Return the clearest and the most opaque pixel, which a sample may miss."""
    ends = []
    for _, strip in picture.strips():
        packed = strip.view("<u4")  # Alpha is the top byte.
        ends += [packed.min(), packed.max()]
    return np.array([min(ends), max(ends)], "<u4").view(np.uint8).reshape(2, 4)


def color_summary(picture: Picture, k: int, seed: int, favors_smooth: bool) -> Summary:
    """Summarise an 8-bit RGB(A) picture as distinct RGBA colours that it really holds.

    They are all of its colours, or more than ``k``. Clear pixels appear as (0, 0, 0, 0).
    Texture hides error, so a palette looks truer if it ``favors_smooth`` areas.
    """
    pixels, rates, step = sample(picture, sample_size(picture, k), seed, rates=favors_smooth)
    weights = rates if favors_smooth and len(rates) else _UNWEIGHTED
    unit = step / float(weights.mean()) if len(weights) else step
    parts = [pixels, _alpha_extremes(picture)] if picture.has_alpha else [pixels]
    summary, _ = _count(iter(parts), len(pixels) + 3, weights)
    if step > 1 and len(summary) <= max(_GRAPHIC_COLORS, 2 * k):
        exact, is_whole = _count((strip for _, strip in picture.strips()), _EXACT_COLORS)
        if is_whole:
            return exact
        summary, _ = _count(iter([*parts, exact.points]), len(summary) + len(exact) + 1, weights)
        # A colour that only the count met stands for itself, not for a stretch of pixels.
        return Summary(summary.points, np.maximum((summary.weights - 1) * unit, 1))
    return Summary(summary.points, summary.weights * unit)


def colors_in_order(picture: Picture, most: int) -> NDArray[np.uint8] | None:
    """Return an 8-bit picture's visible RGBA colours as first met; None if there are too many."""
    if not _count((strip for _, strip in picture.strips()), most + 2)[1]:
        return None
    seen: dict[int, None] = {}
    for pixels, _ in _every(picture, 1, 0, None):
        packed = with_alpha(pixels).view("<u4")[:, 0]
        seen |= dict.fromkeys(packed[np.diff(packed, prepend=0) != 0].tolist())
    return np.array([*seen], "<u4").view(np.uint8).reshape(-1, 4) if len(seen) <= most else None
