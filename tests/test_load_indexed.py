"""An indexed file keeps its own colour table, and its indices when they are asked for."""

from pathlib import Path

import numpy as np
import png
import pytest
from numpy.testing import assert_array_equal
from pictures import noise, write
from PIL import Image

from imgcluster.load import Reading, load

TABLE = noise(16, 3, seed=3)
INDICES = noise(5, 7) % 9 + 2  # Some entries stay unused.


def indexed_image():
    image = Image.fromarray(INDICES)
    image.putpalette(TABLE.tobytes())
    return image


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tga", "tif"])
def test_the_table_keeps_its_order_and_unused_entries(suffix):
    path = write(f"x.{suffix}", indexed_image(), optimize=False)
    picture = load(path, Reading(keeps_indices=True))
    assert_array_equal(picture.color_table[:16, :3], TABLE)
    assert_array_equal(picture.indices, INDICES)
    assert_array_equal(picture.pixels, TABLE[INDICES])
    assert load(path, Reading()).indices is None


@pytest.mark.parametrize("suffix", ["png", "gif"])
def test_an_unused_transparent_entry_stays_in_the_table(suffix):
    picture = load(write(f"x.{suffix}", indexed_image(), optimize=False, transparency=1), Reading())
    assert picture.color_table[:, 3].tolist() == [255, 0] + [255] * 14
    assert not picture.has_alpha


@pytest.mark.parametrize("depth", [1, 2, 4, 8])
@pytest.mark.parametrize("interlace", [False, True])
def test_png_indices_of_every_depth(depth, interlace):
    table = noise(1 << depth, 4)
    indices = noise(9, 11) >> (8 - depth)
    writer = png.Writer(11, 9, palette=table.tolist(), bitdepth=depth, interlace=interlace)
    with Path("x.png").open("wb") as stream:
        writer.write(stream, indices.tolist())
    picture = load("x.png", Reading(keeps_indices=True))
    assert_array_equal(picture.indices, indices)
    assert_array_equal(picture.pixels, table[indices])


def test_indices_are_upright_and_true_color_has_no_table():
    exif = Image.Exif()
    exif[274] = 6
    picture = load(write("x.png", indexed_image(), exif=exif), Reading(keeps_indices=True))
    assert_array_equal(picture.indices, np.rot90(INDICES, -1))
    assert load(write("x.png", TABLE[INDICES]), Reading()).color_table is None
