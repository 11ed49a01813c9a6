"""The record of a run: what ``--resume`` continues from, and what the totals are read from."""

import os
import sys
import zlib
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Plan, Task
from imgcluster.batch.record.outcome import Outcome, Record
from imgcluster.errors import OptionError, OutputError
from imgcluster.models import Model
from imgcluster.version import __version__
from imgcluster.write.files import explained, file_state, remove_temporaries

_PREFIX = ".imgcluster-run-"


def _fingerprint(job: Job) -> str:
    """Digest what decides the results, which leaves out how and where they are computed."""
    from imgcluster.options.digest import OF_RUN, digest, options_digest

    tag = "" if job.output else job.options.tag
    return digest([__version__, tag, options_digest(job.options, OF_RUN - {"output"})])


class RunRecord:
    """The record of a run that cannot be resumed: one file's, or one with no output folder."""

    is_resumable = False
    was_interrupted = False  # whether this job may have left files here before
    was_forced = False  # A resumed run may replace what the interrupted one could.
    recalled_writes = 0  # how many of the records now "unchanged" the interrupted run wrote
    model: Model | None = None  # the shared one

    def __init__(self) -> None:
        self.mark = os.urandom(6).hex()  # for this run's temporary files
        self.earlier_stems: dict[str, str] = {}
        self._records: list[Record] = []
        self._lock: _LockedFile | None = None

    def take_mark(self, plan: Plan) -> None:
        """Take a mark that a repeat of this run will know, and remove what a killed one left.

        An empty file tells of a kill, which spares every other run a search of its folders.
        """
        if self._lock or not plan.written_folders:
            return
        paths = [plan.tasks[0].source, plan.tasks[0].stem, *(file.path for file in plan.run_files)]
        names = "/".join(Path(path).name for path in paths)
        mark = f"{zlib.crc32(os.fsencode(names)):08x}"
        # If the same run is under way, or the folder is not writable, the random mark stays.
        with suppress(OutputError):
            self._lock = _LockedFile(Path(min(plan.written_folders), _PREFIX + mark))
            self.mark = mark
            if self._lock.existed:
                for suffix in (".tmp", ".rows"):
                    remove_temporaries(plan.written_folders, mark, suffix)

    def add_model(self, model: Model) -> None:
        self.model = model

    def is_finished(self, task: Task) -> bool:
        return False

    def recall(self, task: Task) -> Record:
        """Count a task that `is_finished` as done by this run, and return its record."""
        raise NotImplementedError

    def add(self, task: Task, outcome: Outcome, amends: bool = False) -> None:
        """Note the next task's outcome, or amend the last one's."""
        if amends:
            self._records.pop()
        self._records.append(outcome.record)

    def records(self) -> Iterator[Record]:
        """Yield this run's records, in order."""
        return iter(self._records)

    def close(self, is_finished: bool) -> None:
        """Let go of the record; it is removed unless the run can be resumed from it."""
        if self._lock:
            self._lock.close(remove=is_finished or not self.is_resumable)


