"""A picture's pixels as weighted points, whose number does not grow with the picture.

They are a sample, unless that holds so few values that a rare one may matter; then every pixel is
counted. A streamed file is read only once, so its strips are counted while they are sampled, for as
long as the count may be needed. The last strip, which is all of a picture in memory, waits until
the sample has shown whether it is.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.summary import distinct, merge
from imgcluster.color import with_alpha
from imgcluster.features.bands import with_places
from imgcluster.features.color_counts import UNWEIGHTED, ColorCounter, counter_for
from imgcluster.features.sampling import Mask, every_nth, sample
from imgcluster.types import FEW_ENTRIES, SMALL_PICTURE, Picture, Summary

# A sample with this few colours suggests a graphic, whose rare colours matter.
_GRAPHIC_COLORS = 2048
_EXACT_COLORS = 1 << 15
_WHOLE_FACTOR = 1.5
# From benchmarks/error.py. Up to this many pixels are counted, since that also lists the colours
# to remap. Noise has too many colours for that, and is sampled.
_MOST_COUNTED_PIXELS, _MOST_COUNTED_COLORS = 1 << 22, 1 << 20
_MOST_BAND_SAMPLES = 1 << 17
# With hundreds of bands a sample would outweigh the picture, so it is held to this many values,
# or to this many pixels for each class.
_MOST_SAMPLED_VALUES, _FEWEST_A_CLASS = 1 << 22, 64


def _sample_size(picture: Picture, k: int) -> int:
    """How many pixels pin down ``k`` centres to a few tenths of a percent in error."""
    if picture.size[0] * picture.size[1] < SMALL_PICTURE:
        return min(max(16_000, 2000 * k), 400_000)
    return min(max(48_000, 3600 * k, 120 * k * k), 1_000_000)


class _ColorCensus:
    """What a sample of colours may miss: the rare ones, and the extremes of alpha."""

    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        self._counter: ColorCounter | None = None
        self._ends: list[np.uint32] = []

    def see(self, top: int, strip: NDArray[np.uint8], _: object) -> None:
        if self._picture.has_alpha:
            packed = strip.view("<u4")  # Alpha is the top byte.
            self._ends += [packed.min(), packed.max()]
        if top + len(strip) < self._picture.size[0]:
            self._count(strip)
        else:
            self._last = strip

    def _count(self, strip: NDArray[np.uint8]) -> ColorCounter:
        self._counter = self._counter or ColorCounter(_EXACT_COLORS)
        self._counter.add(strip)
        return self._counter

    def alpha_extremes(self) -> NDArray[np.uint8]:
        """Return the most transparent and the most opaque pixel; none without alpha."""
        ends = [min(self._ends), max(self._ends)] if self._ends else []
        return np.array(ends, "<u4").view(np.uint8).reshape(-1, 4)

    def exact(self) -> tuple[Summary, bool]:
        """Return the counts, and whether they are of all the colours."""
        counter = self._count(self._last)
        return counter.finish(), not counter.is_full


def _counted(first: NDArray[np.uint8], weights: NDArray[np.uint8], *others: Any) -> Summary:
    """Count the colours of several arrays of pixels, of which only the first has weights."""
    counter = counter_for(len(first) + sum(map(len, others)))
    counter.add(first, weights)
    for pixels in others:
        counter.add(pixels)
    return counter.finish()


def counts_every_pixel(picture: Picture, k: int, favors_smooth: bool) -> bool:
    """Say whether `of_colors` sets out to count every pixel, as against a sample."""
    pixels = picture.size[0] * picture.size[1]
    is_cheap = k > FEW_ENTRIES and pixels <= _MOST_COUNTED_PIXELS
    return not favors_smooth and (is_cheap or pixels < _WHOLE_FACTOR * _sample_size(picture, k))


def of_colors(
    picture: Picture, k: int, seed: int, favors_smooth: bool, stores_alpha: bool
) -> tuple[Summary, bool]:
    """Summarise an 8-bit RGB(A) picture as distinct RGBA colours that it really holds.

    They are all of its colours, or more than ``k``; also say whether the weights are exact counts.
    Transparent pixels appear as (0, 0, 0, 0).
    Texture hides error, so a palette looks truer if it ``favors_smooth`` areas. Unless the file
    ``stores_alpha``, the picture's alpha only marks missing pixels, and there may be none.
    """
    if counts_every_pixel(picture, k, favors_smooth):
        counter = counter_for(picture.size[0] * picture.size[1], _MOST_COUNTED_COLORS)
        for _, strip in picture.strips():
            counter.add(strip)
        if not counter.is_full:
            return counter.finish(), True
        del counter  # Its table can count the sample.
    census, size = _ColorCensus(picture), _sample_size(picture, k)
    pixels, smoothness, step = sample(picture, size, seed, None, favors_smooth, census.see)
    weights = smoothness if favors_smooth and len(smoothness) else UNWEIGHTED
    unit = step / float(weights.mean()) if len(weights) else step
    extremes = census.alpha_extremes()
    extras = [extremes] if stores_alpha or not extremes[:, 3].all() else []
    summary = _counted(pixels, weights, *extras)
    if step == 1 or len(summary) > max(_GRAPHIC_COLORS, 2 * k):
        return Summary(summary.points, summary.weights * unit), False
    exact, is_whole = census.exact()
    if is_whole:
        return exact, True
    summary = _counted(pixels, weights, *extras, exact.points)
    # A colour that only the exact count met stands for one pixel, not for a sample's worth.
    return Summary(summary.points, np.maximum((summary.weights - 1) * unit, 1)), False


class _ValueCensus:
    """Counts every pixel's bands, for as long as the sample has at most ``most`` values."""

    def __init__(self, picture: Picture, mask: Mask, most: int) -> None:
        self._picture, self._mask, self.most = picture, mask, most
        self._sampled: list[Summary] = []
        self._counts: list[Summary] | None = []

    def see(self, top: int, strip: NDArray[Any], taken: list[NDArray[Any]]) -> None:
        if top + len(strip) == self._picture.size[0]:
            self._last = top, strip
        elif self._counts is not None:
            values = np.concatenate(taken)[:, : self._picture.bands]
            self._sampled = [merge([*self._sampled, Summary(values, np.ones(len(values)))])]
            is_needed = len(self._sampled[0]) <= self.most
            self._counts = [merge(self._with_runs(top, strip))] if is_needed else None

    def _with_runs(self, top: int, strip: NDArray[Any]) -> Iterator[Summary]:
        """Yield the counts so far, then the strip's pixels with equal neighbours pooled."""
        yield from self._counts or ()
        for pixels, _ in every_nth(self._picture, top, strip, 1, 0, self._mask):
            bands = pixels[:, : self._picture.bands]
            is_start = np.ones(len(bands), bool)
            is_start[1:] = (bands[1:] != bands[:-1]).any(1)
            starts = np.flatnonzero(is_start)
            yield Summary(bands[starts], np.diff(starts, append=len(bands)).astype(np.float64))

    def exact(self) -> Summary | None:
        return None if self._counts is None else merge(self._with_runs(*self._last))


