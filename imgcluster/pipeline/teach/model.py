"""From pictures and their marks to a model that labels any picture like them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from imgcluster.blas import single_threaded_blas
from imgcluster.classifier import Channels
from imgcluster.features.bands import encode, make_encoding
from imgcluster.features.limits import check_filterable, check_filtered_detail
from imgcluster.features.taught.bank import fit_channels
from imgcluster.features.taught.lessons import Lesson, lesson
from imgcluster.features.taught.scene import Scene, scenes
from imgcluster.features.taught.strays import find_strays
from imgcluster.features.taught.teaching import teach
from imgcluster.load.strokes import Strokes, numbered
from imgcluster.models import TaughtModel
from imgcluster.options.table import Options
from imgcluster.pipeline.describe.compatibility import check_like_first
from imgcluster.pipeline.describe.pooling import merged
from imgcluster.pipeline.fit.classes import class_colors
from imgcluster.pipeline.load import read
from imgcluster.pipeline.naming import named
from imgcluster.pipeline.strokes import Marks, brush_colors, check_classes, strokes_on
from imgcluster.runs import Runs, encode_runs
from imgcluster.types import BandHistogram, Clustering, Palette, Picture, Summary

_PIXELS_A_CLASS = 9000  # over all the pictures
_PIXELS_A_LESSON = (50, 2000)  # of each class
_SAMPLE_A_PICTURE = 4000
_SMALLEST_VALUE = 1e-30  # Standardising less would overflow float32.
_PATCHES = 1200  # in a picture, unless that makes them wider than the following
# A larger photo shows the same things larger; a larger micrograph or map shows more of them.
_WIDEST_PATCH, _WIDEST_MEASUREMENT_PATCH = 64.0, 28.0


class Example(NamedTuple):
    image: Any  # It is read twice, so that only one picture is in memory at a time.
    strokes: Callable[[Picture], Strokes]


class _Overview(NamedTuple):
    """What a first look at an example leaves."""

    histogram: BandHistogram
    scene: Scene  # of no pixels, but for its scale of values
    size: tuple[int, int]
    strokes: Strokes  # with each mark once; `runs` has their places
    runs: Runs


def deep_patch_side(size: tuple[int, int], is_measurement: bool) -> float:
    from imgcluster.features.deep import patch_side

    widest = _WIDEST_MEASUREMENT_PATCH if is_measurement else _WIDEST_PATCH
    return min(patch_side(size, _PATCHES), widest)


def _overview(example: Example, options: Options, first: BandHistogram | None) -> _Overview:
    picture = read(example.image, options)
    if first:
        check_like_first(picture, first)
    strokes = example.strokes(picture)
    if (mask := options.mask_for(picture)) is not None:
        strokes = replace(
            strokes, marks=(strokes.marks.reshape(-1, *mask.shape) * mask).reshape(picture.size)
        )
    sample = np.concatenate([_thinned(scene.sample) for scene in scenes(picture)])
    values = _thinned(sample)[:, : picture.bands]
    check_filterable(picture, values, None)
    check_filtered_detail(picture.name, values, _SMALLEST_VALUE)
    histogram = BandHistogram(
        Summary(values, np.ones(len(values))),
        frozenset([picture.layout]),
        picture.value_range,
        picture.is_measurement,
        picture.band_names,
    )
    bare = replace(picture, pixels=picture.pixels[:1][:0].copy(), indices=None)
    size, runs = (picture.frames()[0].stop, picture.size[1]), encode_runs(strokes.marks)
    strokes = replace(strokes, marks=runs.labels.clip(0).astype(np.uint8))
    return _Overview(histogram, Scene(bare), size, strokes, runs)


def _thinned(pixels: Any) -> Any:
    return pixels[:: len(pixels) // _SAMPLE_A_PICTURE | 1]


def _channels(overviews: Sequence[_Overview]) -> Channels:
    pictures = [each.scene.picture for each in overviews]
    bands = max(picture.bands for picture in pictures)
    samples = [each.scene.values(each.histogram.summary.points, bands) for each in overviews]
    # Maps, and signed or float measurements, have no exposure: their values mean what they say.
    follows_exposure = all(
        not (picture.calibration and picture.calibration.georeference)
        and (picture.pixels.dtype.kind == "u" or not picture.is_measurement)
        for picture in pictures
    )
    is_color = all(picture.value_range for picture in pictures)
    return fit_channels([each for each in samples if len(each)], is_color, follows_exposure)


def fit_taught(
    name: str, examples: Sequence[Example], options: Options, side: float | None = None
) -> TaughtModel:
    """``side`` is that of a deep patch in pixels, if the pictures' size is not to decide it."""
    overviews: list[_Overview] = []
    for example in examples:
        overviews.append(_overview(example, options, overviews[0].histogram if overviews else None))
    colors = brush_colors(each.strokes for each in overviews)
    run_marks = [numbered(each.strokes, colors) for each in overviews]
    k = max(len(colors), *(int(marks.max()) for marks in run_marks))
    name = overviews[0].strokes.name if len(overviews) == 1 else name
    has_pixels = any(len(each.histogram.summary) for each in overviews)
    check_classes(
        name, np.isin(np.arange(1, k + 1), np.concatenate(run_marks)) & has_pixels, colors
    )
    named(name, Palette(np.zeros((k, 3), np.uint8)), options.names)  # Refuse before the work.

    histogram = merged([each.histogram for each in overviews])
    assert isinstance(histogram, BandHistogram)
    if options.features == "deep" and not side:
        sides = [deep_patch_side(each.size, histogram.is_measurement) for each in overviews]
        side = float(np.median(sides))
    most = int(np.clip(_PIXELS_A_CLASS // len(examples), *_PIXELS_A_LESSON))
    with single_threaded_blas():
        channels, lessons = _channels(overviews), []
        for example, overview, marks in zip(examples, overviews, run_marks, strict=True):
            picture = read(example.image, options)
            whole = np.repeat(marks, overview.runs.lengths).reshape(picture.size)
            for rows, scene in zip(picture.frames(), scenes(picture), strict=True):
                if whole[rows].any():
                    settings = channels, side, most, options.seed, options.jobs
                    lessons.append(lesson(scene, whole[rows], *settings))
        labels = np.concatenate([each.labels for each in lessons])
        check_classes(name, np.bincount(labels, minlength=k) > 0, colors)
        is_stray = find_strays(lessons) if options.examples else np.zeros(len(labels), bool)
        classifier = teach(
            lessons, is_stray, options.features, channels, side, k, options.seed, options.jobs
        )

    centers, values = _class_means(lessons, k, histogram), histogram.summary.points
    encoding = make_encoding(histogram.summary, "rgb", None, 0, False)
    return TaughtModel(
        palette=named(name, Palette(class_colors(histogram)(centers)), options.names),
        centers=centers,
        space="rgb",
        clustering=Clustering(encode(centers, encoding).astype(np.float64)),
        layouts=histogram.layouts,
        encoding=encoding,
        is_preview=histogram.is_measurement,
        extent=(float(values.min()), float(values.max())),
        band_names=histogram.band_names,
        classifier=classifier,
        stroke_colors=colors,
        notes=_stray_notes(labels[is_stray], options.names),
    )


def _stray_notes(labels: Any, names: Sequence[str] | None) -> tuple[str, ...]:
    titles = (names[label] if names else f"label {label}" for label in np.unique(labels))
    return tuple(
        f"a stroke of {title} runs into another class, and that part was left out; if it is "
        "meant, draw it as a stroke of its own"
        for title in titles
    )


def _class_means(lessons: Sequence[Lesson], k: int, histogram: BandHistogram) -> Any:
    """Return the mean of each class's marked pixels; a class with none takes that of all."""
    bands = histogram.summary.points.shape[1]
    values = np.concatenate(
        [np.broadcast_to(each.values, (len(each.values), bands)) for each in lessons]
    )
    labels = np.concatenate([each.labels for each in lessons])
    members = (values[labels == label] for label in range(k))
    return np.array([(own if len(own) else values).mean(0, np.float64) for own in members])


def fit_examples(images: Sequence[Any], sources: Sequence[Any], options: Options) -> TaughtModel:
    """Teach from images, each with the file or array that holds its strokes."""
    examples = [
        Example(image, partial(strokes_on, source=source, options=options))
        for image, source in zip(images, sources, strict=True)
    ]
    folder = options.examples and options.examples.folder
    return fit_taught(folder or "the examples", examples, options)


def marked(image: Any, marks: Marks) -> Example:
    return Example(image, lambda picture: Strokes(picture.name, marks))
