"""The nested boxes of AVIF and HEIC (ISO/IEC 14496-12 and 23008-12)."""

import struct
from collections.abc import Iterator
from typing import NamedTuple


class Box(NamedTuple):
    kind: bytes
    start: int
    body: int
    end: int


class Cursor:
    """Reads big-endian numbers one after another."""

    def __init__(self, data: bytes, box: Box) -> None:
        self._data, self.at, self._end = data, box.body, box.end
        self.version, self.flags = self.number(1), self.number(3)

    def number(self, size: int) -> int:
        self.at += size
        if self.at > self._end:
            raise ValueError("a box is damaged")
        return int.from_bytes(self._data[self.at - size : self.at])


def boxes(data: bytes, start: int, end: int) -> Iterator[Box]:
    while start + 8 <= end:
        size, kind = struct.unpack_from(">I4s", data, start)
        body = start + 8
        if size == 1:
            size, body = int.from_bytes(data[body : body + 8]), body + 8
        stop = min(start + size, end) if size else end
        if stop < body:
            return
        yield Box(kind, start, body, stop)
        start = stop


def children(data: bytes, box: Box) -> list[Box]:
    has_version = box.kind == b"meta"
    return list(boxes(data, box.body + 4 if has_version else box.body, box.end))


def find(data: bytes, box: Box, *path: bytes) -> Box:
    for kind in path:
        box = {child.kind: child for child in children(data, box)}[kind]
    return box


def check_whole(data: bytes) -> None:
    """Raise if the file ends inside its index or its pixels. Phones append other things."""
    for box in boxes(data, 0, len(data)):
        size = int.from_bytes(data[box.start : box.start + 4])
        if size == 1:
            size = int.from_bytes(data[box.start + 8 : box.body])
        if box.kind in (b"meta", b"moov", b"mdat") and box.start + size > len(data):
            raise EOFError("its end is missing")


def primary_item(data: bytes, meta: Box) -> int | None:
    for box in children(data, meta):
        if box.kind == b"pitm":
            cursor = Cursor(data, box)
            return cursor.number(4 if cursor.version else 2)
    return None


def item_kinds(data: bytes, meta: Box) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield each item's number and kind, and the rest of its entry: its name and MIME type."""
    for index in (box for box in children(data, meta) if box.kind == b"iinf"):
        cursor = Cursor(data, index)
        cursor.number(4 if cursor.version else 2)
        for entry in boxes(data, cursor.at, index.end):
            cursor = Cursor(data, entry)
            item = cursor.number(4 if cursor.version > 2 else 2)
            yield item, cursor.number(6).to_bytes(6)[2:], data[cursor.at : entry.end]


def property_links(data: bytes, properties: Box) -> Iterator[tuple[int, int, bool]]:
    """Yield an item, the number of a property of it (from 1), and whether that is essential."""
    for links in (box for box in children(data, properties) if box.kind == b"ipma"):
        cursor = Cursor(data, links)
        size = 2 if cursor.flags & 1 else 1
        for _ in range(cursor.number(4)):
            item = cursor.number(4 if cursor.version else 2)
            for _ in range(cursor.number(1)):
                is_essential, number = divmod(cursor.number(size), 1 << 8 * size - 1)
                if number:
                    yield item, number, bool(is_essential)


def track_handler(data: bytes, track: Box) -> bytes:
    """Return what a track holds: ``pict`` or ``vide`` for pictures, ``auxv`` for alpha, ..."""
    start = find(data, track, b"mdia", b"hdlr").body + 8
    return data[start : start + 4]


def item_places(data: bytes, meta: Box) -> dict[int, list[tuple[int, int]]]:
    """Return the start and end of each part of each item."""
    parts = {box.kind: box for box in children(data, meta)}
    cursor, idat = Cursor(data, parts[b"iloc"]), parts.get(b"idat")
    offset_size, length_size = divmod(cursor.number(1), 16)
    base_size, index_size = divmod(cursor.number(1), 16)
    id_size = 4 if cursor.version > 1 else 2
    places = {}
    for _ in range(cursor.number(id_size)):
        item = cursor.number(id_size)
        method = cursor.number(2) & 15 if cursor.version else 0
        is_elsewhere = cursor.number(2)
        base = cursor.number(base_size)
        if is_elsewhere or method > 1 or (method and not idat):
            raise ValueError("an item lies in another item or file")
        limit = len(data)
        if method and idat:
            base, limit = base + idat.body, idat.end
        spans = []
        for _ in range(cursor.number(2)):
            cursor.number(index_size if cursor.version else 0)
            start, length = base + cursor.number(offset_size), cursor.number(length_size)
            spans.append((start, start + length if length else limit))
        places[item] = spans
    return places
