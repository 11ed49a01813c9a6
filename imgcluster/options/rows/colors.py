"""Shaping a palette, and dithering to it."""

import numpy as np
from numpy.typing import NDArray

from imgcluster.frozen import frozen
from imgcluster.options import kinds
from imgcluster.options.conflicts import (
    METHOD_HOLDS_NO_CENTER,
    WITH_MODEL,
    WITH_STANDARDIZE,
    WITH_WHOLE_PALETTE,
    WITHOUT_DITHER,
    WITHOUT_FIT,
)
from imgcluster.options.modes import PALETTE
from imgcluster.options.row import COLORS, FITS_PALETTE, MAIN, option


@frozen()
class ColorRows:
    dither: str | None = option(
        kinds.choice(("floyd-steinberg", "atkinson", "bayer", "blue-noise")),
        COLORS,
        "Mix entries to hide bands.",
        ("quantize",),
        default_text="none",
        conflicts=(WITH_STANDARDIZE,),
        word="",
    )
    # Full diffusion is needed to mix a given palette; with a fitted one it mostly adds grain.
    dither_strength: float = option(
        kinds.number("0..1", 0, 1),
        COLORS,
        "How much of the error is spread.",
        ("quantize",),
        default=0.7,
        default_text="0.7; 1 with --palette",
        conflicts=(WITHOUT_DITHER,),
        word="s",
    )
    linear: bool = option(
        kinds.FLAG,
        COLORS,
        "Dither in linear light, which keeps brightness true.",
        ("quantize",),
        conflicts=(WITHOUT_DITHER,),
        word="linear",
    )
    accents: bool = option(
        kinds.FLAG,
        COLORS,
        "Favour small, distinct colours.",
        FITS_PALETTE,
        modes=(PALETTE,),
        conflicts=(WITH_MODEL, WITH_WHOLE_PALETTE, WITH_STANDARDIZE),
        word="accents",
    )
    lock: NDArray[np.uint8] | None = option(
        kinds.COLORS,
        COLORS,
        "Keep this colour in the palette.",
        (*FITS_PALETTE, "trace"),
        modes=(PALETTE,),
        conflicts=(*WITHOUT_FIT, WITH_STANDARDIZE, METHOD_HOLDS_NO_CENTER),
        word="lock",
    )
    sort: str = option(
        kinds.choice(("share", "lightness", "hue")),
        MAIN,
        "The order of the colours.",
        ("palette",),
        default="share",
        word="",
    )
