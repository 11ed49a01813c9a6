"""Labelling the tiles of one file by their levels, under its own lighting and noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.search import nearest
from imgcluster.features import interiors
from imgcluster.features.bands import encode
from imgcluster.features.lighting import Shading, exposure, lone_exposures
from imgcluster.features.neighborhoods import slice_count, slice_step
from imgcluster.features.sampling import Mask
from imgcluster.filters import Planes, filled, radius
from imgcluster.kernels import mixtures
from imgcluster.models import LevelModel
from imgcluster.pipeline.phases.survey import Survey, may_differ_in_exposure, unit_places
from imgcluster.reconstruct.denoise import Degradation, Denoiser
from imgcluster.tiles import Window
from imgcluster.types import Picture

Array = NDArray[np.float64]

_FILLING = 1.5
_NOISE_PATCHES = 3000
_SAME_EXPOSURE = 0.01


@dataclass(frozen=True, eq=False)
class Lighting:
    """The gains by which a file's values are divided."""

    shading: Shading | None = None
    exposure: float = 1.0

    def gain(self, z: Array, y: Array, x: Array) -> Any:
        exposure = np.float32(self.exposure)
        return self.shading.gain(z, y, x) * exposure if self.shading else exposure

    def notes(self) -> tuple[str, ...]:
        faults = []
        if self.shading:
            faults.append(f"lighting that falls by {1 - self.shading.lowest:.0%} within the image")
        if self.exposure != 1:
            way = "brighter" if self.exposure > 1 else "dimmer"
            faults.append(f"an exposure {abs(self.exposure - 1):.0%} {way} than the model's")
        return (f"corrected for {', and '.join(faults)}",) if faults else ()


def lighting_of(picture: Picture, survey: Survey, model: LevelModel) -> Lighting:
    """Return a file's lighting, judged beside the files that the model was fitted on."""
    sample, own, levels = survey.sample, survey.shading, model.levels
    if len(levels) < 2 or not may_differ_in_exposure(picture):
        return Lighting(own)
    found, factor = sample.levels, None
    if survey.lone_shading and 1 - survey.lone_shading.lowest <= 1.25 * model.shading:
        own = survey.lone_shading
        gains = own.gain(*survey.places[survey.is_flat].T)
        found = np.median(sample.flats.points / gains[:, None], axis=0)[None]
    elif not sample.has_levels:
        return Lighting(own)
    if len(found) > 1:
        factor = exposure(found, sample.modes.weights, levels)
    elif np.isfinite(lone := lone_exposures(found, levels)[0]):
        factor = float(lone)
    return Lighting(own, factor if factor and abs(factor - 1) > _SAME_EXPOSURE else 1.0)


class LevelLabeller:
    """Labels the tiles of one file by their bands, having measured its noise between classes."""

    def __init__(
        self, picture: Picture, survey: Survey, lighting: Lighting, model: LevelModel
    ) -> None:
        self._picture, self._lighting, self._encoding = picture, lighting, model.encoding
        centers, self._labels = model.phases, model.phase_labels
        # Only differences among the centres decide a label, and they span few axes.
        axes = min(max(len(centers) - 1, 1), mixtures.MOST_AXES)
        self._axes = None
        if axes < centers.shape[1]:
            directions = np.linalg.svd(centers - centers[0], full_matrices=False)[2]
            self._axes = directions[:axes].astype(np.float32)
            centers = centers @ self._axes.T
        self.denoiser = Denoiser(centers, self._degradation(survey, centers), model.is_distinct)
        is_volume = slice_count(picture) > 1
        self._filling = (_FILLING / 2 if is_volume else 0, _FILLING, _FILLING)
        self.halos = self.denoiser.halos
        if not self.denoiser.is_pixelwise:
            z, y, x = np.add(self.halos, [radius(sigma) for sigma in self._filling]).tolist()
            self.halos = (z if is_volume else 0, y, x)

    def _planes(self, values: NDArray[Any], gains: Any) -> Planes:
        """Return (..., bands) values as (axes, ...) planes."""
        shape = values.shape[:-1]
        if self._lighting.shading or self._lighting.exposure != 1:
            values = np.divide(values, np.asarray(gains)[..., None], dtype=np.float32)
        with np.errstate(invalid="ignore", over="ignore"):  # Missing pixels are replaced later.
            bands = encode(values.reshape(-1, values.shape[-1]), self._encoding).T
            if self._axes is None:
                return np.ascontiguousarray(bands).reshape(-1, *shape)
            # Matrix products may round differently from one tile to the next.
            planes = self._axes[:, :1] * bands[0]
            for band, weights in zip(bands[1:], self._axes.T[1:], strict=True):
                planes += weights[:, None] * band
        return np.asarray(planes).reshape(-1, *shape)

    def _is_exact(self, survey: Survey, centers: Array) -> bool:
        """Say whether every pixel is a centre, so that even the busiest pattern is no noise."""
        values = survey.around.stored(survey.around.values[0, :, :, interiors.MIDDLE].T)
        points = self._planes(values, self._lighting.gain(*survey.places.T)).T
        return bool(nearest(points, centers)[1].max() <= 1e-8 * np.square(np.ptp(centers, 0)).sum())

    def _degradation(self, survey: Survey, centers: Array) -> Degradation:
        step = slice_step(self._picture) if slice_count(self._picture) > 1 else None
        if self._is_exact(survey, centers):
            return Degradation(np.zeros(len(centers)), 0, (0, 0, 0), step)
        rows = np.flatnonzero(survey.is_flat)
        rows = rows[:: len(rows) // _NOISE_PATCHES + 1]
        gains = self._lighting.gain(*survey.places[rows].T[..., None])
        stored = survey.around.stored(np.moveaxis(survey.around.values[0][:, rows], 0, -1))
        planes = self._planes(stored, gains)
        labels = nearest(planes.mean(2).T, centers)[0]
        # Noise matters in the direction of the nearest other class.
        steps = centers[:, None] - centers[labels] if len(centers) <= 64 else None
        if steps is None or len(planes) == 1:
            values = planes[0] if len(planes) == 1 else planes.sum(0) / np.sqrt(len(planes))
        else:
            lengths = np.linalg.norm(steps, axis=2)
            closest = np.where(lengths > 0, lengths, np.inf).argmin(0), np.arange(len(rows))
            ways = steps[closest] / np.maximum(lengths[closest], 1e-30)[:, None]
            values = np.einsum("anp,na->np", planes, ways.astype(np.float32))
        noises, correlation = interiors.noise_within_classes(values, labels, len(centers))
        if shading := self._lighting.shading:  # The darkest corner is the noisiest.
            noises *= float(np.median(gains)) / (shading.lowest * self._lighting.exposure)
        return Degradation(noises, correlation, (*survey.blur, survey.blur[1]), step)

    def __call__(self, tile: Window, known: Mask) -> NDArray[np.int32]:
        gains = self._lighting.gain(*unit_places(self._picture, *np.ogrid[tile.box]))
        planes = self._planes(tile.pixels[..., : self._picture.bands], gains)
        if known is not None:
            planes = filled(planes, known, self._filling)
        phases = self.denoiser(planes)
        return phases if (self._labels == range(len(self._labels))).all() else self._labels[phases]
