"""The page's controls, from the rows of the option table, and their values back to options."""

import math
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from imgcluster.color import parse_color, to_hex
from imgcluster.errors import OptionError
from imgcluster.methods import STARTS
from imgcluster.options import kinds
from imgcluster.options.row import HEADINGS, MAIN, RUN_COMMANDS, Option
from imgcluster.options.table import Options, rows_of
from imgcluster.palettes import WRITE_SUFFIXES

# The jobs, each with the few options that stay in view.
_IN_VIEW = {
    "quantize": ("k", "space", "dither", "dither_strength", "format"),
    "shrink": ("quality", "max_bytes"),
    "segment": ("mode", "k", "features", "spatial_weight", "compactness", "overlay", "cutouts"),
    "trace": ("k", "min_width", "sheet"),
    "palette": ("k", "sort", "accents", "ignore_background", "each", "output"),
}
COMMANDS = tuple(command for command in _IN_VIEW if command in RUN_COMMANDS)
# The page has its own way to say these, or they would reach outside the output folder.
_NOT_OFFERED = {"examples", "names", "in_place"}
# Options that write a file are switches, with a name under the output folder or a bare suffix.
_WRITTEN_NAMES = {
    "report": "report.html",
    "save_model": "model.json",
    "sheet": ".svg",
    "plot": ".png",
    "polygons": ".geojson",
}
_LABELS = {
    "k": "Colours",
    "space": "Colour space",
    "output": "Save as",
    "each": "A palette for each picture",
    "accents": "Favour accents",
    "shared": "One model for all",
    "svg": "SVG",
    "sheet": "Paint-by-numbers sheet",
    "eps": "Radius",
    "tol": "Tolerance",
    "init": "Start",
}
USUAL_PALETTE = ".gpl"
_HINTS = {"output": USUAL_PALETTE, "max_bytes": "such as 50k", "background": "such as white"}


class Control(NamedTuple):
    name: str
    widget: str  # flag, choice, count, number, text, file, or palette for the palette's editor
    label: str
    help: str
    heading: str  # empty for a control that stays in view
    hint: str  # what leaving it empty means, or else what to type
    choices: tuple[str, ...] = ()
    bounds: tuple[float, float | None] | None = None
    is_whole: bool = False


def _widget(command: str, row: Option) -> tuple[str, tuple[str, ...]] | None:
    kind = row.kind
    if row.name in _NOT_OFFERED or row.is_operational:
        return None
    if row.name in ("palette", "lock"):
        return "palette", ()
    if kind is kinds.START:
        return "choice", tuple(STARTS)
    if kind.is_read:
        return "file", ()
    if kind.is_path and kind.is_repeatable:
        return "choice", WRITE_SUFFIXES
    if kind.is_path:
        is_offered = row.name in _WRITTEN_NAMES and (command, row.name) != ("palette", "plot")
        return ("flag", ()) if is_offered else None
    if kind.has_negation:
        return "choice", ("yes", "no")
    if not kind.words:
        return "flag", ()
    if kind.choices:
        return "choice", kind.choices
    return "count" if kind is kinds.K else "number" if kind.bounds else "text", ()


@cache
def controls_of(command: str) -> dict[str, Control]:
    """Return a command's controls: those in view, then the others as ``--help`` lists them."""
    rows, in_view = rows_of(command, "cli"), _IN_VIEW[command]
    by_heading = sorted(rows, key=lambda name: HEADINGS.index(rows[name].heading))
    controls = {}
    for name in dict.fromkeys([*filter(rows.__contains__, in_view), *by_heading]):
        row = rows[name]
        if not (found := _widget(command, row)):
            continue
        label = _LABELS.get(name, name.replace("_", " ").capitalize())
        bounds = row.kind.bounds
        controls[name] = Control(
            name,
            found[0],
            "Segments" if (command, name) == ("segment", "k") else label,
            f"{row.short_flag or row.flag}  {row.help}".strip(),
            "" if name in in_view else "General" if row.heading == MAIN else row.heading,
            _HINTS.get(name)
            or row.default_text
            or (row.kind.metavar if found[0] == "text" else ""),
            found[1],
            bounds and (bounds[0], bounds[1] if math.isfinite(bounds[1]) else None),
            row.kind.from_text is int,
        )
    return controls


def defaults_in_effect(options: Options) -> dict[str, Any]:
    """Return the values that the controls which are left alone stand for."""
    values = {name: getattr(options, name) for name in controls_of(options.command)}
    return {name: value for name, value in values.items() if type(value) in (str, int, float)}


def _keyword(row: Option, control: Control, value: Any, output: Path) -> Any:
    kind = row.kind
    if control.widget == "flag":
        name = _WRITTEN_NAMES.get(row.name)
        return name if name and name.startswith(".") else str(output / name) if name else True
    if control.widget == "palette":
        colors = tuple(to_hex(parse_color(color)) for color in value)
        return colors if kind.is_repeatable else ",".join(colors)
    if control.widget == "choice":
        if value not in control.choices:
            raise OptionError(f"{row.flag} is {value!r}; give one of {', '.join(control.choices)}")
        return value == "yes" if kind.has_negation else (value,) if kind.is_repeatable else value
    try:
        if kind.words > 1:
            return tuple(map(kind.from_text, str(value).replace(",", " ").split()))
        return kind.from_text(str(value).strip())
    except ValueError:
        raise OptionError(f"{row.flag} is {value!r}; give {kind.metavar}") from None


def keywords_from(
    command: str, values: Mapping[str, Any], output: Path, attachments: Collection[str]
) -> dict[str, Any]:
    """Return what Click would for these values. No path gets through but a dropped file's."""
    rows, controls = rows_of(command, "cli"), controls_of(command)
    keywords = {}
    for name, value in values.items():
        if name not in controls:
            raise OptionError(f"the page has no option {name!r} for {command}; reload it")
        if value is False or value in (None, "", []):
            continue
        widget = controls[name].widget
        if widget == "file" or (widget == "palette" and isinstance(value, str)):
            if value not in attachments or not rows[name].kind.is_read:
                raise OptionError(f"{rows[name].flag} takes a file that was opened here; open one")
            keywords[name] = value
        else:
            keywords[name] = _keyword(rows[name], controls[name], value, output)
    return keywords
