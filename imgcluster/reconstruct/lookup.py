"""Labelling pixels through a table, so that each distinct value is searched for only once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.kernels import colors as kernel
from imgcluster.parallel import chunks, spans, thread_map

Labeller = Callable[[NDArray[Any]], NDArray[Any]]

TABLE_PIXELS = 1 << 16  # Fewer pixels than this do not repay setting up a table.
_PAGES_A_TASK = 128


def color_table(pixels: NDArray[np.uint8], label: Labeller, k: int, jobs: int | None) -> Labeller:
    """Return a fast equal of ``label`` for the RGB values of these (n, 3 or 4) pixels."""
    table = np.zeros(1 << 24, np.uint8)

    def mark(part: slice) -> NDArray[np.uint8]:
        pages = np.zeros(len(table) // kernel.PAGE_COLORS, np.uint8)
        kernel.mark(pixels[part], table, pages)
        return pages

    pages = np.any(thread_map(mark, chunks(len(pixels), scale=2), jobs), axis=0)
    used = np.flatnonzero(pages).astype(np.int32)
    labels = table if k <= 256 else np.zeros(len(table), np.uint16)

    def fill(part: slice) -> None:
        room = min(len(used[part]) * kernel.PAGE_COLORS, len(pixels)) + 1
        places, colors = np.empty(room, np.int32), np.empty((room, 3), np.uint8)
        found = kernel.marked(table, used[part], places, colors)
        labels[places[:found]] = label(colors[:found])

    thread_map(fill, spans(len(used), _PAGES_A_TASK), jobs)

    def look_up(chunk: NDArray[np.uint8]) -> NDArray[Any]:
        out = np.empty(len(chunk), labels.dtype)
        kernel.look_up(chunk, labels, out)
        return out

    return look_up


def level_table(dtype: np.dtype[Any], label: Labeller) -> Labeller:
    """Return a fast equal of ``label`` for pixels whose one band is uint8 or uint16."""
    labels = label(np.arange(np.iinfo(dtype).max + 1, dtype=dtype)[:, None])[:, None]
    return lambda pixels: take_rows(labels, pixels[:, 0])[:, 0]
