"""Dithering colours that the palette cannot mix."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noise, small_photo

import imgcluster
from imgcluster.color import LUMA, srgb_to_linear

DITHERS = ["floyd-steinberg", "atkinson", "bayer", "blue-noise"]
SIX_INKS = "black,white,yellow,red,blue,green"
SEVEN_INKS = "black,white,lime,blue,red,yellow,#ff8000"
MEASURED_INKS = "#191e21,#e8e8e8,#efde44,#b21318,#2157ba,#125f20"
RED, GREEN, MAGENTA, CYAN, YELLOW = np.uint8(
    [[255, 0, 0], [0, 255, 0], [255, 0, 255], [0, 255, 255], [255, 255, 0]]
)


def dithered(color, palette, **options):
    return imgcluster.quantize(np.full((64, 64, 3), color, np.uint8), palette=palette, **options)


def brightness(colors, linear):
    shares = np.reshape(colors, (-1, 3)) / 255
    return (srgb_to_linear(shares) @ [0.2126, 0.7152, 0.0722] if linear else shares @ LUMA).mean()


@pytest.mark.parametrize("dither", DITHERS)
@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("palette", ["black,white", "#000,#555,#aaa,#fff", SIX_INKS, SEVEN_INKS])
def test_color_bars_keep_their_brightness(palette, dither, linear):
    tolerance = 0.1 if dither == "atkinson" else 0.04  # Atkinson's drops a quarter of the error.
    for color in (RED, GREEN, MAGENTA, CYAN):
        shown = dithered(color, palette, dither=dither, linear=linear).to_array()
        assert brightness(shown, linear) == pytest.approx(brightness(color, linear), abs=tolerance)


@pytest.mark.parametrize("space", ["oklab", "lab"])
def test_color_bars_keep_their_order_of_brightness_in_any_space(space):
    bars = (RED, MAGENTA, GREEN, CYAN, YELLOW)
    whites = [dithered(c, "black,white", dither="bayer", space=space).indices.mean() for c in bars]
    assert np.diff([0, *whites, 1]).min() > 0.01


@pytest.mark.parametrize("dither", DITHERS)
@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("palette", [SIX_INKS, SEVEN_INKS, MEASURED_INKS])
def test_greys_are_made_of_black_and_white(palette, dither, linear):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (32, 1))
    indices = imgcluster.quantize(ramp, palette=palette, dither=dither, linear=linear).indices
    assert (indices > 1).mean() <= (0.05 if palette == MEASURED_INKS else 0)


@pytest.mark.parametrize("dither", ["floyd-steinberg", "blue-noise"])
def test_colors_keep_their_hue(dither):
    red, green, blue = dithered(CYAN, SIX_INKS, dither=dither).to_array().mean((0, 1))
    assert min(green, blue) > red + 20
    assert (dithered(YELLOW, MEASURED_INKS, dither=dither).indices == 2).mean() > 0.8


@pytest.mark.parametrize("dither", ["floyd-steinberg", "bayer"])
def test_colors_that_the_inks_can_mix_are_mixed(dither):
    inks = dithered(RED, SIX_INKS).palette.colors
    for color in np.rint(np.random.default_rng(0).dirichlet(np.ones(6), 12) @ inks):
        assert_allclose(
            dithered(color, SIX_INKS, dither=dither).to_array().mean((0, 1)), color, atol=6
        )


def test_a_color_out_of_gamut_does_not_smear_into_the_next():
    image = np.full((64, 128, 3), 250, np.uint8)
    image[:, :64] = [0, 0, 200]
    indices = imgcluster.quantize(image, palette="black,white", dither="floyd-steinberg").indices
    assert indices[:, 65:70].mean() > 0.95


@pytest.mark.parametrize("dither", DITHERS)
def test_inks_and_transparency_stay_exact(dither):
    inks = dithered(RED, MEASURED_INKS).palette.colors
    image = np.dstack([noise(30, 30, 3), np.full((30, 30), 255, np.uint8)])
    image[::2, :6, :3], image[:, 20:, 3] = inks, 0
    indices = imgcluster.quantize(image, palette=MEASURED_INKS, dither=dither).indices
    assert (indices[::2, :6] == np.arange(6)).all()
    assert_array_equal(indices == 6, image[..., 3] == 0)


@pytest.mark.parametrize("dither", ["floyd-steinberg", "bayer"])
def test_the_result_is_the_same_on_any_number_of_threads(dither):
    image = np.tile(small_photo(), (4, 4, 1))
    one, many = (
        imgcluster.quantize(image, palette=SIX_INKS, dither=dither, jobs=n) for n in (1, 3)
    )
    assert_array_equal(one.indices, many.indices)
