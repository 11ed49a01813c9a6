"""GIF, PNG, WebP and AVIF look as they do in a browser. The expected colours are Chromium's."""

import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noise, write
from PIL import GifImagePlugin, Image, ImageOps

import imgcluster
from imgcluster.containers import PNG_SIGNATURE, png_chunk
from imgcluster.load import ImageFile, Reading, load

BLOCKS = noise(2, 3, 3).repeat(16, 0).repeat(16, 1)
INKS = {"r": (255, 0, 0, 255), "g": (0, 255, 0, 255), "b": (0, 0, 255, 255), ".": (0, 0, 0, 0)}


def read(data):
    return load(ImageFile("x", data), Reading())


def lettered(picture):
    """Spell a picture of one row a frame in the letters of INKS."""
    letters = {color: letter for letter, color in INKS.items()}
    rows = picture.pixels.tolist()
    pixels = [[(*pixel, 255)[:4] for pixel in row] for row in rows]
    return ["".join(letters[pixel] if pixel[3] else "." for pixel in row) for row in pixels]


def gif(*frames, width=4, repeats=None):
    """Return a GIF of one row, from frames of (letters, left, disposal)."""
    table = bytes(level for color in INKS.values() for level in color[:3])
    parts = [b"GIF89a", struct.pack("<HH3B", width, 1, 0x81, 1, 0), table]
    if repeats is not None:
        parts.append(b"!\xff\x0bNETSCAPE2.0\3\1" + struct.pack("<HB", repeats, 0))
    for letters, left, disposal in frames:
        image = Image.fromarray(np.uint8([[list(INKS).index(letter) for letter in letters]]))
        parts.append(b"!\xf9\4" + struct.pack("<BHBx", disposal << 2 | ("." in letters), 5, 3))
        parts += GifImagePlugin.getdata(image, (left, 0))
    return b"".join([*parts, b";"])


def apng(*frames, plays=0, has_poster=False):
    """Return an APNG of one row of four, from frames of (letters, left, disposal), blended over."""

    def rows(letters):
        return zlib.compress(b"\0" + b"".join(bytes(INKS[letter]) for letter in letters))

    parts = [PNG_SIGNATURE, png_chunk(b"IHDR", struct.pack(">II5B", 4, 1, 8, 6, 0, 0, 0))]
    parts.append(png_chunk(b"acTL", struct.pack(">II", len(frames), plays)))
    if has_poster:
        parts.append(png_chunk(b"IDAT", rows("bbbb")))
    numbers = iter(range(99))
    for letters, left, disposal in frames:
        number = next(numbers)
        control = struct.pack(">5I2H2B", number, len(letters), 1, left, 0, 1, 30, disposal, 1)
        parts.append(png_chunk(b"fcTL", control))
        if number or has_poster:
            parts.append(png_chunk(b"fdAT", next(numbers).to_bytes(4) + rows(letters)))
        else:
            parts.append(png_chunk(b"IDAT", rows(letters)))
    return b"".join([*parts, png_chunk(b"IEND")])


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([("rrrr", 0, 2), ("b", 1, 1)], ["rrrr", ".b.."]),
        ([("rr", 1, 1), ("b", 0, 1)], [".rr.", "brr."]),
        ([("rrrr", 0, 2), ("gg", 0, 0), ("b", 3, 0)], ["rrrr", "gg..", "gg.b"]),
        ([("rrrr", 0, 1), ("g.g", 0, 3), ("b", 3, 1)], ["rrrr", "grgr", "rrrb"]),
        ([("rrrr", 0, 1), ("g.g", 0, 4), ("b", 3, 1)], ["rrrr", "grgr", "rrrb"]),
        ([("rrrr", 0, 1), ("g.", 0, 2), ("b", 3, 1)], ["rrrr", "grrr", "..rb"]),
        ([("rrrr", 0, 3), ("b", 3, 1)], ["rrrr", "...b"]),
        ([("rrrr", 0, 1), ("ggg", 3, 1), ("b", 9, 1)], ["rrrr", "rrrg", "rrrg"]),
        ([("rr", 1, 0)], [".rr."]),
        ([("r.", 1, 0)], [".r.."]),
        ([("rrrrr", 1, 0)], [".rrrrr"]),
    ],
)
def test_gif_frames_are_composed_as_in_a_browser(frames, expected):
    assert lettered(read(gif(*frames))) == expected


