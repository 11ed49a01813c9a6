"""PNG and APNG chunks."""

import re
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from imgcluster.containers import PNG_SIGNATURE, png_chunk, png_chunks
from imgcluster.write.metadata.policy import (
    COPY,
    SIGNATURE,
    CannotCarryError,
    Policy,
    filtered_comment,
    is_credit,
    padding_only,
)

# Private, and marked as unsafe to copy, so that an editor that changes the pixels drops it.
_STAMP = b"imGC"
_PIXELS = {b"IHDR", b"CgBI", b"PLTE", b"tRNS", b"acTL", b"fcTL", b"IDAT", b"fdAT", b"IEND"}
# What the samples stand for: their colours, and ImageMagick's orientation.
_MEANING = set(b"iCCP sRGB gAMA cHRM cICP mDCV cLLI mDCv cLLi orNT".split())
_OF_LAYOUT = {b"sBIT", b"bKGD", b"hIST"}  # Their form follows the colour type and the palette.
# Resolution, calibration, position, stereo layout, and Android's nine-patch borders.
_GEOMETRY = {b"pHYs", b"sCAL", b"pCAL", b"oFFs", b"sTER", b"npTc", b"npLb", b"npOl"}
_LISTED = _MEANING | _GEOMETRY | {b"sBIT", b"bKGD"}
_TEXT = {b"tEXt", b"zTXt", b"iTXt"}
_EXIF = {b"eXIf", b"exIf"}
# Apple's index into the image data, a suggested palette, and the old stamp.
_STALE = {b"iDOT", b"sPLT", _STAMP}
# ImageMagick spells tags out as text, and reads them back.
_TEXT_OF_SAMPLES = re.compile(
    r"icc:|exif:(?:orientation|colorspace|pixel.dimension|(?:exif)?image(?:width|length)|thumbnail)"
)
_MAX_TEXT_BYTES = 1 << 26


class _Chunk(NamedTuple):
    kind: bytes
    whole: bytes | memoryview  # with its length and checksum

    @property
    def body(self) -> bytes:
        return bytes(self.whole[8:-4])


def _split(data: bytes) -> tuple[list[_Chunk], bytes]:
    """Return the chunks, of which the last may be cut off, and what follows them."""
    chunks, start = [], len(PNG_SIGNATURE)
    for kind, body in png_chunks(data):
        if not kind.isalpha():
            raise ValueError("a chunk is damaged")
        chunks.append(_Chunk(kind, memoryview(data)[start : start + len(body) + 12]))
        start += len(body) + 12
    rest = data[start:]
    if chunks and chunks[-1].kind == b"IEND":
        return chunks, rest
    if png_chunk(b"IEND") in rest:
        raise ValueError("a chunk's length is damaged")
    return [*chunks, _Chunk(rest[4:8], rest)] if rest[4:8] in _PIXELS else chunks, b""


def stripped(data: bytes) -> bytes:
    chunks, trailer = _split(data)
    kept = (
        chunk.whole if chunk.kind in _PIXELS or chunk.kind == _STAMP else _filtered(chunk, COPY)
        for chunk in chunks
    )
    return b"".join([PNG_SIGNATURE, *kept, padding_only(trailer)])


def carried(encoded: bytes, original: bytes, policy: Policy) -> bytes:
    (old, trailer), (new, _) = _split(original), _split(encoded)
    policy.check_trailer(trailer)
    if _has_poster(old) and not _has_poster(new):
        raise CannotCarryError("a still picture beside its animation")
    unwanted = _PIXELS | _STALE | {chunk.kind for chunk in new} - _TEXT
    if not policy.same_samples or _layout(old) != _layout(new):
        unwanted |= _OF_LAYOUT
    before_palette: list[bytes | memoryview] = []
    before_pixels: list[bytes | memoryview] = []
    after_pixels: list[bytes | memoryview] = []
    place = before_palette
    for chunk in old:
        if chunk.kind == b"IDAT":
            place = after_pixels
        elif chunk.kind not in unwanted:
            follows_palette = chunk.kind in (b"bKGD", b"hIST")
            (before_pixels if follows_palette else place).append(_filtered(chunk, policy))
    parts = [chunk.whole for chunk in new]
    first = next(at for at, chunk in enumerate(new) if chunk.kind in (b"fcTL", b"IDAT"))
    parts[-1:-1] = after_pixels
    parts[first:first] = before_pixels
    parts[1:1] = before_palette
    return b"".join([PNG_SIGNATURE, *parts])


def _layout(chunks: list[_Chunk]) -> list[bytes]:
    return [chunks[0].body[8:10], *(chunk.body for chunk in chunks if chunk.kind == b"PLTE")]


def _has_poster(chunks: list[_Chunk]) -> bool:
    kinds = [chunk.kind for chunk in chunks]
    return b"acTL" in kinds and b"fcTL" not in kinds[: kinds.index(b"IDAT")]


