"""What region merging knows of each superpixel, and of each border between two."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from imgcluster.frozen import frozen
from imgcluster.kernels import regions, superpixels
from imgcluster.partition.graph import BorderSums, Labels
from imgcluster.partition.levels import moments

Plane = NDArray[np.float32]
# Clusters (n, 3) points into at most k, and returns their labels and the centres.
ColorClusterer = Callable[[Plane, int], tuple[Labels, NDArray[np.float64]]]

_BINS = regions.HISTOGRAM_BINS
_COLOR_WEIGHTS = np.array([1, 2, 2], np.float32)[:, None, None]
_COLOR_BLUR = 9.0  # Palette colours this close count partly as each other.
_LEAST_LIKENESS = 1e-12  # Smaller ones would multiply to denormal floats, which are slow.
_EDGE_MAPS = (
    "lightness_edge",
    "fine_lightness_edge",
    "fine_chroma_edge",
    "coarse_lightness_edge",
    "coarse_chroma_edge",
    "edge_over_busyness",
    "busyness_edge",
    "broad_edge",
    "edge_weakness",
)
_CONTRASTS = ("color_histogram_contrast", "texture_histogram_contrast", "mean_color_contrast")
# What the merging networks are told of two touching regions. Their weight files list the same.
NETWORK_INPUTS = (*regions.NODE_INPUT_NAMES, *_EDGE_MAPS, *_CONTRASTS)


@frozen()
class Graph:
    """Laid out as ``kernels/regions.py`` describes."""

    nodes: Plane
    pairs: NDArray[np.int32]
    borders: Plane


def _blur(planes: Plane, spare: Plane, *steps: int) -> Plane:
    """Blur planes in place, by way of a ``spare`` one."""
    for step in steps:
        line = np.empty(planes.shape[2] + 4 * step, np.float32)
        for plane in planes:
            superpixels.blur(plane, step, line, spare)
            plane[:] = spare
    return planes


def _gradient(planes: Plane, out: Plane) -> Plane:
    superpixels.gradient(planes, out)
    return out


def _edge_maps(planes: Plane, lightness_edge: Plane) -> Iterator[tuple[str, Plane]]:
    """Yield the planes that `_EDGE_MAPS` names. Busyness is the local mean of the gradient.

    Each overwrites an earlier one, since fresh memory would cost more than the filters do.
    """
    yield "lightness_edge", lightness_edge
    out, fine_edge = np.empty_like(lightness_edge), np.empty_like(lightness_edge)
    smooth = _blur(planes.copy(), out, 1)
    yield "fine_lightness_edge", _gradient(smooth[:1], fine_edge)
    yield "fine_chroma_edge", _gradient(smooth[1:], out)
    # A reciprocal's mean along a border is dominated by the weakest stretch, where regions leak.
    out += fine_edge
    out += 0.5
    yield "edge_weakness", np.divide(1, out, out=out)
    _blur(smooth, out, 2)
    yield "coarse_lightness_edge", _gradient(smooth[:1], out)
    yield "coarse_chroma_edge", _gradient(smooth[1:], out)
    yield "broad_edge", _gradient(_blur(smooth, out, 4), out)
    busyness, logarithm = smooth[:1], smooth[1:2]
    np.add(lightness_edge, 1, out=busyness[0])
    np.log(_blur(busyness, out, 1, 2), out=logarithm)
    logarithm *= 10
    yield "busyness_edge", _gradient(logarithm, out)
    yield "edge_over_busyness", np.divide(fine_edge, _blur(busyness, out, 4)[0], out=out)


def _color_histograms(planes: Plane, labels: Labels, count: int, cluster: ColorClusterer) -> Plane:
    """Count each piece's pixels by a palette of the picture, judging one pixel in four."""
    points = np.ascontiguousarray((planes[:, ::2, ::2] * _COLOR_WEIGHTS).transpose(1, 2, 0))
    bins, centers = cluster(points.reshape(-1, 3), _BINS)
    counts = np.zeros((count + 1, _BINS), np.int32)
    superpixels.add_colors(bins.reshape(points.shape[:2]), labels, counts)
    likeness = np.zeros((_BINS, _BINS), np.float32)
    axes = np.ascontiguousarray(centers.T)
    near = np.exp(np.square(axes[:, None] - axes[..., None]).sum(0) / (-2 * _COLOR_BLUR**2))
    near[near < _LEAST_LIKENESS] = 0
    likeness[: len(near), : len(near)] = near / near.sum(1, keepdims=True)
    return np.asarray(np.einsum("ni,ij->nj", counts[1:].astype(np.float32), likeness))


def describe(planes: Plane, labels: Labels, count: int, cluster: ColorClusterer) -> Graph:
    """Build the graph of connected ``labels`` over (3, h, w) lightness and colour."""
    borders, edge = BorderSums(labels, count), _gradient(planes[:1], np.empty_like(planes[0]))
    pairs, lengths = borders.pairs, borders.lengths
    sums = np.empty((len(pairs), 1 + len(_EDGE_MAPS) + len(_CONTRASTS)), np.float32)
    sums[:, 0] = lengths
    for name, plane in _edge_maps(planes, edge):
        sums[:, 1 + _EDGE_MAPS.index(name)] = borders.of(plane)

    textures = np.zeros((count + 1, _BINS + 1), np.float32)
    superpixels.add_textures(planes[0], edge, labels, np.zeros(labels.shape[1], np.int32), textures)
    histograms = [_color_histograms(planes, labels, count, cluster), textures[1:, :_BINS]]
    plain, gradients = moments(planes, labels, count).astype(np.float32), textures[1:, _BINS:]
    perimeters = np.bincount(pairs.ravel(), lengths.repeat(2), count)[:, None]

    # `_CONTRASTS` compare the two superpixels beside a border. They are stored times its length, so
    # that a merged border keeps their mean.
    roots = [np.sqrt(histogram / plain[:, :1]) for histogram in histograms]
    for column, values in enumerate([*roots, plain[:, 3:6] / plain[:, :1]], -len(_CONTRASTS)):
        gaps = values.take(pairs[:, 0], 0)
        gaps -= values.take(pairs[:, 1], 0)
        sums[:, column] = np.sqrt(np.einsum("ij,ij->i", gaps, gaps)) * lengths
    nodes = np.concatenate([plain, gradients, perimeters, *histograms], axis=1, dtype=np.float32)
    return Graph(nodes, pairs, sums)
