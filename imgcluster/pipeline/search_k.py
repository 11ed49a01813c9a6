"""Choosing k for a quality floor or a byte limit."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial

from imgcluster.errors import OutputError, QualityError
from imgcluster.features.colors import color_points
from imgcluster.features.display import displayed
from imgcluster.options.table import Options
from imgcluster.pipeline.assign.palette import PaletteAssigner, early_index
from imgcluster.pipeline.collect import quantized
from imgcluster.pipeline.describe.histogram import describe_colors
from imgcluster.pipeline.fit.palette import PaletteFitter
from imgcluster.pipeline.write.parts import picture_bytes
from imgcluster.reconstruct.quality import quality_score
from imgcluster.results import Quantized
from imgcluster.types import Picture


def _last_below(measure: Callable[[int], float], limit: float, low: int, high: int) -> int:
    """Return a k with ``measure(k) <= limit < measure(k + 1)``, taking ``low`` to be within it.

    ``high`` is known to be past it. The measures are nearly straight in log k, so interpolating
    takes about half the trials of bisecting.
    """
    known, same_side = {high: measure(high)}, 0
    while high - low > 1:
        share = 0.5
        if low in known and abs(same_side) < 3:
            share = (limit - known[low]) / (known[high] - known[low])
        guess = math.exp(math.log(max(low, 1)) * (1 - share) + math.log(high) * share)
        k = min(max(round(guess), low + 1), high - 1)
        known[k] = measure(k)
        if known[k] <= limit:
            low, same_side = k, max(same_side, 0) + 1
        else:
            high, same_side = k, min(same_side, 0) - 1
    return low


def search_k(picture: Picture, options: Options) -> Quantized:
    """Return the fewest colours that meet the floor, or else the most that fit the limit."""
    shown = displayed(picture, options.jobs)
    index = early_index(shown, options.jobs)
    fitter = PaletteFitter(picture.name, describe_colors(picture, options, shown), options)
    fit = cache(fitter)

    def assigner(k: int) -> PaletteAssigner:
        return PaletteAssigner(shown, fit(k), options, index)

    rendered = lru_cache(2)(lambda k: quantized(assigner(k)))
    assert options.k
    most = min(options.k, 256) if options.format == "gif" else options.k
    most = min(most, len(options.palette or fit(most).palette))
    too_few = fitter.fewest - 1

    @cache
    def quality(k: int) -> float:
        trial = assigner(k)
        pixels, colors = shown.pixels[:], trial.palette.colors
        to_oklab = partial(color_points, space="oklab", width=trial.width)
        return quality_score(pixels, trial.nearest(pixels), colors, to_oklab, options.jobs)

    @cache
    def size(k: int) -> int:
        return len(picture_bytes(rendered(k), picture.name, options.format or "png", options.jobs))

    limit = options.max_bytes
    if options.quality is None:
        assert limit
        k = most if size(most) <= limit else _last_below(size, limit, too_few, most)
        if k == too_few:
            raise OutputError(
                f"{picture.name}: takes {size(k + 1)} bytes even with the fewest colours; raise "
                "--max-bytes, or scale it down"
            )
        return rendered(k)
    if quality(most) < options.quality:
        raise QualityError(
            f"{picture.name}: {most} colours reach quality {math.floor(quality(most))}, not "
            f"{options.quality:g}; lower --quality, or raise -k"
        )
    k = 1 + _last_below(quality, math.nextafter(options.quality, -1), too_few, most)
    if limit and size(k) > limit:
        raise OutputError(
            f"{picture.name}: takes {size(k)} bytes at quality {options.quality:g}; raise "
            "--max-bytes, or lower --quality"
        )
    return replace(rendered(k), quality=quality(k))
