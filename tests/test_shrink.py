from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import noise, shown, small_photo, tree, write
from PIL import Image, PngImagePlugin
from scipy.ndimage import gaussian_filter

import imgcluster


def test_quality_picks_the_fewest_colors_that_reach_it():
    results = [imgcluster.quantize(small_photo(), quality=floor) for floor in (40, 60, 75)]
    assert len(results[0].palette) < len(results[1].palette) < len(results[2].palette)
    assert results[1].quality >= 60
    with pytest.raises(imgcluster.QualityError):
        imgcluster.quantize(small_photo(), len(results[1].palette) - 1, quality=60)


def test_quality_100_is_exact_and_0_is_one_color():
    image = noise(12, 3)[noise(20, 20) % 12]
    assert_array_equal(imgcluster.quantize(image, quality=100).to_array(), image)
    assert len(imgcluster.quantize(image, quality=0).palette) == 1


@pytest.mark.parametrize("floor", [30, 50, 80])
def test_a_small_patch_keeps_its_color(floor):
    image = np.full((400, 400, 3), 255.0)
    image[20:200, 20:380], image[220:380, 20:300] = (120, 40, 160), (30, 60, 200)
    image[300:312, 340:352] = 220, 20, 20
    soft = gaussian_filter(image, (1, 1, 0)).round().astype(np.uint8)
    red, green, blue = imgcluster.quantize(soft, quality=floor).to_array()[306, 346]
    assert red > 190 > 70 > max(green, blue)


def test_a_flat_background_does_not_flatter():
    framed = np.pad(small_photo(), [(400, 400), (400, 400), (0, 0)], constant_values=255)
    alone, within = (
        len(imgcluster.quantize(p, quality=60).palette) for p in (small_photo(), framed)
    )
    assert within >= 0.85 * alone


def test_max_bytes_gives_the_best_that_fits_or_an_error(cli, photo):
    source = write("in.png", photo[:160, :240])
    (record,) = cli("quantize", source, "--max-bytes", 15000, "-o", "x.png", "--json").records
    assert 13500 < Path("x.png").stat().st_size <= 15000
    assert record["psnr"] > imgcluster.quantize(source, 8).psnr
    assert cli("quantize", source, "--max-bytes", 50, "-o", "y.png").is_refusal(1, "--max-bytes")
    assert not Path("y.png").exists()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif"])
def test_a_missed_floor_keeps_the_original_without_its_place(cli, suffix):
    exif = Image.Exif()
    exif.update({274: 3, 0x8825: {1: "N", 2: (48.0, 51.0, 29.0), 18: "SECRET-DATUM"}})
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><a exif:GPSLatitude="SECRET"/>'
    xmp += b"<exif:GPSLongitude>SECRET</exif:GPSLongitude></x:xmpmeta>"
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    source = write(f"in/x.{suffix}", small_photo(), exif=exif.tobytes(), xmp=xmp, pnginfo=text)
    assert b"SECRET" in source.read_bytes()
    (record,) = cli("quantize", "in", "--quality", 100, "-o", "out", "--json").records
    kept = Path(f"out/x.{suffix}")
    assert (record["status"], list(tree("out"))) == ("kept", [kept.name])
    assert b"SECRET" not in kept.read_bytes()
    assert 0x8825 not in Image.open(kept).getexif()
    assert_array_equal(shown(kept), shown(source))
    assert Image.open(kept).getexif().get(274) == Image.open(source).getexif().get(274)


def test_skip_if_larger_keeps_only_what_would_grow(cli):
    write("in/small.jpg", small_photo(), quality=20)
    write("in/large.png", small_photo())
    assert cli("quantize", "in", "-k", 200, "--skip-if-larger", "-o", "out").status == 0
    assert tree("out")["small.jpg"] == tree("in")["small.jpg"]
    assert len(tree("out")["large.png"]) < len(tree("in")["large.png"])
    assert cli("quantize", "in/small.jpg", "-k", 200, "--skip-if-larger", "-o", "x.png").is_refusal(
        1, "kept"
    )
