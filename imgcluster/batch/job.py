"""A job's settings, checked before any file is touched."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

from imgcluster.api.options import Options, is_given, settle
from imgcluster.api.rules import flag, refuse
from imgcluster.errors import OptionError

STANDARD_STREAM = "-"
DEFAULT_FOLDER = Path("outputs")
FORMAT_CHOICES = ("png", "gif", "webp", "tiff", "bmp", "jpeg", "svg", "same")

_COMMON = {"output", "force", "scheduler", "report", "plot", "shared", "save_model"}
_PICTURES = {"format", "resume", "export_palette", "masks", "svg"}
RUN_KEYWORDS = {
    "quantize": _COMMON | _PICTURES | {"in_place", "skip_if_larger"},
    "segment": _COMMON | _PICTURES,
    "palette": _COMMON,
}
# Options that tell experiments apart, and what stands before each one's value in a file name.
_TAGS = {
    "k": "k",
    "palette": "",
    "model": "",
    "quality": "q",
    "max_bytes": "max",
    "space": "",
    "method": "",
    "init": "",
    "restarts": "restarts",
    "dither": "",
    "dither_strength": "s",
    "linear": "",
    "accents": "",
    "lock": "lock",
    "background": "on",
    "spatial_weight": "w",
    "compactness": "c",
    "standardize": "",
    "min_region": "min",
    "mask": "",
    "seed": "seed",
    "shared": "",
}


@dataclass(frozen=True, eq=False)
class Job:
    command: str
    options: Options
    tag: str  # of default file names
    output: str | None = None
    format: str | None = None
    force: bool = False
    in_place: bool = False
    skip_if_larger: bool = False
    shared: bool = False
    resume: bool = False
    parts: tuple[str, ...] = ()  # keys of PART_ENDINGS
    palette_files: tuple[str, ...] = ()  # a bare suffix stands for a file beside each picture
    plot: str | None = None  # likewise
    save_model: str | None = None
    report: str | None = None
    scheduler: str | None = None
    option_files: tuple[str, ...] = ()  # read for options, so never to be replaced
    is_single: bool = False  # one input file, given by name
    thumbnail_side: int = 0
    mark: str = ""  # in the names of this run's temporary files

    @property
    def has_one_model(self) -> bool:
        return self.shared or self.options.model is not None

    @property
    def replaces_inputs(self) -> bool:
        return self.in_place and not self.output

    def with_reading(self, **changes: Any) -> "Job":
        reading = replace(self.options.reading, **changes)
        return replace(self, options=replace(self.options, reading=reading))


def is_suffix(name: str) -> bool:
    return name.startswith(".") and not {"/", "\\"} & set(name)


def _paths(value: Any) -> tuple[str, ...]:
    values = [value] if isinstance(value, str | os.PathLike) else value or ()
    return tuple(str(os.fspath(name)) for name in values)


def make_job(command: str, k: Any, keywords: Mapping[str, Any]) -> Job:
    if command not in RUN_KEYWORDS:
        raise OptionError(f"there is no command {command!r}; give one of {', '.join(RUN_KEYWORDS)}")
    own = {
        name: value for name, value in keywords.items() if name in RUN_KEYWORDS[command] and value
    }
    rest = {name: value for name, value in keywords.items() if name not in RUN_KEYWORDS[command]}
    options = settle(command, k, rest, shared="shared" in own or "save_model" in own)
    output = _paths(own.get("output"))
    palette_files = output if command == "palette" else _paths(own.get("export_palette"))
    _check(command, own, options, palette_files)
    asked = {
        "labels": command == "segment" and output != (STANDARD_STREAM,),
        "overlay": options.overlay,
        "masks": "masks" in own,
        "svg": "svg" in own,
        "distances": options.distance_map,
        "outliers": options.outliers is not None,
        "memberships": options.memberships,
    }
    paths = {name: os.fspath(own[name]) for name in ("plot", "save_model", "report") if name in own}
    read = [rest.get(name) for name in ("palette", "model", "mask", "init")]
    return Job(
        command,
        options,
        _tag({"k": k, **keywords}, options),
        output=output[0] if output and command != "palette" else None,
        format=own.get("format"),
        force="force" in own,
        in_place="in_place" in own,
        skip_if_larger="skip_if_larger" in own,
        shared="shared" in own or (command == "palette" and not options.model),
        resume="resume" in own,
        parts=tuple(part for part, is_asked in asked.items() if is_asked),
        palette_files=tuple(dict.fromkeys(palette_files)),
        scheduler=own.get("scheduler"),
        option_files=_paths([name for name in read if isinstance(name, str | os.PathLike)]),
        plot=paths.get("plot"),
        save_model=paths.get("save_model"),
        report=paths.get("report"),
    )


def _check(command: str, own: Mapping[str, Any], options: Options, palettes: Sequence[str]) -> None:
    if own.get("format", "png") not in FORMAT_CHOICES:
        raise OptionError(f"--format is {own['format']!r}; give one of {', '.join(FORMAT_CHOICES)}")
    if options.model:
        refuse(own, ("shared", "save_model"), "with a fitted --model")
    if options.searches_k:
        refuse(own, ("shared",), "when a quality or byte limit gives each image its own palette")
    if named := [name for name in palettes if name != STANDARD_STREAM or command != "palette"]:
        from imgcluster.palettes import palette_suffix

        for name in named:
            palette_suffix(name)
    if "plot" in own:
        from imgcluster.report.plots import plot_format

        plot_format(os.fspath(own["plot"]))
    for name, suffixes in {"report": (".html", ".htm"), "save_model": (".json",)}.items():
        if name in own and not os.fspath(own[name]).lower().endswith(suffixes):
            raise OptionError(f"{flag(name)} {own[name]}: end the name in {suffixes[0]}")


def _tag(keywords: Mapping[str, Any], options: Options) -> str:
    """Return what a default output name says of the options, such as ``-k8-oklab``."""
    values = {name: keywords[name] for name in _TAGS if is_given(name, keywords.get(name))}
    if options.k and not options.searches_k:
        values = {"k": options.k} | values
    usual = {"space": "lab" if options.mode in ("regions", "superpixels") else "rgb"}
    usual |= {"method": "kmeans", "init": "split"}
    words = [options.mode] if options.mode else []
    for name, value in values.items():
        if isinstance(value, str) and usual.get(name) == value:
            continue
        if isinstance(value, bool):
            words.append(name)
        elif isinstance(value, Real):
            words.append(f"{_TAGS[name]}{float(value):.10g}")
        else:
            words.append(_TAGS[name] + _word(name, value, options))
    return "".join(f"-{word}" for word in words)


def _word(name: str, value: Any, options: Options) -> str:
    """Return a choice or a file's stem as it is, and a list of colours as a short hash."""
    import re
    import zlib

    if isinstance(value, os.PathLike) or (isinstance(value, str) and not {",", " "} & set(value)):
        return re.sub(r"[^\w+-]", "", Path(value).stem)[:40]
    colors = options.palette.colors if name == "palette" and options.palette else options.lock
    if name in ("palette", "lock") and colors is not None:
        return f"{name * (name == 'palette')}{zlib.crc32(colors.tobytes()) & 0xFFFF:04x}"
    return name
