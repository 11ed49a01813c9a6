"""A plan, and its share for one input."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from imgcluster.load import ImageFile


class Task(NamedTuple):
    """One input, and where its results go. Strings, as there may be millions."""

    source: str
    name: str  # within its folder, for the table; no other task has it
    stem: str = ""  # of the results' paths
    file: str | None = None  # the picture's whole path, where that is fixed
    protected: tuple[str, ...] = ()  # names that a result may take, but a file that is read has
    data: bytes | None = None  # from standard input

    def image(self) -> ImageFile | str:
        return self.source if self.data is None else ImageFile(self.source, self.data)


class RunFile(NamedTuple):
    """A file that speaks for the whole run."""

    kind: str  # says what makes its content
    path: str


@dataclass
class Plan:
    is_single: bool  # one file, given by name
    arguments: list[str]  # the files and folders that were named, which tell jobs apart
    folder: Path | None = None  # where the table and the run's record go
    writes_among_inputs: bool = False  # so that the next run finds the results as inputs
    tasks: list[Task] = field(default_factory=list)
    unreadable: dict[Task, str] = field(default_factory=dict)  # folders, with their errors
    run_files: list[RunFile] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)  # inputs named like another's result
    left_out: list[str] = field(default_factory=list)  # of a site, each with the reason
    written_folders: set[str] = field(default_factory=set)  # real paths
