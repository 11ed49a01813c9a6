"""An array of points, gone through in chunks."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgcluster.cluster.fuzzy import memberships
from imgcluster.cluster.lloyd import Centers, Pass, Sweep
from imgcluster.cluster.search import assign
from imgcluster.cluster.summary import bounded, distinct, joined
from imgcluster.errors import InputError
from imgcluster.features.bands import encode
from imgcluster.parallel import chunks, lazy_thread_map, thread_map
from imgcluster.results import Clusters
from imgcluster.types import Clustering, Encoding, Summary

_POOLED_ROWS = 1 << 14


class ChunkedPoints:
    """Rows and their weights, checked as they are read."""

    def __init__(self, points: ArrayLike, weights: ArrayLike | None, jobs: int | None) -> None:
        try:
            self._points = np.asanyarray(points)
            self._weights = None if weights is None else np.asanyarray(weights)
        except ValueError:
            raise InputError("points: rows differ in length; give an (n, d) array") from None
        shape, self._jobs, self.is_whole = self._points.shape, jobs, True
        if len(shape) != 2 or not all(shape) or self._points.dtype.kind not in "buif":
            raise InputError(
                f"points: {shape} of {self._points.dtype} is not rows of numbers; give an (n, d) "
                "array, such as values.reshape(-1, 1)"
            )
        if self._weights is not None and self._weights.shape != shape[:1]:
            raise InputError(
                f"weights: shape {self._weights.shape}; give one for each of {shape[0]} rows"
            )
        self._parts = chunks(shape[0], 2 + shape[1] // 8)

    def _rows(self, part: slice) -> Summary:
        points = np.asarray(self._points[part])
        weights = np.ones(len(points)) if self._weights is None else self._weights[part]
        return Summary(points, np.ascontiguousarray(weights, np.float64))

    def summary(self, size: int) -> Summary:
        """Return about ``size`` of the rows, weighted to stand for all."""
        self.is_whole = len(self._points) <= size
        share = size if self.is_whole else max(4096, 2 * size // len(self._parts))

        def summarise(part: slice) -> Summary:
            rows = self._rows(part)
            if not np.isfinite(rows.points).all():
                raise InputError("points: some are NaN or infinite; drop or fill those rows")
            if not (rows.weights.min() >= 0 and np.isfinite(rows.weights.sum())):
                raise InputError("weights: some are negative, NaN or infinite; correct them")
            if not rows.weights.all():
                rows = rows.take(np.flatnonzero(rows.weights))
            return bounded(rows, share)

        held: list[Summary] = []
        for part in lazy_thread_map(summarise, self._parts, self._jobs):
            held.append(part)
            if sum(map(len, held)) > 4 * size:
                held = [bounded(joined(held), 2 * size)]
        if not sum(map(len, held)):
            raise InputError("weights: all are zero; give some weight to at least one row")
        summary = bounded(joined(held), size)
        # Pooling makes the result the same for repeated, weighted and shuffled rows.
        return distinct(summary) if len(summary) <= _POOLED_ROWS else summary

    def _encoded(self, part: slice, encoding: Encoding) -> Summary:
        rows = self._rows(part)
        return Summary(encode(rows.points, encoding), rows.weights)

    def sweep(self, encoding: Encoding, centers: Centers) -> Pass:
        """Assign every row, keeping only those farthest from a centre, to refill empty clusters."""

        def sweep_part(part: slice) -> tuple[NDArray[np.float64], float, Summary]:
            found = Sweep(self._encoded(part, encoding))(centers)
            empty = int((found.sums[:, -1] == 0).sum())
            return found.sums, found.sse, found.summary.take(found.worst(empty) if empty else [0])

        sums, sse, worst = np.zeros((len(centers), centers.shape[1] + 1)), 0.0, []
        for part_sums, part_sse, rows in lazy_thread_map(sweep_part, self._parts, self._jobs):
            sums, sse = sums + part_sums, sse + part_sse
            worst.append(rows)
        return replace(Sweep(joined(worst))(centers), sums=sums, sse=sse)

    def labelled(
        self, fit: Clustering, encoding: Encoding, fuzziness: float | None = None
    ) -> Clusters:
        """Label every row; with a ``fuzziness``, give the memberships too."""
        labels = np.empty(len(self._points), np.int32)
        degrees = np.empty((len(labels), len(fit.centers) if fuzziness else 0), np.float32)

        def fill(part: slice) -> float:
            rows = self._encoded(part, encoding)
            labels[part], distances = assign(rows.points, fit)
            if fuzziness:
                degrees[part] = memberships(rows.points, fit.centers, fuzziness).T
            return float((distances * rows.weights).sum(where=labels[part] >= 0))

        sse = sum(thread_map(fill, self._parts, self._jobs)) / encoding.unit / encoding.unit
        return Clusters(fit.centers, labels, sse, (sse,), degrees if fuzziness else None)
