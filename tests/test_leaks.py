"""What is hidden stays hidden: colour under alpha 0, and where the user's folders are."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from pictures import noise, small_photo, soft_disc, tree, write

import imgcluster


@pytest.mark.parametrize("scale", [1, 30])
@pytest.mark.parametrize(
    "line",
    [
        "segment --overlay --svg --masks --plot .svg",
        "segment --mode color --overlay --distance-map --format webp",
        "quantize --dither floyd-steinberg --plot .png --export-palette .png",
        "quantize -k 300 --format tiff",
        "palette --plot plot.pdf",
    ],
)
def test_no_file_shows_colour_from_under_alpha_0(cli, monkeypatch, tmp_path, line, scale):
    command, *flags = line.split()
    if scale > 1:  # large enough for its thumbnails to be reduced
        flags = flags[:1] if command == "segment" and flags[0] == "--overlay" else []
    trees = []
    for seed in (1, 2):
        pixels = soft_disc()[::4].repeat(scale, axis=1)
        hidden = pixels[..., 3] == 0
        pixels[hidden, :3] = noise(hidden.sum(), 3, seed=seed)
        source = write(tmp_path / f"{seed}/a.tif", pixels)  # uncompressed, so of one size
        monkeypatch.chdir(source.parent)
        assert cli(command, "a.tif", *flags, "--report", "r.html").status == 0
        Path("a.tif").unlink()
        trees.append(tree("."))
    assert trees[0] == trees[1]


@pytest.mark.parametrize("flags", ["--overlay", "--max-pixels 2000"])
def test_nor_does_measurement_data_whether_held_or_streamed(cli, monkeypatch, tmp_path, flags):
    trees = []
    for seed in (1, 2):
        pixels = soft_disc().astype(np.uint16) * np.uint16([9, 9, 9, 257])
        hidden = pixels[..., 3] == 0
        pixels[hidden, :3] = noise(hidden.sum(), 3, seed=seed, dtype=np.uint16) % 2000
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        tifffile.imwrite("a.tif", pixels, extrasamples=["unassalpha"], tile=(16, 16))
        words = ["segment", "a.tif", "--mode", "color", *flags.split(), "--report", "r.html"]
        assert cli(*words).status == 0
        assert Path("r.html").read_text().count("data:image/") >= 2
        Path("a.tif").unlink()
        trees.append(tree("."))
    assert trees[0] == trees[1]


def test_an_overlay_shows_the_picture_over_white():
    pixels = soft_disc()
    alpha = pixels[..., 3:] / 255
    overlay = imgcluster.segment(pixels, 2, overlay=True).overlay
    is_plain = (overlay != (255, 230, 0)).any(2)
    flattened = np.rint(pixels[..., :3] * alpha + 255 * (1 - alpha))
    assert_array_equal(overlay[is_plain], flattened[is_plain])


def _report(name="r.html"):
    page = Path(name).read_text()
    return page, [html.unescape(name) for name in re.findall(r"<h2>(.*\.png)</h2>", page)]


@pytest.mark.parametrize("command", ["quantize", "segment", "palette"])
def test_a_report_holds_no_absolute_path(cli, tmp_path, command):
    root = tmp_path / "private"
    for name in ("in/sub/a.png", "in/b.png", "in/c.png"):
        write(root / name, soft_disc())
    (root / "in/empty.png").touch()
    flags = []
    if command != "palette":  # Errors and notes name results too.
        write(root / "out/b.png", noise(4, 4, 3))
        write(root / "out/c-mask-00.png", noise(4, 4, 3))
        flags = ["--masks", "--export-palette", ".gpl", "-o", root / "out"]
    assert cli(command, root / "in", "-k", 3, *flags, "--report", "r.html").status == 1
    page, names = _report()
    assert names[-2:] == ["c.png", "sub/a.png"]
    assert "<p>empty.png: the file is empty" in page
    assert "private" not in page
    assert tmp_path.name not in page


def test_files_of_one_name_are_told_apart_without_their_whole_paths(cli, tmp_path):
    sources = [write(tmp_path / f"{day}/scan.png", small_photo()) for day in ("mon", "tue")]
    assert cli("segment", *sources, "-k", 2, "-o", "out", "--report", "r.html").status == 0
    assert _report()[1] == ["mon/scan.png", "tue/scan.png"]
    assert tmp_path.name.encode() not in b"".join(tree(".").values())
