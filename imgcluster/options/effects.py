"""Which options have an effect beside the others, for a caller that shows them all at once."""

from collections.abc import Mapping
from typing import Any

from imgcluster.errors import OptionError
from imgcluster.methods import STARTS
from imgcluster.options import kinds
from imgcluster.options.conflicts import Request
from imgcluster.options.resolve import check_effect, modes_for
from imgcluster.options.row import Option
from imgcluster.options.table import rows_of

# These say what kind of job it is, so where two options clash, it is the other that gives way.
_LEADING = ("mode", "model", "examples", "palette", "features", "method")


def _refusal(command: str, given: Mapping[str, Any], is_measured: bool) -> str | None:
    rows = rows_of(command, "cli")
    try:
        usual, measured = modes_for(command, given, needs_model=False)
        request = Request(given, measured if is_measured else usual)
        for name in given:
            check_effect(rows[name], request)
    except OptionError as error:
        return str(error)
    return None


def _samples(row: Option) -> tuple[Any, ...]:
    """Return values that stand for all those of an option. Few conflicts ask what the value is."""
    if row.kind is kinds.MODEL:
        return ()
    return tuple(STARTS) if row.kind is kinds.START else row.kind.choices or (True,)


def idle_options(command: str, keywords: Mapping[str, Any], is_measured: bool) -> dict[str, str]:
    """Return the options that would be refused, given or not, each with the reason.

    `resolve` finds no conflict among the rest of ``keywords``.
    """
    rows = rows_of(command, "cli")
    given: dict[str, Any] = {}
    idle = {}
    for name in dict.fromkeys([*filter(rows.__contains__, _LEADING), *rows]):
        row = rows[name]
        is_given = row.is_given(keywords.get(name))
        values = (row.kind.parse(row.flag, keywords[name], given),) if is_given else _samples(row)
        reasons = [_refusal(command, given | {name: value}, is_measured) for value in values]
        if reasons and all(reasons):
            idle[name] = str(reasons[0])
        elif is_given:
            given[name] = values[0]
    return idle
