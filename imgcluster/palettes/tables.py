"""Palettes as CSV: ours, also after a spreadsheet has saved it, or a plain list of hex codes."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from imgcluster.color import parse_color, with_alpha
from imgcluster.errors import InputError
from imgcluster.palettes.entries import collect, decoded_text
from imgcluster.text import csv_bytes, printable, without_guard
from imgcluster.types import MAX_COLORS, Palette

HEADER = ("index", "hex", "red", "green", "blue", "alpha", "share", "name")
_CHANNELS = ("red", "green", "blue", "alpha")
_SYNONYMS = {"hexcode": "hex", "label": "name"}
_SYNONYMS |= {channel[0]: channel for channel in _CHANNELS}
_HEX = re.compile(r"#([0-9a-f]{3,4})|(?:#|0x)?([0-9a-f]{6}|[0-9a-f]{8})", re.IGNORECASE)


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def refusal(self, problem: str) -> InputError:
        return InputError(f"line {self.line}, {printable(','.join(self.cells)[:50])!r}, {problem}")


def palette_rows(palette: Palette) -> list[list[object]]:
    """Return a row for each entry, with the columns of `HEADER`."""
    levels = with_alpha(palette.colors).tolist()
    rows = zip(palette.hex, levels, palette.shares.tolist(), palette.names, strict=True)
    return [[index, code, *rgba, *rest] for index, (code, rgba, *rest) in enumerate(rows)]


def write(palette: Palette, _: str) -> bytes:
    return csv_bytes([HEADER, *palette_rows(palette)])


def read(data: bytes) -> Palette:
    text = decoded_text(data)
    # Spreadsheets separate cells as their locale does; the right mark is the one that shows
    # the most columns.
    tables = [_table(text, delimiter) for delimiter in ",;\t"]
    columns, rows = max(tables, key=lambda table: len(table[0]))
    if not columns:
        raise InputError("has no column of colours; head one hex, or three red, green and blue")
    records = [dict(zip(columns, row.cells, strict=False)) for row in rows]
    if len({record.get("file") for record in records}) > 1:
        raise InputError("holds the palettes of several files; keep the rows of one")
    palette = collect(
        (_color(row, record), without_guard(record.get("name", "")))
        for row, record in zip(rows, records, strict=True)
    )
    return replace(palette, shares=np.array([_share(record) for record in records]))


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            row = _Row(reader.line_num, [cell.strip().strip("\ufeff\u200b\x1a") for cell in cells])
            if any(row.cells):
                yield row
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not CSV ({error}); export it again") from None


def _meanings(headings: list[str]) -> list[str]:
    words = [re.sub(r"[\W_]", "", heading.lower()) for heading in headings]
    columns = [_SYNONYMS.get(word, word) for word in words]
    # Beside a column of codes or levels, one headed "colour" holds names.
    meaning = "name" if {"hex", "red"} & {*columns} else "hex"
    return [meaning if column in ("color", "colour") else column for column in columns]


def _table(text: str, delimiter: str) -> tuple[list[str], list[_Row]]:
    """Return the meaning of each column and the rows of colours, passing over any title."""
    rows = _rows(text, delimiter)
    for row in rows:
        columns = _meanings(row.cells)
        is_header = "hex" in columns or {*_CHANNELS[:3]} <= {*columns}
        is_code = [bool(_HEX.fullmatch(cell)) for cell in row.cells]
        if is_header or any(is_code):
            body = list(islice(rows, 2 * MAX_COLORS))
            if is_header:
                return columns, [other for other in body if other.cells != row.cells]
            return _headless(row, is_code, body)
    return [], []


def _headless(first: _Row, is_code: list[bool], others: list[_Row]) -> tuple[list[str], list[_Row]]:
    if sum(is_code) > 1:  # Colours side by side
        rows = [_Row(row.line, [cell]) for row in [first, *others] for cell in row.cells if cell]
        return ["hex", *[""] * len(is_code)], rows
    columns = [
        "hex" if is_hex else "name" if re.search(r"[^\W\d]", cell) else ""
        for cell, is_hex in zip(first.cells, is_code, strict=True)
    ]
    return columns, [first, *others]


def _color(row: _Row, record: dict[str, str]) -> tuple[int, ...]:
    code, texts = record.get("hex"), [record.get(channel, "") for channel in _CHANNELS]
    levels = None
    if any(texts[:3]):
        whole = [re.fullmatch(r"(\d{1,3})([.,]0*)?", text) for text in texts if text]
        levels = (*(int(found[1]) for found in whole if found), 255)[:4]
        if not all(texts[:3]) or not all(whole) or max(levels) > 255:
            raise row.refusal("is not a colour; write whole levels in 0..255")
    if levels and not code:
        return levels
    if not code or not _HEX.fullmatch(code):
        raise row.refusal("is not a colour; write hex like #e4002b")
    color = parse_color(code)
    has_alpha = len(code.removeprefix("#").removeprefix("0x")) % 4 == 0
    compared = 4 if has_alpha and texts[3] else 3
    if levels and levels[:compared] != color[:compared]:
        raise row.refusal("has levels that differ from its hex; correct one, or delete its column")
    return levels if levels and texts[3] else color


def _share(record: dict[str, str]) -> float:
    """Shares change no result, so one that cannot be read counts as unknown."""
    found = re.fullmatch(r"(\d*[.,]?\d+(?:[eE]-\d+)?)\s*(%?)", record.get("share", ""))
    share = float(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else 0
    return share if share <= 1 else 0
