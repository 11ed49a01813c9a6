"""Passing an original file on with its pixels untouched, but without its location."""

import re
import struct

from imgcluster.containers import PNG_SIGNATURE, png_chunk, png_chunks

_GPS_TAG = 0x8825
_VALUE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 7: 1, 9: 4, 10: 8}
_TIFF_HEADER = re.compile(rb"II[*+]\0|MM\0[*+]")
_XMP_PLACE = rb"[\w.-]{1,40}:(?:GPS|Gps|L(?:at|ong)itude)\w{0,40}"
_XMP_ATTRIBUTE = re.compile(rb"\s" + _XMP_PLACE + rb"""\s*=\s*(?:"[^"<]*"|'[^'<]*')""")
_XMP_ELEMENT = re.compile(rb"<(" + _XMP_PLACE + rb")(?:\s[^<>]*)?>.{0,2000}?</\1>", re.DOTALL)
# ISO 6709, as the video of a motion photo has it.
_VIDEO_PLACE = re.compile(rb"[+-]\d\d\.\d{2,15}[+-]\d{2,3}\.\d{2,15}(?:[+-][\d.]{1,15})?/")


def without_location(data: bytes) -> bytes:
    """Blank GPS in EXIF and XMP. Nothing moves, so every offset in the file stays right."""
    if data.startswith(PNG_SIGNATURE):
        return _png_without_location(data)
    blanked = bytearray(data)
    # EXIF is a TIFF structure in every container, and a phone's JPEG holds several.
    for header in _TIFF_HEADER.finditer(data):
        _blank_gps(memoryview(blanked)[header.start() :])
    has_xmp = b"adobe:ns:meta" in data or b"<rdf:" in data
    for pattern in [_XMP_ELEMENT, _XMP_ATTRIBUTE] * has_xmp + [_VIDEO_PLACE] * (b"moov" in data):
        for found in pattern.finditer(data):
            blanked[found.start() : found.end()] = b" " * len(found[0])
    return bytes(blanked)


def _png_without_location(data: bytes) -> bytes:
    parts = [PNG_SIGNATURE]
    for kind, body in png_chunks(data):
        if kind == b"eXIf":
            parts.append(png_chunk(kind, without_location(bytes(body))))
        # Text may be compressed, so the chunks that can hold a place go whole.
        elif kind not in (b"tEXt", b"zTXt", b"iTXt") or not re.match(
            rb"XML:|Raw profile|[^\0]*GPS", body[:80], re.IGNORECASE
        ):
            parts.append(png_chunk(kind, body))
    return b"".join(parts)


def _blank_gps(tiff: memoryview) -> None:
    """Wipe and unlink the GPS directories, if this is really a TIFF structure."""
    order, is_big = "<" if tiff[0] == ord("I") else ">", b"+" in bytes(tiff[2:4])
    pointer = struct.Struct(order + ("Q" if is_big else "I"))
    counter = struct.Struct(order + ("Q" if is_big else "H"))
    entry = struct.Struct(order + ("HHQQ" if is_big else "HHII"))

    def directory(start: int) -> tuple[list[tuple[int, ...]], int]:
        first = start + counter.size
        end = first + min(counter.unpack_from(tiff, start)[0], 1000) * entry.size
        return list(entry.iter_unpack(tiff[first:end])), end

    def wipe(start: int, size: int) -> None:
        tiff[start : start + size] = bytes(len(tiff[start : start + size]))

    try:
        start = pointer.unpack_from(tiff, pointer.size)[0]
        for _ in range(8):  # the picture, and its thumbnails
            entries, end = directory(start)
            following = pointer.unpack_from(tiff, end)[0]
            links = [row for row in entries if row[0] == _GPS_TAG and row[2] == 1 and row[1] < 19]
            if links:
                fields, gps_end = directory(links[0][3])
                for _tag, kind, count, offset in fields:
                    if pointer.size < (size := _VALUE_BYTES.get(kind, 1) * count) < 4096:
                        wipe(offset, size)
                wipe(links[0][3], gps_end - links[0][3])
                kept = [entry.pack(*row) for row in entries if row not in links]
                block = b"".join([counter.pack(len(kept)), *kept, pointer.pack(following)])
                tiff[start : end + pointer.size] = block + bytes(len(links) * entry.size)
            if not (start := following):
                break
    except (struct.error, OverflowError):
        pass  # Pixel data that happened to look like a header.
