"""`run`: a whole job, from inputs to files. Plan, run, record."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import compress
from typing import Any

from imgcluster.batch.job import Job, make_job
from imgcluster.batch.plan.inputs import find_inputs
from imgcluster.batch.plan.mode import with_mode
from imgcluster.batch.plan.names import name_results
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Outcome, Record, failure
from imgcluster.batch.record.run_record import RunRecord, open_record
from imgcluster.batch.record.totals import Totals
from imgcluster.batch.run.executor import Executor, outcome_of
from imgcluster.batch.run.work import process
from imgcluster.errors import ImgclusterError, OptionError, OutputError
from imgcluster.load import ImageFile
from imgcluster.options.keywords import K, PathLike
from imgcluster.parallel import core_count
from imgcluster.write.files import discard, remove_temporaries


def run(
    command: str, inputs: PathLike | Iterable[PathLike], k: K = None, **options: Any
) -> list[Record]:
    """Do what ``imgcluster COMMAND INPUT...`` does, and return a `Record` for each file.

    ``command`` is ``"quantize"``, ``"segment"``, ``"palette"``, ``"shrink"`` or ``"trace"``, and
    the options are that command's, with underscores; ``-o`` is ``output``. A file that fails gives
    a record and does not stop the rest. In a script, call this under ``if __name__ ==
    "__main__":``.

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
    """A job and its inputs. Iterating does it, yielding each file's record in order.

    Closing the iterator stops the run as Ctrl-C does, so that it can be resumed.
    """

    totals: Totals  # once iterating has begun

    def __init__(self, job: Job, inputs: Sequence[str | ImageFile]) -> None:
        if job.options.examples:
            from imgcluster.batch.plan import examples

            job = examples.with_strokes_apart(job, inputs)
        self.plan = find_inputs(job, inputs)
        self.job = replace(with_mode(job, self.plan.tasks), is_single=self.plan.is_single)
        if job.options.examples:
            self.job = examples.with_strokes_paired(self.job, self.plan.tasks)
        self.on_described: Callable[[int], object] = (
            int  # told how many more files the fit has seen
        )
        self.check_folder: Callable[[str], object] = str  # may refuse one that is written to
        self._has_replaced = False
        self._fit_notes: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Record]:
        run_record = open_record(self.job, self.plan)
        is_finished, may_leave_files = False, True
        try:
            self._complete_plan(run_record)
            run_record.take_mark(self.plan)
            self.job = replace(self.job, mark=run_record.mark)
            with closing(_executor(self.job, len(self.plan.tasks))) as executor:
                for record in self._records(executor, run_record):
                    self.totals.add(record)
                    yield record
            may_leave_files = executor.may_leave_files or run_record.was_interrupted
            if self.job.options.examples and self.job.options.teaches:
                from imgcluster.batch.run.examples import closing_notes

                self.totals.notes += closing_notes(run_record.model, run_record.records())
            self.totals.write_files()
            is_finished = True
        except ImgclusterError:  # A run that has changed nothing has nothing to resume.
            is_finished = not (self._has_replaced or run_record.was_interrupted)
            raise
        finally:
            if may_leave_files:
                remove_temporaries(self.plan.written_folders, run_record.mark)
            if hasattr(self, "totals") and (is_finished or not run_record.is_resumable):
                self.totals.remove_object_files()
            if is_finished and run_record.was_interrupted:  # An input may have gone, or now fail.
                remove_temporaries(self.plan.written_folders, run_record.mark, ".rows")
            run_record.close(is_finished)
        self.totals.notes += (f"left out {name}" for name in self.plan.left_out)
        if not self.totals.statuses["failed"]:
            self.totals.notes += self._fit_notes
        if self.plan.passed_over and not self.totals.statuses["failed"]:
            self.totals.notes.append(
                f"{self.plan.passed_over[0]} and any like it were passed over, as they have the "
                "names of other pictures' results"
            )

    def _complete_plan(self, run_record: RunRecord) -> None:
        job = self.job
        name_results(job, self.plan, run_record.earlier_stems)
        for folder in self.plan.written_folders:
            self.check_folder(folder)
        # Thumbnails shrink as they multiply, which keeps 1,000 images near 30 MB.
        side = max(200, min(900, int(5000 / max(len(self.plan.tasks), 1) ** 0.5)))
        self.job = replace(
            job.with_options(force=job.options.force or run_record.was_forced),
            thumbnail_side=side if job.options.report else 0,
        )
        self.totals = Totals(self.job, self.plan, run_record)

    def _records(self, executor: Executor, run_record: RunRecord) -> Iterator[Record]:
        job, tasks = self.job, self.plan.tasks
        for folder, error in self.plan.unreadable.items():
            yield self._commit(folder, failure(folder.source, error), run_record)
        if job.options.features == "deep" and not job.options.scheduler:
            from imgcluster.features.weights import fetch_weights

            fetch_weights()  # once, and not in every worker
        if job.options.shared and not run_record.model:
            from imgcluster.batch.run.shared_model import fit_shared

            fitted = fit_shared(job, tasks, executor, self.on_described)
            if isinstance(fitted, list):
                for task, outcome in zip(tasks, fitted, strict=True):
                    yield self._commit(task, outcome, run_record)
                return
            run_record.add_model(fitted)
            self._fit_notes = fitted.notes
        if job.options.shared:
            job = job.with_options(model=run_record.model)
        elif job.options.examples and not job.is_single:
            from imgcluster.batch.run.examples import with_common_colors

            job, notes = with_common_colors(job, tasks)
            self.totals.notes += notes
        is_due = [not run_record.is_finished(task) for task in tasks]
        results = executor.map(process, job, compress(tasks, is_due))
        for task, is_run in zip(tasks, is_due, strict=True):
            if is_run:
                yield self._commit(task, outcome_of(task, next(results)), run_record)
            else:
                yield run_record.recall(task)

    def _commit(self, task: Task, outcome: Outcome, run_record: RunRecord) -> Record:
        """Record an outcome, and only then move its files into place."""
        run_record.add(task, outcome)
        self._has_replaced |= any(file.temporary for file in outcome.staged)
        try:
            outcome.commit()
        except OutputError as error:
            discard(outcome.staged)
            outcome = failure(task.source, str(error))
            run_record.add(task, outcome, amends=True)
        return outcome.record


def _executor(job: Job, files: int) -> Executor:
    if job.options.scheduler:
        from imgcluster.batch.run.cluster import DaskExecutor

        return DaskExecutor(job.options.scheduler)
    if files < 2:
        return Executor()
    from imgcluster.batch.run.processes import ProcessExecutor, may_start_workers

    if not may_start_workers():
        return Executor()
    return ProcessExecutor(min(files, core_count(job.options.jobs)))
