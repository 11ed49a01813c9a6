"""The kernels behind taught classes and cut-outs, against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from imgcluster.classifier import Perceptron, local_feature_count
from imgcluster.cluster.supervised import softmax
from imgcluster.features.taught.bank import describe
from imgcluster.filters import enlarged, halved
from imgcluster.kernels import classifying, matting, teaching


@pytest.mark.parametrize("size", [(1, 1), (6, 8), (7, 13)])
def test_local_shape_is_the_gradient_and_the_hessians_eigenvalues(size):
    padded = np.random.default_rng(0).random(np.add(size, 2), np.float32)
    shape, lines = np.empty((3, *size), np.float32), np.empty((7, size[1] + 1), np.float32)
    energies = np.zeros_like(halved(np.empty((7, *size), np.float32)))

    teaching.local_shape(padded, shape, energies, lines)

    down, across = (slope[1:-1, 1:-1] for slope in np.gradient(padded))
    yy, xx = np.diff(padded, 2, axis=0)[:, 1:-1], np.diff(padded, 2, axis=1)[1:-1]
    xy = np.gradient(np.gradient(padded, axis=0), axis=1)[1:-1, 1:-1]
    low, high = np.linalg.eigvalsh(np.array([[xx, xy], [xy, yy]]).T).T
    expected = [np.hypot(down, across), high, low, across, down, across + down, across - down]
    assert_allclose(shape, expected[:3], atol=1e-5)
    assert_allclose(energies, halved(np.abs(expected)), atol=1e-5)


def test_gradient_is_that_of_the_cross_entropy():
    rng = np.random.default_rng(0)
    points, labels = rng.standard_normal((21, 5), np.float32), rng.integers(3, size=21, dtype="i4")
    weights, slope = rng.standard_normal((8, 32), np.float32) / 4, np.empty((8, 32), np.float32)

    teaching.gradient(points, labels, weights, np.empty((21, 32), "f4"), np.empty(3, "f4"), slope)

    hidden = np.maximum(points @ weights[:5], 0)
    errors = softmax(hidden @ weights[5:].T) - np.eye(3)[labels]
    expected = np.vstack([points.T @ (errors @ weights[5:] * (hidden > 0)), errors.T @ hidden])
    assert_allclose(slope, expected, atol=1e-4)


@pytest.mark.parametrize("box", [np.s_[0:37, 0:151], np.s_[8:21, 6:140], np.s_[36:37, 150:151]])
def test_a_blocks_scores_are_those_of_its_features_at_full_size(box):
    rng, count = np.random.default_rng(0), local_feature_count(3)
    features = describe(rng.standard_normal((3, 37, 151), np.float32), 0, 1, np.s_[0:37, 0:151])
    shapes = (32, count), 32, (4, 32)
    perceptron = Perceptron(*(rng.standard_normal(shape, np.float32) / 4 for shape in shapes))
    points = np.concatenate([enlarged(stack, (37, 151)) for stack in features.stacks])[:, *box]
    scores = np.ones((4, *points.shape[1:]), np.float32)
    labels = np.empty(points.shape[1:], np.int32)

    features.add_scores(perceptron, box, scores)
    classifying.highest(scores, np.empty(labels.shape[1], np.float32), labels)

    assert_allclose(scores, 1 + perceptron.scores(points.T).T, atol=1e-4)
    assert (labels == scores.argmax(0)).all()


def test_soften_unmixes_each_pixel_between_the_mean_colours_of_both_sides():
    rng = np.random.default_rng(0)
    sides = rng.integers(5, size=(9, 11), dtype=np.uint8)
    pixels = (rng.integers(60, size=(9, 11, 3)) + 70 * (sides[..., None] % 2)).astype(np.uint8)
    weights, nearby = rng.random((2, 7, 7), np.float32), rng.random((7, 7), np.float32)
    rows, columns = map(np.ascontiguousarray, np.nonzero(sides))
    out = np.empty((len(rows), 4), np.float32)

    matting.soften(pixels, sides, rows, columns, weights, nearby, 24, out)

    padded, padded_sides = np.pad(pixels, [(3, 3), (3, 3), (0, 0)]), np.pad(sides, 3)
    for y, x, found in zip(rows, columns, out, strict=True):
        colors, kinds = padded[y : y + 7, x : x + 7], padded_sides[y : y + 7, x : x + 7]
        weight = np.where(kinds > 2, weights[1], weights[0])
        both = np.isin(kinds, (1, 3)), np.isin(kinds, (2, 4))
        outside, inside = (np.average(colors[own], 0, weight[own]) for own in both)
        variance = sum(np.cov(colors[own].T, aweights=weight[own], ddof=0).trace() for own in both)
        gap, offset = inside - outside, pixels[y, x] - outside
        along = offset @ gap / (gap @ gap)
        unexplained = np.square(offset - along * gap).sum() + variance
        doubt = ((24**2 + 4 * unexplained) / (gap @ gap)) ** 2
        share = nearby[both[1]].sum() / nearby[kinds > 0].sum()
        alpha = (np.clip(along, 0, 1) + doubt * share) / (1 + doubt)
        assert_allclose(found, [*(inside + alpha**0.5 * (offset - alpha * gap)), alpha], atol=0.01)
