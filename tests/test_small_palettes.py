"""Small palettes are searched for every pixel, and the fit keeps its best centres."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import noise, squared_distances

import imgcluster
from imgcluster.kernels import colors


@pytest.mark.parametrize("k", [1, 7, 32])
def test_search_all_is_exact(k):
    corners = 255 * np.indices((2, 2, 2), np.uint8).reshape(3, -1).T
    pixels = np.vstack([corners, noise(1003, 3) // 64 * 85])  # Few levels make many ties.
    palette = np.ascontiguousarray(pixels[np.r_[7, 0, 8:38][:k]])
    indices, counts = np.empty(len(pixels), np.uint8), np.zeros((k, 4), np.int64)

    error = colors.search_all(pixels, palette, indices, counts)

    distances = squared_distances(pixels, palette)
    assert_array_equal(indices, distances.argmin(1))
    assert_array_equal(counts.sum(1), np.bincount(indices, minlength=k))
    assert error == distances.min(1).sum()


@pytest.mark.parametrize("k", [5, 40, 200])
def test_the_cost_never_rises(photo, k):
    history = imgcluster.quantize(photo, k).history
    assert list(history) == sorted(history, reverse=True)
    assert history[-1] < history[0]
