"""The ways of trading looks for bytes. Each has one setting, and looks better as that rises.

The constants are tuned with benchmarks/shrink.py.
"""

import io
import math
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from imgcluster.parallel import spans
from imgcluster.pipeline.assign.palette import PaletteAssigner
from imgcluster.pipeline.scene import Version
from imgcluster.pipeline.shrink.palettes import ROUGH_K, Palettes
from imgcluster.pipeline.shrink.subject import Subject
from imgcluster.rasters import HELD_PIXELS, is_small
from imgcluster.reconstruct import compressible
from imgcluster.reconstruct.visibility import Scene
from imgcluster.types import LazyRows
from imgcluster.write.lossless import tidy

_RATE_PER_ERROR = 1.6  # the rate that goes with a palette's mean squared error
_TYPICAL_RATE, _NEAR_BEST_RATE, _LOWEST_RATE = 0.22, 0.15, 0.004


class Ladder(ABC):
    lowest: int  # the settings that it takes
    highest: int
    start: int  # a likely one
    lowest_exact: int  # Below this setting, flat colours may move.

    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    def scene(self, is_sample: bool) -> Scene:
        return self.subject.part(is_sample)

    @abstractmethod
    def version(self, setting: int, is_sample: bool) -> Version: ...


class PaletteLadder(Ladder):
    """Up to 256 the setting is k, with the rate that suits it. Past that, only the rate falls."""

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        shown, options = subject.picture, subject.options
        self._palettes = palettes = Palettes(subject)

        def nearest(k: int, is_sample: bool) -> NDArray[np.uint8]:
            pixels = subject.part(is_sample).pixels
            picture = replace(shown, pixels=pixels, animation=None)
            assigner = PaletteAssigner(picture, palettes(k).model, options)
            indices = np.empty(pixels.shape[:2], np.uint8)
            for rows in spans(len(indices), max(1, HELD_PIXELS // indices.shape[1])):
                indices[rows] = assigner.nearest(pixels[rows])
            return indices

        self._nearest, self._kept_nearest = nearest, lru_cache(2)(nearest)
        # An animation keeps an entry spare, for the pixels that do not change.
        self._most = 255 if shown.animation and not shown.has_alpha else 256
        self.lowest, self.lowest_exact = 2 if shown.has_alpha else 1, palettes.fewest_exact
        self.highest = self.setting_at(_LOWEST_RATE)
        likely_k = ROUGH_K * (_RATE_PER_ERROR * palettes.rough_error / _TYPICAL_RATE) ** 0.7
        self.start = self.setting_at(_TYPICAL_RATE) if likely_k > 200 else max(round(likely_k), 32)

    def _rate(self, k: int) -> float:
        return max(_RATE_PER_ERROR * self._palettes(k).error, _LOWEST_RATE)

    def setting_at(self, rate: float) -> int:
        """Return the setting with all the colours and at most this rate."""
        return math.ceil(self._most * math.sqrt(max(self._rate(self._most) / rate, 1)))

    def is_near_best(self, setting: int) -> bool:
        return (
            setting > self._most / 2
            and self._rate(self._most) * (self._most / setting) ** 2 < _NEAR_BEST_RATE
        )

    def version(self, setting: int, is_sample: bool) -> Version:
        subject, k = self.subject, min(setting, self._most)
        fit, rate = self._palettes(k), self._rate(k) * (k / setting) ** 2
        mapping = compressible.Mapping(fit.entries, rate, subject.picture.size[1] + 1)
        scene, is_fixed = subject.part(is_sample), subject.is_fixed(is_sample)
        if is_small(scene.pixels.shape):
            indices = self._kept_nearest(k, is_sample).copy()
        else:
            indices = self._nearest(k, is_sample)
        jobs = subject.options.jobs
        if subject.changed_rows is not None and not is_sample:
            compressible.remap_frames(scene, is_fixed, indices, mapping, subject.changed_rows, jobs)
        else:
            compressible.remap(scene, is_fixed, indices, mapping, jobs)
        return Version(indices, tidy(indices, fit.model.palette.colors))


class TrueColorLadder(Ladder):
    """For a PNG that no palette suits: levels are rounded, more coarsely in texture."""

    lowest = lowest_exact = 3
    start, highest = 12, 200

    @cached_property
    def _whole(self) -> Scene:
        """These versions have no plane of indices, which leaves room for one of activity."""
        return self.subject.scene.with_held_activity(self.subject.options.jobs)

    def scene(self, is_sample: bool) -> Scene:
        return super().scene(is_sample) if is_sample else self._whole

    def version(self, setting: int, is_sample: bool) -> Version:
        is_fixed = self.subject.is_fixed(is_sample)
        return Version(compressible.rounded(self.scene(is_sample), is_fixed, 100 / setting))


class CodecLadder(Ladder):
    """For JPEG and lossy WebP: the setting is the encoder's own quality."""

    lowest = lowest_exact = 1
    start, highest = 80, 98
    _FULL_CHROMA = 85  # From this quality up, a JPEG keeps its colour at full resolution.

    def version(self, setting: int, is_sample: bool) -> Version:
        from PIL import Image

        picture, stream = self.subject.picture, io.BytesIO()
        pixels = self.subject.part(is_sample).pixels
        image = Image.fromarray(pixels[:])
        mode = image.mode
        if picture.format == "jpeg":
            subsampling = "4:4:4" if setting >= self._FULL_CHROMA else "4:2:0"
            dpi = picture.dpi or (0, 0)
            image.save(
                stream, "JPEG", quality=setting, subsampling=subsampling, progressive=True, dpi=dpi
            )
        else:
            image.save(stream, "WEBP", quality=setting)
        del image
        (decoded := Image.open(stream)).load()

        def read(rows: slice) -> NDArray[np.uint8]:
            return np.asarray(decoded.crop((0, rows.start, decoded.width, rows.stop)).convert(mode))

        return Version(LazyRows(pixels.shape, pixels.dtype, read), None, stream.getvalue())
