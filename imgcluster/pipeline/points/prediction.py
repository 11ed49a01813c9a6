"""New rows after a fit: comparing them with its centres, and remembering them for the next."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.fuzzy import memberships
from imgcluster.cluster.summary import bounded, joined
from imgcluster.features.bands import encode, make_encoding
from imgcluster.parallel import chunks
from imgcluster.pipeline.points.chunked import ChunkedPoints
from imgcluster.results import Clusters
from imgcluster.types import Clustering, Summary

_REMEMBERED_POINTS = 4096


def remembered(
    earlier: Summary | None, points: NDArray[Any], weights: NDArray[np.float64] | None
) -> Summary:
    """Return a bounded summary of the earlier rows and these."""
    batch = ChunkedPoints(points, weights, 1).summary(_REMEMBERED_POINTS)
    return batch if earlier is None else bounded(joined([earlier, batch]), 2 * _REMEMBERED_POINTS)


class Predictor:
    def __init__(
        self,
        points: NDArray[Any],
        weights: NDArray[np.float64] | None,
        centers: NDArray[Any],
        jobs: int | None,
    ) -> None:
        self._points, self._rows, self._centers = (
            points,
            ChunkedPoints(points, weights, jobs),
            centers,
        )
        self._encoding = make_encoding(Summary(centers, np.ones(len(centers))))
        self._encoded = encode(centers, self._encoding).astype(np.float64)

    def nearest(self) -> Clusters:
        return self._rows.labelled(Clustering(self._encoded), self._encoding)

    def distances(self) -> NDArray[Any]:
        """Return (n, k) distances in the precision of the points."""
        out = np.empty((len(self._points), len(self._centers)), self._points.dtype)
        for part in chunks(len(out), self._centers.size):
            gaps = self._points[part, None] - self._centers
            out[part] = np.sqrt(np.einsum("nkd,nkd->nk", gaps, gaps))
        return out

    def memberships(self, fuzziness: float) -> NDArray[np.float64]:
        out = np.empty((len(self._points), len(self._centers)))
        for part in chunks(*out.shape):
            points = encode(self._points[part], self._encoding)
            out[part] = memberships(points, self._encoded, fuzziness).T
        return np.asarray(out / out.sum(1, keepdims=True))
