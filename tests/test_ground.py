"""Ground areas and polygons, against pyproj's geodesics, rasterio and Shapely."""

import io
import json
import sys

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine

from imgcluster import geography
from imgcluster.errors import InputError
from imgcluster.load import Reading, load
from imgcluster.runs import encode_runs, sums_by
from imgcluster.scale import scale_of
from imgcluster.types import Palette
from imgcluster.vector.polygons import Placement, write_polygons

SIZE = 40, 60
SINUSOIDAL = "+proj=sinu +lon_0=0 +R=6371007.181 +units=m"
MAPS = {
    "utm": ("EPSG:32633", (30, 0, 2e5, 0, -30, 5e6)),
    "utm, turned": ("EPSG:32733", (20, 9, 8e5, 7, -30, 9e6)),
    "utm, antimeridian": ("EPSG:32660", (2000, 0, 6.5e5, 0, -2000, 6e6)),
    "degrees": ("EPSG:4326", (1e-3, 0, 10, 0, -1e-3, 60)),
    "degrees, south up": ("EPSG:4269", (0.5, 0, -120, 0, 0.5, 30)),
    "grads": ("EPSG:4807", (0.01, 0, 1, 0, -0.01, 54)),
    "web mercator": ("EPSG:3857", (2e4, 0, 1e6, 0, -2e4, 9e6)),
    "feet": ("EPSG:2263", (10, 0, 1e6, 0, -10, 2e5)),
    "drone": ("EPSG:27700", (0.02, 0, 4e5, 0, -0.02, 4e5)),
    "no code": (SINUSOIDAL, (500, 0, 3e6, 0, -500, 5e6)),
}


def calibration_of(crs, transform, size=SIZE):
    with rasterio.open("in.tif", "w", "GTiff", *size[::-1], 1, crs, Affine(*transform), "uint8"):
        pass
    return load("in.tif", Reading()).calibration


def labels_with_holes():
    rng = np.random.default_rng(0)
    labels = rng.choice(np.arange(-1, 3, dtype=np.int32), (20, 20), p=[0.1, 0.6, 0.15, 0.15])
    return labels.repeat(2, 0).repeat(3, 1)


def features_of(labels, calibration):
    stream, palette = io.BytesIO(), Palette(np.zeros((3, 3), np.uint8), names=("a", '"b"\n', ""))
    place = calibration and Placement("x", calibration.georeference, labels.shape)
    scale = scale_of(calibration, labels.shape, False)
    write_polygons(stream.write, "x", encode_runs(labels), palette, scale, place)
    return json.loads(stream.getvalue())["features"]


@pytest.mark.parametrize("name", MAPS)
def test_polygons_are_valid_lie_in_place_and_have_their_geodesic_areas(name):
    (crs, transform), labels = MAPS[name], labels_with_holes()
    features = features_of(labels, calibration_of(crs, transform))
    polygons = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert shapely.coverage_is_valid(polygons) and shapely.is_valid(polygons).all()
    assert any(part.interiors for part in shapely.get_parts(polygons))
    assert all(part.exterior.is_ccw for part in shapely.get_parts(polygons))
    assert np.abs(shapely.total_bounds(polygons)).max() <= 180

    (a, b, c, d, e, f), (y, x) = transform, np.indices(SIZE) + 0.5
    to_degrees = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform
    longitude, latitude = to_degrees(a * x + b * y + c, d * x + e * y + f)
    drawn = np.full(SIZE, -1)
    for feature, polygon in zip(features, polygons, strict=True):
        drawn[shapely.contains_xy(polygon, longitude, latitude)] = feature["properties"]["label"]
    assert_array_equal(drawn, labels)

    geod = pyproj.CRS(crs).get_geod()
    areas = [geod.geometry_area_perimeter(shapely.segmentize(p, 0.05))[0] for p in polygons]
    assert_allclose([feature["properties"]["area"] for feature in features], areas, rtol=5e-4)


def test_other_pictures_have_polygons_in_pixels():
    labels = labels_with_holes()
    features = features_of(labels, None)
    polygons = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert shapely.coverage_is_valid(polygons)
    assert [p.area for p in polygons] == [feature["properties"]["pixels"] for feature in features]
    assert shapely.total_bounds(polygons).tolist() == [0, 0, 60, 40]
    assert features_of(np.full((3, 3), -1, np.int32), None) == []


@pytest.mark.parametrize(
    ("crs", "transform", "size", "expected"),
    [
        ("EPSG:4326", (0.5, 0, -180, 0, -0.5, 90), (360, 720), 5.100656e14),
        ("EPSG:4326", (1, 0, -0.5, 0, -1, 90.5), (181, 360), 5.100656e14),
        ("EPSG:3035", (100, 0, 4e6, 0, -100, 3e6), (1, 1), 1e4),
        ("ESRI:54009", (1e5, 0, -1.8e7, 0, -1e5, 9e6), (180, 360), 1e10 * 180 * 360),
        ('LOCAL_CS["site",UNIT["foot",0.3048]]', (2, 0, 0, 0, -2, 0), (5, 5), 100 * 0.3048**2),
    ],
)
def test_areas_hold_up_to_the_poles_and_off_the_globe(crs, transform, size, expected):
    ground = scale_of(calibration_of(crs, transform, size), size, False).ground
    runs = encode_runs(np.zeros(size, np.uint8))
    assert_allclose(sums_by(runs.labels, ground.run_areas(runs, 0), 1), expected, rtol=3e-3)


def test_a_map_over_a_pole_gets_no_polygons():
    place = calibration_of("EPSG:3031", (1e4, 0, -3.1e5, 0, -1e4, 2.1e5)).georeference
    with pytest.raises(InputError, match="covers a pole"):
        Placement("x", place, SIZE)


def test_without_the_extra_an_area_is_known_or_left_empty(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyproj", None)
    geography._crs.cache_clear()
    scales = {name: scale_of(calibration_of(*MAPS[name]), SIZE, False) for name in MAPS}
    assert scales["utm"].unit == scales["degrees"].unit == "m^2"
    assert scales["web mercator"].unit == "" and "geo extra" in scales["web mercator"].notes[0]
