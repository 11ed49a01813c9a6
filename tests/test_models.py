"""Scientific images, shared models and streaming."""

import csv
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from pictures import ROOT, noise, noisy_stripes, shown, small_photo, soft_disc, tree, write
from PIL import Image

import imgcluster
from imgcluster.load import decoded


def test_millions_of_floats_sum_without_loss():
    image, truth = noisy_stripes([3, 40001], 0.5, dtype=np.float32, shape=(1500, 2000))
    result = imgcluster.segment(image, 2, mode="color")
    assert_allclose(result.centers.ravel(), [3, 40001], atol=0.01)
    assert_array_equal(result.labels, truth)
    assert_allclose(
        np.sort(imgcluster.cluster_points(image.reshape(-1, 1), 2).centers.ravel()),
        [3, 40001],
        atol=0.01,
    )


@pytest.mark.parametrize("bands", [1, 3, 4, 5])
@pytest.mark.parametrize("layout", ["samples", "planes", "imagej", "ome", "npy"])
def test_every_band_counts_at_full_depth(bands, layout):
    levels = np.full((2, bands), 4000)
    levels[1, -1] += 12  # Lost in 8 bits, and in all but the last band.
    image, truth = noisy_stripes(levels, 0.6, dtype=np.uint16, shape=(64, 64))
    first, path = np.moveaxis(image, 2, 0), "x.npy" if layout == "npy" else "x.tif"
    if layout == "npy":
        np.save(path, image)
    elif bands == 1:
        tifffile.imwrite(path, first[0])
    elif layout in ("imagej", "ome"):
        tifffile.imwrite(
            path, first, photometric="minisblack", metadata={"axes": "CYX"}, **{layout: True}
        )
    else:
        pixels, planar = (image, "contig") if layout == "samples" else (first, "separate")
        tifffile.imwrite(path, pixels, photometric="minisblack", planarconfig=planar)
    options = {"alpha": False} if layout == "npy" else {}
    for result in (
        imgcluster.segment(path, 2, mode="color", **options),
        imgcluster.quantize(path, 2, **options),
    ):
        assert_allclose(result.centers, levels, atol=0.1)
        assert_array_equal(result.indexed()[0], truth)
    assert (imgcluster.segment(path, 2, **options).labels == truth).mean() in (0, 1)


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-25), (0, 1e25), (-500, 1)])
def test_any_units(offset, scale):
    image, truth = noisy_stripes([0, 1, 2], 0.05, dtype=float)
    assert_array_equal(imgcluster.segment(offset + scale * image, 3, mode="color").labels, truth)


def test_standardize_lets_a_small_band_count():
    signal, truth = noisy_stripes([0, 1], 0.02, dtype=float)
    image = np.dstack([signal, np.random.default_rng(1).normal(0, 1000, truth.shape)])
    assert (imgcluster.segment(image, 2, mode="color").labels == truth).mean() < 0.6
    result = imgcluster.segment(image, 2, mode="color", standardize=True)
    assert_array_equal(result.labels, truth)
    assert_allclose(result.centers[:, 0], [0, 1], atol=0.01)


def micrographs():
    Path("in").mkdir()
    for number in range(4):
        levels = [400, 1500, 3000][: 3 if number else 2]
        tifffile.imwrite(f"in/{number}.tif", noisy_stripes(levels, 30, number, np.uint16)[0])
    return sorted(Path("in").iterdir())


def test_a_shared_model_labels_alike_and_shows_absent_classes(cli):
    paths = micrographs()
    assert (
        cli("segment", "in", "-k", 3, "--shared", "--save-model", "m.json", "-o", "out").status == 0
    )
    rows = list(csv.DictReader(Path("out/segments.csv").read_text().splitlines()))
    assert [int(row["pixels"]) for row in rows[:6]] == [3000, 3000, 0, 2040, 1980, 1980]
    assert_allclose([float(row["mse"]) for row in rows], 900, rtol=0.1)
    model = imgcluster.load_model("m.json")
    assert_allclose(model.centers.ravel(), [400, 1500, 3000], atol=2)
    assert_array_equal(imgcluster.fit(paths, 3).centers, model.centers)
    assert_array_equal(imgcluster.fit("in", 3).centers, model.centers)
    assert cli("segment", "in", "--model", "m.json", "-o", "again").status == 0
    assert tree("again") == tree("out")


def test_a_shared_palette_has_one_order_for_all_kinds_of_picture(cli):
    images = [small_photo(), small_photo()[..., 0], soft_disc(), noise(9, 9, dtype=np.uint16)]
    for number, image in enumerate(images):
        write(f"in/{number}.png", image)
    records = cli(
        "quantize", "in", "-k", 12, "--shared", "-o", "out", "--json", "--export-palette", "p.json"
    ).records
    assert [record["palette"] for record in records] == [imgcluster.load_palette("p.json").hex] * 4


def test_grey_and_color_files_share_classes():
    grey, truth = noisy_stripes([30, 200], 3)
    model = imgcluster.fit([grey, np.dstack([grey] * 3)], 2, mode="color")
    assert_array_equal(imgcluster.segment(grey, model=model).labels, truth)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"space": "oklab"},
        {"mode": "spatial"},
        {"mode": "color", "space": "lab"},
        {"method": "agnes"},
        {"method": "medians"},
        {"standardize": True},
    ],
)
def test_a_saved_model_labels_as_the_fitted_one_does(options):
    model = imgcluster.fit(small_photo(), 5, **options)
    imgcluster.save(model, "m.json")
    for function in (imgcluster.quantize, imgcluster.segment):
        assert_array_equal(
            function(small_photo(), model="m.json").to_array(),
            function(small_photo(), model=model).to_array(),
        )


