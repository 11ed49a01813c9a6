"""New rows after a fit: comparing them with its centres, and remembering them for the next."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.fuzzy import memberships_at
from imgcluster.cluster.search import squared_distances
from imgcluster.cluster.summary import bounded, joined
from imgcluster.features.bands import encode_exactly, make_encoding
from imgcluster.parallel import chunks
from imgcluster.pipeline.points.chunked import ChunkedPoints
from imgcluster.results import Clusters
from imgcluster.types import Clustering, Summary

_REMEMBERED_POINTS = 4096
# Centres closer than this share of their size are searched in float64, which is much slower.
_FINEST_GAP = 1e-4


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
        self._reach = float(max(points.max(), -points.min(), np.abs(centers).max()))
        # Gaps are measured in this power of two, so that their squares fit in float64.
        self._unit = 2.0 ** max(math.frexp(self._reach)[1] - 480, -1000)
        self._points, self._weights, self._centers, self._jobs = points, weights, centers, jobs

    def _squared_distances(self) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        for part in chunks(len(self._points), self._centers.size):
            gaps = self._points[part, None] - self._centers.astype(np.float64)
            gaps /= self._unit
            yield part, np.einsum("nkd,nkd->nk", gaps, gaps)

    def nearest(self) -> Clusters:
        encoding = make_encoding(Summary(self._centers, np.ones(len(self._centers))))
        encoded = encode_exactly(self._centers.astype(np.float64), encoding).astype(np.float64)
        if _suits_float32(encoded, self._reach * encoding.unit):
            rows = ChunkedPoints(self._points, self._weights, self._jobs)
            return rows.labelled(Clustering(encoded), encoding)
        labels, errors = np.empty(len(self._points), np.int32), np.empty(len(self._points))
        for part, table in self._squared_distances():
            labels[part], errors[part] = table.argmin(1), table.min(1)
        errors = np.square(np.sqrt(errors) * self._unit)
        sse = float(errors.sum() if self._weights is None else errors @ self._weights)
        return Clusters(self._centers, labels, sse, (sse,), None)

    def distances(self) -> NDArray[Any]:
        """Return (n, k) distances in the precision of the points."""
        out = np.empty((len(self._points), len(self._centers)), self._points.dtype)
        for part, table in self._squared_distances():
            out[part] = np.sqrt(table) * self._unit
        return out

    def memberships(self, fuzziness: float) -> NDArray[np.float64]:
        out = np.empty((len(self._points), len(self._centers)))
        for part, table in self._squared_distances():
            out[part] = memberships_at(table.T, fuzziness).T
        return out


def _suits_float32(centers: NDArray[np.float64], reach: float) -> bool:
    """Say whether float32 tells encoded centres apart, and can square points up to ``reach``."""
    distinct = np.unique(centers, axis=0)
    gaps = squared_distances(distinct, distinct)
    np.fill_diagonal(gaps, np.inf)
    return reach < 1e17 and bool(gaps.min() > (_FINEST_GAP * np.abs(centers).max()) ** 2)