def of_bands(picture: Picture, k: int, seed: int, mask: Mask, is_spatial: bool) -> Summary:
    """Summarise the pixels that count, in the file's units; then x and y if ``is_spatial``."""
    affordable = max(_MOST_SAMPLED_VALUES // picture.bands, _FEWEST_A_CLASS * k)
    size = min(4 * _sample_size(picture, k), _MOST_BAND_SAMPLES, affordable)
    census = _ValueCensus(picture, mask, min(2 * k, k + 16))
    pixels, places, step = sample(picture, size, seed, mask, see=None if is_spatial else census.see)
    values, weights = pixels[:, : picture.bands], np.full(len(pixels), float(step))
    if is_spatial:
        return Summary(with_places(picture, values, places), weights)
    if not len(values):
        return Summary(values, weights)
    summary = distinct(Summary(values, weights))
    if step > 1 and len(summary) <= census.most:  # A rare value may be a class.
        return census.exact() or summary
    return summary


def colors_in_order(picture: Picture, most: int) -> NDArray[np.uint8] | None:
    """Return an 8-bit picture's visible RGBA colours as first met; None if there are too many."""
    counter = ColorCounter(most + 2)
    seen: dict[int, None] = {}
    for top, strip in picture.strips():
        counter.add(strip)
        if counter.is_full:
            return None
        for pixels, _ in every_nth(picture, top, strip, 1, 0, None):
            packed = with_alpha(pixels).view("<u4")[:, 0]
            seen |= dict.fromkeys(packed[np.diff(packed, prepend=0) != 0].tolist())
    return np.array([*seen], "<u4").view(np.uint8).reshape(-1, 4) if len(seen) <= most else None
