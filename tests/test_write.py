import errno
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import frames_of, noise, shown, small_photo, soft_disc, tree, write
from PIL import Image, ImageDraw

import imgcluster
from imgcluster.write import files


@pytest.mark.parametrize(
    ("k", "depth"), [(1, 1), (2, 1), (3, 2), (5, 4), (16, 4), (17, 8), (128, 8)]
)
def test_png_is_indexed_at_the_smallest_depth(k, depth):
    result = imgcluster.quantize(small_photo(), k)
    imgcluster.save(result, "x.png")
    assert tuple(Path("x.png").read_bytes()[24:26]) == (depth, 3)
    assert_array_equal(Image.open("x.png"), result.indices)


@pytest.mark.parametrize("suffix", ["png", "gif", "webp", "tif", "bmp"])
@pytest.mark.parametrize("k", [2, 200, 300])
def test_lossless_formats_hold_the_picture(suffix, k):
    result = imgcluster.quantize(noise(300, 281, 3), k)
    if (suffix, k) == ("gif", 300):
        with pytest.raises(imgcluster.OutputError, match="256"):
            imgcluster.save(result, "x.gif")
    else:
        imgcluster.save(result, f"x.{suffix}")
        assert_array_equal(shown(f"x.{suffix}"), result.to_array())


def test_gif_keeps_indices_and_plain_transparency():
    palette = noise(10, 3)
    image = np.dstack([palette[np.array([[0, 5, 9, 9]])], np.uint8([[255, 255, 255, 0]])])
    imgcluster.save(imgcluster.quantize(image, palette=palette), "x.gif")
    assert np.asarray(Image.open("x.gif")).tolist() == [[0, 5, 9, 10]]
    assert_array_equal(shown("x.gif", "RGBA")[..., 3], image[..., 3])


@pytest.mark.parametrize("suffix", ["png", "webp", "tif", "gif", "bmp", "jpg"])
def test_alpha_is_held_or_refused(cli, suffix):
    outcome = cli("quantize", write("in.png", soft_disc()), "-o", f"x.{suffix}")
    if suffix in ("png", "webp", "tif"):
        assert_array_equal(shown(f"x.{suffix}", "RGBA"), imgcluster.quantize("in.png").to_array())
    else:
        assert outcome.is_refusal(1, "--background")
        assert cli("quantize", "in.png", "-o", f"x.{suffix}", "--background", "#fff").status == 0


def test_jpeg_comes_with_a_note(cli, photo_file):
    assert "undoes the palette" in cli("quantize", photo_file, "-o", "x.jpg").err
    with pytest.warns(UserWarning, match="undoes the palette"):
        imgcluster.save(imgcluster.quantize(photo_file), "y.jpg")


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp"])
def test_dpi_is_kept_and_turned_but_nothing_else(suffix):
    exif = Image.Exif()
    exif.update({274: 6, 0x8825: {1: "N"}})
    source = write("in.jpg", small_photo(), dpi=(300, 150), exif=exif)
    imgcluster.save(imgcluster.quantize(source), f"x.{suffix}")
    with Image.open(f"x.{suffix}") as image:
        assert_allclose(np.float64(image.info["dpi"]), (150, 300), atol=0.02)
        assert not {274, 0x8825} & set(image.getexif())
        assert "icc_profile" not in image.info


def test_a_full_disk_leaves_the_old_file_and_no_other(cli, photo_file, monkeypatch):
    def fail(path, _):
        path.write_bytes(b"part")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("x.png").write_bytes(b"old")
    monkeypatch.setattr(files, "_fill", fail)
    assert cli("quantize", photo_file, "-o", "x.png", "--force").is_refusal(1, "x.png", "space")
    assert tree(".") == {"x.png": b"old"}


def test_an_unwritable_folder_gives_one_line(cli, photo_file):
    Path("file").touch()
    assert cli("quantize", photo_file, "-o", "file/x.png").is_refusal(1, "cannot write")


def animation(path, has_alpha=False, **settings):
    frames = [np.dstack([small_photo(), np.full((100, 150), 255, np.uint8)]) for _ in range(3)]
    for number, frame in enumerate(frames):
        frame &= np.uint8([0xC0, 0xE0, 0xC0, 0xFF])  # Few enough colours for a GIF.
        frame[11:31, 21 * number + 5 : 21 * number + 25] = 0, 0, 255, 255 * (not has_alpha)
    first, *rest = (Image.fromarray(frame if has_alpha else frame[..., :3]) for frame in frames)
    extra = {"disposal": 2} if has_alpha and path.endswith("gif") else {}
    first.save(
        path,
        save_all=True,
        append_images=rest,
        duration=[50, 120, 300],
        lossless=True,
        **settings,
        **extra,
    )
    return path


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
@pytest.mark.parametrize("has_alpha", [False, True])
@pytest.mark.parametrize("settings", [{"loop": 0}, {"loop": 3}, {}])
def test_animations_keep_frames_delays_and_loops(cli, suffix, has_alpha, settings):
    source = animation(f"in.{suffix}", has_alpha, **settings)
    assert cli("quantize", source, "-k", 256, "-o", "out/").status == 0
    (before, *timing), (after, *kept) = frames_of(source), frames_of(f"out/in.{suffix}")
    assert kept == timing
    assert_array_equal(after * (after[..., 3:] > 0), before * (before[..., 3:] > 0))


def test_still_pixels_keep_their_index_when_dithered():
    frames = frames_of(animation("in.png"))[0]
    indices = imgcluster.quantize("in.png", 4, dither="floyd-steinberg").indices
    is_still = (frames[1:] == frames[:-1]).all(3)
    assert_array_equal(indices[1:][is_still], indices[:-1][is_still])


def test_an_animation_is_not_cut_to_one_frame(cli):
    assert cli("quantize", animation("in.gif"), "-o", "x.bmp").is_refusal(1, "animation")
    assert cli("segment", "in.gif").is_refusal(1, "animation")


def test_svg_layers_cover_exactly_their_labels():
    result = imgcluster.segment(noise(20, 30) % 3 * 100, 3, mode="color")
    imgcluster.save(result, "x.svg")
    layers = list(ElementTree.parse("x.svg").getroot())
    assert len(layers) == 3
    for label, layer in enumerate(layers):
        covered = np.zeros((80, 120), bool)
        for ring in layer[0].get("d").split("z")[:-1]:
            corners = [np.array(re.match(r"M(\d+) (\d+)", ring).groups(), int)]
            for way, length in re.findall(r"([hv])(-?\d+)", ring):
                corners.append(corners[-1] + int(length) * np.array([way == "h", way == "v"]))
            canvas = Image.new("1", (120, 80))
            ImageDraw.Draw(canvas).polygon((4 * np.array(corners)).ravel().tolist(), 1)
            covered ^= np.asarray(canvas)
        assert_array_equal(covered[2::4, 2::4], result.labels == label)


def test_dpi_survives_webp():
    imgcluster.save(imgcluster.quantize(write("in.png", small_photo(), dpi=(300, 300))), "x.webp")
    assert_allclose(imgcluster.quantize("x.webp").dpi, (300, 300), atol=0.01)
