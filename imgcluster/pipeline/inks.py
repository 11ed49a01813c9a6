"""Choosing among the inks of flat artwork, for `palette` and `trace` alike."""

import numpy as np
from numpy.typing import NDArray

from imgcluster.features.colors import color_points
from imgcluster.features.inks import Inks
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
    for ink in range(len(locked), len(colors)):
        differences = np.abs(levels[kept] - levels[ink]).max(1)
        if kept and differences.min() <= doubts[ink]:
            areas[kept[differences.argmin()]] += areas[ink]
        else:
            kept.append(ink)
    colors, areas = colors[kept], areas[kept]
    if k is None or len(colors) <= k:
        return colors
    weights = areas**_ACCENT_POWER if options.accents else areas
    return colors[_least_missed(color_points(colors, options.space, 4), weights, k, len(locked))]


def _least_missed(
    points: NDArray[np.float32], weights: NDArray[np.float64], k: int, locked: int
) -> NDArray[np.intp]:
    """Drop, one at a time, the point whose loss adds the least squared error; return those left."""
    from imgcluster.cluster.search import squared_distances

    squares, rows = squared_distances(points, points), np.arange(len(points))
    left = rows
    while len(left) > k:
        nearest = squares[:, left].argmin(1)
        best, second = np.partition(squares[:, left], 1, axis=1)[:, :2].T
        losses = np.bincount(nearest, weights * (second - best), len(left))
        left = np.delete(left, locked + losses[locked:].argmin())
    return left
