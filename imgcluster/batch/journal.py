"""The record of a run in progress, for ``--resume``. A finished run removes it."""

import hashlib
import json
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from imgcluster.batch.job import Job
from imgcluster.batch.plan import Task
from imgcluster.batch.records import Record
from imgcluster.errors import OptionError
from imgcluster.model_file import decode_model, encode_model
from imgcluster.results import Model
from imgcluster.version import __version__
from imgcluster.write.files import explained

NAME = ".imgcluster-journal"


def _digestible(value: Any) -> Any:
    if is_dataclass(value):
        return {part.name: getattr(value, part.name) for part in fields(value)}
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).hexdigest()
    return sorted(value)


def _fingerprint(job: Job) -> str:
    """Digest what decides the results, which leaves out how and where they are computed."""
    job = replace(
        job.with_reading(jobs=None), resume=False, force=False, scheduler=None, output=None
    )
    text = json.dumps([__version__, replace(job, thumbnail_side=0)], default=_digestible)
    return hashlib.sha256(text.encode()).hexdigest()


def _stamp(task: Task) -> list[int] | None:
    with suppress(OSError):
        status = Path(task.source).stat()
        return [status.st_size, status.st_mtime_ns]
    return None


class Journal:
    """JSON lines: the job's fingerprint, any shared model, then each finished file."""

    def __init__(self, folder: Path, job: Job) -> None:
        self._path = folder / NAME
        self.model: Model | None = None
        self.was_forced = False  # A resumed run may replace what the interrupted one could.
        self._offsets: dict[str, int] = {}
        self._made = [parent for parent in self._path.parents if not parent.exists()]
        with explained(folder):
            folder.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("a+b", buffering=0)
            if not (job.resume and self._recall(_fingerprint(job))):
                self._file.truncate(0)
                self._append({"job": _fingerprint(job), "force": job.force})

    def _recall(self, fingerprint: str) -> bool:
        """Index the finished files; say whether there was a run to resume."""
        end = 0
        with self._path.open("rb") as lines, suppress(ValueError, KeyError, TypeError):
            for line in lines:
                entry = json.loads(line[: line.rindex(b"\n")])  # A kill may cut the last one short.
                if not end and entry["job"] != fingerprint:
                    end = -1
                    break
                self.was_forced |= entry.get("force", False)
                if "model" in entry:
                    self.model = decode_model(entry["model"].encode(), str(self._path))
                elif end:
                    self._offsets[entry["name"]] = end
                end += len(line)
        if end < 0:
            self._file.close()
            raise OptionError(
                f"{self._path.parent}: the interrupted run had other options; repeat them, or "
                "start again with --force in place of --resume"
            )
        self._file.truncate(end)
        return end > 0

    def _append(self, entry: dict[str, Any]) -> None:
        with explained(self._path):
            self._file.write(json.dumps(entry).encode() + b"\n")

    def add_model(self, model: Model) -> None:
        self._append({"model": encode_model(model).decode()})

    def add(self, task: Task, record: Record) -> None:
        if record.status != "failed":
            self._append({"name": task.name, "stamp": _stamp(task), "record": record.to_fields()})

    def finished(self, task: Task) -> Record | None:
        """Return a file's record if it is unchanged since, and its results are still there."""
        if task.name not in self._offsets:
            return None
        with self._path.open("rb") as lines:
            lines.seek(self._offsets[task.name])
            entry = json.loads(lines.readline())
        record = Record.from_fields(entry["record"])
        if entry["stamp"] != _stamp(task) or not all(
            Path(name).exists() for name in record.outputs
        ):
            return None
        return replace(record, status="unchanged") if record.status == "written" else record

    def close(self, is_finished: bool) -> None:
        self._file.close()
        if is_finished:
            self._path.unlink(missing_ok=True)
            with suppress(OSError):  # Only a folder that gained no result goes.
                for folder in self._made:
                    folder.rmdir()
