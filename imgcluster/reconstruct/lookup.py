"""Labelling pixels through a table, so that each distinct value is searched for only once."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.color_table import ENTRIES, ColorTable
from imgcluster.kernels import color_table as kernel
from imgcluster.parallel import chunks, spans, thread_map

Labeller = Callable[[NDArray[Any]], NDArray[Any]]
ColorGroups = Sequence[NDArray[np.uint8]]  # each (n, 4), of which alpha is not looked at

_PAGES_A_TASK = 128
_THREADED_PIXELS = 1 << 20  # Below these, starting a thread costs more than it saves.
_THREADED_COLORS = 1 << 16


def distinct_colors(pixels: NDArray[np.uint8], jobs: int | None) -> ColorGroups:
    """Return the RGB values among (n, 3 or 4) pixels. Finding them needs no palette yet."""
    table = ColorTable()

    def mark(part: slice) -> None:
        kernel.mark(pixels[part], table.entries, table.pages)

    thread_map(mark, chunks(len(pixels), scale=4), jobs)
    used = table.used_pages()
    return thread_map(
        lambda part: table.listed(used[part], len(pixels))[0].copy(),
        spans(len(used), _PAGES_A_TASK),
        jobs if len(pixels) > _THREADED_PIXELS else 1,
    )


def color_lookup(groups: ColorGroups, label: Labeller, k: int, jobs: int | None) -> Labeller:
    """Return a lookup that gives the results of ``label``, for pixels of these colours."""
    table = ColorTable(is_cleared=False)
    wide = np.zeros(ENTRIES, np.uint16) if k > 256 else None

    def entries() -> NDArray[Any]:
        return table.entries if wide is None else wide  # The table is lent until this closure goes.

    def fill(colors: NDArray[np.uint8]) -> None:
        labels = label(colors).astype(entries().dtype, copy=False)
        kernel.store(colors, labels, entries(), table.pages)

    def look_up(pixels: NDArray[np.uint8]) -> NDArray[Any]:
        out = np.empty(len(pixels), entries().dtype)
        kernel.look_up(pixels, entries(), out)
        return out

    parts = [colors[part] for colors in groups for part in spans(len(colors), _THREADED_COLORS)]
    thread_map(fill, parts, jobs if sum(map(len, parts)) > _THREADED_COLORS else 1)
    return look_up


def level_table(dtype: np.dtype[Any], label: Labeller) -> Labeller:
    """Return a lookup that gives the results of ``label``, for one band of uint8 or uint16."""
    labels = label(np.arange(np.iinfo(dtype).max + 1, dtype=dtype)[:, None])[:, None]
    return lambda pixels: take_rows(labels, pixels[:, 0])[:, 0]
