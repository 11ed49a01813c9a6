"""Label images as graphs of touching pieces."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import graph as kernel
from imgcluster.kernels import measure, rows

Labels = NDArray[np.int32]
_NO_MAPS = np.empty((0, 0, 0), np.float32)


def split_pieces(labels: Labels, most: int | None = None) -> int:
    """Renumber each 4-connected piece in place, and count them; -1 if there may be too many."""
    width = labels.shape[1]
    parents = np.empty(width + (labels.size if most is None else most), np.int32)
    return int(kernel.pieces(labels, np.empty(width, np.int32), parents))


def borders(
    labels: Labels, count: int, maps: NDArray[np.float32] = _NO_MAPS
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Return the pairs of touching, connected pieces, and each border's length and sums of maps."""
    room = 3 * count + 1  # A planar graph has fewer edges.
    pairs, sums = np.empty((room, 2), np.int32), np.zeros((room, 1 + len(maps)), np.float32)
    slots = np.zeros(2 << room.bit_length(), np.int32)
    found = kernel.borders(
        labels, maps, slots, np.empty(labels.shape[1] + 1, np.int32), pairs, sums
    )
    return pairs[:found], sums[:found]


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
    table = np.append(owners, -1).astype(np.int32).view(np.uint8).reshape(-1, 4)
    rows.take(table, labels.reshape(-1), labels.view(np.uint8).reshape(-1, 4))
    return labels


def label_totals(
    pixels: NDArray[np.uint8], labels: Labels, count: int
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return each label's sums of RGB and its places, as ``measure.add_labels`` lays them out."""
    sums, places = np.zeros((count, 2, 3)), np.zeros((count, 7), np.int64)
    places[:, 3:5] = labels.size
    measure.add_labels(pixels, labels, 0, np.zeros((count, 3)), sums, places)
    return sums, places


def mean_colors(
    pixels: NDArray[np.uint8], labels: Labels, count: int
) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Return the size and the mean RGB of each label."""
    sums, places = label_totals(pixels, labels, count)
    return places[:, 0], np.rint(sums[:, 0] / np.maximum(places[:, :1], 1)).astype(np.uint8)
