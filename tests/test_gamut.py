import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noise
from scipy.optimize import nnls

from imgcluster.kernels import gamut as kernel

LEVELS = np.minimum(8 * np.arange(kernel.GRID_SIDE), 255)
LATTICE = np.stack(np.meshgrid(LEVELS, LEVELS, LEVELS, indexing="ij"), -1).reshape(-1, 3)


def moved(pixels, palette, hue_weight=1):
    points, shifts = pixels.astype(np.float32), np.full((len(LATTICE), 4), np.nan, np.float32)
    nearest, eye = np.zeros(len(pixels), np.uint8), np.eye(3)
    hull = LATTICE.astype(np.float32, order="C"), palette.astype(float), eye, eye, hue_weight
    kernel.move_inside(pixels, nearest, palette.astype(np.float32), *hull, shifts, points)
    return points


def nearest_mix(color, palette, metric):
    """Non-negative least squares, with a heavy row that makes the parts add up to 1."""
    rows = np.vstack([metric @ (palette - color.astype(float)).T, np.full(len(palette), 1e6)])
    return nnls(rows, np.array([0, 0, 0, 1e6]))[0] @ palette


@pytest.mark.parametrize("k", [1, 2, 3, 4, 7, 60])
@pytest.mark.parametrize("hue_weight", [1, 2])
def test_lattice_colors_move_to_the_nearest_mix(k, hue_weight):
    palette, pixels = noise(k, 3, seed=k), LEVELS[noise(200, 3) % 25 + 8].astype(np.uint8)
    for color, found in zip(pixels, moved(pixels, palette, hue_weight), strict=True):
        hue = np.array([0, color[2], -float(color[1])]) / np.hypot(*color[1:].astype(float))
        metric = np.eye(3) + (hue_weight - 1) * np.outer(hue, hue)
        assert_allclose(found, nearest_mix(color, palette, metric), atol=0.02)


@pytest.mark.parametrize(
    "palette", [noise(6, 3), noise(30, 1).repeat(3, 1), noise(3, 3).repeat(4, 0)]
)
def test_every_color_ends_inside_the_hull(palette):
    for point in moved(noise(200, 3, seed=1), palette):
        assert_allclose(point, nearest_mix(point, palette, np.eye(3)), atol=0.02)


def test_colors_that_the_palette_can_mix_stay():
    pixels = noise(500, 3)
    assert_array_equal(moved(pixels, 255 * np.indices((2, 2, 2)).reshape(3, -1).T.copy()), pixels)


def test_transform_is_a_matrix_product():
    points, matrix = noise(50, 4).astype(np.float32), noise(3, 3).astype(np.float32)
    expected = np.column_stack([points[:, :3] @ matrix.T, points[:, 3]])
    kernel.transform(points, matrix)
    assert_array_equal(points, expected)
