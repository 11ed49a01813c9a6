"""Strokes on a few pictures teach a model that labels the rest."""

import csv
import gc
import json
import shutil
import weakref
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from pictures import ROOT
from scenes import BRIGHT, opened, save_png, specimen, strokes_from

import imgcluster
from imgcluster import InputError, OptionError
from imgcluster.features.taught import scene
from imgcluster.load import Reading, load


@pytest.fixture(scope="module")
def model():
    images, truths = zip(*map(specimen, range(3)), strict=True)
    return imgcluster.fit(images, examples=[*map(strokes_from, truths[:2]), None])


@pytest.fixture
def folder():
    """Write four pictures, with strokes on two; return their true labels."""
    truths = []
    for seed in range(4):
        pixels, truth = specimen(seed)
        save_png(Path(f"in/{seed}.png"), pixels)
        if seed < 2:
            save_png(Path(f"drawn/{seed}.png"), strokes_from(truth))
        truths.append(truth)
    return truths


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (0.85, 0), (1, 25)])
def test_classes_carry_over_to_other_pictures_and_exposures(model, gain, offset):
    pixels, truth = specimen(9)
    exposed = (pixels * float(gain) + offset).clip(0, 255).astype(np.uint8)
    assert (imgcluster.segment(exposed, model=model).labels == truth).mean() > 0.93
    assert model.held_out_accuracy.min() > 0.9


@pytest.mark.parametrize(("label", "level", "noise"), [(0, 100, 2), (1, 100, 25), (2, 190, 2)])
def test_a_picture_of_one_class_gets_that_class(model, label, level, noise):
    pixels = np.random.default_rng(0).normal(level, noise, (90, 90)).clip(0, 255).astype(np.uint8)
    assert (imgcluster.segment(pixels, model=model).labels == label).mean() > 0.95


def test_a_run_teaches_reports_and_saves_a_model_that_gives_the_same_labels(cli, folder):
    taught = cli("segment", "in", "--examples", "drawn", "--save-model", "m.json", "-o", "out")
    again = cli("segment", "in", "--model", "m.json", "-o", "again", "--json")

    assert (taught.status, again.status) == (0, 0)
    assert "of held-out strokes right" in taught.err
    least_sure = min(again.records, key=lambda record: record["confidence"])["input"]
    assert f"least sure of {least_sure}" in taught.err
    assert all(1 / 3 < record["confidence"] <= 1 for record in again.records)
    for seed, truth in enumerate(folder):
        assert (opened(f"out/{seed}-labels.png") == truth).mean() > 0.93
        assert_array_equal(opened(f"again/{seed}-labels.png"), opened(f"out/{seed}-labels.png"))


def test_results_do_not_depend_on_jobs(cli, folder):
    for jobs in (1, 3):
        options = "--save-model", f"{jobs}/m.json", "-o", jobs, "--jobs", jobs
        assert cli("segment", "in", "--examples", "drawn", *options).status == 0
    for name in ("m.json", "3-labels.png", "segments.csv"):
        assert Path("1", name).read_bytes() == Path("3", name).read_bytes()


def test_corrected_labels_teach_beside_strokes_and_are_never_replaced(cli, folder):
    cli("segment", "in", "--examples", "drawn", "--overlay", "-o", "out")
    shutil.copy("out/2-labels.png", "drawn")
    assert cli("segment", "in", "--examples", "drawn", "-o", "more").status == 0
    assert (opened("more/3-labels.png") == folder[3]).mean() > 0.93

    before = Path("out/2-labels.png").read_bytes()
    assert cli("segment", "in", "--examples", "out", "-o", "all").status == 0
    cli("segment", "in", "--examples", "out", "-o", "out", "--force")
    assert Path("out/2-labels.png").read_bytes() == before


def test_strokes_may_lie_beside_their_pictures(cli, folder):
    shutil.move("drawn/0.png", "in/0-strokes.png")
    done = cli("segment", "in", "--examples", "in", "-o", "out", "--json")
    assert [record["status"] for record in done.records] == ["written"] * 4


