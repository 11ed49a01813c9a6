"""One picture at several sizes. Segments are found small, then sharpened at each larger size."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import to_space
from imgcluster.frozen import frozen
from imgcluster.kernels import borders, superpixels
from imgcluster.parallel import chunks, thread_map
from imgcluster.partition.graph import Labels

# Lightness, then two axes of colour, each on about CIELAB's scale.
_OPPONENTS = {
    "lab": np.eye(3),
    "oklab": np.diag([1.25, 3.5, 3.5]),
    "rgb": np.array([[1, 1, 1], [1.22, -1.22, 0], [0.71, 0.71, -1.42]]) * (100 / 255 / 3),
}


def _edges(length: int, parts: int) -> NDArray[np.int64]:
    return np.arange(parts + 1, dtype=np.int64) * length // parts


@frozen()
class Level:
    pixels: NDArray[np.uint8]  # (h, w, 3 or 4); alpha is not read
    valid: NDArray[np.bool_] | None  # None: all

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def area(self) -> int:
        """The number of valid pixels."""
        return math.prod(self.size) if self.valid is None else int(np.count_nonzero(self.valid))

    def shrunk(self, factor: float, jobs: int | None = 1) -> "Level":
        """Average boxes about ``factor`` pixels a side; one valid pixel makes its box valid."""
        height, width = (max(1, round(length / factor)) for length in self.size)
        pixels, valid = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.uint8)
        tops, lefts = _edges(self.size[0], height), _edges(self.size[1], width)
        given = np.empty((0, 0), np.uint8) if self.valid is None else self.valid.view(np.uint8)

        def fill(rows: slice) -> None:
            totals = np.empty((2, self.pixels[0].size), np.uint32)
            boxes = tops[rows.start : rows.stop + 1], lefts
            borders.shrink(self.pixels, given, *boxes, totals, pixels[rows], valid[rows])

        thread_map(fill, chunks(height, width), jobs)
        return Level(pixels, None if self.valid is None else valid.view(bool))

    def enlarged(self, labels: Labels) -> Labels:
        """Return the labels of a `shrunk` level at this one's size."""
        down, across = (
            np.repeat(np.arange(parts, dtype=np.int32), np.diff(_edges(length, parts)))
            for length, parts in zip(self.size, labels.shape, strict=True)
        )
        out = np.empty(self.size, np.int32)
        for rows in chunks(*self.size):
            first = down[rows.start]
            wide = labels[first : down[rows.stop - 1] + 1].take(across, axis=1)
            wide.take(down[rows] - first, 0, out[rows], "clip")  # The default mode would buffer.
        return self.masked(out)

    def masked(self, labels: Labels) -> Labels:
        if self.valid is not None:
            np.copyto(labels, -1, where=~self.valid)
        return labels

    def planes(self, space: str) -> NDArray[np.float32]:
        """Return (3, h, w) lightness and colour. Invalid pixels take the mean of the rest."""
        points = to_space(self.pixels.reshape(-1, self.pixels.shape[2]), space, "F")
        planes = np.ascontiguousarray(points.T)
        if space != "lab":
            planes = np.einsum("ij,jn->in", _OPPONENTS[space].astype(np.float32), planes)
        if self.valid is not None:
            valid = self.valid.reshape(-1)
            planes[:, ~valid] = planes[:, valid].mean(1, keepdims=True)
        return planes.reshape(3, *self.size)


def pyramid(full: Level, area: float, jobs: int | None) -> list[Level]:
    """Return levels from the full one down to about ``area`` valid pixels, by halves."""
    # A small mask does not call for working on all of a large picture.
    factor = math.sqrt(max(full.area, math.prod(full.size) / 16) / area)
    levels = [full]
    if factor > 1.1:
        halvings = max(0, math.ceil(math.log2(factor / 2.5)))
        levels.append(full.shrunk(factor / 2**halvings, jobs))
        for _ in range(halvings):
            levels.append(levels[-1].shrunk(2, jobs))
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
    models[:3] = means = by_column[3:6] / sizes
    variances = np.maximum(by_column[6:] / sizes - means**2, 0) + np.reshape(noise, (-1, 1))
    models[3] = tolerance * np.log(variances[0] * variances[1] * variances[2])
    models[4:7] = 1 / variances
    return np.ascontiguousarray(models.T)


def refine(
    colors: NDArray[Any],
    pieces: Labels,
    owners: NDArray[Any] | None,
    models: NDArray[np.float32],
    smoothness: float,
    sweeps: int,
) -> None:
    """Move the borders between ``owners`` of pieces to the edges in (h, w, 3) colours, in place.

    Without ``owners``, each piece is its own.
    """
    height, width = pieces.shape
    scratch = np.empty((height + 2, width + 2), np.uint8), np.empty(width + 1, np.int32)
    table = np.empty(0, np.int32) if owners is None else np.append(-1, owners).astype(np.int32)
    borders.refine(colors, pieces, table, models, smoothness, sweeps, *scratch)


def sharpened(levels: list[Level], pieces: Labels, owners: NDArray[Any]) -> Labels:
    """Carry the pieces of the smallest level up to the full one."""
    if len(levels) == 1:
        return pieces
    planes = np.moveaxis(levels[-1].pixels, 2, 0).astype(np.float32, order="C")
    models = color_models(moments(planes, pieces, len(owners)), noise=60, tolerance=1)
    for level in levels[-2::-1]:
        pieces = level.enlarged(pieces)
        refine(level.pixels, pieces, owners, models, smoothness=0.35, sweeps=3)
    return pieces
