"""A palette for each input, of part of it, without its backdrop, and with accents."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from pictures import photo_pixels, small_photo, squared_distances, tree, write
from PIL import Image, ImageDraw
from skimage.color import rgb2lab

import imgcluster

BODY, LABEL, CAP = (200, 30, 40), (255, 255, 255), (230, 190, 40)
Y, X = np.mgrid[:300, :400]
BACKDROPS = {
    "white": np.full((300, 400), 255.0),
    "ramp": 245 - 0.25 * Y,
    "vignette": 240 - 0.001 * ((Y - 140) ** 2 + (X - 210) ** 2),
    "shadow": 250 * (1 - 0.45 * np.exp(-(((Y - 240) / 14) ** 2) - ((X - 215) / 85) ** 4)),
}


def product(backdrop, body=BODY, bottom=950, noise=0):
    layer = Image.new("RGBA", (1600, 1200))
    draw = ImageDraw.Draw(layer)
    draw.rounded_rectangle((550, 250, 1050, bottom), 80, body)
    draw.rectangle((650, 450, 950, 700), LABEL)
    draw.rectangle((700, 130, 900, 250), CAP)
    image = Image.fromarray(np.rint(backdrop).astype(np.uint8)).convert("RGBA")
    image.alpha_composite(layer.resize(image.size, Image.Resampling.BOX))
    grain = np.random.default_rng(0).normal(0, noise, (300, 400, 3))
    return np.clip(np.asarray(image)[..., :3] + grain, 0, 255).astype(np.uint8)


@pytest.mark.parametrize("backdrop", BACKDROPS)
@pytest.mark.parametrize(("body", "bottom"), [(BODY, 950), (BODY, 1300), ((110, 110, 110), 950)])
def test_a_products_colors_stay_and_its_backdrop_goes(backdrop, body, bottom):
    stream = io.BytesIO()
    Image.fromarray(product(BACKDROPS[backdrop], body, bottom, 2)).save(stream, "JPEG", quality=90)
    palette = imgcluster.extract_palette(Image.open(stream), 3, ignore_background=True)
    assert squared_distances([body, LABEL, CAP], palette.colors).diagonal().max() < 14**2
    assert palette.shares[0] > 0.6


def test_a_large_product_photo_and_a_cut_out_lose_only_their_backdrop():
    large = np.repeat(np.repeat(product(BACKDROPS["ramp"]), 4, 0), 4, 1)
    found = imgcluster.extract_palette(large, 3, ignore_background=True).colors
    assert squared_distances([BODY, LABEL, CAP], found).diagonal().max() < 16**2
    cut_out = np.pad(np.full((20, 20, 4), 255, np.uint8), [(9, 9), (9, 9), (0, 0)])
    assert imgcluster.extract_palette(cut_out, ignore_background=True).hex == ["#ffffff"]


def test_a_scene_has_no_backdrop_and_a_blank_picture_nothing_else(photo):
    plain = imgcluster.extract_palette(photo, 5)
    assert imgcluster.extract_palette(photo, 5, ignore_background=True).hex == plain.hex
    with pytest.raises(imgcluster.InputError, match="only its backdrop"):
        imgcluster.extract_palette(np.full((30, 30), 9, np.uint8), ignore_background=True)


@pytest.mark.parametrize("scale", [np.uint8(1), np.float32(7)], ids=["colours", "measurements"])
def test_only_the_masks_pixels_count(scale):
    image = np.repeat(np.uint8([[10, 10, 10, 90, 200, 250]]), 4, axis=0)[..., None] * scale
    mask = np.tile([0, 1, 1, 1, 0, 0], (4, 1)).astype(bool)
    palette = imgcluster.extract_palette(np.dstack([image] * 2)[..., : scale.itemsize], mask=mask)
    assert palette.shares.tolist() == pytest.approx([2 / 3, 1 / 3])
    with pytest.raises(imgcluster.InputError, match="black all over"):
        imgcluster.extract_palette(image[..., 0].astype(np.uint8), mask=mask & False)


@pytest.fixture
def palettes():
    write("in/a.png", small_photo())
    write("in/sub/=b.png", 255 - small_photo())
    return imgcluster.extract_palette("in", 3, each=True)


def test_each_input_gets_the_palette_that_it_gets_alone(cli, palettes):
    assert [palette.hex for palette in palettes] == [
        imgcluster.extract_palette(image, 3).hex for image in (small_photo(), 255 - small_photo())
    ]
    records = cli("palette", "in", "-k", 3, "--each", "--json").records
    assert [record["palette"] for record in records] == [palette.hex for palette in palettes]
    lines = cli("palette", "in", "-k", 3, "--each").out.splitlines()
    assert [line.split()[0] for line in lines[:4]] == [str(Path("in/a.png")), *palettes[0].hex]
    piped = cli("palette", "in", "-k", 3, "--each", "-o", "-").out.splitlines()
    assert [line.split()[:3] for line in piped] == [palette.hex for palette in palettes]
    assert sorted(tree(".")) == ["in/a.png", "in/sub/=b.png"]


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("-o out/", ["out/a-palette.gpl", "out/sub/=b-palette.gpl"]),
        ("-o out -o .css", ["out/a-palette.css", "out/sub/=b-palette.css"]),
        ("-o .ase", ["outputs/a-k3-palette.ase", "outputs/sub/=b-k3-palette.ase"]),
    ],
)
def test_each_palette_gets_a_file(cli, palettes, flags, names):
    assert cli("palette", "in", "-k", 3, "--each", *flags.split()).status == 0
    assert [name for name in tree(".") if not name.startswith("in/")] == names
    assert [imgcluster.load_palette(name).hex for name in names] == [one.hex for one in palettes]


def test_one_table_holds_all_palettes_and_no_other_file_does(cli, palettes):
    Path("in/broken.png").write_bytes(b"")
    assert cli("palette", "in", "-k", 3, "--each", "-o", "all.csv").status == 1
    rows = list(csv.DictReader(Path("all.csv").read_text().splitlines()))
    assert [row["file"] for row in rows] == ["a.png"] * 3 + ["sub/=b.png"] * 3
    assert [row["hex"] for row in rows] == palettes[0].hex + palettes[1].hex
    assert cli("palette", "in", "--each", "-o", "all.gpl").is_refusal(2, ".csv")
    assert cli("palette", "in/a.png", "-k", 3, "--each", "-o", "one.gpl").status == 0
    assert imgcluster.load_palette("one.gpl").hex == palettes[0].hex


def test_accents_keep_the_vivid_colors_of_the_plain_palette():
    image = photo_pixels().copy()
    for number, color in enumerate([(255, 0, 255), (0, 255, 0), (0, 60, 255), (0, 255, 255)]):
        image[:24, 30 * number : 30 * number + 24] = color
    plain, accented = (
        rgb2lab(imgcluster.extract_palette(image, 5, accents=accents).colors)
        for accents in (False, True)
    )
    distances = np.sqrt(squared_distances(plain, accented))
    is_vivid = np.hypot(*plain[:, 1:].T) > 50
    assert is_vivid.any()
    assert distances.min(1)[is_vivid].max() < 25
    assert distances.min(0).max() > 50