@pytest.mark.parametrize(
    ("disposal", "last"), [(0, "grrb"), (1, "..rb"), (2, "rrrb")], ids=["keep", "erase", "restore"]
)
@pytest.mark.parametrize("has_poster", [False, True])
def test_apng_disposal_and_posters(disposal, last, has_poster):
    data = apng(("rrrr", 0, 0), ("g.", 0, disposal), ("b", 3, 0), has_poster=has_poster)
    assert lettered(read(data)) == ["rrrr", "grrr", last]


TWO_FRAMES = [("rrrr", 0, 0), ("g", 1, 0)]


@pytest.mark.parametrize("plays", [0, 1, 3])
def test_animations_keep_their_length_and_number_of_plays(plays):
    repeats = {0: 0, 1: None, 3: 2}[plays]
    frames = {"save_all": True, "append_images": [Image.fromarray(BLOCKS[::-1])], "duration": 50}
    avif = bytearray(write("x.avif", BLOCKS, **frames).read_bytes())
    if plays == 1:
        avif[avif.index(b"elst") + 7] = 0
    elif plays:
        struct.pack_into(">Q", avif, avif.index(b"tkhd") + 32, 100 * plays)
    for data, length in [
        (gif(*TWO_FRAMES, repeats=repeats), 100),
        (apng(*TWO_FRAMES, plays=plays), 2000 / 30),
        (write("x.webp", BLOCKS, loop=plays, **frames).read_bytes(), 100),
        (bytes(avif), 100),
    ]:
        animation = read(data).animation
        assert (animation.plays, sum(animation.durations)) == (plays, pytest.approx(length))


@pytest.mark.parametrize("kind", [b"acTL", b"fcTL", b"fdAT", b"IHDR"])
def test_an_apng_with_a_bad_checksum_is_refused(kind):
    data = bytearray(apng(*TWO_FRAMES))
    start = data.index(kind)
    data[start + 4 + int.from_bytes(data[start - 4 : start])] ^= 1
    with pytest.raises(imgcluster.InputError, match="checksum"):
        read(bytes(data))


@pytest.mark.parametrize("data", [gif(*TWO_FRAMES, ("b", 2, 0)), apng(*TWO_FRAMES)[:-12]])
def test_an_animation_cut_anywhere_is_refused(data):
    for size in range(8, len(data)):
        with pytest.raises(imgcluster.InputError, match="cut off"):
            read(data[:size])


def png(pixels, *chunks, late=b""):
    data = bytes(imagecodecs.png_encode(pixels))
    return data[:33] + b"".join(chunks) + data[33:-12] + late + data[-12:]


def gamma(value):
    return png_chunk(b"gAMA", struct.pack(">I", value))


def codes(*values):
    return png_chunk(b"cICP", bytes(values))


def gamut(green):
    return png_chunk(b"cHRM", struct.pack(">8I", 31270, 32900, 64000, 33000, *green, 15000, 6000))


LINEAR = png_chunk(b"iCCP", b"x\0\0" + zlib.compress(imagecodecs.cms_profile("linearrgb")))
STORED, BRIGHTENED = [55, 55, 55, 185, 71, 50], [128, 128, 128, 221, 144, 122]


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ([gamma(100000)], BRIGHTENED),
        ([gamma(55556)], [71, 71, 71, 197, 89, 65]),
        ([gamma(45455)], STORED),
        ([gamma(45000)], STORED),
        ([gamma(0)], STORED),
        ([gamma(45455), gamut((30000, 60000))], STORED),  # Chromium alone darkens this one.
        ([gamma(45455), gamut((21000, 71000))], [52, 52, 52, 213, 69, 45]),
        ([gamma(100000), gamut((0, 0))], BRIGHTENED),
        ([gamut((21000, 71000))], STORED),
        ([gamma(100000), png_chunk(b"sRGB", b"\0")], STORED),
        ([gamma(100000)[:-1] + b"?"], STORED),
        ([gamma(55556), LINEAR, png_chunk(b"sRGB", b"\0")], BRIGHTENED),
        ([gamma(100000), png_chunk(b"iCCP", b"x\0\0junk")], BRIGHTENED),
        ([codes(1, 8, 0, 1)], BRIGHTENED),
        ([codes(1, 1, 0, 1)], [44, 44, 44, 181, 61, 39]),
        ([codes(1, 7, 0, 1)], [73, 73, 73, 193, 88, 68]),
        ([codes(9, 13, 0, 1)], [55, 55, 55, 227, 27, 39]),
        ([LINEAR, codes(1, 13, 0, 1)], STORED),
        ([LINEAR, codes(2, 2, 0, 1)], BRIGHTENED),
    ],
)
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_png_color_chunks_count_in_their_order_of_precedence(chunks, expected, scale):
    pixels = np.uint8(STORED).reshape(1, 2, 3) * scale
    assert_allclose(read(png(pixels, *chunks)).pixels.ravel() / scale, expected, atol=1.5)


