"""The command line that carries out what `choose-k` recommends."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from imgcluster.options.modes import PALETTE
from imgcluster.options.row import OUTPUT, Option
from imgcluster.options.table import rows_of


def _words(row: Option, value: Any) -> list[str]:
    if not row.kind.words:
        return [row.flag if value else f"--no-{row.flag[2:]}"]
    return [row.flag, *map(str, value if row.kind.words > 1 else [value])]


def segment_command(inputs: Sequence[str], k: int, mode: str, given: Mapping[str, Any]) -> str:
    """Return the `segment` command for the same inputs, read and clustered in the same way."""
    names = [f"./{name}" if name.startswith("-") and name[1:] else name for name in inputs]
    words = ["imgcluster", "segment", *names, "--mode", "color" if mode == PALETTE else mode]
    words += ["-k", str(k)]
    if inputs[1:] or Path(inputs[0]).is_dir():
        words.append("--shared")
    for name, row in rows_of("segment", "cli").items():
        is_carried = name != "mode" and row.heading != OUTPUT and not row.is_operational
        if is_carried and row.is_given(given.get(name)):
            words += _words(row, given[name])
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
