"""One self-contained HTML page for a run."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import jinja2

from imgcluster.report.sizes import measurements
from imgcluster.text import printable
from imgcluster.types import Palette


def _figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def write_page(
    stream: BinaryIO,
    command: str,
    statuses: Mapping[str, int],
    sizes: tuple[int, int],
    palette: Palette | None,
    records: Callable[[], Iterator[Any]],
) -> None:
    """Write the page piece by piece. ``records`` is gone through twice, for the failures first."""
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"printable": printable, "thousands": "{:,}".format, "figure": _figure}
    template = environment.from_string(Path(__file__).with_name("page.jinja").read_text("utf-8"))
    pieces = template.generate(
        command=command,
        files=sum(statuses.values()),
        failed=statuses.get("failed", 0),
        kept=statuses.get("kept", 0),
        sizes=sizes,
        palette=palette,
        records=records,
        measurements=measurements,
    )
    stream.writelines(piece.encode() for piece in pieces)
