"""The samples of many files as one, with their exposures brought into line."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.blas import single_threaded_blas
from imgcluster.cluster.modes import find_modes
from imgcluster.cluster.quantiles import quantile
from imgcluster.cluster.summary import bounded, joined
from imgcluster.features.lighting import exposure, lone_exposures
from imgcluster.pipeline.phases.sample import Sample
from imgcluster.types import Summary

_FILE_POINTS = 1 << 13
_POINTS_AMONG_MANY = 512, 160  # The pool of a long run has room for no more of each file.
_POOLED_POINTS = 1 << 15
_AGREEING_SHARE = 0.6
_MOST_THIN_LEVELS = 256
# Levels of different files that lie closer than this share of the gaps within a file are one.
_SAME_LEVEL = 1 / 8


def thinned(sample: Sample, is_one_of_many: bool = False) -> Sample:
    """Return a sample small enough to hold, or send, beside others."""
    most_flats, most_others = _POINTS_AMONG_MANY if is_one_of_many else (_FILE_POINTS, _FILE_POINTS)
    flats, others = bounded(sample.flats, most_flats), bounded(sample.others, most_others)
    modes = sample.modes.first(len(sample.modes))
    return replace(sample, flats=flats, others=others, modes=modes)


def _converted(sample: Sample, convert: Callable[[NDArray[Any]], NDArray[Any]]) -> Sample:
    parts = {name: getattr(sample, name) for name in ("flats", "others", "thin", "faint")}
    changes: dict[str, Any] = {
        name: Summary(convert(part.points), part.weights) for name, part in parts.items()
    }
    return replace(sample, noise=convert(sample.noise), **changes)


def widened(sample: Sample, bands: int) -> Sample:
    """Return the sample of a grey file as if it had that many equal bands."""
    if len(sample.noise) == bands:
        return sample
    repeat, modes = partial(np.repeat, repeats=bands, axis=-1), sample.modes
    modes = replace(modes, centers=repeat(modes.centers), spreads=repeat(modes.spreads))
    return replace(_converted(sample, repeat), modes=modes)


def _divided(sample: Sample, factor: float) -> Sample:
    is_clean = sample.is_clean and abs(factor - 1) < 1e-6
    return replace(_converted(sample, lambda values: values / factor), is_clean=is_clean)


@single_threaded_blas()
def combined(samples: Sequence[Sample]) -> Sample:
    """Pool samples as they are."""
    if len(samples) == 1:
        return samples[0]
    loads = np.array([sample.flats.weights.sum() for sample in samples])
    noise = np.sqrt(np.average([np.square(sample.noise) for sample in samples], 0, loads))
    gaps = [
        np.sort(
            np.linalg.norm((sample.levels.points[1:] - sample.levels.points[0]) / noise, axis=1)
        )[0]
        for sample in samples
        if len(sample.levels) > 1 and sample.has_levels
    ]
    noise *= max(1.0, _SAME_LEVEL * float(quantile(gaps))) if gaps else 1.0
    flats = bounded(joined([sample.flats for sample in samples]), _POOLED_POINTS)
    weight = max(float(np.average([sample.weight for sample in samples], 0, loads)), 1.0)
    overlap = max(sample.overlap for sample in samples)
    return Sample(
        flats,
        bounded(joined([sample.others for sample in samples]), _POOLED_POINTS),
        noise,
        weight,
        overlap,
        find_modes(Summary(flats.points / noise, flats.weights), weight, overlap),
        bounded(joined([sample.thin for sample in samples]), _MOST_THIN_LEVELS),
        bounded(joined([sample.faint for sample in samples]), _MOST_THIN_LEVELS),
        is_clean=all(sample.is_clean for sample in samples),
        is_discordant=any(sample.is_discordant for sample in samples),
        shading=max(sample.shading for sample in samples),
    )


def aligned(samples: Sequence[Sample]) -> list[Sample]:
    """Pool samples at the exposure of the typical file, and set aside those that would mislead.

    Set aside are files of one level that is another file's under different light, or seems so.
    """
    if len(samples) == 1:
        return [samples[0]]
    telling = [
        part for part in samples if len(part.levels) > 1 and part.has_levels and not part.is_spare
    ]
    if not telling or any(part.is_discordant for part in samples):
        return [combined(samples)]
    reference = max(telling, key=lambda sample: (len(sample.levels), sample.flats.weights.sum()))
    found = [exposure(part.levels, reference.levels.points) for part in telling]
    factors = {part: factor for part, factor in zip(telling, found, strict=True) if factor}
    loads = [part.flats.weights.sum() for part in factors]
    if sum(loads) <= _AGREEING_SHARE * sum(part.flats.weights.sum() for part in telling):
        return [replace(combined(samples), is_discordant=True)]
    typical = np.quantile([*factors.values()], 0.5, weights=loads, method="inverted_cdf")
    kept, spare = [], []
    for sample in samples:
        if sample in factors:
            kept.append(_divided(sample, factors[sample] / typical))
        elif sample.is_spare or (
            len(sample.levels) == 1
            and np.isfinite(
                lone_exposures(sample.levels.points, reference.levels.points * typical)[0]
            )
        ):
            spare.append(sample)
        else:
            kept.append(sample)
    return [combined(kept), replace(combined(spare), is_spare=True)] if spare else [combined(kept)]
