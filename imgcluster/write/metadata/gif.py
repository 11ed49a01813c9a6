"""GIF's blocks."""

from collections.abc import Iterator

from imgcluster.containers.gif import gif_blocks, gif_payload
from imgcluster.write.metadata import exif, iptc
from imgcluster.write.metadata.policy import (
    COPY,
    SIGNATURE,
    Policy,
    filtered_comment,
    padding_only,
)
from imgcluster.write.metadata.xmp import filtered_xmp

_IMAGE, _END = b",", b";"
_CONTROL, _COMMENT, _PLAIN_TEXT, _APPLICATION = b"!\xf9", b"!\xfe", b"!\x01", b"!\xff\x0b"
_STAMP = _APPLICATION + b"imgcluster1"
_XMP = _APPLICATION + b"XMP DataXMP"
_C2PA = _APPLICATION + b"C2PA_GIF"
_PIXELS = (_IMAGE, _CONTROL, _APPLICATION + b"NETSCAPE2.0", _APPLICATION + b"ANIMEXTS1.0", _END)
_COLOR = (_APPLICATION + b"ICCRGBG1012", _APPLICATION + b"ImageMagick")  # a profile; a gamma
_FILTERS = {
    _COMMENT: filtered_comment,
    _APPLICATION + b"MGK8BIM0000": exif.filtered_photoshop,
    _APPLICATION + b"MGKIPTC0000": iptc.filtered_iptc,
}
# XMP is stored as plain text. This ramp after it leads a reader of sub-blocks to their end.
_XMP_RAMP = bytes([1, *range(255, -1, -1), 0])


def _sub_blocks(payload: bytes) -> bytes:
    parts = (payload[start : start + 255] for start in range(0, len(payload), 255))
    return b"".join(bytes([len(part)]) + part for part in parts) + b"\0"


def stripped(data: bytes) -> bytes:
    header, blocks, trailer = gif_blocks(data)
    kept: list[bytes] = []
    for block in blocks:
        if block.startswith(_PLAIN_TEXT) and kept and kept[-1].startswith(_CONTROL):
            kept.pop()  # It timed the text, and would now time the next frame.
        kept.append(block if block.startswith((*_PIXELS, _STAMP)) else _filtered(block, COPY))
    if kept == blocks and padding_only(trailer) == trailer:
        return data
    return b"".join([header, *kept])


def carried(encoded: bytes, original: bytes, policy: Policy) -> bytes:
    _, blocks, trailer = gif_blocks(original)
    policy.check_trailer(trailer)
    extensions = (block for block in blocks if not block.startswith((*_PIXELS, _STAMP)))
    return _with_blocks(encoded, b"".join(_filtered(block, policy) for block in extensions))


def _with_blocks(data: bytes, added: bytes) -> bytes:
    """Put blocks in place of any stamp: before the frames, but after the loop count."""
    header, blocks, _ = gif_blocks(data)
    blocks = [block for block in blocks if not block.startswith(_STAMP)]
    first = next(at for at, block in enumerate(blocks) if block.startswith((_CONTROL, _IMAGE)))
    return b"".join([b"GIF89a", header[6:], *blocks[:first], added, *blocks[first:]])


def _filtered(block: bytes, policy: Policy) -> bytes:
    if block.startswith(_XMP):
        is_plain = block.endswith(_XMP_RAMP)
        packet = block[len(_XMP) : -len(_XMP_RAMP)] if is_plain else gif_payload(block[len(_XMP) :])
        if (kept := filtered_xmp(packet, policy)) == packet:
            return block
        return _XMP + kept + _XMP_RAMP if kept else b""
    for head, filter in _FILTERS.items():
        if block.startswith(head):
            payload = gif_payload(block[len(head) :])
            if (kept := filter(payload, policy)) == payload:
                return block
            return head + _sub_blocks(kept) if kept else b""
    if block.startswith(_C2PA):
        policy.refuse_to_lose(SIGNATURE)
    if block.startswith(_PLAIN_TEXT):
        policy.refuse_to_lose("a frame of plain text")
    is_color = block.startswith(_COLOR)
    return block if policy.admits(is_color, is_color) else b""


def coded_pixels(data: bytes) -> Iterator[bytes]:
    header, blocks, _ = gif_blocks(data)
    yield header
    yield from (block for block in blocks if block.startswith(_IMAGE))


def read_stamp(data: bytes) -> bytes:
    stamps = (block for block in gif_blocks(data)[1] if block.startswith(_STAMP))
    return gif_payload(next(stamps, b"")[len(_STAMP) :])


def with_stamp(data: bytes, stamp: bytes) -> bytes:
    return _with_blocks(data, _STAMP + _sub_blocks(stamp))
