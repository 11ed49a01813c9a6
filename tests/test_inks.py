import numpy as np
import pytest
from drawings import BLUE, DOT, GOLD, GREEN, LOGO, RED, WHITE, as_jpeg, drawn, with_blur_behind
from PIL import Image
from skimage import data

import imgcluster
from imgcluster.features.coverage import NO_INK, bands, premultiplied, unmix
from imgcluster.features.inks import EXACT
from imgcluster.kernels import roughness

INKS = {WHITE, RED, BLUE, GOLD}


def inks_of(images, k=None, **options):
    return set(imgcluster.extract_palette(images, k, **options).hex)


def test_artwork_gives_exactly_its_inks_down_to_a_small_dot():
    assert inks_of(drawn([*LOGO, DOT]), 16) == INKS | {GREEN}


def test_transparency_is_no_ink():
    assert inks_of(drawn(LOGO, None)) == INKS - {WHITE}


def test_an_ink_that_is_only_a_hairline_is_found():
    assert inks_of(drawn([*LOGO, ("line", (4, 97, 116, 93), GREEN, 1.5)])) == INKS | {GREEN}


def test_a_tint_is_an_ink_though_it_looks_like_antialiasing():
    shapes = [("ellipse", (5, 5, 60, 60), "#000000"), ("ellipse", (70, 9, 78, 17), "#808080")]
    shapes.append(("ellipse", (60, 60, 100, 95), "#f8f8f8"))
    assert inks_of(drawn(shapes)) == {WHITE, "#000000", "#808080", "#f8f8f8"}


@pytest.mark.parametrize(
    ("color", "offset", "background"),
    [("black", 4, WHITE), ("black", 3, None), (RED, 0, "#101018")],
)
def test_shadows_and_glows_are_not_inks(color, offset, background):
    expected = {RED, BLUE, GOLD, background} - {None}
    assert inks_of(with_blur_behind(color, offset, background)) == expected


@pytest.mark.parametrize("quality", [60, 75, 92])
def test_jpeg_noise_makes_no_ink(quality):
    large = drawn([(how, [3 * x for x in at], ink) for how, at, ink in LOGO], size=(360, 300))
    found = imgcluster.extract_palette(as_jpeg(large, quality)).colors.astype(int)
    true = imgcluster.extract_palette(large).colors
    assert len(found) == 4
    assert np.abs(found - true).max() <= 4


def test_pixel_art_keeps_its_single_pixels():
    pixels = np.full((24, 24, 3), 255, np.uint8)
    pixels[4:20, 4:20], pixels[5:19, 5:19] = (20, 10, 40), (200, 120, 30)
    pixels[8, 8], pixels[5, 9] = (0, 90, 200), (150, 60, 40)
    assert len(inks_of(pixels)) == 5


def test_fewer_colors_than_inks_are_still_inks():
    assert inks_of(drawn([*LOGO, DOT]), 4) == INKS


def test_a_folder_pools_its_inks_and_a_jpeg_yields_to_an_exact_copy(tmp_path):
    drawn(LOGO).save(tmp_path / "a.png")
    drawn([LOGO[0], DOT], None).save(tmp_path / "b.png")
    drawn([("ellipse", (10, 10, 110, 90), BLUE)]).convert("RGB").save(
        tmp_path / "c.jpg", quality=85
    )
    assert inks_of(tmp_path) == INKS | {GREEN}
    records = imgcluster.run("palette", [tmp_path], jobs=1)
    assert set(records[0].palette) == INKS | {GREEN}


def test_a_lock_counts_in_k_and_the_rest_stay_exact():
    assert inks_of(drawn(LOGO), lock=[RED, GREEN]) == INKS | {GREEN}
    assert inks_of(drawn([*LOGO, DOT]), 5, lock="#000000") == INKS | {"#000000"}


def test_the_edge_of_a_hidden_backdrop_makes_no_ink():
    assert inks_of(drawn(LOGO), ignore_background=True) == INKS - {WHITE}
    mask = np.asarray(drawn(LOGO, None))[..., 3] > 0
    assert inks_of(drawn(LOGO, "#202830"), mask=mask) == INKS - {WHITE}


