"""Keeping users' text as text in the files we write."""

import csv
import io
import re
from collections.abc import Iterable


def printable(text: str) -> str:
    """Replace control characters, and the stand-ins for a file name's undecodable bytes."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def markup(text: str) -> str:
    """Escape text for XML, in content or in a quoted attribute."""
    import html

    return html.escape(printable(text))


def _is_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@"))


def without_guard(cell: str) -> str:
    """Return a cell's text without the apostrophe that `csv_bytes` may have given it."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell[1:]) else cell


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """Write CSV rows. Text that a spreadsheet would run as a formula gains an apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, float):
            return f"{value:.10g}"
        if isinstance(value, str):
            return printable("'" + value if _is_formula(value) else value)
        return value

    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return stream.getvalue().encode()
