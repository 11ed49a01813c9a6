"""JPEG's segments, and the further pictures that its MPF index lists, such as a gain map."""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from imgcluster.write.metadata import directories, exif, xmp
from imgcluster.write.metadata.policy import (
    COPY,
    SIGNATURE,
    STAMP_NAME,
    CannotCarryError,
    Policy,
    filtered_comment,
    is_padding,
    padding_only,
)

_START, _END, _SCAN, _COMMENT = 0xD8, 0xD9, 0xDA, 0xFE
_APPLICATIONS = range(0xE0, 0xF0)
# A kind of segment is its marker, and how its body starts.
_Kind = tuple[int, bytes]
_JFIF, _JFIF_THUMBNAIL = (0xE0, b"JFIF\0"), (0xE0, b"JFXX\0")
_EXIF = 0xE1, exif.PREFIX[:5]  # Some cameras end the prefix with another byte.
_XMP = 0xE1, b"http://ns.adobe.com/xap/1.0/\0"
_MORE_XMP = 0xE1, b"http://ns.adobe.com/xmp/extension/\0"
_PROFILE, _INDEX = (0xE2, b"ICC_PROFILE\0"), (0xE2, b"MPF\0")
_ISO_GAIN_MAP, _APPLE_GAIN_CURVE = (0xE2, b"urn:iso:std:iso:ts:21496:-1\0"), (0xEA, b"AROT\0")
_JUMBF = 0xEB, b"JP"
_PHOTOSHOP, _ADOBE = (0xED, b"Photoshop 3.0\0"), (0xEE, b"Adobe")
_STAMP = 0xEF, STAMP_NAME
_MAX_BODY_BYTES = 0xFFFF - 2
# In coded data, 0xFF comes only before a zero or a restart marker.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")

_COUNT, _ENTRIES = 0xB001, 0xB002
_INDEX_TAGS = {0xB000, _COUNT, _ENTRIES, 0xB004, 0xB101, *range(0xB201, 0xB20E)}
_PREVIEW_CLASS = 1


class _Segment(NamedTuple):
    marker: int
    body: bytes
    coded: bytes = b""  # what lies between it and the next: a scan's data, or padding
    start: int = 0  # of its body, in the file that it came from

    def is_a(self, *kinds: _Kind) -> bool:
        return any(self.marker == marker and self.body.startswith(head) for marker, head in kinds)

    @property
    def is_metadata(self) -> bool:
        return self.marker in _APPLICATIONS or self.marker == _COMMENT

    def framed(self) -> bytes:
        if self.marker in (_START, _END):
            return bytes([0xFF, self.marker]) + self.coded
        if len(self.body) > _MAX_BODY_BYTES:
            raise ValueError("a block of it outgrows a JPEG segment")
        return struct.pack(">BBH", 0xFF, self.marker, len(self.body) + 2) + self.body + self.coded


class _Entry(NamedTuple):
    """A picture in the MPF index."""

    attributes: int
    size: int
    offset: int  # from the start of the index
    dependents: tuple[int, int]  # other entries, counted from 1


def _split(data: bytes, start: int = 0) -> tuple[list[_Segment], int]:
    """Return one picture's segments, and where it ends. It may be cut off."""
    segments: list[_Segment] = []
    while start + 2 <= len(data):
        marker, body = data[start + 1], start + 4
        if marker == _END:
            return [*segments, _Segment(marker, b"")], start + 2
        if marker < 0xC0 or (marker == _START and segments):
            raise ValueError("a segment is damaged")
        end = start + 2
        if marker != _START:
            end += max(2, int.from_bytes(data[start + 2 : body]))
        if end > len(data):
            break
        found = _MARKER.search(data, end)
        start = found.start() if found else len(data)
        coded = data[end:start] if marker == _SCAN else padding_only(data[end:start])
        segments.append(_Segment(marker, data[body:end], coded, body))
    if not any(segment.marker == _SCAN for segment in segments):
        raise ValueError("it has no picture")
    return segments, len(data)


def _joined(segments: list[_Segment]) -> bytes:
    return b"".join(segment.framed() for segment in segments)


def _entries(index: _Segment) -> list[_Entry]:
    try:
        structure = directories.read(index.body.removeprefix(_INDEX[1]))
        rows = struct.iter_unpack(
            structure.order + "3I2H", structure.pages[0].fields[_ENTRIES].value
        )
        return [_Entry(row[0], row[1], row[2], row[3:]) for row in rows]
    except (ValueError, LookupError, struct.error):  # Viewers then show the first picture alone.
        return []


