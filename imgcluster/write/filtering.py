"""PNG's image data at its smallest: the filter that suits the rows, and the best of libdeflate."""

from typing import NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import predictors
from imgcluster.write.compress import compress_rows

# None, Sub, Up, Average, Paeth, and two ways for each row to choose.
_ALL_FILTERS, SIMPLE_FILTERS = range(7), range(3)
# libdeflate's levels, from benchmarks/shrink.py: for rows that compress to over this share of their
# size, the usual level and the patient one. From 10 up it searches for the best parse, which saves
# a photo 6% for half as much time again. Flat graphics gain the most.
_LEVELS = ((0.18, 7, 10), (0.08, 10, 12), (0, 11, 12))
_SMALL_BYTES, _LARGE_BYTES = 1 << 16, 1 << 22
_SMALL_LEVEL, _LARGE_LEVEL = 12, 10
_TRIAL_LEVEL, _TRIAL_ROWS, _TRIAL_BYTES = 3, 6, 1 << 20
_TRIAL_SHARE, _PATIENT_SHARE = 1 / 16, 1 / 4  # of the rows


def _filtered(rows: NDArray[np.uint8], part: slice, step: int, kind: int) -> NDArray[np.uint8]:
    above = rows[part.start - 1 : part.start] if part.start else np.zeros_like(rows[:1])
    lines = np.empty((len(rows[part]), 1 + rows.shape[1]), np.uint8)
    predictors.filter_rows(np.concatenate([above, rows[part]]), step, kind, lines)
    return lines


class Trial(NamedTuple):
    size: int  # about how many bytes the rows take
    filter: int


def filters_for(is_indexed: bool, is_patient: bool = False) -> range:
    """Indices seldom gain from a filter, and short bands would suggest that they do."""
    if not is_indexed:
        return _ALL_FILTERS
    return SIMPLE_FILTERS if is_patient else range(1)


def best_filter(
    rows: NDArray[np.uint8], step: int, filters: range, is_patient: bool = False
) -> Trial:
    """Try the filters on bands of (h, bytes) rows, whose pixels take ``step`` bytes."""
    height, row_bytes = rows.shape
    share = _PATIENT_SHARE if is_patient else _TRIAL_SHARE
    wanted = min(max(int(share * rows.size), _SMALL_BYTES), _TRIAL_BYTES)
    # Some pictures repeat only over many rows, which takes taller bands to see.
    band_rows = 4 * _TRIAL_ROWS if is_patient else _TRIAL_ROWS
    count = max(1, wanted // (band_rows * row_bytes))
    tops = (int((band + 0.5) * max(height - band_rows, 0) / count) for band in range(count))
    bands = [slice(top, top + band_rows) for top in tops]
    if rows.size <= wanted:
        bands = [slice(0, height)]

    def size(kind: int) -> int:
        lines = np.concatenate([_filtered(rows, band, step, kind) for band in bands])
        packed = bytes(imagecodecs.deflate_encode(lines.tobytes(), _TRIAL_LEVEL))
        return len(packed) * len(rows) // len(lines)

    return min(Trial(size(kind), kind) for kind in filters)


def compress_thoroughly(
    rows: NDArray[np.uint8], step: int, trial: Trial, jobs: int | None, is_patient: bool = False
) -> bytes:
    """Filter and compress the rows; if it ``is_patient``, take some times as long for a few %."""
    usual, patient = next(levels for share, *levels in _LEVELS if trial.size >= share * rows.size)
    level = patient if is_patient else usual
    if rows.size <= _SMALL_BYTES:
        level = _SMALL_LEVEL
    elif rows.size > _LARGE_BYTES:
        level = min(level, _LARGE_LEVEL)

    def lines(part: slice) -> NDArray[np.uint8]:
        return _filtered(rows, part, step, trial.filter)

    return compress_rows(lines, len(rows), 1 + rows.shape[1], level, jobs)
