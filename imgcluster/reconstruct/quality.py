"""The quality score, of `shrink` and `quantize --quality`; docs/shrink.md defines it.

The weights are fitted, and the constants chosen, with benchmarks/shrink.py.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.filters import halved
from imgcluster.kernels import cells as kernel
from imgcluster.parallel import thread_map
from imgcluster.reconstruct.visibility import VARIANCES, Scene, cells_of

# How much of a squared error shows, by the activity around it. The second part of the first
# keeps a fine pattern from hiding its own loss.
_FINE_MASKS = (1 / (1 + VARIANCES) + 8 / (30 + VARIANCES)).astype(np.float32)
_COARSE_MASKS = (1 / (1 + VARIANCES / 9)).astype(np.float32)
_BAND_MASKS = (1 / (1 + VARIANCES / 0.2)).astype(np.float32)
_FINE_CHROMA_WEIGHT = 0.03
# The mean of each of `_terms` is raised to its power, and then weighted. The last is banding.
_POWERS = np.array([1, 1 / 4, 1, 1 / 4, 1, 1 / 4, 1 / 4])
_WEIGHTS = np.array([1.58, 0.34, 46.4, 1.71, 2.31, 2.97])
_LEAST_LOSS = 1e-9  # Any change costs more.
_LOSS_SCALE, _LOSS_POWER = 0.116, 0.427
_BAND_LOSS, _SPOT_LOSS = 0.9, 1 / 32  # for each unit of lightness


Shown = Callable[[slice], NDArray[np.float32]]  # gives rows of a picture as points


class Loss(NamedTuple):
    """How far a picture is from its original, each as ``-log(score / 100)``: 0 if it is exact."""

    whole: float  # the error over the whole picture
    detail: float  # the same, without the flat areas that dilute it
    bands: float
    spot: float

    @property
    def worst(self) -> float:
        return max(self)

    @property
    def score(self) -> float:
        return 100 * math.exp(-self.worst)


def loss_at(score: float) -> float:
    """Return the greatest loss that has this score."""
    return max(-math.log(score / 100), _LEAST_LOSS) if score else math.inf


def _steps(errors: NDArray[np.float32], masks: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return how sharply the error changes across each cell of a smooth area, squared.

    That is what the edge of a band looks like. Dithering averages out within a cell.
    """
    steps = np.zeros_like(masks)
    for turn in (np.asarray, np.matrix_transpose):
        planes, shown, out = turn(errors), turn(masks), turn(steps)[1:-1]
        light, red, yellow, alpha = np.square(planes[:, 2:] - planes[:, :-2])
        least = np.minimum(np.minimum(shown[2:], shown[:-2]), shown[1:-1])
        step = (light + alpha + 0.1 * red + 0.2 * yellow) * least
        np.maximum(out, step, out=out)
    return steps


def _terms(
    scene: Scene, rows: slice, shown: NDArray[np.float32]
) -> tuple[list[NDArray[np.float32]], float]:
    """Return maps of the cells' errors, and the greatest mean error of 2 by 2 cells."""
    (points, activity), coarse = (
        scene.points_and_activity(rows),
        scene.coarse_activity[cells_of(rows)],
    )
    errors = np.empty((5, *coarse.shape), np.float32)
    kernel.mean_errors(points, shown, activity, _FINE_MASKS, _FINE_CHROMA_WEIGHT, errors)
    fine, light = errors[4], np.square(errors[0]) + np.square(errors[3])
    blocks = np.square(halved(errors[:4]))
    chroma = (0.1 * blocks[1] + blocks[2]).repeat(2, 0).repeat(2, 1)[: len(fine), : fine.shape[1]]
    # The outermost cells count as beside an edge, as they would be within any background.
    band_masks = np.zeros(coarse.shape, np.float32)
    down, across = (4 * length - 4 for length in coarse.shape)
    around = np.maximum(activity[5:down:4, 5:across:4], activity[6:down:4, 6:across:4])
    band_masks[1:-1, 1:-1] = _BAND_MASKS.take(around)
    maps = [
        fine,
        np.square(np.square(fine)),
        light * _COARSE_MASKS.take(coarse),
        np.square(light),
        chroma,
        np.square(chroma),
        np.square(_steps(errors[:4], band_masks)),
    ]
    return maps, math.sqrt(blocks.sum(0).max())


def term_norms(scene: Scene, shown: Shown, jobs: int | None) -> tuple[NDArray[np.float64], float]:
    """Return each term's norm over all cells and over those with detail, and the worst spot."""

    def sums(rows: slice) -> tuple[NDArray[np.float64], float]:
        maps, spot = _terms(scene, rows, shown(rows))
        is_detail = ~scene.is_uniform[cells_of(rows)]
        totals = [(part.sum(), (part * is_detail).sum()) for part in maps]
        return np.array([*totals, (is_detail.size, is_detail.sum())], np.float64), spot

    parts = thread_map(sums, scene.strips(), jobs)
    totals = np.sum([part for part, _ in parts], axis=0)
    norms = (totals[:-1] / np.maximum(totals[-1], 1)) ** _POWERS[:, None]
    return norms, max(spot for _, spot in parts)


def measure_loss(scene: Scene, shown: Shown, jobs: int | None) -> Loss:
    """Compare a picture with its original's scene."""
    norms, spot = term_norms(scene, shown, jobs)
    whole, detail = _LOSS_SCALE * (_WEIGHTS @ norms[:-1]) ** _LOSS_POWER
    spot *= _SPOT_LOSS
    # A patch of quite another colour is worse than in proportion.
    return Loss(
        float(whole), float(detail), float(_BAND_LOSS * norms[-1].max()), spot + 2 * spot**2
    )
