import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from pictures import COMMAND, shown, small_photo, tree, write
from PIL import Image

import imgcluster


def test_the_main_command(cli, photo_file):
    outcome = cli("quantize", photo_file, "-k", 8)
    assert re.fullmatch(
        r"outputs.photo-k8\.png: 8 colours, PSNR \d\d\.\d dB, [\d,]+ -> [\d,]+ bytes\n", outcome.out
    )
    result = imgcluster.quantize(photo_file)
    assert_array_equal(shown("outputs/photo-k8.png"), result.to_array())
    (record,) = cli("quantize", photo_file, "--json").records
    assert (record["status"], record["colors"], record["mse"]) == ("unchanged", 8, result.mse)


def test_the_default_run_imports_nothing_heavy(photo_file):
    line = [sys.executable, "-X", "importtime", *COMMAND[1:], "quantize", photo_file]
    imported = set(
        re.findall(
            r"\| +(\w+)", subprocess.run(line, capture_output=True, text=True, check=True).stderr
        )
    )
    assert "numpy" in imported
    assert not imported & {
        "sklearn",
        "skimage",
        "scipy",
        "matplotlib",
        "tifffile",
        "rich",
        "jinja2",
    }


def test_pipes(photo_file):
    line = [*COMMAND, "quantize", "-", "-o", "-", "--format", "gif"]
    done = subprocess.run(line, input=photo_file.read_bytes(), capture_output=True, check=True)
    assert_array_equal(shown(io.BytesIO(done.stdout)), imgcluster.quantize(photo_file).to_array())
    assert b"8 colours" in done.stderr
    assert not tree(".")


def test_a_console_without_a_names_letters():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    line = [*COMMAND, "quantize", write("写真.png", small_photo())]
    assert (
        rb"\u5199" in subprocess.run(line, env=environment, capture_output=True, check=True).stdout
    )


def test_names_tell_experiments_apart(cli):
    write("a.png", small_photo())
    for flags in [
        "",
        "--space oklab --dither atkinson",
        "--palette #000,#fff",
        "--palette red,blue",
        "--quality 30",
        "--format webp",
    ]:
        assert cli("quantize", "a.png", *flags.split()).status == 0
    assert len(tree("outputs")) == 6
    assert {"a-k8.png", "a-k8-oklab-atkinson.png", "a-q30.png", "a-k8.webp"} < set(tree("outputs"))


def test_a_different_file_needs_force_and_an_input_needs_in_place(cli):
    original = write("a.png", small_photo()).read_bytes()
    Path("b.png").write_bytes(b"mine")
    Path("link.png").symlink_to("a.png")
    assert cli("quantize", "a.png", "-o", "b.png").is_refusal(1, "--force")
    for target in ("a.png", "link.png", "."):
        assert cli("quantize", "a.png", "-o", target, "--force").is_refusal(1, "is an input")
    assert cli("quantize", "a.png", "--export-palette", "a.png", "--force").is_refusal(
        1, "is an input"
    )
    assert cli("palette", "a.png", "-o", "a.png", "--force").is_refusal(1, "is an input")
    assert tree(".") == {"a.png": original, "b.png": b"mine", "link.png": original}
    assert cli("quantize", "a.png", "-o", "b.png", "--force").status == 0
    assert cli("quantize", "a.png", "-k", 8, "--in-place").status == 0
    assert (shown("a.png") == shown("b.png")).all()


def test_a_jpeg_is_not_spoiled_in_place(cli):
    original = write("a.jpg", small_photo()).read_bytes()
    assert cli("quantize", "a.jpg", "-k", 8, "--in-place").is_refusal(1, "-o")
    assert tree(".") == {"a.jpg": original}


@pytest.mark.parametrize(
    "line",
    [
        "quantize",
        "quantize a.png -k 0",
        "quantize a.png -k many",
        "quantize a.png --frobnicate",
        "quantize a.png -o x.xyz",
        "quantize a.png -o x.png --format gif",
        "quantize a.png a.png -o x.png",
        "quantize a.png --dither-strength 0.5",
        "quantize a.png --lock reddish",
        "quantize a.png --export-palette x.doc",
        "quantize a.png --resume",
        "quantize . --save-model m.json",
        "quantize . --export-palette p.gpl",
        "segment a.png --compactness 5",
        "segment a.png --spatial-weight 2",
        "segment a.png --mode regions --shared",
        "segment a.png --mode superpixels --method fuzzy",
        "palette a.png -o x.doc",
        "choose-k a.png --method dbscan",
    ],
)
def test_usage_errors_are_one_line_and_write_nothing(cli, line):
    write("a.png", small_photo())
    assert cli(*line.split()).is_refusal(2)
    assert list(tree(".")) == ["a.png"]


def test_a_missing_file_or_extra_is_one_line(cli, photo_file, monkeypatch):
    assert cli("quantize", "nowhere.png").is_refusal(1, "nowhere.png")
    monkeypatch.setitem(sys.modules, "sklearn.cluster", None)
    assert cli("quantize", photo_file, "--method", "gmm").is_refusal(1, "pip install", "[sklearn]")


def test_palette_prints_swatches_and_exports(cli, photo_file, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    expected = imgcluster.extract_palette(photo_file, 3)
    lines = cli("palette", photo_file, "-k", 3, "-o", "p.ase", "-o", "p.png").out.splitlines()
    for line, color, share in zip(lines, expected.hex, expected.shares, strict=True):
        assert line.startswith("\x1b[48;2;")
        assert line.split()[-2:] == [color, f"{share:.1%}"]
    assert (
        imgcluster.load_palette("p.ase").hex == imgcluster.load_palette("p.png").hex == expected.hex
    )
    assert cli("palette", photo_file, "-k", 3, "-o", "-").out.split() == expected.hex


@pytest.mark.parametrize("command", ["quantize", "segment", "palette"])
def test_plots_are_written_and_repeatable(cli, command):
    source = write("$a_$.png", small_photo())
    assert [cli(command, source, "--plot", "plot.svg").status for _ in range(2)] == [0, 0]
    assert b"<svg" in Path("plot.svg").read_bytes()


def test_results_show_in_a_notebook():
    result = imgcluster.quantize(small_photo())
    assert_array_equal(shown(io.BytesIO(result._repr_png_())), result.to_array())
    assert Image.open(io.BytesIO(imgcluster.plot(small_photo(), result)._repr_png_())).width > 500


def test_shell_completion():
    words = {
        "_IMGCLUSTER_COMPLETE": "bash_complete",
        "COMP_WORDS": "imgcluster quantize --dither a",
        "COMP_CWORD": "3",
    }
    assert (
        b"atkinson"
        in subprocess.run(COMMAND, env=os.environ | words, capture_output=True, check=True).stdout
    )
