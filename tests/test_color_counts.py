"""Counting every pixel's colour, and remapping from those counts."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import noise

import imgcluster
from imgcluster.color import with_alpha
from imgcluster.color_table import TABLE_PIXELS
from imgcluster.features import histograms
from imgcluster.features.color_counts import UNWEIGHTED, counter_for


def crowded(count, channels):
    """Pixels of which some colours come once, and others thousands of times."""
    rng = np.random.default_rng(channels)
    colors = noise(6000, channels)
    if channels == 4:
        colors[:, 3] = rng.choice([0, 90, 255, 255], len(colors))
    return colors[(rng.random(count) ** 6 * len(colors)).astype(int)]


def as_dict(colors, weights):
    packed = np.ascontiguousarray(colors * (colors[:, 3:] > 0)).view("<u4")[:, 0]
    words, places = np.unique(packed, return_inverse=True)
    return dict(zip(words.tolist(), np.bincount(places, weights).tolist(), strict=True))


@pytest.mark.parametrize("count", [TABLE_PIXELS - 1, 600_001])
@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_both_counters_count_exactly(count, channels, is_weighted):
    pixels = crowded(count, channels)
    weights = noise(count) // 8 + 1 if is_weighted else UNWEIGHTED
    counter = counter_for(count)
    for part in (slice(1000), slice(1000, None)):
        counter.add(pixels[part], weights[part])
    found = counter.finish()
    expected = as_dict(with_alpha(pixels), weights if is_weighted else np.ones(count))
    assert len(found) == len(expected)
    assert as_dict(found.points, found.weights) == expected


def test_a_table_that_was_lent_before_counts_from_zero():
    imgcluster.quantize(noise(300, 300, 3), 64)
    counter = counter_for(TABLE_PIXELS)
    counter.add(np.full((TABLE_PIXELS, 3), 7, np.uint8))
    found = counter.finish()
    assert_array_equal(found.points, [[7, 7, 7, 255]])
    assert_array_equal(found.weights, [TABLE_PIXELS])


def test_too_many_colors_to_count_are_sampled(monkeypatch):
    monkeypatch.setattr(histograms, "_MOST_COUNTED_COLORS", 1000)
    image = noise(400, 400, 3)
    result = imgcluster.quantize(image, 40)
    assert len(np.unique(result.indices)) == 40
    assert result.mse == pytest.approx(
        np.square(result.to_array() - image.astype(int)).sum(2).mean()
    )


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("k", [40, 300])
def test_shares_and_error_from_counts_are_those_of_the_pixels(channels, k):
    image = crowded(300 * 300, channels).reshape(300, 300, channels)
    result = imgcluster.quantize(image, k)
    is_visible = with_alpha(image.reshape(-1, channels))[:, 3].reshape(300, 300) > 0
    errors = np.square(result.to_array() - image.astype(int)).sum(2)
    assert result.mse == pytest.approx(errors[is_visible].mean())
    counts = np.bincount(result.indices[is_visible], minlength=k)
    assert_array_equal(result.palette.shares, counts / counts.sum())
    assert_array_equal(result.indices, imgcluster.quantize(image, model=result.model).indices)
