"""Pictures of any size, on which no constant was tuned."""

import numpy as np
from PIL import Image, ImageDraw


def picture(kind, size, photo):
    """Return a photo, rgba, screenshot, flat or noise image of this width and height."""
    rng, (width, height) = np.random.default_rng(1), size
    if kind == "noise":
        return rng.integers(256, size=(height, width, 3), dtype=np.uint8)
    if kind in ("photo", "rgba"):
        tile = Image.fromarray(photo).resize(np.minimum(size, photo.shape[1::-1]).tolist())
        margins = [(0, height - tile.height), (0, width - tile.width), (0, 0)]
        pixels = np.pad(np.asarray(tile), margins, "symmetric")
        if kind == "photo":
            return pixels
        y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
        return np.dstack([pixels, np.clip((1.1 - np.hypot(x, y)) * 1500, 0, 255).astype(np.uint8)])
    image = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(image)
    for number in range(40):
        corners = np.sort(rng.integers(size, size=(2, 2)), axis=0).ravel().tolist()
        shape = draw.ellipse if kind == "flat" and number % 2 else draw.rectangle
        shape(corners, tuple(rng.integers(120, 256, 3).tolist()))
    for y in range(0, height, 22) if kind == "screenshot" else ():
        words = "".join(rng.choice(list("etaoin shrdlu "), width // 12))
        draw.text((8, y), words, "black", font_size=14)
    return np.asarray(image)


def strokes(pixels):
    """Return marks of two classes: the dark and the bright stretches of a few lines."""
    gray = pixels.reshape(*pixels.shape[:2], -1)[..., 0]
    marks = np.zeros(gray.shape, np.uint8)
    for y in np.linspace(0, len(gray) - 1, 6, dtype=int)[1:-1]:
        marks[y : y + 2] = 1 + (gray[y : y + 2] > gray[y].mean())
    return marks


def cube(size, bands):
    """Return (h, w, bands) uint16: fields of five materials, each with a spectrum, under noise."""
    rng, (width, height) = np.random.default_rng(1), size
    spectra = np.uint16(3000 + rng.normal(0, 60, (5, bands)).cumsum(1).clip(-2500, 2500))
    fields = rng.integers(5, size=(-(-height // 32), -(-width // 32))).repeat(32, 0).repeat(32, 1)
    pixels = spectra[fields[:height, :width]]
    pixels += rng.integers(200, size=pixels.shape, dtype=np.uint16)
    return pixels


def dots(size, pitch=12):
    """Return a grid of bright discs of random sizes."""
    across, down = (length // pitch for length in size)
    radii = np.random.default_rng(0).uniform(1.5, pitch / 2 - 1, (down, 1, across, 1))
    offsets = np.arange(pitch) - (pitch - 1) / 2
    is_inside = np.hypot(offsets[:, None, None], offsets) < radii
    return np.where(is_inside, np.uint8(200), np.uint8(40)).reshape(down * pitch, -1)
