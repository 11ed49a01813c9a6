"""`run`: a whole job, from inputs to files."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from imgcluster.api.keywords import K, PathLike
from imgcluster.api.surveying import pooled
from imgcluster.batch import tasks as work
from imgcluster.batch.executors import Died, Executor, make_executor
from imgcluster.batch.job import Job, make_job
from imgcluster.batch.plan import Task, check_not_input, make_plan
from imgcluster.batch.records import Record
from imgcluster.batch.totals import Totals
from imgcluster.errors import ImgclusterError, OptionError, OutputError
from imgcluster.load import ImageFile
from imgcluster.results import Model
from imgcluster.types import Palette, Survey
from imgcluster.write.files import TEMPORARY_PATTERN, Outputs

if TYPE_CHECKING:
    from imgcluster.batch.journal import Journal

_DIED = "its worker process died, perhaps for lack of memory; try it alone, or lower --jobs"


def run(
    command: str, inputs: PathLike | Iterable[PathLike], k: K = None, **options: Any
) -> list[Record]:
    """Do what ``imgcluster COMMAND INPUT...`` does, and return a `Record` for each file.

    ``command`` is ``"quantize"``, ``"segment"`` or ``"palette"``, and the options are that
    command's, with underscores; ``-o`` is ``output``. A file that fails gives a record and does
    not stop the rest. In a script, call this under ``if __name__ == "__main__":``.

    >>> [record.colors for record in run("quantize", "images/cat.jpg", 4, output="outputs/run")]
    [4]
    """
    names = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not all(isinstance(name, str | os.PathLike) for name in names):
        raise OptionError(
            "run takes files and folders; for images in memory, call quantize or segment"
        )
    return list(Run(make_job(command, k, options), [os.fspath(name) for name in names]))


class Run:
    """A planned job. Iterating does it, yielding each file's record in order."""

    def __init__(self, job: Job, inputs: Sequence[str | ImageFile]) -> None:
        self.plan = make_plan(job, inputs)
        if job.resume and self.plan.is_single:
            raise OptionError("--resume has no effect on a single file; leave it out")
        files = len(self.plan.tasks)
        # Thumbnails shrink as they multiply, which keeps 1,000 images under 30 MB.
        side = max(200, min(900, int(5000 / max(files, 1) ** 0.5))) if job.report else 0
        self.job = replace(job, is_single=self.plan.is_single, thumbnail_side=side)
        self.totals = Totals(self.job, self.plan)
        self.written: list[Path] = []  # the files that speak for the whole run
        self.on_surveyed: Callable[[int], object] = int  # told how many more files the fit has seen
        self._lost_worker = False

    @property
    def palette(self) -> Palette | None:
        return self.totals.palette(self.job)

    def __iter__(self) -> Iterator[Record]:
        journal, is_finished = self._journal(), False
        if journal and journal.was_forced:
            self.job = replace(self.job, force=True)
        try:
            with ExitStack() as stack:
                stack.callback(self.totals.close)
                executor = make_executor(self.job, len(self.plan.tasks))
                stack.callback(executor.close)
                for record in self._records(executor, journal):
                    model = self.job.options.model
                    self.totals.add(record, model.k if model else 0)
                    yield record
                is_finished = True
                self._write_totals()
        except ImgclusterError:
            is_finished = not self.totals.statuses and not self.job.resume
            raise
        finally:
            if journal:
                journal.close(is_finished)
        # A killed process leaves its partial files, and Dask hides deaths that it recovers from.
        if self.plan.folder and (self._lost_worker or self.job.resume or self.job.scheduler):
            for leftover in self.plan.folder.rglob(TEMPORARY_PATTERN):
                with suppress(OSError):
                    leftover.unlink()

    def _journal(self) -> "Journal | None":
        if self.plan.is_single or not self.plan.folder:
            return None
        from imgcluster.batch.journal import Journal

        return Journal(self.plan.folder, self.job)

    def _records(self, executor: Executor, journal: "Journal | None") -> Iterator[Record]:
        for folder, error in self.plan.unreadable.items():
            yield Record(folder, "failed", error=str(error))
        tasks = self.plan.tasks
        if self.job.shared:
            model = journal.model if journal else None
            if not model:
                failures: list[Record] = []
                if not (model := self._fit(executor, failures)):
                    yield from failures
                    return
                if journal:
                    journal.add_model(model)
            self.job = replace(self.job, options=replace(self.job.options, model=model))
        is_due = [not (journal and journal.finished(task)) for task in tasks]
        due = (task for task, flag in zip(tasks, is_due, strict=True) if flag)
        outcomes = executor.map(work.process, self.job, due)
        for task, flag in zip(tasks, is_due, strict=True):
            record = self._record(
                task, next(outcomes) if flag else journal and journal.finished(task)
            )
            if journal and flag:
                journal.add(task, record)
            yield record

    def _record(self, task: Task, outcome: object) -> Record:
        if isinstance(outcome, Record):
            return outcome
        self._lost_worker = True
        return work.failure(task, _DIED)

    def _fit(self, executor: Executor, failures: list[Record]) -> Model | None:
        """Fit one model to every file that can be read; None, with ``failures``, if none can."""
        from imgcluster.api.extraction import fit_visible
        from imgcluster.api.fitting import fit_survey

        job, tasks = self.job, iter(self.plan.tasks)
        for task in tasks:
            first = executor.call(work.survey_first, job, task)
            self.on_surveyed(1)
            if isinstance(first, Survey):
                break
            failures.append(self._record(task, first))
        else:
            return None
        # Its largest point tells the other files the scale.
        template = replace(
            first, summary=first.summary.take(np.argsort(np.abs(first.summary.points).max(1))[-1:])
        )

        def merge(surveys: Sequence[Survey]) -> Survey:
            outcome = executor.call(work.merge_surveys, job, surveys)
            return outcome if isinstance(outcome, Survey) else work.merge_surveys(job, surveys)

        def survey_groups(groups: Iterable[list[Task]]) -> Iterator[Survey]:
            groups, sent = tee(groups)
            outcomes = list(
                executor.map(work.survey_group, job, ((template, group) for group in sent))
            )
            for group, outcome in zip(groups, outcomes, strict=True):
                self.on_surveyed(len(group))
                if isinstance(outcome, Died):  # Find the file to blame, and do without it alone.
                    alone = executor.map(
                        work.survey_group, job, [(template, [task]) for task in group]
                    )
                    surveys = [found for found in alone if isinstance(found, Survey)]
                    outcome = merge(surveys) if surveys else None
                if outcome:
                    yield outcome

        survey = pooled(first, tasks, survey_groups, merge)
        name = self.plan.tasks[0].source if self.plan.is_single else "the images"
        return (fit_visible if job.command == "palette" else fit_survey)(name, survey, job.options)

    def _write_totals(self) -> None:
        """Write each file that can be written, then raise for the first that cannot."""
        job, problems = self.job, []
        # If every result agrees with this run, an older table or report of them is only shorter.
        may_extend = job.resume and not self.totals.statuses["failed"]
        for path, content in self.totals.files(job):
            sources = [task.source for task in self.plan.tasks if task.data is None]
            is_listing = not isinstance(content, bytes)
            try:
                check_not_input(path, [*sources, *job.option_files], "choose another name")
                with Outputs(job.force or (may_extend and is_listing)) as outputs:
                    outputs.add(path, content)
                self.written.append(path)
            except OutputError as problem:
                problems.append(problem)
        if problems:
            raise problems[0]
