"""`cluster_points`."""

from typing import Unpack

from numpy.typing import ArrayLike

from imgcluster.options.keywords import K, PointKeywords
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.points.fit import fit_points
from imgcluster.results import Clusters


def cluster_points(
    points: ArrayLike,
    k: K = None,
    weights: ArrayLike | None = None,
    **options: Unpack[PointKeywords],
) -> Clusters:
    """Cluster the rows of an (n, d) array or memory map, reading it in chunks.

    A weight counts as that many copies of its row. There are fewer than ``k`` (8) centres only if
    there are fewer distinct rows. With centres as ``init``, K-Means is plain Lloyd on every row.

    >>> found = cluster_points([[0, 0], [0, 2], [9, 9], [9, 11]], 2)
    >>> sorted(found.centers.tolist()), found.sse
    ([[0.0, 1.0], [9.0, 10.0]], 4.0)
    """
    return fit_points(points, weights, resolve("cluster_points", k, options))
