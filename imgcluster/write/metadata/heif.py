"""AVIF and HEIC. What is not kept is overwritten where it lies, so that every offset holds."""

from collections.abc import Collection, Iterator
from itertools import product, takewhile

from imgcluster.containers.boxes import (
    Box,
    Cursor,
    boxes,
    children,
    find,
    item_kinds,
    item_places,
    primary_item,
    property_links,
    track_handler,
)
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
_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")  # where editors put a sequence's XMP
_EMPTY_EXIF = b"MM\0*\0\0\0\x08" + bytes(6)
_EMPTY_XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>'


def stripped(data: bytes) -> bytes:
    # What follows the last box that is needed, such as a motion photo's video, can simply go.
    first, *others = boxes(data, 0, len(data))
    own = [first, *takewhile(lambda box: box.kind != b"ftyp", others)]
    kinds = {box.kind for box in own}
    if kinds & {b"mini", b"moof"} or not kinds & {b"meta", b"moov"}:
        raise ValueError("it lacks the usual index of its contents")
    credits = [box for box in own if _holds_credits(data, box)]
    size = max(box.end for box in own if box.kind in _LISTED[b""] or box in credits)
    picture = data[:size]
    out = bytearray(picture)
    used: list[Span] = []
    stores: list[Box] = []  # the boxes that items and samples lie in

    def visit(parent: Box, essential: Collection[int] = ()) -> None:
        for number, box in enumerate(children(picture, parent), 1):
            if box in credits:
                start = box.body + len(_XMP_UUID)
                out[start : box.end] = _filtered_item(b"mime", picture[start : box.end])
                continue
            is_listed = box.kind in _LISTED[parent.kind] or number in essential
            if not is_listed or (
                box.kind == b"trak" and track_handler(picture, box) not in _PICTURE_TRACKS
            ):
                out[box.start + 4 : box.start + 8] = b"free"
                out[box.body : box.end] = bytes(box.end - box.body)
                continue
            if box.kind in (b"mdat", b"idat"):
                stores.append(box)
            elif box.kind == b"meta":
                used.extend(_filter_items(picture, box, out))
            elif box.kind == b"trak":
                used.extend(_samples(picture, find(picture, box, b"mdia", b"minf", b"stbl")))
            if box.kind == b"ipco":
                links = property_links(picture, parent)
                visit(box, {number for _, number, is_essential in links if is_essential})
            elif box.kind in _LISTED:
                visit(box)

    visit(Box(b"", 0, 0, size))
    for start, end in used:
        is_stored = any(store.body <= start and min(end, size) <= store.end for store in stores)
        if start < len(data) and not (is_stored and start <= size):
            raise ValueError("an item lies outside the boxes for data")
    for (start, end), store in product(gaps(used, size), stores):
        start, end = max(start, store.body), min(end, store.end)
        if start < end:
            out[start:end] = bytes(end - start)
    return bytes(out) + padding_only(data[size:])


def _holds_credits(data: bytes, box: Box) -> bool:
    is_xmp = box.kind == b"uuid" and data.startswith(_XMP_UUID, box.body)
    return is_xmp and bool(filtered_xmp(data[box.body + len(_XMP_UUID) : box.end], COPY))


def _filter_items(data: bytes, meta: Box, out: bytearray) -> list[Span]:
    """Filter the EXIF and XMP items in ``out``, and return where all the items to keep lie."""
    items = list(item_kinds(data, meta))
    places, primary = item_places(data, meta) if items else {}, primary_item(data, meta)
    used = []
    for item, kind, details in items:
        spans = places.get(item, [])
        if kind == b"Exif" or (kind == b"mime" and b"rdf+xml" in details):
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


def _samples(data: bytes, table: Box) -> Iterator[Span]:
    """Yield where each chunk of a track's frames lies."""
    parts = {box.kind: box for box in children(data, table)}
    runs, sizes = Cursor(data, parts[b"stsc"]), Cursor(data, parts[b"stsz"])
    counts_from = {}  # the number of samples in a chunk, from this chunk on
    for _ in range(runs.number(4)):
        first, count, _description = runs.number(4), runs.number(4), runs.number(4)
        counts_from[first] = count
    common_size, _total = sizes.number(4), sizes.number(4)
    offset_size = 8 if b"co64" in parts else 4
    chunks = Cursor(data, parts.get(b"co64") or parts[b"stco"])
    count = 0
    for chunk in range(1, chunks.number(4) + 1):
        count, start = counts_from.get(chunk, count), chunks.number(offset_size)
        yield start, start + (common_size * count or sum(sizes.number(4) for _ in range(count)))
