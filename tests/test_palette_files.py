import struct
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import noise
from PIL import Image

import imgcluster


def loaded(name, data):
    Path(name).write_bytes(data)
    return imgcluster.load_palette(name).colors


@pytest.mark.parametrize(
    "colors",
    [
        noise(256, 3),
        noise(64, 3),
        noise(16, 3) // 128 * 255,
        noise(16, 3) // 64 * 85,
        np.uint8([[255, 254, 0], [0, 0, 0]]),
        np.arange(256, dtype=np.uint8).repeat(3).reshape(-1, 3),
    ],
)
def test_raw_pal_is_rgb_bytes(colors):
    assert_array_equal(loaded("a.pal", colors.tobytes()), colors)


def test_six_bit_vga_pal_reaches_white():
    colors = loaded("a.pal", bytes([0, 21, 63]) * 256)
    assert_array_equal(colors, [[0, 85, 255]] * 256)


def test_riff_pal_is_read_without_its_flags():
    table = struct.pack("<HH", 0x300, 2) + bytes([1, 2, 3, 0, 250, 251, 252, 4])
    body = b"PAL odd \1\0\0\0x\0data" + struct.pack("<I", len(table)) + table
    whole = b"RIFF" + struct.pack("<I", len(body)) + body
    assert_array_equal(loaded("a.pal", whole), [[1, 2, 3], [250, 251, 252]])
    with pytest.raises(imgcluster.InputError, match="cut off"):
        loaded("a.pal", whole[:-2])


@pytest.mark.parametrize("padding", range(3))
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "latin-1"])
@pytest.mark.parametrize("text", ["JASC-PAL\n0100\n1\n1 2 3 café", "ff0000 café"])
def test_text_in_another_encoding_is_never_taken_for_a_raw_pal(text, encoding, padding):
    with pytest.raises(imgcluster.InputError, match="UTF-8"):
        loaded("a.pal", (text + " " * padding).encode(encoding))


def test_raw_pal_that_ends_within_a_color_is_refused():
    with pytest.raises(imgcluster.InputError, match="767 bytes"):
        loaded("a.pal", noise(767).tobytes())


@pytest.mark.parametrize("codes", [["ffffffff", "ffffff80"], ["0000ffff", "ff00ff40"]])
def test_our_own_paint_net_file_reads_back_whatever_its_alpha(codes):
    colors = np.uint8([[*bytes.fromhex(code)] for code in codes])
    imgcluster.save(imgcluster.Palette(colors), "a.txt")
    assert_array_equal(imgcluster.load_palette("a.txt").colors, colors)


def test_typed_white_at_two_opacities_is_read():
    assert_array_equal(loaded("a.hex", b"ffffffff\nffffff80\n")[:, 3], [255, 128])


def indexed(name, table, indices, **settings):
    image = Image.fromarray(np.uint8(indices))
    image.putpalette(np.uint8(table).tobytes())
    image.save(name, optimize=False, **settings)
    return name


def test_an_indexed_png_gives_its_table_in_order_with_unused_and_transparent_entries():
    table = [[255, 255, 255], [255, 0, 255], [9, 9, 9], [200, 0, 0], [0, 0, 0]]
    path = indexed("a.png", table, [[3, 0, 3]], transparency=1)
    expected = np.column_stack([table, [255, 0, 255, 255, 255]])
    assert_array_equal(imgcluster.load_palette(path).colors, expected)
    image = np.uint8([[[9, 9, 9, 255], [1, 2, 3, 0], [210, 0, 0, 255]]])
    assert_array_equal(imgcluster.quantize(image, palette=path).indices, [[2, 1, 3]])


@pytest.mark.parametrize("suffix", ["gif", "tif", "bmp"])
def test_the_padding_of_a_table_is_no_color(suffix):
    table = [[255, 255, 255], [0, 0, 0], [9, 9, 9], [200, 0, 0], [0, 90, 0]]
    path = indexed(f"a.{suffix}", table, [[3, 0, 3]])
    assert_array_equal(imgcluster.load_palette(path).colors, table)


@pytest.mark.parametrize("k", [1, 3, 17, 256, 300])
@pytest.mark.parametrize("channels", [3, 4])
def test_our_own_swatches_read_back(k, channels):
    colors = noise(k, channels) | 1
    imgcluster.save(imgcluster.Palette(colors), "a.png")
    assert_array_equal(imgcluster.load_palette("a.png").colors, colors)
