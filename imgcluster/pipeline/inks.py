"""Choosing among the inks of flat artwork, for `palette` and `trace` alike."""

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.search import squared_distances
from imgcluster.features.colors import color_points
from imgcluster.features.inks import Inks
from imgcluster.kernels import inks as kernel
from imgcluster.options.table import Options

_ACCENT_POWER = 0.25  # of an ink's area, as its weight under --accents
_LOCK_REACH = 24  # levels


def chosen_inks(inks: Inks, k: int | None, options: Options) -> NDArray[np.uint8]:
    """Return the locked colours, then the inks that best stand for the rest: at most ``k`` in all.

    No colour is a mean. Inks that noise cannot tell apart are one, and a lock stands for any such.
    """
    locked = np.empty((0, 4), np.uint8) if options.lock is None else options.lock
    surest_first = np.lexsort([-inks.areas, inks.doubts])
    colors = np.vstack([locked, inks.colors[surest_first]])
    doubts = np.append(np.zeros(len(locked)), inks.doubts[surest_first])
    areas = np.append(np.zeros(len(locked)), inks.areas[surest_first])
    levels, kept = colors.astype(np.int16), list(range(len(locked)))
    for lock in range(len(locked) if len(inks.colors) else 0):
        differences = np.abs(levels[len(locked) :] - levels[lock]).max(1)
        nearest = len(locked) + differences.argmin()
        # A trace has no use for an idle lock, which was meant for the ink that is nearly it.
        if differences.min() <= _LOCK_REACH and (doubts[nearest] or options.command == "trace"):
            levels[nearest] = levels[lock]
    gaps = np.abs(levels.T[:, None] - levels.T[..., None]).max(0)
    has_twin = ((gaps <= doubts[:, None]).sum(1) > 1).tolist()
    for ink in range(len(locked), len(colors)):
        if has_twin[ink] and kept and (differences := gaps[ink, kept]).min() <= doubts[ink]:
            areas[kept[differences.argmin()]] += areas[ink]
        else:
            kept.append(ink)
    colors, areas = colors[kept], areas[kept]
    if k is None or len(colors) <= k:
        return colors
    weights = areas**_ACCENT_POWER if options.accents else areas
    points, is_kept = color_points(colors, options.space, 4), np.ones(len(colors), bool)
    squares = squared_distances(points, points).astype(float)
    kernel.drop_least_missed(
        squares, weights, k, len(locked), np.empty(len(colors)), is_kept.view(np.uint8)
    )
    return colors[is_kept]
