"""What a run gathers over all its files: counts, the table, the palette and the report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np

from imgcluster.api.saving import document_bytes
from imgcluster.batch.job import STANDARD_STREAM, Job, is_suffix
from imgcluster.batch.plan import Plan
from imgcluster.batch.records import Record
from imgcluster.reconstruct.tally import shares_of
from imgcluster.types import Palette
from imgcluster.write.files import Content, explained


class Totals:
    """Records wait in a temporary file, so memory does not grow with their number."""

    def __init__(self, job: Job, plan: Plan) -> None:
        self._job, self._plan = job, plan
        self.statuses: Counter[str] = Counter()
        self.bytes_before = self.bytes_after = 0
        self.notes: list[str] = []
        self._counts: Any = 0
        self._columns: dict[str, None] = {}
        self._spool: IO[bytes] | None = None

    def add(self, record: Record, palette_size: int) -> None:
        self.statuses[record.status] += 1
        self.bytes_before += record.bytes_before or 0
        self.bytes_after += record.bytes_after or 0
        if palette_size and record.shares:
            self._counts += np.rint(np.multiply(record.shares[:palette_size], record.pixels))
        if record.table:
            self._columns |= dict.fromkeys(record.table[0])
        if record.table or self._job.report:
            import pickle
            import tempfile

            with explained(Path(tempfile.gettempdir())):
                self._spool = self._spool or tempfile.TemporaryFile()  # noqa: SIM115
                pickle.dump(record, self._spool)

    def _records(self) -> Iterator[Record]:
        import pickle

        if self._spool:
            end = self._spool.seek(0, 2)
            self._spool.seek(0)
            while self._spool.tell() < end:
                yield pickle.load(self._spool)

    def close(self) -> None:
        if self._spool:
            self._spool.close()

    def palette(self, job: Job) -> Palette | None:
        """Return the one model's palette, with its shares of all the images together."""
        model = job.options.model
        if not model or not np.ndim(self._counts):
            return None
        if job.command != "palette":
            return replace(model.palette, shares=shares_of(self._counts))
        from imgcluster.api.extraction import sorted_palette

        return sorted_palette(model, self._counts, job.options.sort)

    def _write_table(self, stream: BinaryIO) -> None:
        from imgcluster.text import csv_bytes

        stream.write(csv_bytes([self._columns]))
        for record in self._records():
            header, *rows = record.table or [[]]
            places = [header.index(name) if name in header else None for name in self._columns]
            stream.write(
                csv_bytes([None if at is None else row[at] for at in places] for row in rows)
            )

    def files(self, job: Job) -> Iterator[tuple[Path, Content]]:
        """Yield the files that speak for the whole run."""
        plan, palette = self._plan, self.palette(job)
        if self._columns and job.output != STANDARD_STREAM:
            single = Path(f"{plan.tasks[0].stem}-segments.csv")
            yield (
                single if plan.is_single or not plan.folder else plan.folder / "segments.csv",
                self._write_table,
            )
        for name in job.palette_files if job.command == "palette" or not plan.is_single else ():
            if (
                palette
                and name != STANDARD_STREAM
                and (job.command == "palette" or not is_suffix(name))
            ):
                from imgcluster.palettes import alpha_note

                self.notes += alpha_note(palette, name)
                yield Path(name), document_bytes(palette, Path(name))
        if job.shared and job.save_model and job.options.model:
            yield Path(job.save_model), document_bytes(job.options.model, Path(job.save_model))
        if job.report:
            from imgcluster.report.page import write_page

            overview = job.command, self.statuses, (self.bytes_before, self.bytes_after), palette
            yield Path(job.report), lambda stream: write_page(stream, *overview, self._records)
