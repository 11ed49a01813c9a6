"""Local worker processes, each given one task at a time so that a death names its file.

The standard library's pools fail every pending task when one worker dies.
"""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from typing import Any

from imgcluster.batch.job import Job
from imgcluster.batch.run.executor import Died, Executor, Work
from imgcluster.load import TooLargeToShareError
from imgcluster.parallel import core_count

# Larger images are decoded one at a time, on all cores, so memory does not multiply by the cores.
_SHARED_PIXELS = 32_000_000
_RESULTS_AHEAD = 16  # for each worker, while an earlier file is slow


def may_start_workers() -> bool:
    """Say whether this process may have children, which a pool's worker may not."""
    return not multiprocessing.current_process().daemon


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Hold Ctrl-C back. A worker started meanwhile inherits that, until it can ignore it."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(connection: Any, inherited: list[Any]) -> None:
    for end in inherited:  # Left open, they would hide the parent's death from its workers.
        end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Unwinding removes partial files.
    job: Any = None
    with suppress(EOFError, OSError):
        while True:
            work, new_job, item = connection.recv()
            job = new_job or job
            try:
                connection.send(work(job, item))
            except TooLargeToShareError as error:
                connection.send(error)
    os._exit(0)  # SIGTERM may be on its way, and during a shutdown it would print a traceback.


class _Worker:
    def __init__(self, siblings: list["_Worker"]) -> None:
        # Forking saves each worker its imports, but is safe only where no other thread runs.
        forks = sys.platform == "linux" and threading.active_count() == 1
        context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        self.connection, far_end = context.Pipe()
        inherited = [worker.connection for worker in [*siblings, self]] if forks else []
        self._process = context.Process(target=_serve, args=(far_end, inherited), daemon=True)
        with warnings.catch_warnings(action="ignore"):  # of OpenBLAS's threads, which allow it
            self._process.start()
        far_end.close()
        self._job: Job | None = None

    def send(self, work: Work, job: Job, item: Any) -> None:
        with suppress(OSError):  # A death shows when the result is read.
            self.connection.send((work, None if job is self._job else job, item))
        self._job = job

    def receive(self) -> Any:
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            return Died()

    @property
    def is_alive(self) -> bool:
        return bool(self._process.is_alive())

    def stop(self) -> None:
        self.connection.close()
        self._process.terminate()
        self._process.join(5)
        self._process.kill()
        self._process.join(5)


class ProcessExecutor(Executor):
    def __init__(self, size: int) -> None:
        self._size = size
        self._workers: list[_Worker] = []

    def _idle_worker(self, busy: Iterable[_Worker]) -> _Worker:
        for worker in set(self._workers).difference(busy):
            if worker.is_alive:
                return worker
            self._retire(worker)
        with _interrupts_deferred():
            self._workers.append(_Worker(self._workers))
        return self._workers[-1]

    def _retire(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.stop()

    def _result(self, worker: _Worker) -> Any:
        result = worker.receive()
        if isinstance(result, Died):
            self.may_leave_files = True
            self._retire(worker)
        return result

    def map(self, work: Work, job: Job, items: Iterable[Any]) -> Iterator[Any]:
        threads = core_count(job.options.jobs) // self._size
        shared_job = job.with_options(jobs=threads, shared_pixels=_SHARED_PIXELS)
        waiting, turn, sent = enumerate(items), 0, 0
        busy: dict[_Worker, tuple[int, Any]] = {}
        done: dict[int, tuple[Any, Any]] = {}
        while True:
            while len(busy) < self._size and sent - turn < _RESULTS_AHEAD * self._size:
                if (numbered := next(waiting, None)) is None:
                    break
                worker = self._idle_worker(busy)
                worker.send(work, shared_job, numbered[1])
                busy[worker], sent = numbered, sent + 1
            if turn in done:
                item, result = done.pop(turn)
                if isinstance(result, TooLargeToShareError):
                    worker = self._idle_worker(busy)
                    worker.send(work, job, item)
                    result = self._result(worker)
                turn += 1
                yield result
            elif busy:
                ready = wait([worker.connection for worker in busy])
                for worker in [worker for worker in busy if worker.connection in ready]:
                    number, item = busy.pop(worker)
                    done[number] = item, self._result(worker)
            else:
                return

    def close(self) -> None:
        while self._workers:
            self._retire(self._workers[-1])
