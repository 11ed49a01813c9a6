"""What became of one file."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

import numpy as np

from imgcluster.color import parse_color
from imgcluster.errors import OutputError
from imgcluster.frozen import frozen
from imgcluster.types import Palette
from imgcluster.write.files import FileState, Staged, commit, file_state

Status = Literal["written", "unchanged", "kept", "failed"]
NOT_A_PICTURE = "not a picture"  # why a file of a site is kept
_REPORTED = (
    "input output status error colors mse psnr quality bytes_before bytes_after outputs notes "
    "palette shares"
)


@frozen(eq=True)
class Record:
    """One file's outcome. ``unchanged`` means that the very same outputs were there already."""

    input: str
    status: Status
    output: str | None = None  # the picture
    outputs: tuple[str, ...] = ()  # every file that belongs to this input
    error: str | None = None
    notes: tuple[str, ...] = ()
    palette: tuple[str, ...] = ()  # hex
    shares: tuple[float, ...] = ()
    color_names: tuple[str, ...] = ()
    pixels: int = 0  # how many the shares are of
    mse: float | None = None
    psnr: float | None = None
    quality: float | None = None
    confidence: float | None = None  # of taught classes
    bytes_before: int | None = None
    bytes_after: int | None = None
    table: tuple[list[Any], ...] = ()  # of a segmentation: the header, then its rows
    objects_file: str | None = None  # where its objects wait to join the run's table
    object_sizes: tuple[list[Any], ...] = ()  # for a report: see `SizeTally`
    thumbnails: tuple[Any, ...] = ()  # for a report: the fields of `Thumbnails`
    data: bytes | None = None  # the picture, when the output is "-"

    @property
    def colors(self) -> int | None:
        return len(self.palette) or None

    def as_palette(self) -> Palette:
        colors = np.array([*map(parse_color, self.palette)], np.uint8).reshape(-1, 4)
        return Palette(colors, np.array(self.shares), self.color_names)

    def to_json(self) -> dict[str, Any]:
        """Return the record that ``--json`` prints. An exact copy's PSNR is null."""
        fields = {name: getattr(self, name) for name in _REPORTED.split()}
        if self.psnr == math.inf:
            fields["psnr"] = None
        if self.confidence is not None:
            fields["confidence"] = self.confidence
        if self.table:
            header, *rows = self.table
            fields["segments"] = [dict(zip(header[1:], row[1:], strict=True)) for row in rows]
        return fields

    def reworded(self, reword: Callable[[str], str]) -> "Record":
        """Return the record with its error and notes passed through a function."""
        error = self.error and reword(self.error)
        return replace(self, error=error, notes=tuple(map(reword, self.notes)))

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Record":
        tupled: dict[str, Any] = {
            name: tuple(value) for name, value in fields.items() if isinstance(value, list)
        }
        return cls(**fields | tupled)


class Outcome(NamedTuple):
    """What a worker hands back: a record, and files that are not yet in place."""

    record: Record
    staged: tuple[Staged, ...] = ()
    source: str = ""  # a full path
    source_state: FileState | None = None  # before it was read

    def commit(self) -> None:
        replaces_source = any(file.target == self.source for file in self.staged)
        if replaces_source and file_state(self.source) != self.source_state:
            raise OutputError("changed while it was worked on, so it is left as it is; run again")
        commit(self.staged)


def failure(source: str, message: str) -> Outcome:
    is_named = source in message or message.startswith(f"{PurePath(source)}: ")
    named = message if is_named else f"{source}: {message}"
    return Outcome(Record(source, "failed", error=" ".join(named.splitlines())))