def test_strokes_that_cannot_teach_are_refused_with_the_cause(cli, folder):
    def refusal(*words, options=()):
        done = cli("segment", "in", "--examples", "drawn", "-o", "out", *options)
        return done.status and len(done.err.splitlines()) == 1 and all(w in done.err for w in words)

    assert refusal("3 labels", "--names has 2", options=["--names", "a,b"])
    shutil.copy("drawn/0.png", "drawn/seven.png")
    assert refusal("seven.png", "match no input")
    Path("drawn/seven.png").unlink()
    save_png(Path("drawn/1.png"), np.ones((5, 6), np.uint8))
    assert refusal("is 6x5", "190x150")
    Path("drawn/1.png").unlink()
    save_png(Path("drawn/0.png"), opened("drawn/0.png") // 3)
    assert refusal("a single class")
    assert not list(Path().glob("out/*"))


def test_names_stay_text_everywhere(cli, folder):
    names = ["<b>&pore</b>", 'a, "b"', "γ′"]  # noqa: RUF001
    parts = "--svg", "--polygons", ".geojson", "--report", "r.html", "--save-model", "m.json"
    listed = '<b>&pore</b>, "a, ""b""", γ′'  # noqa: RUF001

    done = cli("segment", "in", "--examples", "drawn", "--names", listed, "-o", "out", *parts)

    assert done.status == 0
    with Path("out/segments.csv").open(encoding="utf-8-sig") as table:
        assert [row["name"] for row in csv.DictReader(table)][:3] == names
    (polygons,) = Path("out").glob("3*.geojson")
    features = json.loads(polygons.read_bytes())["features"]
    assert {feature["properties"]["name"] for feature in features} == set(names)
    layers = ElementTree.parse("out/3.svg").iter()
    assert set(names) <= {text for layer in layers for text in (layer.text, *layer.attrib.values())}
    page = Path("r.html").read_text("utf-8")
    assert "&lt;b&gt;&amp;pore" in page
    assert names[0] not in page
    assert list(imgcluster.load_model("m.json").palette.names) == names


def test_names_serve_classes_that_were_not_taught_too():
    pixels = specimen(0)[0]
    result = imgcluster.segment(pixels, mode="color", names="dark, bright")
    assert [row.name for row in result.table] == ["dark", "bright"]
    assert result.model.palette.names == ("dark", "bright")
    renamed = imgcluster.segment(pixels, model=result.model, names=["a", "b"])
    assert renamed.palette.names == ("a", "b")
    with pytest.raises(OptionError, match="'a' twice"):
        imgcluster.segment(pixels, names="a,a")


def test_tiles_and_streaming_leave_no_seams(model, monkeypatch):
    pixels = np.tile(specimen(5)[0], (9, 7))[:1301, :1203]
    whole = imgcluster.segment(pixels, model=model).labels
    monkeypatch.setattr(scene, "_ONE_TILE_PIXELS", 0)
    monkeypatch.setattr(scene, "_TILE_SIDE", 640)
    tiled = imgcluster.segment(pixels, model=model).labels
    assert (tiled != whole).sum() < 3  # BLAS may round a tie otherwise in another shape.

    tifffile.imwrite("scan.tif", pixels, tile=(128, 128))
    imgcluster.segment_to_tiff("scan.tif", "out.tif", model=model, max_pixels=500_000)
    assert_array_equal(tifffile.imread("out-labels.tif"), tiled)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_any_bands_teach_and_missing_pixels_have_no_influence(dtype):
    pixels, truth = specimen(0)
    bands = np.dstack([pixels * float(gain) + 900 for gain in (1, 30, 2, 5, 9)]).astype(dtype)
    masks = np.zeros(bands.shape, bool)
    masks[:30, :50] = True
    first, second = (
        imgcluster.segment(np.ma.array(values, mask=masks), examples=strokes_from(truth)).labels
        for values in (bands, bands * ~masks)
    )
    assert_array_equal(first, second)
    assert_array_equal(first < 0, masks[..., 0])
    assert (first == truth)[first >= 0].mean() > 0.93


def test_strokes_on_one_slice_teach_a_stack():
    planes, truths = map(np.array, zip(*map(specimen, range(3)), strict=True))
    tifffile.imwrite("stack.tif", planes, imagej=True, metadata={"axes": "ZYX"})
    marks = np.zeros_like(planes)
    marks[1] = strokes_from(truths[1])
    assert (imgcluster.segment("stack.tif", examples=marks).labels == truths).mean() > 0.93


def test_a_value_that_no_stroke_has_is_an_empty_class():
    pixels, truth = specimen(0)
    result = imgcluster.segment(pixels, examples=strokes_from(np.where(truth == BRIGHT, 2, 0)))
    assert [row.pixels > 0 for row in result.table] == [True, False, True]
    imgcluster.save(result.model, "m.json")
    assert np.isnan(imgcluster.load_model("m.json").held_out_accuracy[1])


def test_two_marked_pixels_are_enough():
    labels = imgcluster.segment(np.uint8([[10, 200]]), examples=np.uint8([[2, 1]])).labels
    assert labels.tolist() == [[1, 0]]


def test_features_are_kept_for_as_long_as_their_picture(monkeypatch):
    pixels, truth = specimen(0)
    picture, marks = load(pixels, Reading()), strokes_from(truth, 30)
    fresh = imgcluster.segment(pixels, examples=marks).labels
    imgcluster.segment(picture, examples=strokes_from(truth))
    cores, describe = [], scene.describe
    monkeypatch.setattr(
        scene, "describe", lambda *given: cores.append(given[-1]) or describe(*given)
    )
    assert_array_equal(imgcluster.segment(picture, examples=marks).labels, fresh)
    assert cores  # of the collage
    assert tuple(slice(0, length) for length in pixels.shape) not in cores

    kept = weakref.ref(next(scene.scenes(picture)))
    del picture
    gc.collect()
    assert kept() is None


def test_a_taught_model_serves_the_other_functions_too(model):
    pixels = specimen(9)[0]
    result = imgcluster.segment(pixels, model=model)
    assert_array_equal(imgcluster.quantize(pixels, model=model).indices, result.labels)
    assert sorted(imgcluster.extract_palette(pixels, model=model).shares) == sorted(
        result.palette.shares
    )


def test_color_features_ignore_texture():
    pixels, truth = specimen(0)
    model = imgcluster.fit(pixels, examples=strokes_from(truth), features="color")
    assert model.held_out_accuracy[BRIGHT] > 0.99 > 0.8 > model.held_out_accuracy.min()


def test_a_saved_model_keeps_its_meaning():
    pixels, truth = specimen(9)
    labels = imgcluster.segment(pixels, model=ROOT / "tests/data/model-v2-taught.json").labels
    assert (labels == truth).mean() > 0.93


@pytest.mark.parametrize("field", ["mixing", "hidden", "hidden_bias", "output", "bias"])
def test_a_damaged_model_is_refused(model, field):
    imgcluster.save(model, "m.json")
    document = json.loads(Path("m.json").read_bytes())
    values = np.array(document["classifier"][field])
    document["classifier"][field] = values[..., 1:].tolist()
    Path("m.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"m\.json"):
        imgcluster.load_model("m.json")


def test_a_cluster_gives_the_same_labels(cli, folder):
    distributed = pytest.importorskip("distributed")
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, processes=False, **on_loopback) as cluster:
        address = cluster.scheduler_address
        cli("segment", "in", "--examples", "drawn", "-o", "there", "--scheduler", address)
    cli("segment", "in", "--examples", "drawn", "-o", "here")
    assert Path("there/3-labels.png").read_bytes() == Path("here/3-labels.png").read_bytes()
