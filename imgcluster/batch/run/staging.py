"""Writing one task's files beside their places, and keeping them off the files that are read."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Outcome, Record
from imgcluster.errors import OutputError
from imgcluster.options.kinds import STANDARD_STREAM
from imgcluster.write.files import Content, Outputs, file_state

if TYPE_CHECKING:
    from imgcluster.batch.run.in_place import Replacement

_IS_INPUT = "is an input, and would be replaced"


class Staging:
    """Collects one task's files. Make it before the source is read."""

    def __init__(self, job: Job, task: Task, outputs: Outputs) -> None:
        self._job, self._task, self._outputs = job, task, outputs
        self._source_state = file_state(task.source) if task.data is None else None
        self.paths: list[str] = []
        self.notes: list[str] = []
        self.on_objects: Callable[[Any], object] | None = None  # takes them as they close
        self._piped: bytes | None = None
        self.replacement: Replacement | None = None  # set when the picture replaces the input

    def is_source(self, path: Path) -> bool:
        """Say whether a picture at this path replaces the task's own input, as was asked."""
        source = Path(self._task.source)
        return self._job.options.in_place and (path == source or path.resolve() == source.resolve())

    def _is_protected(self, path: Path) -> bool:
        return path.name.casefold() in self._task.protected

    def check_picture(self, path: Path) -> None:
        """Refuse a picture that would land on an input. In place, that may be its earlier self."""
        if self._is_protected(path) and not self._job.options.in_place:
            remedy = "choose another name"
            is_own = path.resolve() == Path(self._task.source).resolve()
            if is_own and self._job.command in ("quantize", "shrink"):
                remedy += ", or pass --in-place"
            raise OutputError(f"{path}: {_IS_INPUT}; {remedy}")

    def add_picture(self, path: Path, content: Content) -> int:
        """Stage the picture; return its size in bytes."""
        self.check_picture(path)
        self.paths.insert(0, str(path))
        if self._task.file == STANDARD_STREAM:
            assert isinstance(content, bytes)
            self._piped = content
            return len(content)
        if self._is_finished(path):
            return path.stat().st_size
        if self.is_source(path):
            return self._outputs.add(path, content, is_input=True)
        return self._add(path, content)

    def _add(self, path: Path, content: Content) -> int:
        refusal = f"{_IS_INPUT}; move it away, or choose another -o"
        return self._outputs.add(path, content, refusal=refusal if self._is_protected(path) else "")

    def _is_finished(self, path: Path) -> bool:
        """Say whether an earlier in-place run made this file, from an original that is gone."""
        return bool(self.replacement and self.replacement.is_done and path.is_file())

    def add_side_file(self, path: Path, content: Content) -> None:
        self.paths.append(str(path))
        if not self._is_finished(path):
            self._add(path, content)

    def add_hidden_file(self, path: Path, content: Content) -> None:
        """Stage a file for the run's own use, which is no result."""
        self._outputs.add(path, content, is_scratch=True)

    def readable(self, path: Path) -> Path:
        return self._outputs.readable(path)

    def outcome(self, record: Record) -> Outcome:
        """Complete the record, and hand the files over with it."""
        is_same = record.status == "written" and not (self._outputs.changed or self._piped)
        record = replace(
            record,
            status="unchanged" if is_same else record.status,
            outputs=tuple(dict.fromkeys([*filter(None, [record.output]), *self.paths])),
            notes=(*record.notes, *self.notes),
            data=self._piped,
        )
        source = Path(self._task.source)
        real = str(source.resolve() if self._job.options.in_place else source.absolute())
        # The source goes last, so that it is never replaced while a side file is still to come.
        staged = sorted(self._outputs.hand_over(), key=lambda file: file.target == real)
        return Outcome(record, tuple(staged), real, self._source_state)
