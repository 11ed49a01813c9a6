"""A run's work on one of its inputs, with pictures from memory and the files kept there."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Outcome, Record
from imgcluster.batch.record.run_record import RunRecord
from imgcluster.batch.run.executor import Executor, Work
from imgcluster.batch.run.work import process
from imgcluster.batch.runner import Run
from imgcluster.load import ImageFile
from imgcluster.types import Picture
from imgcluster.write.files import Content, Outputs


class Rehearsed(NamedTuple):
    record: Record
    stem: str  # of the files' paths
    files: dict[str, bytes]  # by the paths that the run would give them


class _KeptOutputs(Outputs):
    def __init__(self) -> None:
        super().__init__()
        self.files: dict[str, bytes] = {}

    def add(self, path: Path, content: Content, *_: Any, **__: Any) -> int:
        if not isinstance(content, bytes):
            content(stream := io.BytesIO())
            content = stream.getvalue()
        self.files[str(path)], self.changed = content, True
        return len(content)


def _has_one_palette(job: Job) -> bool:
    """Say whether the result is one palette, whose shares and order come from every input."""
    return job.command == "palette" and not job.options.each


class _OneTask(Executor):
    """Reads every input for a shared fit, but makes the pictures of only one."""

    def __init__(self, source: str) -> None:
        self.source, self.outputs = source, _KeptOutputs()

    def _process(self, job: Job, task: Task) -> Outcome:
        if task.source != self.source and not _has_one_palette(job):
            return Outcome(Record(task.source, "unchanged"))
        return process(job, task, self.outputs)

    def map(self, work: Work, job: Job, items: Iterable[Any]) -> Iterator[Any]:
        return super().map(self._process if work is process else work, job, items)


class Rehearsal(Run):
    """A run that writes nothing. ``picture_of`` gives an input as `read` would."""

    def __init__(
        self, job: Job, inputs: Sequence[str | ImageFile], picture_of: Callable[[str], Picture]
    ) -> None:
        class HeldTask(Task):
            def image(self) -> Any:
                return picture_of(self.source) if self.data is None else super().image()

        super().__init__(job, inputs)
        self.plan.tasks[:] = [HeldTask(*task) for task in self.plan.tasks]

    def _model_notes(self, run_record: RunRecord) -> Sequence[str]:
        """Return what a run says of its shared model once all its files are done."""
        if not (self.job.options.examples and self.job.options.teaches):
            return self._fit_notes
        from imgcluster.batch.run.examples import closing_notes

        return closing_notes(run_record.model, ())

    def result_of(self, source: str) -> Rehearsed:
        run_record, executor = RunRecord(), _OneTask(source)
        self._complete_plan(run_record)
        records = {record.input: record for record in self._records(executor, run_record)}
        record = records[source]
        if _has_one_palette(self.job):
            for each in records.values():
                self.totals.add(each)
            if palette := self.totals.palette:
                colors, shares = tuple(palette.hex), tuple(palette.shares.tolist())
                record = replace(record, palette=colors, shares=shares, color_names=palette.names)
        if not record.error:
            record = replace(record, notes=(*record.notes, *self._model_notes(run_record)))
        stem = next(task.stem for task in self.plan.tasks if task.source == source)
        return Rehearsed(record, stem, executor.outputs.files)
