"""Make the sample inputs in this folder: ``python samples/make.py``, with the test extra."""

import sys
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "benchmarks"))

import micrographs  # noqa: E402

SHAPE = (256, 384)
PIXELS_PER_MICRON = 4
STROKE_COLORS = ("#1f4fff", "#ff3030", "#ffe000")  # dark to bright, which is the labels' order
PAGE = """<!doctype html>
<meta charset="utf-8">
<title>Harbour Coffee</title>
<img src="logo.png" alt="Harbour Coffee">
<img src="banner.png" alt="A cup of espresso">
"""


def place(name: str) -> Path:
    path = HERE / name
    path.parent.mkdir(exist_ok=True)
    return path


def logo() -> Image.Image:
    """Return four inks, drawn large and reduced so that their edges are anti-aliased."""
    navy, orange, teal = "#14304f", "#f28c28", "#1b998b"
    large = Image.new("RGB", (4800, 3200), "white")
    draw = ImageDraw.Draw(large)
    draw.ellipse((1720, 280, 3080, 1640), orange)
    draw.polygon([(2480, 520), (2480, 1680), (3400, 1680)], navy)
    draw.polygon([(2340, 800), (2340, 1680), (1600, 1680)], navy)
    x = np.arange(1200, 3601)
    y = 1920 + 88 * np.sin((x - 1200) * np.pi / 300)
    draw.polygon([*zip(x, y - 72, strict=True), *zip(x[::-1], y[::-1] + 72, strict=True)], teal)
    draw.text((2400, 2600), "HARBOUR", navy, ImageFont.load_default(680), "mm", stroke_width=20)
    return large.reduce(16)


def write_site() -> None:
    photo = Image.open(HERE.parent / "images" / "photo.jpg")
    photo.resize(SHAPE[::-1], Image.Resampling.LANCZOS).save(place("site/banner.png"))
    logo().save(place("site/logo.png"))
    place("site/index.html").write_text(PAGE, "utf-8")


def write_scans() -> None:
    gain = micrographs.lighting(SHAPE, vignetting=0.25)
    for seed, name in enumerate(["first", "second"]):
        phases = micrographs.layout(SHAPE, seed, grain_scale=13, diameters=(8, 16))
        pixels, _ = micrographs.imaged(phases, (70, 125, 190), noise=12, gain=gain, seed=seed)
        tifffile.imwrite(
            place(f"scans/{name}.tif"),
            pixels,
            imagej=True,
            resolution=(PIXELS_PER_MICRON, PIXELS_PER_MICRON),
            metadata={"unit": "um"},
        )


def strokes(truth: np.ndarray) -> Image.Image:
    """Return a layer with a stroke across the widest part of each area."""
    layer = Image.new("RGBA", truth.shape[::-1])
    for label, color in enumerate(STROKE_COLORS):
        areas, count = ndimage.label(truth == label)
        for area in range(1, count + 1):
            depth = ndimage.distance_transform_edt(np.pad(areas == area, 1))[1:-1, 1:-1]
            y, x = np.unravel_index(depth.argmax(), depth.shape)
            turns = np.linspace(-1, 1, 40)
            reach = 0.7 * depth.max()
            points = zip(x + reach * turns, y + reach * np.sin(3 * turns) / 2, strict=True)
            ImageDraw.Draw(layer).line([*points], color, 7, "curve")
    return layer


def write_textures() -> None:
    for seed, name in [(1, "first"), (4, "second"), (2, "third")]:
        pixels, truth = micrographs.mosaic(SHAPE, seed, cells=5)
        Image.fromarray(pixels).save(place(f"textures/{name}.jpg"), quality=85)
        if name != "third":
            strokes(truth).save(place(f"strokes/{name}.png"))


if __name__ == "__main__":
    logo().save(place("logo.png"))
    write_site()
    write_scans()
    write_textures()
