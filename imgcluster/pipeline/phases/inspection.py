"""What one pass over a file shows: its levels, its noise and blur, and its lighting."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.blas import single_threaded_blas
from imgcluster.cluster.modes import find_modes, lies_between
from imgcluster.cluster.quantiles import quantile
from imgcluster.cluster.search import nearest
from imgcluster.features import interiors
from imgcluster.features.crests import Crests, find_crests
from imgcluster.features.lighting import (
    FIT_SAMPLES,
    Shading,
    fine_shading,
    is_plausible,
    rough_shading,
)
from imgcluster.features.limits import check_magnitude
from imgcluster.features.neighborhoods import Patches, grid_shape, slice_count
from imgcluster.frozen import frozen
from imgcluster.pipeline.phases.sample import CRISP, Sample
from imgcluster.types import Picture, Summary

Array = NDArray[np.float64]
_LazyCrests = Callable[[], Crests]  # A scene has many, which are costly to find and seldom used.

# Tuned with benchmarks/classes.py.
_FLAT_RADIUS, _WIDE_RADIUS = 2, 4
_NOISY = 1.3  # Where levels vary less than this many times the noise, wider patches may show more.
_LEAST_SHADING = 0.02
_MOST_SHADING = 0.8
_EVENING = 0.7  # A gain must leave at most this share of the variance within the classes.
_ROUGH_EVENING = 0.9  # and its first, rough fit this share
_SUSPECT_SHARE = 0.03
_UNEVEN = 0.05  # as a share of the squared gap to the heaviest mode
_LEAST_CONTRAST = 0.06  # between classes under a gain, as a share of the brighter
_NEW_CREST = 1.6  # its least distance from a flat level, in units of one pixel's noise
_FEWEST_CRESTS = 5
_THIN_SHARE = 0.0005
_CREST_LOSS = 1.5  # of its bulge, to a blur of one pixel
_SHARP_EDGES = 0.3
_LAYER_SHARE = 0.0015  # Noise makes a few patches of any edge look like a layer.
_LAYERED_BLUR = 0.7
_RESOLVED = 0.2  # A crest that had to be raised by more than this share may be any brighter class.


@frozen()
class Inspection:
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


def _with_thin_levels(
    sample: Sample, inspection: Inspection, lazy_crests: _LazyCrests, gains: Array
) -> Sample:
    """Add the levels of the crests that no large class explains."""
    if not sample.has_classes:
        return sample
    crests = lazy_crests()
    unit, contrasts = inspection.around.unit, crests.contrasts
    lost = _CREST_LOSS * min(inspection.blur[1] ** 2, 1) * crests.bulges
    points = inspection.around.stored(crests.levels + lost) / gains[crests.rows, None] / unit
    known = sample.modes.centers[sample.is_major] * sample.noise / unit
    distances = np.sqrt(nearest(points, known)[1]) if len(points) else contrasts
    new = np.flatnonzero(distances > np.maximum(0.3 * contrasts, _NEW_CREST))
    width = max(0.6, 0.06 * float(quantile(contrasts[new]))) if len(new) else 1.0
    found = find_modes(Summary(points[new] / width, np.ones(len(new))), 1)
    contrast, raised = (
        np.bincount(found.labels, values[new]) / found.weights
        for values in (contrasts, np.linalg.norm(lost, axis=1) / contrasts)
    )
    is_tight = np.linalg.norm(found.spreads, axis=1) * width < 0.2 * contrast + np.sqrt(len(unit))
    is_between = lies_between(found.centers * width, known)
    if sample.is_even:
        is_sure = ~is_between | (
            is_tight & (raised < _RESOLVED) & (found.weights >= _LAYER_SHARE * len(gains))
        )
    else:
        is_sure = ~is_between & is_tight
    is_sure &= found.weights >= max(_THIN_SHARE * len(gains), 8)
    levels = Summary(found.centers * width * unit, found.weights * sample.weight)
    faint = np.flatnonzero(~is_sure & (found.weights >= _FEWEST_CRESTS))
    return replace(sample, thin=levels.take(np.flatnonzero(is_sure)), faint=levels.take(faint))


def _flat_sample(
    around: interiors.Surroundings, weight: float, radius: int
) -> tuple[Sample, NDArray[np.bool_]]:
    """Return a sample without thin levels, and which patches are flat within ``radius``."""
    is_flat, means = interiors.flat_patches(around, radius)
    side, middles = 2 * radius + 1, interiors.middles(around)
    noise, overlap = np.maximum(around.unit / side, around.floor), max(1, side**2 / weight)

    def weighted(values: interiors.Floats) -> Summary:
        return Summary(around.stored(values), np.full(len(values), weight, np.float64))

    def with_modes() -> Sample:
        flats, others = weighted(means[is_flat]), weighted(middles[~is_flat])
        modes = find_modes(Summary(flats.points / noise, flats.weights), weight, overlap)
        return Sample(flats, others, noise, weight, overlap, modes, flats.take([]), flats.take([]))

    sample = with_modes()
    modes = sample.modes
    # Noise lets patches of small features pass for flat, but together they show their shape:
    # those of lines are uneven, and those of particles bulge. In a scene, no small mode is a class.
    rows, is_suspect = np.flatnonzero(is_flat), modes.weights < _SUSPECT_SHARE * modes.weights[0]
    if is_suspect.any() and not replace(sample, modes=modes.first((~is_suspect).sum())).is_rippled:
        usual = rows[modes.labels == 0][:1000]
        per_noise = interiors.variances(around, usual, radius).sum() / around.noise[usual].sum()
        for label in np.flatnonzero(is_suspect):
            own = rows[modes.labels == label]
            excess = (
                interiors.variances(around, own, radius) - per_noise * around.noise[own]
            ).mean()
            gap = (modes.centers[label] - modes.centers[0]) * noise / around.unit
            is_flat[own] = excess < _UNEVEN * gap @ gap
            means[own] += interiors.bulges(around, own, radius).mean(0)
        sample = with_modes()
    return sample, is_flat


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


def _class_variances(before: Array, after: Array, labels: NDArray[Any]) -> tuple[Array, ...]:
    """Return each class's count, and its variance before and after a gain is divided out."""
    counts = np.maximum(np.bincount(labels), 1)

    def variances(values: Array) -> Array:
        means = np.bincount(labels, values) / counts
        return np.asarray(np.bincount(labels, np.square(values - means[labels])) / counts)

    return counts, variances(before), variances(after * before.mean() / after.mean())


