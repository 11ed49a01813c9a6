"""AVIF and HEIC. What is not kept is overwritten where it lies, so that every offset holds."""

import struct
from collections.abc import Collection, Iterator
from itertools import product, takewhile
from typing import NamedTuple

from imgcluster.write.metadata.exif import filtered_exif
from imgcluster.write.metadata.policy import COPY, Span, gaps, padding_only
from imgcluster.write.metadata.xmp import filtered_xmp

# The boxes that are kept inside each of these. Those that are not named here are kept whole.
_LISTED = {
    b"": b"ftyp etyp meta moov mdat".split(),
    b"meta": b"hdlr dinf pitm iloc iinf iref iprp idat grpl".split(),
    b"iprp": b"ipco ipma".split(),
    b"ipco": b"av1C hvcC lhvC avcC vvcC jpgC j2kH uncC cmpd cmpC icef oinf tols ispe pixi colr "
    b"auxC clap irot imir iscl pasp rloc clli mdcv cclv amve reve ndwt a1op a1lx lsel".split(),
    b"moov": b"mvhd trak".split(),
    b"trak": b"tkhd tref edts mdia meta".split(),
    b"mdia": b"mdhd hdlr minf".split(),
}
# Coded pictures, and those derived from others: grids, overlays and tone-mapped ones.
_PICTURE_ITEMS = (
    b"av01 hvc1 hvt1 lhv1 avc1 vvc1 jpeg j2k1 unci mski grid iovl iden tmap sato".split()
)
_PICTURE_TRACKS = (b"pict", b"vide", b"auxv")
_EMPTY_EXIF = b"MM\0*\0\0\0\x08" + bytes(6)
_EMPTY_XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>'


class _Box(NamedTuple):
    kind: bytes
    start: int
    body: int
    end: int


class _Cursor:
    """Reads big-endian numbers one after another."""

    def __init__(self, data: bytes, box: _Box) -> None:
        self._data, self.at, self._end = data, box.body, box.end
        self.version, self.flags = self.number(1), self.number(3)

    def number(self, size: int) -> int:
        self.at += size
        if self.at > self._end:
            raise ValueError("a box is damaged")
        return int.from_bytes(self._data[self.at - size : self.at])


def _boxes(data: bytes, start: int, end: int) -> Iterator[_Box]:
    while start + 8 <= end:
        size, kind = struct.unpack_from(">I4s", data, start)
        body = start + 8
        if size == 1:
            size, body = int.from_bytes(data[body : body + 8]), body + 8
        stop = min(start + size, end) if size else end
        if stop < body:
            return
        yield _Box(kind, start, body, stop)
        start = stop


def _children(data: bytes, box: _Box) -> list[_Box]:
    has_version = box.kind == b"meta"
    return list(_boxes(data, box.body + 4 if has_version else box.body, box.end))


def _find(data: bytes, box: _Box, *path: bytes) -> _Box:
    for kind in path:
        box = {child.kind: child for child in _children(data, box)}[kind]
    return box


def stripped(data: bytes) -> bytes:
    # What follows the last box that is needed, such as a motion photo's video, can simply go.
    first, *others = _boxes(data, 0, len(data))
    own = [first, *takewhile(lambda box: box.kind != b"ftyp", others)]
    kinds = {box.kind for box in own}
    if kinds & {b"mini", b"moof"} or not kinds & {b"meta", b"moov"}:
        raise ValueError("it lacks the usual index of its contents")
    size = max(box.end for box in own if box.kind in _LISTED[b""])
    picture = data[:size]
    out = bytearray(picture)
    used: list[Span] = []
    stores: list[_Box] = []  # the boxes that items and samples lie in

    def visit(parent: _Box, essential: Collection[int] = ()) -> None:
        for number, box in enumerate(_children(picture, parent), 1):
            is_listed = box.kind in _LISTED[parent.kind] or number in essential
            if not is_listed or (box.kind == b"trak" and not _is_picture_track(picture, box)):
                out[box.start + 4 : box.start + 8] = b"free"
                out[box.body : box.end] = bytes(box.end - box.body)
                continue
            if box.kind in (b"mdat", b"idat"):
                stores.append(box)
            elif box.kind == b"meta":
                used.extend(_filter_items(picture, box, out))
            elif box.kind == b"trak":
                used.extend(_samples(picture, _find(picture, box, b"mdia", b"minf", b"stbl")))
            if box.kind == b"ipco":
                visit(box, set(_essential_properties(picture, _find(picture, parent, b"ipma"))))
            elif box.kind in _LISTED:
                visit(box)

    visit(_Box(b"", 0, 0, size))
    for start, end in used:
        is_stored = any(store.body <= start and min(end, size) <= store.end for store in stores)
        if start < len(data) and not (is_stored and start <= size):
            raise ValueError("an item lies outside the boxes for data")
    for (start, end), store in product(gaps(used, size), stores):
        start, end = max(start, store.body), min(end, store.end)
        if start < end:
            out[start:end] = bytes(end - start)
    return bytes(out) + padding_only(data[size:])


