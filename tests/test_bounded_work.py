"""Work that must not be done: whole sorts of unused bands, and inks of photographs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import noise
from skimage import data

import imgcluster
from imgcluster.features import histograms
from imgcluster.features.display import robust_range
from imgcluster.load import Reading, load
from imgcluster.pipeline.describe import inks
from imgcluster.types import Summary


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_robust_range_is_the_weighted_quantiles_or_else_the_extremes(dtype):
    rng = np.random.default_rng(0)
    points, weights = rng.uniform(0, 250, (5000, 3)).astype(dtype), rng.uniform(1, 9, 5000)
    points[:, 2], points[0, 2] = 7, 9
    expected = np.quantile(points, [0.001, 0.999], 0, weights=weights, method="inverted_cdf")
    expected[:, 2] = 7, 9
    assert_array_equal(robust_range(Summary(points, weights)), expected)


def test_a_sample_of_many_bands_is_a_small_part_of_the_picture():
    picture = load(np.uint16(noise(300, 300, 200)), Reading())
    summary = histograms.of_bands(picture, 8, 0, None, False)
    assert 10_000 < len(summary) < 30_000
    assert summary.weights.sum() == pytest.approx(300 * 300, rel=0.01)


def test_only_probes_of_a_photograph_are_searched_for_inks(monkeypatch):
    sizes, find = [], inks.find_artwork
    monkeypatch.setattr(inks, "find_artwork", lambda p: (sizes.append(p.size), find(p))[1])
    imgcluster.extract_palette(data.rocket())
    assert sizes and max(sizes) < data.rocket().size / 4