def _follows_gain(before: Array, after: Array, labels: NDArray[Any], contrast: float) -> bool:
    """Say whether a gain evens the classes' brightness as a whole, and disturbs none of them."""
    counts, old, new = _class_variances(before, after, labels)
    is_disturbed = (np.sqrt(new) > 1.25 * np.sqrt(old) + 0.03 * contrast) & (counts >= 8)
    return bool(counts @ new <= _EVENING * (counts @ old) and not is_disturbed.any())


def _fitted_shading(sample: Sample, places: Array) -> Shading | None:
    """Fit a gain to the flats at these places; None if it is too slight, too deep, or no use."""
    some = slice(None, None, sample.stride(FIT_SAMPLES))
    flats = Summary(sample.flats.points[some], sample.flats.weights[some] * some.step)
    brightness, noise = (
        flats.points.mean(1),
        float(np.linalg.norm(sample.noise)) / len(sample.noise),
    )
    rough = rough_shading(places[some], brightness, noise)
    if rough is None or not _LEAST_SHADING < 1 - rough.lowest < _MOST_SHADING:
        return None
    fewer = replace(sample, flats=flats, others=flats.take([]), weight=sample.weight * some.step)
    fewer = replace(fewer, overlap=max(1, sample.overlap / some.step))
    gains = rough.gain(*places[some].T)
    trial = _evened(fewer, gains, np.ones(0), rough)
    counts, old, new = _class_variances(brightness, brightness / gains, trial.modes.labels)
    if trial.is_rippled or (counts @ new > _ROUGH_EVENING * (counts @ old) and trial.has_levels):
        return None  # A finer fit would be refused too.
    return fine_shading(places[some], brightness, noise, trial.modes.labels, rough)


