"""A generated file of each kind comes out as a viewer shows it."""

import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import png
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noise, soft_disc, write
from PIL import Image, ImageOps, PngImagePlugin

import imgcluster
from imgcluster.color import srgb_to_linear, with_alpha
from imgcluster.containers import png_chunk

BLOCKS = noise(2, 3, 3).repeat(16, 0).repeat(16, 1)
GREY = BLOCKS[..., 0].copy()
DEEP = BLOCKS.astype(np.uint16) * 257
P3 = imagecodecs.cms_profile(
    "rgb",
    whitepoint=(0.3127, 0.3290, 1),
    primaries=(0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1),
    transferfunction=np.rint(srgb_to_linear(np.linspace(0, 1, 1024)) * 65535).astype(np.uint16),
)
RED_IN_P3 = np.full((16, 16, 3), (185, 71, 50), np.uint8)


def seen(image, **options):
    return imgcluster.quantize(image, 4096, **options).to_array().astype(int)


def exif(tags):
    block = Image.Exif()
    block.update(tags)
    return block


def write_heic(pixels, **settings):
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(
        "x.heic", quality=-1, chroma=444, **settings
    )
    return "x.heic"


@pytest.mark.parametrize(
    "format", ["PNG", "JPEG", "WEBP", "AVIF", "GIF", "TIFF", "BMP", "TGA", "PPM"]
)
def test_formats_are_recognised_by_content(format):
    assert (
        np.abs(seen(write("misnamed.dat", BLOCKS, format=format, quality=98)) - BLOCKS).mean() < 4
    )


def test_heic_and_its_color_codes():
    assert np.abs(seen(write_heic(BLOCKS)) - BLOCKS).mean() < 2
    codes = {"color_primaries": 12, "transfer_characteristics": 13, "save_nclx_profile": True}
    assert_allclose(seen(write_heic(RED_IN_P3, **codes))[0, 0], [200, 60, 40], atol=3)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
def test_orientation_is_applied_once(orientation, suffix):
    path = write(f"x.{suffix}", BLOCKS, exif=exif({274: orientation}), lossless=True)
    with Image.open(path) as image, Image.open(path) as unread:
        expected = np.asarray(ImageOps.exif_transpose(image))
        assert_array_equal(seen(path), expected)
        assert_array_equal(seen(unread), expected)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_profiles_are_converted_and_alpha_kept(mode):
    image = Image.fromarray(RED_IN_P3).convert(mode, palette=Image.Palette.ADAPTIVE)
    if mode == "RGBA":
        image.putalpha(99)
    pixel = seen(write("x.png", image, icc_profile=P3))[0, 0]
    assert_allclose(pixel, [200, 60, 40, 99][: 3 + (mode == "RGBA")], atol=1)


@pytest.mark.parametrize("pixels", [RED_IN_P3 * np.uint16(257), RED_IN_P3 / np.float32(255)])
def test_deep_profiles(pixels):
    tifffile.imwrite("x.tif", pixels, photometric="rgb", iccprofile=P3)
    assert_allclose(seen("x.tif")[0, 0], [200, 60, 40], atol=1)


def test_png_color_codes_grey_profiles_and_profiles_that_change_nothing():
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([12, 13, 0, 1]))
    assert_allclose(seen(write("x.png", RED_IN_P3, pnginfo=chunks))[0, 0], [200, 60, 40], atol=1)
    linear = imagecodecs.cms_profile("gray", gamma=1.0)
    assert_allclose(
        seen(write("x.png", np.full((2, 2), 55, np.uint8), icc_profile=linear)), 128, atol=1
    )
    for profile in (imagecodecs.cms_profile("srgb"), linear, P3[:200]):
        assert_array_equal(seen(write("x.png", BLOCKS, icc_profile=profile)), BLOCKS)


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_cmyk(suffix):
    path = write(f"x.{suffix}", Image.fromarray(BLOCKS).convert("CMYK"), quality=98)
    assert np.abs(seen(path) - BLOCKS).mean() < 2


@pytest.mark.parametrize(
    ("pixels", "settings"),
    [
        (DEEP, {"compression": "lzw", "predictor": True}),
        (BLOCKS, {"tile": (48, 32), "compression": "zlib"}),
        (BLOCKS, {"rowsperstrip": 5, "bigtiff": True, "byteorder": ">"}),
        (BLOCKS, {"rowsperstrip": 5, "compression": "packbits"}),
        (np.moveaxis(DEEP, 2, 0), {"planarconfig": "separate", "byteorder": ">"}),
        (np.moveaxis(DEEP, 2, 0), {"planarconfig": "separate", "compression": "zlib"}),
        (np.float32(BLOCKS / 255), {"byteorder": ">", "compression": "zlib"}),
        (np.float16(BLOCKS / 255), {}),
    ],
)
def test_tiff_layouts(pixels, settings):
    tifffile.imwrite("x.tif", pixels, photometric="rgb", **settings)
    assert_array_equal(seen("x.tif"), BLOCKS)


