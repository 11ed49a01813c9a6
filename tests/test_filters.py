"""Separable filters against NumPy, and tiles without seams."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from imgcluster.filters import enlarged, filled, gaussian, halved, radius, taps
from imgcluster.tiles import map_tiles, windows


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def correlated(values, axis, sigma, order):
    half = taps(sigma, order)
    weights = np.concatenate([(-1) ** order * half[:0:-1], half])

    def along(line):
        return np.correlate(np.pad(line, len(half) - 1, "symmetric"), weights)

    return np.apply_along_axis(along, axis, values)


@pytest.mark.parametrize("shape", [(2, 5, 21, 37), (1, 1, 2, 3)])
@pytest.mark.parametrize("order", [(0, 0, 0), (0, 1, 2), (2, 0, 1)])
def test_gaussian_matches_numpy(shape, order):
    expected = values = noise(*shape)
    sigmas = (0.6, 1.0, 2.5)
    for axis in range(3):
        expected = correlated(expected, axis + 1, sigmas[axis], order[axis])

    assert_allclose(gaussian(values, sigmas, order), expected, atol=1e-6)


@pytest.mark.parametrize("sigma", [0, 0.4, 2])
def test_derivatives_are_exact_on_a_parabola(sigma):
    values = np.float32([np.arange(-10, 11) ** 2 + 5])

    assert gaussian(values, sigma, (0, 1))[0, 13] == pytest.approx(6, abs=1e-3)
    assert gaussian(values, sigma, (0, 2))[0, 13] == pytest.approx(2, abs=1e-3)


def test_halved_averages_blocks():
    values = noise(2, 7, 9)
    padded = np.pad(values, [(0, 0), (0, 1), (0, 1)], "edge")

    assert_allclose(halved(values), padded.reshape(2, 4, 2, 5, 2).mean((2, 4)), atol=1e-6)


def test_a_slope_survives_halving_and_enlarging():
    values = np.float32(np.add.outer(3 * np.arange(41), np.arange(50)))

    restored = enlarged(halved(halved(values)), values.shape)

    assert_allclose(restored[6:-8, 6:-8], values[6:-8, 6:-8], atol=1e-4)


def test_gaps_take_their_neighbours_values():
    known = noise(20, 20) > 0.3

    assert_allclose(filled(np.where(known, np.float32(7), np.nan), known, 1), 7, rtol=1e-6)


@pytest.mark.parametrize("shape", [(45, 38, 1), (17, 20, 23, 1)])
@pytest.mark.parametrize(("strip_rows", "step"), [(1, 7), (4, 2), (16, 5), (99, 99)])
def test_tiles_of_strips_give_the_result_of_the_whole(shape, strip_rows, step):
    pixels, axes = noise(*shape), len(shape) - 1
    strips = (pixels[top : top + strip_rows] for top in range(0, len(pixels), strip_rows))

    def smooth(tile):
        assert_array_equal(tile.pixels, pixels[tile.box])
        return gaussian(tile.pixels[..., 0], [1.3] * axes)

    parts = [
        map_tiles(smooth, window, [9] * axes, [radius(1.3)] * axes, np.float32, 2)
        for window in windows(strips, len(pixels), step, radius(1.3))
    ]

    assert_array_equal(np.concatenate(parts), gaussian(pixels[..., 0], [1.3] * axes))
