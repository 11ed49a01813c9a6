"""Which labels touch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.parallel import chunks


class Adjacency(NamedTuple):
    """The edges of the region adjacency graph, in ascending order."""

    pairs: NDArray[np.int64]  # (n, 2) labels, the lower first
    lengths: NDArray[np.int64]  # (n,): the sides of pixels, or faces of voxels, that they share


def find_adjacency(labels: NDArray[np.int32], k: int, axes: int) -> Adjacency:
    """Count contacts along the last ``axes`` axes. Label -1 touches nothing."""
    codes, counts = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for whole in labels.reshape(-1, *labels.shape[-axes:]):
        for part in chunks(len(whole), whole[0].size, scale=8):
            sides = [
                (whole[part.start + 1 : part.stop + 1], whole[part][: len(whole) - 1 - part.start])
            ]
            for axis in range(1, axes):
                block = whole[part].swapaxes(0, axis)
                sides.append((block[1:].swapaxes(0, axis), block[:-1].swapaxes(0, axis)))
            for first, second in sides:
                differs = first != second
                first, second = first[differs], second[differs]
                pairs = np.minimum(first, second).astype(np.int64) * k + np.maximum(first, second)
                found, lengths = np.unique(pairs[pairs >= 0], return_counts=True)
                codes.append(found)
                counts.append(lengths)
    found, places = np.unique(np.concatenate(codes), return_inverse=True)
    lengths = np.bincount(places, np.concatenate(counts), len(found)).astype(np.int64)
    return Adjacency(np.stack(np.divmod(found, k), 1), lengths)
