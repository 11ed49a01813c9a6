"""TIFF's directories of tags, read and written anew. EXIF and JPEG's MPF index are such too."""

import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import field
from itertools import accumulate

from imgcluster.frozen import frozen
from imgcluster.write.metadata.policy import Span, gaps, is_padding

BYTE, ASCII, LONG, UNDEFINED, LONG8 = 1, 2, 4, 7, 16
SUB_IMAGES, EXIF, GPS, INTEROPERABILITY, MAKER_NOTE = 330, 34665, 34853, 40965, 37500
# The tags that locate strips, tiles and an EXIF thumbnail, with those that give their lengths.
DATA_TAGS = {273: 279, 324: 325, 513: 514}

_LINK_TAGS = (SUB_IMAGES, 400, EXIF, GPS, INTEROPERABILITY)
_LINK_TYPES = (13, 18)
# One value of each field type, as `struct` spells it.
_TYPES = dict(enumerate(["B", "B", "H", "I", "II", "b", "B", "h", "i", "ii", "f", "d", "I"], 1))
_TYPES |= {16: "Q", 17: "q", 18: "Q", 129: "B"}  # BigTIFF's, and UTF-8 from EXIF 3


@frozen(eq=True)
class Field:
    type: int
    value: bytes  # in the byte order of its structure
    offset: int = field(default=0, compare=False)  # where it lay, if outside the directory

    def numbers(self, order: str) -> tuple[int, ...]:
        code = _TYPES[self.type][0]
        return struct.unpack(f"{order}{len(self.value) // struct.calcsize(code)}{code}", self.value)

    def byte_swapped(self) -> "Field":
        size = struct.calcsize(_TYPES[self.type][0])
        starts = range(0, len(self.value), size)
        return Field(self.type, b"".join(self.value[at : at + size][::-1] for at in starts))


@frozen(eq=True)
class Directory:
    fields: dict[int, Field]
    children: dict[int, list["Directory"]]  # by the tag that points to them

    def number(self, tag: int, order: str, default: int = 0) -> int:
        numbers = self.fields[tag].numbers(order) if tag in self.fields else ()
        return numbers[0] if numbers else default

    def data_spans(self, order: str) -> list[Span]:
        """Return where its own coded pixels lie."""
        return [
            (start, start + length)
            for tag, lengths in DATA_TAGS.items()
            if tag in self.fields
            for start, length in zip(
                self.fields[tag].numbers(order), self.fields[lengths].numbers(order), strict=True
            )
            if length
        ]


@frozen(eq=True)
class Structure:
    order: str  # "<" or ">"
    is_big: bool
    pages: list[Directory]
    spans: list[Span]  # where the header, the directories and their values lay
    is_damaged: bool  # Some tag or directory could not be read, and is left out.

    def directories(self) -> Iterator[Directory]:
        waiting = list(self.pages)
        while waiting:
            yield (directory := waiting.pop())
            waiting += [child for group in directory.children.values() for child in group]

    def data_spans(self) -> list[Span]:
        return [span for each in self.directories() for span in each.data_spans(self.order)]

    def hides_bytes(self, data: bytes, known: Iterable[Span] = ()) -> bool:
        """Say whether anything lies between its parts, as an editor leaves when it drops a tag."""
        unused = gaps([*self.spans, *known], len(data))
        return self.is_damaged or not all(is_padding(data[start:end]) for start, end in unused)


def _framing(order: str, is_big: bool) -> tuple[struct.Struct, struct.Struct, struct.Struct]:
    """Return the layouts of an offset, of a directory's count, and of one of its entries."""
    pointer, counter, entry = ("Q", "Q", "HHQ8s") if is_big else ("I", "H", "HHI4s")
    return (
        struct.Struct(order + pointer),
        struct.Struct(order + counter),
        struct.Struct(order + entry),
    )


