"""WebP's RIFF chunks."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from imgcluster.write.metadata.exif import filtered_exif
from imgcluster.write.metadata.policy import COPY, SIGNATURE, Policy, padding_only
from imgcluster.write.metadata.xmp import filtered_xmp

_STAMP = b"IMGC"
_FRAME = (b"ALPH", b"VP8 ", b"VP8L")
_PIXELS = (*_FRAME, b"ANIM", b"ANMF")
_FLAGS = {b"ICCP": 0x20, b"EXIF": 0x08, b"XMP ": 0x04}  # The VP8X chunk announces these.
_HAS_ALPHA = 0x10
_FRAME_HEADER_BYTES = 16


class _Chunk(NamedTuple):
    kind: bytes
    body: bytes
    missing: int = 0  # bytes, where the file is cut off

    def framed(self) -> bytes:
        size = struct.pack("<I", len(self.body) + self.missing)
        return self.kind + size + self.body + bytes(0 if self.missing else len(self.body) % 2)


def _chunks(data: bytes, start: int, end: int) -> list[_Chunk]:
    chunks = []
    while start + 8 <= min(end, len(data)):
        kind, size = struct.unpack_from("<4sI", data, start)
        if start + 8 + size > end:
            raise ValueError("a chunk's length is damaged")
        body = data[start + 8 : start + 8 + size]
        chunks.append(_Chunk(kind, body, size - len(body)))
        start += 8 + size + size % 2
    return chunks


def _split(data: bytes) -> tuple[list[_Chunk], bytes]:
    end = 8 + int.from_bytes(data[4:8], "little")
    return _chunks(data, 12, end), data[end:]


def _joined(chunks: list[_Chunk]) -> bytes:
    """Frame a file, with the VP8X chunk that anything beyond one frame needs."""
    if chunks[0].kind != b"VP8X" and len(chunks) > 1:
        frames = [chunk for chunk in chunks if chunk.kind in (b"VP8 ", b"VP8L")]
        chunks = [_header_for(frames[0]), *chunks]
    if chunks[0].kind == b"VP8X":
        flags = chunks[0].body[0] & ~sum(_FLAGS.values())
        flags |= sum({_FLAGS.get(chunk.kind, 0) for chunk in chunks})
        chunks = [_Chunk(b"VP8X", bytes([flags]) + chunks[0].body[1:]), *chunks[1:]]
    body = b"".join([b"WEBP", *(chunk.framed() for chunk in chunks)])
    return _Chunk(b"RIFF", body, chunks[-1].missing).framed()


def _header_for(frame: _Chunk) -> _Chunk:
    flags = 0
    if frame.kind == b"VP8L":
        bits = int.from_bytes(frame.body[1:5], "little")
        last_column, last_row = bits & 0x3FFF, bits >> 14 & 0x3FFF
        if bits >> 28 & 1:
            flags = _HAS_ALPHA
    else:
        last_column, last_row = (
            (side & 0x3FFF) - 1 for side in struct.unpack_from("<HH", frame.body, 6)
        )
    size = last_column.to_bytes(3, "little") + last_row.to_bytes(3, "little")
    return _Chunk(b"VP8X", struct.pack("<I", flags) + size)


def stripped(data: bytes) -> bytes:
    chunks, trailer = _split(data)
    if not any(chunk.kind in _PIXELS for chunk in chunks):
        raise ValueError("it has no picture")
    kept = []
    for chunk in chunks:
        if chunk.kind == b"ANMF" and not chunk.missing:
            kept.append(_stripped_frame(chunk))
        elif chunk.kind in (*_PIXELS, b"VP8X", _STAMP):
            kept.append(chunk)
        else:
            kept += _filtered(chunk, COPY)
    if kept == chunks and padding_only(trailer) == trailer:
        return data
    return _joined(kept)


def _stripped_frame(frame: _Chunk) -> _Chunk:
    inner = _chunks(frame.body, _FRAME_HEADER_BYTES, len(frame.body))
    kept = (chunk.framed() for chunk in inner if chunk.kind in _FRAME)
    return _Chunk(frame.kind, b"".join([frame.body[:_FRAME_HEADER_BYTES], *kept]))


def carried(encoded: bytes, original: bytes, policy: Policy) -> bytes:
    (old, trailer), (new, _) = _split(original), _split(encoded)
    policy.check_trailer(trailer)
    kept = [
        filtered
        for chunk in old
        if chunk.kind not in (*_PIXELS, b"VP8X", _STAMP)
        for filtered in _filtered(chunk, policy)
    ]
    replaced = {chunk.kind for chunk in kept}
    chunks = [chunk for chunk in new if chunk.kind not in replaced] + kept
    ranks = {b"VP8X": 0, b"ICCP": 1, **dict.fromkeys(_PIXELS, 2), b"EXIF": 3, b"XMP ": 4}
    return _joined(sorted(chunks, key=lambda chunk: ranks.get(chunk.kind, 5)))


def _filtered(chunk: _Chunk, policy: Policy) -> list[_Chunk]:
    if chunk.kind in (b"EXIF", b"XMP "):
        body = (filtered_exif if chunk.kind == b"EXIF" else filtered_xmp)(chunk.body, policy)
        return [_Chunk(chunk.kind, body)] if body else []
    if chunk.kind == b"C2PA":
        policy.refuse_to_lose(SIGNATURE)
    is_profile = chunk.kind == b"ICCP"
    return [chunk] if policy.admits(is_profile, is_profile) else []


def is_lossy(data: bytes) -> bool:
    """Say whether any frame is coded as VP8, as against losslessly."""
    chunks = _split(data)[0]
    for frame in [chunk for chunk in chunks if chunk.kind == b"ANMF" and not chunk.missing]:
        chunks += _chunks(frame.body, _FRAME_HEADER_BYTES, len(frame.body))
    return any(chunk.kind == b"VP8 " for chunk in chunks)


def coded_pixels(data: bytes) -> Iterator[bytes]:
    return (chunk.body for chunk in _split(data)[0] if chunk.kind in _PIXELS)


def read_stamp(data: bytes) -> bytes:
    return next((chunk.body for chunk in _split(data)[0] if chunk.kind == _STAMP), b"")


def with_stamp(data: bytes, stamp: bytes) -> bytes:
    chunks = (chunk for chunk in _split(data)[0] if chunk.kind != _STAMP)
    return _joined([*chunks, _Chunk(_STAMP, stamp)])
