"""The types of options: how each is written on the command line, checked and parsed."""

import math
import os
import re
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import parse_color
from imgcluster.errors import OptionError
from imgcluster.load import DEFAULT_MAX_PIXELS
from imgcluster.methods import STARTS
from imgcluster.models import Model
from imgcluster.options import inputs

STANDARD_STREAM = "-"

# From an option's flag, its value and all the given values to what the stages use.
Parser = Callable[[str, Any, Mapping[str, Any]], Any]


class Kind(NamedTuple):
    parse: Parser
    metavar: str = ""
    from_text: Callable[[str], Any] = str  # for a word of the command line
    words: int = 1  # that follow the flag
    choices: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None
    is_repeatable: bool = False
    has_negation: bool = False  # False is a value, written --no-NAME.
    is_path: bool = False
    is_read: bool = False  # If the value names a file, the run reads it.
    is_written: bool = False  # If the value names files or a folder, the run writes there.


def check_number(flag: str, value: Any, kind: type, least: float, most: float) -> None:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    if not (is_number and least <= value <= most and value != math.inf):
        bounds = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most}"
        noun = "a whole number" if kind is Integral else "a number"
        raise OptionError(f"{flag} is {value!r}; give {noun} {bounds}")


def _bounded(kind: type, from_text: type, metavar: str, least: float, most: float) -> Kind:
    def parse(flag: str, value: Any, _: object) -> Any:
        check_number(flag, value, kind, least, most)
        return value

    return Kind(parse, metavar, from_text, bounds=(least, most))


def whole(least: int, most: float = math.inf) -> Kind:
    return _bounded(Integral, int, "N", least, most)


def _byte_count(flag: str, value: Any, _: object) -> Any:
    if isinstance(value, str):
        found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmg])(i)?)?b?", value.strip().lower())
        if not found:
            raise OptionError(f"{flag} is {value!r}; give a number of bytes, such as 50000 or 50k")
        power = " kmg".index(found[2] or " ")
        value = round(float(found[1]) * (1024 if found[3] else 1000) ** power)
    check_number(flag, value, Integral, 1, math.inf)
    return value


BYTES = Kind(_byte_count, "N")


def number(metavar: str, least: float, most: float = math.inf) -> Kind:
    return _bounded(Real, float, metavar, least, most)


def choice(names: Collection[str]) -> Kind:
    def parse(flag: str, value: Any, _: object) -> Any:
        if not (isinstance(value, str) and value in names):
            raise OptionError(f"{flag} is {value!r}; give one of {', '.join(names)}")
        return value

    return Kind(parse, "NAME", choices=tuple(names))


