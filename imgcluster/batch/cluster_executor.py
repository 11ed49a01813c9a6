"""Tasks on a Dask distributed cluster whose workers see the same files."""

import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from imgcluster.batch.executors import Died, Executor, Work
from imgcluster.batch.job import Job
from imgcluster.errors import ImgclusterError, import_extra

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_TASKS_A_THREAD = 4


def _run(job: bytes, call: bytes) -> Any:
    """Run a task that came as bytes: Dask would otherwise search its arguments for graph keys."""
    work, item = pickle.loads(call)
    return work(pickle.loads(job), item)


class DaskExecutor(Executor):
    def __init__(self, address: str) -> None:
        self._address = address
        self._distributed = import_extra("distributed", "dask", "--scheduler")
        try:
            self._client = self._distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ImgclusterError(
                f"{address}: no Dask scheduler answers; start one with `dask scheduler`"
            ) from error
        try:
            self._client.wait_for_workers(1, _WORKER_SECONDS)
        except TimeoutError as error:
            self.close()
            raise ImgclusterError(
                f"{address}: the scheduler has no workers; start some with `dask worker {address}`"
            ) from error

    def map(self, work: Work, job: Job, items: Iterable[Any]) -> Iterator[Any]:
        # As a task's result, the job travels once to each worker, and survives a worker's death.
        shipped = self._client.submit(
            bytes, pickle.dumps(job.with_reading(jobs=job.options.jobs or 1)), pure=False
        )
        window = _TASKS_A_THREAD * max(1, sum(self._client.nthreads().values()))
        futures: deque[Any] = deque()
        for item in items:
            futures.append(
                self._client.submit(_run, shipped, pickle.dumps((work, item)), pure=False)
            )
            if len(futures) > window:
                yield self._result(futures.popleft())
        while futures:
            yield self._result(futures.popleft())

    def _result(self, future: Any) -> Any:
        try:
            return future.result()
        except self._distributed.KilledWorker:
            return Died()
        except Exception as error:
            raise ImgclusterError(
                f"{self._address}: the cluster failed ({str(error)[:100]!r}); check that it runs "
                "this version of imgcluster, then pass --resume"
            ) from error

    def close(self) -> None:
        self._client.close()
