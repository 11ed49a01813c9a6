"""Strokes grow into regions of their own picture, which can be cut out."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scenes import disc, opened, save_png

import imgcluster
from imgcluster import InputError, OptionError


def grown(pixels, marks, **options):
    return imgcluster.segment(pixels, mode="regions", examples=marks, **options)


@pytest.mark.parametrize("size", [(150, 190), (700, 900)])
def test_strokes_grow_to_the_edges_of_their_object(size):
    pixels, alpha, marks = disc(size)
    labels = grown(pixels, marks).labels
    assert (labels[alpha > 0.9] == 1).all()
    assert (labels[alpha < 0.1] == 0).all()


def test_the_order_of_the_labels_does_not_matter():
    pixels, _, marks = disc(noise=40)
    swapped = np.uint8([0, 2, 1])[marks]
    assert_array_equal(grown(pixels, swapped).labels, 1 - grown(pixels, marks).labels)


def test_a_label_has_as_many_pieces_as_it_needs():
    pixels, alpha, marks = disc()
    result = grown(np.hstack([pixels] * 2), np.hstack([marks] * 2), objects=True)
    assert [row.objects for row in result.table] == [1, 2]
    assert (result.labels == np.hstack([alpha > 0.5] * 2)).mean() > 0.995


def test_two_labels_may_share_the_frame():
    pixels = np.random.default_rng(0).normal(120, 12, (150, 190, 3)).astype(np.uint8)
    pixels[:40] += 30
    marks = np.zeros((150, 190), np.uint8)
    marks[15, 80:110], marks[110, 10:180] = 1, 2
    labels = grown(pixels, marks).labels
    assert (labels[:32] == 0).all()
    assert (labels[49:] == 1).all()


def test_strokes_keep_their_label_however_close():
    pixels, _, marks = disc()
    marks[77, 85:105] = 4
    result = grown(pixels, marks)
    assert_array_equal(result.labels[marks > 0], marks[marks > 0] - 1)
    assert [row.pixels > 0 for row in result.table] == [True, True, False, True]


@pytest.mark.parametrize("size", [(1, 2), (2, 300), (5, 5)])
def test_tiny_pictures_grow(size):
    marks = np.zeros(size, np.uint8)
    marks[0, 0], marks[-1, -1] = 1, 2
    labels = grown(np.full((*size, 3), 9, np.uint8), marks).labels
    assert (labels[0, 0], labels[-1, -1], labels.min()) == (0, 1, 0)


def test_transparent_pixels_get_no_label_and_have_no_influence():
    pixels, _, marks = disc(noise=30)
    first = np.dstack([pixels, np.full(marks.shape, 255, np.uint8)])
    first[:, :40, 3] = 0
    second = first * (first[..., 3:] > 0)
    labels = grown(first, marks).labels
    assert_array_equal(labels < 0, first[..., 3] == 0)
    assert_array_equal(labels, grown(second, marks).labels)


def test_a_cutout_has_a_soft_edge_and_no_halo():
    pixels, alpha, marks = disc()
    around, subject = grown(pixels, marks, cutouts=True).cutouts
    assert np.abs(subject[..., 3] / 255 - alpha).max() < 0.1
    assert np.abs(subject[subject[..., 3] > 0, :3] - np.array([220, 40, 40])).max() < 15
    assert np.abs(around[..., 3] + subject[..., 3].astype(int) - 255).max() <= 1
    assert_array_equal(subject[60:90, 80:110, :3], pixels[60:90, 80:110])
    assert not subject[subject[..., 3] == 0].any()


def test_a_cutout_keeps_a_line_that_is_one_pixel_wide():
    pixels = np.full((40, 40, 3), 250, np.uint8)
    pixels[20] = 10, 10, 90
    line = imgcluster.segment(pixels, 2, mode="color", cutouts=True).cutouts[0]
    assert (line[20] == [10, 10, 90, 255]).all()
    assert not np.delete(line, 20, axis=0).any()


def test_a_brush_is_the_same_label_in_every_picture_of_a_run(cli):
    pixels, _, marks = disc()
    red, blue, white = (255, 0, 0, 255), (0, 0, 255, 255), (255,) * 4
    for name, brushes in {"a": [blue, red], "b": [red, white]}.items():
        save_png(Path(f"in/{name}.png"), pixels)
        save_png(Path(f"drawn/{name}.png"), np.uint8([(0,) * 4, *brushes])[marks])
    save_png(Path("in/c.png"), pixels)

    done = cli(
        "segment", "in", "--mode", "regions", "--examples", "drawn", "--cutouts", "-o", "out"
    )

    assert done.status == 1
    assert "c.png: has no strokes" in done.err
    assert done.err.count("#0000ff is 0, #ff0000 is 1, #ffffff is 2") == 1
    assert [opened(f"out/{name}-labels.png")[75, 95] for name in "ab"] == [1, 2]
    assert opened("out/b-cutout-2.png")[75, 95].tolist() == [*pixels[75, 95], 255]


def test_unusable_requests_name_their_cause():
    pixels, _, marks = disc()
    with pytest.raises(InputError, match="a single class"):
        grown(pixels, marks // 2)
    with pytest.raises(InputError, match="no strokes"):
        grown(pixels, 0 * marks)
    with pytest.raises(OptionError, match="leave out -k"):
        grown(pixels, marks, k=3)
    with pytest.raises(InputError, match="--names has 1"):
        grown(pixels, marks, names=["all"])
