"""The kernels that inspect a file for the `classes` mode, against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from imgcluster.kernels import patches, valleys


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.uint64])
@pytest.mark.parametrize("size", [(1, 1), (3, 14), (13, 11)])
def test_patches_are_mirrored_at_the_edges_of_any_view(dtype, size):
    stored = np.random.default_rng(0).integers(256, size=(size[0], 2, size[1], 3)).astype(dtype)
    grid = stored.swapaxes(0, 1)
    places = np.argwhere(np.ones(grid.shape[:3]))
    out = np.empty((3, len(places), 81), dtype)

    patches.gather(grid, places, out)

    padded = np.pad(grid, [(0, 0), (4, 4), (4, 4), (0, 0)], "symmetric")
    expected = [padded[z, y : y + 9, x : x + 9].reshape(81, 3) for z, y, x in places]
    assert_array_equal(out, np.moveaxis(expected, 2, 0))


def test_median_differences_match_numpy():
    grid, out = noise(150, 9, 9), np.empty(150, np.float32)

    patches.median_differences(grid.reshape(-1, 81), out)

    mixed = np.diff(np.diff(grid, axis=1), axis=2)[:, ::2, ::2]
    assert_allclose(out, np.median(np.abs(mixed), (1, 2)) / 2, atol=1e-6)


def test_projected_patches_match_numpy():
    values, rows, ways = noise(3, 20, 81), np.array([7, 2, 19]), noise(3, 3).T
    out = np.empty((3, 81), np.float32)

    patches.project(values, rows, ways, out)

    gaps = (values - values[..., 40, None])[:, rows]
    assert_allclose(out, np.einsum("bn,bnp->np", ways, gaps), atol=1e-5)


def test_variograms_match_numpy():
    def semivariance(grid, lag):
        down, across = grid[:, lag:] - grid[:, :-lag], grid[:, :, lag:] - grid[:, :, :-lag]
        return (np.square(down).mean((1, 2)) + np.square(across).mean((1, 2))) / 4

    grid, out = noise(30, 9, 9), np.empty((3, 30), np.float32)

    patches.variograms(grid.reshape(-1, 81), out)

    expected = semivariance(grid, 1), semivariance(grid, 4), semivariance(grid[:, 2:7, 2:7], 1)
    assert_allclose(out, expected, rtol=1e-5)


@pytest.mark.parametrize(("sides", "slope"), [(2, 0.14), (4, 0)])
def test_a_shape_is_chosen_where_it_is_best_and_fits(sides, slope):
    means, variance = noise(2 * sides + 1, 3000), np.full(3000, 0.3, np.float32)
    spread = np.linspace(0, 1, 3000, dtype=np.float32)
    best, chosen = np.full((3, 3000), 0.5, np.float32), np.full(3000, 1, np.int32)

    patches.match_shape(means, means[0] ** 2 + spread, variance, 2, slope, 5, best, chosen)

    near, far = np.split((means[0] - means[1:]) * np.sign(means[0] - means[-1]), 2)
    least, most = far.min(0), far.max(0)
    contrast = np.abs(far).min(0) if slope else least
    fits = (near.min(0) > -0.1 * least) & (least > 0.6 * most)
    is_level = np.abs(near).sum(0) < 2 * slope * (most - least)
    fits |= (least < 0) & is_level & (contrast > 0.2 * (most - least))
    fits &= spread < 2 * variance + np.square(0.2 * contrast)
    is_best = 2 * contrast > 0.5
    assert_array_equal(chosen, np.where(is_best, np.where(fits, 5, -1), 1))
    assert_allclose(best, np.where(is_best, [2 * contrast, contrast, least], 0.5))
    assert set(chosen) == {-1, 1, 5}


@pytest.mark.parametrize("least_width", [0.5, 1e-3])
def test_a_histogram_has_the_narrowest_bins_that_fit(least_width):
    values, weights, counts = noise(500).astype(float), np.arange(500.0), np.empty(65)

    low, width, bins = valleys.histogram(values, weights, least_width, counts)

    assert (low, width) == (values.min(), max(least_width, np.ptp(values) / 64))
    assert_allclose(counts[:bins], np.bincount(((values - low) / width).astype(int), weights))


@pytest.mark.parametrize("seed", range(8))
def test_voids_and_valleys_match_numpy(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 9, 90) * (rng.random(90) < 0.1) + np.isin(range(90), (0, 89)) * 1.0
    used = np.flatnonzero(counts)
    below = np.cumsum(counts[used])[:-1]
    fewer = np.minimum(below, counts.sum() - below)
    extents = np.where(fewer == below, used[:-1], used[-1] - used[1:])
    voids = np.diff(used) * ((fewer >= 3) & (2 * np.diff(used) > extents))
    assert valleys.widest_void(counts, 3) == (used[voids.argmax()], voids.max())

    bell = np.exp(-0.5 * np.square(np.arange(-12, 13) / 4))
    density = np.convolve(counts, bell, "same")
    peaks = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    depths = (peaks - density) / np.sqrt(peaks + density) * (density <= 0.75 * peaks)
    place, depth = valleys.deepest(counts, bell, 0.75, np.empty((2, 115)))
    assert_allclose([depth, depths[place]], depths.max())
