"""PNG's image data at its smallest: the filter that suits the rows, and the best of libdeflate."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import predictors
from imgcluster.types import Rows
from imgcluster.write.compress import compressed_rows

# None, Sub, Up, Average, Paeth, and two ways for each row to choose.
_ALL_FILTERS, SIMPLE_FILTERS = range(7), range(3)
# libdeflate's levels, from benchmarks/shrink.py: for rows that compress to over this share of their
# size, the usual level and the patient one. From 10 up it searches for the best parse, which saves
# a photo 6% for half as much time again. Flat graphics gain the most.
_LEVELS = ((0.18, 7, 10), (0.08, 10, 12), (0, 11, 12))
_SMALL_BYTES, _LARGE_BYTES = 1 << 16, 1 << 22
_SMALL_LEVEL, _LARGE_LEVEL = 12, 10
_QUICK_LEVEL, _SEARCHING_LEVEL = 6, 10  # The first takes a twentieth of the time.
FAST_LEVEL_EXCESS = 1.5  # A fast level gives up to this many times the bytes.
_TRIAL_LEVEL, _TRIAL_ROWS, _TRIAL_BYTES = 3, 6, 1 << 20
_TRIAL_SHARE, _PATIENT_SHARE = 1 / 16, 1 / 4  # of the rows


def _after_row_above(rows: Rows, part: slice) -> NDArray[np.uint8]:
    if part.start:
        return np.ascontiguousarray(rows[part.start - 1 : part.stop])
    return np.concatenate([np.zeros((1, rows.shape[1]), np.uint8), rows[part]])


def _filtered(rows: NDArray[np.uint8], step: int, kind: int) -> NDArray[np.uint8]:
    """Filter all rows but the first."""
    lines = np.empty((len(rows) - 1, 1 + rows.shape[1]), np.uint8)
    predictors.filter_rows(rows, step, kind, lines)
    return lines


class Trial(NamedTuple):
    size: int  # about how many bytes the rows take
    filter: int


def filters_for(is_indexed: bool, is_patient: bool = False) -> range:
    """Indices seldom gain from a filter, and short bands would suggest that they do."""
    if not is_indexed:
        return _ALL_FILTERS
    return SIMPLE_FILTERS if is_patient else range(1)


def best_filter(rows: Rows, step: int, filters: range, is_patient: bool = False) -> Trial:
    """Try the filters on bands of (h, bytes) rows, whose pixels take ``step`` bytes."""
    height, row_bytes = rows.shape
    share = _PATIENT_SHARE if is_patient else _TRIAL_SHARE
    wanted = min(max(int(share * height * row_bytes), _SMALL_BYTES), _TRIAL_BYTES)
    # Some pictures repeat only over many rows, which takes taller bands to see.
    band_rows = 4 * _TRIAL_ROWS if is_patient else _TRIAL_ROWS
    count = max(1, wanted // (band_rows * row_bytes))
    tops = (int((band + 0.5) * max(height - band_rows, 0) / count) for band in range(count))
    bands = [slice(top, top + band_rows) for top in tops]
    if height * row_bytes <= wanted:
        bands = [slice(0, height)]
    parts = [_after_row_above(rows, band) for band in bands]

    def size(kind: int) -> int:
        lines = np.concatenate([_filtered(part, step, kind) for part in parts])
        packed = bytes(imagecodecs.deflate_encode(lines.tobytes(), _TRIAL_LEVEL))
        return len(packed) * height // len(lines)

    return min(Trial(size(kind), kind) for kind in filters)


def compress_thoroughly(
    rows: Rows,
    step: int,
    trial: Trial,
    jobs: int | None,
    is_patient: bool = False,
    most: float = math.inf,
) -> Iterator[bytes]:
    """Filter and compress the rows; if it ``is_patient``, take some times as long for a few %.

    Raises `TooLargeError` if they take over ``most`` bytes.
    """
    size = rows.shape[0] * rows.shape[1]
    usual, patient = next(levels for share, *levels in _LEVELS if trial.size >= share * size)
    level = patient if is_patient else usual
    if size <= _SMALL_BYTES:
        level = _SMALL_LEVEL
    elif size > _LARGE_BYTES:
        level = min(level, _LARGE_LEVEL)

    def lines(part: slice) -> NDArray[np.uint8]:
        return _filtered(_after_row_above(rows, part), step, trial.filter)

    whole = lines, rows.shape[0], 1 + rows.shape[1]
    if most < math.inf and level >= _SEARCHING_LEVEL:  # A trial's bands can miss most of a page.
        for _ in compressed_rows(*whole, _QUICK_LEVEL, jobs, FAST_LEVEL_EXCESS * most):
            pass
    return compressed_rows(*whole, level, jobs, most)
