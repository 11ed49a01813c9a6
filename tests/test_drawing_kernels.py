import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import noise
from scipy import ndimage

from imgcluster.reconstruct import overlay
from imgcluster.vector.borders import trace_borders
from imgcluster.vector.svg import encode_svg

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


def test_paths_hold_the_corners_of_each_ring_and_no_other_points():
    labels = (noise(30, 12) % 3).repeat(np.arange(12) ** 3 + 1, 1)  # sides of one to four digits
    text = encode_svg("a", labels, noise(3, 3), None).decode()
    found = []
    for x, y, sides in re.findall(r"M(\d+) (\d+)([^z]*)z", text):
        moves = [
            (int(length), 0) if way == "h" else (0, int(length))
            for way, length in re.findall(r"([hv])(-?\d+)", sides)
        ]
        found.append(np.cumsum([(int(x), int(y)), *moves], axis=0).tolist())

    borders, expected = trace_borders("a", labels), []
    rows, counts = borders.ring_points(np.arange(len(borders.ring_starts) - 1))
    for ring in np.split(borders.points[rows], np.cumsum(counts)[:-1]):
        is_corner = (np.roll(ring, 1, 0) != np.roll(ring, -1, 0)).all(1)
        expected.append(ring[is_corner].tolist())
    assert sorted(found) == sorted(expected)
