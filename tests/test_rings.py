"""Outlines that are found a strip at a time, against the pixels themselves."""

import io
import json
import re

import numpy as np
import pytest
import shapely
from numpy.testing import assert_array_equal

from imgcluster.runs import encode_runs, find_pieces
from imgcluster.scale import scale_of
from imgcluster.types import Palette
from imgcluster.vector import rings
from imgcluster.vector.polygons import write_polygons
from imgcluster.vector.svg import write_svg

COLORS = np.eye(3, dtype=np.uint8)


@pytest.fixture(params=[(1, 2), (40, 16), (1 << 15, 1 << 16)], autouse=True)
def strip_and_batch_sizes(request, monkeypatch):
    monkeypatch.setattr(rings, "_STRIP_RUNS", request.param[0])
    monkeypatch.setattr(rings, "_BATCH_POINTS", request.param[1])


def random_labels(seed):
    """Mostly one label, so that its pieces have holes and touch themselves at corners."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(np.arange(-1, 3), rng.integers(1, 24, 2), p=[0.05, 0.65, 0.2, 0.1])
    return labels.astype(np.int32).repeat(1 + seed % 2, 0).repeat(1 + seed % 3, 1)


def polygons_of(labels, shape):
    stream = io.BytesIO()
    write_polygons(stream.write, "x", labels, Palette(COLORS), scale_of(None, shape, False), None)
    return json.loads(stream.getvalue())["features"]


def vertices_of(labels):
    """Return the corners where borders turn or meet."""
    padded = np.pad(labels, 1, constant_values=-2)
    a, b, c, d = padded[:-1, :-1], padded[:-1, 1:], padded[1:, :-1], padded[1:, 1:]
    is_straight = (a == b) & (c == d) | (a == c) & (b == d)
    return set(map(tuple, np.argwhere(~is_straight)[:, ::-1].tolist()))


@pytest.mark.parametrize("seed", range(25))
def test_each_piece_is_a_valid_polygon_with_its_turns_and_junctions(seed):
    labels = random_labels(seed)
    runs, vertices = encode_runs(labels), vertices_of(labels)
    pieces = np.repeat(find_pieces(runs)[0], runs.lengths).reshape(labels.shape)
    features, (y, x) = polygons_of(labels, labels.shape), np.indices(labels.shape) + 0.5
    assert features == polygons_of(runs, labels.shape)
    for piece, feature in zip(np.unique(pieces[labels >= 0]), features, strict=True):
        polygon = shapely.geometry.shape(feature["geometry"])
        assert polygon.is_valid
        assert polygon.exterior.is_ccw and not any(hole.is_ccw for hole in polygon.interiors)
        assert_array_equal(shapely.contains_xy(polygon, x, y), pieces == piece)
        assert feature["properties"]["pixels"] == feature["properties"]["area"] == polygon.area
        assert set(labels[pieces == piece]) == {feature["properties"]["label"]}
        on_outline = {point for point in vertices if shapely.intersects_xy(polygon, *point)}
        assert set(map(tuple, shapely.get_coordinates(polygon).tolist())) == on_outline


def filled(path, shape):
    """Fill a path by the even-odd rule, and check that it has no point but its corners."""
    crossings = np.zeros((shape[0], shape[1] + 1), int)
    for x, y, sides in re.findall(r"M(\d+) (\d+)([^z]*)z", path):
        assert re.fullmatch(r"(h-?[1-9]\d*v-?[1-9]\d*)+h-?[1-9]\d*", sides)
        across = np.cumsum([int(x), *map(int, re.findall(r"h(-?\d+)", sides))])
        down = np.cumsum([int(y), *map(int, re.findall(r"v(-?\d+)", sides))])
        for column, *ends in zip(across[1:], down, np.roll(down, -1), strict=True):
            crossings[min(ends) : max(ends), column] += 1
    assert crossings.max() == 1
    return crossings.cumsum(1)[:, :-1] % 2 == 1


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32])
@pytest.mark.parametrize("seed", range(8))
def test_a_layer_covers_exactly_the_pixels_of_its_label(seed, dtype):
    labels = random_labels(seed)
    labels = labels.repeat(np.arange(labels.shape[1]) ** 2 + 1, 1)  # sides of several digits
    labels = labels if dtype == np.int32 else np.abs(labels).astype(dtype)
    write_svg((stream := io.BytesIO()).write, "x", labels, COLORS, None)
    layers = re.findall(r'id="label-(\d+)".*? d="([^"]*)"', stream.getvalue().decode())
    assert [int(label) for label, _ in layers] == np.unique(labels[labels >= 0]).tolist()
    for label, path in layers:
        assert_array_equal(filled(path, labels.shape), labels == int(label))