def test_tiff_inversion_premultiplied_alpha_palettes_and_few_bits():
    tifffile.imwrite("x.tif", ~DEEP[..., 0], photometric="miniswhite")
    assert_array_equal(seen("x.tif")[..., 0], GREY)
    tifffile.imwrite(
        "x.tif", np.full((2, 2, 4), (100, 50, 0, 128), np.uint8), extrasamples=["assocalpha"]
    )
    assert seen("x.tif")[0, 0].tolist() == [199, 100, 0, 128]
    assert_array_equal(seen(write("x.tif", Image.fromarray(BLOCKS).quantize(6))), BLOCKS)
    assert_array_equal(
        seen(write("x.tif", GREY > 99, compression="group4"))[..., 0], 255 * (GREY > 99)
    )


def test_a_thumbnail_or_gain_map_leaves_a_still_but_a_stack_is_refused():
    with tifffile.TiffWriter("x.tif") as tiff:
        tiff.write(BLOCKS, metadata=None)
        tiff.write(BLOCKS[::4, ::4], subfiletype=1, metadata=None)
    assert_array_equal(seen("x.tif"), BLOCKS)
    extra = {"save_all": True, "append_images": [Image.fromarray(BLOCKS[::-1])]}
    assert seen(write("x.jpg", BLOCKS, format="MPO", **extra)).shape == BLOCKS.shape
    with pytest.raises(imgcluster.InputError, match="2 pages"):
        seen(write("x.tif", BLOCKS, save_all=True, append_images=[Image.fromarray(GREY)]))


@pytest.mark.parametrize("depth", [1, 2, 4, 8, 16])
@pytest.mark.parametrize("interlace", [False, True])
def test_png_depths_with_a_color_key(depth, interlace):
    top = 2**depth - 1
    values = GREY.astype(int) * (top + 1) // 256
    writer = png.Writer(
        48, 32, greyscale=True, bitdepth=depth, interlace=interlace, transparent=int(values[0, 0])
    )
    with Path("x.png").open("wb") as stream:
        writer.write(stream, values.tolist())
    result, is_visible = seen("x.png"), values != values[0, 0]
    assert_array_equal(result[..., 3], 255 * is_visible)
    assert_array_equal(result[is_visible, 0], np.rint(values[is_visible] * 255 / top))


@pytest.mark.parametrize(
    "mode", ["1", "L", "LA", "P", "PA", "RGBA", "RGBa", "RGBX", "CMYK", "YCbCr", "HSV", "LAB"]
)
def test_pillow_modes(mode):
    image = (
        Image.fromarray(BLOCKS)
        .convert("P" if mode == "PA" else "RGBA" if mode == "RGBa" else "RGB")
        .convert(mode)
    )
    plain = image.convert("RGBA") if mode == "RGBa" else image
    assert_array_equal(seen(image), plain.convert("RGB"))


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (DEEP, {}),
        (DEEP.astype(">u2"), {}),
        (BLOCKS / 255, {}),
        (BLOCKS.astype(np.int64), {}),
        (BLOCKS.astype(np.float32), {"value_range": (0, 255)}),
        (BLOCKS / 127.5 - 1, {"value_range": (-1, 1)}),
        (np.asfortranarray(BLOCKS), {}),
        (BLOCKS.repeat(2, 1)[:, ::2], {}),
        (np.moveaxis(BLOCKS, 2, 0), {"channel_axis": 0}),
        (with_alpha(BLOCKS.reshape(-1, 3)).reshape(32, 48, 4) / 255, {}),
    ],
)
def test_arrays_of_any_layout_are_read_and_left_alone(array, options):
    array = array.view()
    array.flags.writeable = False
    assert_array_equal(seen(array, **options), BLOCKS)


def test_floats_that_stray_are_clipped_and_nan_is_transparent():
    result = seen(np.array([[-0.05, 1.1, np.nan]]))[0]
    assert result.tolist() == [[0, 0, 0, 255], [255] * 4, [0] * 4]


