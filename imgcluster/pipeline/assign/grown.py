"""Regions that grow from a picture's strokes."""

import zlib
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from imgcluster.blas import single_threaded_blas
from imgcluster.color import to_space
from imgcluster.features.taught.scene import scenes
from imgcluster.options.table import Options
from imgcluster.partition.cues import ColorClusterer
from imgcluster.partition.graph import Labels, mean_colors
from imgcluster.partition.growing import Terrain, grow, terrain
from imgcluster.partition.levels import Level
from imgcluster.pipeline.assign.tokens import token_source
from imgcluster.pipeline.strokes import Marks, check_classes, colors_note, own_marks
from imgcluster.rasters import row_chunks
from imgcluster.reconstruct.specks import absorb_specks, stuck_note
from imgcluster.types import Picture


def grown_labels(
    picture: Picture, full_level: Callable[[], Level], cluster: ColorClusterer, options: Options
) -> tuple[Labels, int, tuple[str, ...]]:
    """Return the labels, their count and notes. A label may be in several pieces, or in none."""
    assert options.examples
    name, marks, colors = own_marks(picture, options)
    k = max(int(marks.max()), len(colors))
    if not len(colors):  # Another picture of the run may be the one to use the last numbers.
        k = max(k, len(options.names))
    check_classes(name, _present(marks, k), colors)

    def make_terrain() -> Terrain:
        full = full_level()
        source = token_source(full, options)
        return terrain(full, options.space, cluster, source, options.seed, options.jobs)

    mask = None if options.mask is None else zlib.crc32(np.packbits(options.mask).data)
    key = options.space, options.standardize, options.features, options.seed, mask
    with single_threaded_blas():
        ground = next(scenes(picture)).kept("terrain", key, make_terrain)
        full = ground.levels[0]
        if full.valid is not None:
            marks = marks.copy()
            for rows in row_chunks(marks):
                marks[rows] *= full.valid[rows]
            check_classes(name, _present(marks, k), colors)
        labels = grow(ground, marks, options.jobs)
    # A run names the colours once, for all its files.
    notes = colors_note(colors, options.names) if options.examples.colors is None else ()
    if options.min_region > 1:
        points = to_space(mean_colors(full.pixels, labels, k)[1], options.space)
        notes += stuck_note(absorb_specks(labels, options.min_region, points), options.min_region)
    return labels, k, notes


def _present(marks: Marks, k: int) -> NDArray[np.bool_]:
    return np.bincount(marks[marks > 0], minlength=k + 1)[1:] > 0
