"""A histogram that also knows the inks of its pictures, for as long as all are flat artwork."""

from collections.abc import Sequence
from dataclasses import replace
from math import isqrt
from typing import Self

import numpy as np
from numpy.typing import NDArray

from imgcluster.features.inks import Inks, find_artwork
from imgcluster.frozen import frozen
from imgcluster.types import MAX_COLORS, ColorHistogram, Picture

# Of a larger picture every nth pixel is looked at, which keeps colours exact and memory bounded.
_MOST_PIXELS = 12_000_000
# A picture must pass a probe of each of these sizes, in patches a side, that is well below its own.
_PROBE_SIZES, _PATCH_SIDE = (5, 12), 32


@frozen()
class InkHistogram(ColorHistogram):
    inks: Inks | None

    def with_samples_of(self, parts: Sequence[Self]) -> Self:
        found = [part.inks for part in parts if isinstance(part, InkHistogram) and part.inks]
        if not found or len(found) < len(parts):
            return replace(self, inks=None)
        every = np.vstack([np.column_stack([inks.colors, inks.doubts]) for inks in found])
        rows, places = np.unique(every, axis=0, return_inverse=True)
        areas = np.bincount(places.ravel(), np.concatenate([inks.areas for inks in found]))
        pooled = Inks(rows[:, :4].astype(np.uint8), areas.astype(float), rows[:, 4])
        return replace(self, inks=pooled if len(rows) <= MAX_COLORS else None)


def _passes_probe(pixels: NDArray[np.uint8], patches: int) -> bool:
    """Say whether scattered pixels, which show it all, or patches, which show edges, look flat."""
    (height, width), probed = pixels.shape[:2], (patches * _PATCH_SIDE) ** 2
    if height * width < 4 * probed or min(height, width) < _PATCH_SIDE:
        return True
    step = isqrt(height * width // probed)
    rows, columns = (
        np.linspace(0, length - _PATCH_SIDE, patches, dtype=int)[:, None] + np.arange(_PATCH_SIDE)
        for length in (height, width)
    )
    probes = pixels[::step, ::step], pixels[np.ix_(rows.ravel(), columns.ravel())]
    found = (find_artwork(np.ascontiguousarray(probe)) for probe in probes)
    return any(artwork and artwork.is_flat for artwork in found)


def _may_be_flat(pixels: NDArray[np.uint8]) -> bool:
    """Rule out photographs, whose inks would take thirty times as long to find as a palette."""
    return all(_passes_probe(pixels, patches) for patches in _PROBE_SIZES)


def with_inks(histogram: ColorHistogram, shown: Picture) -> ColorHistogram:
    """Add the inks of an 8-bit picture to its histogram, if it is flat artwork."""
    step = isqrt(shown.size[0] * shown.size[1] // _MOST_PIXELS) + 1
    if not shown.strip_rows:
        pixels = shown.pixels[:][::step, ::step]
    else:
        height, width, channels = shown.pixels.shape
        pixels = np.empty((-(-height // step), -(-width // step), channels), np.uint8)
        for top, strip in shown.strips():
            part = strip[-top % step :: step, ::step]
            pixels[-(-top // step) :][: len(part)] = part
    artwork = find_artwork(pixels) if _may_be_flat(pixels) else None
    if not (artwork and artwork.is_flat and len(artwork.inks.colors)):
        return histogram
    inks = replace(artwork.inks, areas=artwork.inks.areas * step**2)
    return InkHistogram(histogram.summary, histogram.layouts, inks)
