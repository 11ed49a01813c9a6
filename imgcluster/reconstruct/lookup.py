"""Labelling pixels through a table, so that each distinct value is searched for only once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.color_table import ENTRIES, ColorTable
from imgcluster.kernels import color_table as kernel
from imgcluster.parallel import chunks, spans, thread_map

Labeller = Callable[[NDArray[Any]], NDArray[Any]]

_THREADED_COLORS = 1 << 16  # For fewer, starting a thread costs more than it saves.


def distinct_colors(pixels: NDArray[np.uint8], jobs: int | None) -> NDArray[np.uint8]:
    """Return the RGB values among (n, 3 or 4) pixels, as opaque RGBA. This needs no palette yet."""
    table = ColorTable()

    def mark(part: slice) -> int:
        return int(kernel.mark(pixels[part], table.entries, table.pages))

    most = sum(thread_map(mark, chunks(len(pixels), scale=4), jobs))
    return table.listed(most)[0]


def color_lookup(colors: NDArray[np.uint8], label: Labeller, k: int, jobs: int | None) -> Labeller:
    """Return a lookup that gives the results of ``label``, for pixels of these colours."""
    table = ColorTable(is_cleared=False)
    wide = np.zeros(ENTRIES, np.uint16) if k > 256 else None

    def entries() -> NDArray[Any]:
        return table.entries if wide is None else wide  # The table is lent until this closure goes.

    def fill(part: slice) -> None:
        labels = label(colors[part]).astype(entries().dtype, copy=False)
        kernel.store(colors[part], labels, entries(), table.pages)

    def look_up(pixels: NDArray[np.uint8]) -> NDArray[Any]:
        out = np.empty(len(pixels), entries().dtype)
        kernel.look_up(pixels, entries(), out)
        return out

    thread_map(fill, spans(len(colors), _THREADED_COLORS), jobs)
    return look_up


def level_table(dtype: np.dtype[Any], label: Labeller) -> Labeller:
    """Return a lookup that gives the results of ``label``, for one band of uint8 or uint16."""
    labels = label(np.arange(np.iinfo(dtype).max + 1, dtype=dtype)[:, None])[:, None]
    return lambda pixels: take_rows(labels, pixels[:, 0])[:, 0]
