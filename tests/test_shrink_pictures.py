"""What `shrink` promises of one picture."""

import io
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from drawn import BACKGROUND, PANELS, glow, screenshot, soft_shadow, worst_band
from numpy.testing import assert_array_equal
from pictures import noise, photo_pixels, shown, small_photo, write
from PIL import Image
from tagged import GEO_TAGS, opened

import imgcluster

P3 = imagecodecs.cms_profile(
    "rgb",
    whitepoint=(0.3127, 0.3290, 1.0),
    primaries=(0.680, 0.320, 1.0, 0.265, 0.690, 1.0, 0.150, 0.060, 1.0),
    gamma=2.2,
)


def crop():
    return photo_pixels()[100:260, 150:390].copy()


def error(original, result):
    return np.square(result.to_array().astype(float) - original).mean()


def test_a_photo_takes_far_fewer_bytes_than_a_dithered_palette():
    result = imgcluster.shrink(crop())
    imgcluster.save(imgcluster.quantize(crop(), 256, dither="floyd-steinberg"), "plain.png")
    assert result.quality >= 80
    assert len(result.data) < 0.75 * Path("plain.png").stat().st_size
    assert error(crop(), result) < 30


def test_quality_is_a_floor_and_costs_bytes():
    floors = (0, 50, 70, 85, 96)
    results = [imgcluster.shrink(crop(), quality=floor) for floor in floors]
    assert all(result.quality >= floor for result, floor in zip(results, floors, strict=True))
    sizes = [len(result.data) for result in results]
    assert sizes == sorted(set(sizes))
    assert opened(results[-1].data).mode == "RGB"


def test_a_large_picture_meets_its_floor_though_the_search_sees_a_sample():
    pixels = np.tile(glow(200), (3, 3, 1))
    pixels[571:583, 571:583] = 250, 30, 30
    result = imgcluster.shrink(pixels, quality=85, jobs=1)
    assert result.quality >= 85
    assert np.abs(result.to_array()[576, 576].astype(int) - (250, 30, 30)).max() < 12
    assert imgcluster.shrink(pixels, quality=85, jobs=3).data == result.data


@pytest.mark.parametrize("pixels", [crop(), screenshot(), soft_shadow(), noise(9, 7, 2)])
def test_quality_100_is_lossless(pixels):
    source = write("in.png", pixels, compress_level=0)
    result = imgcluster.shrink(source, quality=100)
    assert_array_equal(np.asarray(result.to_image().convert("RGBA")), shown(source, "RGBA"))


@pytest.mark.parametrize("quality", [None, 40])
def test_flat_colors_stay_exact(quality):
    pixels = screenshot()
    result = imgcluster.shrink(pixels, quality=quality)
    assert result.quality < 100
    for color in (BACKGROUND, *PANELS):
        is_flat = (pixels == color).all(2)
        assert (result.to_array()[is_flat] == color).all()


def test_a_glow_and_a_shadow_get_no_bands():
    assert worst_band(glow(), imgcluster.shrink(glow()).to_array()) < 3
    pixels = soft_shadow()
    assert worst_band(pixels[..., 3], imgcluster.shrink(pixels).to_array()[..., 3]) < 4


@pytest.mark.parametrize("options", [{}, {"quality": 30}, {"quality": 97}, {"max_bytes": 1500}])
def test_transparent_and_opaque_stay_so_and_hidden_color_goes(options):
    pixels = soft_shadow()
    result = imgcluster.shrink(pixels, **options).to_array()
    assert not result[pixels[..., 3] == 0].any()
    assert (result[pixels[..., 3] == 255, 3] == 255).all()
    pixels[pixels[..., 3] == 0] = 0
    assert_array_equal(imgcluster.shrink(pixels, **options).to_array(), result)


def test_a_byte_limit_is_never_refused_where_a_lower_one_is_met():
    def is_met(limit):
        try:
            return len(imgcluster.shrink(soft_shadow(), max_bytes=limit).data) <= limit
        except imgcluster.OutputError:
            return False

    outcomes = [is_met(limit) for limit in range(1000, 1800, 100)]
    assert outcomes == sorted(outcomes)
    assert outcomes[-1]


@pytest.mark.parametrize("seed", range(24))
def test_any_small_picture_keeps_its_shape_its_alpha_and_its_floor(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.choice([1, 2, 3, 5, 17, 40], 2)
    pixels = noise(height, width, 4, seed=seed) // rng.choice([1, 40, 200]).astype(np.uint8)
    pixels[..., 3] = rng.choice(
        [[0], [255], [0, 255], [0, 9, 255], [77]][seed % 5], (height, width)
    )
    floor = int(rng.integers(100))
    result = imgcluster.shrink(pixels, quality=floor)
    alpha = np.asarray(result.to_image().convert("RGBA"))[..., 3]
    assert_array_equal(alpha[pixels[..., 3] % 255 == 0], pixels[pixels[..., 3] % 255 == 0, 3])
    assert result.kept or result.quality >= floor


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "gif", "tif"])
def test_max_bytes_gives_the_best_that_fits(suffix):
    source = write(f"in.{suffix}", crop(), quality=98, lossless=True)
    small, large = (imgcluster.shrink(source, max_bytes=limit) for limit in ("7k", 12000))
    assert 5600 < len(small.data) <= 7000 < 10000 < len(large.data) <= 12000
    assert error(crop(), large) < error(crop(), small)
    assert opened(small.data).format == Image.open(source).format
    with pytest.raises(imgcluster.OutputError, match="--max-bytes"):
        imgcluster.shrink(source, max_bytes=40)


