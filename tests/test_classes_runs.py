"""The `classes` mode in whole runs: its default, its models, stacks, strips and `choose-k`."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from pictures import ROOT, small_photo, tree
from PIL import Image
from scipy import ndimage
from specimens import COLORS, LEVELS, generated, right, specimen, vignetting

import imgcluster
from imgcluster.calibration import Calibration, Stack
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.path import prepare
from imgcluster.pipeline.phases import strips, textures
from imgcluster.types import Picture


def counts(seed=0):
    return specimen(seed, np.multiply(LEVELS, 10), 120, dtype=np.float32)[0]


def folder(gains=(1, 0.8, 1)):
    Path("in").mkdir()
    for seed, gain in enumerate(gains):
        Image.fromarray(specimen(seed, gain=gain * vignetting(0.3))[0]).save(f"in/{seed}.png")


def stacked(planes, stack, **fields):
    return Picture("stack", planes.reshape(-1, planes.shape[-1], 1), stack=stack, **fields)


def streamed_labels(picture, rows, k, **options):
    assigner = prepare(replace(picture, strip_rows=rows), resolve("segment", k, options))
    return np.concatenate(list(assigner.strips()))


@pytest.mark.parametrize(
    ("image", "options", "mode"),
    [
        (counts, {}, "classes"),
        (small_photo, {}, "regions"),
        (small_photo, {"pixel_size": "2 um"}, "classes"),
        (small_photo, {"features": "texture"}, "classes"),
        (counts, {"mode": "regions"}, "regions"),
        (counts, {"restarts": 2}, "color"),
        (small_photo, {"distance_map": True}, "color"),
    ],
)
def test_the_default_mode_suits_the_input(image, options, mode):
    assert imgcluster.segment(image(), 3, **options).mode == mode


def test_a_run_names_its_mode_and_says_which_k_it_chose(cli):
    tifffile.imwrite("scan.tif", counts())

    outcome = cli("segment", "scan.tif")

    assert "scan-classes.png" in outcome.out
    assert "chose k = 3" in outcome.err


def test_a_mixed_folder_is_asked_for_its_mode(cli):
    folder([1])
    tifffile.imwrite("in/scan.tif", counts())

    assert cli("segment", "in", "-o", "out").is_refusal(2, "scan.tif", "0.png", "--mode")
    assert not Path("out").exists()
    assert cli("segment", "in", "--mode", "classes", "-o", "out").status == 0


def test_an_odd_file_that_was_not_looked_at_beforehand_is_refused(cli, monkeypatch):
    monkeypatch.setattr("imgcluster.batch.plan.mode._LOOKS", 1)
    Path("in").mkdir()
    tifffile.imwrite("in/a.tif", small_photo())
    tifffile.imwrite("in/b.tif", counts())

    assert cli("segment", "in", "-o", "out").is_refusal(1, "b.tif", "--mode classes")


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "classes", "method": "medians"},
        {"mode": "regions", "features": "texture"},
        {"features": "texture", "space": "lab"},
        {"k": 300},
    ],
)
def test_what_classes_cannot_use_is_refused(options):
    with pytest.raises(imgcluster.OptionError):
        imgcluster.segment(counts(), **options)


@pytest.mark.parametrize("features", ["color", "texture"])
def test_a_shared_model_gives_the_same_files_on_any_cores_and_when_saved(cli, features):
    folder()
    Image.open("in/2.png").convert("RGB").save("in/2.png")
    words = ["segment", "in", "--shared", "-k", 3, "--features", features]

    cli(*words, "-o", "one", "--jobs", 1, "--save-model", "m.json")
    cli(*words, "-o", "two", "--jobs", 2)
    cli("segment", "in", "--model", "m.json", "-o", "again")

    assert len(tree("one")) == 7
    assert tree("one") == tree("two") == tree("again")


def test_the_report_shows_what_was_corrected(cli):
    folder()

    outcome = cli("segment", "in", "--shared", "-o", "out", "--report", "r.html")

    assert "chose k = 3" in outcome.err
    assert Path("r.html").read_text().count("lighting that falls by") == 3
    assert Path("r.html").read_text().count("dimmer than") == 1


@pytest.mark.parametrize("features", ["color", "texture"])
def test_a_saved_model_gives_the_labels_of_its_fit(features):
    image, _ = specimen(levels=COLORS, gain=vignetting())
    result = imgcluster.segment(image, 2, mode="classes", features=features)
    imgcluster.save(result.model, "m.json")

    assert json.loads(Path("m.json").read_text())["version"] == 2
    assert_array_equal(imgcluster.segment(image, model="m.json").labels, result.labels)


@pytest.mark.parametrize("section", ["levels", "texture"])
def test_version_2_models_open_whole(section):
    path = ROOT / "tests" / "data" / f"model-v2-{section}.json"
    image, truth = (
        specimen(5, gain=0.85) if section == "levels" else generated.mosaic((300, 300), 5)
    )

    imgcluster.save(imgcluster.load_model(path), "again.json")

    assert Path("again.json").read_bytes() == path.read_bytes()
    labels = imgcluster.segment(image, model=path).labels
    commonest = np.array([np.bincount(labels[truth == label]).argmax() for label in range(3)])
    assert len(set(commonest)) == 3
    assert right(labels, commonest[truth]) > 0.9


@pytest.mark.parametrize("section", ["levels", "texture"])
def test_a_damaged_version_2_model_is_refused(section):
    document = json.loads((ROOT / "tests" / "data" / f"model-v2-{section}.json").read_text())
    changes = [{"mode": "color"}, {"features": "other"}, {"version": 3}, {section: None}]
    for field in document[section].keys() - {"is_distinct"}:
        changes += [
            {section: document[section] | {field: bad}} for bad in ("x", [[1, 2]], [7, 7, 7])
        ]
    for change in changes:
        Path("m.json").write_text(json.dumps(document | change))
        with pytest.raises(imgcluster.InputError, match=r"m\.json"):
            imgcluster.load_model("m.json")


@pytest.mark.parametrize("features", ["color", "texture"])
def test_strips_and_tiles_leave_no_seams(features, monkeypatch):
    phases = generated.with_lines(generated.layout((450, 420)), 2)
    image, _ = generated.imaged(phases, COLORS, 18, 1, generated.lighting(phases.shape, 0.3))
    options = {"mode": "classes", "features": features, "mask": np.tri(450, 420, 200, bool)}
    whole = imgcluster.segment(image, 3, **options).labels
    monkeypatch.setattr(strips, "_TILE", (1, 50, 90))
    monkeypatch.setattr(textures, "TILE", (1, 100, 180))

    assert_array_equal(streamed_labels(Picture("a", image), 37, 3, **options), whole)


@pytest.mark.parametrize("step", [1, 2.5])
def test_a_volume_is_labelled_in_3d_and_in_slabs(step, monkeypatch):
    shape = (round(70 / step), 90, 100)
    volume, truth = generated.porous(shape, share=0.02, noise=20, spacing=(step, 1, 1))
    calibration = Calibration((1, 1), "um", step)
    picture = stacked(volume, Stack(slices=len(volume)), calibration=calibration)

    labels = imgcluster.segment(picture).labels

    assert right(labels, truth) > 0.995
    assert ndimage.label(labels == 0)[1] == ndimage.label(truth == 0)[1]
    monkeypatch.setattr(strips, "_BLOCK", (9, 40, 64))
    assert_array_equal(streamed_labels(picture, 270, 2, mode="classes").reshape(shape), labels)


def test_a_change_between_frames_is_data():
    frames = np.array([specimen(levels=(100, 200, 200), gain=gain)[0] for gain in (1, 1, 0.6)])

    result = imgcluster.segment(stacked(frames, Stack(frames=3)), 2)

    assert not result.notes
    assert result.labels[0].mean() > 0.3 > 0.01 > result.labels[2].mean()


def test_a_map_is_never_corrected():
    tags = [(33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0))]
    tifffile.imwrite("map.tif", specimen(gain=vignetting())[0], extratags=tags)

    result = imgcluster.segment("map.tif", 3)

    assert result.mode == "classes"
    assert not any("corrected" in note for note in result.notes)


def test_choose_k_judges_a_folder_and_prints_a_command_that_runs(cli):
    folder()
    Path("in").rename("my scans")

    outcome = cli("choose-k", "my scans", "--seed", 4, "--nodata", 0, "--max-k", 6)

    program, *words = shlex.split(outcome.out.splitlines()[-1].removeprefix("Next: "))
    assert program == "imgcluster"
    assert words[:6] == ["segment", "my scans", "--mode", "classes", "-k", "3"]
    assert {"--seed", "--nodata", "--shared"} < set(words)
    assert cli(*words).status == 0


def test_choose_k_counts_small_classes_and_textures():
    assert imgcluster.choose_k(generated.porous((400, 400), noise=18)[0]).k == 2
    assert imgcluster.choose_k(generated.mosaic((400, 400), 1, 4)[0], features="texture").k == 3


def test_the_overlay_is_a_light_tint_with_thin_borders():
    image = np.full((20, 30), 80, np.uint8)
    image[:, 15:] = 160

    overlay = imgcluster.segment(image, mode="classes", overlay=True).overlay

    change = np.abs(overlay.astype(int) - image[..., None]).max(2)
    assert_array_equal(np.flatnonzero((change > 45).any(0)), [15])
    assert change.min() > 5
