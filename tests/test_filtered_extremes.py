"""Taught and texture classes, which filter in float32, on values that it cannot hold."""

import numpy as np
import pytest
from pictures import noisy_stripes

import imgcluster

VALUES, TRUTH = noisy_stripes([60, 180], 5, dtype=np.float64)
MARKS = np.zeros(TRUTH.shape, np.uint8)
MARKS[20:40, 10:30], MARKS[20:40, 70:90] = 1, 2


def bands(values):
    return np.dstack([values, values])


@pytest.mark.parametrize("options", [{"examples": MARKS}, {"k": 2, "features": "texture"}])
@pytest.mark.parametrize(
    ("values", "remedy"),
    [((VALUES * 1e-44).astype(np.float32), "rescale"), (VALUES + 1e12, "subtract 1000000000")],
)
def test_values_that_filters_cannot_tell_apart_are_refused(values, remedy, options):
    with pytest.raises(imgcluster.InputError, match=remedy):
        imgcluster.segment(bands(values), **options)


@pytest.mark.parametrize("values", [VALUES * 1e-20, VALUES + 1e7])
def test_small_or_offset_values_are_still_taught(values):
    assert np.mean(imgcluster.segment(bands(values), examples=MARKS).labels == TRUTH) > 0.95


def test_a_fill_that_the_sample_misses_does_not_spoil_its_surroundings():
    values, marks = bands(np.tile(VALUES, (6, 5))).astype(np.float32), np.tile(MARKS, (6, 5))
    values[101, 101] = -3.4e38
    with pytest.raises(imgcluster.InputError, match="--nodata"):
        imgcluster.segment(values, examples=marks)
