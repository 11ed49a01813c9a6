"""The pixels that figures and pages show."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgcluster.color import linear_to_srgb, srgb_to_linear, take_rows
from imgcluster.options.table import Options
from imgcluster.pipeline.view import viewable
from imgcluster.pipeline.write.parts import Result
from imgcluster.results import Traced
from imgcluster.tiles import windows
from imgcluster.types import LazyRows, Picture

Pixels = NDArray[np.uint8]

_PIXELS_AT_ONCE = 1 << 20
_ICON_SIDE = 200  # A picture this small is enlarged, not reduced.
_LINEAR = srgb_to_linear(np.linspace(0, 1, 256)).astype(np.float32)


def shown_rows(picture: Picture) -> slice:
    """Return the rows of the one frame or plane that stands for a picture."""
    return picture.frames()[picture.stack.shown_plane if picture.stack else 0]


def as_shown(source: Picture | Result | Traced, options: Options) -> Picture:
    """Return one frame or plane as 8-bit RGB or RGBA. What is on disk stays there."""
    if isinstance(source, Picture):
        if source.animation or source.stack:
            plane = source.pixels[shown_rows(source)]
            source = replace(source, pixels=plane, strip_rows=None, stack=None, animation=None)
        return viewable(source, replace(options, mask=None))
    indices, colors = source.preview()
    shape = *indices.shape, colors.shape[1]
    rows = LazyRows(shape, colors.dtype, lambda rows: take_rows(colors, indices[rows]))
    return Picture(source.name, rows, shape[2] == 4, strip_rows=_PIXELS_AT_ONCE // shape[1] + 1)


def without_hidden_color(pixels: Pixels) -> Pixels:
    return np.where(pixels[..., 3:] > 0, pixels, 0) if pixels.shape[2] == 4 else pixels


def _planes(pixels: Pixels, is_linear: bool) -> list[Image.Image]:
    """Return images whose values can be averaged: each colour counts as much as it shows."""
    if not is_linear:
        image = Image.fromarray(pixels)
        return [image.convert("RGBa") if image.mode == "RGBA" else image]
    alpha = [pixels[..., 3] / np.float32(255)] if pixels.shape[2] == 4 else []
    light = [math.prod(alpha) * _LINEAR[pixels[..., band]] for band in range(3)]
    return [Image.fromarray(plane) for plane in light + alpha]


def _pixels(planes: list[Image.Image], is_linear: bool) -> Pixels:
    if not is_linear:
        return np.asarray(planes[0].convert(planes[0].mode.upper()))
    values = np.dstack([np.asarray(plane) for plane in planes])
    if len(planes) == 4:
        values[..., :3] /= np.maximum(values[..., 3:], 1e-9)
    values[..., :3] = linear_to_srgb(values[..., :3])
    return np.asarray(np.rint(255 * values.clip(0, 1)), np.uint8)


def is_reduced(shown: Picture, side: int, options: Options) -> bool:
    """A regular pattern is averaged away even if it fits, as a viewer's scaling beats with it."""
    return max(shown.size) > (min(side, _ICON_SIDE) if options.dither == "bayer" else side)


def reduced(shown: Picture, side: int, options: Options) -> Pixels:
    """Return a picture that is `as_shown` at most ``side`` long, with every pixel counted.

    Leaving pixels out would turn ordered dithering into false patterns and tones. Blocks whose
    side is a power of two are averaged first, which cancels a Bayer pattern instead of beating
    with it, and holds only a few rows at a time. Averages are taken in the light of the dithering.
    """
    height, width = shown.size
    ratio, is_linear = max(shown.size) / side, options.linear
    if not is_reduced(shown, side, options):
        return without_hidden_color(shown.pixels[:])
    block = 1 << max(1, math.floor(math.log2(ratio)))
    step = block * (_PIXELS_AT_ONCE // (block * width) + 1)
    planes: list[Image.Image] = []
    for window in windows((strip for _, strip in shown.strips()), height, step, 0):
        parts = _planes(window.pixels, is_linear)
        blocks = math.ceil(width / block), math.ceil(height / block)
        planes = planes or [Image.new(part.mode, blocks) for part in parts]
        for plane, part in zip(planes, parts, strict=True):
            plane.paste(part.reduce(block), (0, window.top // block))
    if block == 2 and options.dither == "bayer" and min(planes[0].size) > 1:
        # What is left of the pattern alternates, so a shift by half a pixel cancels it too.
        across, down = planes[0].size
        inner = 0.5, 0.5, across - 0.5, down - 0.5
        planes = [
            p.resize((across - 1, down - 1), Image.Resampling.BILINEAR, inner) for p in planes
        ]
    if ratio > block:
        size = max(1, round(width / ratio)), max(1, round(height / ratio))
        planes = [plane.resize(size, Image.Resampling.BICUBIC) for plane in planes]
    return without_hidden_color(_pixels(planes, is_linear))


def small_pixels(source: Picture | Result, side: int, options: Options) -> Pixels:
    """Return a picture or result as it looks, at most ``side`` long."""
    return reduced(as_shown(source, options), side, options)
