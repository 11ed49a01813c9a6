"""The work done for one file, wherever it runs."""

from collections.abc import Callable
from typing import TypeVar

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Outcome, Record, failure
from imgcluster.batch.run.palettes import extract
from imgcluster.batch.run.pictures import convert
from imgcluster.batch.run.staging import Staging
from imgcluster.errors import ImgclusterError
from imgcluster.load import TooLargeToShareError
from imgcluster.write.files import Outputs

Value = TypeVar("Value")


def _trace(job: Job, task: Task, staging: Staging) -> Record:
    from imgcluster.batch.run.tracing import trace

    return trace(job, task, staging)


def _shrink(job: Job, task: Task, staging: Staging) -> Record:
    from imgcluster.batch.run.shrinking import shrink

    return shrink(job, task, staging)


# What each command does with one input: it stages the files, and returns the record.
_COMMANDS: dict[str, Callable[[Job, Task, Staging], Record]] = {
    "quantize": convert,
    "segment": convert,
    "palette": extract,
    "shrink": _shrink,
    "trace": _trace,
}


def process(job: Job, task: Task, target: Outputs | None = None) -> Outcome:
    def work() -> Outcome:
        with target or Outputs(job.options.force, job.mark) as outputs:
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
