import csv
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import ROOT, noise
from PIL.GimpPaletteFile import GimpPaletteFile

import imgcluster
from imgcluster.palettes import READ_SUFFIXES, decode_palette, encode_palette

NAMES = ("Brick red", "Grün 緑 🎨", "")
PALETTE = imgcluster.Palette(
    np.uint8([[200, 60, 40], [0, 170, 17], [255, 255, 255]]), np.array([0.5, 0.3, 0.2]), NAMES
)


def loaded(name, data):
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return imgcluster.load_palette(name)


@pytest.mark.parametrize("suffix", [*READ_SUFFIXES, ".png"])
def test_round_trip(suffix):
    every_level = imgcluster.Palette(np.arange(96 * 3).astype(np.uint8).reshape(96, 3))
    for palette in (every_level, PALETTE):
        imgcluster.save(palette, f"x{suffix}")
        found = imgcluster.load_palette(f"x{suffix}")
        assert_array_equal(found.colors, palette.colors)
    names = dict.fromkeys([".gpl", ".ase", ".aco", ".json", ".csv"], NAMES)
    names[".css"] = ("brick-red", "grün-緑", "")
    assert found.names == names.get(suffix, ("",) * 3)


def test_byte_layouts():
    one = imgcluster.Palette(np.uint8([[255, 0, 51]]), names=("A",))
    ase = "41534546 0001 0000 00000001 0001 00000018 0002 0041 0000"
    ase += "52474220 3f800000 00000000 3e4ccccd 0002"
    aco = "0001 0001 0000 ffff 0000 3333 0000 0002 0001 0000 ffff 0000 3333 0000 00000002 0041 0000"
    assert encode_palette(one, "x.ase") == bytes.fromhex(ase)
    assert encode_palette(one, "x.aco") == bytes.fromhex(aco)
    assert encode_palette(one, "x.act") == b"\xff\x00\x33" + bytes(765) + b"\x00\x01\xff\xff"
    assert encode_palette(one, "x.pal") == b"JASC-PAL\r\n0100\r\n1\r\n255 0 51\r\n"
    assert encode_palette(one, "x.txt").splitlines()[1:] == [b"FFFF0033"]
    assert encode_palette(one, "x.hex") == b"ff0033\n"
    assert encode_palette(one, "x.css") == b":root {\n  --color-a: #ff0033;\n}\n"
    assert encode_palette(one, "x.tailwind.css") == b"@theme {\n  --color-a: #ff0033;\n}\n"


def test_pillow_reads_our_gpl():
    imgcluster.save(PALETTE, "x.gpl")
    with Path("x.gpl").open("rb") as stream:
        assert GimpPaletteFile(stream).getpalette()[0][:9] == PALETTE.colors.tobytes()


def test_a_version_1_json_palette_opens_whole():
    palette = imgcluster.load_palette(ROOT / "tests" / "data" / "palette-v1.json")
    assert (palette.hex, palette.names) == (["#c83c28", "#00aa1180"], ("Brick red", ""))
    assert palette.shares.tolist() == [0.75, 0.25]


def test_adobe_colors_of_other_kinds():
    def block(model, *values):
        body = b"\0\0" + model + struct.pack(f">{len(values)}fH", *values, 2)
        return struct.pack(">HI", 1, len(body)) + body

    blocks = [
        b"\xc0\x02\0\0\0\0",
        block(b"Gray", 0.2),
        block(b"CMYK", 1, 0, 0, 0),
        block(b"LAB ", 0.5429, 80.81, 69.89),
    ]
    assert loaded("x.ase", b"ASEF\0\1\0\0\0\0\0\4" + b"".join(blocks)).hex == [
        "#333333",
        "#00ffff",
        "#ff0000",
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.hex", "\ufeff#C83C28\r\n\r\n  0a1 \r\n#FFF"),
        ("x.HEX", "; mine\n# a comment\n#c83c28, #00AA11, 0xffffff\n"),
        ("x.txt", "c83c28 Brick red\n00aa11\tgreen\n'#fff' ; paper\n"),
        ("x.txt", ";paint.net\nffC83C28\n#FF00aa11\nFFFFFFFF\n"),
        (
            "x.gpl",
            "\ufeff\ngimp palette\r\nname:\n\n#\n200 60 40 a\r\n0\t170\t17\r\n255,255,255\r\n",
        ),
        ("x.pal", "jasc-pal\n0100\n3\n\n200  60 40\n0 170 17\n255 255 255 \n\n"),
    ],
)
def test_text_as_people_type_it(name, text):
    assert loaded(name, text).hex == PALETTE.hex


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("x.hex", "c83c28\nc83c2\n", "line 2"),
        ("x.hex", "#c83c28, #c83g28\n", "line 1"),
        ("x.hex", "255 128 100\n", "decimal"),
        ("x.hex", "ff112233\nff445566\n", "wrong end"),
        ("x.hex", "\n", "no colours"),
        ("x.hex", "fff\n" * 5000, "more than 4096"),
        ("x.hex", "fff\n".encode("utf-16"), "UTF-8"),
        ("x.gpl", "GIMP Palette\n1 2 256\n", "line 2"),
        ("x.pal", "JASC-PAL\n0100\n2\n1 2 3\n", "announces 2"),
        ("x.pal", "RIFF....WAVE", "RIFF"),
        ("x.ase", bytes(200), "Aseprite"),
        ("x.json", '{"format": "imgcluster-palette", "version": 2}', "upgrade"),
        ("x.json", "[" * 100_000, "malformed"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_doubtful_file_names_the_cause(name, data, cause):
    with pytest.raises(imgcluster.InputError, match=f"{name}: .*{cause}"):
        loaded(name, data)


@pytest.mark.parametrize("suffix", READ_SUFFIXES)
def test_fuzzed_files_give_a_palette_or_one_line(suffix):
    rng, clean = np.random.default_rng(0), encode_palette(PALETTE, f"x{suffix}")
    for _ in range(1500):
        data = bytearray(clean)
        for place in rng.integers(len(data), size=rng.integers(1, 4)):
            filler = (
                rng.bytes(2)
                if rng.random() < 0.5
                else rng.choice(list(clean), 2).astype(np.uint8).tobytes()
            )
            data[place : place + rng.integers(4)] = filler[: rng.integers(3)]
        try:
            outcome = decode_palette(bytes(data), f"x{suffix}").hex[0]
        except imgcluster.InputError as error:
            outcome = str(error)
        assert len(outcome.splitlines()) == 1


def test_names_stay_text():
    names = (
        '</title><script>"&\x07',
        "=cmd|' /C calc'!A0",
        "a;} body{color:red",
        "a;} body{color:red",
    )
    palette = imgcluster.Palette(noise(4, 3), names=names)
    titles = ElementTree.fromstring(encode_palette(palette, "x.svg")).findall(".//{*}g/{*}title")
    assert [title.text for title in titles] == [name.replace("\x07", "\ufffd") for name in names]
    rows = list(csv.DictReader(encode_palette(palette, "x.csv").decode().splitlines()))
    assert rows[1]["name"] == "'" + names[1]
    style = encode_palette(palette, "x.css").decode()
    assert (
        style.count("{"),
        style.count(";"),
        len({line.split(":")[0] for line in style.splitlines()}),
    ) == (1, 4, 6)


@pytest.mark.parametrize(("suffix", "count"), [(".act", 257), (".txt", 97)])
def test_too_many_colors_for_a_format_are_refused(suffix, count):
    with pytest.raises(imgcluster.OutputError, match=str(count - 1)):
        imgcluster.save(imgcluster.Palette(noise(count, 3)), f"x{suffix}")