def _path(flag: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise OptionError(f"{flag} is {value!r}; give a path")
    return str(os.fspath(value))


def output_path(metavar: str, *suffixes: str) -> Kind:
    """A file to write, whose name ends in one of ``suffixes`` if any are given."""

    def parse(flag: str, value: Any, _: object) -> str:
        name = _path(flag, value)
        if suffixes and not name.lower().endswith(suffixes):
            raise OptionError(f"{flag} {name}: end the name in {' or '.join(suffixes)}")
        return name

    return Kind(parse, metavar, is_path=True, is_written=True)


def is_folder_name(name: str) -> bool:
    """Say whether a name among palette files stands for the folder that they go to."""
    has_suffix = "." in os.path.basename(name)  # noqa: PTH119, as a Path drops the final slash
    return name != STANDARD_STREAM and (not has_suffix or Path(name).is_dir())


def palette_paths(allows_stream: bool) -> Kind:
    def parse(flag: str, value: Any, given: Mapping[str, Any]) -> tuple[str, ...]:
        from imgcluster.palettes import palette_suffix

        values = value if isinstance(value, list | tuple) else [value]
        names = tuple(dict.fromkeys(_path(flag, name) for name in values))
        folders = [name for name in names if "each" in given and is_folder_name(name)]
        if len(folders) > 1:
            raise OptionError(f"{flag} names {len(folders)} folders; give one")
        for name in names:
            if name not in folders and not (allows_stream and name == STANDARD_STREAM):
                palette_suffix(name)
        return names

    return Kind(parse, "FILE", is_repeatable=True, is_path=True, is_written=True)


def _as_given(flag: str, value: Any, _: object) -> Any:
    return value


def _is_on(flag: str, value: Any, _: object) -> bool:
    return bool(value)


def _k_from_text(text: str) -> int | str:
    if text != "auto" and not text.lstrip("-").isdecimal():
        raise ValueError(f"{text!r} is neither a whole number nor auto")
    return text if text == "auto" else int(text)


def _finite_numbers(flag: str, values: Any) -> NDArray[np.float64]:
    try:
        return np.asarray_chkfinite(values, np.float64)
    except (TypeError, ValueError):
        raise OptionError(f"{flag} holds more than finite numbers; correct it") from None


def _any_number(flag: str, value: Any, _: object) -> Any:
    if not isinstance(value, Real):
        raise OptionError(f"{flag} is {value!r}; give a number")
    return value


def _value_range(flag: str, value: Any, _: object) -> tuple[float, ...]:
    ends = _finite_numbers(flag, value)
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise OptionError(f"{flag} takes the value for black, then a higher one for white")
    return tuple(ends.tolist())


def _size(flag: str, value: Any, _: object) -> tuple[int, int]:
    text = "x".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    found = re.fullmatch(r"\s*([1-9]\d{0,8})\s*[xX\u00d7]\s*([1-9]\d{0,8})\s*", text)
    if not found:
        raise OptionError(f"{flag} is {value!r}; give the width and height in pixels, like 800x480")
    return int(found[1]), int(found[2])


def _address(flag: str, value: Any, _: object) -> str:
    # Dask would take any bare word for a host, and wait for it.
    if not re.search(r"://|:\d+$", str(value)):
        raise OptionError(f"{flag} is {value!r}; give its address, like tcp://HOST:8786")
    return str(value)


def _opaque_color(flag: str, value: Any, _: object) -> tuple[int, int, int]:
    red, green, blue, alpha = parse_color(value)
    if alpha < 255:
        raise OptionError(f"{flag} is not opaque; give it without alpha")
    return red, green, blue


def _distinct_colors(flag: str, value: Any, _: object) -> NDArray[np.uint8]:
    return np.unique(inputs.as_colors(value), axis=0)


def _start(flag: str, value: Any, _: object) -> str | NDArray[np.float64]:
    if isinstance(value, str) and value in STARTS:
        return value
    is_listed = isinstance(value, list | tuple | np.ndarray) and len(value)
    if is_listed and not isinstance(value[0], str):
        centers = _finite_numbers(flag, value)
        return centers.reshape(len(centers), -1)
    try:
        return inputs.as_palette(value).colors.astype(np.float64)
    except (OptionError, TypeError):
        choices = ", ".join(STARTS)
        raise OptionError(f"{flag} is {value!r}; give one of {choices}, or the centres") from None


def _palette(flag: str, value: Any, _: object) -> Any:
    return inputs.as_palette(value)


def _model(flag: str, value: Any, _: object) -> Model:
    return value if isinstance(value, Model) else inputs.read_model(_path(flag, value))


def _mask(flag: str, value: Any, given: Mapping[str, Any]) -> NDArray[np.bool_]:
    return inputs.as_mask(value, max(given.get("max_pixels", 0), DEFAULT_MAX_PIXELS))


FLAG = Kind(_is_on, words=0)
SWITCH = Kind(_is_on, words=0, has_negation=True)
ADDRESS = Kind(_address, "ADDRESS")
K = Kind(_as_given, "N|auto", _k_from_text)  # Its bounds depend on the mode.
ANY_NUMBER = Kind(_any_number, "VALUE", float)
VALUE_RANGE = Kind(_value_range, "BLACK WHITE", float, words=2)
SIZE = Kind(_size, "WxH")
OPAQUE_COLOR = Kind(_opaque_color, "COLOR")
COLORS = Kind(_distinct_colors, "COLOR", is_repeatable=True)
START = Kind(_start, "NAME|COLORS", is_read=True)
PALETTE = Kind(_palette, "FILE|COLORS", is_path=True, is_read=True)
MODEL = Kind(_model, "FILE.json", is_path=True, is_read=True)
MASK = Kind(_mask, "FILE", is_path=True, is_read=True)
