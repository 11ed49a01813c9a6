"""What a row of the option table says."""

from collections.abc import Mapping
from dataclasses import field
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import numpy as np

from imgcluster.options.conflicts import Conflict
from imgcluster.options.kinds import Kind

# Who asks: a Python function of one image, `run` on files, or the command line. Each takes the
# options of those before it.
Caller = Literal["function", "run", "cli"]
CALLERS: tuple[Caller, ...] = ("function", "run", "cli")

# Commands, and the functions that have none, by what they do.
PICTURE_COMMANDS = ("quantize", "segment")
BATCH_COMMANDS = (*PICTURE_COMMANDS, "palette")
RUN_COMMANDS = (*BATCH_COMMANDS, "shrink", "trace")  # all that `run` does
FITS_IMAGES = (*BATCH_COMMANDS, "fit", "choose_k")
FITS = (*FITS_IMAGES, "cluster_points")
TAKES_K = tuple(command for command in FITS if command != "choose_k")
READS_IMAGES = (*FITS_IMAGES, "pixel_features", "trace")
FITS_PALETTE = ("quantize", "palette", "fit")
FITS_CLASSES = ("segment", "fit", "choose_k")

# The headings of --help, in order.
HEADINGS = MAIN, COLORS, SHRINKING, SEGMENTS, OUTPUT, EXTRAS, MANY, CLUSTERING, READING = (
    "Main options",
    "Colours",
    "Shrinking",
    "Segments",
    "Output",
    "Extra files",
    "Many images",
    "Clustering",
    "Reading",
)


class Option(NamedTuple):
    name: str
    kind: Kind
    heading: str
    help: str
    commands: tuple[str, ...]
    default: Any = None
    default_text: str = ""  # for --help, where the default depends on other options
    caller: Caller = "function"
    modes: tuple[str, ...] | None = None  # in which it has an effect; None for all
    conflicts: tuple[Conflict, ...] = ()
    # What stands before its value in a default name; None unless it changes the result.
    word: str | None = None
    short_flag: str = ""
    may_repeat_default: bool = False  # Giving the default is the same as leaving it out.
    is_operational: bool = False  # It says how a run proceeds, and changes none of its files.
    # Other values of the fields above, for one command or one caller.
    variants: Mapping[str, Mapping[str, Any]] = MappingProxyType({})

    @property
    def flag(self) -> str:
        return f"-{self.name}" if len(self.name) == 1 else "--" + self.name.replace("_", "-")

    def is_given(self, value: Any) -> bool:
        """Say whether a value differs from leaving the option out."""
        if value is None:
            return False
        if isinstance(value, bool | np.bool_):
            return bool(value) or self.kind.has_negation or self.name == "k"
        if isinstance(value, tuple | list) and self.kind.is_repeatable:
            return bool(value)
        return not (self.may_repeat_default and value == self.default)


def option(kind: Kind, heading: str, help: str, commands: tuple[str, ...], **more: Any) -> Any:
    """Declare a field of `Options` as a row; ``more`` are the later fields of `Option`."""
    if kind.words == 0 and not kind.has_negation:
        more.setdefault("default", False)
    row = Option("", kind, heading, help, commands, **more)
    return field(default=row.default, metadata={"row": row})
