"""The guarantee behind ``min_region``."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import specks as kernel


def absorb_specks(
    labels: NDArray[Any],
    min_region: int,
    colors: NDArray[Any],
    alpha: NDArray[np.uint8] | None = None,
) -> int:
    """Join small pieces of (h, w) or (slices, h, w) labels to their closest-coloured neighbours.

    The labels change in place. ``colors`` holds a point for each label. Given each label's
    ``alpha``, transparent pixels stay as they are and opaque ones stay opaque. Returns how many
    small pieces had nothing to join.
    """
    ranks = np.ones(len(colors), np.int32)
    if alpha is not None:
        ranks = (alpha > 0).astype(np.int32) + (alpha == 255)
    colors = np.ascontiguousarray(colors, np.float32)
    # Smallest first, so that a speck never drags a larger piece over to its own colour.
    sizes = [min(min_region, labels.size + 1)]
    while sizes[0] > 4:
        sizes.insert(0, -(-sizes[0] // 4))
    stuck, (height, width) = 0, labels.shape[-2:]
    step = width if labels.size == height * width else height * width  # to the farthest neighbour
    for size in sizes if min_region > 1 else []:
        states = np.zeros(min(labels.size, 2 << (size * step).bit_length()), np.uint8)
        queue = np.empty((size, 2), np.int64)
        stuck = kernel.absorb(labels.reshape(-1), height, width, colors, ranks, states, queue)
    return stuck


def stuck_note(count: int, min_region: int) -> tuple[str, ...]:
    if not count:
        return ()
    return (f"islands under {min_region} pixels with nothing to join stay separate: {count}",)
