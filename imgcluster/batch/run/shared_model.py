"""Fitting one model to all of a run's inputs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import tee

import numpy as np

from imgcluster.api.extraction import fit_visible
from imgcluster.api.fitting import fit_survey
from imgcluster.api.quantizing import paints
from imgcluster.api.surveying import merged, pooled, read, survey, survey_like
from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Outcome
from imgcluster.batch.run.executor import Died, Executor, outcome_of
from imgcluster.batch.run.work import attempt
from imgcluster.results import Model
from imgcluster.types import Survey


def fit_shared(
    job: Job, tasks: Sequence[Task], executor: Executor, on_read: Callable[[int], object]
) -> Model | list[Outcome]:
    """Fit to every file that can be read. If none can, return the failure of each."""
    remaining, failures = iter(tasks), []
    for task in remaining:
        first = executor.call(_survey_first, job, task)
        on_read(1)
        if isinstance(first, Survey):
            break
        failures.append(outcome_of(task, first))
    else:
        return failures
    # Its largest point tells the other files the scale.
    template = replace(
        first, summary=first.summary.take(np.argsort(np.abs(first.summary.points).max(1))[-1:])
    )

    def merge(surveys: Sequence[Survey]) -> Survey:
        result = executor.call(_merge, job, surveys)
        return result if isinstance(result, Survey) else _merge(job, surveys)

    def survey_groups(groups: Iterable[list[Task]]) -> Iterator[Survey]:
        groups, sent = tee(groups)
        results = list(executor.map(_survey_group, job, ((template, group) for group in sent)))
        for group, result in zip(groups, results, strict=True):
            on_read(len(group))
            if isinstance(result, Died):  # Find the file to blame, and do without it alone.
                alone = executor.map(_survey_group, job, [(template, [task]) for task in group])
                surveys = [found for found in alone if isinstance(found, Survey)]
                result = merge(surveys) if surveys else None
            if result:
                yield result

    total = pooled(first, remaining, survey_groups, merge)
    name = tasks[0].source if job.is_single else "the images"
    return (fit_visible if job.command == "palette" else fit_survey)(name, total, job.options)


def _survey_first(job: Job, task: Task) -> Survey | Outcome:
    def work() -> Survey:
        picture = read(task.image(), job.options)
        return survey(picture, job.options, paints(picture, job.options))

    return attempt(task, work)


def _survey_group(job: Job, first_and_tasks: tuple[Survey, Sequence[Task]]) -> Survey | None:
    """Pool the files that can be read. The others are reported when they fail again later."""
    first, tasks = first_and_tasks

    def work(task: Task) -> Survey | Outcome:
        return attempt(
            task, lambda: survey_like(read(task.image(), job.options), job.options, first)
        )

    surveys = [found for found in map(work, tasks) if isinstance(found, Survey)]
    return merged(surveys) if surveys else None


def _merge(_: Job, surveys: Sequence[Survey]) -> Survey:
    return merged(surveys)
