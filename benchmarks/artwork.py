"""Generated artwork whose inks and outlines are known. Drawing it needs rsvg-convert."""

import io
import re
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

_WORDS = ("Northwind", "Café & Bar", "QUARRY 47", "Fjord studio", "Makers' Guild")
_FONTS = ("DejaVu Sans", "Liberation Serif", "Liberation Sans")


class Logo(NamedTuple):
    svg: str
    inks: frozenset[str]  # hex, the background included


def drawn(svg: str, width: int, background: str | None = None) -> Image.Image:
    words = ["rsvg-convert", "-w", str(width), *(["-b", background] if background else [])]
    return Image.open(io.BytesIO(subprocess.check_output(words, input=svg.encode())))


def _inks(rng: np.random.Generator, count: int, background: str) -> list[str]:
    colors = [np.frombuffer(bytes.fromhex(background[1:]), np.uint8).astype(int)]
    while len(colors) <= count:
        color = rng.integers(0, 256, 3)
        if min(np.abs(color - other).max() for other in colors) > 60:
            colors.append(color)
    return ["#" + bytes(color.tolist()).hex() for color in colors[1:]]


def logo(seed: int, effect: str = "", background: str | None = "#ffffff") -> Logo:
    """Overlapping shapes, a word, a thin line and a small dot, on a square of 256.

    ``effect`` may be "shadow" or "glow".
    """
    rng = np.random.default_rng(seed)
    disc, box, star, word, line, dot = inks = _inks(rng, 6, background or "#ffffff")
    x, y, turn = rng.uniform(-8, 8, 3)
    radii = np.tile([42, rng.uniform(14, 28)], 5) * np.exp(1j * (np.arange(10) * np.pi / 5 + turn))
    points = " ".join(f"{180 + point.real:.2f},{110 + point.imag:.2f}" for point in radii)
    shapes = (
        f'<circle cx="{80 + x}" cy="{80 + y}" r="{rng.uniform(35, 55)}" fill="{disc}"/>'
        f'<rect x="{90 + y}" y="{40 + x}" width="80" height="60" rx="{rng.choice([0, 6, 18])}" '
        f'transform="rotate({rng.choice([0, 3 * turn])} 130 70)" fill="{box}"/>'
        f'<polygon points="{points}" fill="{star}"/>'
    )
    if effect:
        offset, color = (4, "#000") if effect == "shadow" else (0, disc)
        silhouette = re.sub("#[0-9a-f]{6}", color, shapes)
        shapes = (
            '<filter id="f" x="-1" y="-1" width="3" height="3" color-interpolation-filters="sRGB">'
            f'<feGaussianBlur stdDeviation="{rng.uniform(2.5, 7)}"/></filter><g filter="url(#f)" '
            f'opacity="{rng.uniform(0.3, 0.8)}" transform="translate({offset} {offset})">'
            f"{silhouette}</g>{shapes}"
        )
    ground = f'<rect width="256" height="256" fill="{background}"/>' if background else ""
    return Logo(
        '<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256" viewBox="0 0 256 256">'
        f'{ground}{shapes}<text x="16" y="205" font-size="{rng.uniform(22, 32)}" fill="{word}" '
        f'font-family="{rng.choice(_FONTS)}" font-weight="{rng.choice(["normal", "bold"])}">'
        f"{rng.choice(_WORDS).replace('&', '&amp;')}</text>"
        f'<path d="M16 232Q90 {215 + x} 200 {236 + y}" fill="none" stroke="{line}" '
        f'stroke-width="{rng.uniform(2, 3.5)}"/>'
        f'<circle cx="{228 + x}" cy="{30 + y}" r="3" fill="{dot}"/></svg>',
        frozenset([*inks, *filter(None, [background])]),
    )


def as_jpeg(image: Image.Image, quality: int) -> Image.Image:
    stream = io.BytesIO()
    image.convert("RGB").save(stream, "JPEG", quality=quality)
    return Image.open(stream)


def scanned(image: Image.Image, seed: int, darkest: float = 0.88) -> Image.Image:
    """Blur a picture, and put it on grainy, unevenly lit paper."""
    pixels = np.asarray(image.convert("RGB").filter(ImageFilter.GaussianBlur(0.9)), float)
    light = np.linspace(0.97, darkest, image.width)[:, None] * [1, 0.985, 0.94]
    grain = np.random.default_rng(seed).normal(0, 4, (*pixels.shape[:2], 1))
    return as_jpeg(Image.fromarray(np.clip(pixels * light + grain, 0, 255).astype(np.uint8)), 88)


def kinds(seed: int) -> Iterator[tuple[str, Logo, Image.Image]]:
    """Yield one logo in each of the states in which people have them."""
    plain, shadowed, glowing = logo(seed), logo(seed, "shadow"), logo(seed, "glow", "#101018")
    transparent, floating = logo(seed, "", None), logo(seed, "shadow", None)
    large = drawn(plain.svg, 768)
    yield "clean", plain, drawn(plain.svg, 256)
    yield "transparent", transparent, drawn(transparent.svg, 256)
    yield "shadow", shadowed, drawn(shadowed.svg, 384)
    yield "shadow, transparent", floating, drawn(floating.svg, 384)
    yield "glow", glowing, drawn(glowing.svg, 384)
    yield "reduced", plain, large.resize((320, 320), Image.Resampling.LANCZOS)
    yield "enlarged", plain, drawn(plain.svg, 256).resize((640, 640), Image.Resampling.BICUBIC)
    yield "JPEG 90", plain, as_jpeg(drawn(plain.svg, 512), 90)
    yield "JPEG 60", plain, as_jpeg(drawn(plain.svg, 512), 60)
    yield "scan", plain, scanned(large, seed)
