"""PNG's image data at its smallest: the filter that suits the rows, and the best of libdeflate."""

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import predictors
from imgcluster.write.compress import compress_rows

# None, Sub, Up, Average, Paeth, and each row's own. Indices gain only from the first three.
_ALL_FILTERS, _INDEX_FILTERS = range(6), range(3)
# From benchmarks/shrink.py. Level 10 is libdeflate's fastest that searches for the best parse.
_LEVEL, _SMALL_LEVEL, _SMALL_BYTES = 10, 12, 1 << 16
_TRIAL_LEVEL, _TRIAL_ROWS, _TRIAL_SHARE, _TRIAL_BYTES = 3, 12, 16, 1 << 20


def _filtered(rows: NDArray[np.uint8], part: slice, step: int, kind: int) -> NDArray[np.uint8]:
    above = rows[part.start - 1 : part.start] if part.start else np.zeros_like(rows[:1])
    lines = np.empty((len(rows[part]), 1 + rows.shape[1]), np.uint8)
    predictors.filter_rows(np.concatenate([above, rows[part]]), step, kind, lines)
    return lines


def best_filter(rows: NDArray[np.uint8], step: int, is_indexed: bool) -> tuple[int, int]:
    """Return about how many bytes the rows take, and with which filter, from bands of them."""
    height, row_bytes = rows.shape
    wanted = min(max(rows.size // _TRIAL_SHARE, _SMALL_BYTES), _TRIAL_BYTES)
    count = max(1, wanted // (_TRIAL_ROWS * row_bytes))
    tops = (int((band + 0.5) * max(height - _TRIAL_ROWS, 0) / count) for band in range(count))
    bands = [slice(top, top + _TRIAL_ROWS) for top in tops]
    if rows.size <= wanted:
        bands = [slice(0, height)]

    def size(kind: int) -> int:
        lines = np.concatenate([_filtered(rows, band, step, kind) for band in bands])
        packed = bytes(imagecodecs.deflate_encode(lines.tobytes(), _TRIAL_LEVEL))
        return len(packed) * len(rows) // len(lines)

    return min((size(kind), kind) for kind in (_INDEX_FILTERS if is_indexed else _ALL_FILTERS))


def compress_thoroughly(rows: NDArray[np.uint8], step: int, kind: int, jobs: int | None) -> bytes:
    """Filter and compress (h, bytes) rows, whose pixels take ``step`` bytes."""
    level = _SMALL_LEVEL if rows.size <= _SMALL_BYTES else _LEVEL
    height, row_bytes = len(rows), 1 + rows.shape[1]
    return compress_rows(
        lambda part: _filtered(rows, part, step, kind), height, row_bytes, level, jobs
    )
