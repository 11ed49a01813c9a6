"""Tasks on a Dask distributed cluster whose workers see the same files."""

import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from imgcluster import version
from imgcluster.batch.job import Job, is_suffix
from imgcluster.batch.plan.files import side_files
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Outcome
from imgcluster.batch.run.executor import Died, Executor, Work
from imgcluster.errors import ImgclusterError, import_extra
from imgcluster.options.kinds import STANDARD_STREAM, is_folder_name
from imgcluster.options.table import rows_of

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_POLL_SECONDS = 5
_TASKS_A_THREAD = 4


def _check_version(ours: str, theirs: str) -> None:
    if theirs != ours:
        raise ImgclusterError(
            f"a worker runs imgcluster version {theirs}, not {ours}; install the same on every "
            "machine, then pass --resume"
        )


def _run(client_version: str, job: bytes, call: bytes) -> Any:
    """Run a task that came as bytes: Dask would otherwise search its arguments for graph keys."""
    _check_version(client_version, version.__version__)  # This worker may have joined late.
    work, item = pickle.loads(call)
    return work(pickle.loads(job), item)


def _full_path(name: str) -> str:
    is_path = name and name != STANDARD_STREAM
    return str(Path(name).absolute()) if is_path else name


def _written_names(job: Job) -> dict[str, str | tuple[str, ...]]:
    """Return the value of each option that says where to write."""
    rows = rows_of(job.command, "run")
    values = {name: getattr(job.options, name) for name in rows if rows[name].kind.is_written}
    return {name: value for name, value in values.items() if value}


def _in_full(names: str | tuple[str, ...]) -> str | tuple[str, ...]:
    if isinstance(names, tuple):  # Among palette files, a folder is told by how it is spelt.
        return tuple(name if is_folder_name(name) else str(_in_full(name)) for name in names)
    return names if is_suffix(names) else _full_path(names)


def _for_workers(item: Any) -> Any:
    """Give any job or tasks in an item full paths, as workers have other working directories."""
    if isinstance(item, Job):
        changes: dict[str, Any] = {
            option: _in_full(names) for option, names in _written_names(item).items()
        }
        if examples := item.options.examples:
            by_input = {_full_path(name): _full_path(to) for name, to in examples.by_input.items()}
            changes["examples"] = replace(examples, by_input=by_input)
        return item.with_options(jobs=item.options.jobs or 1, **changes)
    if isinstance(item, Task):
        return item._replace(
            source=_full_path(item.source) if item.data is None else item.source,
            stem=_full_path(item.stem),
            file=item.file and _full_path(item.file),
        )
    return type(item)(map(_for_workers, item)) if isinstance(item, list | tuple) else item


def _as_given(result: Any, job: Job, item: Any) -> Any:
    """Return a task's outcome with the paths that a local run would show."""
    if not isinstance(result, Outcome):
        return result
    names = [item.source, item.stem, item.file, *(side.named for side in side_files(job))]
    if job.options.examples:
        names.append(job.options.examples.by_input.get(item.source))
    spellings = {_full_path(name): name for name in names if name}

    def given(text: str) -> str:
        for full in sorted(spellings, key=len, reverse=True):
            text = text.replace(full, spellings[full])
        return text

    record = result.record
    return result._replace(
        record=replace(
            record.reworded(given),
            input=item.source,
            output=record.output and given(record.output),
            outputs=tuple(map(given, record.outputs)),
        )
    )


@dataclass
class _Call:
    job: Job
    item: Any
    future: Any  # None once the result is in
    result: Any = None


class DaskExecutor(Executor):
    may_leave_files = True  # Dask hides the deaths that it recovers from.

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
            self._wait_for_worker()
            self._check_workers()
        except ImgclusterError as error:
            self.close()
            raise ImgclusterError(f"{address}: {error}") from error

    def _wait_for_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, _WORKER_SECONDS)
        except TimeoutError as error:
            raise ImgclusterError(
                f"the scheduler has no workers; start some with `dask worker {self._address}`"
            ) from error

    def _check_workers(self) -> None:
        def installed() -> str:  # A local function travels whole, so any version can run it.
            from imgcluster.version import __version__

            return __version__

        # A worker that cannot answer is checked by its first task.
        for theirs in self._client.run(installed, on_error="ignore").values():
            _check_version(version.__version__, theirs)

    def map(self, work: Work, job: Job, items: Iterable[Any]) -> Iterator[Any]:
        packed, shipped = pickle.dumps(_for_workers(job)), None

        def submit(item: Any) -> _Call:
            nonlocal shipped
            # As a task's result, the job travels once to each worker, and survives their deaths.
            if shipped is None or shipped.status == "error":
                shipped = self._client.submit(bytes, packed, pure=False)
            call = pickle.dumps((work, _for_workers(item)))
            future = self._client.submit(_run, version.__version__, shipped, call, pure=False)
            return _Call(job, item, future)

        def oldest() -> Any:
            call = calls.popleft()
            if isinstance(self._result(call), Died):
                # Dask blames every task that was queued on the worker, so try this one alone.
                for other in calls:
                    self._result(other)
                call = submit(call.item)
            return self._result(call)

        window = _TASKS_A_THREAD * max(1, sum(self._client.nthreads().values()))
        calls: deque[_Call] = deque()
        for item in items:
            calls.append(submit(item))
            if len(calls) > window:
                yield oldest()
        while calls:
            yield oldest()

    def _result(self, call: _Call) -> Any:
        if call.future is None:
            return call.result
        try:
            call.result = _as_given(self._awaited(call.future), call.job, call.item)
        except self._distributed.KilledWorker:
            call.result = Died()
        except ImgclusterError as error:
            raise ImgclusterError(f"{self._address}: {error}") from error
        except Exception as error:
            raise ImgclusterError(
                f"{self._address}: the cluster failed ({str(error)[:100]!r}); check that it runs "
                "this version of imgcluster, then pass --resume"
            ) from error
        call.future = None
        return call.result

    def _awaited(self, future: Any) -> Any:
        """Wait for a result, but not for ever on a cluster that has lost all its workers."""
        while not future.done():
            with suppress(TimeoutError):
                return future.result(_POLL_SECONDS)
            self._wait_for_worker()
        return future.result()

    def close(self) -> None:
        self._client.close()
