"""Assigning points to their nearest centres."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import nearest as kernel
from imgcluster.types import Clustering

Assignment = tuple[NDArray[np.int32], NDArray[np.float32]]


class Tiles:
    """Points packed for repeated searches, which are fastest when neighbours lie close."""

    def __init__(self, points: NDArray[Any]) -> None:
        self.count, width = points.shape
        tiles = -(-self.count // kernel.TILE_POINTS)
        self._values = np.empty((tiles, width, kernel.TILE_POINTS), np.float32)
        self._boxes = np.empty((tiles, 2, width), np.float32)
        kernel.pack(np.ascontiguousarray(points, np.float32), self._values, self._boxes)

    def nearest(self, centers: NDArray[Any], manhattan: bool = False) -> Assignment:
        """Return each point's nearest centre, and its squared (or Manhattan) distance."""
        k, width = centers.shape
        labels = np.empty(self.count, np.int32)
        distances = np.empty(self.count, np.float32)
        scratch = np.zeros((3 * width + 5, -(-k // 32) * 32), np.float32)
        centers = np.ascontiguousarray(centers, np.float64)
        kernel.search(self._values, self._boxes, centers, manhattan, scratch, labels, distances)
        return labels, distances


def nearest(points: NDArray[Any], centers: NDArray[Any], manhattan: bool = False) -> Assignment:
    """Search once; see `Tiles.nearest`."""
    return Tiles(points).nearest(centers, manhattan)


def assign(points: NDArray[np.float32], clustering: Clustering) -> Assignment:
    """Return each point's label, and its squared distance from that label's centre.

    Noise is measured from the nearest centre.
    """
    if clustering.samples is None or clustering.sample_labels is None:
        labels, distances = nearest(points, clustering.centers, clustering.manhattan)
        if not clustering.manhattan:
            return labels, distances
    else:
        labels = clustering.sample_labels[nearest(points, clustering.samples)[0]]
    gaps = points - np.take(clustering.centers.astype(np.float32), labels, axis=0)
    distances = np.einsum("ij,ij->i", gaps, gaps)
    noise = labels < 0
    distances[noise] = nearest(points[noise], clustering.centers)[1]
    return labels, distances


def squared_distances(points: NDArray[Any], centers: NDArray[Any]) -> NDArray[np.float32]:
    """Return the (k, n) table of squared distances; for bounded samples and chunks only."""
    table = np.zeros((len(centers), len(points)), np.float32)
    by_axis = np.ascontiguousarray(points.T, np.float32)
    for values, places in zip(by_axis, centers.T.astype(np.float32), strict=True):
        gaps = values - places[:, None]
        table += np.square(gaps, out=gaps)
    return table
