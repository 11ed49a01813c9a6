"""What the animated formats share."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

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


def changed_parts(frames: NDArray[Any], align: int = 1) -> Iterator[tuple[int, int, NDArray[Any]]]:
    """Yield the left, top and indices of the box in which each frame differs from the last."""
    yield 0, 0, frames[0]
    for before, frame in pairwise(frames):
        differs = before != frame
        rows, columns = (np.flatnonzero(differs.any(axis)).tolist() or [0] for axis in (1, 0))
        top, left = rows[0] // align * align, columns[0] // align * align
        yield left, top, np.ascontiguousarray(frame[top : rows[-1] + 1, left : columns[-1] + 1])
