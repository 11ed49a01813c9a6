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
_THREADED_PIXELS = 1 << 20  # Below these, starting a thread costs more than it saves.
_THREADED_COLORS = 1 << 16


class ColorIndex:
    """The distinct RGB values of (n, 3 or 4) pixels. Finding them needs no palette yet."""

    def __init__(self, pixels: NDArray[np.uint8], jobs: int | None) -> None:
        self._table, self._jobs = np.zeros(1 << 24, np.uint8), jobs

        def mark(part: slice) -> NDArray[np.uint8]:
            pages = np.zeros(len(self._table) // kernel.PAGE_COLORS, np.uint8)
            kernel.mark(pixels[part], self._table, pages)
            return pages

        pages = np.any(thread_map(mark, chunks(len(pixels), scale=4), jobs), axis=0)
        used = np.flatnonzero(pages).astype(np.int32)

        def listed(part: slice) -> NDArray[np.uint8]:
            colors = np.empty((min(len(used[part]) * kernel.PAGE_COLORS, len(pixels)), 3), np.uint8)
            return colors[: kernel.marked(self._table, used[part], colors)].copy()

        groups = thread_map(
            listed, spans(len(used), _PAGES_A_TASK), jobs if len(pixels) > _THREADED_PIXELS else 1
        )
        self._groups = [colors[part] for colors in groups for part in chunks(len(colors))]

    def table(self, label: Labeller, k: int) -> Labeller:
        """Return a fast equal of ``label``, good until this is called again."""
        labels = self._table if k <= 256 else np.zeros(len(self._table), np.uint16)

        def fill(colors: NDArray[np.uint8]) -> None:
            kernel.store(colors, label(colors).astype(labels.dtype, copy=False), labels)

        thread_map(
            fill, self._groups, self._jobs if sum(map(len, self._groups)) > _THREADED_COLORS else 1
        )

        def look_up(chunk: NDArray[np.uint8]) -> NDArray[Any]:
            out = np.empty(len(chunk), labels.dtype)
            kernel.look_up(chunk, labels, out)
            return out

        return look_up


def level_table(dtype: np.dtype[Any], label: Labeller) -> Labeller:
    """Return a fast equal of ``label`` for pixels whose one band is uint8 or uint16."""
    labels = label(np.arange(np.iinfo(dtype).max + 1, dtype=dtype)[:, None])[:, None]
    return lambda pixels: take_rows(labels, pixels[:, 0])[:, 0]
