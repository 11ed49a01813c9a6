"""What the strokes on one scene have to teach: a bounded sample of features, with their labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.classifier import Channels, Floats
from imgcluster.features.display import visible
from imgcluster.features.taught.scene import Scene
from imgcluster.runs import encode_runs, find_pieces

_UNMARKED_POINTS = 2000


@dataclass(frozen=True, eq=False)
class Lesson:
    points: Floats  # (n, d), of marked pixels
    labels: NDArray[np.int32]  # (n,)
    strokes: NDArray[np.int32]  # (n,), the connected stroke that each lies on
    values: NDArray[Any]  # (n, bands), as stored
    unmarked: Floats  # (m, d), of pixels anywhere, which show how common each class is
    kinds: NDArray[np.intp]  # as in `Neighborhoods`
    levels: NDArray[np.intp]
    tokens: Floats  # (p, d), of the patches under the strokes; none without deep features
    patches: NDArray[np.intp]  # (n,), each marked pixel's row of those


def _drawn_pixels(
    marks: NDArray[np.uint8], most: int, rng: "np.random.Generator"
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.int32]]:
    """Return the row, column and stroke of up to ``most`` pixels of each class."""
    runs = encode_runs(marks)
    lengths, chosen, offsets = runs.lengths, [], []
    for value in np.unique(runs.labels[runs.labels > 0]):
        own = np.flatnonzero(runs.labels == value)
        ends = np.cumsum(lengths[own], dtype=np.int64)
        picks = np.sort(rng.choice(ends[-1], min(ends[-1], most), replace=False))
        places = np.searchsorted(ends, picks, side="right")
        chosen.append(own[places])
        offsets.append(picks - ends[places] + lengths[own[places]])
    run = np.concatenate(chosen)
    rows = np.searchsorted(runs.rows, run, side="right") - 1
    return rows, runs.starts[run] + np.concatenate(offsets), find_pieces(runs)[0][run]


def lesson(
    scene: Scene,
    marks: NDArray[np.uint8],
    channels: Channels,
    patch_side: float | None,
    most: int,
    seed: int,
    jobs: int | None,
) -> Lesson:
    """Sample up to ``most`` visible pixels of each class. In ``marks``, n is label n - 1."""
    rng = np.random.default_rng(seed)
    rows, columns, strokes = _drawn_pixels(marks, most, rng)
    places = np.hstack([[rows, columns], rng.integers(marks.shape, size=(_UNMARKED_POINTS, 2)).T])
    is_marked = np.arange(places.shape[1]) < len(rows)
    found, points, values = [], [], []
    for tile in (tile for row in scene.rows_of_tiles() for tile in row):
        local = places - np.array(tile.origin)[:, None]
        inside = np.ones(places.shape[1], bool)
        for axis, span in zip(local, tile.core, strict=True):
            inside &= (axis >= span.start) & (axis < span.stop)
        if not (inside & is_marked).any():
            continue
        chosen = np.flatnonzero(inside)
        if (shown := visible(scene.picture, tile.pixels[*local[:, chosen]])) is not None:
            chosen = chosen[shown]
        features = scene.neighborhoods(tile, channels)
        found.append(chosen)
        points.append(features.at(*local[:, chosen]))
        values.append(tile.pixels[*local[:, chosen], : scene.picture.bands])
    order, pooled = np.concatenate(found), np.concatenate(points)
    is_marked = is_marked[order]
    order = order[is_marked]
    rows, columns = places[:, order]
    tokens, patches = np.empty((0, 0), np.float32), np.zeros(len(order), np.intp)
    if patch_side:
        deep = scene.deep(patch_side)
        cells = [
            np.rint(deep.places(at, axis)).astype(np.intp)
            for axis, at in enumerate([rows, columns])
        ]
        used, patches = np.unique(np.ravel_multi_index(cells, deep.shape), return_inverse=True)
        tokens = deep.at(used // deep.shape[1], used % deep.shape[1], jobs)
    return Lesson(
        pooled[is_marked],
        marks[rows, columns].astype(np.int32) - 1,
        strokes[order],
        np.concatenate(values)[is_marked],
        pooled[~is_marked],
        features.kinds,
        features.levels,
        tokens,
        patches,
    )