def _filtered(chunk: _Chunk, policy: Policy) -> bytes | memoryview:
    kind = chunk.kind
    if kind in _TEXT or kind in _EXIF:
        if kind in _EXIF:  # Most PNG files have no block, so their filters are imported on demand.
            from imgcluster.write.metadata.exif import filtered_exif

            body = filtered_exif(chunk.body, policy)
        else:
            kind, body = _filtered_text(kind, chunk.body, policy)
        if body == chunk.body:
            return chunk.whole
        return png_chunk(kind, body) if body else b""
    if kind[:1].isupper():
        raise ValueError(f"it has an unknown essential chunk, {kind.decode()}")
    if kind == b"pCAL" and not policy.same_samples:
        raise CannotCarryError("a calibration of its values")
    if kind == b"caBX":
        policy.refuse_to_lose(SIGNATURE)
    # A capital at the end marks a chunk that depends on the image data.
    elif kind[3:].isupper() and kind not in {*_LISTED, *_OF_LAYOUT, b"tIME"}:
        policy.refuse_to_lose(f"a {kind.decode()} chunk that depends on its pixels")
    return chunk.whole if policy.admits(kind in _LISTED, kind in _MEANING) else b""


def _filtered_text(kind: bytes, body: bytes, policy: Policy) -> tuple[bytes, bytes]:
    """Return a text chunk's kind and body after filtering; an empty body to drop it."""
    keyword = body.partition(b"\0")[0]
    key = keyword.decode("latin-1").lower()
    if _TEXT_OF_SAMPLES.match(key):
        return kind, body if policy.admits(False, describes_samples=True) else b""
    filter: Callable[[bytes, Policy], bytes]
    if key == "xml:com.adobe.xmp":
        from imgcluster.write.metadata.xmp import filtered_xmp

        filter = filtered_xmp
    elif key in ("raw profile type icc", "raw profile type icm"):
        return kind, body if policy.same_samples else b""
    elif key.startswith("raw profile type "):
        filter = _filtered_profile
    elif key in ("comment", "description"):
        filter = filtered_comment
    else:
        return kind, body if policy.admits(is_credit(key)) else b""
    try:
        text = _text(kind, body)
        kept = filter(text, policy)
    except (zlib.error, _NotHexError):  # No reader gets anything from it.
        return kind, body if policy.keeps_unlisted else b""
    if kept == text:
        return kind, body
    if not kept:
        return kind, b""
    if kind == b"zTXt":
        return kind, keyword + b"\0\0" + zlib.compress(kept)
    return kind, keyword + bytes(5 if kind == b"iTXt" else 1) + kept


def _text(kind: bytes, body: bytes) -> bytes:
    text = body.partition(b"\0")[2]
    if kind == b"tEXt":
        return text
    if kind == b"zTXt":
        text = text[1:]
    else:
        is_compressed, text = text.startswith(b"\1"), text[2:].split(b"\0", 2)[-1]
        if not is_compressed:
            return text
    decompressor = zlib.decompressobj()
    text = decompressor.decompress(text, _MAX_TEXT_BYTES)
    if decompressor.unconsumed_tail:
        raise ValueError(f"a text in it is over {_MAX_TEXT_BYTES >> 20} MiB")
    return text


class _NotHexError(Exception):
    pass


def _filtered_profile(text: bytes, policy: Policy) -> bytes:
    """Filter a block as ImageMagick and GIMP store it: its name, its length, then hex digits."""
    from imgcluster.write.metadata import exif, iptc, xmp

    try:
        name, _, digits = text.lstrip().partition(b"\n")
        block = bytes.fromhex(digits.split(None, 1)[1].decode())
    except (ValueError, IndexError):
        raise _NotHexError from None
    if block.startswith((exif.PREFIX, b"II*\0", b"MM\0*")):
        kept = exif.filtered_exif(block, policy)
    elif block.startswith(b"8BIM"):
        kept = exif.filtered_photoshop(block, policy)
    elif block.startswith(b"\x1c"):
        kept = iptc.filtered_iptc(block, policy)
    else:
        kept = xmp.filtered_xmp(block, policy)
    if kept == block:
        return text
    return b"\n%s\n%8d\n%s\n" % (name, len(kept), kept.hex("\n", -36).encode()) if kept else b""


def coded_pixels(data: bytes) -> Iterator[memoryview]:
    return (body for kind, body in png_chunks(data) if kind in _PIXELS)


def read_stamp(data: bytes) -> bytes:
    return next((bytes(body) for kind, body in png_chunks(data) if kind == _STAMP), b"")


def with_stamp(data: bytes, stamp: bytes) -> bytes:
    chunks, trailer = _split(data)
    *parts, end = (chunk.whole for chunk in chunks if chunk.kind != _STAMP)
    return b"".join([PNG_SIGNATURE, *parts, png_chunk(_STAMP, stamp), end, trailer])
