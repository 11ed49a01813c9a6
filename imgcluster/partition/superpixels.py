"""Superpixels: local K-Means makes too many, merging leaves k, and their borders are refined."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from imgcluster.frozen import frozen
from imgcluster.kernels import superpixels as kernel
from imgcluster.partition.cues import ColorClusterer, describe
from imgcluster.partition.graph import Labels, relabel, split_pieces, ward_owners
from imgcluster.partition.levels import Level, color_models, moments, refine
from imgcluster.partition.merging import fitted_network, merge_order, owners_after

WORKING_PIXELS = 481 * 321  # The constants suit this size, that of the photos they were tuned on.
PIXELS_A_SUPERPIXEL = 380
THUMBNAIL_PIXELS = 80 * 80  # Up to this size, fewer passes and rounds score as well.


@frozen(eq=True)
class Tuning:
    """Found by ``benchmarks/tune_segments.py constants``."""

    seeds: float = 4.5  # for each superpixel
    surplus: float = 1.1  # Ward merging stops this share above k; the network does the rest.
    chroma: float = 2.0  # how much more colour counts than lightness
    seed_pull: float = 0.84  # the weight of position against colour, per unit of compactness
    merge_pull: float = 0.214
    speck: float = 0.14  # Pieces under this share of a superpixel merge first.
    noise: float = 20.0
    chroma_noise: float = 8.0
    tolerance: float = 1.6
    smoothness: float = 0.35


@frozen()
class Draft:
    """Connected pieces of a level, before their borders are refined."""

    planes: NDArray[np.float32]  # perhaps at half the level's size, as the labels then are
    labels: Labels
    count: int

    def planes_of(self, level: Level, space: str) -> NDArray[np.float32]:
        """Return the planes at the level's own size."""
        return self.planes if self.labels.shape == level.size else level.planes(space)


TUNING = Tuning()
TUNED_K = 400
USUAL_COMPACTNESS = 10.0
_PASSES = 3
# Superpixels smaller than this have no texture or border to describe, and need fewer seeds.
_LEAST_LEARNED_PIXELS, _TINY_SEEDS = 24, 2.0


def _local_kmeans(
    level: Level, planes: NDArray[np.float32], seeds: float, pull: float, seed: int
) -> Labels:
    step = max(1.0, math.sqrt(level.area / seeds))
    if min(level.size) < step:  # A strip thinner than a cell is cut along its length only.
        step = max(step, max(level.size) / seeds)
    phase = seed * 0.6180339887 % 1  # Another seed shifts the grid.
    rows, columns = (
        (np.arange(length) * (max(1, round(length / step)) / length) + phase).astype(np.int32)
        for length in level.size
    )
    labels = level.masked(rows[:, None] * (columns[-1] + 1) + columns)
    count = int(labels.max()) + 1
    for _ in range(_PASSES - 1 if level.area <= THUMBNAIL_PIXELS else _PASSES):
        sums = moments(planes, labels, count)
        if not sums[:, 0].all():
            used = sums[:, 0] > 0
            relabel(labels, np.cumsum(used) - 1)
            sums = sums[used]
        centers = (sums[:, 1:6] / sums[:, :1]).astype(np.float32)
        best = np.full(level.size, np.inf, np.float32)
        if level.valid is not None:
            best[~level.valid[:]] = -1
        kernel.assign(planes, centers, math.ceil(step), (pull / step) ** 2, best, labels)
    return labels


def draft(
    level: Level,
    space: str,
    k: int,
    seeds: float,
    compactness: float,
    min_size: float = 0,
    seed: int = 0,
    tuning: Tuning = TUNING,
) -> Draft:
    """Cut a level into ``k`` pieces, unless too few pixels or too many islands rule that out."""
    weights = np.array([1, tuning.chroma, tuning.chroma], np.float32)[:, None, None]
    # Half the size is a quarter of the work, and the borders are refined at full size anyway.
    coarse = level.shrunk(2) if level.valid is None and level.area >= 64 * k else level
    planes = coarse.planes(space)
    colors = weights * planes
    labels = _local_kmeans(coarse, colors, seeds, tuning.seed_pull * compactness, seed)
    if (count := split_pieces(labels)) < k:
        labels = coarse.masked(np.arange(labels.size, dtype=np.int32).reshape(labels.shape))
        count = split_pieces(labels)
    sums, share = moments(colors, labels, count), coarse.area / k
    means = sums[:, 1:6] / sums[:, :1]
    means[:, :2] *= tuning.merge_pull * compactness / math.sqrt(share)
    smallest = max(tuning.speck * share, min_size * coarse.area / level.area)
    owners = ward_owners(labels, sums[:, 0], means, k, smallest)
    return Draft(planes, relabel(labels, owners), int(owners.max()) + 1)


def refined(
    level: Level,
    planes: NDArray[np.float32],
    pieces: Draft,
    compactness: float,
    rounds: tuple[int, ...],
    tuning: Tuning = TUNING,
) -> Labels:
    """Return the pieces at the level's size, with their borders on the edges in its ``planes``.

    Each of ``rounds`` fits the pieces' colours again, then sweeps the borders that many times.
    """
    labels = pieces.labels if pieces.labels.shape == level.size else level.enlarged(pieces.labels)
    noise = np.array([tuning.noise, tuning.chroma_noise, tuning.chroma_noise])
    smoothness = tuning.smoothness * math.sqrt(compactness / USUAL_COMPACTNESS)
    for sweeps in rounds:
        models = color_models(moments(planes, labels, pieces.count), noise, tuning.tolerance)
        refine(planes.transpose(1, 2, 0), labels, None, models, smoothness, sweeps)
    return labels


def superpixels(
    level: Level,
    space: str,
    k: int,
    cluster: ColorClusterer,
    compactness: float = USUAL_COMPACTNESS,
    min_size: float = 0,
    seed: int = 0,
    tuning: Tuning = TUNING,
) -> tuple[Labels, int]:
    """Return connected labels and their count: ``k``, where `draft` can reach it."""
    # The network ignores compactness, so it makes fewer of the merges as that rises.
    freedom = (USUAL_COMPACTNESS / max(compactness, USUAL_COMPACTNESS)) ** 2
    wanted, seeds = round(k * (1 + tuning.surplus * freedom)), tuning.seeds * k
    smallest = min_size * k / wanted / 2
    if level.area < _LEAST_LEARNED_PIXELS * k:
        wanted, seeds, smallest = k, _TINY_SEEDS * k, min_size
    pieces = draft(level, space, wanted, seeds, compactness, smallest, seed, tuning)
    if pieces.count > k or min_size > smallest:
        graph = describe(pieces.planes, pieces.labels, pieces.count, cluster)
        least = min_size * pieces.labels.size / math.prod(level.size)
        merges, _ = merge_order(graph, fitted_network("superpixels"), k, least, span=TUNED_K / k)
        labels = relabel(pieces.labels, owners_after(merges, pieces.count))
        pieces = replace(pieces, labels=labels, count=pieces.count - len(merges))
    planes = pieces.planes_of(level, space)
    return refined(level, planes, pieces, compactness, (4, 4), tuning), pieces.count
