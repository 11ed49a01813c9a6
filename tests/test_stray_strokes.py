"""A stroke that runs over a border does not spoil a taught model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scenes import save_png
from scipy.spatial.distance import cdist

import imgcluster
from imgcluster.cluster.supervised import mahalanobis_distances


def phases(seed):
    """Return two broad phases with a small one in each, and strokes well inside them."""
    truth, marks = np.zeros((2, 160, 200), np.uint8)
    truth[:, 100:] = 1
    for left in (30, 140):
        truth[70:90, left : left + 30] = 2
        for top in (20, 78, 130):
            marks[top : top + 3, left + 5 : left + 25] = truth[top, left + 5] + 1
    noise = np.random.default_rng(seed).normal(0, 9, truth.shape)
    return np.uint8(70 + 55 * truth + noise), truth, marks


def test_the_end_of_a_stroke_that_strays_is_left_out_with_a_note(cli, tmp_path):
    pixels, truth, marks = phases(0)
    marks[78:81, 35:82] = 3

    model = imgcluster.fit(pixels, examples=marks)

    assert (imgcluster.segment(phases(1)[0], model=model).labels == truth).mean() > 0.97
    for name in "ab":
        save_png(tmp_path / "in" / f"{name}.png", pixels)
    save_png(tmp_path / "drawn" / "a.png", marks)
    for inputs in ("in", "in/a.png"):
        run = cli("segment", inputs, "--examples", "drawn", "--names", "x,y,z", "--force")
        assert (run.out + run.err).count("a stroke of z runs into another class") == 1


@pytest.mark.parametrize("has_own_stroke", [False, True])
def test_whole_strokes_are_taken_as_meant(has_own_stroke):
    pixels, _, marks = phases(0)
    if has_own_stroke:
        marks[78:81, 66:82] = 3
    assert not imgcluster.fit(pixels, examples=marks).notes


def test_mahalanobis_distances_match_scipy():
    rng = np.random.default_rng(0)
    points, labels = rng.normal(size=(90, 4)) * [1, 2, 3, 4], np.arange(90) % 3
    is_fitted = np.arange(90) < 60

    distances, gaps = mahalanobis_distances(points, labels, is_fitted, 0.2)

    means = np.array([points[:60][labels[:60] == label].mean(0) for label in range(3)])
    within = np.cov((points - means[labels])[:60].T, ddof=0) + 0.2 * np.diag(points.var(0))
    expected = cdist([*points, *means], means, "mahalanobis", VI=np.linalg.inv(within)) ** 2
    assert_allclose(np.vstack([distances, gaps]), expected, atol=1e-9)
