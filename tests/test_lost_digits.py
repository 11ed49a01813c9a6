"""Digits that a file or a float cannot hold are never lost in silence."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import noisy_stripes

import imgcluster
from imgcluster.load import Reading, load

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

THIRDS = np.repeat(np.arange(3), 200)[:, None].repeat(300, 1)


@pytest.mark.parametrize("mode", ["classes", "color", "regions"])
@pytest.mark.parametrize("base", [np.int64(2**62), np.int64(-(2**62)), np.uint64(2**64 - 500)])
def test_integers_that_floats_would_merge_are_refused_with_a_remedy_that_works(mode, base):
    image = base + THIRDS.astype(base.dtype) * 100
    with pytest.raises(imgcluster.InputError, match=f"too close together.*subtract {base}$"):
        imgcluster.segment(image, 3, mode=mode)
    assert_array_equal(imgcluster.segment(image - base, 3, mode=mode).labels, THIRDS)


def test_merged_integers_are_found_beside_small_ones_in_one_band_of_a_streamed_file(cli):
    np.save("a.npy", np.dstack([THIRDS, np.where(THIRDS, 2**62 + THIRDS, 0)]))
    refusal = cli("segment", "a.npy", "--max-pixels", 1000, "--mode", "classes", "-o", "out/")
    assert refusal.status == 1
    assert "too close together" in refusal.err


def test_large_integers_that_stay_apart_are_segmented():
    noise = np.random.default_rng(0).integers(10**7, size=THIRDS.shape)
    for image in (THIRDS * 2**61 + 1, 2**62 + THIRDS * 10**8 + noise):
        assert_array_equal(imgcluster.segment(image, 3).labels, THIRDS)


@pytest.mark.parametrize(
    ("dtype", "step"), [(np.float64, 5e-324), (np.float64, 1e-320), (np.float32, 1e-45)]
)
@pytest.mark.parametrize("is_taught", [False, True])
def test_a_band_of_denormals_spoils_nothing(dtype, step, is_taught):
    values, truth = noisy_stripes([1, 2, 3], 0.05, dtype=np.float64, shape=(60, 90))
    image = np.dstack([values, truth * step]).astype(dtype)
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[25:30] = truth[25:30] + 1
    options = {"examples": strokes} if is_taught else {"k": 3}
    assert (imgcluster.segment(image, **options).labels == truth).mean() > 0.99


def last_sample(text):
    Path("a.pgm").write_bytes(text)
    return load("a.pgm", Reading()).pixels[-1, -1, -1]


@pytest.mark.parametrize(
    "whole",
    [b"P2 2 1 255\n7 213\n", b"P3 1 1 65535\n1 2 40000 \n", b"P2 2 1 255\n007 013\r\n"],
)
def test_a_plain_pnm_cut_anywhere_is_right_or_refused(whole):
    for length in range(2, len(whole.rstrip())):
        with pytest.raises(imgcluster.InputError, match=r"cut off|not an image|format"):
            last_sample(whole[:length])
    assert last_sample(whole.rstrip()) == last_sample(whole) == int(whole.split()[-1])


@pytest.mark.parametrize(
    "end", [b"7\n", b"7 ", b"7\r", b"7#c", b"7\x1a", b"7\n\0\0", b"26", b"0", b"255"]
)
def test_a_plain_pnm_whose_last_number_must_be_whole_is_read(end):
    assert last_sample(b"P2 2 1 255\n100 " + end) == int(end.strip(b"#c\x1a\0\n"))


@pytest.mark.parametrize("value", [256, 65536])
def test_a_plain_sample_above_the_highest_level_does_not_wrap_around(value):
    with pytest.raises(imgcluster.InputError, match=f"holds {value}, but its highest level is 255"):
        last_sample(b"P2 2 1 255\n100 %d\n" % value)
