"""What one reading of a file shows: its levels, its noise and blur, and its lighting."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.blas import single_threaded_blas
from imgcluster.cluster.modes import Modes, find_modes, lies_between
from imgcluster.cluster.quantiles import quantile
from imgcluster.cluster.search import nearest
from imgcluster.features import interiors
from imgcluster.features.lighting import (
    FIT_SAMPLES,
    Shading,
    fine_shading,
    is_plausible,
    rough_shading,
)
from imgcluster.features.limits import check_magnitude
from imgcluster.features.neighborhoods import Patches, grid_shape, slice_count
from imgcluster.pipeline.phases.sample import CRISP, Sample
from imgcluster.types import Picture, Summary

Array = NDArray[np.float64]

# Tuned with benchmarks/classes.py.
_FLAT_RADIUS, _WIDE_RADIUS = 2, 4
_NOISY = 1.3  # Where levels vary less than this many times the noise, wider patches may show more.
_LEAST_SHADING = 0.02
_MOST_SHADING = 0.8
_EVENING = 0.7  # A gain must leave at most this share of the variance within the classes.
_THIN_SHARE = 0.0005
_CREST_LOSS = 1.5  # of its bulge, to a blur of one pixel
_SHARP_EDGES = 0.3
_LAYERED_BLUR = 0.7
_RESOLVED = 0.2  # A crest that had to be raised by more than this share may be any brighter class.


@dataclass(frozen=True, eq=False)
class Survey:
    """A file's sample, with what labelling that file needs besides."""

    sample: Sample
    around: interiors.Surroundings
    is_flat: NDArray[np.bool_]
    places: Array  # (n, 3) in -1..1
    blur: tuple[float, float]  # between slices, and within them
    shading: Shading | None = None  # already divided out of the sample
    # A gain that would make the whole file one level. Alone, such a file may as well be a ramp.
    lone_shading: Shading | None = None


def takes_correction(picture: Picture) -> bool:
    """Say whether the values may be light. Maps, signed and float data are taken as they are."""
    is_map = picture.calibration is not None and picture.calibration.georeference is not None
    return picture.pixels.dtype.kind == "u" and not is_map


def may_differ_in_exposure(picture: Picture) -> bool:
    """Say whether a file's overall brightness may be corrected. Over time, it is data."""
    return takes_correction(picture) and not (picture.stack and picture.stack.frames > 1)


def unit_places(picture: Picture, planes: Any, rows: Any, columns: Any) -> tuple[Array, ...]:
    """Scale places to -1..1. Every frame of a time series lies in the same place."""
    depth, (_, height, width) = slice_count(picture), grid_shape(picture)
    axes = (planes % depth, depth), (rows, height), (columns, width)
    return tuple((2 * places + 1) / length - 1 for places, length in axes)


def _thin_levels(
    survey: Survey, modes: Modes, crests: interiors.Crests, gains: Array
) -> tuple[Summary, Summary]:
    """Return the levels of thin features that no flat patch shows: the sure, and the doubtful."""
    sample, unit, contrasts = survey.sample, survey.around.unit, crests.contrasts
    lost = min(_CREST_LOSS * survey.blur[1] ** 2, _CREST_LOSS) * crests.bulges
    raised = np.linalg.norm(lost, axis=1) / contrasts
    points = survey.around.stored(crests.levels + lost) / gains[crests.rows, None] / unit
    flat_levels = modes.centers * sample.noise / unit
    distances = np.min([np.linalg.norm(points - level, axis=1) for level in flat_levels], axis=0)
    new = np.flatnonzero(distances > np.maximum(0.3 * contrasts, 2))
    width = max(0.6, 0.06 * float(quantile(contrasts[new]))) if len(new) else 1.0
    found = find_modes(Summary(points[new] / width, np.ones(len(new))), 1)
    counts = np.maximum(found.weights, 1)
    contrast = np.bincount(found.labels, contrasts[new]) / counts
    is_resolved = np.bincount(found.labels, raised[new]) / counts < _RESOLVED
    is_sure = found.weights >= max(_THIN_SHARE * len(gains), 8)
    is_sure &= np.linalg.norm(found.spreads, axis=1) * width < 0.15 * contrast + np.sqrt(len(unit))
    is_sure &= (is_resolved & sample.is_even) | ~lies_between(found.centers * width, flat_levels)
    both = Summary(found.centers * width * unit, found.weights * sample.weight)
    return both.take(np.flatnonzero(is_sure)), both.take(
        np.flatnonzero(~is_sure & (found.weights >= 5))
    )


