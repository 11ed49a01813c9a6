"""Fitting one model to all of a run's inputs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import tee

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Outcome
from imgcluster.batch.run.executor import Died, Executor, outcome_of
from imgcluster.batch.run.work import attempt
from imgcluster.models import Model
from imgcluster.pipeline.describe.histogram import describe, takes_palette
from imgcluster.pipeline.describe.pooling import as_template, describe_like, merged, pooled
from imgcluster.pipeline.fit.model import fit_model
from imgcluster.pipeline.load import read
from imgcluster.pipeline.naming import with_names
from imgcluster.pipeline.shares import fit_visible
from imgcluster.types import Histogram


def fit_shared(
    job: Job, tasks: Sequence[Task], executor: Executor, on_read: Callable[[int], object]
) -> Model | list[Outcome]:
    """Fit to every file that can be read. If none can, return the failure of each."""
    if job.options.teaches:
        from imgcluster.batch.run.examples import teach_shared

        taught = teach_shared(job, tasks)
        on_read(len(tasks))
        return taught
    remaining, failures = iter(tasks), []
    for task in remaining:
        first = executor.call(_describe_first, job, task)
        on_read(1)
        if isinstance(first, Histogram):
            break
        failures.append(outcome_of(task, first))
    else:
        return failures
    template = as_template(first)

    def merge(histograms: Sequence[Histogram]) -> Histogram:
        result = executor.call(_merge, job, histograms)
        return result if isinstance(result, Histogram) else _merge(job, histograms)

    def describe_groups(groups: Iterable[list[Task]]) -> Iterator[Histogram]:
        groups, sent = tee(groups)
        results = list(executor.map(_describe_group, job, ((template, group) for group in sent)))
        for group, result in zip(groups, results, strict=True):
            on_read(len(group))
            if isinstance(result, Died):  # Find the file to blame, and do without it alone.
                alone = executor.map(_describe_group, job, [(template, [task]) for task in group])
                histograms = [found for found in alone if isinstance(found, Histogram)]
                result = merge(histograms) if histograms else None
            if result:
                yield result

    total = pooled(first, remaining, describe_groups, merge)
    name = tasks[0].source if job.is_single else "the images"
    model = (fit_visible if job.command == "palette" else fit_model)(name, total, job.options)
    return with_names(name, model, job.options.names)


def _describe_first(job: Job, task: Task) -> Histogram | Outcome:
    def work() -> Histogram:
        picture = read(task.image(), job.options)
        return describe(picture, job.options, takes_palette(picture, job.options))

    return attempt(task, work)


def _describe_group(
    job: Job, first_and_tasks: tuple[Histogram, Sequence[Task]]
) -> Histogram | None:
    """Pool the files that can be read. The others are reported when they fail again later."""
    first, tasks = first_and_tasks

    def work(task: Task) -> Histogram | Outcome:
        return attempt(
            task, lambda: describe_like(read(task.image(), job.options), job.options, first)
        )

    histograms = [found for found in map(work, tasks) if isinstance(found, Histogram)]
    return merged(histograms) if histograms else None


def _merge(_: Job, histograms: Sequence[Histogram]) -> Histogram:
    return merged(histograms)
