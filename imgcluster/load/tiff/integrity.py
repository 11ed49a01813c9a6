"""Refusing a TIFF that is cut off.

tifffile skips a tag or a page that lies past the end of the file, and reads on. That turns three
channels into one, or decodes pixels without their predictor, so the file is checked here first.
"""

import struct
from collections.abc import Iterable
from typing import Any

# The size of one value, by TIFF field type.
_FIELD_BYTES = dict(enumerate((0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8)))


def check_directories(tiff: Any) -> None:
    """Check that the chain of pages, and the value of every tag, lie within the file."""
    if len(tiff.pages) and tiff.pages.first.is_ndpi:  # It keeps half of each offset elsewhere.
        return
    stream, layout = tiff.filehandle, tiff.tiff

    def read(size: int) -> bytes:
        if stream.tell() + size > stream.size:
            raise EOFError("a page's tags are missing")
        return bytes(stream.read(size))

    def read_offset() -> int:
        return int(struct.unpack(layout.offsetformat, read(layout.offsetsize))[0])

    stream.seek(layout.offsetsize)  # The header is two offsets long, and ends with the first.
    visited = set()
    while (start := read_offset()) and start not in visited:
        visited.add(start)
        stream.seek(start)
        (count,) = struct.unpack(layout.tagnoformat, read(layout.tagnosize))
        entries = read(count * layout.tagsize)
        for _, kind, length, value in struct.iter_unpack(layout.tagheaderformat, entries):
            size = length * _FIELD_BYTES.get(kind, 0)
            is_elsewhere = size > layout.offsetsize
            if is_elsewhere and struct.unpack(layout.offsetformat, value)[0] + size > stream.size:
                raise EOFError("a tag's value is missing")


def check_pixel_data(tiff: Any, pages: Iterable[Any]) -> None:
    """Check that every strip and tile lies within the file."""
    ends = []
    for page in pages:
        # Writers often overstate the byte count of unpacked data. Sparse files have offset 0.
        if page.keyframe.is_final and page.dataoffsets[0]:
            ends.append(page.dataoffsets[0] + page.keyframe.nbytes)
        else:
            ends += map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    first = tiff.pages.first
    if tiff.is_imagej and first.is_final and len(tiff.pages) == 1:
        # ImageJ may describe only the first plane, and store the others straight after it.
        planes = tiff.imagej_metadata.get("images", 1)
        ends.append(first.dataoffsets[0] + planes * first.nbytes)
    if max(ends, default=0) > tiff.filehandle.size:
        raise EOFError("pixel data is missing")
