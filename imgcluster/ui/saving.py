"""Carrying out an order in the background, as the command would."""

import threading
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, cast

from imgcluster.batch.record.outcome import Record
from imgcluster.batch.runner import Run
from imgcluster.errors import ImgclusterError
from imgcluster.ui.orders import Order

_MOST_MESSAGES = 50


class _CancelledError(Exception):
    pass


class Saving:
    """One run. ``check_folder`` may refuse a folder that it would write to."""

    def __init__(self, order: Order, check_folder: Callable[[str], None]) -> None:
        self._state = "running"  # then done, cancelled or failed
        self._total, self._described = order.count, 0
        self._statuses: Counter[str] = Counter()
        self._errors: list[str] = []
        self._notes: list[str] = []
        self._files: list[str] = []
        self._is_cancelled = False
        self._thread = threading.Thread(target=self._work, args=(order, check_folder))
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._state == "running"

    def cancel(self) -> None:
        """Stop once the file in hand is done. ``--resume`` can finish the run."""
        self._is_cancelled = True

    def wait(self) -> None:
        self._thread.join()

    def progress(self) -> dict[str, Any]:
        return {
            "state": self._state,
            "total": self._total,
            "described": self._described,
            "statuses": dict(self._statuses),
            "errors": self._errors[:_MOST_MESSAGES],
            "notes": self._notes[:_MOST_MESSAGES],
            "files": self._files[:_MOST_MESSAGES],
        }

    def _on_described(self, count: int) -> None:
        self._described += count
        if self._is_cancelled:
            raise _CancelledError

    def _work(self, order: Order, check_folder: Callable[[str], None]) -> None:
        state = "failed"
        try:
            self._run(order, check_folder)
            state = "done"
        except _CancelledError:
            state = "cancelled"
        except ImgclusterError as error:
            self._errors.insert(0, str(error))
        except OSError as error:
            self._errors.insert(0, f"{error.filename}: {error.strerror}; check it")
        finally:
            self._state = state

    def _run(self, order: Order, check_folder: Callable[[str], None]) -> None:
        run = Run(order.job, order.inputs)
        run.on_described, run.check_folder = self._on_described, check_folder
        with closing(cast(Generator[Record, None, None], iter(run))) as records:
            for record in records:
                self._total = len(run.plan.tasks) + len(run.plan.unreadable)
                self._statuses[record.status] += 1
                self._errors += filter(None, [record.error])
                if run.plan.is_single:
                    self._files += record.outputs
                if self._is_cancelled and self._statuses.total() < self._total:
                    raise _CancelledError
        self._files += map(str, run.totals.written)
        self._notes += run.totals.notes
