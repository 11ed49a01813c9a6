import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import noise
from scipy import ndimage

from imgcluster.reconstruct import overlay

CROSS = ndimage.generate_binary_structure(2, 1)


def patches(height, width):
    """Labels -1 to 2, in blocks large enough to have insides."""
    return (np.int32(noise(height, width) % 4) - 1).repeat(3, 0).repeat(3, 1)


@pytest.mark.parametrize("size", [(1, 1), (7, 9), (300, 250)])
def test_borders_are_drawn_on_both_sides_of_every_change_of_label(size):
    labels = patches(*size)
    pixels = noise(*labels.shape, 3)
    is_border = ndimage.morphological_gradient(labels, footprint=CROSS) > 0
    expected = np.where(is_border[..., None], (255, 230, 0), pixels)
    assert_array_equal(overlay.draw_borders(pixels, labels, 2), expected)


def test_classes_are_tinted_and_outlined_on_the_higher_side():
    labels = patches(20, 30)
    pixels, colors = noise(*labels.shape, 3), overlay.tint_colors(3)[labels]
    is_border = ndimage.minimum_filter(labels, footprint=CROSS) < labels
    share = np.where(is_border, 1, np.where(labels < 0, 0, 46 / 256))[..., None]
    expected = np.floor(share * colors + (1 - share) * pixels + 0.5)
    assert_array_equal(overlay.draw_classes(pixels, labels, 3, 1), expected)
