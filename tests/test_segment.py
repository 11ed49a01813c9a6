import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import (
    FIVE_COLORS,
    noise,
    noisy_stripes,
    piece_sizes,
    shown,
    small_photo,
    soft_disc,
    tree,
    write,
)
from PIL import Image, ImageDraw
from sklearn.metrics import adjusted_rand_score

import imgcluster
from imgcluster import parallel

CONNECTED = ["regions", "superpixels"]
MODES = [*CONNECTED, "color", "spatial"]


def agreement(first, second):
    return adjusted_rand_score(first.ravel(), second.ravel())


def shapes(scale=1):
    """Return flat shapes as labels."""
    image = Image.new("L", (150 * scale, 100 * scale))
    draw = ImageDraw.Draw(image)
    draw.ellipse(list(scale * np.array([10, 10, 70, 80])), 1)
    draw.polygon(list(scale * np.array([80, 10, 140, 20, 100, 60])), 2)
    draw.rectangle(list(scale * np.array([90, 70, 140, 90])), 3)
    return np.asarray(image)


@pytest.mark.parametrize("mode", CONNECTED)
@pytest.mark.parametrize("k", [1, 2, 8, 400, 2000])
def test_exactly_k_connected_segments(photo, mode, k):
    labels = imgcluster.segment(photo, k, mode=mode).labels
    assert labels.dtype == np.int32
    assert len(piece_sizes(labels)) == len(np.unique(labels)) == labels.max() + 1 == k


