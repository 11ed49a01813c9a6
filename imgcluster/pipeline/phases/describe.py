"""The histograms of the `classes` mode: of bands, with a sample of levels or of textures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from imgcluster.cluster.summary import distinct
from imgcluster.features import histograms
from imgcluster.features.interiors import MIDDLE
from imgcluster.features.neighborhoods import sample_patches
from imgcluster.frozen import frozen
from imgcluster.options.table import Options
from imgcluster.pipeline.phases import pooling, textures
from imgcluster.pipeline.phases.inspection import (
    Inspection,
    inspect_patches,
    may_differ_in_exposure,
)
from imgcluster.pipeline.phases.sample import Sample
from imgcluster.types import BandHistogram, Picture, Summary

_FEW_VALUES = 16
_MOST_FILES = 24  # Past this many, their samples are pooled into one.
_MANY_PARTS = 16  # Only a long run merges so many at once, and it holds hundreds of samples.


@frozen()
class LevelHistogram(BandHistogram):
    """Files keep samples of their own for as long as may be, to compare their exposures."""

    samples: tuple[Sample, ...]
    takes_exposure: bool

    def pooled(self) -> list[Sample]:
        """Return one sample of the files, then perhaps one of those that were set aside."""
        if self.takes_exposure:
            return pooling.aligned(self.samples)
        return [pooling.combined(self.samples)]

    def with_samples_of(self, parts: Sequence[Self]) -> Self:
        bands = self.summary.points.shape[1]
        samples = (pooling.widened(sample, bands) for part in parts for sample in part.samples)
        takes_exposure = all(part.takes_exposure for part in parts)
        total = replace(self, samples=tuple(samples), takes_exposure=takes_exposure)
        if len(total.samples) > _MOST_FILES:
            return replace(total, samples=tuple(total.pooled()))
        if len(parts) >= _MANY_PARTS:
            fewer = (pooling.thinned(sample, is_one_of_many=True) for sample in total.samples)
            return replace(total, samples=tuple(fewer))
        return total


@frozen()
class TextureHistogram(BandHistogram):
    sample: textures.TextureSample | None

    def with_samples_of(self, parts: Sequence[Self]) -> Self:
        samples = [part.sample for part in parts if part.sample]
        return replace(self, sample=textures.pooled(samples) if samples else None)


def _about(picture: Picture) -> dict[str, Any]:
    names = ("value_range", "is_measurement", "band_names")
    return {"layouts": frozenset([picture.layout])} | {
        name: getattr(picture, name) for name in names
    }


def describe_levels(picture: Picture, options: Options) -> tuple[LevelHistogram, Inspection | None]:
    """Return a picture's histogram, and the inspection that labels it; None if no pixel counts."""
    mask = options.mask_for(picture)
    patches = sample_patches(picture, mask, options.seed)
    values = Summary(
        patches.values[0, :, :, MIDDLE].T, np.full(len(patches), float(patches.weight))
    )
    inspection = None
    if len(patches):
        inspection, values = inspect_patches(picture, patches), distinct(values)
        k = max(options.k or 0, _FEW_VALUES)
        if patches.weight > 1 and len(values) <= k:  # A rare value may be a class.
            values = histograms.of_bands(picture, k, options.seed, mask, is_spatial=False)
    samples = (inspection.sample,) if inspection else ()
    return LevelHistogram(
        values, **_about(picture), samples=samples, takes_exposure=may_differ_in_exposure(picture)
    ), inspection


def describe_classes(picture: Picture, options: Options) -> BandHistogram:
    """Describe a picture for a model that others may share."""
    if options.features == "texture":
        values, sample = textures.sample_textures(
            picture, options.mask_for(picture), options.seed, options.jobs
        )
        return TextureHistogram(values, **_about(picture), sample=sample)
    histogram = describe_levels(picture, options)[0]
    return replace(histogram, samples=tuple(map(pooling.thinned, histogram.samples)))