def test_max_bytes_prefers_the_exact_picture_and_holds_to_a_floor():
    assert_array_equal(imgcluster.shrink(crop(), max_bytes="1M").to_array(), crop())
    with pytest.raises(imgcluster.OutputError, match="lower --quality"):
        imgcluster.shrink(crop(), max_bytes=4000, quality=85)


def test_a_jpeg_is_encoded_again_only_when_asked():
    source = write("in.jpg", crop(), quality=99)
    assert imgcluster.shrink(source).data == source.read_bytes()
    assert imgcluster.shrink(source, quality=100).kept
    assert len(imgcluster.shrink(source, quality=75).data) < source.stat().st_size / 2


@pytest.mark.parametrize("suffix", ["png", "gif", "tif"])
def test_an_indexed_still_keeps_its_indices_unless_a_quality_is_given(suffix):
    image = Image.fromarray(crop()).quantize(200)
    image.save(source := Path(f"in.{suffix}"), compress_level=0, optimize=False)
    result = imgcluster.shrink(source)
    assert_array_equal(result.to_image(), image)
    assert result.to_image().getpalette()[:600] == image.getpalette()[:600]
    assert len(imgcluster.shrink(source, quality=60).data) < 0.7 * len(result.data)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_few_greys_keep_their_values_and_channels(mode):
    labels = Image.fromarray(crop()[..., 0] // 8).convert(mode)
    labels.save("in.png", compress_level=0)
    result = imgcluster.shrink("in.png")
    assert len(result.data) < result.bytes_before / 2
    assert_array_equal(result.to_image(), labels)


@pytest.mark.parametrize("options", [{}, {"quality": 20}])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_measurement_data_keeps_its_values_and_its_place(dtype, options):
    values = crop()[..., 0].astype(dtype)
    tifffile.imwrite("in.tif", values, extratags=GEO_TAGS)
    result = imgcluster.shrink("in.tif", **options)
    assert len(result.data) < result.bytes_before
    with tifffile.TiffFile(io.BytesIO(result.data)) as tiff:
        assert_array_equal(tiff.asarray(), values, strict=True)
        assert tiff.pages.first.tags[33922].value[3] == 500000


def test_deep_grey_keeps_its_values_but_a_deep_photo_is_shrunk():
    heights = crop()[..., 0] * np.uint16(257) ^ noise(160, 240) // 16
    Path("grey.png").write_bytes(imagecodecs.png_encode(heights, level=0))
    assert_array_equal(imagecodecs.png_decode(imgcluster.shrink("grey.png").data), heights)
    assert imgcluster.shrink(crop() * np.uint16(257)).quality < 90


def test_wide_gamut_is_converted_only_where_that_does_not_show():
    vivid, dull = crop(), crop() // 2 + 64
    vivid[:40, :40] = 255, 0, 0
    result = imgcluster.shrink(write("vivid.png", vivid, icc_profile=P3, compress_level=0))
    assert_array_equal(result.to_array(), vivid)
    assert result.to_image().info["icc_profile"] == P3
    result = imgcluster.shrink(write("dull.png", dull, icc_profile=P3))
    assert "icc_profile" not in result.to_image().info
    assert error(imgcluster.quantize("dull.png", 4096).to_array(), result) < 20


@pytest.mark.parametrize("suffix", ["png", "webp"])
def test_an_animation_with_sensor_noise_does_not_shimmer(suffix):
    frames = np.clip(small_photo() + noise(6, *small_photo().shape) // 86 - np.int16(1), 0, 255)
    for number, frame in enumerate(frames):
        frame[:12, 12 * number : 12 * number + 12] = 20, 200, 40
    first, *rest = (Image.fromarray(frame.astype(np.uint8)) for frame in frames)
    settings = {"duration": [40, 50, 60, 70, 80, 90], "loop": 3, "lossless": True}
    first.save(f"in.{suffix}", save_all=True, append_images=rest, **settings)
    result = imgcluster.shrink(f"in.{suffix}")
    played = result.to_array()
    assert (played[1:, 20:] != played[:-1, 20:]).any(3).mean() < 0.02
    assert np.abs(played[:, :12].astype(int) - frames[:, :12]).mean((1, 2, 3)).max() < 6
    imgcluster.save(result, f"out.{suffix}")
    timings = [imgcluster.quantize(f"{name}.{suffix}").animation for name in ("in", "out")]
    assert timings[0] == timings[1]


def test_a_gif_with_a_table_for_each_frame_is_recompressed_exactly():
    first, *rest = (Image.fromarray(np.roll(small_photo(), turn, 2)) for turn in range(3))
    first.save("in.gif", save_all=True, append_images=rest, duration=50, interlace=True)
    result = imgcluster.shrink("in.gif", quality=100)
    exact = imgcluster.quantize("in.gif", 1024).to_array()
    assert_array_equal(result.to_array(), exact)


def test_save_refuses_a_name_of_another_format():
    with pytest.raises(imgcluster.OutputError, match="PNG"):
        imgcluster.save(imgcluster.shrink(small_photo()), "out.gif")
