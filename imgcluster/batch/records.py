"""What became of one file."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

Status = Literal["written", "unchanged", "kept", "failed"]
_REPORTED = (
    "input output status error colors mse psnr quality bytes_before bytes_after outputs notes "
    "palette shares"
)


@dataclass(frozen=True)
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
    pixels: int = 0  # how many the shares are of
    mse: float | None = None
    psnr: float | None = None
    quality: float | None = None
    bytes_before: int | None = None
    bytes_after: int | None = None
    table: tuple[list[Any], ...] = ()  # of a segmentation: the header, then its rows
    thumbnails: tuple[str, ...] = ()  # for a report: before and after, as data URIs
    data: bytes | None = None  # the picture, when the output is "-"

    @property
    def colors(self) -> int | None:
        return len(self.palette) or None

    def to_json(self) -> dict[str, Any]:
        """Return the record that ``--json`` prints. An exact copy's PSNR is null."""
        fields = {name: getattr(self, name) for name in _REPORTED.split()}
        if self.psnr == math.inf:
            fields["psnr"] = None
        if self.table:
            header, *rows = self.table
            fields["segments"] = [dict(zip(header[1:], row[1:], strict=True)) for row in rows]
        return fields

    def to_fields(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Record":
        tupled: dict[str, Any] = {
            name: tuple(value) for name, value in fields.items() if isinstance(value, list)
        }
        return cls(**fields | tupled)
