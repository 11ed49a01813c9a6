"""Every format is read at full depth, is refused when cut off, and gets a true cause."""

import os
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noise, write
from PIL import Image

import imgcluster
from imgcluster.load import ImageFile, Reading, load

RGB = noise(13, 11, 3)


def read(data):
    return load(ImageFile("x", bytes(data)), Reading())


@pytest.mark.parametrize("white", [1, 15, 255, 1000, 4095, 65535])
@pytest.mark.parametrize(("kind", "channels"), [(2, 1), (3, 3), (5, 1), (6, 3)])
def test_pnm_keeps_its_depth_and_units(white, kind, channels):
    pixels = noise(5, 7, channels, dtype=np.uint32) % (white + 1)
    header = b"P%d\n# a comment\n7 5\n%d\n" % (kind, white)
    if kind < 4:
        raster = " ".join(map(str, pixels.flat)).encode() + b"\n"
    else:
        raster = pixels.astype(">u2" if white > 255 else "u1").tobytes()
    picture = read(header + raster)
    assert picture.value_range == (0, white)
    assert_array_equal(picture.pixels, pixels)
    for data, cause in [(header + raster[:-8], "cut off"), (2 * (header + raster), "2 images")]:
        with pytest.raises(imgcluster.InputError, match=cause):
            read(data)


def test_bitmaps_floats_and_windows_line_ends_in_pnm():
    ink = RGB[..., 0] > 99
    assert_array_equal(load(write("x.pbm", ink), Reading()).pixels[..., 0], 255 * ink)
    assert read(b"P1 3 1\n10 1").pixels.ravel().tolist() == [0, 255, 0]
    floats = np.float32(RGB / 255)
    assert_array_equal(load(write("x.pfm", floats[..., 0]), Reading()).pixels, floats[..., :1])
    assert_array_equal(
        read(b"PF\n11 13\n1.0\n" + floats[::-1].astype(">f4").tobytes()).pixels, floats
    )
    assert_array_equal(read(b"P6\r\n11 13\r\n255\r\n" + RGB.tobytes()).pixels, RGB)


