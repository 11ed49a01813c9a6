"""From options back to the command line that gives them."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from imgcluster.options.row import Option
from imgcluster.options.table import rows_of


def _text(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _words(row: Option, value: Any) -> list[str]:
    flag = row.short_flag or row.flag
    if not row.kind.words:
        return [flag if value else f"--no-{row.flag[2:]}"]
    if row.kind.is_repeatable:
        return [word for each in value for word in (flag, _text(each))]
    return [flag, *map(_text, value if row.kind.words > 1 else [value])]


def _quoted(word: str) -> str:
    if os.name != "nt":
        return shlex.quote(word)
    # PowerShell gives # and the comma a meaning, which `subprocess.list2cmdline` leaves unquoted.
    return word if re.fullmatch(r"[\w./\\:-]+", word) else '"{}"'.format(word.replace('"', '""'))


def command_line(command: str, inputs: Iterable[str], keywords: Mapping[str, Any]) -> str:
    """Return the line to type in this system's shell. ``keywords`` are as Click gives them."""
    words = ["imgcluster", command]
    words += (f"./{name}" if name.startswith("-") and name[1:] else name for name in inputs)
    for name, row in rows_of(command, "cli").items():
        if row.is_given(keywords.get(name)):
            words += _words(row, keywords[name])
    return " ".join(map(_quoted, words))