@pytest.mark.parametrize("mode", CONNECTED)
@pytest.mark.parametrize("seed", range(30))
def test_odd_shapes_and_masks_give_k_or_say_why_not(mode, seed):
    rng = np.random.default_rng(seed)
    shape = [(1, 1), (1, 90), (70, 1), (3, 400), (30, 40), (500, 450)][seed % 6]
    image = noise(*shape, 3, seed=seed) // np.uint8([1, 255, 90][seed % 5 % 3])
    mask = rng.random(shape) < [1, 0.95, 0.7][seed // 6 % 3]
    mask[0, 0], k = True, int(rng.integers(1, 60))
    result = imgcluster.segment(image, k, mode=mode, mask=mask)
    expected = max(min(k, mask.sum()), len(piece_sizes(mask - 1)))
    assert len(piece_sizes(result.labels)) == len(result.table) == expected
    assert_array_equal(result.labels >= 0, mask)
    assert bool(result.notes) == (expected != k)


def test_the_automatic_count_is_at_least_two_unless_flat(photo):
    assert 2 <= len(imgcluster.segment(photo).table) <= 60
    assert len(imgcluster.segment(noise(80, 80, 3) % 3).table) >= 2
    assert len(imgcluster.segment(np.zeros((80, 80, 3), np.uint8)).table) == 1


@pytest.mark.parametrize("scale", [1, 9])
@pytest.mark.parametrize("k", [None, 4])
def test_flat_graphics_have_exact_borders(scale, k):
    truth = shapes(scale)
    for colors in (FIVE_COLORS, FIVE_COLORS[0] + np.arange(5)[:, None] * 9):
        assert agreement(imgcluster.segment(colors[truth], k).labels, truth) == 1


def test_smoothed_edges_are_not_regions():
    smooth = Image.fromarray(FIVE_COLORS[shapes(8)].astype(np.uint8)).reduce(4)
    assert len(imgcluster.segment(smooth).table) == 4


def test_borders_are_sharp_at_full_size():
    truth = shapes(12)
    image = np.clip(FIVE_COLORS[truth] + noise(*truth.shape, 3) // 16, 0, 255)
    labels = imgcluster.segment(image, 4).labels
    wrong = sum(
        (labels == label).sum() - np.bincount(truth[labels == label]).max() for label in range(4)
    )
    assert wrong < 300  # of some 7,000 pixels of outline


def test_a_larger_copy_gives_much_the_same_regions(photo):
    large = imgcluster.segment(Image.fromarray(photo).resize((2400, 1600)), 6).labels
    assert agreement(large[2::4, 2::4], imgcluster.segment(photo, 6).labels) > 0.7


def test_compactness_straightens_borders(photo):
    def border_length(compactness):
        labels = imgcluster.segment(photo, mode="superpixels", compactness=compactness).labels
        return np.count_nonzero(np.diff(labels, axis=0)) + np.count_nonzero(np.diff(labels, axis=1))

    assert border_length(100) < 0.85 * border_length(10) < 0.85 * border_length(2)


@pytest.mark.parametrize("space", ["rgb", "lab", "oklab"])
def test_color_classes_run_dark_to_bright(space):
    image, truth = noisy_stripes([[200] * 3, [20, 0, 60], [200, 30, 30]], 4)
    assert_array_equal(
        imgcluster.segment(image, 3, mode="color", space=space).labels, np.array([2, 0, 1])[truth]
    )


def test_spatial_weight_means_the_same_at_any_size():
    image = small_photo()
    small = imgcluster.segment(image, 4, mode="spatial", spatial_weight=3)
    large = imgcluster.segment(image.repeat(5, 0).repeat(5, 1), model=small.model)
    assert_array_equal(large.labels[2::5, 2::5], small.labels)
    spreads = [
        imgcluster.pixel_features(noise(*size, 3), 1)[:, 3:].var(0).sum()
        for size in [(50, 50), (20, 900)]
    ]
    assert_allclose(spreads, 255**2 / 12, rtol=0.01)


def test_pixel_features_are_the_pixels():
    for image in (small_photo(), small_photo() * np.uint16(257), np.float32(small_photo() / 255)):
        assert_array_equal(imgcluster.pixel_features(image), image.reshape(-1, 3))
        assert_array_equal(
            imgcluster.pixel_features(image, spatial_weight=2)[:, :3], image.reshape(-1, 3)
        )


@pytest.mark.parametrize("mode", MODES)
def test_hidden_pixels_get_no_label_and_have_no_influence(mode):
    image, is_hidden = np.float32(small_photo() / 255), np.zeros((100, 150), bool)
    is_hidden[20:60, 30:90] = True
    scribbled = np.where(is_hidden[..., None], np.float32(noise(100, 150, 3) / 255), image)
    results = [
        imgcluster.segment(image, 5, mode=mode, mask=~is_hidden),
        imgcluster.segment(scribbled, 5, mode=mode, mask=write("mask.png", ~is_hidden)),
        imgcluster.segment(np.where(is_hidden[..., None], np.nan, image), 5, mode=mode),
        imgcluster.segment(np.where(is_hidden[..., None], -9, image), 5, mode=mode, nodata=-9),
        imgcluster.segment(np.dstack([scribbled, ~is_hidden]), 5, mode=mode),
    ]
    for result in results:
        assert_array_equal(result.labels, results[0].labels)
        assert_array_equal(result.to_array()[..., 3] == 0, is_hidden)
        assert_allclose(
            result.palette.shares, np.bincount(result.labels[~is_hidden]) / (~is_hidden).sum()
        )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("least", [2, 37, 3000])
def test_min_region_is_a_guarantee(photo, mode, least):
    result = imgcluster.segment(photo, 12, mode=mode, min_region=least)
    assert piece_sizes(result.labels).min() >= least
    assert [row.pixels for row in result.table] == np.bincount(
        result.labels.ravel(), minlength=12
    ).tolist()
    assert not result.notes


def test_specks_join_the_closest_color_and_islands_stay():
    image = np.zeros((9, 12, 4), np.uint8)
    image[:, :4], image[:, 4:8], image[4, 3:5] = (
        (0, 0, 0, 255),
        (250, 250, 250, 255),
        (200, 200, 200, 255),
    )
    image[0, 10] = image[0, 0]
    result = imgcluster.quantize(image, 4, min_region=5)
    assert (result.to_array()[4, 3:5] == image[0, 7]).all()
    assert_array_equal(result.to_array()[..., 3], image[..., 3])
    assert "stay separate: 1" in result.notes[0]


def test_min_region_when_quantizing(photo):
    result = imgcluster.quantize(photo, 8, min_region=50)
    assert piece_sizes(result.indices).min() >= 50
    assert_allclose(
        result.palette.shares, np.bincount(result.indices.ravel(), minlength=8) / photo[..., 0].size
    )


@pytest.mark.parametrize("mode", MODES)
def test_jobs_and_chunk_size_change_nothing(photo, mode, monkeypatch):
    expected = imgcluster.segment(photo, 9, mode=mode, jobs=1)
    monkeypatch.setattr(parallel, "CHUNK_PIXELS", 7001)
    result = imgcluster.segment(photo, 9, mode=mode, jobs=3)
    assert_array_equal(result.labels, expected.labels)
    assert result.table == expected.table


def test_the_command_writes_picture_labels_table_and_extras(cli):
    source = write("disc.png", soft_disc())
    assert (
        cli(
            "segment", source, "-k", 2, "--overlay", "--masks", "--svg", "--export-palette", ".gpl"
        ).status
        == 0
    )
    endings = [
        "-labels.png",
        "-mask-0.png",
        "-mask-1.png",
        "-overlay.png",
        "-palette.gpl",
        "-segments.csv",
        ".png",
        ".svg",
    ]
    assert list(tree("outputs")) == [f"disc-regions-k2{ending}" for ending in endings]
    result, stem = imgcluster.segment(source, 2), "outputs/disc-regions-k2"
    assert_array_equal(Image.open(f"{stem}-labels.png"), result.labels % 256)
    assert_array_equal(shown(f"{stem}-mask-1.png", "1"), result.labels == 1)
    assert_allclose(
        shown(f"{stem}.png")[result.labels == 1][0],
        soft_disc()[result.labels == 1, :3].mean(0),
        atol=0.5,
    )
    rows = list(csv.DictReader(Path(f"{stem}-segments.csv").read_text().splitlines()))
    assert list(rows[0])[:4] == ["file", "label", "pixels", "share"]
    assert [(row["file"], int(row["pixels"])) for row in rows] == [
        ("disc.png", s.pixels) for s in result.table
    ]


def test_many_labels_are_stored_in_16_bits():
    result = imgcluster.segment(soft_disc(), 300, mode="superpixels")
    imgcluster.save(result, "x.png", part="labels")
    assert_array_equal(Image.open("x.png"), result.labels % 65536)


@pytest.mark.parametrize(("k", "least"), [(400, 20), (400, 100), (30, 2)])
def test_min_region_leaves_the_count_exact(photo, k, least):
    for image, mode in [
        (photo, "superpixels"),
        (photo, "regions"),
        (FIVE_COLORS[shapes(4)], "regions"),
    ]:
        sizes = piece_sizes(imgcluster.segment(image, k, mode=mode, min_region=least).labels)
        assert len(sizes) == k
        assert sizes.min() >= least
