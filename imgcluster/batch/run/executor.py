"""Where tasks run. Every executor yields results in order, and holds only a few at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Outcome, failure

Work = Callable[[Job, Any], Any]

_DIED = "its worker process died, perhaps for lack of memory; try it alone, or lower --jobs"


class Died:
    """The result of a task whose process ended under it."""


def outcome_of(task: Task, result: Outcome | Died) -> Outcome:
    return failure(task.source, _DIED) if isinstance(result, Died) else result


class Executor:
    """Runs tasks in this process."""

    may_leave_files = False  # whether a worker may have died after staging some

    def map(self, work: Work, job: Job, items: Iterable[Any]) -> Iterator[Any]:
        return (work(job, item) for item in items)

    def call(self, work: Work, job: Job, item: Any) -> Any:
        return next(self.map(work, job, [item]))

    def close(self) -> None:
        """Stop whatever is still running."""