def _flat_sample(
    patches: Patches, around: interiors.Surroundings, radius: int
) -> tuple[Sample, NDArray[np.bool_]]:
    is_flat, means = interiors.flat_patches(around, radius)
    side, weights = 2 * radius + 1, np.full(len(patches), float(patches.weight))
    noise, overlap = np.maximum(around.unit / side, around.floor), max(1, side**2 / patches.weight)
    for is_last in (False, True):
        flats, rows = (
            Summary(around.stored(means[is_flat]), weights[is_flat]),
            np.flatnonzero(is_flat),
        )
        modes = find_modes(Summary(flats.points / noise, flats.weights), patches.weight, overlap)
        # Noise lets a few patches of a thin line pass for flat. Together, they still bulge.
        is_false = np.zeros(len(modes), bool)
        for label in np.flatnonzero(modes.weights < 0.02 * modes.weights.sum()):
            bulge = interiors.bulges(around, rows[modes.labels == label], radius).mean(0)
            is_false[label] = (
                np.linalg.norm(bulge * around.unit / noise) > 0.12 * modes.gaps()[label, 0]
            )
        if is_last or not is_false.any():
            break
        is_flat[rows[is_false[modes.labels]]] = False
    nothing = flats.take([])
    others = Summary(around.stored(interiors.middles(around)[~is_flat]), weights[~is_flat])
    return Sample(flats, others, noise, patches.weight, overlap, modes, nothing, nothing), is_flat


def _evened(
    sample: Sample, flat_gains: NDArray[Any], other_gains: NDArray[Any], shading: Shading
) -> Sample:
    flats = Summary(sample.flats.points / flat_gains[:, None], sample.flats.weights)
    others = Summary(sample.others.points / other_gains[:, None], sample.others.weights)
    depth = 1 - shading.lowest
    # What the gain fails to follow must not pass for classes.
    noise = np.maximum(sample.noise, 0.02 * depth * np.abs(flats.points).mean(0))
    modes = find_modes(Summary(flats.points / noise, flats.weights), sample.weight, sample.overlap)
    return replace(sample, flats=flats, others=others, noise=noise, modes=modes, shading=depth)


def _follows_gain(before: Array, after: Array, labels: NDArray[Any], contrast: float) -> bool:
    """Say whether a gain evens the classes' brightness as a whole, and disturbs none of them."""
    counts = np.maximum(np.bincount(labels), 1)

    def variances(values: Array) -> Array:
        means = np.bincount(labels, values) / counts
        return np.asarray(np.bincount(labels, np.square(values - means[labels])) / counts)

    old, new = variances(before), variances(after * before.mean() / after.mean())
    is_disturbed = (np.sqrt(new) > 1.25 * np.sqrt(old) + 0.03 * contrast) & (counts >= 8)
    return bool(counts @ new <= _EVENING * (counts @ old) and not is_disturbed.any())