class _StoredRecord(RunRecord):
    """JSON lines in a file, so that memory does not grow with the records."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        super().__init__()
        self._file, self._path = file, path
        self._offsets = array("q")  # of this run's entries, in order

    def _append(self, entry: dict[str, Any]) -> int:
        import json

        with explained(self._path):
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(json.dumps(entry).encode() + b"\n")
            self._file.flush()
        return offset

    def _entry_at(self, offset: int) -> Any:
        import json

        self._file.seek(offset)
        return json.loads(self._file.readline())

    def add(self, task: Task, outcome: Outcome, amends: bool = False) -> None:
        if amends:
            self._offsets.pop()
        # As they will be once the staged files have moved. A replaced source takes its result's.
        states = {outcome.source: outcome.source_state} | {
            target: file_state(temporary or target) for target, temporary in outcome.staged
        }
        entry = {"name": task.name, "stem": os.path.split(task.stem)[1], "files": states}
        self._offsets.append(self._append(entry | {"record": vars(outcome.record)}))

    def records(self) -> Iterator[Record]:
        return (Record.from_fields(self._entry_at(offset)["record"]) for offset in self._offsets)

    def close(self, is_finished: bool) -> None:
        with suppress(OSError):  # A full disk has been reported already.
            self._file.close()
        super().close(is_finished)


class _ResumableRecord(_StoredRecord):
    """A hidden file in the output folder, named after the job's inputs and options.

    It has a header, any shared model, and an entry for each input. An entry is written before its
    files move into place, and counts only while they are as it says. So wherever a run is killed,
    each input is either finished or untouched.
    """

    is_resumable = True

    def __init__(self, job: Job, plan: Plan, folder: Path) -> None:
        from imgcluster.options.digest import digest

        inputs = digest([job.command, *map(os.path.realpath, plan.arguments)])
        mark = f"{inputs}-{_fingerprint(job)}"
        path = folder / (_PREFIX + mark)
        self.was_interrupted = path.exists()
        if (
            job.options.resume
            and not self.was_interrupted
            and any(folder.glob(f"{_PREFIX}{inputs}-*"))
        ):
            raise OptionError(
                f"{folder}: the interrupted run of these inputs had other options; repeat them, "
                "or leave out --resume to start anew"
            )
        lock = _LockedFile(path)
        super().__init__(lock.file, path)
        self.mark, self._lock = mark, lock
        with explained(folder):
            self._earlier: dict[str, int] = {}  # the offset of each task's last entry
            # In place, starting anew would work on results as if they were the originals.
            end = self._read_earlier() if job.options.resume or job.options.in_place else 0
            self._file.truncate(end)
        self.was_forced &= job.options.resume
        if not end:
            self._append({"force": job.options.force})

    def _read_earlier(self) -> int:
        """Index the entries, and return where the whole ones end."""
        import json

        end = self._file.seek(0)
        with suppress(ValueError, KeyError, TypeError):  # A kill may cut the last one short.
            for line in self._file:
                entry = json.loads(line[: line.rindex(b"\n")])
                if not end:
                    self.was_forced = entry["force"]
                elif "model" in entry:
                    self._restore_model(entry["model"], entry["history"])
                else:
                    self._earlier[entry["name"]] = end
                    if entry["stem"]:  # A site's files keep their names, so they have none.
                        self.earlier_stems[entry["name"]] = entry["stem"]
                end += len(line)
        return end

    def _restore_model(self, text: str, history: list[float]) -> None:
        from imgcluster.model_file import decode_model

        model = decode_model(text.encode(), str(self._path))
        self.model = replace(model, clustering=replace(model.clustering, history=tuple(history)))

    def add_model(self, model: Model) -> None:
        from imgcluster.model_file import encode_model

        self.model = model
        self._append({"model": encode_model(model).decode(), "history": model.clustering.history})

    def is_finished(self, task: Task) -> bool:
        if task.name not in self._earlier:
            return False
        entry = self._entry_at(self._earlier[task.name])
        return (
            entry["record"]["status"] != "failed"
            and entry["stem"] == os.path.split(task.stem)[1]
            and all(
                state and file_state(path) == tuple(state) for path, state in entry["files"].items()
            )
        )

    def recall(self, task: Task) -> Record:
        self._offsets.append(self._earlier[task.name])
        record = Record.from_fields(self._entry_at(self._offsets[-1])["record"])
        if record.status != "written":
            return record
        self.recalled_writes += 1
        return replace(record, status="unchanged")


class _LockedFile:
    """A file that one process has at a time, in a folder that is made for it if need be."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with explained(path.parent):
            self.existed = path.exists()
            self._made = [parent for parent in path.parents if not parent.exists()]
            path.parent.mkdir(parents=True, exist_ok=True)
            self.file = _opened_alone(path)

    def close(self, remove: bool) -> None:
        self.file.close()
        if remove:
            with suppress(OSError):  # Only a folder that gained no result goes.
                self._path.unlink()
                for folder in self._made:
                    folder.rmdir()


def _opened_alone(path: Path) -> BinaryIO:
    """Open a record that no other process has open. Its lock ends with this process."""
    file = path.open("a+b")
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # Some network file systems have no locks.
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                file.close()
                raise OutputError(
                    f"{path.parent}: the same command is running there; wait for it to end"
                ) from None
    return file


def open_record(job: Job, plan: Plan) -> RunRecord:
    if plan.is_single:
        return RunRecord()
    if plan.folder:
        return _ResumableRecord(job, plan, plan.folder)
    import tempfile

    folder = Path(tempfile.gettempdir())
    with explained(folder):
        return _StoredRecord(tempfile.TemporaryFile(), folder)
