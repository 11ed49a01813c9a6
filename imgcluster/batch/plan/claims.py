"""Telling when two paths are one file: through links, other spellings and folded case."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from imgcluster.errors import OutputError

_NUMBERED = re.compile(r"(.*)-\d+(\.\w+)", re.DOTALL)


def identity(path: str) -> int | None:
    """Return what all names of an existing file share."""
    try:
        status = os.stat(path)  # noqa: PTH116, as a Path would double the time of a plan
    except (OSError, ValueError):
        return None
    return status.st_dev << 64 | status.st_ino


def unnumbered(name: str) -> str | None:
    """Return a-mask.png for a-mask-3.png."""
    found = _NUMBERED.fullmatch(name)
    return found[1] + found[2] if found else None


def _key(role: str, path: str) -> int:
    """Fold what some file systems fold. A hash, as there may be millions."""
    return hash((role, unicodedata.normalize("NFC", path).casefold()))


def _numbered_files(folder: str) -> dict[str, list[str]]:
    families = defaultdict(list)
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if family := unnumbered(entry.name):
                families[family.casefold()].append(entry.name)
    return families


class Place(NamedTuple):
    """Where a write lands."""

    name: str  # as the writer will spell it
    real: str  # the path, with no link in it
    is_numbered: bool = False  # It stands for NAME-0, NAME-1 and so on.

    def keys(self) -> Iterator[tuple[int, int]]:
        """Yield each key that it takes, with the key that it clashes with."""
        if self.is_numbered:
            yield _key("family", self.real), _key("family", self.real)
            yield _key("family", self.real), _key("member", self.real)
            return
        yield _key("file", self.real), _key("file", self.real)
        if family := unnumbered(self.real):
            yield _key("member", family), _key("family", family)


class Claims:
    """The files that a run reads, and the places that its writes have taken so far."""

    def __init__(self, read: Iterable[str]) -> None:
        self._read = set(map(identity, read)) - {None}
        self._taken: set[int] = set()
        self._real_folder = cache(os.path.realpath)
        self._numbered_files = cache(_numbered_files)
        self.folders: set[str] = set()  # the real ones that are written to

    def places(self, path: str, is_numbered: bool = False) -> Iterator[Place]:
        """Yield where a path leads, or a numbered family and each member that exists."""
        folder, name = os.path.split(path)
        folder = self._real_folder(folder)
        names = [name]
        if is_numbered:
            yield Place(name, os.path.join(folder, name), is_numbered=True)  # noqa: PTH118
            names = self._numbered_files(folder).get(name.casefold(), [])
        for name in names:
            real = os.path.join(folder, name)  # noqa: PTH118
            yield Place(name, os.path.realpath(real) if os.path.islink(real) else real)  # noqa: PTH114

    def take(self, places: list[Place]) -> bool:
        """Take all of these places if none is taken yet, and say whether that was so."""
        keys = [pair for place in places for pair in place.keys()]  # noqa: SIM118
        if any(rival in self._taken for _, rival in keys):
            return False
        self._taken.update(key for key, _ in keys)
        self.folders.update(os.path.split(place.real)[0] for place in places)
        return True

    def is_read(self, place: Place) -> bool:
        return not place.is_numbered and identity(place.real) in self._read

    def take_named(self, path: str) -> None:
        """Take a path that cannot give way to another, or refuse the run."""
        (place,) = self.places(path)
        if self.is_read(place):
            raise OutputError(f"{path}: is an input, and would be replaced; choose another name")
        if not self.take([place]):
            raise OutputError(f"{path}: two results have this name; rename one")
