"""Fuzzy C-Means: Bezdek, "Pattern Recognition with Fuzzy Objective Function Algorithms" (1981)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.lloyd import Centers, Pass, Sweep, iterate, stopping
from imgcluster.cluster.search import squared_distances
from imgcluster.cluster.summary import Curve
from imgcluster.parallel import chunks
from imgcluster.types import Clustering, Method


def memberships(points: NDArray[Any], centers: Centers, fuzziness: float) -> NDArray[np.float32]:
    """Return (k, n) degrees of membership; each point's add up to 1."""
    return memberships_at(squared_distances(points, centers), fuzziness)


def memberships_at(table: NDArray[Any], fuzziness: float) -> NDArray[Any]:
    """Turn (k, n) squared distances into memberships, in place."""
    table += 1e-30 if table.dtype == np.float32 else 1e-300
    np.divide(table.min(0), table, out=table)
    if fuzziness != 2:
        table **= 1 / (fuzziness - 1)
    table /= table.sum(0)
    return table


def fuzzy(curve: Curve, centers: Centers, locked: int, method: Method) -> Clustering:
    """Move each centre to the mean of all points, weighted by their membership."""
    summary = curve.coarsened(5000 + 8 * len(centers))
    ones = np.ones(len(summary))
    weighted = (np.vstack([summary.points.T, ones]) * summary.weights).astype(np.float32)

    def update(centers: Centers, _: Pass) -> None:
        sums = np.zeros((len(centers), len(weighted)))
        for part in chunks(len(summary), len(centers)):
            degrees = memberships(summary.points[part], centers, method.fuzziness)
            degrees **= method.fuzziness
            sums += np.einsum("kn,dn->kd", degrees, weighted[:, part])
        movable = locked + np.flatnonzero(sums[locked:, -1])
        centers[movable] = sums[movable, :-1] / sums[movable, -1:]

    # Its steps shrink slowly, so it needs a finer tolerance than K-Means to come as close.
    return iterate(Sweep(summary), centers, *stopping(summary, method, 100, 1e-7), update)
