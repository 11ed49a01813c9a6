"""Labelling the tiles of one file by their levels, under its own lighting and noise."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.quantiles import quantile
from imgcluster.cluster.search import nearest
from imgcluster.features import interiors
from imgcluster.features.bands import encode
from imgcluster.features.lighting import Shading, exposure, lone_exposures
from imgcluster.features.neighborhoods import grid_shape, slice_count, slice_step
from imgcluster.features.sampling import Mask
from imgcluster.filters import Planes, filled, radius
from imgcluster.frozen import frozen
from imgcluster.kernels import mixtures
from imgcluster.kernels import planes as plane_kernel
from imgcluster.models import LevelModel
from imgcluster.pipeline.phases.inspection import Inspection, may_differ_in_exposure, unit_places
from imgcluster.pipeline.phases.strips import TwoSteps
from imgcluster.reconstruct.denoise import Denoiser
from imgcluster.reconstruct.restoring import Degradation
from imgcluster.tiles import Box, Window
from imgcluster.types import Picture

Array = NDArray[np.float64]

_FILLING = 1.5
_NOISE_PATCHES = 4000
_GAIN_BLOCKS = 200
_SAME_EXPOSURE = 0.01


@frozen()
class Lighting:
    """The gains by which a file's values are divided."""

    shading: Shading | None = None
    exposure: float = 1.0

    def gain(self, z: Array, y: Array, x: Array) -> NDArray[np.float32] | None:
        """Return the gain at places in -1..1 that broadcast together; None if it is 1."""
        if self.shading:
            return self.shading.gain(z, y, x) * np.float32(self.exposure)
        return None if self.exposure == 1 else np.full(y.shape, self.exposure, np.float32)

    def notes(self) -> tuple[str, ...]:
        faults = []
        if self.shading:
            faults.append(f"lighting that falls by {1 - self.shading.lowest:.0%} within the image")
        if self.exposure != 1:
            way = "brighter" if self.exposure > 1 else "dimmer"
            faults.append(f"an exposure {abs(self.exposure - 1):.0%} {way} than the model's")
        return (f"corrected for {', and '.join(faults)}",) if faults else ()


def lighting_of(picture: Picture, inspection: Inspection, model: LevelModel) -> Lighting:
    """Return a file's lighting, judged beside the files that the model was fitted on."""
    sample, own, levels = inspection.sample, inspection.shading, model.levels
    if len(levels) < 2 or not may_differ_in_exposure(picture):
        return Lighting(own)
    found, factor = sample.levels.points, None
    if inspection.lone_shading and 1 - inspection.lone_shading.lowest <= 1.25 * model.shading:
        own = inspection.lone_shading
        gains = own.gain(*inspection.places[inspection.is_flat].T)
        found = quantile(sample.flats.points.T / gains)[None]
    elif not sample.has_levels:
        return Lighting(own)
    if len(found) > 1:
        factor = exposure(sample.levels, levels)
    elif np.isfinite(lone := lone_exposures(found, levels)[0]):
        factor = float(lone)
    return Lighting(own, factor if factor and abs(factor - 1) > _SAME_EXPOSURE else 1.0)


