"""AVIF. libavif decodes the pixels at their full depth; the rest is read from the boxes here."""

import struct

import imagecodecs
import numpy as np

from imgcluster.containers.boxes import (
    Box,
    Cursor,
    boxes,
    check_whole,
    children,
    find,
    item_kinds,
    item_places,
    primary_item,
    property_links,
    track_handler,
)
from imgcluster.load.color_spaces import from_codes
from imgcluster.load.decoded import Decoded, LastChannel, Reading
from imgcluster.load.exif import read_exif
from imgcluster.load.formats import ImageFile
from imgcluster.load.refusals import stack_error
from imgcluster.parallel import core_count
from imgcluster.types import Animation

# The EXIF orientation for each mirror axis (or none), then for each anticlockwise quarter turn.
_ORIENTATIONS = {None: (1, 8, 3, 6), 0: (4, 5, 2, 7), 1: (2, 7, 4, 5)}
_TWELVE_BITS = 0x20  # a flag in the AV1 configuration
_SAMPLE_ENTRY_BYTES = 78  # A track's description has this much before its own boxes.


def decode(file: ImageFile, reading: Reading) -> Decoded:
    data = file.read()
    check_whole(data)
    top = {box.kind: box for box in reversed(list(boxes(data, 0, len(data))))}
    if b"mini" in top:
        raise NotImplementedError("the compact header of HEIF")
    animation = None
    # libavif prefers the sequence, unless the file's main brand says that it is a still.
    if b"moov" in top and data[8:12] != b"avif":
        track = _color_track(data, top[b"moov"])
        table = find(data, track, b"mdia", b"minf", b"stbl")
        descriptions = find(data, table, b"stsd")
        entry = next(boxes(data, descriptions.body + 8, descriptions.end))
        width, height = struct.unpack_from(">HH", data, entry.body + 24)
        properties = list(boxes(data, entry.body + _SAMPLE_ENTRY_BYTES, entry.end))
        runs = _runs_of_frames(data, track, table)
        reading.check_size(width, height, sum(count for count, _ in runs))
        durations = tuple(duration for count, duration in runs for _ in range(count))
        animation = Animation(durations, _plays(data, track)) if len(durations) > 1 else None
    else:
        _check_one_picture(data, top[b"meta"])
        properties = _primary_properties(data, top[b"meta"])
        size = next(box for box in properties if box.kind == b"ispe")
        width, height = struct.unpack_from(">II", data, size.body + 4)
        reading.check_size(width, height)
    bodies = {box.kind: data[box.body : box.end] for box in properties}
    colors = [data[box.body : box.end] for box in properties if box.kind == b"colr"]
    profile = next((body[4:] for body in colors if body[:4] in (b"prof", b"rICC")), None)
    codes = next((struct.unpack(">HH", body[4:8]) for body in colors if body[:4] == b"nclx"), None)
    color_space = from_codes(*codes) if codes and not profile else None
    pixels = imagecodecs.avif_decode(data, numthreads=core_count(reading.jobs))
    frames = len(animation.durations) if animation else 1
    pixels = pixels.reshape(frames * height, width, -1)
    mirror = bodies[b"imir"][0] & 1 if b"imir" in bodies else None
    return Decoded(
        pixels,
        LastChannel.by_count(pixels.shape[2]),
        white=_deep_white(bodies) if pixels.dtype == np.uint16 else None,
        profile=profile,
        color_space=color_space,
        orientation=_ORIENTATIONS[mirror][bodies.get(b"irot", b"\0")[0] & 3],
        dpi=read_exif(_exif(data, top[b"meta"])).dpi if b"meta" in top else None,
        animation=animation,
    )


def _deep_white(properties: dict[bytes, bytes]) -> int:
    """Return the highest level of a 10 or 12-bit picture."""
    if b"av1C" in properties:
        return 4095 if properties[b"av1C"][2] & _TWELVE_BITS else 1023
    return (1 << properties[b"pixi"][5]) - 1  # A grid leaves the configuration to its tiles.


def _primary_properties(data: bytes, meta: Box) -> list[Box]:
    """Return the main picture's properties. An alpha plane or a gain map has its own."""
    properties, primary = find(data, meta, b"iprp"), primary_item(data, meta)
    known = children(data, find(data, properties, b"ipco"))
    links = property_links(data, properties)
    return [known[number - 1] for item, number, _ in links if item == primary]


def _check_one_picture(data: bytes, meta: Box) -> None:
    """Refuse a collection. Tiles, alpha, thumbnails and gain maps are linked to a picture."""
    parts = {box.kind: box for box in children(data, meta)}
    others = {item for item, kind, _ in item_kinds(data, meta) if kind in (b"av01", b"grid")}
    if b"grpl" in parts and any(box.kind == b"altr" for box in children(data, parts[b"grpl"])):
        return  # The others are alternative versions of the same picture.
    if links := parts.get(b"iref"):
        id_bytes = 4 if data[links.body] else 2
        for link in boxes(data, links.body + 4, links.end):
            if link.kind == b"dimg":  # from a derived picture to its parts
                starts = range(link.body + id_bytes + 2, link.end, id_bytes)
            else:  # from a companion to its picture
                starts = range(link.body, link.body + 1)
            others -= {int.from_bytes(data[start : start + id_bytes]) for start in starts}
    if others := others - {primary_item(data, meta)}:
        raise stack_error(len(others) + 1, "pictures")


def _exif(data: bytes, meta: Box) -> bytes | None:
    for item, kind, _ in item_kinds(data, meta):
        if kind == b"Exif":
            block = b"".join(data[start:end] for start, end in item_places(data, meta)[item])
            return block[4 + int.from_bytes(block[:4]) :]  # It opens with the header's offset.
    return None


def _color_track(data: bytes, movie: Box) -> Box:
    """Return the first track of pictures. Alpha and sound have other handlers."""
    for track in children(data, movie):
        if track.kind == b"trak" and track_handler(data, track) in (b"pict", b"vide"):
            return track
    raise ValueError("it has no track of pictures")


def _runs_of_frames(data: bytes, track: Box, table: Box) -> list[tuple[int, float]]:
    """Return, for each run of equally long frames, their number and their milliseconds."""
    header = Cursor(data, find(data, track, b"mdia", b"mdhd"))
    header.number(16 if header.version else 8)  # two dates
    ticks_per_second = header.number(4)
    runs = Cursor(data, find(data, table, b"stts"))
    return [
        (runs.number(4), 1000 * runs.number(4) / ticks_per_second) for _ in range(runs.number(4))
    ]


def _plays(data: bytes, track: Box) -> int:
    """Return how often the edit list is played; 0 is for ever, as in browsers if there is none."""
    if b"edts" not in {box.kind for box in children(data, track)}:
        return 0
    edits = Cursor(data, find(data, track, b"edts", b"elst"))
    if not edits.flags & 1:  # the flag for repeating
        return 1
    edits.number(4)  # the number of edits
    once = edits.number(8 if edits.version else 4)
    header = Cursor(data, find(data, track, b"tkhd"))
    size = 8 if header.version else 4
    header.number(2 * size + 8)  # two dates, the track's number and a spare field
    total = header.number(size)
    plays = -(-total // once) if once else 0
    is_endless = total == (1 << 8 * size) - 1 or plays >= 1 << 31
    return 0 if is_endless else plays
