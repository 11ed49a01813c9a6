"""The framing of image files, which both reading and writing need. PNG's is in this module."""

import struct
import zlib
from collections.abc import Iterator

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
INCHES_PER_METER = 1 / 0.0254


def png_chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Yield each chunk's type and body, as far as the end marker or the last whole chunk."""
    view, start = memoryview(data), len(PNG_SIGNATURE)
    while start + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if start + 12 + length > len(data):
            return
        yield kind, view[start + 8 : start + 8 + length]
        if kind == b"IEND":
            return
        start += 12 + length


def png_chunk(kind: bytes, body: bytes | memoryview = b"") -> bytes:
    """Frame one chunk."""
    checksum = zlib.crc32(body, zlib.crc32(kind))
    return b"".join([struct.pack(">I", len(body)), kind, body, struct.pack(">I", checksum)])