def bmp(width, height, bits, raster, table=b"", compression=0, extra=b"", trailer=b""):
    fields = (40 + len(extra), width, height, 1, bits, compression, len(raster), len(table) // 4)
    header = struct.pack("<IiiHHII8xI4x", *fields) + extra + table
    return struct.pack("<2s8xI", b"BM", 14 + len(header)) + header + raster + trailer


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
@pytest.mark.parametrize("grays", [(0, 255), (0, 1)])
def test_a_bmp_with_a_gray_table_at_any_depth(bits, grays):
    indices = noise(3, 32) % 2
    raster = np.packbits(np.unpackbits(indices[..., None], axis=2)[..., -bits:]).tobytes()
    table = b"".join(bytes([gray] * 3 + [0]) for gray in grays)
    for height, rows in [(3, indices[::-1]), (-3, indices)]:
        assert_array_equal(
            read(bmp(32, height, bits, raster, table)).pixels[..., 0], np.take(grays, rows)
        )


@pytest.mark.parametrize("suffix", ["bmp", "gif"])
def test_a_table_of_gray_levels_is_one_band(suffix):
    picture = load(write(f"x.{suffix}", RGB[..., 0], optimize=False), Reading())
    assert_array_equal(picture.pixels, RGB[..., :1])


def test_our_own_black_and_white_bmp_reads_back():
    result = imgcluster.quantize(RGB, palette="black,white")
    imgcluster.save(result, "x.bmp")
    assert_array_equal(imgcluster.quantize("x.bmp", 2).to_array(), result.to_array())


@pytest.mark.parametrize(
    ("bits", "runs"),
    [
        (8, [2, 1, 0, 3, 2, 3, 2, 0, 0, 0, 0, 2, 3, 0, 2, 3, 0, 1]),
        (4, [2, 0x11, 0, 3, 0x23, 0x20, 0, 0, 0, 2, 3, 0, 2, 0x33, 0, 1]),
    ],
)
def test_bmp_run_lengths(bits, runs):
    data = bmp(5, 2, bits, bytes(runs), bytes(range(16)), compression=8 // bits)
    indices = load(ImageFile("x", data), Reading(keeps_indices=True)).indices
    assert indices.tolist() == [[0, 0, 0, 3, 3], [1, 1, 2, 3, 2]]
    with pytest.raises(imgcluster.InputError, match="cut off"):
        read(data[:-4])


@pytest.mark.parametrize(
    ("bits", "masks", "pixel", "expected"),
    [
        (16, (0xF800, 0x7E0, 0x1F, 0), 0xF810, [255, 0, 132]),
        (16, (0xF00, 0xF0, 0xF, 0xF000), 0x8F10, [255, 17, 0, 136]),
        (32, (0xFF, 0xFF00, 0xFF0000, 0xFF000000), 0x04030201, [1, 2, 3, 4]),
        (32, (0xFF0000, 0xFF00, 0xFF, 0xFF000000), 0x00030201, [3, 2, 1]),
        (32, (0x3FF00000, 0xFFC00, 0x3FF, 0), 1023 << 20 | 513, [1023, 0, 513]),
    ],
)
def test_bmp_bit_fields(bits, masks, pixel, expected):
    data = bmp(
        1, 1, bits, struct.pack("<I", pixel), compression=3, extra=struct.pack("<4I", *masks)
    )
    assert read(data).pixels.ravel().tolist() == expected


def test_a_bmp_profile_is_applied():
    profile = imagecodecs.cms_profile("linearrgb")
    extra = struct.pack("<16x4s52xII4x", b"DEBM", 128, len(profile))
    assert_allclose(read(bmp(1, 1, 24, b"777\0", extra=extra, trailer=profile)).pixels, 128, atol=1)


@pytest.mark.parametrize(
    ("depth", "pixel", "expected"),
    [(15, b"\0\xfc", [255, 0, 0]), (16, b"\0\xfc", [255, 0, 0]), (32, b"\1\2\3\0", [3, 2, 1])],
)
def test_tga_padding_is_not_alpha(depth, pixel, expected):
    assert (
        read(struct.pack("<2xB9xHHBB", 2, 1, 1, depth, 0) + pixel).pixels.ravel().tolist()
        == expected
    )


def test_jpeg_of_twelve_bits_or_lossless_keeps_its_depth():
    ramp = np.tile(np.arange(0, 4096, 64, np.uint16), (16, 1))
    picture = read(imagecodecs.jpeg8_encode(np.dstack([ramp] * 3), level=98, bitspersample=12))
    assert picture.value_range == (0, 4095)
    assert_allclose(picture.pixels[..., 1], ramp, atol=4)
    for pixels in (RGB, RGB[..., :1] * np.uint16(257)):
        bits = 8 * pixels.itemsize
        assert_array_equal(
            read(imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=bits)).pixels, pixels
        )


def test_heic_of_ten_bits_keeps_its_units():
    pixels = np.full((32, 32, 3), 700 << 6, np.uint16)
    pillow_heif.from_bytes("RGB;16", (32, 32), pixels.tobytes()).save("x.heic", quality=-1)
    picture = load("x.heic", Reading())
    assert picture.value_range == (0, 1023)
    assert_allclose(picture.pixels, 700, atol=1)


@pytest.mark.parametrize("suffix", ["jpg", "webp", "avif", "gif", "bmp", "tga", "png", "ppm"])
def test_pillows_pixel_limit_has_no_say(monkeypatch, suffix):
    """It would refuse a WebP or JPEG of 180 MP, which is within our own limit."""
    path = write(f"x.{suffix}", RGB)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert load(path, Reading()).size == (13, 11)
    with pytest.raises(imgcluster.InputError, match="11x13 is over the limit"):
        load(path, Reading(max_pixels=100))


def test_valid_files_that_are_not_read_get_their_true_cause():
    jpeg = write("x.jpg", RGB).read_bytes()
    for data, cause in [
        (jpeg.replace(b"\xff\xc0", b"\xff\xc5"), "hierarchical"),
        (imagecodecs.jpegls_encode(RGB), "JPEG-LS"),
        (bmp(11, 13, 0, jpeg, compression=4), "wraps a JPEG"),
        (bmp(1, 1, 64, bytes(8)), "64 bits"),
    ]:
        with pytest.raises(imgcluster.InputError, match=cause) as caught:
            read(data)
        assert "damaged" not in str(caught.value)


@pytest.mark.parametrize(
    ("suffix", "settings"),
    [
        *((suffix, {}) for suffix in ["jpg", "png", "webp", "avif", "gif", "bmp", "tga", "ppm"]),
        ("jpg", {"progressive": True}),
        ("tga", {"rle": True}),
        ("webp", {"lossless": True}),
        ("webp", {"save_all": True, "append_images": [Image.fromarray(RGB[::-1])]}),
        ("avif", {"save_all": True, "append_images": [Image.fromarray(RGB[::-1])]}),
    ],
)
def test_a_file_cut_anywhere_is_refused_or_has_lost_no_pixel(suffix, settings):
    data = write(f"x.{suffix}", RGB, **settings).read_bytes()
    whole = read(data).pixels
    for size in [*range(32, len(data), 7), *range(len(data) - 30, len(data))]:
        try:
            pixels = read(data[:size]).pixels
        except imgcluster.InputError as error:
            assert "cut off" in str(error)
        else:
            assert len(data) - size <= 26  # at most TGA's footer
            assert_array_equal(pixels, whole)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_an_npy_of_many_bands_streams_in_any_layout(monkeypatch, order, axis):
    monkeypatch.setattr("imgcluster.load.arrays.STRIP_SAMPLES", 20_000)
    pixels = noise(50, 60, 40).astype(">i2")
    np.save("x.npy", np.asarray(np.moveaxis(pixels, 2, axis), order=order))
    picture = load("x.npy", Reading(max_pixels=5000, may_stream=True, channel_axis=axis))
    assert picture.strip_rows < 50
    assert_array_equal(np.concatenate([strip for _, strip in picture.strips()]), pixels)
    assert_array_equal(load("x.npy", Reading(channel_axis=axis)).pixels, pixels)


def test_an_npy_that_shrinks_while_it_streams_is_an_error(monkeypatch):
    monkeypatch.setattr("imgcluster.load.arrays.STRIP_SAMPLES", 1000)
    np.save("x.npy", noise(200, 200))
    reading = Reading(max_pixels=5000, may_stream=True)
    pictures = [load("x.npy", reading), load(np.load("x.npy", mmap_mode="r"), reading)]
    os.truncate("x.npy", 5000)
    for picture in pictures:
        with pytest.raises(imgcluster.InputError, match="cut off"):
            list(picture.strips())
    with pytest.raises(imgcluster.InputError, match="cut off"):
        load(Path("x.npy"), reading)


@pytest.mark.parametrize(("pixels", "stray"), [(RGB / 255, -0.254), (RGB.astype(np.int64), 256)])
def test_one_stray_value_leaves_an_array_a_picture(pixels, stray):
    spoiled = pixels.copy()
    spoiled[0, 0, 0] = stray
    assert_array_equal(imgcluster.quantize(spoiled, 256).to_array()[1:], RGB[1:])