class _GainMap:
    """A file's gain at each pixel. It is smooth, so a large plane has one for each small block."""

    def __init__(self, picture: Picture, lighting: Lighting) -> None:
        self._picture, self._lighting = picture, lighting
        self._sides = [max(1, length // _GAIN_BLOCKS) for length in grid_shape(picture)[1:]]
        self._of_plane = None if slice_count(picture) > 1 else self._blocks(np.s_[:1, :, :])

    def _blocks(self, box: Box) -> NDArray[np.float32] | None:
        sides, shape = (1, *self._sides), grid_shape(self._picture)
        middles = (
            (np.arange(-(-length // side)) * side + side // 2)[part]
            for part, side, length in zip(box, sides, shape, strict=True)
        )
        return self._lighting.gain(*unit_places(self._picture, *np.ix_(*middles)))

    def __call__(self, tile: Window) -> NDArray[np.float32] | None:
        if not self._lighting.shading:
            return self._lighting.gain(*np.zeros((3, 1)))
        y, x = (np.r_[part] // side for part, side in zip(tile.box[1:], self._sides, strict=True))
        box = slice(y[0], y[-1] + 1), slice(x[0], x[-1] + 1)
        gains = (
            self._blocks((tile.box[0], *box)) if self._of_plane is None else self._of_plane[:, *box]
        )
        assert gains is not None
        return np.asarray(gains.take(x - x[0], 2).take(y - y[0], 1))


class LevelLabeller:
    """Labels the tiles of one file by their bands, having measured its noise between classes."""

    def __init__(
        self, picture: Picture, inspection: Inspection, lighting: Lighting, model: LevelModel
    ) -> None:
        self._picture, self._lighting, self._encoding = picture, lighting, model.encoding
        is_identity = np.array_equal(model.phase_labels, range(len(model.phases)))
        self._labels = None if is_identity else model.phase_labels
        self._phase_count = len(model.phases)
        # Only differences among the centres decide a label, and they span few axes.
        axes = np.eye(picture.bands)
        if (count := min(max(len(model.phases) - 1, 1), mixtures.MOST_AXES)) < picture.bands:
            axes = np.linalg.svd(model.phases - model.phases[0], full_matrices=False)[2][:count]
        self._axes = np.ascontiguousarray(axes, np.float32)
        self._black = self._projected(np.zeros((1, picture.bands)))
        centers = model.phases @ axes.T
        degradation = self._degradation(inspection, centers)
        if not model.is_distinct:
            degradation = degradation.of_scene()
        self._denoiser = Denoiser(centers, degradation, model.is_distinct)
        is_volume = slice_count(picture) > 1
        self._filling = (_FILLING / 2 if is_volume else 0, _FILLING, _FILLING)
        z, y, x = (
            halo + radius(sigma) if halo else 0
            for halo, sigma in zip(self._denoiser.halos, self._filling, strict=True)
        )
        self.halos = z, y, x
        self._gains = _GainMap(picture, lighting)

    def _projected(self, values: NDArray[Any]) -> Planes:
        with np.errstate(invalid="ignore", over="ignore"):  # Missing pixels are replaced later.
            points = encode(values.reshape(-1, values.shape[-1]), self._encoding)
        if points.shape[1] == 1:
            return points.T
        planes = np.empty((len(self._axes), len(points)), np.float32)
        plane_kernel.project(points, self._axes, planes)
        return planes

    def _planes(self, values: NDArray[Any], gains: NDArray[np.float32] | None) -> Planes:
        """Return (..., bands) values as (axes, ...) planes, under even light."""
        shape = values.shape[:-1]
        if gains is not None and self._encoding.space != "rgb":
            values, gains = values / gains[..., None], None
        planes = self._projected(values).reshape(-1, *shape)
        if gains is not None:  # A gain scales all points about black, and planes are faster.
            for plane, (black,) in zip(planes, self._black, strict=True):
                plane -= black
                plane /= gains
                plane += black
        return planes

    def _is_exact(self, inspection: Inspection, centers: Array) -> bool:
        """Say whether every pixel is a centre, so that even the busiest pattern is no noise."""
        tolerance = 1e-8 * np.square(np.ptp(centers, axis=0)).sum()
        for rows in (slice(None, None, 64), slice(None)):  # A few nearly always tell.
            values = inspection.around.stored(
                inspection.around.values[0, :, rows, interiors.MIDDLE].T
            )
            points = self._planes(values, self._lighting.gain(*inspection.places[rows].T)).T
            if nearest(points, centers)[1].max() > tolerance:
                return False
        return True

    def _degradation(self, inspection: Inspection, centers: Array) -> Degradation:
        step = slice_step(self._picture) if slice_count(self._picture) > 1 else None
        if self._is_exact(inspection, centers):
            return Degradation(np.zeros(len(centers)), 0, (0, 0, 0), step)
        stride = inspection.sample.stride(_NOISE_PATCHES // self._picture.bands or 1)
        rows = np.flatnonzero(inspection.is_flat)[::stride]
        gains = self._lighting.gain(*inspection.places[rows].T[..., None])
        stored = inspection.around.stored(
            np.moveaxis(inspection.around.values[0].take(rows, 1), 0, -1)
        )
        planes = self._planes(stored, gains)
        labels = nearest(planes.mean(2).T, centers)[0]
        # Noise matters in the direction of the nearest other class.
        steps = centers[:, None] - centers
        lengths = np.linalg.norm(steps, axis=2)
        rivals = np.where(lengths > 0, lengths, np.inf).argmin(0), np.arange(len(centers))
        ways = steps[rivals] / np.maximum(lengths[rivals], 1e-30)[:, None]
        values = np.einsum("anp,na->np", planes, ways[labels].astype(np.float32))
        noises, correlation = interiors.noise_within_classes(values, labels, len(centers))
        if gains is not None:  # The darkest corner is the noisiest.
            noises *= quantile(gains[:, 0]) / gains.min()
        return Degradation(noises, correlation, (*inspection.blur, inspection.blur[1]), step)

    def _tile_planes(self, tile: Window, known: Mask) -> Planes:
        planes = self._planes(tile.pixels[..., : self._picture.bands], self._gains(tile))
        if known is not None and not self._denoiser.is_pixelwise:
            planes = filled(planes, known, self._filling)
        return planes

    def _classes(self, phases: NDArray[np.int32]) -> NDArray[np.int32]:
        return phases if self._labels is None else self._labels[phases]

    def __call__(self, tile: Window, known: Mask) -> NDArray[np.int32]:
        return self._classes(self._denoiser(self._tile_planes(tile, known)))

    def in_two_steps(self) -> TwoSteps:
        """Return the same work, for a volume whose labels depend on their neighbours."""
        denoiser = self._denoiser

        def draft(tile: Window, known: Mask) -> NDArray[np.int32]:
            return denoiser.drafted(self._tile_planes(tile, known), tile.core)

        def finish(tile: Window, known: Mask, drafts: NDArray[Any]) -> NDArray[np.int32]:
            planes = self._tile_planes(tile, known)
            return self._classes(denoiser.without_specks(planes, drafts.astype(np.int32)))

        specks = denoiser.speck_halos
        draft_halos = [halo - own for halo, own in zip(self.halos, specks, strict=True)]
        finish_halos = [
            own + radius(sigma) for own, sigma in zip(specks, self._filling, strict=True)
        ]
        return TwoSteps(draft, draft_halos, finish, finish_halos, self._phase_count)
