"""Threads over kernels that release the GIL. No pool outlives a call, so forking is safe."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CHUNK_PIXELS = 1 << 17  # As floats, a chunk still fits a core's cache.


def core_count(jobs: int | None = None) -> int:
    """Return ``jobs``, or the number of cores this process may use."""
    if jobs:
        return jobs
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spans(length: int, step: int) -> list[slice]:
    """Cut ``range(length)`` into slices of ``step``; the last may be shorter."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def chunks(length: int, width: int = 1, scale: int = 1) -> list[slice]:
    """Cut ``length`` rows of ``width`` pixels into slices of about ``scale`` chunks."""
    return spans(length, max(1, scale * CHUNK_PIXELS // width))


def thread_map(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None
) -> list[Result]:
    """Return ``[work(item) for item in items]``, computed on up to ``jobs`` threads."""
    threads = min(core_count(jobs), len(items)) if len(items) > 1 else 1
    if threads == 1:
        return [work(item) for item in items]
    results: dict[int, Result] = {}
    failures: list[BaseException] = []
    turns = iter(range(len(items)))

    def drain() -> None:
        try:
            for turn in turns:
                if failures:
                    return
                results[turn] = work(items[turn])
        except BaseException as failure:
            failures.append(failure)

    helpers = [threading.Thread(target=drain) for _ in range(threads - 1)]
    for helper in helpers:
        helper.start()
    drain()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[0]
    return [results[turn] for turn in range(len(items))]


def lazy_thread_map(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None
) -> Iterator[Result]:
    """Like `thread_map`, but holding only a few results at a time."""
    for batch in spans(len(items), 4 * core_count(jobs)):
        yield from thread_map(work, items[batch], jobs)


def started(work: Callable[[], Result], jobs: int | None = None) -> Callable[[], Result]:
    """Begin ``work`` on a spare core, if there is one; the function returned waits for it.

    That function raises whatever ``work`` raised.
    """
    if core_count(jobs) == 1:
        return cache(work)
    results: list[Result] = []
    failures: list[BaseException] = []

    def attempt() -> None:
        try:
            results.append(work())
        except BaseException as failure:
            failures.append(failure)

    helper = threading.Thread(target=attempt, daemon=True)
    helper.start()

    def result() -> Result:
        helper.join()
        if failures:
            raise failures[0]
        return results[0]

    return result


def prefetched(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None
) -> Iterator[Result]:
    """Yield ``work(item)`` in order, preparing the next while the caller uses this one."""
    ready: Callable[[], Result] = partial(work, items[0])
    for item in items[1:]:
        current, ready = ready(), started(partial(work, item), jobs)
        yield current
    yield ready()
