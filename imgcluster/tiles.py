"""Strips and tiles with a halo, so that work on neighbourhoods shows no seams.

If a result depends only on the pixels within the halo, it is the same however the image is cut.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from imgcluster.frozen import frozen
from imgcluster.parallel import spans, thread_map

Box = tuple[slice, ...]


@frozen()
class Window:
    """Part of an image or volume, with as much of its halo as lies inside the whole."""

    pixels: NDArray[Any]  # (h, w, channels) or (depth, h, w, channels), halo included
    origin: tuple[int, ...]  # where ``pixels`` begins in the whole, on each axis but the channels
    core: Box  # the part of ``pixels`` that is not halo

    @property
    def box(self) -> Box:
        """Where ``pixels`` lies in the whole."""
        ends = zip(self.origin, self.pixels.shape, strict=False)
        return tuple(slice(start, start + length) for start, length in ends)

    @property
    def top(self) -> int:
        """The core's first row in the whole, or its first slice in a volume."""
        return int(self.origin[0] + self.core[0].start)


def within(box: Box, outer: Box) -> Box:
    """Return a box, counted from the corner of another."""
    pairs = zip(box, outer, strict=True)
    return tuple(slice(own.start - by.start, own.stop - by.start) for own, by in pairs)


def widened(box: Box, halos: Sequence[int], shape: Sequence[int]) -> tuple[Box, Box]:
    """Return a box with as much halo as fits in ``shape``, and where the box lies within that."""
    outer = tuple(
        slice(max(span.start - halo, 0), min(span.stop + halo, length))
        for span, halo, length in zip(box, halos, shape, strict=True)
    )
    return outer, within(box, outer)


def windows(
    strips: Iterable[NDArray[Any]], length: int, step: int, halo: int, overwrites: bool = False
) -> Iterator[Window]:
    """Regroup consecutive strips, of ``length`` rows in all, into windows of ``step`` rows.

    Each strip is read once. A volume's slabs are regrouped in the same way, by slices. To save
    memory, ``overwrites`` lets each window take the memory of the one before.
    """
    source = iter(strips)
    strip = pixels = next(source)
    room = None
    top = first = filled = 0  # where the strip starts, and where the last window starts and ends
    for rows in spans(length, step):
        start, end = max(rows.start - halo, 0), min(rows.stop + halo, length)
        if top <= start and end <= top + len(strip):
            pixels = strip[start - top : end - top]
        else:
            if room is None or not overwrites:
                room = np.empty((min(step + 2 * halo, length), *strip.shape[1:]), strip.dtype)
            for row in range(start, filled):  # One at a time, or NumPy would copy the overlap.
                room[row - start] = pixels[row - first]
            pixels = room[: end - start]
            while filled < end:
                if filled == top + len(strip):
                    top, strip = filled, next(source)
                part = strip[filled - top : end - top]
                pixels[filled - start : filled - start + len(part)] = part
                filled += len(part)
        first, filled = start, end
        across = [slice(0, size) for size in pixels.shape[1:-1]]
        core = slice(rows.start - start, rows.stop - start)
        yield Window(pixels, (start, *[0] * len(across)), (core, *across))


def gathered(strips: Iterator[NDArray[Any]], length: int) -> NDArray[Any]:
    """Join strips of ``length`` rows in all, as they come; holding them would double the memory."""
    strip = next(strips)
    if len(strip) == length:
        return strip
    whole, top = np.empty((length, *strip.shape[1:]), strip.dtype), len(strip)
    whole[:top] = strip
    for strip in strips:
        whole[top : top + len(strip)] = strip
        top += len(strip)
    return whole


def tiles(window: Window, sides: Sequence[int], halos: Sequence[int]) -> list[Window]:
    """Cut a window's core into tiles, each a view with its own halo."""

    def cuts(axis: int) -> Iterator[tuple[slice, int, slice]]:
        core, halo = window.core[axis], halos[axis]
        for start in range(core.start, core.stop, sides[axis]):
            stop, first = min(start + sides[axis], core.stop), max(start - halo, 0)
            inner = slice(start - first, stop - first)
            yield slice(first, stop + halo), window.origin[axis] + first, inner

    boxes = (zip(*cut, strict=True) for cut in product(*map(cuts, range(len(sides)))))
    return [Window(window.pixels[outer], origin, core) for outer, origin, core in boxes]


def map_tiles(
    work: Callable[[Window], NDArray[Any]],
    window: Window,
    sides: Sequence[int],
    halos: Sequence[int],
    dtype: DTypeLike,
    jobs: int | None,
) -> NDArray[Any]:
    """Return a value for each pixel of the window's core, computed tile by tile on threads.

    ``work`` returns a value for each pixel of its tile, halo included.
    """
    out = np.empty(window.pixels[window.core].shape[:-1], dtype)
    corner = [start + core.start for start, core in zip(window.origin, window.core, strict=True)]

    def fill(tile: Window) -> None:
        shifts = zip(tile.core, np.subtract(tile.origin, corner), strict=True)
        place = tuple(slice(core.start + shift, core.stop + shift) for core, shift in shifts)
        out[place] = work(tile)[tile.core]

    thread_map(fill, tiles(window, sides, halos), jobs)
    return out
