"""What the animated formats share."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray


def changed_parts(frames: NDArray[Any], align: int = 1) -> Iterator[tuple[int, int, NDArray[Any]]]:
    """Yield the left, top and indices of the box in which each frame differs from the last."""
    yield 0, 0, frames[0]
    for before, frame in pairwise(frames):
        differs = before != frame
        rows, columns = (np.flatnonzero(differs.any(axis)).tolist() or [0] for axis in (1, 0))
        top, left = rows[0] // align * align, columns[0] // align * align
        yield left, top, np.ascontiguousarray(frame[top : rows[-1] + 1, left : columns[-1] + 1])