def _further_pictures(data: bytes, segments: list[_Segment], end: int) -> dict[int, int]:
    """Return where each further picture starts, by its place in the index."""
    index = next((segment for segment in segments if segment.is_a(_INDEX)), None)
    if not index:
        return {}
    starts = (index.start + len(_INDEX[1]) + entry.offset for entry in _entries(index))
    # An editor may have dropped the pictures, and left the index.
    return {
        place: start
        for place, start in enumerate(starts)
        if place and start >= end and data.startswith(b"\xff\xd8\xff", start)
    }


def _is_preview(segments: list[_Segment], place: int) -> bool:
    index = next(segment for segment in segments if segment.is_a(_INDEX))
    return _entries(index)[place].attributes >> 16 & 0xFF == _PREVIEW_CLASS


def stripped(data: bytes) -> bytes:
    segments, end = _split(data)
    pictures, last_end = {}, end
    for place, start in _further_pictures(data, segments, end).items():
        if not _is_preview(segments, place):
            further, further_end = _split(data, start)
            pictures[place] = _joined(_stripped_segments(further))
            last_end = max(last_end, further_end)
    kept = _stripped_segments(segments)
    if pictures:
        kept = _indexed(kept, pictures)
    else:
        kept = [segment for segment in kept if not segment.is_a(_INDEX)]
    return b"".join([_joined(kept), *pictures.values(), padding_only(data[last_end:])])


def _stripped_segments(segments: list[_Segment]) -> list[_Segment]:
    kept = []
    for segment in _reassembled(segments, COPY):
        if not segment.is_metadata or segment.is_a(_STAMP):
            kept.append(segment)
        elif segment.is_a(_JFIF):  # Its thumbnail, and that thumbnail's size, come last.
            kept.append(segment._replace(body=segment.body[:12].ljust(14, b"\0")))
        elif segment.is_a(_ADOBE):
            kept.append(segment._replace(body=segment.body[:12]))
        elif segment.is_a(_INDEX):
            kept += _stripped_index(segment)
        else:
            kept += _filtered(segment, COPY)
    return kept


def _stripped_index(index: _Segment) -> list[_Segment]:
    block = index.body.removeprefix(_INDEX[1])
    try:
        structure = directories.read(block)
    except (ValueError, LookupError, struct.error):
        return []
    pages = [
        directories.Directory(
            {tag: page.fields[tag] for tag in page.fields.keys() & _INDEX_TAGS}, {}
        )
        for page in structure.pages
    ]
    if pages == structure.pages and not structure.hides_bytes(block):
        return [index]
    return [index._replace(body=_INDEX[1] + directories.write(replace(structure, pages=pages)))]


def _indexed(segments: list[_Segment], pictures: dict[int, bytes]) -> list[_Segment]:
    """Correct the first picture's lists of the others, which now directly follow it."""
    gain_map = next(
        (picture for picture in pictures.values() if re.search(rb"hdr-gain-map|21496", picture)),
        b"",
    )
    segments = [
        segment._replace(body=xmp.with_gain_map_length(segment.body, len(gain_map)))
        if gain_map and segment.is_a(_XMP)
        else segment
        for segment in segments
    ]
    at = next(at for at, segment in enumerate(segments) if segment.is_a(_INDEX))
    index, entries = segments[at], _entries(segments[at])
    structure = directories.read(index.body.removeprefix(_INDEX[1]))
    order, fields = structure.order, structure.pages[0].fields
    places = [0, *pictures]
    numbers = {old + 1: new + 1 for new, old in enumerate(places)}
    if len(places) < len(entries):
        fields[_COUNT] = directories.Field(directories.LONG, struct.pack(order + "I", len(places)))
        fields[_ENTRIES] = directories.Field(directories.UNDEFINED, bytes(16 * len(places)))
        index = segments[at] = index._replace(body=_INDEX[1] + directories.write(structure))
        fields = directories.read(index.body.removeprefix(_INDEX[1])).pages[0].fields
    base = len(_joined(segments[:at])) + 4 + len(_INDEX[1])
    sizes = [len(_joined(segments)), *map(len, pictures.values())]
    table = b"".join(
        struct.pack(
            order + "3I2H",
            entries[place].attributes,
            size,
            start - base if place else 0,
            *(numbers.get(number, 0) for number in entries[place].dependents),
        )
        for place, size, start in zip(places, sizes, accumulate(sizes, initial=0), strict=False)
    )
    start = len(_INDEX[1]) + fields[_ENTRIES].offset
    body = index.body[:start] + table + index.body[start + len(table) :]
    segments[at] = index._replace(body=body)
    return segments


