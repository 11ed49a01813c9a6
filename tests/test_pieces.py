"""Objects summed block by block, against scikit-image's ``regionprops`` on the whole."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.measure import label as label_pieces
from skimage.measure import regionprops_table

from imgcluster import parallel
from imgcluster.adjacency import find_adjacency
from imgcluster.reconstruct import objects
from imgcluster.reconstruct.objects import PieceTally
from imgcluster.reconstruct.shapes import object_columns
from imgcluster.runs import encode_runs
from imgcluster.scale import Scale


def noisy_labels(shape, rng):
    labels = rng.integers(-1, 3, shape, dtype=np.int32)
    labels[rng.random(shape) < rng.choice([0, 0.4, 0.5, 0.8])] = 0
    return labels


def measured(labels, values, step, sides):
    shape, found = (1, *labels.shape)[-3:], []
    tally = PieceTally(shape, 1, None)
    rows, values = labels.reshape(-1, shape[2]), values.reshape(-1, shape[2], 1)
    for top in range(0, len(rows), step):
        for pieces in tally.add(values[top : top + step], encode_runs(rows[top : top + step])):
            found.append(object_columns(pieces, 1, shape, Scale(sides, "um"), ["mean"]))
    return {name: np.concatenate([part[name] for part in found]) for name in found[0]}


def assert_agrees(ours, labels, values, sides, names):
    pieces = np.flip(label_pieces(np.flip(labels) + 1, connectivity=1))  # in the order they end
    properties = {name.partition("-")[0] for name in names.values()}
    theirs = regionprops_table(pieces, values, properties, spacing=sides[::-1])
    for column, name in names.items():
        assert_allclose(ours[column], theirs[name][::-1], rtol=1e-6, atol=1e-6, err_msg=column)


SHARED = {
    "pixels": "num_pixels",
    "mean": "intensity_mean",
    "equivalent_diameter": "equivalent_diameter_area",
    "major_axis": "axis_major_length",
    "top": "bbox-0",
}


@pytest.mark.parametrize("seed", range(24))
def test_objects_agree_with_regionprops_however_the_rows_arrive(seed, monkeypatch):
    monkeypatch.setattr(objects, "_BLOCK_RUNS", 50)
    rng = np.random.default_rng(seed)
    labels = noisy_labels(rng.integers(2, 24, 2), rng)
    values = (rng.random(labels.shape) * 255).astype(rng.choice(["u1", "u2", "i2", "f4", "f8"]))
    sides = (0.5, 0.5) if seed % 3 else (0.5, 0.8)
    names = SHARED | {"area": "area", "minor_axis": "axis_minor_length", "right": "bbox-3"}
    if seed % 3:  # scikit-image has no perimeter for oblong pixels.
        names["perimeter"] = "perimeter"
    ours = measured(labels, values, [1, 2, 5, 99][seed % 4], sides)
    assert_agrees(ours, labels, values, sides, names)


@pytest.mark.parametrize("seed", range(6))
def test_objects_of_a_volume_agree_with_regionprops(seed):
    rng = np.random.default_rng(seed)
    labels = noisy_labels(rng.integers(2, 8, 3), rng)
    values, sides = rng.random(labels.shape), (0.5, 0.8, 2.0)
    ours = measured(labels, values, labels.shape[1] * (1 + seed % 3), sides)
    names = SHARED | {"volume": "area", "front": "bbox-0", "top": "bbox-1", "back": "bbox-3"}
    assert_agrees(ours, labels, values, sides, names)


def test_the_perimeter_of_oblong_pixels_follows_each_side():
    labels = np.pad(np.zeros((11, 31), np.int32), 1, constant_values=-1)
    assert measured(labels, labels, 99, (2.0, 5.0))["perimeter"].tolist() == [2 * (60 + 50)]


def test_a_small_object_far_from_the_origin_keeps_its_exact_axes():
    labels = np.full((3, 200_000), -1, np.int32)
    labels[1, -4:-1] = 0
    ours = measured(labels, labels, 1, (1.0, 1.0))
    assert_allclose([ours["major_axis"], ours["minor_axis"]], [[4 * (2 / 3) ** 0.5], [0]])
    assert not ours["touches_edge"][0]


def test_two_pieces_that_touch_all_the_way_down_take_no_more_memory():
    labels = np.tile(np.array([[0, 0, 1, 0], [0, 1, 0, 0]], np.int32), (10, 1))
    tally = PieceTally((1, 10_000, 4), 1, None)
    for _ in range(20):
        list(tally.add(labels[..., None], encode_runs(labels)))
    assert 0 < len(tally._undecided) < 10


@pytest.mark.parametrize(("shape", "axes"), [((23, 9), 2), ((3, 23, 9), 2), ((23, 3, 4), 3)])
def test_adjacency_counts_every_shared_side(shape, axes, monkeypatch):
    monkeypatch.setattr(parallel, "CHUNK_PIXELS", 6)
    labels, expected = noisy_labels(shape, np.random.default_rng(1)), np.zeros((4, 4), int)
    for axis in range(-axes, 0):
        np.add.at(expected, (np.delete(labels, 0, axis), np.delete(labels, -1, axis)), 1)
    expected = np.triu((expected + expected.T)[:3, :3], 1)
    pairs, lengths = find_adjacency(labels, 3, axes)
    assert_array_equal(pairs, np.argwhere(expected))
    assert_array_equal(lengths, expected[expected > 0])
