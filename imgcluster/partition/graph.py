"""Label images as graphs of touching pieces."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import graph as kernel
from imgcluster.kernels import measure, rows
from imgcluster.rasters import row_chunks
from imgcluster.types import Rows

Labels = NDArray[np.int32]
_NO_EDGES = np.empty((0, 3), np.int32)


def split_pieces(labels: Labels, most: int | None = None) -> int:
    """Renumber each 4-connected piece in place, and count them; -1 if there may be too many."""
    width = labels.shape[1]
    parents = np.empty(width + (labels.size if most is None else most), np.int32)
    return int(kernel.pieces(labels, np.empty(width, np.int32), parents))


def borders(labels: Labels, count: int, edges: Labels = _NO_EDGES) -> tuple[Labels, Labels]:
    """Return the pairs of touching, connected pieces, and the length of each border."""
    room = 3 * count + 1  # A planar graph has fewer edges.
    pairs, lengths = np.empty((room, 2), np.int32), np.zeros(room, np.int32)
    scratch = np.zeros(4 << room.bit_length(), np.int32), np.empty(labels.shape[1] + 1, np.int32)
    found = kernel.borders(labels, *scratch, pairs, lengths, edges)
    return pairs[:found], lengths[:found]


class BorderSums:
    """The `borders` of a small label image, along which planes can be summed."""

    def __init__(self, labels: Labels, count: int) -> None:
        steps = np.count_nonzero(labels[1:] != labels[:-1])
        steps += np.count_nonzero(labels[:, 1:] != labels[:, :-1])
        edges = np.empty((steps, 3), np.int32)
        self.pairs, self.lengths = borders(labels, count, edges)
        self._edges = edges[: self.lengths.sum()]

    def of(self, plane: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return each border's sum of the mean of the values on its two sides."""
        sums = np.zeros(len(self.pairs), np.float32)
        kernel.add_along(self._edges, plane.reshape(-1), sums)
        return sums


def ward_owners(
    labels: Labels,
    sizes: NDArray[Any],
    means: NDArray[Any],
    k: int,
    min_size: float = 0,
    pairs: Labels | None = None,
) -> Labels:
    """Return the group of each connected piece, after merging the most alike down to ``k``.

    ``pairs`` are the `borders`, if the caller has them already.
    """
    pairs = borders(labels, len(sizes))[0] if pairs is None else pairs
    owners = np.empty(len(sizes), np.int32)
    nodes = np.column_stack([sizes, means]).astype(np.float64, order="C")
    kernel.ward(pairs, nodes, k, min_size, np.empty(len(pairs) + 1), owners)
    return owners


def relabel(labels: Labels, owners: NDArray[Any]) -> Labels:
    """Replace each label but -1 by its owner, in place."""
    table = np.empty((len(owners) + 1, 1), np.int32)
    table[:-1, 0], table[-1] = owners, -1
    rows.take(table.view(np.uint8), labels.reshape(-1), labels.view(np.uint8).reshape(-1, 4))
    return labels


def label_totals(
    pixels: Rows, labels: Labels, count: int
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return each label's sums of RGB and its places, as ``measure.add_labels`` lays them out."""
    sums, places = np.zeros((count, 2, 3)), np.zeros((count, 7), np.int64)
    places[:, 3:5] = labels.size
    origins = np.broadcast_to(0.0, (count, 3))
    for part in row_chunks(labels, 8):
        measure.add_labels(pixels[part], labels[part], part.start, origins, sums, places)
    return sums, places


def mean_colors(
    pixels: Rows, labels: Labels, count: int
) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Return the size and the mean RGB of each label."""
    sums, places = label_totals(pixels, labels, count)
    sizes, means = places[:, 0].copy(), sums[:, 0]
    means /= np.maximum(sizes, 1)[:, None]
    return sizes, np.rint(means, out=means).astype(np.uint8)
