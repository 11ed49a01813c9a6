"""The perceptual score behind ``quality``; docs/commands.md defines it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import measure
from imgcluster.parallel import CHUNK_PIXELS, spans, thread_map

_BLOCK = 8
_WORST_BLOCK_ALLOWANCE = 4.0  # The worst block may be this many times the typical error.
_ERROR_AT_37 = 7.0  # Oklab error, with white at 100, that scores 100 / e.


def quality_score(
    pixels: NDArray[np.uint8],
    indices: NDArray[Any],
    colors: NDArray[np.uint8],
    to_oklab: Callable[[NDArray[np.uint8]], NDArray[np.float32]],
    jobs: int | None,
) -> float:
    """Score an indexed picture from 0 to 100, which only an exact copy reaches."""
    height, width, channels = pixels.shape
    entries = to_oklab(colors)

    def sides(length: int) -> NDArray[Any]:
        return np.minimum(_BLOCK, length - np.arange(0, length, _BLOCK))

    def moments(rows: slice) -> tuple[float, float, float]:
        points = to_oklab(pixels[rows].reshape(-1, channels)).reshape(-1, width, entries.shape[1])
        areas = np.outer(sides(len(points)), sides(width))
        sums = np.zeros(areas.shape, np.float32)
        measure.add_block_errors(points, indices[rows], entries, sums)
        errors = sums / areas
        return (errors * areas).sum(), (errors**2 * areas).sum(), errors.max()

    parts = spans(height, _BLOCK * (CHUNK_PIXELS // (_BLOCK * width) + 1))
    totals, squares, peaks = np.array(thread_map(moments, parts, jobs)).T
    if not totals.sum():
        return 100.0
    # Blocks are weighted by their own error, so a flat, exact background does not raise the score.
    typical = math.sqrt(squares.sum() / totals.sum())
    error = max(typical, math.sqrt(peaks.max()) / _WORST_BLOCK_ALLOWANCE)
    return 100 * math.exp(-error / _ERROR_AT_37)
