"""From what is set on the page to a command: its inputs and its options."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from imgcluster.batch.job import Job, make_job
from imgcluster.errors import OptionError
from imgcluster.frozen import frozen
from imgcluster.options.command_line import command_line
from imgcluster.options.effects import idle_options
from imgcluster.options.modes import MODES
from imgcluster.ui.controls import COMMANDS, USUAL_PALETTE, keywords_from
from imgcluster.ui.drawings import Drawings
from imgcluster.ui.library import Entry, Library


@frozen(eq=True)
class Settings:
    """What the page sends."""

    command: str
    picture: int
    values: Mapping[str, Any] = field(default_factory=dict)  # of the controls
    classes: Sequence[str] = ()  # the brush's names
    is_for_all: bool = False  # the pictures of its group
    force: bool = False


@frozen()
class Order:
    """One command. The line that is shown and the job that is run are both made from it."""

    command: str
    inputs: list[str]
    keywords: dict[str, Any]
    idle: dict[str, str]  # the options that would have no effect, and why
    count: int  # of its pictures

    @property
    def line(self) -> str:
        return command_line(self.command, self.inputs, self.keywords)

    @cached_property
    def job(self) -> Job:
        keywords = dict(self.keywords)
        return make_job(self.command, keywords.pop("k", None), keywords, "cli")


def _names_text(names: Sequence[str]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(names)
    return text.getvalue()


def _examples(
    settings: Settings, entry: Entry, drawings: Drawings
) -> tuple[dict[str, str], list[Entry] | None]:
    """Return the options for the strokes, and the pictures that they need; None for all."""
    marked = drawings.marked(entry.group)
    mode = MODES.get(settings.values.get("mode", ""))
    is_growing = bool(mode and mode.is_connected)  # from each picture's own strokes alone
    if is_growing:
        marked = [each for each in marked if len(drawings.of(each).present) > 1]
        if not settings.is_for_all:
            marked = [each for each in marked if each is entry]
    present = {mark for each in marked for mark in drawings.of(each).present}
    if len(present) < 2:
        return {}, None if settings.is_for_all else [entry]
    is_own = marked == [entry] and not settings.is_for_all
    keywords = {
        "examples": str(drawings.of(entry).file if is_own else drawings.folders[entry.group])
    }
    if names := settings.classes[: max(present)]:
        keywords["names"] = _names_text(names)
    if is_growing:
        return keywords, marked
    needed = [each for each in entry.group.entries if each is entry or each in marked]
    return keywords, None if settings.is_for_all else needed


def _output(library: Library, entry: Entry, is_single: bool) -> str | None:
    """One picture goes where it would with its folder. Without -o, names say the options."""
    if not library.is_output_named:
        return None
    return f"{library.output / PurePosixPath(entry.name).parent if is_single else library.output}/"


def _palette_output(
    library: Library, entry: Entry, is_single: bool, keywords: Mapping[str, Any]
) -> tuple[str, ...]:
    (suffix,) = keywords.get("output", (USUAL_PALETTE,))
    if keywords.get("each"):
        return f"{library.output}/", suffix
    stem = f"{Path(entry.name).stem}-palette" if is_single else "palette"
    return (str(library.output / f"{stem}{suffix}"),)


def make_order(settings: Settings, library: Library, drawings: Drawings) -> Order:
    """Options that would be refused for having no effect are left out."""
    command, entry = settings.command, library.entry(settings.picture)
    if command not in COMMANDS:
        raise OptionError(f"there is no command {command!r}; give one of {', '.join(COMMANDS)}")
    keywords = keywords_from(command, settings.values, library.output, library.attachments)
    plain = pictures = None if settings.is_for_all else [entry]
    if command == "segment":
        strokes, pictures = _examples(settings, entry, drawings)
        keywords |= strokes
    idle = idle_options(command, keywords, entry.is_measured)
    if "examples" in idle:
        pictures = plain
        keywords.pop("names", None)
    keywords = {name: value for name, value in keywords.items() if name not in idle}
    is_single = pictures == [entry]
    keywords["force"] = settings.force
    keywords["output"] = (
        _palette_output(library, entry, is_single, keywords)
        if command == "palette"
        else _output(library, entry, is_single)
    )
    inputs = [each.path for each in pictures] if pictures else list(entry.group.arguments)
    holds_output = any(library.output.resolve().is_relative_to(Path(n).resolve()) for n in inputs)
    if command == "palette" and holds_output:  # It has no output folder to pass over.
        inputs = [each.path for each in entry.group.entries]
    return Order(command, inputs, keywords, idle, len(pictures or entry.group.entries))
