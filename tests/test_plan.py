"""One plan for every write: no result lands on a file that is read, or on another result."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from pictures import noise, shown, small_photo, tree, write
from PIL import Image

import imgcluster
from imgcluster.batch.job import make_job
from imgcluster.batch.runner import Run


def test_a_mask_never_replaces_an_input(cli):
    write("a.png", small_photo())
    write("a-mask-0.png", noise(9, 9, 3))
    before = tree(".")
    for inputs in (["."], ["a-mask-0.png", "a.png"]):
        outcome = cli("quantize", *inputs, "-k", 2, "--in-place", "--masks", "--force")
        assert outcome.is_refusal(1, "a-mask-0.png: is an input")
        assert tree(".") == before


def test_side_files_in_place_are_not_taken_for_inputs(cli):
    write("in/a.png", small_photo())
    words = ["quantize", "in", "-k", 2, "--in-place", "--masks"]
    assert cli(*words).status == 0
    first = tree("in")
    again = cli(*words)
    assert (again.status, tree("in")) == (0, first)
    assert "a-mask-0.png and any like it were passed over" in again.err


def test_results_written_into_the_input_folder_do_not_multiply(cli):
    write("in/x.jpg", small_photo())
    trees = []
    for _ in range(2):
        assert cli("quantize", "in", "-k", 2, "--in-place", "--masks", "-o", "in").status == 0
        trees.append(tree("in"))
    assert trees[0] == trees[1]


@pytest.mark.parametrize("k", [1, 5, 20, 300])
def test_a_palette_image_among_the_inputs_replaces_only_a_palette_image(cli, k):
    original = write("in/a.png", noise(64, 64, 3)).read_bytes()
    write("in/b.png", small_photo())
    assert cli("palette", "in", "-o", "in/a.png", "--force").is_refusal(1, "is an input")
    assert Path("in/a.png").read_bytes() == original
    for colors in (k, 3):
        outcome = cli("palette", "in", "-k", colors, "-o", "in/p.png", "--force", "--json")
        assert (outcome.status, outcome.records[0]["files"]) == (0, 2)


def test_inputs_that_only_look_like_masks_keep_their_names(cli):
    for name in ("a-mask-0.png", "a-mask-1.png"):
        write(f"in/{name}", small_photo())
    assert cli("quantize", "in", "-k", 2, "--masks", "-o", "out").status == 0
    assert set(tree("in")) < set(tree("out"))
    write("in/a.png", small_photo())
    assert cli("quantize", "in", "-k", 2, "--masks", "-o", "more").status == 0
    assert len(tree("more")) == 3 * 3


def test_inputs_of_one_stem_get_a_palette_each_in_place(cli):
    write("a.png", small_photo())
    write("a.bmp", noise(20, 20, 3))
    assert cli("quantize", ".", "-k", 4, "--in-place", "--export-palette", ".gpl").status == 0
    for picture, palette in [("a.png", "a-palette.gpl"), ("a.bmp", "a-bmp-palette.gpl")]:
        colors = imgcluster.load_palette(palette).colors
        assert {*map(tuple, colors)} == {*map(tuple, shown(picture).reshape(-1, 3))}


def test_names_are_told_apart_by_their_final_suffix(cli):
    write("in/x.jpg", small_photo())
    write("in/x.png", noise(20, 20, 3), format="JPEG")
    write("in/x.gif", small_photo())
    assert cli("quantize", "in", "--format", "same", "-o", "out").status == 0
    assert set(tree("out")) == {"x.gif", "x.jpg", "x-png.jpg"}
    assert shown("out/x.jpg").shape == small_photo().shape


def test_a_streamed_picture_and_its_labels_have_names_of_their_own(cli):
    Path("in").mkdir()
    np.save("in/x.npy", small_photo())
    for name in ("x.tif", "x-labels.tif"):
        tifffile.imwrite(f"in/{name}", small_photo(), tile=(32, 32))
    words = ["--mode", "color", "--format", "same", "--max-pixels", 12000, "-o", "out", "--force"]
    outputs = [
        name
        for record in cli("segment", "in", *words, "--json").records
        for name in record["outputs"]
    ]
    assert len(set(outputs)) == len(tree("out")) - 1 == 6
    assert all(name.endswith(".tif") for name in outputs)


@pytest.mark.parametrize(
    "line",
    [
        "quantize a.png -o y.png --export-palette {here}/y.png",
        "quantize a.png -o y.png --plot Y.PNG",
        "quantize a.png -o y.png --masks --plot y-mask-1.png",
        "quantize a.png -o y.png --save-model m.json --export-palette sub/../m.json",
        "quantize a.png -o out/y.png --plot link/y.png",
        "quantize a.png -o y.svg --svg",
        "segment . --shared -o out --export-palette out/segments.csv",
        "segment . --shared -o out --export-palette link/a-labels.png",
        "segment a.png -o y.png --export-palette y-segments.csv",
        "palette a.png -o p.png --plot {here}/p.png",
        "palette a.png -o p.gpl -o ./p.gpl",
    ],
)
def test_two_results_of_one_name_are_refused(cli, line):
    write("a.png", small_photo())
    Path("link").symlink_to("out")
    outcome = cli(*line.format(here=Path.cwd()).split(), "--force")
    assert outcome.is_refusal(1, "two results")
    assert list(tree(".")) == ["a.png"]


@pytest.mark.parametrize(
    "line",
    [
        "segment a.png --mask m.png --plot m.png",
        "segment a.png --mask m.png -o m.png",
        "segment a.png --mask x-labels.png -o x.png",
        "quantize a.png --palette p.gpl --export-palette p.gpl",
        "quantize a.png --init p.gpl --export-palette link.gpl",
        "quantize . --model model.json --export-palette model.json",
        "palette a.png --palette p.gpl -o p.gpl",
        "palette a.png --plot hard.png",
        "choose-k a.png --plot hard.png",
        "choose-k a.png --mask m.png --plot m.png",
    ],
)
def test_no_file_that_is_read_is_replaced(cli, line):
    write("a.png", small_photo())
    for name in ("m.png", "x-labels.png"):
        write(name, small_photo()[..., 0] > 99)
    model = imgcluster.fit("a.png", 3)
    imgcluster.save(model, "model.json")
    imgcluster.save(model.palette, "p.gpl")
    Path("link.gpl").symlink_to("p.gpl")
    os.link("a.png", "hard.png")
    before = tree(".")
    assert cli(*line.split(), "--force").is_refusal(1, "is an input")
    assert tree(".") == before


@pytest.mark.parametrize("link", ["out/a.png", "out/a-labels.png", "out/a-mask-1.png"])
def test_a_link_to_an_input_fails_only_its_own_picture(cli, link):
    write("in/a.png", small_photo())
    write("in/b.png", noise(20, 20, 3))
    before = tree("in")
    Path("out").mkdir()
    Path(link).symlink_to("../in/b.png")
    outcome = cli("segment", "in", "-k", 2, "--masks", "-o", "out", "--force")
    assert outcome.is_refusal(1, link, "is an input")
    assert "1 failed, 1 written" in outcome.out
    assert tree("in") == before


def test_results_that_link_to_each_other_are_named_apart(cli):
    write("in/a.png", small_photo())
    write("in/b.png", noise(20, 20, 3))
    Path("out").mkdir()
    Path("out/a.png").symlink_to("b.png")
    records = cli("quantize", "in", "-o", "out", "--force", "--json").records
    assert [shown(row["output"]).shape for row in records] == [small_photo().shape, (20, 20, 3)]


def test_only_the_suffix_that_is_written_can_clash(cli):
    write("a.gif", small_photo())
    assert cli("quantize", "a.gif", "-o", ".").status == 0
    frames = [Image.fromarray(noise(9, 9, 3, seed=seed)) for seed in (1, 2)]
    original = write("b.gif", frames[0], save_all=True, append_images=frames[1:]).read_bytes()
    assert cli("quantize", "b.gif", "-o", ".", "--force").is_refusal(1, "is an input")
    assert Path("b.gif").read_bytes() == original


@pytest.mark.parametrize(
    "words", ["a.png -o classes.geojson", "a.png -o x.parquet", ". -o x.geojson", ". -o x.csv"]
)
def test_a_files_name_is_not_made_a_folder(cli, words):
    write("a.png", small_photo())
    assert cli("segment", *words.split()).is_refusal(2, "folder")
    assert [path.name for path in Path().iterdir()] == ["a.png"]


@pytest.mark.parametrize("words", ["a.png -o x.geojson/", "a.png -o v1.2", ". -o example.com"])
def test_a_folder_may_have_a_dot(cli, words):
    write("a.png", small_photo())
    assert cli("quantize", *words.split()).status == 0
    assert list(tree(words.split()[-1])) == ["a.png"]


@pytest.mark.parametrize(
    "line",
    [
        "quantize a.png -k 2 -k 4",
        "quantize a.png -o x.png --output=y.png",
        "segment a.png --alpha --no-alpha",
        "palette a.png --sort hue --sort share",
        "choose-k a.png --max-k 3 --max-k 4",
    ],
)
def test_an_option_given_twice_is_refused(cli, line):
    write("a.png", small_photo())
    assert cli(*line.split()).is_refusal(2, "give it once")


def test_a_flag_or_a_repeatable_option_may_come_twice(cli):
    write("a.png", small_photo())
    assert cli("quantize", "a.png", "--force", "--force", "--lock=red", "--lock=blue").status == 0


def test_a_file_that_is_kept_in_place_is_not_touched(cli):
    exif = Image.Exif()
    exif[0x8825] = {1: "N", 2: (48.0, 51.0, 29.0)}
    path = write("a.png", small_photo(), exif=exif.tobytes())
    before = path.read_bytes(), path.stat().st_mtime_ns, path.stat().st_ino
    (record,) = cli("quantize", path, "--quality", 100, "--in-place", "--json").records
    assert (record["status"], record["outputs"]) == ("kept", ["a.png"])
    assert (path.read_bytes(), path.stat().st_mtime_ns, path.stat().st_ino) == before


def test_an_input_that_is_edited_meanwhile_is_not_replaced(monkeypatch):
    from imgcluster.batch.run import pictures

    def edit_then_finish(*_):
        write("a.png", noise(9, 9, 3))

    write("a.png", small_photo())
    monkeypatch.setattr(pictures, "add_side_files", edit_then_finish)
    (record,) = Run(make_job("quantize", 4, {"in_place": True}), ["a.png"])
    assert "changed while" in record.error
    assert (list(tree(".")), shown("a.png").shape) == (["a.png"], (9, 9, 3))
