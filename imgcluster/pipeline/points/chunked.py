"""An array of points, gone through in chunks."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgcluster.cluster.fuzzy import memberships
from imgcluster.cluster.lloyd import Centers, Pass
from imgcluster.cluster.precision import Narrowing
from imgcluster.cluster.search import assign, nearest
from imgcluster.cluster.summary import bounded, distinct, joined, label_sums
from imgcluster.errors import InputError
from imgcluster.features.bands import encode_exactly
from imgcluster.features.limits import check_magnitude
from imgcluster.kernels import lloyd, precise
from imgcluster.parallel import chunks, lazy_thread_map, thread_map
from imgcluster.results import Clusters
from imgcluster.types import Clustering, Encoding, Summary

_POOLED_ROWS = 1 << 14


def _weight_unit(weights: NDArray[Any]) -> float:
    """Return a power of two that brings extreme weights within float32's range; otherwise 1."""
    if weights.dtype.kind not in "buif" or not (weights.min() >= 0 and np.isfinite(weights.max())):
        raise InputError("weights: some are negative, NaN or infinite; correct them")
    exponent = math.frexp(weights.max())[1] - 1
    return 2.0**exponent if abs(exponent) > 40 else 1.0


def _totals(
    rows: Summary, labels: NDArray[np.int32], distances: NDArray[np.float32], centers: Centers
) -> tuple[NDArray[np.float64], float]:
    """Return a `Pass`'s sums and squared error, at the precision of the rows."""
    if rows.points.dtype == np.float32:
        return label_sums(rows, labels, len(centers)), lloyd.weighted_sum(distances, rows.weights)
    sums, points = np.zeros((len(centers), centers.shape[1] + 1)), np.asarray(rows.points, float)
    sse = precise.accumulate(points, rows.weights, labels, np.ascontiguousarray(centers), sums)
    sums[:, :-1] += sums[:, -1:] * centers
    return sums, sse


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
        self.is_wide = not np.can_cast(self._points.dtype, np.float32)
        self.narrowings: list[Narrowing] = []  # applied to the rows before they are encoded
        self.weight_unit = 1.0 if self._weights is None else _weight_unit(self._weights)

    def _rows(self, part: slice) -> Summary:
        points = np.asarray(self._points[part])
        if self._weights is None:
            return Summary(points, np.ones(len(points)))
        return Summary(points, np.divide(self._weights[part], self.weight_unit, dtype=np.float64))

    def summary(self, size: int) -> Summary:
        """Return about ``size`` of the rows, weighted to stand for all."""
        self.is_whole = len(self._points) <= size
        share = size if self.is_whole else max(4096, 2 * size // len(self._parts))

        def summarise(part: slice) -> Summary:
            rows = self._rows(part)
            ends = np.array([rows.points.min(), rows.points.max(), 1], np.float64)
            if not np.isfinite(ends).all():
                raise InputError("points: some are NaN or infinite; drop or fill those rows")
            check_magnitude("points", ends, is_picture=False)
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
        check_magnitude("points", summary.points, is_picture=False)
        # Pooling makes the result the same for repeated, weighted and shuffled rows.
        return distinct(summary) if len(summary) <= _POOLED_ROWS else summary

    def _encoded(self, part: slice, encoding: Encoding) -> Summary:
        rows = self._rows(part)
        values = rows.points
        for narrow in self.narrowings:
            values = narrow(values)
        return Summary(encode_exactly(values, encoding), rows.weights)

    def sweep(self, encoding: Encoding, centers: Centers) -> Pass:
        """Assign every row, keeping only those farthest from a centre, to refill empty clusters."""

        def sweep_part(part: slice) -> tuple[NDArray[np.float64], float, Summary]:
            rows = self._encoded(part, encoding)
            labels, distances = nearest(rows.points, centers)
            found = Pass(*_totals(rows, labels, distances, centers), rows, labels, distances)
            empty = int((found.sums[:, -1] == 0).sum())
            return found.sums, found.sse, rows.take(found.worst(empty) if empty else [0])

        sums, sse, worst = np.zeros((len(centers), centers.shape[1] + 1)), 0.0, []
        for part_sums, part_sse, rows in lazy_thread_map(sweep_part, self._parts, self._jobs):
            sums, sse = sums + part_sums, sse + part_sse
            worst.append(rows)
        rows = joined(worst)
        return Pass(sums, sse, rows, *nearest(rows.points, centers))

    def labelled(
        self, fit: Clustering, encoding: Encoding, fuzziness: float | None = None
    ) -> Clusters:
        """Label every row; with a ``fuzziness``, give the memberships too."""
        labels = np.empty(len(self._points), np.int32)
        degrees = np.empty((len(labels), len(fit.centers) if fuzziness else 0), np.float32)

        def fill(part: slice) -> float:
            rows = self._encoded(part, encoding)
            points = rows.points.astype(np.float32, copy=False)
            labels[part], distances = assign(points, fit)
            if fuzziness:
                degrees[part] = memberships(points, fit.centers, fuzziness).T
            if rows.points.dtype != np.float32:
                return _totals(rows, labels[part], distances, fit.centers)[1]
            return float((distances * rows.weights).sum(where=labels[part] >= 0))

        sse = sum(thread_map(fill, self._parts, self._jobs)) / encoding.unit / encoding.unit
        sse *= self.weight_unit
        return Clusters(fit.centers, labels, sse, (sse,), degrees if fuzziness else None)
