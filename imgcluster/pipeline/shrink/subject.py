"""A picture to be shrunk, with what every way of doing so needs to know of it."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from imgcluster.options.table import Options
from imgcluster.parallel import chunks
from imgcluster.pipeline.scene import SAMPLE_PIXELS, scene_of
from imgcluster.rasters import every_chunk, is_small, mapped, packed, raster, values_at
from imgcluster.reconstruct.compressible import fixed_pixels, without_hidden
from imgcluster.reconstruct.visibility import VARIANCES, Sampler, Scene, flat_colors, has_color
from imgcluster.types import LazyRows, Picture, Rows

# From benchmarks/shrink.py: the activity below which a pixel is free of noise; then the shares of
# flat pixels, and of flat or noiseless ones, that a photo has at most and a graphic at least.
_NOISELESS = VARIANCES.searchsorted(0.12)
_FLAT_SHARES, _NOISELESS_SHARES = (0.25, 0.5), (0.65, 0.8)
_ICON_PIXELS = 128 * 128
_BAND_ROWS = 16
_PROBES = 1 << 15  # the pixels by which a large picture is judged


def _changed_rows(shown: Picture) -> NDArray[np.bool_]:
    """Flag, for each frame, the bands of rows in which anything changes."""
    height = shown.frames()[0].stop
    differs = np.ones(shown.size[0], bool)
    for rows in chunks(shown.size[0] - height, shown.size[1]):
        later = slice(rows.start + height, rows.stop + height)
        differs[later] = (shown.pixels[rows] != shown.pixels[later]).any((1, 2))
    bands = np.logical_or.reduceat(differs.reshape(-1, height), range(0, height, _BAND_ROWS), 1)
    return np.asarray(bands.repeat(_BAND_ROWS, 1)[:, :height])


def _only(pixels: Rows, places: NDArray[np.intp]) -> Rows:
    """Return the rows at these rising places."""

    def read(rows: slice) -> NDArray[np.uint8]:
        stretches = np.split(places[rows], np.flatnonzero(np.diff(places[rows]) > 1) + 1)
        parts = [pixels[each[0] : each[-1] + 1] for each in stretches]
        return np.concatenate(parts) if parts[1:] else parts[0]

    return raster((len(places), *pixels.shape[1:]), np.uint8, read)


class Subject:
    def __init__(self, shown: Picture, options: Options) -> None:
        self.picture, self.options = shown, options
        if shown.has_alpha:
            shown = replace(shown, pixels=mapped(shown.pixels, without_hidden))
        # Of an animation, the scene holds only the rows that differ from the frame before.
        self.changed_rows = _changed_rows(shown) if shown.animation else None
        if self.changed_rows is not None:
            shown = replace(shown, pixels=_only(shown.pixels, np.flatnonzero(self.changed_rows)))
        self.scene = scene_of(shown, options.jobs)
        self.sampler = Sampler(self.scene, SAMPLE_PIXELS)
        self.flat_colors = flat_colors(self.scene)
        if shown.has_alpha and not every_chunk(shown.pixels, lambda some: some[..., 3].all()):
            others = self.flat_colors[self.flat_colors[:, 3] > 0]
            self.flat_colors = np.vstack([np.zeros(4, np.uint8), others])
        self.is_flat = mapped(shown.pixels, partial(has_color, colors=self.flat_colors))
        if len(self.flat_colors):
            self.is_flat = packed(self.is_flat)
        is_fixed = fixed_pixels(self.is_flat)
        self._is_fixed = {False: is_fixed, True: self.sampler.cut(is_fixed)}

    @property
    def is_sampled(self) -> bool:
        return self.sampler.scene is not self.scene

    def part(self, is_sample: bool) -> Scene:
        return self.sampler.scene if is_sample else self.scene

    def is_fixed(self, is_sample: bool) -> Rows:
        return self._is_fixed[is_sample]

    def frames_of(self, indices: NDArray[np.uint8]) -> Rows:
        """Return an animation's (frames, h, w) indices, from those of its scene."""
        assert self.changed_rows is not None
        places = np.cumsum(self.changed_rows).reshape(self.changed_rows.shape) - 1
        places = np.maximum.accumulate(np.where(self.changed_rows, places, 0))
        shape = *places.shape, indices.shape[1]
        return LazyRows(shape, indices.dtype, lambda frames: indices.take(places[frames], axis=0))

    def graphic_degree(self) -> float:
        """Return 0 for a photo and 1 for a graphic, by how much of what shows has no noise."""
        scene = self.scene
        if scene.area <= _ICON_PIXELS:  # Every pixel of it counts, and few bytes are at stake.
            return 1.0
        if is_small(scene.pixels.shape):
            maps = scene.pixels, scene.activity, self.is_flat
            pixels, activity, is_flat = (each[:][::3, ::3] for each in maps)
        else:
            places = np.sort(np.random.default_rng(0).integers(scene.area, size=_PROBES))
            rows, columns = np.divmod(places, scene.pixels.shape[1])
            pixels = values_at(scene.pixels, rows, columns)[None]
            activity, is_flat = (
                scene.activity_at(rows, columns),
                has_color(pixels, self.flat_colors),
            )
        is_noiseless = is_flat | (activity < _NOISELESS)
        if self.picture.has_alpha and (is_visible := pixels[..., 3] > 0).any():
            is_flat, is_noiseless = is_flat[is_visible], is_noiseless[is_visible]
        by_flats = np.interp(is_flat.mean(), _FLAT_SHARES, (0, 1))
        return float(max(by_flats, np.interp(is_noiseless.mean(), _NOISELESS_SHARES, (0, 1))))
