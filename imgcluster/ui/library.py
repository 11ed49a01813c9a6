"""The files that the page may read: the inputs, and what is dropped on it."""

import filecmp
import os
import shutil
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO

from werkzeug.exceptions import NotFound
from werkzeug.security import safe_join

from imgcluster.batch.job import DEFAULT_FOLDER, make_job
from imgcluster.batch.plan.inputs import find_inputs
from imgcluster.errors import InputError, OutputError
from imgcluster.write.files import Outputs, explained

_DROPPED = "dropped"


@dataclass(eq=False)
class Group:
    """Pictures that one command takes together."""

    title: str
    arguments: list[str]  # the files and folders that the command names
    folder: Path | None = None  # where a dropped folder's copy is
    entries: list["Entry"] = field(default_factory=list)


@dataclass(eq=False)
class Entry:
    id: int
    path: str
    name: str  # within its folder
    group: Group
    is_measured: bool = False  # as of its last reading


def unused(path: Path) -> Path:
    """Return the path or, if something is there, the first free one of NAME-2, NAME-3, ..."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(p for p in numbered if not os.path.lexists(p)) if os.path.lexists(path) else path


class Library:
    """The page names pictures by number, so it can ask for no other file.

    A browser does not tell where a dropped file is. Its copy under the output folder is what lets
    a command name it.
    """

    def __init__(self, inputs: Sequence[str], output: str | None) -> None:
        self.output, self.is_output_named = Path(output or DEFAULT_FOLDER), bool(output)
        self.groups: list[Group] = []
        self.attachments: set[str] = set()  # dropped palettes, masks and models
        self._entries: list[Entry] = []
        self._loose: Group | None = None
        self._lock = threading.Lock()
        if inputs:
            plan = find_inputs(make_job("quantize", None, {"output": f"{self.output}/"}), inputs)
            group = self._add_group(inputs[0] if len(inputs) == 1 else "Inputs", list(inputs))
            for task in [*plan.unreadable, *plan.tasks]:
                self._add_entry(task.source, task.name, group)

    def entry(self, id: int) -> Entry:
        if not 0 <= id < len(self._entries):
            raise NotFound
        return self._entries[id]

    def check_inside(self, path: Path | str) -> None:
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.output)):
            raise OutputError(
                f"{path}: lies outside {self.output}; remove the link that leads there"
            )

    def _add_group(self, title: str, arguments: list[str], folder: Path | None = None) -> Group:
        self.groups.append(Group(title, arguments, folder))
        return self.groups[-1]

    def _add_entry(self, path: str, name: str, group: Group) -> Entry:
        self._entries.append(entry := Entry(len(self._entries), path, name, group))
        group.entries.append(entry)
        return entry

    def _place(self, folder: Path, name: str, is_nested: bool = False) -> Path:
        parts = PurePosixPath(name).parts
        is_plain = parts and ".." not in parts and "\0" not in name and (is_nested or not parts[1:])
        if not (is_plain and safe_join(str(folder), name)):
            raise InputError(f"{name}: is not a plain file name; rename it")
        self.check_inside(folder / name)
        return folder / name

    def _store(self, wanted: Path, stream: IO[bytes]) -> Path:
        """Copy a dropped file. Nothing is replaced, and the same file is not kept twice."""
        path = unused(wanted)
        with Outputs(force=False) as outputs:
            outputs.add(path, lambda file: shutil.copyfileobj(stream, file))
        if path != wanted and wanted.is_file() and filecmp.cmp(path, wanted, shallow=False):
            path.unlink()
            return wanted
        return path

    def add_folder(self, name: str) -> int:
        """Begin the copy of a dropped folder, and return the number of its group."""
        with self._lock:
            folder = unused(self._place(self.output / _DROPPED, name))
            with explained(folder):
                folder.mkdir(parents=True)
            self._add_group(folder.name, [str(folder)], folder)
            return len(self.groups) - 1

    def add_picture(self, name: str, stream: IO[bytes], group_number: int | None) -> Entry:
        with self._lock:
            if group_number is None:
                path = self._store(self._place(self.output / _DROPPED, name), stream)
                group = self._loose = self._loose or self._add_group("Dropped", [])
                if str(path) in group.arguments:
                    return group.entries[group.arguments.index(str(path))]
                group.arguments.append(str(path))
                return self._add_entry(str(path), path.name, group)
            group = self.groups[group_number]
            if not group.folder:
                raise NotFound
            path = self._store(self._place(group.folder, name, is_nested=True), stream)
            return self._add_entry(str(path), path.relative_to(group.folder).as_posix(), group)

    def attach(self, name: str, stream: IO[bytes]) -> str:
        """Keep a file that an option reads, and return the path that the option then takes."""
        with self._lock:
            path = str(self._store(self._place(self.output / _DROPPED, name), stream))
            self.attachments.add(path)
            return path
