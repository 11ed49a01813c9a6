"""From a histogram of the `classes` mode to its model, and to a choice of k."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.blas import single_threaded_blas
from imgcluster.cluster.choosing import choose
from imgcluster.cluster.summary import Curve, distinct, joined, label_means
from imgcluster.color import LUMA
from imgcluster.features.bands import decode, encode
from imgcluster.features.texture import TEXTURES
from imgcluster.models import LevelModel, Model, TextureModel
from imgcluster.options.table import Options
from imgcluster.pipeline.fit.classes import class_colors, encoded_histogram
from imgcluster.pipeline.phases import levels, pooling, textures
from imgcluster.pipeline.phases.describe import LevelHistogram, TextureHistogram
from imgcluster.results import KChoice
from imgcluster.types import BandHistogram, Clustering, Encoding, Histogram, Palette, Summary

Array = NDArray[np.float64]

_ONLY_EXPOSURES = (
    "no image has distinct levels of its own, so the classes follow the images' brightness; if "
    "that is only their exposure, leave out --shared, or use --examples"
)
_DISCORDANT = (
    "the images' levels differ by more than exposure, so none was corrected for it; if they show "
    "the same phases, leave out --shared, or use --examples"
)
_ELBOW_POINTS = 25  # for each k that is tried; more give the same k as often, and far later
_NEVER_NOISE = 4  # Noise or blur would make more values than this.
_LIKE_NOISE = 1.5  # Bands whose noise differs by less than this factor are weighed alike.


def _class_fields(
    histogram: BandHistogram, encoding: Encoding, centers: Array
) -> tuple[dict[str, Any], NDArray[np.intp]]:
    """Return what any model says of classes with these encoded centres, and their order."""
    values, stored = decode(centers, encoding), histogram.summary.points
    is_color = encoding.bands == 3 and histogram.value_range
    order = np.argsort(values @ LUMA if is_color else centers.sum(1), kind="stable")
    fields = {
        "palette": Palette(class_colors(histogram, encoding.bands)(values[order])),
        "centers": values[order],
        "space": encoding.space,
        "clustering": Clustering(centers[order]),
        "layouts": histogram.layouts,
        "encoding": encoding,
        "is_preview": histogram.is_measurement,
        "extent": (float(stored.min()), float(stored.max())),
        "band_names": histogram.band_names,
    }
    return fields, order


def _chosen(k: int, why: str) -> tuple[str, ...]:
    return (f"chose k = {k}, {why}; give -k for another",)


class _LevelFitter:
    """Fits any number of classes to one histogram."""

    def __init__(self, name: str, histogram: LevelHistogram, options: Options) -> None:
        self._histogram, self._options = histogram, options
        encoding, self.stored = encoded_histogram(name, histogram, options)
        sample, *spare = histogram.pooled()
        if spare and len(sample.known_levels(options.k)) < (options.k or 0):
            sample = pooling.combined([sample, *spare])
        noise = sample.noise
        is_plain = options.space == "rgb" and not options.standardize
        if is_plain and sample.has_levels and noise.max() > _LIKE_NOISE * noise.min():
            weights = noise.max() / np.maximum(noise, 1e-100 * noise.max())
            encoding = replace(encoding, scale=encoding.scale * weights)
        self.sample, self.encoding = sample, encoding
        self._encode = partial(encode, encoding=encoding)

    def _encoded(self, summary: Summary) -> Summary:
        return Summary(self._encode(summary.points), summary.weights)

    def curve(self) -> Curve:
        """Return the values that classes are judged on: without noise, shading or borders."""
        if self._is_exact(None):
            return self.stored
        return Curve(distinct(self._encoded(joined([self.sample.flats, self.sample.thin]))))

    def _is_exact(self, k: int | None) -> bool:
        """Say whether each value is a class."""
        count = len(self._histogram.summary)
        if k:
            return count <= k
        return count <= min(self._options.max_k, count if self.sample.is_clean else _NEVER_NOISE)

    def distinct_count(self) -> int | None:
        """Return how many classes stand apart; None if the values merely vary."""
        if self._is_exact(None):
            return len(self._histogram.summary)
        count = len(self.sample.known_levels(None))
        return count if self.sample.has_classes and count <= self._options.max_k else None

    def elbow(self) -> int:
        """Return the k at which the error of K-Means on single pixels levels off."""
        max_k, method = self._options.max_k, replace(self._options.fitting, is_fast=True)
        return choose(Curve(self.stored.thinned(_ELBOW_POINTS * max_k)), max_k, method).k

    def phases(self, k: int) -> tuple[Array, Array, NDArray[np.int32]]:
        """Return the centres of at most k classes, those that label pixels, and their classes."""
        method, is_exact = self._options.fitting, self._is_exact(k) or self._is_exact(None)
        known = self._histogram.summary if is_exact else self.sample.known_levels(k)
        if is_exact or (len(known) >= k and self.sample.has_classes):
            points = distinct(self._encoded(known))
            centers, labels = levels.grouped(points, k, method)
            return centers, points.points.astype(np.float64), labels
        centers = levels.divided(self.sample, k, method, self._encode)
        return centers, centers, np.arange(len(centers), dtype=np.int32)

    def model(self) -> LevelModel:
        k, count, sample = self._options.k, self.distinct_count(), self.sample
        notes: tuple[str, ...] = ()
        if not k and count:
            k, notes = count, _chosen(count, "the number of distinct classes")
        elif not k:
            k = self.elbow()
            notes = _chosen(k, "the elbow of the error, as no classes stand apart")
        elif count and sample.is_even and 1 < count < k:
            notes = (f"only {count} classes stand clearly apart, not {k}; check with --overlay",)
        files = self._histogram.samples
        if files[1:] and len(sample.levels) > 1 and all(len(part.levels) == 1 for part in files):
            notes += (_ONLY_EXPOSURES,)
        elif sample.is_discordant:
            notes += (_DISCORDANT,)
        centers, phases, labels = self.phases(k)
        fields, order = _class_fields(self._histogram, self.encoding, centers)
        labels = np.argsort(order).astype(np.int32)[labels]
        by_label = np.argsort(labels, kind="stable")
        compares = self._histogram.takes_exposure and sample.has_levels and not sample.is_discordant
        return LevelModel(
            **fields,
            notes=notes,
            phases=phases[by_label],
            phase_labels=labels[by_label],
            levels=sample.levels.points[: None if compares else 0],
            shading=sample.shading,
            is_distinct=sample.has_classes,
        )


def _fit_textures(name: str, histogram: TextureHistogram, options: Options) -> TextureModel:
    encoding, _ = encoded_histogram(name, histogram, options)
    sample = histogram.sample
    assert sample
    mean, found = textures.find_textures(sample, options.k, options.max_k, options.seed)
    k = len(found.centers)
    colors = Summary(encode(sample.cells.points[:, TEXTURES:], encoding), sample.cells.weights)
    fields, order = _class_fields(histogram, encoding, label_means(colors, found.labels, k).points)
    return TextureModel(
        **fields,
        notes=() if options.k else _chosen(k, "the number of distinct textures"),
        mean=mean,
        axes=found.axes,
        textures=found.centers[order],
    )


@single_threaded_blas()
def fit_phases(name: str, histogram: Histogram, options: Options) -> Model:
    if isinstance(histogram, TextureHistogram):
        return _fit_textures(name, histogram, options)
    assert isinstance(histogram, LevelHistogram)
    return _LevelFitter(name, histogram, options).model()


def choose_phases(name: str, histogram: Histogram, options: Options) -> KChoice:
    """Measure each k with the classes that this mode finds, and recommend the k that it takes."""
    if isinstance(histogram, TextureHistogram):
        model = _fit_textures(name, histogram, options)
        assert histogram.sample
        curve = textures.factor_curve(histogram.sample, model.k)
        return replace(choose(curve, options.max_k, options.fitting), elbow=model.k)
    assert isinstance(histogram, LevelHistogram)
    fitter = _LevelFitter(name, histogram, options)
    count, method = fitter.distinct_count(), options.fitting
    choice = choose(fitter.stored, options.max_k, method)
    if count and count != choice.k:  # K-Means on single pixels does not show these classes.
        choice = choose(
            fitter.curve(), options.max_k, method, lambda k: Clustering(fitter.phases(k)[0])
        )
    return replace(choice, elbow=count or fitter.elbow(), sse=choice.sse / fitter.encoding.unit**2)
