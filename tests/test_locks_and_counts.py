import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import noise, shown, small_photo, soft_disc

import imgcluster
from imgcluster.features import color_counts


@pytest.mark.parametrize("k", [4, 4000])
def test_a_locked_transparent_color_is_the_transparent_entry(k):
    result = imgcluster.quantize(soft_disc(), k, lock="#ff00ff00")
    assert [code for code in result.palette.hex if code[7:] == "00"] == ["#ff00ff00"]
    assert (result.to_array()[soft_disc()[..., 3] == 0] == [255, 0, 255, 0]).all()


@pytest.mark.parametrize("suffix", ["png", "gif"])
def test_a_locked_transparent_color_reaches_the_file(suffix):
    image = soft_disc() * (soft_disc()[..., 3:] == 255)
    imgcluster.save(imgcluster.quantize(image, 4, lock="#ff00ff00"), f"a.{suffix}")
    assert_array_equal(shown(f"a.{suffix}", "RGBA")[0, 0], [255, 0, 255, 0])


@pytest.mark.parametrize("code", ["#ff00ff00", "#ff00ff80"])
def test_a_lock_with_alpha_is_kept_but_unused_in_an_opaque_picture(code):
    result = imgcluster.quantize(small_photo(), 4, lock=code)
    assert code in result.palette.hex
    assert (result.to_array()[..., 3:] == 255).all()


def test_counts_of_a_color_pass_32_bits(monkeypatch):
    monkeypatch.setattr(color_counts, "_CARRY_PIXELS", 1000)
    counter, pixels = color_counts.ColorCounter(8), noise(2500, 1).repeat(3, 1) // 128
    counter.add(pixels[:999])
    counter._table[counter._table[:, 1] > 0, 1] += np.uint32(2**32 - 2100)  # as if seen before
    for _ in range(4):
        counter.add(pixels)
    summary = counter.finish()
    expected = np.bincount(pixels[:999, 0]) + 4 * np.bincount(pixels[:, 0]) + 2**32 - 2100
    assert_array_equal(summary.weights, expected[summary.points[:, 0]])
