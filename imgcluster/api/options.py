"""Options, checked once and completed with their defaults."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.api import inputs, rules
from imgcluster.api.keywords import KEYWORDS
from imgcluster.color import parse_color
from imgcluster.errors import InputError, OptionError
from imgcluster.load import DEFAULT_MAX_PIXELS, Reading
from imgcluster.results import Model
from imgcluster.types import MAX_COLORS, Method, Palette, Picture

_MAX_SEGMENTS = 65535  # so that a label image has a value to spare
# Full diffusion is needed to mix a given palette; with a fitted one it mostly adds grain.
_FITTED_DITHER_STRENGTH = 0.7


@dataclass(frozen=True, eq=False)
class Options:
    """What the stages need to know. A ``k`` of None is automatic, or all of a palette."""

    k: int | None
    reading: Reading
    method: Method
    chooses_k: bool = False
    max_k: int = 16
    space: str = "rgb"
    mode: str | None = None
    standardize: bool = False
    spatial_weight: float = 0.0
    compactness: float = 10.0
    mask: NDArray[np.bool_] | None = None
    model: Model | None = None
    palette: Palette | None = None
    lock: NDArray[np.uint8] | None = None
    accents: bool = False
    sort: str = "share"
    dither: str | None = None
    dither_strength: float = 1.0
    linear: bool = False
    quality: float | None = None
    max_bytes: int | None = None
    format: str = "png"
    min_region: int = 1
    distance_map: bool = False
    outliers: float | None = None
    memberships: bool = False
    overlay: bool = False

    @property
    def jobs(self) -> int | None:
        return self.reading.jobs

    @property
    def searches_k(self) -> bool:
        return self.quality is not None or self.max_bytes is not None

    @property
    def wants_maps(self) -> bool:
        return self.distance_map or self.outliers is not None or self.memberships

    @property
    def can_stream(self) -> bool:
        """Whether a picture can be labelled and written a strip at a time."""
        needs_whole = self.searches_k or self.wants_maps or self.overlay or self.min_region > 1
        return not needs_whole and self.mode not in rules.CONNECTED_MODES

    def mask_for(self, picture: Picture) -> NDArray[np.bool_] | None:
        if self.mask is not None and self.mask.shape != picture.size:
            sizes = ["{1}x{0}".format(*size) for size in (picture.size, self.mask.shape)]
            raise InputError(
                f"{picture.name}: is {sizes[0]}, but the mask {sizes[1]}; make them match"
            )
        return self.mask


def is_given(name: str, value: Any) -> bool:
    """Say whether a value differs from leaving its option out."""
    if isinstance(value, bool | np.bool_):
        return bool(value) or name in ("alpha", "k")
    is_empty = name == "lock" and isinstance(value, tuple | list) and not value
    return not (value is None or is_empty or (name == "seed" and value == 0))


def settle(command: str, k: Any, keywords: Mapping[str, Any], shared: bool = False) -> Options:
    """Check a function's options, read the files that they name, and fill in the defaults."""
    if unknown := sorted(keywords.keys() - KEYWORDS[command]):
        known = ", ".join(sorted(KEYWORDS[command]))
        raise OptionError(f"{command} has no option {unknown[0]!r}; it takes {known}")
    given = {name: value for name, value in {"k": k, **keywords}.items() if is_given(name, value)}
    rules.check_values(given)
    _parse(given)
    mode = _mode(command, given, shared)
    rules.check_combinations(given, mode)
    is_given_palette = "palette" in given
    defaults = {
        "space": "lab" if mode in rules.CONNECTED_MODES else "rgb",
        "spatial_weight": float(mode == "spatial"),
        "dither_strength": 1.0 if is_given_palette else _FITTED_DITHER_STRENGTH,
    }
    values = defaults | given | {"mode": mode, "name": given.get("method", "kmeans")}
    values |= {"k": _k(command, given, mode), "chooses_k": isinstance(k, str)}
    values |= {"reading": _built(Reading, values), "method": _built(Method, values)}
    options: Options = _built(Options, values)
    return options


def _built(kind: Any, values: Mapping[str, Any]) -> Any:
    return kind(**{part.name: values[part.name] for part in fields(kind) if part.name in values})


