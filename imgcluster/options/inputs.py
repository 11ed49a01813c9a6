"""Reading what options refer to: palettes, models and masks."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import OPAQUE, parse_color, with_alpha, without_needless_alpha
from imgcluster.errors import InputError, OptionError
from imgcluster.features.display import displayed, visible
from imgcluster.features.histograms import colors_in_order
from imgcluster.load import Reading, load, read_small_file
from imgcluster.models import Model
from imgcluster.types import MAX_COLORS, Palette, Picture

_MAX_FILE_BYTES = 1 << 24


def read_palette(path: str | os.PathLike[str]) -> Palette:
    from imgcluster.palettes import READ_SUFFIXES, WRITE_SUFFIXES, decode_palette

    suffix = Path(path).suffix.lower()
    if suffix in READ_SUFFIXES:
        return decode_palette(read_small_file(path, _MAX_FILE_BYTES), str(path))
    if suffix in WRITE_SUFFIXES and suffix != ".png":
        raise InputError(f"{path}: {suffix} is only written; give one of {' '.join(READ_SUFFIXES)}")
    picture = load(path, Reading(keeps_indices=True))
    if picture.color_table is not None and len(table := _own_table(picture)) <= MAX_COLORS:
        return Palette(without_needless_alpha(table))
    colors = colors_in_order(displayed(picture, None), MAX_COLORS) if picture.value_range else None
    if colors is None or not len(colors):
        raise InputError(
            f"{path}: not a swatch image of 1 to {MAX_COLORS} colours; make a palette from it "
            "with `imgcluster palette -o FILE.gpl`"
        )
    return Palette(without_needless_alpha(colors))


def _own_table(picture: Picture) -> NDArray[np.uint8]:
    """Return an indexed picture's table, less the unused black that pads it in all but PNG."""
    table = picture.color_table
    assert table is not None and picture.indices is not None
    if picture.format == "png":
        return table
    last_color = np.flatnonzero((table != OPAQUE).any(1)).max(initial=0)
    return table[: max(int(last_color), int(picture.indices.max())) + 1]


def read_model(path: str | os.PathLike[str]) -> Model:
    from imgcluster.model_file import decode_model

    return decode_model(read_small_file(path, 4 * _MAX_FILE_BYTES), str(path))


def as_colors(colors: Any) -> NDArray[np.uint8]:
    """Return one colour, a list of them or comma-separated text as (n, 4)."""
    if isinstance(colors, Palette):
        return with_alpha(colors.colors)
    if not hasattr(colors, "__getitem__"):
        raise OptionError(f"a {type(colors).__name__} is not a list of colours; give hex codes")
    if isinstance(colors, str) or (len(colors) and isinstance(colors[0], int | np.integer)):
        colors = [colors]
    parts = [
        part
        for color in colors
        for part in (re.findall(r"[^\s,;]+", color) if isinstance(color, str) else [color])
    ]
    if len(parts) > 2 and all(
        isinstance(part, str) and re.fullmatch(r"\d{1,3}", part) for part in parts
    ):
        raise OptionError(
            f"{','.join(parts)} could be decimal levels; write hex with #, like #e4002b"
        )
    return np.array([parse_color(part) for part in parts], np.uint8).reshape(-1, 4)


def as_palette(palette: Any) -> Palette:
    """Return a palette from a file or a list of colours."""
    is_file = isinstance(palette, str) and re.search(r"[./\\]", palette)
    if is_file or isinstance(palette, os.PathLike):
        palette = read_palette(palette)
    if isinstance(palette, Palette):
        colors, names = np.asarray(palette.colors), palette.names
        if colors.dtype != np.uint8 or colors.shape[1:] not in ((3,), (4,)):
            colors = as_colors(colors)
    else:
        colors, names = as_colors(palette), ()
    if not 1 <= len(colors) <= MAX_COLORS:
        raise OptionError(f"the palette has {len(colors)} colours; give 1 to {MAX_COLORS}")
    return Palette(without_needless_alpha(with_alpha(colors)), names=names)


def as_mask(mask: Any, max_pixels: int) -> NDArray[np.bool_]:
    """Return (h, w) flags: true where a mask image is visible and not black."""
    picture = load(mask, Reading(max_pixels))
    pixels = picture.pixels[:].reshape(-1, picture.pixels.shape[2])
    is_lit = np.zeros(len(pixels), bool)
    for band in pixels.T[: picture.bands]:
        is_lit |= band > 127 if picture.format == "jpeg" else band != 0  # JPEG's black is noisy.
    shown = visible(picture, pixels)
    if shown is not None:  # A black shape on a transparent ground marks that shape.
        is_lit = is_lit & shown if (is_lit & shown).any() else shown
    return is_lit.reshape(picture.size)