def carried(encoded: bytes, original: bytes, policy: Policy) -> bytes:
    (old, end), (new, _) = _split(original), _split(encoded)
    for place, start in sorted(_further_pictures(original, old, end).items()):
        if not _is_preview(old, place):
            raise CannotCarryError("a gain map or another further picture")
        if is_padding(original[end:start]):
            end = _split(original, start)[1]
    policy.check_trailer(original[end:])
    kept = [
        filtered
        for segment in _reassembled(old, policy)
        if segment.is_metadata and not segment.is_a(_JFIF, _ADOBE, _INDEX, _STAMP)
        for filtered in _filtered(segment, policy)
    ]
    return _with_segments(new, kept)


def _with_segments(segments: list[_Segment], added: list[_Segment]) -> bytes:
    at = next(at for at, segment in enumerate(segments) if at and not segment.is_metadata)
    return _joined([*segments[:at], *added, *segments[at:]])


def _reassembled(segments: list[_Segment], policy: Policy) -> Iterator[_Segment]:
    """Yield the segments, with each block that spans several joined in its first."""
    resources = [segment for segment in segments if segment.is_a(_PHOTOSHOP)]
    # After its name, each part of extended XMP has a digest, the whole length and its own offset.
    parts = (
        segment.body[len(_MORE_XMP[1]) + 36 :] for segment in segments if segment.is_a(_MORE_XMP)
    )
    extension = b"".join(part[4:] for part in sorted(parts))
    for segment in segments:
        if segment.is_a(_XMP) and extension and not policy.keeps_unlisted:
            yield segment._replace(body=xmp.with_extension(segment.body, extension))
        elif not segment.is_a(_PHOTOSHOP):
            yield segment
        elif segment is resources[0]:
            block = b"".join(part.body.removeprefix(_PHOTOSHOP[1]) for part in resources)
            yield segment._replace(body=_PHOTOSHOP[1] + block)


def _filtered(segment: _Segment, policy: Policy) -> list[_Segment]:
    for kind, name_bytes, filter in [
        (_EXIF, len(exif.PREFIX), exif.filtered_exif),
        (_XMP, len(_XMP[1]), xmp.filtered_xmp),
        ((_COMMENT, b""), 0, filtered_comment),
    ]:
        if segment.is_a(kind):
            kept = filter(segment.body[name_bytes:], policy)
            return [segment._replace(body=segment.body[:name_bytes] + kept)] if kept else []
    if segment.is_a(_PHOTOSHOP):
        name = _PHOTOSHOP[1]
        kept = exif.filtered_photoshop(segment.body.removeprefix(name), policy)
        room = _MAX_BODY_BYTES - len(name)
        starts = range(0, len(kept), room)
        return [_Segment(segment.marker, name + kept[start : start + room]) for start in starts]
    if segment.is_a(_JUMBF) and b"c2pa" in segment.body:
        policy.refuse_to_lose(SIGNATURE)
    is_color = segment.is_a(_PROFILE, _ISO_GAIN_MAP, _APPLE_GAIN_CURVE)
    return [segment] if policy.admits(is_color, is_color or segment.is_a(_JFIF_THUMBNAIL)) else []


def coded_pixels(data: bytes) -> Iterator[bytes]:
    return (segment.framed() for segment in _split(data)[0] if not segment.is_metadata)


def read_stamp(data: bytes) -> bytes:
    stamps = (segment.body for segment in _split(data)[0] if segment.is_a(_STAMP))
    return next(stamps, b"").removeprefix(STAMP_NAME)


def with_stamp(data: bytes, stamp: bytes) -> bytes:
    segments, end = _split(data)
    if not is_padding(data[end:]):
        raise ValueError("a stamp would displace what follows the picture")
    others = [segment for segment in segments if not segment.is_a(_STAMP)]
    return _with_segments(others, [_Segment(_STAMP[0], STAMP_NAME + stamp)])
