"""One self-contained HTML page for a run."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import jinja2

from imgcluster.report.sizes import measurements
from imgcluster.report.thumbnails import Thumbnails
from imgcluster.text import printable
from imgcluster.types import Palette

_COUNTS_BYTES = ("quantize", "shrink")
# The field of a record that says how close each command's result is; otherwise that is the MSE.
_FIDELITY = {"quantize": "psnr", "shrink": "quality"}


def _text(*names: str) -> str:
    return "".join((Path(__file__).parent / name).read_text("utf-8") for name in names)


def _share_of(before: int, after: int) -> str:
    return f"{abs(before - after) / before:.1%}"


def _status_of(status: str) -> str:
    """A repeated or resumed run finds its files unchanged, and must give the same page."""
    return "done" if status in ("written", "unchanged") else status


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
    template = environment.from_string(_text("page.jinja"))
    pieces = template.generate(
        command=command,
        files=sum(statuses.values()),
        statuses=Counter(map(_status_of, Counter(statuses).elements())),
        status_of=_status_of,
        counts_bytes=command in _COUNTS_BYTES,
        fidelity=_FIDELITY.get(command, "mse"),
        sizes=sizes,
        palette=palette,
        records=records,
        measurements=measurements,
        thumbnails=Thumbnails,
        share_of=_share_of,
        styles=_text("web/shared.css", "web/report.css"),
        script=_text("web/shared.js", "web/report.js"),
    )
    stream.writelines(piece.encode() for piece in pieces)
