"""Atomic writes: a file is there whole, or not at all."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from imgcluster.errors import OutputError
from imgcluster.write.attributes import copy_attributes

Content = bytes | Callable[[BinaryIO], object]
FileState = tuple[int, int]  # size and time of change, which moving a file keeps


@contextmanager
def explained(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"{path}: cannot write ({error.strerror or error}); free some space or choose "
            "another place with -o"
        ) from error


def file_state(path: Path | str) -> FileState | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns


def _same_bytes(first: Path, second: Path) -> bool:
    if first.stat().st_size != second.stat().st_size:
        return False
    with first.open("rb") as left, second.open("rb") as right:
        return all(
            block == right.read(len(block)) for block in iter(lambda: left.read(1 << 20), b"")
        )


class Staged(NamedTuple):
    """A finished file that waits beside its place."""

    target: str  # a real path
    temporary: str | None  # None if the target has these bytes already


def commit(files: Iterable[Staged]) -> None:
    """Move files into place, in order."""
    for target, temporary in files:
        if temporary:
            with explained(target):
                os.replace(temporary, target)  # noqa: PTH105


def discard(files: Iterable[Staged]) -> None:
    for _, temporary in files:
        if temporary:
            with suppress(OSError):
                Path(temporary).unlink()


def _temporary_name(mark: str, serial: str, suffix: str = ".tmp") -> str:
    return f".imgcluster-{mark}-{serial}{suffix}"


def remove_temporaries(folders: Iterable[str], mark: str, suffix: str = ".tmp") -> None:
    """Remove what killed processes staged under this mark, and nothing of another run's."""
    for folder in folders:
        with suppress(OSError):
            for leftover in Path(folder).glob(_temporary_name(mark, "*", suffix)):
                leftover.unlink(missing_ok=True)


class Outputs:
    """Files that appear together when the ``with`` block ends, or not at all if it fails."""

    def __init__(self, force: bool = True, mark: str = "save") -> None:
        self._force, self._mark = force, mark
        self._staged: dict[str, Staged] = {}
        self.changed = False  # whether any file is new or different

    def __enter__(self) -> Self:
        return self

    def add(
        self,
        path: Path,
        content: Content,
        is_input: bool = False,
        refusal: str = "",
        is_scratch: bool = False,
    ) -> int:
        """Write beside ``path`` for now; return the size in bytes.

        With a ``refusal``, that is the error if the file differs, and no force replaces it.
        An input is replaced unforced, and passes on its owner and attributes.
        A scratch file is replaced unforced too, and does not count as a change.
        """
        with explained(path):
            exists = path.exists()
            if exists and not path.is_file():  # A device or pipe must not be replaced.
                self.changed = True
                return _fill(path, content)
            target = Path(os.path.realpath(path))
            if str(target) in self._staged:
                raise OutputError(f"{path}: two results have this name; rename one")
            target.parent.mkdir(parents=True, exist_ok=True)
            temporary = target.with_name(_temporary_name(self._mark, os.urandom(6).hex()))
            self._staged[str(target)] = Staged(str(target), str(temporary))
            if exists:  # Until it has the old file's permissions, no one else may read it.
                temporary.touch(0o600)
            size = _fill(temporary, content)
            if exists and _same_bytes(temporary, target):
                temporary.unlink()
                self._staged[str(target)] = Staged(str(target), None)
                return size
            if exists:
                if refusal or not (self._force or is_input or is_scratch):
                    cause = refusal or "exists and differs; pass --force to replace it"
                    raise OutputError(f"{path}: {cause}")
                with temporary.open("rb+") as stream:
                    os.fsync(stream.fileno())  # A power cut must leave the old file or the new.
                if is_input:
                    copy_attributes(target, temporary)
                else:
                    temporary.chmod(target.stat().st_mode & 0o777)
            self.changed |= not is_scratch
            return size

    def readable(self, path: Path) -> Path:
        """Return where the bytes that were added for ``path`` are for now."""
        staged = self._staged.get(os.path.realpath(path))
        return Path(staged.temporary) if staged and staged.temporary else path

    def hand_over(self) -> list[Staged]:
        """Return the files so far, which the caller must now `commit` or `discard`."""
        staged, self._staged = list(self._staged.values()), {}
        return staged

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        staged = self.hand_over()
        try:
            if not failure:
                commit(staged)
        finally:
            discard(staged)


def _fill(path: Path, content: Content) -> int:
    with path.open("wb") as stream:
        if isinstance(content, bytes):
            return stream.write(content)
        content(stream)
        return stream.seek(0, os.SEEK_END)
