"""Superpixels: local K-Means makes too many, Ward merging exactly enough, then borders settle."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import superpixels as kernel
from imgcluster.partition.graph import Labels, relabel, split_pieces, ward_owners
from imgcluster.partition.levels import Level, color_models, moments, refine

WORKING_PIXELS = 481 * 321  # The constants suit this size, that of the photos they were tuned on.
PIXELS_A_SUPERPIXEL = 380


@dataclass(frozen=True)
class Tuning:
    """Found by ``benchmarks/tune_segments.py superpixels``."""

    surplus: float = 4.0  # seeds for each superpixel
    chroma: float = 2.0  # how much more colour counts than lightness
    seed_pull: float = 1.0  # of place against colour, per unit of compactness
    merge_pull: float = 0.5
    speck: float = 0.1  # Pieces under this share of a superpixel merge first.
    noise: float = 10.0
    tolerance: float = 1.6
    smoothness: float = 0.6


TUNING = Tuning()
_PASSES = 3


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
    for _ in range(_PASSES):
        sums = moments(planes, labels, count)
        used = sums[:, 0] > 0
        if not used.all():
            relabel(labels, np.cumsum(used) - 1)
        centers = (sums[used, 1:6] / sums[used, :1]).astype(np.float32)
        best = np.full(level.size, np.inf, np.float32)
        if level.valid is not None:
            best[~level.valid] = -1
        kernel.assign(planes, centers, math.ceil(step), (pull / step) ** 2, best, labels)
    return labels


def superpixels(
    level: Level,
    planes: NDArray[np.float32],
    space: str,
    k: int,
    compactness: float = 10,
    min_size: float = 0,
    seed: int = 0,
    tuning: Tuning = TUNING,
) -> tuple[Labels, int]:
    """Return connected labels and their count: ``k``, unless pixels or islands rule that out."""
    weights = np.array([1, tuning.chroma, tuning.chroma], np.float32)[:, None, None]
    # Half the size is a quarter of the work, and the borders are settled at full size anyway.
    is_halved = level.valid is None and level.area > 100 * k
    coarse = level.shrunk(2) if is_halved else level
    colors = weights * (coarse.planes(space) if is_halved else planes)
    labels = _local_kmeans(coarse, colors, tuning.surplus * k, tuning.seed_pull * compactness, seed)
    count = split_pieces(labels)
    if count < k:
        coarse, colors, is_halved = level, weights * planes, False
        labels = level.masked(np.arange(math.prod(level.size), dtype=np.int32).reshape(level.size))
        count = split_pieces(labels)

    sums, share = moments(colors, labels, count), coarse.area / k
    means = sums[:, 1:6] / sums[:, :1]
    means[:, :2] *= tuning.merge_pull * compactness / math.sqrt(share)
    smallest = max(tuning.speck * share, min_size * coarse.area / level.area)
    owners = ward_owners(labels, sums[:, 0], means, k, smallest)
    labels, count = relabel(labels, owners), int(owners.max()) + 1
    if is_halved:
        labels = level.enlarged(labels)
    noise = tuning.noise / np.square(weights.ravel())
    smoothness = tuning.smoothness * math.sqrt(compactness / 10)
    for sweeps in (2, 2, 2):
        models = color_models(moments(planes, labels, count), noise, tuning.tolerance)
        refine(np.moveaxis(planes, 0, 2), labels, np.arange(count), models, smoothness, sweeps)
    return labels, count
