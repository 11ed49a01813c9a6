"""Pictures of the kinds that a site holds."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

BACKGROUND, PANELS = (246, 247, 250), [(30, 90, 200), (31, 160, 90), (250, 250, 250), (210, 40, 60)]


def screenshot(width=360, height=220):
    """Smoothed text, flat panels and a soft shadow."""
    shadow = Image.new("L", (width, height))
    ImageDraw.Draw(shadow).rectangle((30, 140, 330, 190), fill=120)
    image = Image.new("RGB", (width, height), BACKGROUND)
    image.paste((0, 0, 40), mask=shadow.filter(ImageFilter.GaussianBlur(8)))
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(13)
    for number, color in enumerate(PANELS):
        left = 30 + 75 * number
        draw.rectangle((left, 130, left + 74, 180), fill=color)
        draw.text((left + 5, 134), "Button", font=font, fill=(255, 220, 90))
        draw.text((10, 8 + 24 * number), "The quick brown fox jumps over a dog", color, font)
    return np.asarray(image)


def falloff(side=256):
    return np.clip(1 - np.hypot(*(np.indices((side, side)) - side / 2)) / (side / 2), 0, 1)


def glow(side=256):
    return np.rint((10, 12, 24) + falloff(side)[..., None] * (70, 110, 190)).astype(np.uint8)


def soft_shadow(side=200):
    """An opaque card with a shadow that fades to transparent, over stray colour."""
    pixels = np.zeros((side, side, 4), np.uint8)
    pixels[..., 3] = np.rint(200 * falloff(side))
    pixels[pixels[..., 3] == 0, :3] = 255, 0, 255
    pixels[70:130, 70:130] = np.dstack([glow(60), np.full((60, 60), 255)])
    return pixels


def worst_band(original, result):
    """Return the largest error in levels that is left after averaging out any dithering."""
    errors = result.astype(float) - original
    height, width = (side // 4 for side in errors.shape[:2])
    return np.abs(
        errors[: 4 * height, : 4 * width].reshape(height, 4, width, 4, -1).mean((1, 3))
    ).max()
