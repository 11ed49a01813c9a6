import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import noise, small_photo
from scipy.ndimage import gaussian_filter

import imgcluster
from imgcluster.reconstruct.dither import bayer, blue_noise

DITHERS = ["floyd-steinberg", "atkinson", "bayer", "blue-noise"]
# (down, ahead, share)
NEIGHBORS = {
    "floyd-steinberg": [(0, 1, 7 / 16), (1, -1, 3 / 16), (1, 0, 5 / 16), (1, 1, 1 / 16)],
    "atkinson": [(*step, 1 / 8) for step in [(0, 1), (0, 2), (1, -1), (1, 0), (1, 1), (2, 0)]],
}


def black_and_white(image, **options):
    return imgcluster.quantize(image, palette=["#000", "#fff"], **options).indices


@pytest.mark.parametrize("dither", NEIGHBORS)
def test_diffusion_matches_the_textbook(dither):
    grey = noise(6, 9) // 2 + 64
    result, values = black_and_white(grey, dither=dither), np.pad(grey.astype(float), 2)
    for y in range(6):
        heading = -1 if y // 4 % 2 else 1
        for x in range(9)[::heading]:
            value = values[y + 2, x + 2]
            assert result[y, x] == (value > 127.5) or abs(value - 127.5) < 2  # the cache's cell
            for down, ahead, share in NEIGHBORS[dither]:
                values[y + 2 + down, x + 2 + ahead * heading] += (
                    value - 255.0 * result[y, x]
                ) * share


@pytest.mark.parametrize(("dither", "pattern"), [("bayer", bayer), ("blue-noise", blue_noise)])
def test_ordered_dithering_between_two_colors_is_thresholding(dither, pattern):
    grey, thresholds = noise(64, 64) // 2 + 64, np.tile(pattern(), (4, 4))[:64, :64]
    assert_array_equal(black_and_white(grey, dither=dither), thresholds >= 1 - grey / 255)


@pytest.mark.parametrize("dither", ["floyd-steinberg", "bayer", "blue-noise"])
@pytest.mark.parametrize(("linear", "white"), [(False, 0.502), (True, 0.216)])
def test_flat_grey_keeps_its_brightness(dither, linear, white):
    result = black_and_white(np.full((128, 128), 128, np.uint8), dither=dither, linear=linear)
    assert result.mean() == pytest.approx(white, abs=0.006)


@pytest.mark.parametrize("dither", DITHERS)
def test_dithering_is_truer_from_afar_and_nothing_at_strength_zero(dither):
    image = small_photo()

    def blurred_error(**options):
        error = imgcluster.quantize(image, 8, **options).to_array() - image.astype(float)
        return np.square(gaussian_filter(error, (2, 2, 0))).mean()

    assert blurred_error(dither=dither) < 0.9 * blurred_error()
    assert blurred_error(dither=dither, dither_strength=0) == blurred_error()


@pytest.mark.parametrize("dither", DITHERS)
def test_exact_matches_stay_exact(dither):
    grey = noise(40, 40)
    grey[::3, ::2], grey[1::3, ::2] = 0, 255
    result = black_and_white(grey, dither=dither)
    assert not result[::3, ::2].any()
    assert result[1::3, ::2].all()


@pytest.mark.parametrize("dither", NEIGHBORS)
@pytest.mark.parametrize("axis", [0, 1])
def test_no_error_crosses_a_clear_line(dither, axis):
    images = np.stack([noise(21, 21, 4, seed=seed) for seed in (0, 1)])
    images[..., 3] = 255
    images[:, 10], images[1, 11:] = 0, images[0, 11:]
    first, second = (
        black_and_white(np.swapaxes(image, 0, axis), dither=dither) for image in images
    )
    assert_array_equal(np.swapaxes(first, 0, axis)[11:], np.swapaxes(second, 0, axis)[11:])
