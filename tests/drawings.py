"""Small artwork with known inks and outlines, and a plain reader of traces."""

import io
import re
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

WHITE, RED, BLUE, GOLD, GREEN = "#ffffff", "#e4002b", "#1d3fa8", "#f6b40e", "#00a550"
SVG = "{http://www.w3.org/2000/svg}"
FINE = 8


def drawn(shapes, background=WHITE, size=(120, 100)):
    """Anti-alias shapes, each a method of ImageDraw, its coordinates, a colour and perhaps more."""
    image = Image.new("RGBA", (FINE * size[0], FINE * size[1]), background or (0, 0, 0, 0))
    for method, places, color, *width in shapes:
        fine = [round(FINE * place) for place in places]
        if method in ("ellipse", "rectangle"):  # Pillow includes the far edge.
            fine[2:] = fine[2] - 1, fine[3] - 1
        more = {"width": round(FINE * width[0])} if width else {}
        getattr(ImageDraw.Draw(image), method)(fine, fill=color, **more)
    return image.convert("RGBa").reduce(FINE).convert("RGBA")


LOGO = [
    ("ellipse", (10.25, 12, 70.25, 72), RED),
    ("rectangle", (50.5, 30.25, 100, 60), BLUE),
    ("polygon", (40, 55, 90, 50, 72, 92), GOLD),
]
DOT = ("ellipse", (105.25, 8, 109.25, 12), GREEN)


def with_blur_behind(color, offset, background=WHITE):
    """Return the logo over its shadow, or with no offset its glow."""
    logo = drawn(LOGO, None)
    blur = Image.new("RGBA", logo.size, color)
    alpha = logo.getchannel("A").filter(ImageFilter.GaussianBlur(3)).point(lambda a: 0.6 * a)
    blur.putalpha(alpha)
    image = Image.new("RGBA", logo.size, background or (0, 0, 0, 0))
    image.alpha_composite(blur, (offset, offset))
    return Image.alpha_composite(image, logo)


def as_jpeg(image, quality):
    stream = io.BytesIO()
    image.convert("RGB").save(stream, "JPEG", quality=quality)
    return Image.open(stream)


def layers(svg):
    """Return each layer's fill and path data, bottom first."""
    paths = ElementTree.fromstring(svg).iter(f"{SVG}path")
    return [(path.get("fill"), path.get("d")) for path in paths]


def subpaths(data):
    """Return each subpath's segments, as lists of two or four complex points."""
    found, here = [], 0j
    for command, text in re.findall(r"([A-Za-z])([^A-Za-z]*)", data):
        numbers = [float(word) for word in re.findall(r"-?(?:\d*\.\d+|\d+)", text)]
        if command == "M":
            here = start = complex(*numbers)
            found.append([])
            continue
        pairs = [complex(*pair) for pair in zip(numbers[::2], numbers[1::2], strict=False)]
        moves = {
            "c": [pairs[i : i + 3] for i in range(0, len(pairs), 3)],
            "l": [[pair] for pair in pairs],
            "h": [[number] for number in numbers],
            "v": [[1j * number] for number in numbers],
            "H": [[number - here.real] for number in numbers],
            "z": [[start - here]] if abs(start - here) > 1e-6 else [],
        }[command]
        for move in moves:
            found[-1].append([here, *(here + step for step in move)])
            here += move[-1]
    return found


def points_along(segments):
    t, parts = np.linspace(0, 1, 24, endpoint=False), []
    for segment in segments:
        while len(segment) > 1:
            segment = [a + t * (b - a) for a, b in pairwise(segment)]
        parts.append(segment[0])
    return np.concatenate(parts)


def filled(data, size, scale):
    """Flag the centres of a finer grid's cells that a path covers, by the nonzero rule."""
    winding = np.zeros((scale * size[1], scale * size[0] + 1), int)
    for segments in subpaths(data):
        points = scale * points_along(segments) if segments else []
        for a, b in zip(points, np.roll(points, -1), strict=True):
            low, high = np.ceil(np.sort([a.imag, b.imag]) - 0.5).clip(0, len(winding))
            rows = np.arange(int(low), int(high))
            if len(rows):
                x = a.real + (rows + 0.5 - a.imag) * (b.real - a.real) / (b.imag - a.imag)
                columns = np.ceil(x - 0.5).clip(0, scale * size[0]).astype(int)
                winding[rows, columns] += 1 if b.imag > a.imag else -1
    return winding.cumsum(1)[:, :-1] != 0


def rendered(svg, size=(120, 100), scale=4):
    """Return the topmost fill at each cell, or "" where there is none."""
    fills = np.full((scale * size[1], scale * size[0]), "", "U7")
    for fill, data in layers(svg):
        fills[filled(data, size, scale)] = fill
    return fills
