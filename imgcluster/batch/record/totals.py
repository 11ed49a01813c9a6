"""What a run gathers over all its files: counts, the table, the palette and the report."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import numpy as np

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Plan, Task
from imgcluster.batch.record.outcome import Record
from imgcluster.batch.record.run_record import RunRecord
from imgcluster.errors import OutputError
from imgcluster.pipeline.write.parts import document_bytes
from imgcluster.reconstruct.tally import shares_of
from imgcluster.types import Palette
from imgcluster.write.files import Content, Outputs


class Totals:
    """Sums over the records so far. What needs each record reads them again from the run's."""

    def __init__(self, job: Job, plan: Plan, run_record: RunRecord) -> None:
        self._job, self._plan, self._run_record = job, plan, run_record
        self.statuses: Counter[str] = Counter()
        self.reasons_kept: Counter[str] = Counter()
        self.bytes_before = self.bytes_after = 0
        self.notes: list[str] = []
        self.written: list[Path] = []  # the files that speak for the whole run
        self._counts: Any = 0
        self._columns: dict[str, None] = {}

    def add(self, record: Record) -> None:
        self.statuses[record.status] += 1
        if record.status == "kept" and self._job.mirrors_site:
            self.reasons_kept[record.notes[0]] += 1
        self.bytes_before += record.bytes_before or 0
        self.bytes_after += record.bytes_after or 0
        model = self._run_record.model or self._job.options.model
        if model and record.shares:
            self._counts += np.rint(np.multiply(record.shares[: model.k], record.pixels))
        if record.table:
            self._columns |= dict.fromkeys(record.table[0])

    @property
    def palette(self) -> Palette | None:
        """The one model's palette, with its shares of all the images together."""
        model = self._run_record.model or self._job.options.model
        if not model or not np.ndim(self._counts):
            return None
        if self._job.command != "palette":
            return replace(model.palette, shares=shares_of(self._counts))
        from imgcluster.pipeline.shares import sorted_palette

        return sorted_palette(model, self._counts, self._job.options.sort)

    def write_files(self) -> None:
        """Write each of the run's own files that can be written, then raise for one that cannot."""
        contents: dict[str, Callable[[Path], Content | None]] = {
            "table": self._table,
            "objects": self._objects,
            "palette": self._palette_file,
            "palettes": self._palette_table,
            "model": self._model_file,
            "report": self._report,
        }
        problems = []
        for kind, name in self._plan.run_files:
            if self._is_from_earlier_run(kind, Path(name)):
                self.notes.append(f"{name} is left as it is, since no picture has changed")
                continue
            try:
                if content := contents[kind](path := Path(name)):
                    with Outputs(self._job.options.force, self._run_record.mark) as outputs:
                        outputs.add(path, content)
                    self.written.append(path)
            except OutputError as problem:
                problems.append(problem)
        if problems:
            raise problems[0]

    def _is_from_earlier_run(self, kind: str, path: Path) -> bool:
        """Say whether a file was made from originals that this repeated in-place run cannot see."""
        options = self._job.options
        writes = self.statuses["written"] + self._run_record.recalled_writes
        is_repeat = options.in_place and self.statuses["unchanged"] and not writes
        return bool(is_repeat and path.is_file() and not (kind == "report" and options.force))

    def _table(self, _: Path) -> Content | None:
        from imgcluster.text import csv_bytes

        def write(stream: BinaryIO) -> None:
            stream.write(csv_bytes([self._columns]))
            for record in self._run_record.records():
                header, *rows = record.table or [[]]
                places = [header.index(name) if name in header else None for name in self._columns]
                stream.write(
                    csv_bytes([None if at is None else row[at] for at in places] for row in rows)
                )

        return write if self._columns else None

    def _object_files(self) -> list[Path]:
        records = self._run_record.records() if self._job.options.objects else ()
        return [Path(record.objects_file) for record in records if record.objects_file]

    def _objects(self, _: Path) -> Content | None:
        from imgcluster.write.objects import join_tables

        files = self._object_files()
        return (lambda stream: join_tables(stream, files)) if files else None

    def remove_object_files(self) -> None:
        """Call this once the run is past resuming."""
        for file in self._object_files():
            file.unlink(missing_ok=True)

    def _palette_file(self, path: Path) -> Content | None:
        from imgcluster.palettes import alpha_note

        if not (palette := self.palette):
            return None
        self.notes += alpha_note(palette, str(path))
        return document_bytes(palette, path)

    def _palette_table(self, _: Path) -> Content:
        from imgcluster.palettes.tables import HEADER, palette_rows
        from imgcluster.text import csv_bytes

        def write(stream: BinaryIO) -> None:
            stream.write(csv_bytes([["file", *HEADER]]))
            tasks = [*self._plan.unreadable, *self._plan.tasks]
            for task, record in zip(tasks, self._run_record.records(), strict=True):
                rows = palette_rows(record.as_palette())
                stream.write(csv_bytes([task.name, *row] for row in rows))

        return write

    def _model_file(self, path: Path) -> Content | None:
        model = self._run_record.model
        return document_bytes(model, path) if model else None

    def _report(self, _: Path) -> Content:
        from imgcluster.report.page import write_page

        def records() -> Iterator[Record]:
            tasks = [*self._plan.unreadable, *self._plan.tasks]
            for task, record in zip(tasks, self._run_record.records(), strict=True):
                yield _without_locations(self._job, task, record)

        sizes = self.bytes_before, self.bytes_after
        overview = self._job.command, self.statuses, sizes, self.palette
        return lambda stream: write_page(stream, *overview, records)


def _reveals_location(path: PurePath) -> bool:
    return bool(path.anchor) or os.pardir in path.parts


def _without_locations(job: Job, task: Task, record: Record) -> Record:
    """Return a record fit to be passed around: its paths do not say where the folders are."""
    source = PurePath(record.input)  # A resumed run may spell it another way than the task.
    name = task.name if _reveals_location(source) else record.input
    named = [
        task.stem,
        job.options.plot,
        job.options.save_model,
        *job.palette_files,
        *record.outputs[:1],
    ]
    folders = {str(Path.cwd())}
    for path in map(Path, filter(None, named)):
        folders.add(str(path.resolve().parent))
        if _reveals_location(path):
            folders.add(str(path.parent))

    def shortened(text: str) -> str:
        text = text.replace(record.input, name).replace(str(source), name)
        for folder in sorted(folders, key=len, reverse=True):
            text = text.replace(folder + os.sep, "")
        return text

    return replace(record.reworded(shortened), input=name)
