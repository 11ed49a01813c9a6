"""Palettes of any size that keep a picture's flat colours, and suit its dithering.

The constants are tuned with benchmarks/shrink.py.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.methods import cluster
from imgcluster.cluster.search import nearest
from imgcluster.cluster.summary import Curve, distinct, joined
from imgcluster.color import QUALITY_SPACE, take_rows, with_alpha
from imgcluster.models import PaletteModel
from imgcluster.parallel import chunks
from imgcluster.pipeline.fit.palette import PaletteFitter
from imgcluster.pipeline.shrink.subject import Subject
from imgcluster.rasters import row_chunks, values_at
from imgcluster.reconstruct.compressible import Entries
from imgcluster.reconstruct.visibility import VARIANCES
from imgcluster.types import ColorHistogram, Method, Rows, Summary

MOST_FLAT_COLORS = 224
ROUGH_K = 128
_FIT_PIXELS, _PATIENT_FIT_PIXELS, _ERROR_PIXELS = 32_000, 128_000, 4096
_FIT_WEIGHTS = (1 + VARIANCES / 2.5) ** -0.5  # Texture hides error, so it gets fewer entries.
# Dithering mixes only colours between the entries, so outlying colours count for more.
_OUTLIER_BOOST, _MOST_OUTLYING = 0.4, 30
# A small patch is looked for every few pixels. It counts if it is this far, squared, from a rough
# palette; the farthest few join the sample, each with this share of its weight.
_PATCH_STEP, _PATCH_ERROR, _MOST_PATCHES, _PATCH_WEIGHT = 8, 20, 300, 1e-5
# A colour with this share of a graphic's detail is its text, or its lines.
_INK_SHARE, _LEAST_INK_PIXELS = 0.04, 16


class Fit(NamedTuple):
    model: PaletteModel
    entries: Entries
    error: float  # the mean squared error of the detail, as far as it shows


def _detail_sample(subject: Subject) -> Summary:
    """Return RGBA pixels that are not flat, at random, weighted by how much an error shows."""
    scene, is_flat, width = subject.scene, subject.is_flat, subject.is_flat.shape[1]
    wanted = _PATIENT_FIT_PIXELS if subject.options.searches_k else _FIT_PIXELS
    flats = sum(int(np.count_nonzero(is_flat[rows])) for rows in row_chunks(is_flat))
    share = wanted / max(scene.area - flats, 1)
    rng, parts = np.random.default_rng(0), []
    for part in chunks(scene.area):
        top, left = divmod(part.start, width)
        flags = is_flat[top : -(-part.stop // width)].ravel()[left : left + part.stop - part.start]
        places = np.flatnonzero(~flags)
        if share < 1 and len(places):
            places = places[rng.integers(len(places), size=math.ceil(share * len(places)))]
        parts.append(part.start + places)
    if subject.picture.has_alpha:  # If any pixel is opaque, the palette needs an opaque entry.
        parts.append(np.array([_most_opaque(scene.pixels)]))
    rows, columns = np.divmod(np.concatenate(parts), width)
    colors = with_alpha(values_at(scene.pixels, rows, columns))
    return Summary(colors, _FIT_WEIGHTS[scene.activity_at(rows, columns)])


def _most_opaque(pixels: Rows) -> int:
    """Return the flat place of the first pixel with the highest alpha."""
    highest, place = -1, 0
    for rows in row_chunks(pixels):
        alpha = pixels[rows][..., 3].ravel()
        if alpha.max() > highest:
            highest, place = int(alpha.max()), rows.start * pixels.shape[1] + int(alpha.argmax())
        if highest == 255:
            break
    return place


def _patches(subject: Subject, centers: NDArray[np.float64]) -> NDArray[np.uint8]:
    """Return the RGBA colours of small patches that a sample of a large picture would miss."""
    scene, step = subject.scene, _PATCH_STEP
    found, distances = np.empty((0, 4), np.uint8), np.empty(0, np.float32)
    for rows in scene.strips(4 * step) if scene.area > step**2 * _FIT_PIXELS / 2 else ():
        # A patch holds both of two points, as a speck does not.
        strip = scene.pixels[rows]
        pair = strip[:-3:step, :-3:step], strip[3::step, 3::step]
        colors = [with_alpha(part.reshape(-1, part.shape[2])) for part in pair]
        if len(colors[0]):
            errors = np.minimum(*(nearest(scene.to_points(part), centers)[1] for part in colors))
            is_far = (errors > _PATCH_ERROR) & (colors[0][:, 3] > 0)
            distances = np.append(distances, errors[is_far])
            farthest = np.argsort(-distances, kind="stable")[:_MOST_PATCHES]
            found, distances = np.vstack([found, colors[0][is_far]])[farthest], distances[farthest]
    return found


def _inks(colors: NDArray[np.uint8]) -> NDArray[np.uint8]:
    counts = distinct(Summary(colors, np.ones(len(colors))))
    least = max(_INK_SHARE * len(colors), _LEAST_INK_PIXELS)
    return np.asarray(counts.points[counts.weights > least])


class Palettes:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._fits = subject, dict[int, Fit]()
        self._fitters: dict[int, PaletteFitter] = {}
        detail, flats = _detail_sample(subject), subject.flat_colors
        self._locked = flats[:MOST_FLAT_COLORS]
        if len(detail) and flats[:, 3].any():
            self._locked = np.vstack([self._locked, _inks(detail.points)])
        self.fewest_exact = len(self._locked) + 1  # With fewer entries, flat colours may move.

        weights = np.append(detail.weights, np.ones(len(flats)))
        summary = distinct(Summary(np.vstack([detail.points, flats]), weights))
        curve = Curve(Summary(subject.scene.to_points(summary.points), summary.weights))
        rough = cluster(curve, ROUGH_K, Method(is_fast=True, max_iter=1))
        errors, weights = nearest(curve.summary.points, rough.centers)[1], curve.summary.weights
        self.rough_error = float(np.average(errors, weights=weights))
        outlying = np.minimum(errors / (self.rough_error + 1e-9), _MOST_OUTLYING)
        boosted = weights * (1 + _OUTLIER_BOOST * outlying)
        colors = Summary(take_rows(summary.points, curve.order), boosted)
        if len(patches := _patches(subject, rough.centers)):
            weight = _PATCH_WEIGHT * (1 + _OUTLIER_BOOST * _MOST_OUTLYING) * weights.sum()
            colors = distinct(joined([colors, Summary(patches, np.full(len(patches), weight))]))
        self._histogram = ColorHistogram(colors, frozenset([subject.picture.layout]))
        self._probe = curve.thinned(_ERROR_PIXELS)

    def __call__(self, k: int) -> Fit:
        if k not in self._fits:
            model = self._fitter(len(self._locked) if k >= self.fewest_exact else k // 2)(k)
            points = self._subject.scene.to_points(model.palette.colors)
            error = np.average(nearest(self._probe.points, points)[1], weights=self._probe.weights)
            self._fits[k] = Fit(model, Entries(points), float(error))
        return self._fits[k]

    def _fitter(self, locks: int) -> PaletteFitter:
        if locks not in self._fitters:
            lock = np.unique(self._locked[:locks], axis=0)
            options = replace(self._subject.options, space=QUALITY_SPACE, lock=lock)
            name = self._subject.picture.name
            self._fitters[locks] = PaletteFitter(name, self._histogram, options)
        return self._fitters[locks]
