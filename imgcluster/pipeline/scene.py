"""Preparing an 8-bit picture for the quality score, and scoring versions of it."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import QUALITY_SPACE, take_rows
from imgcluster.features.colors import color_points
from imgcluster.reconstruct.quality import Loss, measure_loss
from imgcluster.reconstruct.visibility import Scene, analyze, points_of
from imgcluster.types import Picture, Rows

SAMPLE_PIXELS = 60 << 10  # what a search tries its settings on (benchmarks/shrink.py)


class Version(NamedTuple):
    """A picture as it will be written."""

    values: Rows  # (h, w) indices; without colours, (h, w, 3 or 4) pixels
    colors: NDArray[np.uint8] | None = None
    data: bytes | None = None  # the file, where the pixels came from decoding it


def scene_of(shown: Picture, jobs: int | None) -> Scene:
    to_points = partial(color_points, space=QUALITY_SPACE, width=shown.pixels.shape[2])
    return analyze(shown.pixels, to_points, jobs)


def loss_of(scene: Scene, version: Version, jobs: int | None) -> Loss:
    values = version.values
    if version.colors is None:
        return measure_loss(scene, lambda rows: points_of(values[rows], scene.to_points), jobs)
    entries = scene.to_points(version.colors)
    return measure_loss(scene, lambda rows: take_rows(entries, values[rows]), jobs)
