"""Counting 8-bit colours. Counts are summaries of RGBA, with (0, 0, 0, 0) for all transparent."""

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.summary import joined
from imgcluster.color import take_rows
from imgcluster.color_table import TABLE_PIXELS, ColorTable
from imgcluster.kernels import color_table as table_kernel
from imgcluster.kernels import colors as kernel
from imgcluster.parallel import chunks, spans
from imgcluster.types import Summary

UNWEIGHTED = np.empty(0, np.uint8)
_CARRY_PIXELS = 1 << 30
_TRANSLUCENT_COST = 16  # of such a pixel, in opaque colours: it is hashed, and then sorted


class ColorCounter:
    """Counts colours in a hash table, until it has met ``room`` different ones."""

    def __init__(self, room: int) -> None:
        self._table = np.zeros((1 << (room + room // 4).bit_length(), 2), np.uint32)
        self._room, self._uncarried = room, 0
        self._carried: NDArray[np.float64] | None = None

    @property
    def is_full(self) -> bool:
        return not self._room

    def add(self, pixels: NDArray[np.uint8], weights: NDArray[np.uint8] = UNWEIGHTED) -> None:
        flat = pixels.reshape(-1, pixels.shape[-1])
        for part in spans(len(flat), _CARRY_PIXELS):
            if self._uncarried >= _CARRY_PIXELS:
                self._carry()
            if self._room:
                self._room = kernel.count(flat[part], weights[part], self._table, self._room)
                self._uncarried += part.stop - part.start

    def _carry(self) -> None:
        """Move the counts out of their 32 bits, all but the 1 that marks a row as used."""
        surplus = np.maximum(self._table[:, 1], 1) - 1
        self._table[:, 1] -= surplus
        self._carried = surplus + (0.0 if self._carried is None else self._carried)
        self._uncarried = 0

    def finish(self) -> Summary:
        carried = 0.0 if self._carried is None else self._carried[self._table[:, 1] > 0]
        found = self._table[: kernel.compact(self._table)]
        colors = found[:, 0].astype("<u4").view(np.uint8).reshape(-1, 4)
        return Summary(colors, found[:, 1].astype(float) + carried)


class _TableCounter:
    """Counts opaque colours in a `ColorTable`, which is quicker for many, and sorts them too."""

    def __init__(self, most: float) -> None:
        self._table, self._most = ColorTable(), most
        self._opaque_colors = self._transparent_weight = self._translucent_pixels = 0
        self._carries: list[NDArray[np.uint32]] = []
        self._translucent: list[tuple[NDArray[np.uint8], NDArray[np.uint8]]] = []

    @property
    def is_full(self) -> bool:
        return self._opaque_colors + _TRANSLUCENT_COST * self._translucent_pixels > self._most

    def add(self, pixels: NDArray[np.uint8], weights: NDArray[np.uint8] = UNWEIGHTED) -> None:
        flat, table = pixels.reshape(-1, pixels.shape[-1]), self._table
        for part in chunks(len(flat), scale=4):
            if self.is_full:
                return
            chunk, amounts = flat[part], weights[part]
            carries, rows = np.empty(len(chunk), np.uint32), np.empty(len(chunk), np.int32)
            carried, skipped, fresh, transparent = table_kernel.count(
                chunk, amounts, table.entries, table.pages, carries, rows
            )
            self._carries.append(carries[:carried].copy())
            self._opaque_colors += fresh
            self._transparent_weight += transparent
            self._translucent_pixels += skipped
            if len(rows := rows[:skipped]):
                amounts = amounts[rows] if len(amounts) else amounts
                self._translucent.append((take_rows(chunk, rows), amounts))

    def finish(self) -> Summary:
        colors, keys = self._table.listed(self._opaque_colors)
        counts = np.empty(len(colors), np.uint8)
        if len(colors):
            table_kernel.look_up(colors, self._table.entries, counts)
        parts = [Summary(colors, counts.astype(float))]
        carried = np.searchsorted(keys, np.sort(np.concatenate(self._carries)))
        np.add.at(parts[0].weights, carried, 255.0)
        if self._translucent:
            counter = ColorCounter(self._translucent_pixels + 1)
            for pixels, weights in self._translucent:
                counter.add(pixels, weights)
            parts.append(counter.finish())
        if self._transparent_weight:
            parts.append(
                Summary(np.zeros((1, 4), np.uint8), np.full(1, self._transparent_weight, float))
            )
        return joined(parts) if parts[1:] else parts[0]


def counter_for(pixels: int, most: float = np.inf) -> ColorCounter | _TableCounter:
    """Return the quicker counter for so many pixels. It may give up at over ``most`` colours."""
    return ColorCounter(pixels + 1) if pixels < TABLE_PIXELS else _TableCounter(most)