def test_version_1_models_open_whole():
    folder = ROOT / "tests" / "data"
    classes, colors = (
        imgcluster.load_model(folder / f"model-v1-{name}.json") for name in ("classes", "palette")
    )
    assert imgcluster.segment(np.uint16([[2900, 500, 1400]]), model=classes).labels.tolist() == [
        [2, 0, 1]
    ]
    assert imgcluster.quantize(
        np.uint8([[[250] * 3, [190, 20, 9]]]), model=colors
    ).to_array().tolist() == [[[255] * 3, [200, 30, 30]]]


def test_a_damaged_model_is_refused():
    imgcluster.save(imgcluster.fit(small_photo(), 3, mode="spatial"), "m.json")
    document = json.loads(Path("m.json").read_text())
    for field in document.keys() - {"preview", "manhattan", "sample_labels"}:
        for value in ("x", [[1]], -1):
            Path("m.json").write_text(json.dumps(document | {field: value}))
            with pytest.raises(imgcluster.InputError, match=r"m\.json"):
                imgcluster.load_model("m.json")


def test_a_model_refuses_other_bands_and_ranges():
    unit = np.float32(small_photo() / 255)
    pairs = [
        (unit, unit * 255),
        (unit * 255, unit),
        (unit, unit[..., 0]),
        (unit, small_photo()),
        (small_photo(), unit * 255),
    ]
    for fitted, given in pairs:
        with pytest.raises(imgcluster.InputError, match="model was fitted on"):
            imgcluster.segment(given, model=imgcluster.fit(fitted, 3))


@pytest.fixture
def thin_strips(monkeypatch):
    monkeypatch.setattr("imgcluster.load.tiff.decoder.STRIP_SAMPLES", 100_000)
    monkeypatch.setattr(decoded, "_STREAM_SAMPLES", 100_000)


@pytest.mark.usefixtures("thin_strips")
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"tile": (48, 64), "compression": "zlib", "bigtiff": True},
        {"rowsperstrip": 7, "compression": "lzw"},
    ],
)
def test_streaming_gives_the_pixels_of_a_run_in_memory(cli, photo, layout):
    tifffile.imwrite("in.tif", photo, **layout)
    assert cli("quantize", "in.tif", "--dither", "atkinson", "--max-pixels", 50_000).status == 0
    assert tifffile.TiffFile("outputs/in-k8-atkinson.tif").pages[0].is_tiled
    assert_array_equal(
        shown("outputs/in-k8-atkinson.tif"),
        imgcluster.quantize(photo, dither="atkinson").to_array(),
    )
    for mode in ("color", "spatial"):
        assert cli("segment", "in.tif", "--mode", mode, "-o", f"{mode}.tif").status == 0
        expected = imgcluster.segment(photo, mode=mode)
        assert_array_equal(Image.open(f"{mode}-labels.tif"), expected.labels)
        assert_array_equal(shown(f"{mode}.tif"), expected.to_array())
    assert cli("segment", "in.tif", "--max-pixels", 50_000).is_refusal(1, "--max-pixels")


@pytest.mark.usefixtures("thin_strips")
def test_streaming_holds_only_a_strip(photo):
    def peak(times):
        tifffile.imwrite("in.tif", np.tile(photo, (times, 1, 1)), tile=(64, 64))
        tracemalloc.start()
        imgcluster.quantize_to_tiff("in.tif", "out.tif")
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(24) - peak(3) < 2 * photo.nbytes  # a tenth of the pixels that were added


def test_memory_maps_stream_with_their_gaps(monkeypatch):
    monkeypatch.setattr("imgcluster.load.arrays.STRIP_SAMPLES", 1000)
    image, truth = noisy_stripes([-5, 70], 1, dtype=np.float32)
    image[7], truth[7] = np.nan, 255
    np.save("in.npy", image)
    result = imgcluster.segment_to_tiff(np.load("in.npy", mmap_mode="r"), "out.tif", 2)
    assert_array_equal(tifffile.imread("out-labels.tif"), truth)
    assert_array_equal(tifffile.imread("out.tif")[..., 3] == 0, truth == 255)
    assert [row.pixels for row in result.table] == [59 * 50] * 2


def test_measurements_are_neither_replaced_nor_shown_as_dark_colors(cli):
    path = micrographs()[0]
    original = path.read_bytes()
    assert cli("quantize", path, "-k", 8, "--in-place").is_refusal(1, "measurement data")
    assert cli("quantize", path, "--dither", "bayer").is_refusal(1, "--value-range")
    assert cli("quantize", path, "--dither", "bayer", "--value-range", 0, 4095).status == 0
    assert path.read_bytes() == original


def test_channels_in_another_order_are_refused(cli):
    Path("in").mkdir()
    for names in (["DAPI", "GFP"], ["GFP", "DAPI"]):
        metadata = {"axes": "CYX", "Channel": {"Name": names}}
        tifffile.imwrite(
            f"in/{names[0]}.ome.tif", noise(2, 9, 9, dtype=np.uint16), metadata=metadata
        )
    assert cli("segment", "in", "--shared", "-o", "out").is_refusal(1, "GFP, DAPI")
    assert "mean_DAPI,mean_GFP" in Path("out/segments.csv").read_text()


def test_a_file_on_another_scale_does_not_spoil_a_shared_fit():
    Path("in").mkdir()
    for number, scale in enumerate([1, 1, 255]):
        np.save(f"in/{number}.npy", small_photo() / 255 * scale)
    records = imgcluster.run("segment", "in", 3, shared=True)
    assert [record.status for record in records] == ["written", "written", "failed"]
