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
_COLOR_BLUR = 9.0  # Palette colours this close count partly as each other.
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


@dataclass(frozen=True, eq=False)
class Graph:
    """Laid out as ``kernels/regions.py`` describes."""

    nodes: Plane
    pairs: NDArray[np.int32]
    borders: Plane


def _blurred(planes: Plane, *steps: int) -> Plane:
    for step in steps:
        out, line = np.empty_like(planes), np.empty(planes.shape[2] + 4 * step, np.float32)
        for plane, target in zip(planes, out, strict=True):
            superpixels.blur(plane, step, line, target)
        planes = out
    return planes


def _edge_maps(planes: Plane) -> Plane:
    """Return the planes that `_EDGE_MAPS` names. Busyness is the local mean of the gradient."""
    fine = _blurred(planes, 1)
    coarse = _blurred(fine, 2)
    stacked = np.empty((len(_EDGE_MAPS), *planes.shape[1:]), np.float32)
    maps = dict(zip(_EDGE_MAPS, stacked, strict=True))
    superpixels.gradient(planes[:1], maps["lightness_edge"])
    superpixels.gradient(fine[:1], maps["fine_lightness_edge"])
    superpixels.gradient(fine[1:], maps["fine_chroma_edge"])
    superpixels.gradient(coarse[:1], maps["coarse_lightness_edge"])
    superpixels.gradient(coarse[1:], maps["coarse_chroma_edge"])
    superpixels.gradient(_blurred(coarse, 4), maps["broad_edge"])
    busyness = _blurred(maps["lightness_edge"][None], 1, 2)
    busyness += 1
    superpixels.gradient(10 * np.log(busyness), maps["busyness_edge"])
    fine_edge = maps["fine_lightness_edge"]
    np.divide(fine_edge, _blurred(busyness, 4)[0], out=maps["edge_over_busyness"])
    # A reciprocal's mean along a border is dominated by the weakest stretch, where regions leak.
    np.divide(1, fine_edge + maps["fine_chroma_edge"] + 0.5, out=maps["edge_weakness"])
    return stacked


def _color_histograms(planes: Plane, labels: Labels, count: int, cluster: ColorClusterer) -> Plane:
    """Count each piece's pixels by a palette of the picture, fitted to every second pixel."""
    some = planes.reshape(3, -1)[:, ::2]
    bins, centers = cluster(np.stack([some[0], 2 * some[1], 2 * some[2]], axis=1), _BINS)
    cells = (labels.reshape(-1) + 1) * _BINS
    cells[::2] += bins
    cells[1::2] += bins[: len(cells) // 2]
    counts = np.bincount(cells, minlength=(count + 1) * _BINS).reshape(-1, _BINS)[1:]
    likeness = np.zeros((_BINS, _BINS), np.float32)
    near = np.exp(-np.square(centers[:, None] - centers).sum(2) / (2 * _COLOR_BLUR**2))
    likeness[: len(near), : len(near)] = near / near.sum(1, keepdims=True)
    return np.asarray(np.einsum("ni,ij->nj", counts.astype(np.float32), likeness))


def describe(planes: Plane, labels: Labels, count: int, cluster: ColorClusterer) -> Graph:
    """Build the graph of connected ``labels`` over (3, h, w) lightness and colour."""
    maps = _edge_maps(planes)
    pairs, sums = borders(labels, count, maps)
    textures = np.zeros((count + 1, _BINS + 1), np.float32)
    edges = maps[_EDGE_MAPS.index("lightness_edge")]
    superpixels.add_textures(
        planes[0], edges, labels, np.zeros(labels.shape[1], np.int32), textures
    )
    histograms = [_color_histograms(planes, labels, count, cluster), textures[1:, :_BINS]]
    plain, gradients = moments(planes, labels, count).astype(np.float32), textures[1:, _BINS]
    perimeters = np.bincount(pairs.ravel(), sums[:, 0].repeat(2), count)

    # `_CONTRASTS` compare the two superpixels beside a border. They are stored times its length, so
    # that a merged border keeps their mean.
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
