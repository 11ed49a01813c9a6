"""Indexed files, whose pixels are positions in a colour table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import OPAQUE, take_rows, with_alpha, without_needless_alpha
from imgcluster.types import LazyRows, Rows


def color_table(colors: bytes | memoryview, alphas: bytes = b"") -> NDArray[np.uint8]:
    """Return packed RGB as (n, 4) RGBA. Entries past the end of ``alphas`` are opaque."""
    table = with_alpha(np.frombuffer(colors, np.uint8, len(colors) // 3 * 3).reshape(-1, 3))
    table[: len(alphas), 3] = np.frombuffer(alphas[: len(table)], np.uint8)
    return table


def padded(table: NDArray[np.uint8], length: int) -> NDArray[np.uint8]:
    """Fill a short table with opaque black, which browsers show for an index past its end."""
    return np.vstack([table[:length], np.tile(OPAQUE, (max(0, length - len(table)), 1))])


def unpacked_indices(rows: NDArray[np.uint8], bits: int, width: int) -> NDArray[Any]:
    """Return (h, w, 1) indices from rows that pack them at 1, 2, 4 or 8 bits, leftmost highest."""
    if bits == 8:
        return rows[..., None]
    shifts = np.arange(8 - bits, -1, -bits, dtype=np.uint8)
    indices_in_byte = np.arange(256, dtype=np.uint8)[:, None] >> shifts & ((1 << bits) - 1)
    return take_rows(indices_in_byte, rows).reshape(len(rows), -1, 1)[:, :width]


def is_gray_scale(table: NDArray[np.uint8], format: str | None) -> bool:
    """Say whether the table stands for grey levels, which BMP and GIF can store in no other way."""
    if format not in ("bmp", "gif") or table[:, 3].min() < 255:
        return False
    is_bilevel = format == "bmp" and len(table) == 2
    levels = np.array([0, 255]) if is_bilevel else np.arange(len(table))
    return bool((table[:, :3] == levels[:, None]).all())


def looked_up(indices: Rows, table: NDArray[np.uint8], is_gray: bool) -> LazyRows:
    """Return the colours of (h, w, 1) indices: grey, RGB, or RGBA if any entry is not opaque."""
    colors = padded(table, 1 << 8 * indices.dtype.itemsize)
    colors = colors[:, :1].copy() if is_gray else without_needless_alpha(colors)

    def read(rows: slice) -> NDArray[Any]:
        if is_gray and len(table) == 256:  # Each index is its own level.
            return indices[rows]
        return take_rows(colors, indices[rows][..., 0])

    return LazyRows((*indices.shape[:2], colors.shape[1]), colors.dtype, read)
