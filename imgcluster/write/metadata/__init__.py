"""A file's metadata: passing on the allow-listed part of it, or all of it.

Each container has a module of its own, and so has each block that containers share (EXIF, XMP and
IPTC). Pixels are never decoded. ``format`` is the name that `load` gives it; ``name`` is for
messages.
"""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from imgcluster.errors import OutputError
from imgcluster.write.metadata.formats import container
from imgcluster.write.metadata.policy import CannotCarryError, Policy

_DAMAGE = (ValueError, LookupError, ArithmeticError, RecursionError, struct.error, zlib.error)


def stripped(name: str, format: str, data: bytes) -> bytes:
    """Return a file with only its allow-listed metadata; if it has no other, the same bytes."""
    with _explained(name):
        result: bytes = container(format).stripped(data)
        return result


def with_allowed_metadata(
    name: str, format: str, encoded: bytes, original: bytes, *, same_samples: bool = False
) -> bytes:
    """Return a newly encoded file with the allow-listed metadata of an original of its format.

    ``same_samples`` says that the stored values were only recompressed. Otherwise they are now
    upright and in sRGB, and the tags that described the old ones are left out.
    """
    return _carried(name, format, encoded, original, Policy(False, same_samples))


def with_own_metadata(
    name: str, format: str, encoded: bytes, original: bytes, *, same_samples: bool = False
) -> bytes:
    """Like `with_allowed_metadata`, but with all the metadata, for a file that is replaced."""
    return _carried(name, format, encoded, original, Policy(True, same_samples))


def _carried(name: str, format: str, encoded: bytes, original: bytes, policy: Policy) -> bytes:
    with _explained(name):
        result: bytes = container(format).carried(encoded, original, policy)
        return result


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except CannotCarryError as error:
        raise OutputError(
            f"{name}: holds {error}, which the result cannot carry; quantize it into another "
            "file with -o"
        ) from None
    except _DAMAGE as error:
        cause = str(error) if type(error) is ValueError else "it is damaged or cut off"
        raise OutputError(
            f"{name}: its metadata cannot be told from its pixels ({cause}); save it again from "
            "an editor"
        ) from error