@pytest.mark.parametrize(
    ("array", "remedy"),
    [
        (np.moveaxis(BLOCKS, 2, 0), "channel_axis"),
        (BLOCKS.astype(float), "value_range"),
        (noise(9, 9, 4) * 9.0, "alpha=False"),
        (np.zeros((0, 4, 3)), "height, width"),
        (np.zeros((2, 9, 9, 3)), "height, width"),
        (np.zeros((4, 4), complex), "integers or floats"),
    ],
)
def test_an_ambiguous_array_says_how_to_resolve_it(array, remedy):
    with pytest.raises(imgcluster.InputError, match=remedy):
        seen(array)


def test_background_flattens():
    image = soft_disc()
    expected = np.array([255, 0, 0]) + (image[..., :3] - [255, 0, 0]) * (image[..., 3:] / 255)
    assert_allclose(seen(image, background="red"), expected, atol=0.51)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp", "gif", "bmp", "avif", "ppm"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5])
def test_a_cut_off_file_gives_one_line_and_no_output(cli, suffix, share):
    path = write(f"x.{suffix}", noise(64, 64, 3))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    assert cli("quantize", path).is_refusal(1, str(path))
    assert not Path("outputs").exists()


def test_the_pixel_limit_is_ours_and_comes_from_the_header(monkeypatch):
    data = write("x.png", BLOCKS).read_bytes()
    header = png_chunk(b"IHDR", struct.pack(">II", 10**5, 10**5) + data[24:29])
    Path("huge.png").write_bytes(data[:8] + header + data[33:])
    for path, options in [("huge.png", {}), ("x.png", {"max_pixels": 1000})]:
        with pytest.raises(imgcluster.InputError, match="--max-pixels"):
            seen(path, **options)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert seen(write("x.jpg", BLOCKS)).shape == BLOCKS.shape
    assert Image.MAX_IMAGE_PIXELS == 10


def test_apng_frames_are_blended_and_keep_their_depth():
    red, blue = Image.new("RGBA", (8, 8), "red"), Image.new("RGBA", (8, 8), (0, 0, 255, 128))
    path = write("x.png", red, save_all=True, append_images=[blue], blend=1)
    assert seen(path)[:, 0, 0].tolist() == [[255, 0, 0], [127, 0, 128]]
    path = write(
        "x.png", DEEP[..., 0], save_all=True, append_images=[Image.fromarray(DEEP[..., 1])]
    )
    assert_array_equal(seen(path)[..., 0], np.moveaxis(BLOCKS, 2, 0)[:2])


def test_a_pillow_animation_is_whole_until_it_is_touched():
    path = write("x.gif", BLOCKS, save_all=True, append_images=[Image.fromarray(BLOCKS[::-1])])
    with Image.open(path) as image:
        assert seen(image).shape == (2, *BLOCKS.shape)
        image.seek(1)
        assert_array_equal(seen(image), BLOCKS[::-1])
        image.paste(0, (0, 0, 48, 32))
    assert not seen(image).any()


def test_a_turned_grey_tiff_opened_with_pillow():
    with Image.open(write("x.tif", GREY, exif=exif({274: 6}))) as image:
        assert_array_equal(seen(image)[..., 0], np.rot90(GREY, -1))


def test_a_value_range_applies_to_alpha_too():
    image = soft_disc()
    for array, ends in [(image * np.uint16(16), (0, 4080)), (image / 127.5 - 1, (-1, 1))]:
        assert_array_equal(seen(array, value_range=ends), seen(image))


def test_a_fourth_band_of_counts_is_not_taken_for_alpha():
    counts = noise(8, 8, 4) * np.uint16(16)
    with pytest.raises(imgcluster.InputError, match="alpha=False"):
        seen(counts)
    tifffile.imwrite("x.tif", counts, photometric="rgb")
    assert imgcluster.segment("x.tif", 2, mode="color").centers.shape == (2, 4)


def test_masked_arrays_padding_and_harmless_damage():
    values = np.ma.masked_equal([[-9999.0, 0.25, 0.75]], -9999)
    assert imgcluster.segment(values, 2, mode="color").labels.tolist() == [[-1, 0, 1]]
    assert seen(values)[0, :, 3].tolist() == [0, 255, 255]
    assert_array_equal(seen(write("x.tif", Image.fromarray(BLOCKS).convert("RGBX"))), BLOCKS)
    data = write("x.png", BLOCKS).read_bytes()
    Path("x.png").write_bytes(
        data[:33] + png_chunk(b"iCCP", b"x\0\0junk") + png_chunk(b"pHYs") + data[33:]
    )
    assert_array_equal(seen("x.png"), BLOCKS)