def _with_shading(inspection: Inspection, lazy_crests: _LazyCrests) -> Inspection:
    """Divide out a smooth gain, if the file shows classes under one."""
    sample, rows = inspection.sample, np.flatnonzero(inspection.is_flat)
    if not (shading := _fitted_shading(sample, inspection.places[rows])):
        return inspection
    gains = shading.gain(*inspection.places.T).astype(float)
    evened = _evened(sample, gains[rows], gains[~inspection.is_flat], shading)
    if evened.is_rippled:
        return inspection
    if sample.is_rippled:  # Only the lighting made it look like a scene.
        blur = _blur_without_layers(inspection.blur, inspection.around, sample, lazy_crests)
        inspection = replace(inspection, blur=blur)
    evened = _with_thin_levels(evened, inspection, lazy_crests, gains)
    brightness, labels = sample.flats.points.mean(1), evened.modes.labels
    levels = evened.levels.points.mean(1)
    least_step = _LEAST_CONTRAST * levels.max()
    is_crisp = evened.modes.separations()[evened.is_sure].max() >= CRISP
    has_classes, contrast = is_crisp and np.ptp(levels) > least_step, float(np.ptp(levels))
    if len(levels) == 1:  # Ink on paper is a second class with crests, but no flats.
        crests = lazy_crests()
        ink = inspection.around.stored(crests.levels).mean(1)
        steps = np.abs(ink / gains[crests.rows] - levels[0])
        is_ink = steps > np.maximum(
            least_step, 0.5 * crests.contrasts * inspection.around.unit.mean()
        )
        if has_classes := is_ink.sum() >= _FEWEST_CRESTS + _THIN_SHARE * len(gains) / 2:
            labels = np.append(labels, np.full(is_ink.sum(), len(evened.modes)))
            rows, contrast = np.append(rows, crests.rows[is_ink]), float(steps[is_ink].mean())
            brightness = np.append(brightness, ink[is_ink])
    if not (
        evened.has_levels
        and _follows_gain(brightness, brightness / gains[rows], labels, contrast)
        and is_plausible(inspection.places[rows], gains[rows], labels)
    ):
        return inspection
    if has_classes:
        return replace(inspection, sample=evened, shading=shading)
    return replace(inspection, lone_shading=shading) if len(levels) == 1 else inspection


def _blur_without_layers(
    blur: tuple[float, float],
    around: interiors.Surroundings,
    sample: Sample,
    lazy_crests: _LazyCrests,
) -> tuple[float, float]:
    """Limit the blur if a class is only ever a layer, which passes for a wide edge."""
    if max(blur) <= _LAYERED_BLUR:
        return blur
    crests = lazy_crests()
    layers = around.stored(crests.levels[crests.is_layer]) / sample.noise
    if len(layers) >= max(_LAYER_SHARE * len(around.noise), 8):
        offset = np.sqrt(quantile(nearest(layers, sample.modes.centers)[1]))
        if offset > 0.25 * sample.modes.gaps()[0].min():
            return min(blur[0], _LAYERED_BLUR), min(blur[1], _LAYERED_BLUR)
    return blur


@single_threaded_blas()
def inspect_patches(picture: Picture, patches: Patches) -> Inspection:
    """Inspect a picture that has at least one patch."""
    if patches.values.dtype.kind == "f":
        by_band = np.moveaxis(patches.values, 1, -1)
        check_magnitude(picture.name, by_band if patches.known is None else by_band[patches.known])
    around = interiors.surroundings(patches)
    sample, is_flat = _flat_sample(around, patches.weight, _FLAT_RADIUS)
    places = np.column_stack(unit_places(picture, *patches.places.T))
    crests = cache(partial(find_crests, around, np.flatnonzero(~is_flat)))
    blur = interiors.edge_blur(around)
    if not sample.is_rippled:
        blur = _blur_without_layers(blur, around, sample, crests)
    sample = replace(sample, is_clean=around.is_noiseless and blur[1] < _SHARP_EDGES)

    def completed(sample: Sample, is_flat: NDArray[np.bool_]) -> Inspection:
        inspection = Inspection(sample, around, is_flat, places, blur)
        if takes_correction(picture) and (inspection := _with_shading(inspection, crests)).shading:
            return inspection
        return replace(
            inspection, sample=_with_thin_levels(sample, inspection, crests, np.ones(len(places)))
        )

    inspection = completed(sample, is_flat)
    levels = inspection.sample.flats.points / around.unit
    if np.linalg.norm(levels.std(0)) < _NOISY * np.sqrt(picture.bands):
        wide = completed(*_flat_sample(around, patches.weight, _WIDE_RADIUS))
        if len(wide.sample.modes) > len(inspection.sample.modes) and wide.sample.is_even:
            return wide
    return inspection
