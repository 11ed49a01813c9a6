"""A picture to be shrunk, with what every way of doing so needs to know of it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from imgcluster.options.table import Options
from imgcluster.pipeline.scene import SAMPLE_PIXELS, scene_of
from imgcluster.reconstruct.compressible import without_hidden
from imgcluster.reconstruct.visibility import VARIANCES, Sampler, Scene, flat_colors, has_color
from imgcluster.types import Picture

# From benchmarks/shrink.py: the activity below which a pixel is free of noise; then the shares of
# flat pixels, and of flat or noiseless ones, that a photo has at most and a graphic at least.
_NOISELESS = VARIANCES.searchsorted(0.12)
_FLAT_SHARES, _NOISELESS_SHARES = (0.25, 0.5), (0.65, 0.8)
_ICON_PIXELS = 128 * 128
_BAND_ROWS = 16


def _changed_rows(shown: Picture) -> NDArray[np.bool_]:
    """Flag, for each frame, the bands of rows in which anything changes."""
    height = shown.frames()[0].stop
    frames = shown.pixels[:].reshape(len(shown.frames()), height, -1)
    changed = np.ones((len(frames), height), bool)
    for rows, (before, frame) in zip(changed[1:], pairwise(frames), strict=True):
        bands = np.logical_or.reduceat((before != frame).any(1), range(0, height, _BAND_ROWS))
        rows[:] = bands.repeat(_BAND_ROWS)[:height]
    return changed


class Subject:
    def __init__(self, shown: Picture, options: Options) -> None:
        self.picture, self.options = shown, options
        if shown.has_alpha:
            shown = replace(shown, pixels=without_hidden(shown.pixels[:]))
        # Of an animation, the scene holds only the rows that differ from the frame before.
        self.changed_rows = _changed_rows(shown) if shown.animation else None
        if self.changed_rows is not None:
            shown = replace(shown, pixels=shown.pixels[:][self.changed_rows.ravel()])
        self.scene = scene_of(shown, options.jobs)
        self.sampler = Sampler(self.scene, SAMPLE_PIXELS)
        self.flat_colors = flat_colors(self.scene)
        if shown.has_alpha and not shown.pixels[:][..., 3].all():
            others = self.flat_colors[self.flat_colors[:, 3] > 0]
            self.flat_colors = np.vstack([np.zeros(4, np.uint8), others])
        self.is_flat = has_color(self.scene.pixels, self.flat_colors)

    @property
    def is_sampled(self) -> bool:
        return self.sampler.scene is not self.scene

    def part(self, is_sample: bool) -> Scene:
        return self.sampler.scene if is_sample else self.scene

    def frames_of(self, indices: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return an animation's (frames, h, w) indices, from those of its scene."""
        assert self.changed_rows is not None
        places = np.cumsum(self.changed_rows).reshape(self.changed_rows.shape) - 1
        return indices.take(np.maximum.accumulate(np.where(self.changed_rows, places, 0)), axis=0)

    def graphic_degree(self) -> float:
        """Return 0 for a photo and 1 for a graphic, by how much of what shows has no noise."""
        if (
            self.is_flat.size <= _ICON_PIXELS
        ):  # Every pixel of it counts, and few bytes are at stake.
            return 1.0
        some = np.s_[::3, ::3]
        is_flat = self.is_flat[some]
        is_noiseless = is_flat | (self.scene.activity[some] < _NOISELESS)
        if self.picture.has_alpha and (is_visible := self.scene.pixels[some][..., 3] > 0).any():
            is_flat, is_noiseless = is_flat[is_visible], is_noiseless[is_visible]
        by_flats = np.interp(is_flat.mean(), _FLAT_SHARES, (0, 1))
        return float(max(by_flats, np.interp(is_noiseless.mean(), _NOISELESS_SHARES, (0, 1))))
