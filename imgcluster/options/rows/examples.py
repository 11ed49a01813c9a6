"""Showing what is wanted with strokes, naming it, and cutting it out."""

import csv
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from imgcluster.errors import OptionError
from imgcluster.frozen import frozen
from imgcluster.options import kinds
from imgcluster.options.conflicts import WITH_MODEL, Conflict, Request
from imgcluster.options.row import EXTRAS, SEGMENTS, option

if TYPE_CHECKING:
    from imgcluster.options.examples import Examples


def _examples(flag: str, value: Any, given: object) -> "Examples":
    from imgcluster.options.examples import as_examples

    return as_examples(flag, value, given)


def _names(flag: str, value: Any, _: object) -> tuple[str, ...]:
    if isinstance(value, str):
        value = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True))
    listed = list(value) if isinstance(value, Iterable) else [value]
    if not listed or not all(isinstance(name, str) and name.strip() for name in listed):
        raise OptionError(f"{flag} has a name that is empty or not text; give it as A,B,C")
    names = tuple(name.strip() for name in listed)
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise OptionError(f"{flag} has {repeated!r} twice; give each class a name of its own")
    return names


def _teaches_with_color_options(request: Request) -> bool:
    return request.mode != "regions" and request.has("space", "standardize", "lock", "accents")


_WITH_K = Conflict(
    "{flag} decides the number of classes; leave out -k", lambda request: request.has("k")
)
_WITH_COLOR_OPTIONS = Conflict(
    "classes that {flag} teaches scale their own features; leave out --space and --standardize",
    _teaches_with_color_options,
)


@frozen()
class ExampleRows:
    examples: "Examples | None" = option(
        kinds.Kind(_examples, "PATH", is_path=True, is_read=True),
        SEGMENTS,
        "Strokes that show what is wanted: a file, or a folder of them named like the inputs.",
        ("segment", "fit"),
        modes=("classes", "regions"),
        conflicts=(WITH_MODEL, _WITH_K, _WITH_COLOR_OPTIONS),
        word="",
    )
    names: tuple[str, ...] = option(
        kinds.Kind(_names, "A,B,..."),
        SEGMENTS,
        "The names of the labels, in order.",
        ("segment", "fit"),
        default=(),
        word="names",
    )
    cutouts: bool = option(
        kinds.FLAG, EXTRAS, "Also write each label's pixels on transparency.", ("segment",)
    )
