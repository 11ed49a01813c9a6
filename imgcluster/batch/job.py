"""A job: a command's options, and what follows from them for its files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from imgcluster.errors import OptionError
from imgcluster.frozen import frozen
from imgcluster.options.kinds import STANDARD_STREAM, is_folder_name
from imgcluster.options.resolve import resolve
from imgcluster.options.row import RUN_COMMANDS, Caller
from imgcluster.options.table import Options

DEFAULT_FOLDER = Path("outputs")
_USUAL_PALETTE = ".gpl"  # for a folder that is given without a suffix


@frozen()
class Job:
    options: Options
    is_single: bool = False  # one input file, given by name
    is_measured: bool | None = None  # the kind of input that chose the mode, if it did
    thumbnail_side: int = 0
    mark: str = ""  # in the names of this run's temporary files

    @property
    def command(self) -> str:
        return self.options.command

    @property
    def output(self) -> str | None:
        """Where the results go. For ``palette``, ``-o`` names its files and at most one folder."""
        output = self.options.output
        if not isinstance(output, tuple):
            return output
        return next(filter(is_folder_name, output), None) if self.options.each else None

    @property
    def palette_files(self) -> tuple[str, ...]:
        """A bare suffix stands for a file beside each picture."""
        output = self.options.output
        if not isinstance(output, tuple):
            return self.options.export_palette
        return tuple(name for name in output if name != self.output) or (_USUAL_PALETTE,)

    @property
    def has_one_model(self) -> bool:
        return self.options.shared or self.options.model is not None

    @property
    def replaces_inputs(self) -> bool:
        return self.options.in_place and not self.output

    @property
    def mirrors_site(self) -> bool:
        """Whether every file of a folder is passed on, under its own name."""
        return self.command == "shrink"

    @property
    def parts(self) -> tuple[str, ...]:
        """The parts of each result that get files of their own; keys of ``PART_ENDINGS``."""
        options = self.options
        is_asked = {
            "labels": self.command == "segment" and self.output != STANDARD_STREAM,
            "overlay": options.overlay,
            "masks": options.masks,
            "cutouts": options.cutouts,
            "svg": options.svg,
            "distances": options.distance_map,
            "outliers": options.outliers is not None,
            "memberships": options.memberships,
        }
        return tuple(part for part in is_asked if is_asked[part])

    def with_options(self, **changes: Any) -> "Job":
        return replace(self, options=replace(self.options, **changes))


def is_suffix(name: str) -> bool:
    return name.startswith(".") and not {"/", "\\"} & set(name)


def make_job(command: str, k: Any, keywords: Mapping[str, Any], caller: Caller = "run") -> Job:
    if command not in RUN_COMMANDS:
        known = ", ".join(RUN_COMMANDS)
        raise OptionError(f"there is no command {command!r}; give one of {known}")
    job = Job(resolve(command, k, keywords, caller))
    if command == "palette" and not (job.options.model or job.options.each):
        return job.with_options(shared=True)
    return job
