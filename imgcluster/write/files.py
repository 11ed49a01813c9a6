"""Atomic writes: a file is there whole, or not at all."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from imgcluster.errors import OutputError

TEMPORARY_PATTERN = ".imgcluster-*.tmp"

Content = bytes | Callable[[BinaryIO], object]


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"{path}: cannot write ({error.strerror or error}); free some space or choose "
            "another place with -o"
        ) from error


def _same_bytes(first: Path, second: Path) -> bool:
    if first.stat().st_size != second.stat().st_size:
        return False
    with first.open("rb") as left, second.open("rb") as right:
        return all(
            block == right.read(len(block)) for block in iter(lambda: left.read(1 << 20), b"")
        )


class Outputs:
    """Files that appear together when the ``with`` block ends, or not at all if it fails."""

    def __init__(self, force: bool = True) -> None:
        self._force = force
        self._staged: list[tuple[Path, Path]] = []
        self.changed = False  # whether any file is new or different

    def __enter__(self) -> Self:
        return self

    def add(self, path: Path, content: Content, force: bool = False) -> int:
        """Write beside ``path`` for now; return the size in bytes."""
        with explained(path):
            if path.exists() and not path.is_file():  # A device or pipe must not be replaced.
                self.changed = True
                return _fill(path, content)
            target = path.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            temporary = target.with_name(TEMPORARY_PATTERN.replace("*", os.urandom(6).hex()))
            self._staged.append((temporary, target))
            size = _fill(temporary, content)
            if target.exists() and _same_bytes(temporary, target):
                self._staged.pop()[0].unlink()
            elif target.exists():
                if not (self._force or force):
                    raise OutputError(f"{path}: exists and differs; pass --force to replace it")
                with temporary.open("rb+") as stream:
                    os.fsync(stream.fileno())  # A power cut must leave the old file or the new.
                temporary.chmod(target.stat().st_mode & 0o777)
            return size

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            for temporary, target in [] if failure else self._staged:
                with explained(target):
                    temporary.replace(target)
                self.changed = True
        finally:
            for temporary, _target in self._staged:
                with suppress(OSError):
                    temporary.unlink()


def _fill(path: Path, content: Content) -> int:
    with path.open("wb") as stream:
        if isinstance(content, bytes):
            return stream.write(content)
        content(stream)
        return stream.seek(0, os.SEEK_END)
