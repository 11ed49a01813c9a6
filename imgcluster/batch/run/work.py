"""The work done for one file, wherever it runs."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Outcome, Record, failure
from imgcluster.batch.run.pictures import convert, thumbnails_of
from imgcluster.batch.run.side_files import add_side_files
from imgcluster.batch.run.staging import Staging
from imgcluster.errors import ImgclusterError
from imgcluster.load import TooLargeToShareError
from imgcluster.pipeline.load import read
from imgcluster.pipeline.path import quantize_picture
from imgcluster.reconstruct.tally import shares_of
from imgcluster.write.files import Outputs

Value = TypeVar("Value")


def _count_colors(job: Job, task: Task, staging: Staging) -> Record:
    from imgcluster.pipeline.shares import count_colors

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
    if not (job.options.plot or job.options.report):
        return record
    from imgcluster.pipeline.view import subsampled

    small = subsampled(picture, 1000)
    result = replace(quantize_picture(small, job.options), history=model.clustering.history)
    add_side_files(job, task, small, result, staging)
    return replace(record, thumbnails=thumbnails_of(job, small, result))


# What each command does with one input: it stages the files, and returns the record.
_COMMANDS: dict[str, Callable[[Job, Task, Staging], Record]] = {
    "quantize": convert,
    "segment": convert,
    "palette": _count_colors,
}


def process(job: Job, task: Task) -> Outcome:
    def work() -> Outcome:
        with Outputs(job.options.force, job.mark) as outputs:
            staging = Staging(job, task, outputs)
            return staging.outcome(_COMMANDS[job.command](job, task, staging))

    return attempt(task, work)


def attempt(task: Task, work: Callable[[], Value]) -> Value | Outcome:
    """Return what ``work`` gives, or else the outcome of its failure: a file fails alone."""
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
    return failure(task.source, message)
