"""Palettes read from stylesheets and spreadsheets."""

from pathlib import Path

import numpy as np
import pytest

import imgcluster

COLORS = np.uint8([[200, 60, 40, 255], [18, 52, 86, 128], [0, 0, 0, 0], [200, 60, 40, 255]])
PALETTE = imgcluster.Palette(COLORS, np.array([0.5, 0.25, 0, 0.25]), ("brick", "", "", "=a, b"))


def loaded(name, text):
    Path(name).write_text(text, "utf-8")
    return imgcluster.load_palette(name)


@pytest.mark.parametrize("name", ["p.csv", "p.css", "p.tailwind.css"])
def test_our_own_files_read_back(name):
    imgcluster.save(PALETTE, name)
    palette = imgcluster.load_palette(name)
    assert (palette.hex, palette.names[:3]) == (PALETTE.hex, PALETTE.names[:3])
    if name == "p.csv":
        assert (palette.names, list(palette.shares)) == (PALETTE.names, list(PALETTE.shares))


def test_a_stylesheets_custom_properties():
    palette = loaded(
        "site.css",
        """\ufeff@import "x.css"; /* --old: #111111; */
        :root { --gap: 4px; --Brand : #E4002B !important; --alias: var(--Brand); color: #222;
          --font: "a;b}", serif; --shadow: 0 0 2px #000; --sky: rgb(10 20 30 / 50%);
          --leaf: hsl(120, 100%, 25%); --color-red-500: oklch(63.7% 0.237 25.331); --ink: navy }
        a:hover { background: url(data:image/png;base64,AA==); --Brand: #e4002b }
        @media (prefers-color-scheme: dark) { :root { --ink: lab(100 0 0) } }""",
    )
    assert list(zip(palette.names, palette.hex, strict=True)) == [
        ("Brand", "#e4002b"),
        ("sky", "#0a141e80"),
        ("leaf", "#008000"),
        ("red-500", "#fb2c36"),
        ("ink", "#000080"),
        ("ink", "#ffffff"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffHex;Name;Share\r\n#C83C28;brick;0,75\r\n;;\r\n123456;sea;0,25\r\n",
        'Our colours,,\n\n"Name", "Hex code"\n"brick", "#c83c28"\n"sea", "#123456"',
        "Colour\tR\tG\tB\nbrick\t200\t60\t40\nsea\t18.0\t52.0\t86.0\n",
        "sep=;\nname;color\nbrick;#c83c28\nsea;#123456\n",
        "1,brick,#c83c28\n2,sea,#123456\n",
    ],
)
def test_tables_as_spreadsheets_save_them(text):
    palette = loaded("p.csv", text)
    assert (palette.hex, palette.names) == (["#c83c28", "#123456"], ("brick", "sea"))


def test_codes_side_by_side():
    assert loaded("p.csv", "c83c28,123456,ffffff").hex == ["#c83c28", "#123456", "#ffffff"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("p.css", "a { color: red }", "no custom property"),
        ("p.css", ":root {\n--a: #fff;\n--b: #12345; }", "line 3"),
        ("p.css", ":root {\n--a: #fff\n--b: #000; }", "line 2.*end it with ;"),
        ("p.css", ":root { --a: color(display-p3 1 0 0) }", "not an sRGB"),
        ("p.css", "a{" * 5000, "nests"),
        ("p.csv", "a,b\n1,2", "no column of colours"),
        ("p.csv", "hex\n#c83c28\n1.23E+06", "line 3"),
        ("p.csv", "hex,red,green,blue\n#c83c28,200,60,41", "line 2.*differ"),
        ("p.csv", "red,green,blue\n0.5,0.2,1", "0..255"),
        ("p.csv", "file,hex\na.png,#000\nb.png,#fff", "several files"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_ambiguous_is_refused_with_its_cause(name, text, cause):
    with pytest.raises(imgcluster.InputError, match=f"{name}: .*{cause}"):
        loaded(name, text)
