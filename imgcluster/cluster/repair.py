"""Making sure that every final centre is the nearest one to some real point."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.search import Assignment
from imgcluster.types import Summary


def all_used(
    entries: NDArray[Any],
    k: int,
    locked: int,
    summary: Summary,
    assign: Callable[[NDArray[Any], NDArray[Any]], Assignment],
    order: Callable[[NDArray[Any]], NDArray[np.intp]],
) -> NDArray[Any]:
    """Return ``k`` ordered entries, with the unused replaced by the worst-served points.

    The summary's points must all differ, and be in the same form as the entries. The first
    ``locked`` entries stay, used or not. Order matters, as the first of equally near entries wins.
    Each round lowers the error, so the loop ends.
    """
    # A sample nearly always shows that every entry is used; only if it does not are all tried.
    step = max(1, len(summary) // (16 * k))
    while True:
        ranking = order(entries)
        labels, distances = assign(np.ascontiguousarray(summary.points[::step]), entries[ranking])
        is_used = np.zeros(len(entries), bool)
        is_used[ranking[labels]] = True
        is_used[:locked] = True
        if np.count_nonzero(is_used) >= k:
            return entries[ranking]
        if step > 1:
            step = 1
            continue
        costs = distances * summary.weights
        worst = np.argsort(-costs, kind="stable")[: k - is_used.sum()]
        worst = worst[costs[worst] > 0]
        if is_used.all() and not len(worst):
            return entries[ranking]
        entries = np.concatenate([entries[is_used], summary.points[worst]])
