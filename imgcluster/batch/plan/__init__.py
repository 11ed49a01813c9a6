"""Every file that a run reads or writes, with their clashes resolved before any work."""

from collections.abc import Iterable
from pathlib import Path

from imgcluster.batch.plan.claims import Claims


def check_not_input(path: Path, inputs: Iterable[str], _remedy: str = "") -> None:
    """Plan a command that writes one file: refuse it if it is among those that are read."""
    Claims(inputs).take_named(str(path))
