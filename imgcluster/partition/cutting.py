"""Making up a count of segments by cutting the largest in two."""

import heapq

import numpy as np
from numpy.typing import NDArray

from imgcluster.partition.graph import Labels, label_totals, split_pieces
from imgcluster.types import Rows

Area = tuple[slice, slice]


def _largest_piece(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    pieces = mask.astype(np.int32) - 1
    if split_pieces(pieces) == 1:
        return mask
    return np.asarray(pieces == np.bincount(pieces[mask]).argmax())


def _half(mask: NDArray[np.bool_], min_size: int) -> NDArray[np.bool_] | None:
    """Return about half of a connected mask that fills its box; both parts are connected."""
    for axis in np.argsort(mask.shape, kind="stable")[::-1]:
        if mask.shape[axis] == 1:
            break
        totals = np.cumsum(mask.sum(1 - axis))
        first = mask.copy()
        np.moveaxis(first, axis, 0)[np.abs(totals[:-1] - totals[-1] / 2).argmin() + 1 :] = False
        # Any other fragments that the cut leaves touch the first part, and stay with it.
        second = _largest_piece(mask & ~_largest_piece(first))
        if min_size <= np.count_nonzero(second) <= totals[-1] - min_size:
            return second
    return None


def _entry(mask: NDArray[np.bool_], label: int, within: Area) -> tuple[int, int, Area]:
    rows, columns = (
        span.start + np.flatnonzero(mask.any(axis))
        for axis, span in zip((1, 0), within, strict=True)
    )
    return (
        -int(mask.sum()),
        label,
        np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1],
    )


def cut_largest(pixels: Rows, labels: Labels, count: int, k: int, min_size: int) -> int:
    """Cut connected segments, in place, until there are ``k`` or none can be; return the count."""
    if count >= k:
        return count
    totals = enumerate(label_totals(pixels, labels, count)[1].tolist())
    queue = [
        (-n, label, np.s_[y0 : y1 + 1, x0 : x1 + 1]) for label, (n, _, _, x0, y0, x1, y1) in totals
    ]
    heapq.heapify(queue)
    while count < k and queue:
        _, label, area = heapq.heappop(queue)
        mask = labels[area] == label
        if (part := _half(mask, min_size)) is not None:
            labels[area][part] = count
            heapq.heappush(queue, _entry(part, count, area))
            heapq.heappush(queue, _entry(mask & ~part, label, area))
            count += 1
    return count
