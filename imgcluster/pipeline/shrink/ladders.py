"""The ways of trading looks for bytes. Each has one setting, and looks better as that rises.

The constants are tuned with benchmarks/shrink.py.
"""

import io
import math
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.methods import cluster
from imgcluster.cluster.search import nearest
from imgcluster.cluster.summary import Curve, distinct
from imgcluster.color import QUALITY_SPACE, take_rows, with_alpha
from imgcluster.models import PaletteModel
from imgcluster.options.table import Options
from imgcluster.parallel import chunks
from imgcluster.pipeline.assign.palette import PaletteAssigner, early_index
from imgcluster.pipeline.fit.palette import PaletteFitter
from imgcluster.pipeline.scene import SAMPLE_PIXELS, Version, scene_of
from imgcluster.reconstruct import compressible
from imgcluster.reconstruct.visibility import VARIANCES, Sampler, Scene, flat_colors, has_color
from imgcluster.types import ColorHistogram, Method, Picture, Summary

_FIT_PIXELS = 32_000
_FIT_WEIGHTS = (1 + VARIANCES / 6.25) ** -0.6  # Texture hides error, so it gets fewer entries.
# Dithering mixes only colours between the entries, so outlying colours count for more.
_OUTLIER_BOOST, _MOST_OUTLYING, _ROUGH_K = 0.4, 30, 128
_INK_SHARE = 0.04  # A colour with this share of a graphic's detail is its text, or its lines.
MOST_FLAT_COLORS = 224
_RATE_PER_ERROR = 1.6  # the rate that goes with a palette's mean squared error
_HIGHEST_RATE, _TYPICAL_RATE, _LOWEST_RATE = 3.0, 0.22, 0.004


class Subject:
    """A picture to be shrunk, with what all the ladders need to know of it."""

    def __init__(self, shown: Picture, options: Options) -> None:
        self.picture, self.options = shown, options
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


class Ladder(ABC):
    lowest: int  # the settings that it takes
    highest: int
    start: int  # a likely one
    lowest_exact: int  # Below this setting, flat colours may move.

    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    @abstractmethod
    def version(self, setting: int, is_sample: bool) -> Version: ...


def _detail_sample(subject: Subject) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """Return RGBA pixels that are not flat, at random, and how much an error in each shows."""
    scene, is_flat = subject.scene, subject.is_flat.reshape(-1)
    share = _FIT_PIXELS / max(len(is_flat) - int(np.count_nonzero(is_flat)), 1)
    rng, parts = np.random.default_rng(0), []
    for part in chunks(len(is_flat)):
        places = part.start + np.flatnonzero(~is_flat[part])
        if share < 1 and len(places):
            places = places[rng.integers(len(places), size=math.ceil(share * len(places)))]
        parts.append(places)
    pixels = scene.pixels.reshape(len(is_flat), -1)
    if subject.picture.has_alpha:  # If any pixel is opaque, the palette needs an opaque entry.
        parts.append(np.array([pixels[:, 3].argmax()]))
    places = np.concatenate(parts)
    colors = with_alpha(take_rows(pixels, places))
    return colors, _FIT_WEIGHTS[scene.activity.reshape(-1)[places]]


class _Fit(NamedTuple):
    model: PaletteModel
    entries: compressible.Entries
    rate: float  # the one that goes with this palette


