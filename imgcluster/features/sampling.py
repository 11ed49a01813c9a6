"""An even, jittered sample of the pixels that count."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.features.display import visible
from imgcluster.kernels import colors as color_kernel
from imgcluster.kernels import rows as row_kernel
from imgcluster.parallel import chunks
from imgcluster.types import Picture

Mask = NDArray[np.bool_] | None
# Shown each strip's top row, its pixels, and the parts of the sample that came from it.
StripWatcher = Callable[[int, NDArray[Any], list[NDArray[Any]]], None]

_SEED_STRIDE = 0x632BE59BD9B4E019  # Keeps the random streams of neighbouring seeds far apart.


def counted(
    picture: Picture, pixels: NDArray[Any], places: Any, mask: Mask
) -> NDArray[np.bool_] | None:
    """Flag the pixels, at these flat places, that are visible and in the mask; None if all."""
    shown = visible(picture, pixels)
    if mask is None:
        return shown
    if len(mask) < picture.size[0]:  # One plane's mask serves a whole stack.
        places = (np.r_[places] if isinstance(places, slice) else places) % mask.size
    inside: NDArray[np.bool_] = mask.reshape(-1)[places]
    return inside if shown is None else inside & shown


def sampled_places(first: int, stop: int, step: int, seed: int) -> NDArray[np.int64]:
    """Return one in every ``step`` of the places in ``first..stop``, counted from ``first``."""
    places = np.empty((stop - first) // step + 2, np.int64)
    return places[
        : row_kernel.sample_places(first, stop, step, seed * _SEED_STRIDE % 2**64, places)
    ]


def every_nth(
    picture: Picture,
    top: int,
    strip: NDArray[Any],
    step: int,
    seed: int,
    mask: Mask,
    with_smoothness: bool = False,
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Yield one in every ``step`` of a strip's pixels, less those that do not count, in parts.

    Each part comes with its flat places or, ``with_smoothness``, with how smooth the surroundings
    of its 8-bit pixels are.
    """
    pixels, origin = strip.reshape(-1, strip.shape[2]), top * strip.shape[1]
    for part in chunks(len(pixels), scale=4 * step):
        places = sampled_places(origin + part.start, origin + part.stop, step, seed)
        taken = take_rows(pixels[part], places) if step > 1 else pixels[part]
        places += part.start
        beside: NDArray[Any] = places + origin
        kept = counted(picture, taken, beside, mask)
        if with_smoothness:
            beside = np.empty(len(places), np.uint8)
            color_kernel.smoothness(pixels, strip.shape[1], places, beside)
        if kept is not None:
            taken, beside = take_rows(taken, np.flatnonzero(kept)), beside[kept]
        yield taken, beside


def sample(
    picture: Picture,
    size: int,
    seed: int,
    mask: Mask = None,
    with_smoothness: bool = False,
    see: StripWatcher | None = None,
) -> tuple[NDArray[Any], NDArray[Any], int]:
    """Return about ``size`` pixels that count, their flat places, and how many each stands for.

    A picture in which most pixels do not count is gone through again, with a smaller step.
    """
    step = max(1, round(picture.size[0] * picture.size[1] / size))
    while True:
        parts: list[tuple[NDArray[Any], NDArray[Any]]] = []
        for top, strip in picture.strips():
            found = list(every_nth(picture, top, strip, step, seed, mask, with_smoothness))
            parts += found
            if see:
                see(top, strip, [taken for taken, _ in found])
        pixels, places = map(np.concatenate, zip(*parts, strict=True)) if parts[1:] else parts[0]
        if step == 1 or len(pixels) >= size // 2:
            return pixels, places, step
        step, see = max(1, step * (len(pixels) + 8) // size), None
