"""What keeps the work of `classes` in proportion leaves its labels as they would be."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from specimens import LEVELS, generated, right

import imgcluster
from imgcluster.calibration import Stack
from imgcluster.features.taught import bank
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.describe.pooling import merged
from imgcluster.pipeline.load import read
from imgcluster.pipeline.phases import strips
from imgcluster.pipeline.phases.describe import describe_classes
from imgcluster.types import Picture


@pytest.mark.parametrize("block", [(5, 30, 32), (43, 49, 59)])
def test_volumes_with_rings_and_gaps_have_no_seams(block, monkeypatch):
    phases = generated.layout((44, 50, 60), grain_scale=7)
    volume = generated.imaged(phases, (70, 180, 125), 22, 0.8, dtype=np.float32)[0]
    frames = np.array([volume, volume[::-1]])
    frames[0, 10:40, :35, :40] = np.nan
    picture = Picture("a", frames.reshape(-1, 60, 1), stack=Stack(frames=2, slices=44))
    monkeypatch.setattr(strips, "_BLOCK", (64, 64, 64))
    whole = imgcluster.segment(picture, 3).labels
    monkeypatch.setattr(strips, "_BLOCK", block)

    assert_array_equal(imgcluster.segment(picture, 3).labels, whole)
    assert set(np.unique(whole)) == {-1, 0, 1, 2}


def test_a_long_shared_run_holds_little_of_each_file_and_still_finds_its_classes():
    images, truths = zip(
        *(
            generated.imaged(generated.layout((96, 96), n, 0.4, 9), LEVELS, seed=n)
            for n in range(50)
        ),
        strict=True,
    )
    options = resolve("segment", 3, {"mode": "classes"})

    group = merged([describe_classes(read(image, options), options) for image in images[:16]])
    model = imgcluster.fit(images, mode="classes")

    assert max(len(sample.flats) + len(sample.others) for sample in group.samples) < 1500
    assert right(imgcluster.segment(images[-1], model=model).labels, truths[-1]) > 0.99


def test_a_tiles_features_are_those_of_the_whole_picture():
    planes = np.random.default_rng(0).standard_normal((2, 901, 200), np.float32)
    rows, columns = np.mgrid[448:640:7, 0:200:7].reshape(2, -1)
    whole, tile = (
        bank.describe(planes, 0, 1, (span, slice(0, 200))).at(rows, columns)
        for span in (slice(0, 901), slice(448, 640))
    )
    assert_array_equal(tile, whole)


def test_an_edge_that_the_frame_cuts_off_leaves_no_third_class():
    phases = generated.layout((300, 300), grain_scale=16)
    phases[:, :20] = np.arange(20) < 2
    image, _ = generated.imaged(phases, (70, 180, 125), 28, 0.5)

    assert (imgcluster.segment(image, 3, mode="classes").labels[:, :5] == 1).sum() < 30
