"""The table of objects, as CSV that is written a batch of rows at a time."""

import csv
import io
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from imgcluster.parallel import spans
from imgcluster.text import csv_bytes

_ROWS_AT_ONCE = 4096


def _constant(text: str) -> str:
    """Return a cell as part of a template. An empty cell alone would be written in quotes."""
    return csv_bytes([[text]]).decode()[:-1].replace("%", "%%") if text else ""


class ObjectWriter:
    """Writes one picture's rows; the header goes with the first batch, even an empty one."""

    def __init__(self, stream: BinaryIO, file: str) -> None:
        self._stream, self._file, self._has_header = stream, _constant(file), False

    def __call__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        if not self._has_header:
            self._stream.write(csv_bytes([["file", *columns]]))
            self._has_header = True
        count = len(columns["label"])
        if not count:
            return
        # One template for all the rows is several times faster than the csv module.
        cells, varying = [self._file], []
        for values in columns.values():
            if values.dtype.kind == "U":
                cells.append(_constant(str(values[0])))
            elif values.dtype.kind == "f" and np.isnan(values).all():
                cells.append("")
            else:
                cells.append("%.10g" if values.dtype.kind == "f" else "%s")
                varying.append(values)
        template = ",".join(cells) + "\n"
        for part in spans(count, _ROWS_AT_ONCE):
            rows = zip(*(values[part].tolist() for values in varying), strict=True)
            self._stream.write("".join(map(template.__mod__, rows)).encode())


def _header(file: BinaryIO) -> list[str]:
    return next(csv.reader([file.readline().decode()]))


def join_tables(stream: BinaryIO, paths: Iterable[Path]) -> None:
    """Write several pictures' tables as one, with every column that any of them has."""
    paths, columns = list(paths), dict[str, None]()
    for path in paths:
        with path.open("rb") as file:
            columns |= dict.fromkeys(_header(file))
    stream.write(csv_bytes([columns]))
    for path in paths:
        with path.open("rb") as file:
            if (header := _header(file)) == list(columns):
                shutil.copyfileobj(file, stream)
                continue
            text = io.TextIOWrapper(stream, "utf-8", newline="")
            rows = csv.DictReader((line.decode() for line in file), header)
            csv.DictWriter(text, columns, lineterminator="\n").writerows(rows)
            text.detach()
