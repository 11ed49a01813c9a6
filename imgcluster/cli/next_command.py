"""The command line that carries out what `choose-k` recommends."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from imgcluster.options.command_line import command_line
from imgcluster.options.modes import PALETTE
from imgcluster.options.row import OUTPUT
from imgcluster.options.table import rows_of


def segment_command(inputs: Sequence[str], k: int, mode: str, given: Mapping[str, Any]) -> str:
    """Return the `segment` command for the same inputs, read and clustered in the same way."""
    carried = {
        name: given.get(name)
        for name, row in rows_of("segment", "cli").items()
        if row.heading != OUTPUT and not row.is_operational
    }
    is_shared = bool(inputs[1:]) or Path(inputs[0]).is_dir()
    chosen = {"mode": "color" if mode == PALETTE else mode, "k": k, "shared": is_shared}
    return command_line("segment", inputs, carried | chosen)
