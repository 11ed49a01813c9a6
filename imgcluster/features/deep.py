"""What a pretrained network sees in each patch of a picture, in overlapping tiles if need be."""

import math
from collections.abc import Callable, Iterator
from dataclasses import field
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgcluster.blas import single_threaded_blas
from imgcluster.classifier import LEAST_PATCH_SIDE, TOKEN_SIZE, Floats
from imgcluster.features.dinov2 import PATCH, WIDTH, forward
from imgcluster.features.grids import interpolated
from imgcluster.frozen import frozen
from imgcluster.types import Rows

LAYERS = (6, 9, 12)  # Earlier ones know textures, and later ones things.
_MOST_AT_ONCE = 1600  # patches; the cost of attention grows with their square
_TILE = 37  # patches a side, as the network was trained
_OVERLAP = 9
_MOST_KEPT_TILES = 12  # 6 MB each
_WHOLE_PICTURE_PATCHES = 900

Box = tuple[slice, slice]


def patch_side(size: tuple[int, int], patches: int) -> float:
    """Return the side in pixels at which a picture has about this many patches."""
    return max(math.sqrt(math.prod(size) / patches), LEAST_PATCH_SIDE)


def _feathered(length: int, side: int) -> list[tuple[slice, Floats]]:
    """Cover a length with spans, whose weights fade across each overlap and add up to 1."""
    side = min(side, length)
    count = 1 if side == length else math.ceil((length - _OVERLAP) / (side - _OVERLAP))
    spans = [
        slice(start, start + side) for start in np.linspace(0, length - side, count, dtype=int)
    ]
    bump = np.minimum(np.arange(side) + 0.5, np.arange(side)[::-1] + 0.5).astype(np.float32) ** 2
    total = np.zeros(length, np.float32)
    for span in spans:
        total[span] += bump
    return [(span, bump / total[span]) for span in spans]


@frozen()
class DeepFeatures:
    """A grid of tokens of about unit length, which covers a picture evenly.

    Tiles are computed when first needed, and kept unless there are many.
    """

    pixels: Rows  # (h, w, 3) uint8
    side: float  # of a patch, in pixels
    _kept: dict[tuple[int, int], Floats] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = (max(1, round(length / self.side)) for length in self.pixels.shape[:2])
        return rows, columns

    def places(self, pixels: NDArray[np.intp], axis: int) -> NDArray[np.float64]:
        """Return where rows (axis 0) or columns (axis 1) of pixels lie on the grid."""
        return (pixels + 0.5) * (self.shape[axis] / self.pixels.shape[axis]) - 0.5

    def grid(self, jobs: int | None, coefficients: Floats | None = None) -> Floats:
        """Return (rows, columns, TOKEN_SIZE) tokens, or their products with (k, TOKEN_SIZE)."""
        depth = TOKEN_SIZE if coefficients is None else len(coefficients)
        out = np.zeros((*self.shape, depth), np.float32)
        for box, weights in self._tiles():
            tokens = self._tokens(box, jobs)
            if coefficients is not None:
                tokens = np.tensordot(tokens, coefficients.T, 1)
            out[box] += weights[..., None] * tokens
        return out

    def at(self, rows: NDArray[np.intp], columns: NDArray[np.intp], jobs: int | None) -> Floats:
        """Return the (n, TOKEN_SIZE) tokens of some patches, from only the tiles that hold them."""
        out = np.zeros((len(rows), TOKEN_SIZE), np.float32)
        for box, weights in self._tiles():
            down, across = rows - box[0].start, columns - box[1].start
            inside = (down >= 0) & (across >= 0) & (rows < box[0].stop) & (columns < box[1].stop)
            if inside.any():
                cells = down[inside], across[inside]
                out[inside] += weights[cells][:, None] * self._tokens(box, jobs)[cells]
        return out

    def _tiles(self) -> Iterator[tuple[Box, Floats]]:
        side = _MOST_AT_ONCE if math.prod(self.shape) <= _MOST_AT_ONCE else _TILE
        for (rows, down), (columns, across) in product(*(_feathered(n, side) for n in self.shape)):
            yield (rows, columns), np.outer(down, across)

    def _tokens(self, box: Box, jobs: int | None) -> Floats:
        corner = box[0].start, box[1].start
        if corner in self._kept:
            return self._kept[corner]
        with single_threaded_blas():
            tokens = forward(self._resized(box), LAYERS, jobs)
        tokens /= np.linalg.norm(tokens, axis=3, keepdims=True) * len(LAYERS) ** 0.5
        tokens = tokens.reshape(*tokens.shape[:2], TOKEN_SIZE)
        if len(self._kept) < _MOST_KEPT_TILES:
            self._kept[corner] = tokens
        return tokens

    def _resized(self, box: Box) -> NDArray[np.uint8]:
        (top, bottom), (left, right) = (
            (span.start * length / count, span.stop * length / count)
            for span, length, count in zip(box, self.pixels.shape, self.shape, strict=False)
        )
        rows = self.pixels[int(top) : math.ceil(bottom)]
        crop = Image.fromarray(rows[:, int(left) : math.ceil(right)])
        size = (box[1].stop - box[1].start) * PATCH, (box[0].stop - box[0].start) * PATCH
        area = left % 1, top % 1, right - int(left), bottom - int(top)
        return np.asarray(crop.resize(size, Image.Resampling.BICUBIC, area))


def whole_picture_tokens(
    pixels: NDArray[np.uint8], jobs: int | None
) -> Callable[[NDArray[np.float64]], Floats]:
    """Return a function from (n, 2) shares of the height and width to (n, layers, WIDTH) tokens.

    The network sees the whole picture at once, whatever its size, and only when first asked.
    """
    deep = DeepFeatures(pixels, patch_side((len(pixels), pixels.shape[1]), _WHOLE_PICTURE_PATCHES))

    def tokens_at(places: NDArray[np.float64]) -> Floats:
        tokens = interpolated(deep.grid(jobs), *(places * deep.shape - 0.5).T)
        return tokens.reshape(len(places), len(LAYERS), WIDTH)

    return tokens_at
