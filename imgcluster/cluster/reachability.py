"""Clusters of unlike density, from the valleys of an OPTICS reachability plot.

Cutting the plot at ever lower peaks gives a tree of valleys. As in Campello, Moulavi and Sander,
"Density-Based Clustering Based on Hierarchical Density Estimates" (2013), a valley is kept whole
unless its parts have more excess of mass: density above that at which each part split off.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from imgcluster.types import NO_LABEL

# A stretch is a valley only if its median is below this share of the peak beside it. At 0.6, chance
# gaps already split a single Gaussian or a half moon.
_VALLEY_DEPTH = 0.5


def valley_labels(reachability: NDArray[np.float64], min_size: int, axes: int) -> NDArray[np.int32]:
    """Label points, given in their OPTICS order with positive distances, by their valleys."""
    depth = _VALLEY_DEPTH ** min(1, 3 / axes)  # With many axes, all distances are more alike.

    def is_valley(span: slice, peak: float) -> bool:
        # A stretch's first distance is the step into it, not one within it.
        within = reachability[span][1:]
        return len(within) + 1 >= min_size and bool(np.median(within) < depth * peak)

    labels = np.full(len(reachability), NO_LABEL, np.int32)
    for label, valley in enumerate(
        _best_valleys(reachability, slice(0, len(labels)), is_valley)[1]
    ):
        labels[valley] = label
    return labels


def _best_valleys(
    reachability: NDArray[np.float64],
    whole: slice,
    is_valley: Callable[[slice, float], bool],
    rim: float | None = None,
) -> tuple[float, list[slice]]:
    """Return the excess of mass and the clusters of a valley that splits off at height ``rim``."""
    mass, span, height = 0.0, whole, rim or np.inf
    while span.stop - span.start > 1:
        peak = span.start + 1 + int(reachability[span.start + 1 : span.stop].argmax())
        mass += (span.stop - span.start) * (1 / reachability[peak] - 1 / height)
        height = reachability[peak]
        sides = [slice(span.start, peak), slice(peak, span.stop)]
        valleys = [side for side in sides if is_valley(side, height)]
        if len(valleys) == 2:
            left, right = (_best_valleys(reachability, side, is_valley, height) for side in sides)
            if rim is None or left[0] + right[0] > mass:
                return left[0] + right[0], left[1] + right[1]
            break
        span = valleys[0] if valleys else max(sides, key=lambda side: side.stop - side.start)
    return mass, [whole]