@pytest.mark.parametrize("chunk", [gamma(100000), codes(1, 8, 0, 1)])
def test_a_curve_applies_to_gray_but_not_to_alpha(chunk):
    assert read(png(np.uint8([[[55, 55]]]), chunk)).pixels.tolist() == [[[128, 55]]]


def test_a_png_opened_with_pillow_looks_the_same_before_and_after_loading():
    Path("x.png").write_bytes(png(np.uint8([[55]]), gamma(100000)))
    with Image.open("x.png") as image:
        assert load(image, Reading()).pixels.item() == 128
        image.load()
        assert load(image, Reading()).pixels.item() == 128


def exif_block(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags.tobytes()


XMP = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
HEX = b"\nexif\n%8d\n%s\n" % (len(exif_block(6)), exif_block(6).hex("\n", -18).encode())


@pytest.mark.parametrize(
    "chunk",
    [
        png_chunk(b"eXIf", exif_block(6)[6:]),
        png_chunk(b"eXIf", exif_block(6)),
        png_chunk(b"tEXt", b"Raw profile type exif\0" + HEX),
        png_chunk(b"zTXt", b"Raw profile type APP1\0\0" + zlib.compress(HEX)),
        png_chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + XMP),
        png_chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0en\0\0" + zlib.compress(XMP)),
    ],
)
def test_png_orientation_is_found_wherever_it_is_stored(chunk):
    for data in (png(BLOCKS, chunk), png(BLOCKS, late=chunk)):
        assert_array_equal(read(data).pixels, np.rot90(BLOCKS, -1))


@pytest.mark.parametrize("suffix", ["jpg", "webp"])
def test_xmp_orientation_counts_unless_exif_has_one(suffix):
    assert load(write(f"x.{suffix}", BLOCKS, xmp=XMP), Reading()).size == (48, 32)
    assert load(write(f"x.{suffix}", BLOCKS, xmp=XMP, exif=exif_block(1)), Reading()).size == (
        32,
        48,
    )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_avif_is_turned_as_its_boxes_say(orientation):
    path = write("x.avif", BLOCKS, exif=exif_block(orientation))
    with Image.open(path) as image:
        expected = np.asarray(ImageOps.exif_transpose(image))
    assert_allclose(load(path, Reading()).pixels, expected, atol=1)


@pytest.mark.parametrize("bits", [10, 12])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_avif_keeps_its_depth_and_units(bits, channels):
    pixels = noise(16, 24, channels, dtype=np.uint16) >> (16 - bits)
    picture = read(bytes(imagecodecs.avif_encode(pixels, level=100, bitspersample=bits, speed=10)))
    assert picture.value_range == (0, 2**bits - 1)
    assert_array_equal(picture.pixels[..., :3], pixels[..., :3])
    assert_allclose(picture.pixels[..., 3:] / 65535, pixels[..., 3:] / (2**bits - 1), atol=1e-4)


def test_deep_avif_is_converted_from_its_color_space():
    pixels = np.full((16, 16, 3), 55 * 1023 / 255, np.uint16)
    data = imagecodecs.avif_encode(pixels, level=100, bitspersample=10, transfer=8, speed=10)
    assert_allclose(imgcluster.quantize(ImageFile("x", bytes(data)), 2).to_array(), 128, atol=1)
