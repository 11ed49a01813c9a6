"""Which values, and which combinations of options, are refused."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

from imgcluster.color import SPACES
from imgcluster.errors import OptionError

OWN_METHODS = ("kmeans", "minibatch", "medians", "medoids", "fuzzy")
DENSITY_METHODS = ("dbscan", "optics")
CHOICES = {
    "space": SPACES,
    "mode": ("regions", "color", "spatial", "superpixels"),
    "method": (*OWN_METHODS, "gmm", "agnes", "spectral", *DENSITY_METHODS),
    "dither": ("floyd-steinberg", "atkinson", "bayer", "blue-noise"),
    "sort": ("share", "lightness", "hue"),
    "format": ("png", "gif", "webp", "tiff", "bmp", "jpeg", "svg"),
}
INITS = ("split", "k-means++", "farthest", "random")
CONNECTED_MODES = ("regions", "superpixels")

# The type, and the least and greatest value.
_RANGES: dict[str, tuple[type, float, float]] = {
    "max_pixels": (Integral, 1, math.inf),
    "channel_axis": (Integral, -3, 2),
    "restarts": (Integral, 1, 1000),
    "max_iter": (Integral, 1, 100_000),
    "seed": (Integral, 0, 2**32 - 1),
    "jobs": (Integral, 1, 1024),
    "min_region": (Integral, 1, math.inf),
    "max_bytes": (Integral, 1, math.inf),
    "max_k": (Integral, 2, 256),
    "tol": (Real, 0, math.inf),
    "fuzziness": (Real, 1.01, 10),
    "eps": (Real, 1e-30, math.inf),
    "min_share": (Real, 1e-9, 1),
    "dither_strength": (Real, 0, 1),
    "quality": (Real, 0, 100),
    "spatial_weight": (Real, 0, 1000),
    "compactness": (Real, 0, 1000),
    "outliers": (Real, 0, math.inf),
}
_ITERATION = ("init", "restarts", "max_iter", "tol")
_METHOD = ("method", *_ITERATION, "fuzziness", "eps", "min_share")
_FITTING = (*_METHOD, "standardize", "lock", "accents", "seed", "spatial_weight")


def flag(name: str) -> str:
    return "-k" if name == "k" else "--" + name.replace("_", "-")


def check_number(name: str, value: Any, kind: type, least: float, most: float) -> None:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    if not (is_number and least <= value <= most and value != math.inf):
        bounds = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most}"
        noun = "a whole number" if kind is Integral else "a number"
        raise OptionError(f"{flag(name)} is {value!r}; give {noun} {bounds}")


def check_values(given: Mapping[str, Any]) -> None:
    for name, value in given.items():
        if name in _RANGES:
            check_number(name, value, *_RANGES[name])
        elif name in CHOICES and value not in CHOICES[name]:
            raise OptionError(f"{flag(name)} is {value!r}; give one of {', '.join(CHOICES[name])}")


def refuse(given: Collection[str], names: Collection[str], reason: str) -> None:
    """Raise if any of ``names`` was given: ``reason`` says when it has no effect."""
    for name in names:
        if name in given:
            raise OptionError(f"{flag(name)} has no effect {reason}; leave it out")


def check_combinations(given: Mapping[str, Any], mode: str | None) -> None:
    """Refuse each option that the others would leave without effect."""
    method = given.get("method", "kmeans")
    searches = "quality" in given or "max_bytes" in given
    if "model" in given:
        refuse(given, (*_FITTING, "palette", "quality", "max_bytes"), "with a fitted --model")
    if "palette" in given:
        refuse(given, (*_METHOD, "standardize", "lock", "memberships"), "with a given --palette")
        if "k" not in given and not searches:
            refuse(given, ("accents", "seed"), "with all of a --palette and no -k")
            if "linear" in given:
                refuse(given, ("space",), "when dithering to a whole --palette in linear light")
    if mode in CONNECTED_MODES:
        unused = (*_METHOD, "model", "distance_map", "outliers", "memberships")
        refuse(given, unused, f"in {mode} mode, only with --mode color or spatial")
    if mode is not None:
        refuse(given, ("lock", "accents"), "on classes, only on a palette")
    if mode != "spatial":
        refuse(given, ("spatial_weight",), "without --mode spatial")
    if mode != "superpixels":
        refuse(given, ("compactness",), "without --mode superpixels")
    if "dither" not in given:
        refuse(given, ("dither_strength", "linear"), "without --dither")
    if "max_bytes" not in given:
        refuse(given, ("format",), "without --max-bytes, as the name given to save() decides")
    if "quality" in given and "min_region" in given:
        raise OptionError("--min-region would undo the --quality floor; give -k in its place")
    if "standardize" in given:
        of_colors = ("lock", "accents", "dither", "quality", "max_bytes")
        refuse(given, of_colors, "with --standardize, which clusters readings")
        if given.get("space", "rgb") != "rgb":
            refuse(given, ("space",), "with --standardize, which clusters the file's own bands")
    if method != "fuzzy":
        refuse(given, ("fuzziness",), "without --method fuzzy")
        if not ("model" in given and given["model"].fuzziness):
            refuse(given, ("memberships",), "without --method fuzzy")
    if method in DENSITY_METHODS:
        refuse(
            given, ("k", "max_k", "quality", "max_bytes"), f"with {method}, which finds its own k"
        )
    else:
        refuse(given, ("eps", "min_share"), "without --method dbscan or optics")
    if method not in OWN_METHODS:
        refuse(given, ("lock", *(_ITERATION if method != "gmm" else ())), f"with --method {method}")
    if not isinstance(given.get("init", ""), str):
        refuse(given, ("restarts", "quality", "max_bytes", "max_k"), "with given --init centres")
    if searches and given.get("k") == "auto":
        raise OptionError("-k auto and a quality or byte limit both choose k; give one of them")