def _essential_properties(data: bytes, ipma: _Box) -> Iterator[int]:
    """Yield the numbers of the properties that a decoder must understand."""
    cursor = _Cursor(data, ipma)
    size = 2 if cursor.flags & 1 else 1
    for _ in range(cursor.number(4)):
        cursor.number(4 if cursor.version else 2)
        for _ in range(cursor.number(1)):
            is_essential, number = divmod(cursor.number(size), 1 << 8 * size - 1)
            if is_essential:
                yield number


def _filter_items(data: bytes, meta: _Box, out: bytearray) -> list[Span]:
    """Filter the EXIF and XMP items in ``out``, and return where all the items to keep lie."""
    boxes = {box.kind: box for box in _children(data, meta)}
    if b"iinf" not in boxes:
        return []
    places = _item_places(data, boxes[b"iloc"], boxes.get(b"idat"))
    primary = None
    if b"pitm" in boxes:
        cursor = _Cursor(data, boxes[b"pitm"])
        primary = cursor.number(4 if cursor.version else 2)
    cursor = _Cursor(data, boxes[b"iinf"])
    cursor.number(4 if cursor.version else 2)
    used = []
    for entry in _boxes(data, cursor.at, boxes[b"iinf"].end):
        cursor = _Cursor(data, entry)
        item = cursor.number(4 if cursor.version > 2 else 2)
        kind = cursor.number(6).to_bytes(6)[2:]
        spans = places.get(item, [])
        if kind == b"Exif" or (kind == b"mime" and b"rdf+xml" in data[cursor.at : entry.end]):
            old = b"".join(data[start:end] for start, end in spans)
            new = _filtered_item(kind, old)
            for start, end in spans:
                size = len(data[start:end])
                out[start : start + size], new = new[:size], new[size:]
        elif kind not in _PICTURE_ITEMS:
            if item == primary:
                raise ValueError("its picture is of an unknown kind")
            continue
        used += spans
    return used


def _filtered_item(kind: bytes, old: bytes) -> bytes:
    """Return an EXIF or XMP item after filtering, padded to its old length."""
    if kind == b"Exif":
        start = 4 + int.from_bytes(old[:4])  # It opens with the distance to the TIFF header.
        kept, head, empty, padding = (
            filtered_exif(old[start:], COPY),
            old[:start],
            _EMPTY_EXIF,
            b"\0",
        )
        if start > len(b"....Exif\0\0"):
            head = bytes(4)
    else:
        kept, head, empty, padding = filtered_xmp(old, COPY), b"", _EMPTY_XMP, b" "
    if len(head + kept) > len(old):
        raise ValueError("its filtered metadata does not fit where the old lay")
    return (head + (kept or empty)).ljust(len(old), padding)[: len(old)]


def _item_places(data: bytes, iloc: _Box, idat: _Box | None) -> dict[int, list[Span]]:
    cursor = _Cursor(data, iloc)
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


def _is_picture_track(data: bytes, track: _Box) -> bool:
    handler = _find(data, track, b"mdia", b"hdlr").body + 8
    return data[handler : handler + 4] in _PICTURE_TRACKS


def _samples(data: bytes, table: _Box) -> Iterator[Span]:
    """Yield where each chunk of a track's frames lies."""
    boxes = {box.kind: box for box in _children(data, table)}
    runs, sizes = _Cursor(data, boxes[b"stsc"]), _Cursor(data, boxes[b"stsz"])
    counts_from = {}  # the number of samples in a chunk, from this chunk on
    for _ in range(runs.number(4)):
        first, count, _description = runs.number(4), runs.number(4), runs.number(4)
        counts_from[first] = count
    common_size, _total = sizes.number(4), sizes.number(4)
    offset_size = 8 if b"co64" in boxes else 4
    chunks = _Cursor(data, boxes.get(b"co64") or boxes[b"stco"])
    count = 0
    for chunk in range(1, chunks.number(4) + 1):
        count, start = counts_from.get(chunk, count), chunks.number(offset_size)
        yield start, start + (common_size * count or sum(sizes.number(4) for _ in range(count)))
