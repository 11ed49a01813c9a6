"""Starting centres."""

import numpy as np

from imgcluster.cluster import splitting
from imgcluster.cluster.lloyd import Centers, Sweep
from imgcluster.types import Method

_MOST_MERGED = 512


def start(sweep: Sweep, k: int, fixed: Centers, method: Method, attempt: int) -> Centers:
    """Return up to ``k`` centres, the ``fixed`` ones first. Each attempt gives others."""
    if not isinstance(method.init, str):
        return np.concatenate([fixed, method.init])
    if method.init != "split":
        return _drawn(sweep, k, fixed, method.init, np.random.default_rng([method.seed, attempt]))
    if attempt:  # Splitting draws nothing, so it would only repeat itself.
        rng = np.random.default_rng([method.seed, attempt])
        centers = _drawn(sweep, k, fixed, "k-means++", rng)
    elif method.only_merges or (method.is_fast and len(sweep.summary) <= min(2 * k, _MOST_MERGED)):
        return splitting.merge_points(sweep, k, fixed)
    else:
        centers = splitting.grow(sweep, k, fixed)
    return splitting.trade(sweep, centers, len(fixed), method.is_fast)


def _drawn(sweep: Sweep, k: int, fixed: Centers, rule: str, rng: "np.random.Generator") -> Centers:
    """Add points one at a time: Arthur and Vassilvitskii (2007), Gonzalez (1985), or by chance."""
    points, weights = sweep.summary.points, sweep.summary.weights
    centers = list(fixed) or [points[sweep.summary.draw(1, rng)[0]].astype(np.float64)]
    gaps = sweep.tiles.nearest(np.array(centers))[1]
    while len(centers) < k and gaps.any():
        if rule == "farthest":
            candidates = gaps.argmax(0, keepdims=True)
        else:
            odds = np.cumsum(weights * (gaps > 0 if rule == "random" else gaps))
            count = 1 if rule == "random" else 2 + int(np.log(k))
            candidates = np.searchsorted(odds, rng.random(count) * odds[-1], side="right")
        outcomes = [np.minimum(gaps, sweep.tiles.nearest(points[[row]])[1]) for row in candidates]
        best = int(np.argmin([(outcome * weights).sum() for outcome in outcomes]))
        centers.append(points[candidates[best]])
        gaps = outcomes[best]
    return np.array(centers, np.float64)
