"""Which metadata is passed on, and the small rules that several containers share."""

import re
from collections.abc import Iterable, Iterator

from imgcluster.frozen import frozen

STAMP_BYTES = 8
STAMP_NAME = b"imgc"

Span = tuple[int, int]  # start and end, in bytes

_CREDIT_KEY = re.compile(
    r"(?i)(?:.*[:_ ])?(?:authors?|artist|creator|by-?line|credit|copyright(?: ?notice)?|rights"
    r"|licen[cs]e)"
)
_CREDIT_LINE = re.compile(rb"(?i)[#\s]*(?:copyright\b|\(c\)|\xc2?\xa9|(?:author|artist)\s*[:=])")


class CannotCarryError(Exception):
    """Names what an original holds that a new file would lose, such as "a second page"."""


@frozen(eq=True)
class Policy:
    """What is passed on from an original."""

    keeps_unlisted: bool  # also what is not on the allow list
    same_samples: bool  # The stored values are unchanged, so the tags that describe them hold.

    def admits(self, is_listed: bool, describes_samples: bool = False) -> bool:
        if describes_samples and not self.same_samples:
            return False
        return is_listed or self.keeps_unlisted

    def refuse_to_lose(self, what: str) -> None:
        """Object to dropping something that is not allow-listed, if all must be kept."""
        if self.keeps_unlisted:
            raise CannotCarryError(what)

    def check_trailer(self, trailer: bytes) -> None:
        if not is_padding(trailer):
            self.refuse_to_lose("a video or other data after the picture")


COPY = Policy(keeps_unlisted=False, same_samples=True)
# A C2PA manifest signs the file's bytes, so beside other pixels it would read as tampering.
SIGNATURE = "signed Content Credentials (C2PA)"


def is_credit(key: str) -> bool:
    """Say whether the key of a free text, such as "Author" or "exif:Copyright", gives credit."""
    return bool(_CREDIT_KEY.fullmatch(key))


def filtered_comment(text: bytes, policy: Policy) -> bytes:
    """Return a free comment, or only those of its lines that name an author or a copyright."""
    if policy.keeps_unlisted:
        return text
    return b"".join(filter(_CREDIT_LINE.match, text.splitlines(keepends=True)))


def is_padding(data: bytes) -> bool:
    return not data.strip(b"\0\xff \r\n")


def padding_only(trailer: bytes) -> bytes:
    """Return what a copy keeps of the bytes after a picture."""
    return trailer if is_padding(trailer) else b""


def gaps(spans: Iterable[Span], size: int) -> Iterator[Span]:
    """Yield the parts of a file that no span covers."""
    reached = 0
    for start, end in [*sorted(spans), (size, size)]:
        if reached < min(start, size):
            yield reached, min(start, size)
        reached = max(reached, end)


def split_stamp(data: bytes) -> tuple[bytes, bytes]:
    """Part a file from the named stamp at its end, in formats that have no better place for one."""
    start = len(data) - len(STAMP_NAME) - STAMP_BYTES
    return (data[:start], data[start:]) if data.startswith(STAMP_NAME, start) else (data, b"")
