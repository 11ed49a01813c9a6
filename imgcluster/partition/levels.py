"""One picture at several sizes. Segments are found small, then sharpened at each larger size."""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import to_space
from imgcluster.frozen import frozen
from imgcluster.kernels import borders, superpixels
from imgcluster.parallel import chunks, spans, thread_map
from imgcluster.partition.graph import Labels
from imgcluster.rasters import is_small, row_chunks
from imgcluster.types import LazyRows, Rows

# Lightness, then two axes of colour, each on about CIELAB's scale.
_OPPONENTS = {
    "lab": np.eye(3),
    "oklab": np.diag([1.25, 3.5, 3.5]),
    "rgb": np.array([[1, 1, 1], [1.22, -1.22, 0], [0.71, 0.71, -1.42]]) * (100 / 255 / 3),
}
_STRIP_PIXELS = 1 << 20  # Borders are refined in strips, whose size has a slight effect on them.


@lru_cache(8)  # A run of thumbnails repeats its sizes.
def _edges(length: int, parts: int) -> NDArray[np.int64]:
    return np.arange(parts + 1, dtype=np.int64) * length // parts


@lru_cache(8)
def _boxes(length: int, parts: int) -> NDArray[np.intp]:
    """Return the box that each place lies in."""
    return np.repeat(np.arange(parts), np.diff(_edges(length, parts)))


