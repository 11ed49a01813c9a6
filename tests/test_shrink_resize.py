"""`shrink --resize`."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from drawn import soft_shadow
from pictures import photo_pixels, small_photo, tree, write
from PIL import Image
from tagged import GEO_TAGS, opened, tagged

import imgcluster


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "tif"])
@pytest.mark.parametrize("options", [{}, {"quality": 100}, {"max_bytes": 9000}])
def test_a_resized_picture_keeps_its_format_and_its_looks(suffix, options):
    source = write(f"in.{suffix}", photo_pixels()[:300, :400], quality=95)
    result = imgcluster.shrink(source, resize="100x100", **options)
    assert (opened(result.data).size, opened(result.data).format) == (
        (100, 75),
        Image.open(source).format,
    )
    expected = np.asarray(Image.open(source).resize((100, 75), Image.LANCZOS), float)
    assert np.abs(result.to_array() - expected).mean() < 5
    assert len(result.data) <= options.get("max_bytes", result.bytes_before)


@pytest.mark.parametrize("crop", [[], ["--crop"]])
def test_small_and_lossless_only_files_keep_their_size_and_nothing_happens_twice(cli, crop):
    write("site/photo.jpg", photo_pixels())
    write("site/photo.png", small_photo())
    write("site/small.jpg", small_photo()[:40, :60])
    Image.fromarray(small_photo()).quantize(40).save("site/sprite.png")
    tifffile.imwrite("site/map.tif", small_photo(), extratags=GEO_TAGS)
    before = tree("site")
    words = ["shrink", "site", "--in-place", "--resize", "90x60", *crop, "-j", 1]
    assert cli(*words, "--report", "r.html").status == 0
    once = tree("site")
    widths = {name: Image.open(Path("site", name)).width for name in once}
    assert widths["photo.jpg"] == widths["photo.png"] == 90
    assert widths["sprite.png"] == widths["map.tif"] == small_photo().shape[1]
    assert once["small.jpg"] == before["small.jpg"]
    assert all(len(once[name]) <= len(before[name]) for name in once)
    assert cli(*words).status == 0 and tree("site") == once


def test_a_picture_that_stays_exact_says_why_it_was_not_resized():
    Image.fromarray(small_photo()).quantize(40).save("sprite.png")
    (note,) = imgcluster.shrink("sprite.png", resize="40x40").notes
    assert note.startswith("not resized, since an indexed picture") and "--quality" in note
    assert not imgcluster.shrink("sprite.png", resize="4000x4000").notes
    resized = imgcluster.shrink("sprite.png", resize="40x40", quality=80)
    assert resized.to_image().width == 40 and not resized.notes


def test_a_turned_photo_is_resized_upright_and_loses_its_orientation():
    Path("in.jpg").write_bytes(tagged("jpeg", orientation=6))
    image = imgcluster.shrink("in.jpg", resize="40x40").to_image()
    assert image.height == 40 > image.width and image.getexif().get(274, 1) == 1


def test_transparency_gets_no_fringe():
    result = imgcluster.shrink(soft_shadow(), resize="67x67").to_array()
    assert result[:15][result[:15, :, 3] > 0, :3].max() < 60


def test_a_transparent_gif_keeps_its_frames():
    pixels = np.dstack([small_photo(), np.zeros(small_photo().shape[:2], np.uint8)])
    pixels[11:71, 21:91, 3] = 255
    first, *rest = (Image.fromarray(np.roll(pixels, 9 * step, 1)) for step in range(3))
    first.save("in.gif", save_all=True, append_images=rest, duration=50, disposal=2)
    played = imgcluster.shrink("in.gif", resize="60x60").to_array()
    assert (len(played), played.shape[2]) == (3, 60) and set(np.unique(played[..., 3])) == {0, 255}


def test_a_file_that_would_grow_is_kept():
    stripes = np.tile(np.uint8([[200, 0, 0]] * 7 + [[0, 90, 200]] * 6), (390, 30, 1))
    source = Path("in.png")
    source.write_bytes(imgcluster.shrink(stripes, quality=100).data)
    result = imgcluster.shrink(source, resize="377x377", quality=100)
    assert len(result.data) <= source.stat().st_size and "grow" in result.kept
