"""Labelling a scene's pixels with a `Classifier`."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.blas import single_threaded_blas
from imgcluster.classifier import Classifier, Floats
from imgcluster.cluster.supervised import softmax
from imgcluster.features.grids import resampled
from imgcluster.features.taught.scene import Scene
from imgcluster.kernels import classifying as kernel
from imgcluster.parallel import core_count, spans, thread_map
from imgcluster.tiles import Window

_BLOCK = 128, 256  # Its hidden units fit a core's cache.
CONFIDENCE_STEP = 8
_STRIP_PIXELS = 1 << 20
_STREAMED_TILES = (
    2  # at once; each holds tens of megabytes, and a streamed file promises little memory
)


class LabelledStrip(NamedTuple):
    pixels: NDArray[Any]  # (h, w, channels)
    labels: NDArray[np.int32]  # (h, w)
    confidence: Floats  # the chosen class's probability, at every `CONFIDENCE_STEP`th pixel


def labelled_strips(
    scene: Scene, classifier: Classifier, jobs: int | None
) -> Iterator[LabelledStrip]:
    """Yield the scene's labels from top to bottom, for every pixel, visible or not."""
    head = classifier.deep
    if head:
        deep = scene.deep(head.patch_side)
        with single_threaded_blas():
            deep_scores = np.moveaxis(deep.grid(jobs, head.coefficients), 2, 0).copy()

    def label_tile(threads: int | None, tile: Window) -> tuple[NDArray[np.uint8], Floats]:
        features = scene.neighborhoods(tile, classifier.channels)
        labels = np.empty(tile.pixels.shape[:2], np.uint8)
        confidence = np.empty(labels[::CONFIDENCE_STEP, ::CONFIDENCE_STEP].shape, np.float32)

        def label_block(box: tuple[slice, ...]) -> None:
            size = [span.stop - span.start for span in box]
            scores = np.empty((len(classifier.bias), *size), np.float32)
            scores[:] = classifier.bias[:, None, None]
            if head:
                places = (
                    deep.places(np.arange(span.start, span.stop) + tile.origin[axis], axis)
                    for axis, span in enumerate(box)
                )
                scores += resampled(deep_scores, *places)
            features.add_scores(classifier.local, box, scores)
            found = np.empty(size, np.int32)
            kernel.highest(scores, np.empty(size[1], np.float32), found)
            labels[box] = found
            some = scores[:, ::CONFIDENCE_STEP, ::CONFIDENCE_STEP]
            chances = softmax(some.reshape(len(some), -1).T).max(1)
            confidence[_sparse(box)] = chances.reshape(some.shape[1:])

        cuts = (
            [
                slice(start, min(start + side, span.stop))
                for start in range(span.start, span.stop, side)
            ]
            for span, side in zip(tile.core, _BLOCK, strict=True)
        )
        thread_map(label_block, list(product(*cuts)), threads)
        return labels[tile.core].copy(), confidence[_sparse(tile.core)]

    cores = core_count(jobs)
    strip_rows = (
        max(1, _STRIP_PIXELS // (scene.picture.size[1] * CONFIDENCE_STEP)) * CONFIDENCE_STEP
    )
    for row in scene.rows_of_tiles():
        at_once = min(cores, len(row), _STREAMED_TILES if scene.picture.strip_rows else cores)
        with single_threaded_blas():
            parts = thread_map(partial(label_tile, cores // at_once), row, at_once)
        # Labels take four bytes a pixel from here on, so a wide row of tiles leaves in strips.
        height = len(parts[0][0])
        for rows in spans(height, height if scene.is_one_tile else strip_rows):
            yield LabelledStrip(
                np.hstack([tile.pixels[tile.core][rows] for tile in row]),
                np.hstack([labels[rows] for labels, _ in parts], dtype=np.int32),
                np.hstack([confidence[_sparse((rows,))] for _, confidence in parts]),
            )
        del parts


def _sparse(box: tuple[slice, ...]) -> tuple[slice, ...]:
    step = CONFIDENCE_STEP
    return tuple(slice(span.start // step, -(-span.stop // step)) for span in box)
