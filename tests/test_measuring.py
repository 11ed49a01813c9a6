"""Real units, objects, maps and stacks, through the command and the API."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine
from scipy import ndimage

import imgcluster
from imgcluster import InputError, OutputError
from imgcluster.batch.job import make_job
from imgcluster.batch.runner import Run
from imgcluster.load.tiff import decoder

COLOR = "--mode", "color", "-k", 2
TRANSFORM = Affine(30, 0, 5e5, 0, -30, 5e6)


def blobs(shape, seed=0):
    """Return flags, and a picture that is 200 where they are set and 50 elsewhere."""
    flags = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1) > 0.12
    return flags, np.where(flags, 200, 50).astype(np.uint8)


def calibrated(path, pixels, axes="YX"):
    Path(path).parent.mkdir(exist_ok=True)
    metadata = {"axes": axes, "unit": "um", "spacing": 3, "finterval": 0.5}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(4, 2), metadata=metadata)
    return path


def rows_of(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return [float(row[name]) for row in rows]


def six_bands(path="map.tif"):
    flags, pixels = blobs((60, 70))
    bands = (pixels * np.arange(1, 7)[:, None, None]).astype(np.int16)
    bands[:, :9, :20] = -9999
    with rasterio.open(
        path, "w", "GTiff", 70, 60, 6, "EPSG:32633", TRANSFORM, "int16", -9999
    ) as out:
        out.write(bands)
    return np.where(bands[0] < 0, 255, flags)


def test_a_calibrated_file_gets_real_areas_and_tiffs_with_its_scale(cli):
    flags, pixels = blobs((50, 60))
    calibrated("in.tif", pixels)
    done = cli("segment", "in.tif", *COLOR, "--objects", "--distance-map", "-o", "out.tif")
    assert done.status == 0
    row = rows_of("out-segments.csv")[1]
    assert list(row)[-5:] == ["mean_grey", "name", "objects", "area", "unit"]
    assert (float(row["area"]), row["unit"]) == (flags.sum() / 8, "um^2")
    assert int(row["objects"]) == ndimage.label(flags)[1]
    objects = rows_of("out-objects.csv")
    assert list(objects[0])[:5] == ["file", "label", "object", "pixels", "area"]
    assert column(objects, "object") == list(range(1, len(objects) + 1))
    assert sum(column(objects, "area")) == flags.size / 8
    assert Path("out-labels.png").exists()
    for name in ("out.tif", "out-labels.tif", "out-distances.tif"):
        with tifffile.TiffFile(name) as tiff:
            assert tiff.imagej_metadata["unit"] == "micron"
            assert tiff.pages[0].resolution == (4, 2) and not tiff.pages[0].is_tiled


def test_an_uncalibrated_picture_is_measured_in_pixels_unless_given_a_size():
    pixels = blobs((20, 30))[1]
    plain = imgcluster.segment(pixels, 2, mode="color")
    assert [(row.area, row.unit, row.objects) for row in plain.table] == [
        (row.pixels, "px", None) for row in plain.table
    ]
    given = imgcluster.segment(pixels, 2, mode="color", pixel_size="2 mm", objects=True)
    assert given.objects.area.sum() == 4 * pixels.size
    assert set(given.objects.mean_grey) == {50, 200}
    imgcluster.save(given, "objects.csv", part="objects")
    assert_allclose(column(rows_of("objects.csv"), "perimeter"), given.objects.perimeter)


def test_superpixels_say_which_touch():
    result = imgcluster.segment(blobs((40, 50))[1], 12, mode="superpixels")
    pairs, lengths = result.adjacency
    assert set(pairs.ravel()) == set(range(12))
    assert lengths.sum() == sum(np.count_nonzero(np.diff(result.labels, axis=a)) for a in (0, 1))


@pytest.mark.parametrize("streaming", [(), ("--max-pixels", 3000)])
def test_a_maps_results_lie_in_place(cli, streaming):
    truth = six_bands()
    more = "--objects", "--polygons", "out.geojson", *streaming
    assert cli("segment", "map.tif", *COLOR, *more, "-o", "out.tif").status == 0
    for name in ("out.tif", "out-labels.tif"):
        with rasterio.open(name) as result:
            assert (result.crs, result.transform) == ("EPSG:32633", TRANSFORM)
            assert_array_equal(result.dataset_mask() == 0, truth == 255)
    with rasterio.open("out-labels.tif") as labels:
        assert labels.nodata == 255 and labels.colormap(1)[0] != labels.colormap(1)[1]
        assert_array_equal(labels.read(1), truth)
    expected = np.bincount(truth.ravel())[:2] * 900 / 0.9996**2
    assert_allclose(column(rows_of("out-segments.csv"), "area"), expected, rtol=1e-6)
    features = json.loads(Path("out.geojson").read_text())["features"]
    for name in ("object", "label", "pixels", "area"):
        found = [feature["properties"][name] for feature in features]
        assert_allclose(found, column(rows_of("out-objects.csv"), name))


def test_a_map_of_many_superpixels_has_a_colour_table_and_nodata():
    truth = six_bands()
    result = imgcluster.segment("map.tif", 300, mode="superpixels")
    imgcluster.save(result, "labels.tif", part="labels")
    with rasterio.open("labels.tif") as labels:
        assert_array_equal(labels.read(1, masked=True).mask, truth == 255)
        assert labels.colormap(1)[299][:3] != (0, 0, 0)


def test_a_palettes_names_reach_the_table_and_the_polygons():
    pixels = blobs((20, 30))[1]
    colors = np.array([[50] * 3, [200] * 3], np.uint8)
    model = imgcluster.quantize(pixels, palette=imgcluster.Palette(colors, names=("=a", "b"))).model
    result = imgcluster.segment(pixels, model=model)
    imgcluster.save(result, "table.csv", part="table")
    imgcluster.save(result, "x.geojson")
    assert [row["name"] for row in rows_of("table.csv")] == ["'=a", "b"]
    features = json.loads(Path("x.geojson").read_text())["features"]
    assert {(f["properties"]["label"], f["properties"]["name"]) for f in features} == {
        (0, "=a"),
        (1, "b"),
    }


@pytest.mark.parametrize("axes", ["ZYX", "TYX", "TZYX"])
def test_a_stack_comes_back_with_its_axes_the_same_held_or_streamed(cli, axes, monkeypatch):
    monkeypatch.setattr(decoder, "SLAB_SAMPLES", 2000)
    flags, pixels = blobs((3, 7, 20, 30)[-len(axes) :])
    calibrated("in.tif", pixels, axes)
    assert cli("segment", "in.tif", *COLOR, "--objects", "-o", "held/").status == 0
    more = "--max-pixels", 1000, "--report", "page.html"
    assert cli("segment", "in.tif", *COLOR, "--objects", *more, "-o", "streamed/").status == 0
    names = ["in-labels.tif", "in-objects.csv", "in-segments.csv", "in.tif"]
    assert sorted(path.name for path in Path("held").iterdir()) == names
    for name in names:
        assert Path("held", name).read_bytes() == Path("streamed", name).read_bytes(), name
    with tifffile.TiffFile("held/in-labels.tif") as tiff:
        assert tiff.series[0].axes == axes
        assert_array_equal(tiff.asarray(), flags)
    frames = flags if "T" in axes else [flags]
    rows = rows_of("held/in-segments.csv")[1::2]
    quantity, element = ("volume", 3 / 8) if "Z" in axes else ("area", 1 / 8)
    assert column(rows, quantity) == [frame.sum() * element for frame in frames]
    assert column(rows, "objects") == [ndimage.label(frame)[1] for frame in frames]
    for axis, name in zip((-1, -2, -3), "xyz"[: frames[0].ndim], strict=False):
        centers = [ndimage.center_of_mass(frame)[axis] for frame in frames]
        assert_allclose(column(rows, f"centroid_{name}"), centers, atol=0.006)
    if "T" in axes:
        assert column(rows, "frame") == list(range(len(flags)))
        assert set(column(rows_of("held/in-objects.csv"), "frame")) == set(range(len(flags)))


def test_min_region_and_masks_work_in_three_dimensions():
    pixels = np.full((6, 9, 9), 50, np.uint8)
    pixels[:, 4, 4] = pixels[2, -1, 1:3] = pixels[3, 0, 1:3] = 200  # a rod, and two specks
    mask = np.arange(81).reshape(9, 9) != 8
    source = calibrated("in.tif", pixels, "ZYX")
    result = imgcluster.segment(source, 2, mode="color", min_region=4, mask=mask)
    assert np.argwhere(result.labels == 1).tolist() == [[z, 4, 4] for z in range(6)]
    assert_array_equal(result.labels < 0, [~mask] * 6)
    assert result.adjacency.lengths.tolist() == [24]


def test_what_needs_one_plane_refuses_a_stack():
    source = calibrated("in.tif", blobs((5, 20, 30))[1], "ZYX")
    with pytest.raises(InputError, match=r"is a stack of 5 planes; use segment"):
        imgcluster.quantize(source)
    for options in ({"mode": "regions"}, {"mode": "spatial"}, {"mode": "color", "overlay": True}):
        with pytest.raises(InputError, match="is for one plane"):
            imgcluster.segment(source, 2, **options)
    with pytest.raises(OutputError, match="PNG holds no stack"):
        imgcluster.save(imgcluster.segment(source, 2, mode="color"), "x.png")


def test_segment_to_tiff_writes_the_objects_beside_the_labels():
    source = calibrated("in.tif", blobs((50, 60))[1])
    result = imgcluster.segment_to_tiff(source, "out.tif", 2, mode="color", objects=True)
    assert len(rows_of("out-objects.csv")) == sum(row.objects for row in result.table)


def mixed_folder():
    calibrated("in/=a,%s.tif", blobs((30, 40), 1)[1])
    calibrated("in/b.tif", blobs((4, 30, 40), 2)[1], "ZYX")
    calibrated("in/c.tif", blobs((30, 40), 3)[1])
    return {"mode": "color", "shared": True, "objects": True}


def test_a_folder_gets_one_table_of_objects_and_a_report_of_their_sizes():
    options = mixed_folder() | {"output": "out", "report": "page.html"}
    records = imgcluster.run("segment", "in", 2, **options)
    objects, segments = rows_of("out/objects.csv"), rows_of("out/segments.csv")
    assert len(objects) == sum(column(segments, "objects"))
    assert {(row["file"], bool(row["area"]), bool(row["volume"])) for row in objects} == {
        ("'=a,%s.tif", True, False),
        ("b.tif", False, True),
        ("c.tif", True, False),
    }
    page = Path("page.html").read_text(encoding="utf-8")
    assert "area, µm²" in page and "volume, µm³" in page and page.count('class="bars"') == 6
    assert f"<td>{float(segments[1]['area']):.4g}</td>" in page
    assert {record.status for record in records} == {"written"}
    assert {record.status for record in imgcluster.run("segment", "in", 2, **options)} == {
        "unchanged"
    }
    assert not list(Path("out").glob(".*"))


def test_a_resumed_run_has_the_objects_of_the_files_already_done():
    options = mixed_folder() | {"jobs": 1}
    imgcluster.run("segment", "in", 2, output="whole", **options)
    records = iter(Run(make_job("segment", 2, options | {"output": "out"}), ["in"]))
    next(records)
    records.close()
    statuses = imgcluster.run("segment", "in", 2, output="out", resume=True, **options)
    assert [record.status for record in statuses] == ["unchanged", "written", "written"]
    assert Path("out/objects.csv").read_bytes() == Path("whole/objects.csv").read_bytes()
    assert not list(Path("out").glob(".*"))


def test_several_pictures_get_a_polygon_file_each(cli):
    sources = [calibrated(f"in/{name}.tif", blobs((20, 30))[1]) for name in "ab"]
    assert cli("segment", *sources, *COLOR, "--polygons", "x.geojson").is_refusal(
        2, "just .geojson"
    )
    assert cli("segment", *sources, *COLOR, "--polygons", ".geojson", "-o", "out").status == 0
    assert {path.name for path in Path("out").glob("*.geojson")} == {
        "a-polygons.geojson",
        "b-polygons.geojson",
    }


@pytest.mark.parametrize("form", ["array", "channels", "npy", "fortran"])
def test_an_array_is_a_volume_only_when_given_a_slice_spacing(form):
    flags, volume = blobs((8, 20, 30))
    source = np.stack([volume] * 2, -1) if form == "channels" else volume
    if form in ("npy", "fortran"):
        np.save(source := "in.npy", np.asfortranarray(volume) if form == "fortran" else volume)
    result = imgcluster.segment(source, 2, mode="color", pixel_size="1x1x2 um", objects=True)
    assert_array_equal(result.labels, flags)
    assert (result.table[1].volume, result.table[1].unit) == (2 * flags.sum(), "um^3")
    with pytest.raises(InputError, match="shape"):
        imgcluster.segment(source, 2, mode="color")


def test_a_noisy_volume_needs_no_flag_and_streams_to_the_same_pores(cli, monkeypatch):
    monkeypatch.setattr(decoder, "SLAB_SAMPLES", 10_000)
    seeds = np.ones((80, 48, 48), bool)
    seeds[10::20, 12::24, 12::24] = False
    pores = ndimage.distance_transform_edt(seeds) < 5
    noise = np.random.default_rng(0).normal(0, 20, pores.shape)
    pixels = (np.where(pores, 70, 150) + noise).clip(0, 255).astype(np.uint8)
    tifffile.imwrite("in.tif", pixels, imagej=True, metadata={"axes": "ZYX"})
    for folder, more in {"held/": (), "streamed/": ("--max-pixels", 5000)}.items():
        assert cli("segment", "in.tif", "-k", 2, "--objects", *more, "-o", folder).status == 0
    assert rows_of("held/in-segments.csv")[0]["objects"] == "16"
    assert np.mean(tifffile.imread("held/in-labels.tif") == ~pores) > 0.99
    assert rows_of("held/in-objects.csv") == rows_of("streamed/in-objects.csv")