class PaletteLadder(Ladder):
    """Up to 256 the setting is k, with the rate that suits it. Past that, only the rate falls."""

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        shown, flats = subject.picture, subject.flat_colors
        self._options = replace(subject.options, space=QUALITY_SPACE)
        self._kinds = compressible.pixel_kinds(subject.scene, subject.is_flat)
        self._sample_kinds = subject.sampler.cut(self._kinds)
        self._sample = replace(shown, pixels=subject.sampler.scene.pixels, animation=None)
        self._index = cache(lambda: early_index(shown, subject.options.jobs))
        colors, weights = _detail_sample(subject)
        self._exact_colors = flats[:MOST_FLAT_COLORS]
        if len(colors) and flats[:, 3].any():
            counts = distinct(Summary(colors, np.ones(len(colors))))
            inks = counts.points[counts.weights > max(_INK_SHARE * len(colors), 16)]
            self._exact_colors = np.vstack([self._exact_colors, inks])
        everything = np.vstack([colors, flats]), np.append(weights, np.ones(len(flats)))
        self._summary = distinct(Summary(*everything))
        self._points = subject.scene.to_points(self._summary.points)
        self._fit = cache(self._fitted)
        self._nearest = lru_cache(2)(self._nearest_indices)
        self._fitter = cache(self._fitter_locking)
        # An animation keeps an entry spare, for the pixels that do not change.
        self._most = 255 if shown.animation and not shown.has_alpha else 256
        self.lowest = 2 if shown.has_alpha else 1
        self.lowest_exact = len(self._exact_colors) + 1
        self.highest = self.setting_at(_LOWEST_RATE)
        error = self._boosted[1]  # It falls about as fast as k rises.
        self.start = round(_ROUGH_K * (_RATE_PER_ERROR * error / _TYPICAL_RATE) ** 0.7)
        self.start = self.setting_at(_TYPICAL_RATE) if self.start > 200 else max(self.start, 32)

    @cached_property
    def _boosted(self) -> tuple[Summary, float]:
        """The colours to fit, and the mean squared error of a rough palette."""
        weights = self._summary.weights
        curve = Curve(Summary(self._points, weights))
        rough = cluster(curve, _ROUGH_K, Method(is_fast=True, max_iter=1))
        errors = nearest(curve.summary.points, rough.centers)[1]
        error = float(np.average(errors, weights=curve.summary.weights))
        boosts = np.empty(len(weights))
        boosts[curve.order] = 1 + _OUTLIER_BOOST * np.minimum(
            errors / (error + 1e-9), _MOST_OUTLYING
        )
        return Summary(self._summary.points, weights * boosts), error

    def _fitter_locking(self, count: int) -> PaletteFitter:
        options = replace(self._options, lock=np.unique(self._exact_colors[:count], axis=0))
        histogram = ColorHistogram(self._boosted[0], frozenset([self.subject.picture.layout]))
        return PaletteFitter(self.subject.picture.name, histogram, options)

    def _fitted(self, k: int) -> _Fit:
        count = len(self._exact_colors) if k >= self.lowest_exact else k // 2
        model = self._fitter(count)(k)
        entries = self.subject.scene.to_points(model.palette.colors)
        some = slice(None, None, len(self._points) // 4096 + 1)
        errors = nearest(self._points[some], entries)[1]
        rate = _RATE_PER_ERROR * float(np.average(errors, weights=self._summary.weights[some]))
        return _Fit(model, compressible.Entries(entries), min(max(rate, _LOWEST_RATE), _HIGHEST_RATE))

    def setting_at(self, rate: float) -> int:
        """Return the setting with all the colours and at most this rate."""
        return math.ceil(self._most * math.sqrt(max(self._fit(self._most).rate / rate, 1)))

    def _nearest_indices(self, k: int, is_sample: bool) -> NDArray[np.uint8]:
        shown = self._sample if is_sample else self.subject.picture
        index = None if is_sample else self._index()
        assigner = PaletteAssigner(shown, self._fit(k).model, self._options, index)
        return assigner.nearest(shown.pixels[:])

    def version(self, setting: int, is_sample: bool) -> Version:
        subject, k = self.subject, min(setting, self._most)
        model, entries, rate = self._fit(k)
        row_bytes = subject.picture.size[1] + 1
        mapping = compressible.Mapping(entries, rate * (k / setting) ** 2, row_bytes)
        indices = self._nearest(k, is_sample).copy()
        rows = subject.part(is_sample), self._sample_kinds if is_sample else self._kinds, indices
        if subject.picture.animation and not is_sample:
            compressible.remap_frames(*rows, mapping, subject.is_flat, subject.picture.frames())
        else:
            compressible.remap(*rows, mapping, self._options.jobs)
        return Version(indices, model.palette.colors)


class TrueColorLadder(Ladder):
    """For a PNG that no palette suits: levels are rounded, more coarsely in texture."""

    lowest = lowest_exact = 3
    start, highest = 12, 200

    def version(self, setting: int, is_sample: bool) -> Version:
        subject = self.subject
        is_flat = subject.sampler.cut(subject.is_flat) if is_sample else subject.is_flat
        return Version(compressible.rounded(subject.part(is_sample), is_flat, 100 / setting))


class CodecLadder(Ladder):
    """For JPEG and lossy WebP: the setting is the encoder's own quality."""

    lowest = lowest_exact = 1
    start, highest = 80, 98
    _FULL_CHROMA = 85  # From this quality up, a JPEG keeps its colour at full resolution.

    def version(self, setting: int, is_sample: bool) -> Version:
        from PIL import Image

        picture, stream = self.subject.picture, io.BytesIO()
        image = Image.fromarray(compressible.without_hidden(self.subject.part(is_sample).pixels))
        mode = image.mode
        if picture.format == "jpeg":
            subsampling = "4:4:4" if setting >= self._FULL_CHROMA else "4:2:0"
            dpi = picture.dpi or (0, 0)
            image.save(
                stream, "JPEG", quality=setting, subsampling=subsampling, progressive=True, dpi=dpi
            )
        else:
            image.save(stream, "WEBP", quality=setting)
        return Version(np.array(Image.open(stream).convert(mode)), None, stream.getvalue())
