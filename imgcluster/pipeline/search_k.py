"""Choosing k for a quality floor or a byte limit."""

import math
from dataclasses import replace
from functools import cache, lru_cache

from imgcluster.errors import OutputError, QualityError
from imgcluster.features.display import displayed
from imgcluster.options.table import Options
from imgcluster.pipeline.assign.palette import PaletteAssigner, described_and_indexed
from imgcluster.pipeline.collect import quantized
from imgcluster.pipeline.fit.palette import PaletteFitter
from imgcluster.pipeline.scene import SAMPLE_PIXELS, Version, loss_of, scene_of
from imgcluster.pipeline.search import Goal, greatest_setting, least_setting
from imgcluster.pipeline.write.parts import picture_bytes
from imgcluster.reconstruct.quality import Loss, loss_at
from imgcluster.reconstruct.visibility import Sampler
from imgcluster.results import Quantized
from imgcluster.types import SMALL_PICTURE, Picture

# From benchmarks/width.py. In a large picture, a loss this share under the limit ends the search.
_SLACK = 0.12
_SAMPLE_OPTIMISM = 1.08  # A sample misses the worst places.
_LIKELY_K = 64


def search_k(picture: Picture, options: Options) -> tuple[Quantized, bytes | None]:
    """Return the fewest colours that meet the floor, or else the most that fit the limit.

    Given a limit, the file that was measured against it comes too.
    """
    shown = displayed(picture, options.jobs)
    histogram, index = described_and_indexed(picture, shown, options)
    fitter = PaletteFitter(picture.name, histogram, options)
    fit = cache(fitter)

    def assigner(k: int) -> PaletteAssigner:
        return PaletteAssigner(shown, fit(k), options, index)

    rendered = lru_cache(2)(lambda k: quantized(assigner(k)))
    assert options.k
    most = min(options.k, 256) if options.format == "gif" else options.k
    if options.palette or len(histogram.summary) < most:
        most = min(most, len(options.palette or fit(most).palette))
    start = min(_LIKELY_K, most)

    limit = options.max_bytes
    fitting: dict[int, tuple[Quantized, bytes]] = {}  # The search ends on the last k that fitted.

    @cache
    def size(k: int) -> int:
        data = picture_bytes(rendered(k), picture.name, options.format or "png", options.jobs)
        if limit and len(data) <= limit:
            fitting.clear()
            fitting[k] = rendered(k), data
        return len(data)

    if options.quality is None:
        assert limit
        k = greatest_setting(Goal(size, limit), fitter.fewest, most, most)
        if k is None:
            raise OutputError(
                f"{picture.name}: takes {size(fitter.fewest)} bytes even with the fewest colours; "
                "raise --max-bytes, or scale it down"
            )
        return fitting[k]

    scene = scene_of(shown, options.jobs)
    sample = Sampler(scene, SAMPLE_PIXELS).scene

    @cache
    def loss(k: int) -> Loss:
        indices, colors = rendered(k).indexed()
        return loss_of(scene, Version(indices.reshape(shown.size), colors), options.jobs)

    def estimate(k: int) -> float:
        trial = PaletteAssigner(
            replace(shown, pixels=sample.pixels, animation=None), fit(k), options
        )
        version = Version(trial.label(sample.pixels[:], 0), trial.colors)
        return _SAMPLE_OPTIMISM * loss_of(sample, version, 1).worst

    goal = Goal(lambda k: loss(k).worst, loss_at(options.quality))
    if sample is not scene:
        slack = _SLACK if scene.area >= SMALL_PICTURE else 0
        goal = goal._replace(slack=slack, estimate=estimate)
    k = least_setting(goal, fitter.fewest, most, start)
    if k is None:
        raise QualityError(
            f"{picture.name}: {most} colours reach quality {math.floor(loss(most).score)}, not "
            f"{options.quality:g}; lower --quality, or raise -k"
        )
    if limit and size(k) > limit:
        raise OutputError(
            f"{picture.name}: takes {size(k)} bytes at quality {options.quality:g}; raise "
            "--max-bytes, or lower --quality"
        )
    return replace(rendered(k), quality=loss(k).score), fitting[k][1] if limit else None
