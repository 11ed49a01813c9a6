"""The default start for K-Means: split clusters up to k, then trade centres between them.

Lloyd's algorithm cannot carry a centre across the space, so it stalls in local minima. Adding
centres where they gain most and merging them where they cost least can; the idea is Fritzke's
"Breathing K-Means" (2020). The constants are tuned with ``benchmarks/error.py``.
"""

import numpy as np

from imgcluster.cluster.lloyd import OVER_RELAXATION, Centers, Pass, Sweep, descend, move
from imgcluster.cluster.summary import Curve
from imgcluster.kernels import lloyd as kernel

# For each round: the share of the centres to trade, and a minimum number, for small palettes.
_TRADES = ((0.2, 4), (0.1, 3), (0.15, 2), (0.1, 6), (0.04, 2))
_MOST_SURPLUS = 256  # The time to merge grows with the square of the number of centres.
# From this many centres on, the first splits are left to a grid, and trading gains little.
MANY_CENTERS = 32
_GRID_SURPLUS, _GRID_SHARE = 0.3, 0.6
_MOST_GRID_AXES = 4


def _split(centers: Centers, found: Pass, locked: int, count: int) -> Centers:
    """Split up to ``count`` clusters, those that gain most, in two."""
    k, width = centers.shape
    halves, gains = np.empty((k, 2, width + 1)), np.zeros(k)
    points, weights = found.summary.points, found.summary.weights
    scratch = np.zeros((k, width + 1)), np.empty(len(points), np.int32)
    kernel.bisect(
        points, weights, found.labels, found.distances, centers, locked, *scratch, halves, gains
    )
    chosen = (-gains).argsort(kind="stable")[:count]
    chosen = chosen[gains[chosen] > gains[chosen[0]] / 100]
    grown = np.concatenate([centers, halves[chosen, 1, :-1]])
    grown[chosen] = halves[chosen, 0, :-1]
    return grown


def _merge(centers: Centers, found: Pass, locked: int, k: int) -> Centers:
    """Merge the cheapest pairs of clusters until ``k`` remain."""
    move(centers, found, locked)
    weights = found.sums[:, -1]
    inverse_weights = 1 / (weights / weights.max() + 1e-12)
    inverse_weights[:locked] = 0
    by_axis = centers.T.copy()
    kernel.merge(
        by_axis, inverse_weights, k, np.empty((3, len(centers))), np.empty(len(centers), np.int32)
    )
    return by_axis[:, :k].T.copy()


def merge_points(sweep: Sweep, k: int, fixed: Centers) -> Centers:
    """Start from a centre on every point. With barely more than ``k``, trading adds nothing."""
    centers = np.concatenate([fixed, sweep.summary.points])
    return _merge(centers, sweep(centers), len(fixed), k) if len(centers) > k else centers


def grow(sweep: Sweep, k: int, fixed: Centers) -> Centers:
    """Return ``k`` centres, the ``fixed`` ones first; fewer if the points run out."""
    locked = len(fixed)
    centers = fixed.copy() if locked else sweep.summary.points[:1].astype(np.float64)
    # Splitting too far and merging back finds better places than stopping at k.
    if k - locked >= MANY_CENTERS and centers.shape[1] <= _MOST_GRID_AXES:
        surplus = k + min(int(k * _GRID_SURPLUS), _MOST_SURPLUS)
        # The last splits are oblique, since on even data a grid is a poor packing, yet stable.
        cells = Curve(sweep.summary).coarsened(int((surplus - locked) * _GRID_SHARE))
        centers = np.concatenate([fixed, cells.points])
    else:
        surplus = k + min(max(k // 2, 4), _MOST_SURPLUS) if k > max(locked, 1) else k
        move(centers, sweep(centers), locked)
    while len(centers) < surplus:
        found = sweep(centers)
        move(centers, found, locked)
        grown = _split(centers, found, locked, min(surplus - len(centers), len(centers)))
        if len(grown) == len(centers):
            break
        centers = grown
    return (
        _merge(*descend(sweep, centers, locked, 2)[:2], locked, k) if len(centers) > k else centers
    )


def trade(sweep: Sweep, centers: Centers, locked: int, is_fast: bool) -> Centers:
    """Return centres with no more error, moved to where they are of most use."""
    k = len(centers)
    if k <= max(locked, 1):
        return centers
    if k > MANY_CENTERS:
        passes, rounds = 2, 1 if is_fast else 3
    else:
        passes, rounds = (2, 4) if is_fast else (3, len(_TRADES))
    centers, found, _ = descend(sweep, centers, locked, passes + 1)
    for share, fewest in _TRADES[:rounds]:
        trial = _split(centers, found, locked, max(round(k * share), fewest))
        trial = _merge(*descend(sweep, trial, locked, passes)[:2], locked, k)
        trial, outcome, _ = descend(sweep, trial, locked, passes + 1)
        if outcome.sse < found.sse:
            centers, found = trial, outcome
    move(centers, found, locked, OVER_RELAXATION)
    return centers
