"""From lessons to a classifier, which is judged and mixed on strokes that were left out.

``benchmarks/examples.py classes`` set the constants.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from imgcluster.classifier import Channels, Classifier, DeepHead, Floats, Perceptron
from imgcluster.cluster.supervised import (
    balanced_draw,
    fit_perceptron,
    log_shares,
    ridge_duals,
    softmax,
)
from imgcluster.features.taught.augmentation import training_points
from imgcluster.features.taught.bank import STORED_LIGHTNESS
from imgcluster.features.taught.lessons import Lesson, stroke_numbers
from imgcluster.features.weights import SHA256
from imgcluster.parallel import thread_map

_FOLDS = 3
_STEPS, _STEPS_TO_JUDGE = 320, 120
_TRAINING_POINTS = 12_000
_POINTS_A_CLASS = 1000  # at least
_JUDGED_POINTS = 3000
_MOST_PATCHES = 2500  # The regression's cost grows with their cube.
# Strokes avoid borders, so a small class spreads past its own unless its rarity counts more.
_RARITY_WEIGHT = 1.2
_LOCAL_WEIGHTS = (0.1, 0.2, 0.35, 0.6, 1.0)
_DEEP_WEIGHTS = (1, 2, 3, 5, 8, 12)


def _folds(lessons: Sequence[Lesson], labels: NDArray[np.int32]) -> NDArray[np.intp]:
    """Deal out each class by picture; if it is in too few, by stroke; failing that, by place."""
    strokes = stroke_numbers(lessons)
    folds = np.empty(len(labels), np.intp)
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        folds[own] = np.arange(len(own)) * _FOLDS // len(own)
        for groups in (strokes[own], strokes[own] >> 32):
            names, numbers = np.unique(groups, return_inverse=True)
            if len(names) >= _FOLDS:
                folds[own] = numbers % _FOLDS
    return folds


def _deep_heads(
    lessons: Sequence[Lesson],
    labels: NDArray[np.int32],
    folds: NDArray[np.intp],
    k: int,
    rng: "np.random.Generator",
) -> tuple[Floats, Floats, Floats]:
    """Return the coefficients and intercepts of a ridge regression, and its held-out scores."""
    firsts = np.cumsum([0, *(len(each.tokens) for each in lessons)])
    patches = np.concatenate(
        [each.patches + first for each, first in zip(lessons, firsts, strict=False)]
    )
    tokens = np.concatenate([each.tokens for each in lessons])
    counts = np.bincount(patches * k + labels, minlength=len(tokens) * k).reshape(-1, k)
    used = np.arange(len(tokens))
    if len(used) > _MOST_PATCHES:
        used = np.unique(patches[balanced_draw(labels, _MOST_PATCHES, rng)])
    center = tokens[used].mean(0)
    tokens -= center
    basis = tokens[used]
    gram = basis @ basis.T
    held_out = np.zeros((len(labels), k), np.float32)
    for fold in range(_FOLDS):
        left_out = folds == fold
        kept = np.flatnonzero(~np.isin(used, patches[left_out]))
        if len(kept):
            duals, means = ridge_duals(gram[np.ix_(kept, kept)], counts[used[kept]])
            held_out[left_out] = (tokens @ (basis[kept].T @ duals) + means)[patches[left_out]]
    duals, means = ridge_duals(gram, counts[used])
    coefficients = duals.T @ basis
    return coefficients, means - coefficients @ center, held_out


def _best_mix(local: Floats, deep: Floats, labels: NDArray[np.int32]) -> tuple[float, float]:
    """Return the weights under which the two kinds of score best predict these labels."""

    def loss(weights: tuple[float, float]) -> float:
        chances = softmax(weights[0] * local + weights[1] * deep)[np.arange(len(labels)), labels]
        return -float(np.log(chances + 0.01).mean())  # A slip of the brush must not decide.

    return min(product(_LOCAL_WEIGHTS, _DEEP_WEIGHTS), key=loss)


def teach(
    lessons: Sequence[Lesson],
    is_stray: NDArray[np.bool_],
    features: str,
    channels: Channels,
    patch_side: float | None,
    k: int,
    seed: int,
    jobs: int | None,
) -> Classifier:
    """Fit ``k`` classes. One that no lesson holds is never chosen, and its accuracy is NaN.

    Stray pixels teach nothing, but count in the accuracy.
    """
    points = np.concatenate([each.points for each in lessons])
    labels = np.concatenate([each.labels for each in lessons])
    folds, rng = _folds(lessons, labels), np.random.default_rng(seed)
    sizes = np.bincount(labels, minlength=k)
    count = max(_TRAINING_POINTS, _POINTS_A_CLASS * int(np.count_nonzero(sizes)))
    rows, noisy = training_points(lessons, is_stray, channels, count, rng)
    is_used = (lessons[0].kinds >= STORED_LIGHTNESS) | (features != "color")
    noisy *= is_used

    def fit_without(fold: int) -> Perceptron:
        kept = folds[rows] != fold
        if not kept.any():  # Each class is a single pixel.
            kept = ~kept
        steps = _STEPS if fold == _FOLDS else _STEPS_TO_JUDGE
        fitted = fit_perceptron(noisy[kept], labels[rows[kept]], k, steps, seed)
        return replace(fitted, hidden=fitted.hidden * is_used)

    local, *others = thread_map(fit_without, [_FOLDS, *range(_FOLDS)], jobs)
    held_out = np.empty((len(labels), k), np.float32)
    for fold, perceptron in enumerate(others):
        held_out[folds == fold] = perceptron.scores(points[folds == fold])
    unmarked = np.concatenate([each.unmarked for each in lessons])
    bias = _RARITY_WEIGHT * log_shares(local.scores(unmarked))
    head = None
    if patch_side:
        coefficients, intercepts, deep = _deep_heads(lessons, labels, folds, k, rng)
        judged = rows[:_JUDGED_POINTS]
        local_weight, deep_weight = _best_mix(held_out[judged], deep[judged], labels[judged])
        held_out = local_weight * held_out + deep_weight * deep
        local, bias = replace(local, output=local_weight * local.output), local_weight * bias
        head = DeepHead(SHA256, patch_side, deep_weight * coefficients)
    bias[sizes == 0] = -1e6
    right = np.bincount(labels, (held_out + bias).argmax(1) == labels, k)
    accuracy = (right / np.where(sizes, sizes, np.nan)).astype(np.float32)
    if head:
        bias += deep_weight * intercepts
    return Classifier(features, channels, local, head, bias, accuracy)
