"""Labelling pixels through a table, so that each distinct value is searched for only once."""

import weakref
from collections import deque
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


# The last table and its used pages, kept for the next picture: allocating 16 MB afresh would take
# a third of a small photo's time.
_spare: deque[tuple[NDArray[np.uint8], NDArray[np.int32]]] = deque(maxlen=1)


def _blank_table() -> NDArray[np.uint8]:
    try:
        table, used = _spare.pop()
    except IndexError:
        return np.zeros(1 << 24, np.uint8)
    table.reshape(-1, kernel.PAGE_COLORS)[used] = 0
    return table


class ColorIndex:
    """The distinct RGB values of (n, 3 or 4) pixels. Finding them needs no palette yet."""

    def __init__(self, pixels: NDArray[np.uint8], jobs: int | None) -> None:
        self._table, self._jobs = _blank_table(), jobs

        def mark(part: slice) -> NDArray[np.uint8]:
            pages = np.zeros(len(self._table) // kernel.PAGE_COLORS, np.uint8)
            kernel.mark(pixels[part], self._table, pages)
            return pages

        pages = np.any(thread_map(mark, chunks(len(pixels), scale=4), jobs), axis=0)
        used = np.flatnonzero(pages).astype(np.int32)

        weakref.finalize(self, _spare.append, (self._table, used))

        def listed(part: slice) -> NDArray[np.uint8]:
            colors = np.empty((min(len(used[part]) * kernel.PAGE_COLORS, len(pixels)), 3), np.uint8)
            return colors[: kernel.marked(self._table, used[part], colors)].copy()

        groups = thread_map(
            listed, spans(len(used), _PAGES_A_TASK), jobs if len(pixels) > _THREADED_PIXELS else 1
        )
        self._groups = [colors[part] for colors in groups for part in chunks(len(colors))]

    def table(self, label: Labeller, k: int) -> Labeller:
        """Return a lookup that gives the results of ``label``, until this is called again."""
        self._labels = self._table if k <= 256 else np.zeros(len(self._table), np.uint16)

        def fill(colors: NDArray[np.uint8]) -> None:
            kernel.store(colors, label(colors).astype(self._labels.dtype, copy=False), self._labels)

        thread_map(
            fill, self._groups, self._jobs if sum(map(len, self._groups)) > _THREADED_COLORS else 1
        )
        return self._look_up

    def _look_up(self, pixels: NDArray[np.uint8]) -> NDArray[Any]:
        out = np.empty(len(pixels), self._labels.dtype)
        kernel.look_up(pixels, self._labels, out)
        return out


def level_table(dtype: np.dtype[Any], label: Labeller) -> Labeller:
    """Return a lookup that gives the results of ``label``, for one band of uint8 or uint16."""
    labels = label(np.arange(np.iinfo(dtype).max + 1, dtype=dtype)[:, None])[:, None]
    return lambda pixels: take_rows(labels, pixels[:, 0])[:, 0]
