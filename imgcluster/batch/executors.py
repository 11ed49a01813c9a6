"""Where tasks run. Every executor yields results in order, and holds only a few at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from imgcluster.batch.job import Job
from imgcluster.parallel import core_count

Work = Callable[[Job, Any], Any]


class Died:
    """The result of a task whose process ended under it."""


class Executor:
    """Runs tasks in this process."""

    def map(self, work: Work, job: Job, items: Iterable[Any]) -> Iterator[Any]:
        return (work(job, item) for item in items)

    def call(self, work: Work, job: Job, item: Any) -> Any:
        return next(self.map(work, job, [item]))

    def close(self) -> None:
        """Stop whatever is still running."""


def make_executor(job: Job, files: int) -> Executor:
    if job.scheduler:
        from imgcluster.batch.cluster_executor import DaskExecutor

        return DaskExecutor(job.scheduler)
    if files < 2:
        return Executor()
    from imgcluster.batch.process_executor import ProcessExecutor

    return ProcessExecutor(min(files, core_count(job.options.jobs)))
