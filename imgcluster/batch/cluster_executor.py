"""Tasks on a Dask distributed cluster whose workers see the same files."""

import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from imgcluster.batch.executors import Died, Executor, Work
from imgcluster.batch.job import STANDARD_STREAM, Job, is_suffix
from imgcluster.batch.plan import Task
from imgcluster.batch.records import Record
from imgcluster.errors import ImgclusterError, import_extra

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_TASKS_A_THREAD = 4


def _run(job: bytes, call: bytes) -> Any:
    """Run a task that came as bytes: Dask would otherwise search its arguments for graph keys."""
    work, item = pickle.loads(call)
    return work(pickle.loads(job), item)


def _full_path(name: str) -> str:
    return name if name == STANDARD_STREAM or is_suffix(name) else str(Path(name).absolute())


def _for_workers(item: Any) -> Any:
    """Give any job or tasks in an item full paths, as workers have other working directories."""
    if isinstance(item, Job):
        return replace(
            item.with_reading(jobs=item.options.jobs or 1),
            palette_files=tuple(map(_full_path, item.palette_files)),
            option_files=tuple(map(_full_path, item.option_files)),
            plot=item.plot and _full_path(item.plot),
            save_model=item.save_model and _full_path(item.save_model),
        )
    if isinstance(item, Task):
        return item._replace(
            source=str(Path(item.source).absolute()) if item.data is None else item.source,
            stem=str(Path(item.stem).absolute()),
            file=item.file and _full_path(item.file),
            protected=tuple(str(Path(name).absolute()) for name in item.protected),
        )
    return type(item)(map(_for_workers, item)) if isinstance(item, list | tuple) else item


def _as_given(result: Any, item: Any) -> Any:
    """Return a task's record with the paths that a local run would show."""
    if not isinstance(result, Record):
        return result
    full = _for_workers(item)

    def given(text: str) -> str:
        return text.replace(full.source, item.source).replace(full.stem, item.stem or full.stem)

    return replace(
        result,
        input=item.source,
        output=result.output and given(result.output),
        error=result.error and given(result.error),
        outputs=tuple(map(given, result.outputs)),
        notes=tuple(map(given, result.notes)),
    )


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
        shipped = self._client.submit(bytes, pickle.dumps(_for_workers(job)), pure=False)
        window = _TASKS_A_THREAD * max(1, sum(self._client.nthreads().values()))
        futures: deque[Any] = deque()
        for item in items:
            call = pickle.dumps((work, _for_workers(item)))
            futures.append((self._client.submit(_run, shipped, call, pure=False), item))
            if len(futures) > window:
                yield self._result(*futures.popleft())
        while futures:
            yield self._result(*futures.popleft())

    def _result(self, future: Any, item: Any) -> Any:
        try:
            return _as_given(future.result(), item)
        except self._distributed.KilledWorker:
            return Died()
        except Exception as error:
            raise ImgclusterError(
                f"{self._address}: the cluster failed ({str(error)[:100]!r}); check that it runs "
                "this version of imgcluster, then pass --resume"
            ) from error

    def close(self) -> None:
        self._client.close()
