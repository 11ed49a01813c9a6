"""K-Means that keeps opaque pixels opaque.

The last axis is transparency. A point with zero there is strict: it may only join a pinned centre,
one whose last coordinate is held at zero.
"""

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.lloyd import Centers
from imgcluster.cluster.search import Tiles
from imgcluster.cluster.summary import label_sums
from imgcluster.kernels import lloyd as kernel
from imgcluster.types import Summary


def pin(summary: Summary, centers: Centers, locked: int, passes: int) -> Centers:
    """Zero the last axis of the centres that strict points need, then refit under that rule."""
    is_strict = summary.points[:, -1] == 0
    if not is_strict.any():
        return centers
    strict, tiles = summary.take(np.flatnonzero(is_strict)), Tiles(summary.points)
    strict_tiles, centers, k = Tiles(strict.points), centers.copy(), len(centers)
    labels, distances = tiles.nearest(centers)
    loads = np.bincount(labels, summary.weights, k)
    strict_loads = np.bincount(labels[is_strict], strict.weights, k)
    is_free = np.arange(k) >= locked
    is_pinned = (centers[:, -1] == 0) | (is_free & (2 * strict_loads > loads))
    if not is_pinned.any():
        is_pinned[locked + np.lexsort([centers[locked:, -1], -strict_loads[locked:]])[0]] = True

    def strict_assignment() -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        centers[is_pinned, -1] = 0
        found, gaps = strict_tiles.nearest(centers[is_pinned])
        return np.flatnonzero(is_pinned)[found], gaps

    # Pin a mixed cluster too where that costs less than sending its strict points elsewhere.
    detours = (strict_assignment()[1] - distances[is_strict]) * strict.weights
    is_pinned |= is_free & (
        np.bincount(labels[is_strict], detours, k) > loads * centers[:, -1] ** 2
    )
    for _ in range(passes):
        strict_labels = strict_assignment()[0]
        labels = tiles.nearest(centers)[0]
        labels[is_strict] = strict_labels
        kernel.move(centers, label_sums(summary, labels, k), locked, 1.0)
    centers[is_pinned, -1] = 0
    return centers