def read(data: bytes) -> Structure:
    """Read every directory. As viewers do, pass over what is damaged."""
    order = {b"II": "<", b"MM": ">"}[data[:2]]
    is_big = b"+" in data[2:4]
    pointer, counter, entry = _framing(order, is_big)
    spans, seen = [(0, 2 * pointer.size)], set()
    is_damaged = False

    def chain(start: int) -> list[Directory]:
        nonlocal is_damaged
        found = []
        while start:
            if start in seen or not 2 * pointer.size <= start <= len(data) - counter.size:
                is_damaged = True
                break
            seen.add(start)
            first = start + counter.size
            count = min(counter.unpack_from(data, start)[0], (len(data) - first) // entry.size)
            end = first + count * entry.size
            spans.append((start, end + pointer.size))
            found.append(directory(data[first:end]))
            start = pointer.unpack(data[end : end + pointer.size].ljust(pointer.size, b"\0"))[0]
        return found

    def directory(entries: bytes) -> Directory:
        nonlocal is_damaged
        found = Directory({}, {})
        for tag, type, count, inline in entry.iter_unpack(entries):
            size = struct.calcsize(_TYPES.get(type, "B")) * count
            offset = pointer.unpack(inline)[0] if size > pointer.size else 0
            if type not in _TYPES or tag in found.fields or offset + size > len(data):
                is_damaged = True
                continue
            value = inline[:size]
            if offset:
                value = data[offset : offset + size]
                spans.append((offset, offset + size))
            if type in _LINK_TYPES or (tag in _LINK_TAGS and type in (LONG, LONG8)):
                starts = Field(type, value).numbers(order)
                found.children[tag] = [child for start in starts for child in chain(start)]
            else:
                found.fields[tag] = Field(type, value, offset)
        return found

    pages = chain(pointer.unpack_from(data, pointer.size)[0])
    if not pages:
        raise ValueError("its first directory is missing")
    return Structure(order, is_big, pages, spans, is_damaged)


def write(
    structure: Structure, source: bytes = b"", spans: Iterable[Span] = (), pins_note: bool = False
) -> bytes:
    """Write the directories, and then these spans of coded pixels from ``source``, in their order.

    ``pins_note`` leaves a maker note at its old offset, since many hold offsets of their own.
    """
    order = structure.order
    pointer, counter, entry = _framing(order, structure.is_big)
    offset_type = LONG8 if structure.is_big else LONG
    out = bytearray(b"II" if order == "<" else b"MM")
    out += struct.pack(order + "3H", 43, 8, 0) if structure.is_big else struct.pack(order + "H", 42)
    out += bytes(pointer.size)
    notes = (each.fields.get(MAKER_NOTE) for each in structure.directories() if pins_note)
    pinned = next((note for note in notes if note and note.offset >= len(out)), None)
    data_offsets: list[tuple[int, tuple[int, ...]]] = []  # where they go, and their old values

    def put(start: int, value: bytes) -> int:
        out.extend(bytes(max(0, start - len(out))))
        out[start : start + len(value)] = value
        return start

    def append(value: bytes) -> int:
        start = len(out) + len(out) % 2
        if pinned and pinned.offset - len(value) < start < pinned.offset + len(pinned.value):
            start = (pinned.offset + len(pinned.value) + 1) // 2 * 2
        return put(start, value)

    def offsets(values: Iterable[int]) -> Field:
        return Field(offset_type, b"".join(map(pointer.pack, values)))

    def place(directory: Directory) -> tuple[int, int]:
        """Return where the directory starts, and where its link to the next is."""
        count = len(directory.fields | directory.children)
        start = append(counter.pack(count) + bytes(count * entry.size + pointer.size))
        links = {
            tag: offsets([place(child)[0] for child in group])
            for tag, group in directory.children.items()
        }
        at = start + counter.size
        for tag, old in sorted((directory.fields | links).items()):
            new = offsets(old.numbers(order)) if tag in DATA_TAGS else old
            inline, value_at = new.value, at + entry.size - pointer.size
            if len(new.value) > pointer.size:
                value_at = new.offset if new is pinned else append(new.value)
                inline = pointer.pack(value_at)
            if tag in DATA_TAGS:
                data_offsets.append((value_at, old.numbers(order)))
            values = len(new.value) // struct.calcsize(_TYPES[new.type])
            at = put(at, entry.pack(tag, new.type, values, inline)) + entry.size
        return start, at

    link = pointer.size
    for page in structure.pages:
        start, next_link = place(page)
        put(link, pointer.pack(start))
        link = next_link
    if pinned:
        put(pinned.offset, pinned.value)
    runs = _joined(spans)
    starts = list(accumulate((end - start for start, end in runs), initial=append(b"")))

    def moved(offset: int) -> int:
        run = bisect_right(runs, offset, key=lambda span: span[0]) - 1
        return starts[run] + offset - runs[run][0] if run >= 0 and offset < runs[run][1] else 0

    for at, old_offsets in data_offsets:
        put(at, offsets(map(moved, old_offsets)).value)
    return b"".join([out, *(memoryview(source)[start:end] for start, end in runs)])


def _joined(spans: Iterable[Span]) -> list[Span]:
    runs: list[Span] = []
    for start, end in sorted(spans):
        if runs and start <= runs[-1][1]:
            runs[-1] = runs[-1][0], max(end, runs[-1][1])
        else:
            runs.append((start, end))
    return runs