def _with_shading(survey: Survey, crests: interiors.Crests) -> Survey:
    """Divide out a smooth gain, if the file shows classes under one."""
    sample, is_flat = survey.sample, survey.is_flat
    places, brightness = survey.places[is_flat], sample.flats.points.mean(1)
    noise = float(np.linalg.norm(sample.noise)) / len(sample.noise)
    shading = rough_shading(places, brightness, noise)
    if shading is None or not _LEAST_SHADING < 1 - shading.lowest < _MOST_SHADING:
        return survey
    some = slice(None, None, len(places) // FIT_SAMPLES + 1)
    flats = Summary(sample.flats.points[some], sample.flats.weights[some] * some.step)
    rough = replace(sample, flats=flats, others=flats.take([]), weight=sample.weight * some.step)
    labels = _evened(rough, shading.gain(*places[some].T), np.ones(0), shading).modes.labels
    shading = fine_shading(places[some], brightness[some], noise, labels, shading)
    gains = shading.gain(*survey.places.T).astype(float)
    evened = _evened(sample, gains[is_flat], gains[~is_flat], shading)
    thin, faint = _thin_levels(replace(survey, sample=evened), evened.modes, crests, gains)
    evened = replace(evened, thin=thin, faint=faint)

    labels, rows = evened.modes.labels, np.flatnonzero(is_flat)
    has_classes = (
        evened.modes.separations()[evened.is_sure].max() >= CRISP and len(evened.levels) > 1
    )
    contrast = float(np.ptp(evened.levels.points.mean(1)))
    if len(evened.levels) == 1 and len(crests.rows) >= _THIN_SHARE * len(gains) + 8:
        # Ink on paper: the second class has crests, but no flats.
        ink = survey.around.stored(crests.levels).mean(1)
        has_classes, contrast = True, abs(float(ink.mean() - brightness.mean()))
        labels, rows = (
            np.append(labels, np.full(len(ink), len(evened.modes))),
            np.append(rows, crests.rows),
        )
        brightness = np.append(brightness, ink)
    if not (
        evened.has_levels and _follows_gain(brightness, brightness / gains[rows], labels, contrast)
    ):
        return survey
    if not is_plausible(survey.places[rows], gains[rows], labels):
        return survey
    if has_classes:
        return replace(survey, sample=evened, shading=shading)
    return replace(survey, lone_shading=shading) if len(evened.levels) == 1 else survey


@single_threaded_blas()
def survey_patches(picture: Picture, patches: Patches) -> Survey:
    """Survey a picture that has at least one patch."""
    if patches.values.dtype.kind == "f":
        by_band = np.moveaxis(patches.values, 1, -1)
        check_magnitude(picture.name, by_band if patches.known is None else by_band[patches.known])
    around = interiors.surroundings(patches)
    sample, is_flat = _flat_sample(patches, around, _FLAT_RADIUS)
    places = np.column_stack(unit_places(picture, *patches.places.T))
    blur = interiors.edge_blur(around)
    crests = interiors.crests(around, np.flatnonzero(~is_flat))
    layers = around.stored(crests.levels[crests.is_layer]) / sample.noise
    if len(layers) >= 8:  # A class that is only ever a layer passes for a wide edge.
        offsets = nearest(layers, sample.modes.centers)[1] ** 0.5
        if quantile(offsets) > 0.25 * sample.modes.gaps()[0].min():
            blur = min(blur[0], _LAYERED_BLUR), min(blur[1], _LAYERED_BLUR)

    sample = replace(sample, is_clean=around.is_noiseless and blur[1] < _SHARP_EDGES)

    def completed(sample: Sample, is_flat: NDArray[np.bool_]) -> Survey:
        survey = Survey(sample, around, is_flat, places, blur)
        if takes_correction(picture) and (survey := _with_shading(survey, crests)).shading:
            return survey
        thin, faint = _thin_levels(survey, sample.modes, crests, np.ones(len(patches)))
        return replace(survey, sample=replace(sample, thin=thin, faint=faint))

    survey = completed(sample, is_flat)
    levels = survey.sample.flats.points / around.unit
    if np.linalg.norm(levels.std(0)) < _NOISY * np.sqrt(picture.bands):
        wide = completed(*_flat_sample(patches, around, _WIDE_RADIUS))
        if len(wide.sample.modes) > len(survey.sample.modes) and wide.sample.is_even:
            return wide
    return survey