def test_a_photo_keeps_its_fitted_palette():
    rng = np.random.default_rng(0)
    photo = Image.fromarray(rng.integers(60, 160, (9, 9, 3), np.uint8)).resize((200, 200), 3)
    grainy = np.clip(np.asarray(photo) + rng.normal(0, 3, (200, 200, 3)), 0, 255).astype(np.uint8)
    for image in (photo, grainy):
        assert inks_of(image) == set(imgcluster.quantize(image).palette.hex)


@pytest.mark.parametrize("photo", [data.astronaut, data.chelsea, data.coffee, data.rocket])
@pytest.mark.parametrize("colors", [64, 256])
def test_a_photo_saved_with_a_palette_is_still_a_photo(photo, colors):
    image = Image.fromarray(photo()).quantize(colors).convert("RGB")
    assert inks_of(image) == set(imgcluster.quantize(image).palette.hex)


def test_edges_rounded_to_web_safe_colors_make_no_ink():
    inks = ["#cc3300", "#003399", "#ffcc00"]
    shapes = [(how, at, ink) for (how, at, _), ink in zip(LOGO, inks, strict=True)]
    rounded = np.uint8(np.rint(np.asarray(drawn(shapes)) / 51) * 51)
    assert inks_of(rounded, 16) == {WHITE, *inks}


def test_a_logo_saved_with_a_palette_is_still_artwork():
    assert len(inks_of(drawn(LOGO).convert("RGB").quantize(256))) == 4


@pytest.mark.parametrize(
    "options", [{}, {"ignore_background": True}, {"mask": np.tri(100, 120) > 0}]
)
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_a_palette_taken_in_strips_is_the_same(monkeypatch, options, mode):
    image = drawn(LOGO, None if mode == "RGBA" else WHITE).convert(mode)
    whole = imgcluster.extract_palette(image, **options)
    monkeypatch.setattr("imgcluster.rasters.HELD_PIXELS", 1000)
    monkeypatch.setattr("imgcluster.parallel.CHUNK_PIXELS", 125)
    monkeypatch.setattr("imgcluster.pipeline.shares._COUNTED_PIXELS", 1000)
    in_strips = imgcluster.extract_palette(image, **options)
    assert (in_strips.hex, in_strips.shares.tolist()) == (whole.hex, whole.shares.tolist())


def test_quantize_still_gives_k_colors():
    assert len(imgcluster.quantize(drawn(LOGO), 8).palette) == 8


def test_roughness_is_the_largest_step_to_a_neighbor():
    straight = np.random.default_rng(1).integers(256, size=(7, 9, 4), dtype=np.uint8)
    pixels = premultiplied(straight)
    assert np.array_equal(pixels[..., :3], np.rint(straight[..., :3] * (straight[..., 3:] / 255)))
    rough, counts = np.zeros((7, 9), np.uint8), np.zeros(256, np.int64)
    roughness.measure(pixels, 0, np.zeros((2, 40), np.uint8), rough, counts)
    padded = np.pad(pixels.astype(int), ((1, 1), (1, 1), (0, 0)), "edge")
    beside = [padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]
    assert np.array_equal(rough, np.abs(np.array(beside) - pixels).max((0, 3)))
    assert np.array_equal(counts, np.bincount(rough.ravel(), minlength=256))


def test_unmixing_recovers_the_share_of_each_ink():
    inks = np.array([[250, 240, 10, 255], [10, 30, 200, 255], [130, 135, 105, 255]], np.uint8)
    shares = np.tile([0, 0, 0.5, 1, 1], (11, 1))
    shares[:, 2] = np.linspace(0, 1, 11)
    pixels = np.rint(inks[0] + shares[..., None] * (inks[1] - inks[0].astype(int))).astype(np.uint8)
    cores = np.tile(np.uint8([0, 0, NO_INK, 1, 1]), (11, 1))
    first, second, share = unmix(bands(pixels)[0], inks, cores, 3, EXACT).blends.transpose(2, 0, 1)
    found = (first == 1) * (1 - share / 255) + (second == 1) * share / 255
    assert np.abs(found - shares).max() < 0.01
