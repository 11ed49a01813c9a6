"""Colour under alpha 0, where recompressing gives the smallest file."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from pictures import shown, write

import imgcluster


def save_planar(path, pixels):
    layout = {"photometric": "rgb", "planarconfig": "separate", "extrasamples": ["unassalpha"]}
    tifffile.imwrite(path, np.moveaxis(pixels, 2, 0), **layout)


def save_webp(path, pixels):
    write(path, pixels, lossless=True, exact=True, method=0, quality=0)


@pytest.mark.parametrize(
    ("name", "save"),
    [("a.png", write), ("a.tif", write), ("a.tif", save_planar), ("a.webp", save_webp)],
)
def test_a_recompressed_picture_loses_its_hidden_colour_and_nothing_else(name, save):
    y, x = np.mgrid[:128, :128]
    pixels = np.dstack([2 * x, 2 * y, x + y, np.full_like(x, 255)]).astype(np.uint8)
    pixels[40:60, 40:90, 3] = 0
    save(name, pixels)
    result = imgcluster.shrink(name, quality=99)
    Path(name).write_bytes(result.data)
    pixels[40:60, 40:90] = 0
    assert not result.kept
    assert np.array_equal(shown(name, "RGBA"), pixels)
