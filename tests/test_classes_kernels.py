"""The kernels of the `classes` mode, against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from imgcluster.cluster.modes import find_modes
from imgcluster.filters import gaussian
from imgcluster.kernels import islands, lines, mixtures, planes, textures
from imgcluster.types import Summary


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize("bands", [3, 5])
def test_projecting_and_searching_planes_match_numpy(bands):
    points, axes, centers = noise(1300, bands), noise(3, bands), noise(7, 3)
    projected, labels = np.empty((3, 1300), np.float32), np.empty(1300, np.int32)

    planes.project(points, axes, projected)
    planes.nearest(projected, centers, labels)

    assert_allclose(projected, axes @ points.T, atol=1e-5)
    assert_array_equal(labels, np.square(projected.T[:, None] - centers).sum(2).argmin(1))


def test_sharpening_stays_within_the_values_around():
    raw = noise(2, 4, 9, 11)
    smooth, out = gaussian(raw, 0.7), gaussian(raw, 2)
    cross = ndimage.generate_binary_structure(3, 1)[None]
    low = np.minimum(smooth, ndimage.minimum_filter(raw, footprint=cross))
    high = np.maximum(smooth, ndimage.maximum_filter(raw, footprint=cross))
    expected = np.clip(smooth + 3 * (smooth - out), low, high)

    mixtures.sharpen(raw, smooth, 3, out)

    assert_allclose(out[..., 1:-1], expected[..., 1:-1], atol=1e-6)


@pytest.mark.parametrize(("middle", "is_ring"), [([0.6, 1.3], True), ([0.9, 1, 1, 1.1], False)])
def test_a_steep_passage_through_a_class_is_a_mixture(middle, is_ring):
    row = np.float32([0] * 5 + middle + [2] * 5)
    values, centers = np.tile(row, (1, 1, 6, 1)), np.float32([[0], [1], [2]])
    labels = np.rint(values[0]).astype(np.int32)
    places = np.flatnonzero(labels == 1)
    steepness, better = np.zeros(labels.shape, np.float32), np.empty(len(places), np.int32)

    mixtures.rate(values, labels, places, centers, np.float32([0.35] * 3), 4, 0, steepness, better)
    mixtures.judge(steepness, labels, places, 0.7, better)

    expected = np.gradient(row) / 2 / 0.35 / np.maximum(row * (2 - row), 0.4)
    assert_allclose(steepness[0, 2, 5:-5], expected[5:-5], rtol=1e-5)
    assert_array_equal(better, 2 * (values.ravel()[places] > 1) if is_ring else 1)


@pytest.mark.parametrize("shape", [(1, 40, 50), (9, 14, 16)])
def test_only_small_pieces_that_do_not_stand_out_are_removed(shape):
    values = noise(1, *shape)
    labels = (gaussian(values[0], (0.5, 0.7, 0.7)) > 0.55).astype(np.int32)
    expected, out, seen = labels.copy(), labels.copy(), np.zeros(shape, np.uint8)
    for label in (0, 1):
        pieces, _ = ndimage.label(labels == label)
        for number, box in enumerate(ndimage.find_objects(pieces), 1):
            own = values[0][pieces == number]
            rise = own.mean() if label else 3 - own.mean()
            if max(pieces[box].shape) <= 4 and rise * np.sqrt(len(own)) <= 2.5:
                expected[pieces == number] = 1 - label

    limits, sides = np.float32([2.5, 2.5]), np.int32([4, 4, 4])
    islands.remove(values, labels, np.float32([[0], [3]]), limits, 1, sides, seen, out)

    assert_array_equal(out, expected)
    assert 0 < out.sum() < labels.sum()
    assert not seen.any()


@pytest.mark.parametrize("turned", [False, True])
def test_a_line_is_drawn_at_the_width_of_its_mass_and_a_dot_is_not(turned):
    line = np.zeros((1, 40, 40), np.float32)
    line[0, 12] = 1
    raw = line.copy()
    raw[0, 27:30, 20:23] = 0.5
    if turned:
        raw, line = raw.swapaxes(1, 2), line.swapaxes(1, 2)
    raw, labels = gaussian(raw, 0.9), np.zeros((40, 40), np.int32)
    out, strengths, flags = labels.copy(), np.zeros((40, 40), np.float32), np.empty(40, np.int32)
    faint = np.float32([0.2, 0.2])

    lines.trace(raw, raw, labels, np.float32([[0], [1]]), faint, faint, 1, 2, flags, strengths, out)

    assert_array_equal(out[3:-3, 3:-3], line[0, 3:-3, 3:-3])


def test_texture_energies_match_numpy():
    plane = noise(12, 16)
    dy, dx, yy, xx, xy = (gaussian(plane, 0, o) for o in ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1)))
    slope, mean = np.hypot(dx, dy), (xx + yy) / 2
    maps = [slope, (dx**2 - dy**2) / slope, 2 * dx * dy / slope, mean, abs(mean)]
    maps.append(np.hypot((xx - yy) / 2, xy))
    out = np.zeros((6, 6, 8), np.float32)

    textures.add_energies(plane, 2, np.empty((6, 16), np.float32), out)

    expected = np.reshape(maps, (6, 6, 2, 8, 2)).mean((2, 4))
    assert_allclose(out[..., 1:-1], expected[..., 1:-1], atol=1e-5)


@pytest.mark.parametrize("width", [1, 6])
def test_modes_are_found_whatever_their_size_and_noise_has_one(width):
    points = noise(20_000, width)
    assert len(find_modes(Summary(points, np.ones(len(points))), 1)) == 1
    points[:6000, 0] += 8
    points[-30:, -1] -= 12

    modes = find_modes(Summary(points, np.ones(len(points))), 1)

    assert_allclose(modes.weights, [13_970, 6000, 30], atol=3)
