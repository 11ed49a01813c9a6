"""Replacing an input by its result: keeping all else that it holds, and doing so only once."""

import io
import mmap
from dataclasses import replace
from pathlib import Path
from typing import cast

from imgcluster.batch.record.outcome import Record
from imgcluster.errors import OutputError
from imgcluster.options.digest import OF_RESULT, options_digest
from imgcluster.options.table import Options
from imgcluster.types import MAX_COLORS, Picture
from imgcluster.write.attributes import check_replaceable
from imgcluster.write.files import Content
from imgcluster.write.metadata import with_own_metadata
from imgcluster.write.metadata.stamp import Stamp, is_stamped, stamped

# Only a lower limit should take effect, so limits are compared apart from the other options.
_RECIPE = OF_RESULT - {"k", "quality", "max_bytes", "format", "skip_if_larger"}


class Replacement:
    """An input that its result is to replace."""

    def __init__(self, path: Path, picture: Picture, format: str, options: Options) -> None:
        if format != picture.format:
            raise OutputError(
                f"{path}: is a {picture.format} file, whose metadata a {format} cannot carry; "
                "write elsewhere with -o"
            )
        check_replaceable(path)
        self._name, self._format = picture.name, format
        self._original = _mapped(path) if picture.strip_rows else path.read_bytes()
        self._has_other_names = path.stat().st_nlink > 1
        # A model fitted to finished files would differ, though the command is the same.
        recipe = options_digest(options, _RECIPE - {"model"} if options.shared else _RECIPE)
        self._stamp = Stamp(recipe, options.quality, options.k)
        is_small_enough = not options.max_bytes or len(self._original) <= options.max_bytes
        # Whether an earlier run has done all that this one asks.
        self.is_done = is_small_enough and is_stamped(format, self._original, self._stamp)

    def completed(self, content: Content, colors: int = MAX_COLORS) -> bytes:
        """Return the encoded result with the input's metadata and, if it differs, a stamp."""
        data = with_own_metadata(self._name, self._format, _bytes_of(content), self._original)
        if data == self._original:
            return data
        stamp = replace(self._stamp, colors=min(colors, self._stamp.colors or colors))
        return stamped(self._format, data, stamp)

    def described(self, record: Record) -> Record:
        if self.is_done:  # The error against the original is no longer known.
            return replace(record, mse=None, psnr=None, notes=())
        if self._has_other_names and record.status == "written":
            return replace(record, notes=(*record.notes, "its other hard links keep the original"))
        return record


def as_it_stands(options: Options) -> Options:
    """Return options that find the palette of a finished file, and change none of its pixels."""
    return replace(
        options,
        k=MAX_COLORS if options.chooses_k else options.k,
        chooses_k=False,
        quality=None,
        max_bytes=None,
        skip_if_larger=False,
        dither=None,
        min_region=1,
    )


def _mapped(path: Path) -> bytes:
    """Map a TIFF that is too large to read. Its directories are reached by slicing alone."""
    with path.open("rb") as stream:
        return cast(bytes, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))


def _bytes_of(content: Content) -> bytes:
    if isinstance(content, bytes):
        return content
    content(stream := io.BytesIO())
    return stream.getvalue()
