"""What the strokes on one scene have to teach: a bounded sample of features, with their labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.classifier import Channels, Floats
from imgcluster.cluster.supervised import balanced_draw
from imgcluster.features.display import visible
from imgcluster.features.taught.scene import Scene
from imgcluster.frozen import frozen
from imgcluster.runs import encode_runs, find_pieces

_UNMARKED_POINTS = 2000
_CELL = 32  # pixels a side, in a collage
_CELLS_A_SIDE = 12
_BORDERING_POINTS = 2500


@frozen()
class Lesson:
    points: Floats  # (n, d), of marked pixels
    labels: NDArray[np.int32]  # (n,)
    strokes: NDArray[np.int32]  # (n,), the connected stroke that each lies on
    # (m, d): some of the same pixels, as they look in a `_collage`; and (m,) which those are
    bordering: Floats
    bordering_rows: NDArray[np.intp]
    values: NDArray[Any]  # (n, bands), as stored
    unmarked: Floats  # (m, d), of pixels anywhere, which show how common each class is
    kinds: NDArray[np.intp]  # as in `Neighborhoods`
    levels: NDArray[np.intp]
    tokens: Floats  # (p, d), of the patches under the strokes; none without deep features
    patches: NDArray[np.intp]  # (n,), each marked pixel's row of those


def stroke_numbers(lessons: Sequence[Lesson]) -> NDArray[np.int64]:
    """Return a number for each marked pixel's stroke, with its picture's in the upper 32 bits."""
    pictures = np.repeat(np.arange(len(lessons)), [len(each.labels) for each in lessons])
    return np.asarray(pictures << 32 | np.concatenate([each.strokes for each in lessons]))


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


def _collage(
    pixels: NDArray[Any],
    places: NDArray[np.intp],
    labels: NDArray[np.int32],
    rng: "np.random.Generator",
) -> tuple[NDArray[Any], NDArray[np.intp], NDArray[np.intp]]:
    """Tile the surroundings of some of the (2, n) marked pixels at random, as in CutMix.

    People draw well inside things, so strokes alone never show how a class looks beside another;
    its edges would pass for a third, textured class. Returns the collage, the (2, m) marked pixels
    in it, and which of the n each one is.
    """
    size = np.minimum(pixels.shape[:2], _CELL)
    anchors = places[:, balanced_draw(labels, _CELLS_A_SIDE**2, rng)].T
    corners = np.clip(anchors - rng.integers(size, size=anchors.shape), 0, pixels.shape[:2] - size)
    cells = np.array([pixels[y : y + size[0], x : x + size[1]] for y, x in corners])
    grid = cells.reshape(_CELLS_A_SIDE, _CELLS_A_SIDE, *cells.shape[1:])
    collage = grid.swapaxes(1, 2).reshape(*(_CELLS_A_SIDE * size), -1)
    down, across = (axis - starts[:, None] for axis, starts in zip(places, corners.T, strict=True))
    cell, point = np.nonzero((down >= 0) & (down < size[0]) & (across >= 0) & (across < size[1]))
    some = rng.permutation(len(cell))[:_BORDERING_POINTS]
    cell, point = cell[some], point[some]
    origins = np.divmod(cell, _CELLS_A_SIDE) * size[:, None]
    return collage, origins + np.array([down[cell, point], across[cell, point]]), point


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
    labels = marks[rows, columns].astype(np.int32) - 1
    found, points, values, bordering, bordering_rows = [], [], [], [], []
    taken = 0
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
        if len(own := chosen[is_marked[chosen]]):
            collage, at, which = _collage(tile.pixels, local[:, own], labels[own], rng)
            bordering.append(scene.describe(collage, channels).at(*at))
            bordering_rows.append(taken + which)
            taken += len(own)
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
        labels[order],
        strokes[order],
        np.concatenate([pooled[:0], *bordering]),
        np.concatenate([order[:0], *bordering_rows]),
        np.concatenate(values)[is_marked],
        pooled[~is_marked],
        features.kinds,
        features.levels,
        tokens,
        patches,
    )