def _parse(given: dict[str, Any]) -> None:
    """Replace names and notations by what they stand for."""
    for name, value in given.items():
        if isinstance(value, np.generic):
            given[name] = value.item()
    if "model" in given and not isinstance(given["model"], Model):
        given["model"] = inputs.load_model(given["model"])
    if "palette" in given:
        given["palette"] = inputs.as_palette(given["palette"])
    if "mask" in given:
        given["mask"] = inputs.as_mask(
            given["mask"], max(given.get("max_pixels", 0), DEFAULT_MAX_PIXELS)
        )
    if "lock" in given:
        colors = inputs.as_colors(given["lock"])
        given["lock"] = np.unique(colors * (colors[:, 3:] > 0), axis=0)
    if "background" in given:
        *given["background"], alpha = parse_color(given["background"])
        if alpha < 255:
            raise OptionError("--background is not opaque; give it without alpha")
    if "nodata" in given and not isinstance(given["nodata"], Real):
        raise OptionError(f"--nodata is {given['nodata']!r}; give a number")
    if "value_range" in given:
        ends = _numbers("value_range", given["value_range"])
        if ends.shape != (2,) or ends[0] >= ends[1]:
            raise OptionError(
                "--value-range takes the value for black, then a higher one for white"
            )
        given["value_range"] = tuple(ends.tolist())
    if "init" in given and not (isinstance(given["init"], str) and given["init"] in rules.INITS):
        given["init"] = _start_centers(given["init"])


def _numbers(name: str, values: Any) -> NDArray[np.float64]:
    try:
        return np.asarray_chkfinite(values, np.float64)
    except (TypeError, ValueError):
        raise OptionError(
            f"{rules.flag(name)} holds more than finite numbers; correct it"
        ) from None


def _start_centers(init: Any) -> NDArray[np.float64]:
    is_listed = isinstance(init, list | tuple | np.ndarray) and len(init)
    if is_listed and not isinstance(init[0], str):
        centers = _numbers("init", init)
        return centers.reshape(len(centers), -1)
    try:
        return inputs.as_palette(init).colors.astype(np.float64)
    except (OptionError, TypeError):
        choices = ", ".join(rules.INITS)
        raise OptionError(f"--init is {init!r}; give one of {choices}, or the centres") from None


def _mode(command: str, given: dict[str, Any], shared: bool) -> str | None:
    mode: str | None = given.get("mode")
    if model := given.get("model"):
        for name in ("k", "space", "mode"):
            if given.get(name, getattr(model, name)) != getattr(model, name):
                raise OptionError(
                    f"{rules.flag(name)} differs from the model's, {getattr(model, name)}; "
                    "leave it out"
                )
        given["space"] = model.space
        return str(model.mode) if command == "segment" else None
    if mode in rules.CONNECTED_MODES and (shared or command != "segment"):
        raise OptionError(
            f"{mode} belong to one image and make no model; use --mode color or spatial"
        )
    if command == "pixel_features":
        return "spatial" if "spatial_weight" in given else "color"
    if command == "segment" and not mode:
        return "color" if shared or "method" in given else "regions"
    return mode or ("color" if "mask" in given else None)


def _k(command: str, given: Mapping[str, Any], mode: str | None) -> int | None:
    k = given.get("k")
    starts = None if isinstance(given.get("init", ""), str) else len(given["init"])
    locks = len(given.get("lock", ()))
    if isinstance(k, str) and k == "auto":
        if mode == "superpixels" or starts:
            raise OptionError(
                "-k auto does not go with superpixels or given centres; give a number"
            )
        return None
    if k is not None:
        most = _MAX_SEGMENTS if mode in rules.CONNECTED_MODES else MAX_COLORS
        rules.check_number("k", k, Integral, 1, math.inf if command == "cluster_points" else most)
    elif "model" in given or mode == "regions" or given.get("method") in rules.DENSITY_METHODS:
        return None
    elif "quality" in given or "max_bytes" in given:
        k = 256
    elif "palette" in given or starts:
        return None
    else:
        k = 400 if mode == "superpixels" else 8
    if locks > k:
        raise OptionError(f"{locks} locked colours do not fit in k = {k}; raise -k")
    if starts and starts + locks != k:
        raise OptionError(f"--init gives {starts} centres, not {k - locks}; leave out -k")
    if "palette" in given and "k" in given and k > len(given["palette"]):
        raise OptionError(f"the palette has only {len(given['palette'])} colours; lower -k")
    return int(k)
