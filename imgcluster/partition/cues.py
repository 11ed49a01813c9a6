"""What region merging knows of each superpixel, and of each border between two."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import regions, superpixels
from imgcluster.partition.graph import Labels, borders
from imgcluster.partition.levels import moments

Plane = NDArray[np.float32]
# Clusters (n, 3) points into at most k, and returns their labels and the centres.
ColorClusterer = Callable[[Plane, int], tuple[Labels, NDArray[np.float64]]]

_BINS = regions.HISTOGRAM_BINS
_STRENGTHS = (1.0, 3.0, 9.0)  # Gradients, in lightness over two pixels, that part the texture bins.
_COLOR_BLUR = 9.0  # Palette colours this close count partly as each other.


@dataclass(frozen=True, eq=False)
class Graph:
    """Laid out as ``kernels/regions.py`` describes."""

    nodes: Plane
    pairs: NDArray[np.int32]
    borders: Plane


def _blurred(plane: Plane, *steps: int) -> Plane:
    for step in steps:
        out = np.empty_like(plane)
        superpixels.blur(plane, step, np.empty(plane.shape[1] + 4 * step, np.float32), out)
        plane = out
    return plane


def _slopes(plane: Plane) -> tuple[Plane, Plane]:
    down, across = np.zeros_like(plane), np.zeros_like(plane)
    np.subtract(plane[2:], plane[:-2], out=down[1:-1])
    np.subtract(plane[:, 2:], plane[:, :-2], out=across[:, 1:-1])
    return down, across


def _gradient(*planes: Plane) -> Plane:
    total = np.zeros_like(planes[0])
    for plane in planes:
        for slope in _slopes(plane):
            total += np.square(slope, out=slope)
    return np.sqrt(total, out=total)


def _texture_bins(lightness: Plane, strength: Plane) -> NDArray[np.uint8]:
    """Eight directions, of which opposite ones are the same, by four strengths."""
    down, across = _slopes(lightness)
    # Doubling the angle folds opposite directions together; its octant is then three signs.
    cosine, sine = across * across - down * down, 2 * across * down
    bins = np.zeros(lightness.shape, np.uint8)
    for flags in (cosine > 0, sine > 0, np.abs(cosine) > np.abs(sine)):
        bins += bins + flags.view(np.uint8)
    bins *= 4
    for threshold in _STRENGTHS:
        bins += (strength > threshold).view(np.uint8)
    return bins


def _histograms(cells: NDArray[np.intp], bins: NDArray[np.generic], count: int) -> Plane:
    counts = np.bincount(np.add(cells, bins.reshape(-1)), minlength=(count + 1) * _BINS)
    return counts.reshape(-1, _BINS)[1:].astype(np.float32)


def describe(planes: Plane, labels: Labels, count: int, cluster: ColorClusterer) -> Graph:
    """Build the graph of connected ``labels`` over (3, h, w) lightness and colour."""
    fine = [_blurred(plane, 1) for plane in planes]
    coarse = [_blurred(plane, 2) for plane in fine]
    sharp, edge = _gradient(planes[0]), _gradient(fine[0])
    busyness = _blurred(sharp, 1, 2)
    maps = np.stack(
        [
            sharp,
            edge,
            _gradient(*fine[1:]),
            _gradient(coarse[0]),
            _gradient(*coarse[1:]),
            edge / (_blurred(busyness, 4) + 1),
            10 * _gradient(np.log(busyness + 1)),
        ]
    )
    pairs, sums = borders(labels, count, maps)

    cells = (labels.reshape(-1).astype(np.intp) + 1) * _BINS
    points = np.stack([planes[0], 2 * planes[1], 2 * planes[2]], axis=-1).reshape(-1, 3)
    color_bins, centers = cluster(points, _BINS)
    likeness = np.zeros((_BINS, _BINS), np.float32)
    near = np.exp(-np.square(centers[:, None] - centers).sum(2) / (2 * _COLOR_BLUR**2))
    likeness[: len(near), : len(near)] = near / near.sum(1, keepdims=True)
    histograms = [
        np.einsum("ni,ij->nj", _histograms(cells, color_bins, count), likeness),
        _histograms(cells, _texture_bins(planes[0], sharp), count),
    ]
    plain = moments(planes, labels, count)
    gradients = np.bincount(cells, sharp.reshape(-1), (count + 1) * _BINS)[_BINS::_BINS]
    perimeters = np.bincount(pairs.ravel(), sums[:, 0].repeat(2), count)

    # How unlike the two superpixels beside each stretch of border are stays a cue after merging.
    first, second = pairs.T
    roots = [np.sqrt(histogram / plain[:, :1]) for histogram in histograms]
    contrasts = [
        np.linalg.norm(values[first] - values[second], axis=1)
        for values in (*roots, plain[:, 3:6] / plain[:, :1])
    ]
    return Graph(
        np.column_stack([plain, gradients, perimeters, *histograms]).astype(np.float32, order="C"),
        pairs,
        np.column_stack([sums, np.transpose(contrasts) * sums[:, :1]]).astype(
            np.float32, order="C"
        ),
    )
