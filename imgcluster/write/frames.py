"""What the animated formats share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import with_alpha
from imgcluster.frozen import frozen
from imgcluster.types import Rows, index_type

# Browsers show a frame of 10 ms or less for 100 ms, in every format.
_LONGEST_IGNORED_DELAY, _DEFAULT_DELAY = 10, 100


def whole_delays(durations: Sequence[float], tick: int) -> list[int]:
    """Round milliseconds to multiples of ``tick``, so that the animation keeps its length.

    Each frame makes up for the rounding of those before it. No delay is rounded down to one that
    browsers ignore, so frames too fast for the format are slowed.
    """
    shortest = _LONGEST_IGNORED_DELAY + tick
    delays, owed = [], 0.0
    for duration in durations:
        if int(duration) <= _LONGEST_IGNORED_DELAY:
            delays.append(_DEFAULT_DELAY if int(duration) % tick else int(duration))
        else:
            delays.append(max(int((duration + owed) / tick + 0.5) * tick, shortest))
            owed += duration - delays[-1]
    return delays


@frozen()
class Patch:
    """The box of a frame that holds all its changes."""

    left: int
    top: int
    values: NDArray[Any]  # (h, w) indices
    is_same: NDArray[np.bool_]  # (h, w): where the canvas shows that index already

    @property
    def box(self) -> tuple[slice, slice]:
        height, width = self.values.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)


def patch(
    canvas: NDArray[Any] | None,
    frame: NDArray[Any],
    align: int = 1,
    covering: NDArray[np.bool_] | None = None,
) -> Patch:
    """Return what turns ``canvas`` into ``frame``, in a box that also holds ``covering``."""
    if canvas is None:
        return Patch(0, 0, frame, np.zeros(frame.shape, bool))
    differs = canvas != frame
    inside = differs if covering is None else differs | covering
    rows, columns = (np.flatnonzero(inside.any(axis)).tolist() or [0] for axis in (1, 0))
    top, left = rows[0] // align * align, columns[0] // align * align
    box = slice(top, rows[-1] + 1), slice(left, columns[-1] + 1)
    return Patch(left, top, np.ascontiguousarray(frame[box]), ~differs[box])


def patch_at(frames: Rows, number: int, align: int = 1) -> Patch:
    """Return one of (frames, h, w) indices as a patch on the one before."""
    if not number:
        return patch(None, frames[:1][0])
    canvas, frame = frames[number - 1 : number + 1]
    return patch(canvas, frame, align)


def with_transparent_entry(colors: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], int]:
    """Return RGBA colours of which one is transparent, adding it if need be, and its index."""
    colors = with_alpha(colors)
    if colors[:, 3].all():
        colors = np.vstack([colors, np.zeros(4, np.uint8)])
    return colors, int(colors[:, 3].argmin())


def overlay(part: Patch, colors: NDArray[np.uint8], transparent: int) -> NDArray[Any] | None:
    """Return a patch to blend over the canvas, transparent where nothing changes.

    None if that saves nothing, or if a changed pixel is not opaque and so must replace the old one.
    """
    if not part.is_same.any() or colors[part.values[~part.is_same], 3].min(initial=255) < 255:
        return None
    return np.where(part.is_same, index_type(len(colors)).type(transparent), part.values)