def _any_between(
    flags: NDArray[np.bool_], tops: NDArray[np.int64], lefts: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Flag the boxes that hold a flag. They are so small that ``reduceat`` would be slow."""
    for axis, edges in enumerate([tops, lefts]):
        places = (np.minimum(edges[:-1] + n, edges[1:] - 1) for n in range(np.diff(edges).max()))
        flags = np.logical_or.reduce([flags.take(each, axis) for each in places])
    return flags


@frozen()
class Level:
    """A large one is read in strips, and may make them only when asked."""

    pixels: Rows  # (h, w, 3 or 4) uint8; alpha is not read
    valid: Rows | None  # (h, w) bool; None: all

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @cached_property
    def area(self) -> int:
        """The number of valid pixels."""
        if self.valid is None:
            return math.prod(self.size)
        return sum(int(np.count_nonzero(self.valid[rows])) for rows in row_chunks(self.valid))

    def shrunk(self, factor: float, jobs: int | None = 1) -> "Level":
        """Average boxes about ``factor`` pixels a side; one valid pixel makes its box valid."""
        height, width = size = tuple(max(1, round(length / factor)) for length in self.size)
        tops, lefts = _edges(self.size[0], height), _edges(self.size[1], width)
        step = math.ceil(self.size[1] * self.size[0] / height)  # the pixels behind each row

        def averaged(rows: slice, jobs: int | None = 1) -> tuple[NDArray[Any], NDArray[np.bool_]]:
            count, edges = rows.stop - rows.start, tops[rows.start :]
            pixels, valid = (
                np.empty((count, width, 3), np.uint8),
                np.empty((count, width), np.uint8),
            )

            def fill(part: slice) -> None:
                source = slice(edges[part.start], edges[part.stop])
                given = np.empty((0, 0), bool) if self.valid is None else self.valid[source]
                totals = np.empty((2, math.prod(self.pixels.shape[1:])), np.uint32)
                boxes = edges[part.start : part.stop + 1] - source.start, lefts
                outs = totals, pixels[part], valid[part]
                borders.shrink(self.pixels[source], given.view(np.uint8), *boxes, *outs)

            thread_map(fill, chunks(count, step, 4), jobs)
            return pixels, valid.view(bool)

        if is_small(size):
            pixels, valid = averaged(slice(0, height), jobs)
            return Level(pixels, None if self.valid is None else valid)

        def any_valid(rows: slice) -> NDArray[np.bool_]:
            assert self.valid is not None
            edges = tops[rows.start : rows.stop + 1]
            return _any_between(self.valid[edges[0] : edges[-1]], edges - edges[0], lefts)

        return Level(
            LazyRows((*size, 3), np.dtype(np.uint8), lambda rows: averaged(rows)[0]),
            None if self.valid is None else LazyRows(size, np.dtype(bool), any_valid),
        )

    def enlarged(self, labels: Labels, out: Labels | None = None) -> Labels:
        """Return the labels of a `shrunk` level at this one's size.

        They may lie at the start of ``out`` itself, which is therefore filled from the bottom.
        """
        down, across = map(_boxes, self.size, labels.shape)
        out = np.empty(self.size, np.int32) if out is None else out
        for rows in reversed(chunks(*self.size)):
            first = down[rows.start]
            wide = labels[first : down[rows.stop - 1] + 1].take(across, axis=1)
            wide.take(down[rows] - first, 0, out[rows], "clip")  # The default mode would buffer.
        return self.masked(out)

    def masked(self, labels: Labels) -> Labels:
        if self.valid is not None:
            for rows in row_chunks(self.valid):
                np.copyto(labels[rows], -1, where=~self.valid[rows])
        return labels

    def planes(self, space: str) -> NDArray[np.float32]:
        """Return (3, h, w) lightness and colour. Invalid pixels take the mean of the rest."""
        points = to_space(self.pixels[:].reshape(-1, self.pixels.shape[2]), space, "F")
        planes = np.ascontiguousarray(points.T)
        if space != "lab":
            planes = np.einsum("ij,jn->in", _OPPONENTS[space].astype(np.float32), planes)
        if self.valid is not None:
            valid = self.valid[:].reshape(-1)
            planes = np.where(valid, planes, planes.compress(valid, 1).mean(1, keepdims=True))
        return planes.reshape(3, *self.size)


def pyramid(full: Level, area: float, jobs: int | None) -> list[Level]:
    """Return levels from the full one down to about ``area`` valid pixels, by halves."""
    # A small mask does not call for working on all of a large picture.
    factor = math.sqrt(max(full.area, math.prod(full.size) / 16) / area)
    levels = [full]
    if factor > 1.1:
        halvings = max(0, math.ceil(math.log2(factor / 2.5)))
        for halving in range(halvings, -1, -1):
            # Halving a level that is not held would take making it first.
            if halving < halvings and is_small(levels[-1].size):
                levels.append(levels[-1].shrunk(2, jobs))
            else:
                levels.append(full.shrunk(factor / 2**halving, jobs))
    return levels


def moments(planes: NDArray[np.float32], labels: Labels, count: int) -> NDArray[np.float64]:
    """Return (count, 9) sums over each label: 1, x, y, the colours, and their squares."""
    sums, width = np.zeros((count + 1, 9)), labels.shape[1]
    scratch = np.zeros((6, width), np.float32), np.zeros((2, width + 1), np.int32)
    superpixels.moments(planes, labels, *scratch, sums)
    return sums[1:]


def color_models(sums: NDArray[np.float64], noise: Any, tolerance: float) -> NDArray[np.float32]:
    """Return a Gaussian for each piece, with ``noise`` added to its variances.

    ``tolerance`` scales a penalty on variance, without which a varied piece would claim any pixel.
    """
    by_column = np.ascontiguousarray(sums.T)
    models = np.empty((8, len(sums)), np.float32)
    models[7] = sizes = np.maximum(by_column[0], 1)
    averages = by_column[3:] / sizes
    models[:3] = means = averages[:3]
    variances = np.maximum(averages[3:] - means * means, 0) + np.reshape(noise, (-1, 1))
    models[3] = tolerance * np.log(variances[0] * variances[1] * variances[2])
    models[4:7] = 1 / variances
    return np.ascontiguousarray(models.T)


def refine(
    colors: Rows,
    pieces: Labels,
    owners: NDArray[Any] | None,
    models: NDArray[np.float32],
    smoothness: float,
    sweeps: int,
    jobs: int | None = 1,
) -> None:
    """Move the borders between ``owners`` of pieces to the edges in (h, w, 3) colours, in place.

    Without ``owners``, each piece is its own.
    """
    height, width = pieces.shape
    strips = spans(height, max(1, _STRIP_PIXELS // width))
    table = np.empty(0, np.int32) if owners is None else np.append(-1, owners).astype(np.int32)

    def refine_strip(rows: slice) -> None:
        due = np.empty((rows.stop - rows.start + 2, width + 2), np.uint8)
        settings = table, models, smoothness, sweeps
        borders.refine(
            colors[rows], pieces, rows.start, *settings, due, np.empty(width + 1, np.int32)
        )

    for apart in (strips[::2], strips[1::2]):  # A strip reads the rows on either side of it.
        thread_map(refine_strip, apart, jobs)


def sharpened(
    levels: list[Level],
    pieces: Labels,
    owners: NDArray[Any],
    jobs: int | None,
) -> Labels:
    """Carry the pieces of the smallest level up to the full one, all in the result's memory."""
    if len(levels) == 1:
        return pieces
    planes = np.moveaxis(levels[-1].pixels[:], 2, 0).astype(np.float32, order="C")
    models = color_models(moments(planes, pieces, len(owners)), noise=60, tolerance=1)
    out = np.empty(math.prod(levels[0].size), np.int32)
    for level in levels[-2::-1]:
        pieces = level.enlarged(pieces, out[: math.prod(level.size)].reshape(level.size))
        refine(level.pixels, pieces, owners, models, smoothness=0.35, sweeps=3, jobs=jobs)
    return pieces
