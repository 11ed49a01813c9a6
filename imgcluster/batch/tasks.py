"""The work done for one file, wherever it runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from imgcluster.api.quantizing import paints, quantize_picture
from imgcluster.api.surveying import merged, read, survey, survey_like
from imgcluster.batch.convert import convert, thumbnails_of
from imgcluster.batch.job import Job
from imgcluster.batch.plan import Task
from imgcluster.batch.records import Record
from imgcluster.batch.writer import Writer
from imgcluster.errors import ImgclusterError
from imgcluster.load import TooLargeToShareError
from imgcluster.reconstruct.tally import shares_of
from imgcluster.types import Survey
from imgcluster.write.files import Outputs

Outcome = TypeVar("Outcome")


def attempt(task: Task, work: Callable[[], Outcome]) -> Outcome | Record:
    """Return what ``work`` gives, or else the record of its failure: a file fails alone."""
    try:
        return work()
    except TooLargeToShareError:
        raise
    except ImgclusterError as error:
        message = str(error)
    except MemoryError:
        message = "ran out of memory; lower --jobs, or scale it down"
    except Exception as error:
        message = f"unexpected {type(error).__name__}: {error}; please report this as a bug"
    return failure(task, message)


def failure(task: Task, message: str) -> Record:
    named = message if task.source in message else f"{task.source}: {message}"
    return Record(task.source, "failed", error=" ".join(named.splitlines()))


def survey_first(job: Job, task: Task) -> Survey | Record:
    def work() -> Survey:
        picture = read(task.image(), job.options)
        return survey(picture, job.options, paints(picture, job.options))

    return attempt(task, work)


def survey_group(job: Job, first_and_tasks: tuple[Survey, Sequence[Task]]) -> Survey | None:
    """Pool the files that can be read. The others are reported when they fail again later."""
    first, tasks = first_and_tasks

    def work(task: Task) -> Survey | Record:
        return attempt(
            task, lambda: survey_like(read(task.image(), job.options), job.options, first)
        )

    surveys = [found for found in map(work, tasks) if isinstance(found, Survey)]
    return merged(surveys) if surveys else None


def merge_surveys(_: Job, surveys: Sequence[Survey]) -> Survey:
    return merged(surveys)


def process(job: Job, task: Task) -> Record:
    return attempt(
        task, lambda: _count(job, task) if job.command == "palette" else convert(job, task)
    )


def _count(job: Job, task: Task) -> Record:
    from imgcluster.api.extraction import count_colors

    model, picture = job.options.model, read(task.image(), job.options)
    assert model
    counts = count_colors(picture, model, job.options)
    record = Record(
        task.source,
        "unchanged",
        palette=tuple(model.palette.hex),
        shares=tuple(shares_of(counts).tolist()),
        pixels=int(counts.sum()),
    )
    if not (job.plot or job.report):
        return record
    from imgcluster.api.viewing import subsampled

    small = subsampled(picture, 1000)
    result = quantize_picture(small, job.options)
    with Outputs(job.force) as outputs:
        if job.plot:
            Writer(job, task, outputs).add_plot(
                small, replace(result, history=model.clustering.history)
            )
    return replace(record, thumbnails=thumbnails_of(job, small, result))
