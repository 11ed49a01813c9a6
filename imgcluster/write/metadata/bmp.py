"""BMP, which has no metadata but a profile, yet has room for anything after its pixels."""

import struct
from collections.abc import Iterator

from imgcluster.write.metadata.policy import (
    STAMP_NAME,
    CannotCarryError,
    Policy,
    Span,
    gaps,
    is_padding,
    split_stamp,
)

_FILE_HEADER_BYTES, _OLDEST_HEADER_BYTES, _PLAIN_HEADER_BYTES, _NEWEST_HEADER_BYTES = (
    14,
    12,
    40,
    124,
)
_RUN_LENGTHS = (1, 2)
_MASK_BYTES = {0: 0, 3: 12, 6: 16}  # after a plain header, by the kinds of uncompressed pixels
_COLOR_SPACE, _PROFILE_PLACE = 70, 126  # offsets in the file
_EMBEDDED, _LINKED = b"DEBM", b"KNIL"


def _spans(data: bytes) -> list[Span]:
    """Return where the headers and colours, the pixels, and any embedded profile lie."""
    first_pixel, header = struct.unpack_from("<II", data, 10)
    if header == _OLDEST_HEADER_BYTES:
        width, height, bits = struct.unpack_from("<HH2xH", data, 18)
        compression = size = colors = 0
    else:
        width, height, bits, compression, size, colors = struct.unpack_from("<ii2xHII8xI", data, 18)
    table = _FILE_HEADER_BYTES + header
    if compression in _MASK_BYTES:
        size = (width * bits + 31) // 32 * 4 * abs(height)
        if header == _PLAIN_HEADER_BYTES:
            table += _MASK_BYTES[compression]
    elif compression not in _RUN_LENGTHS or not size:
        raise ValueError("the length of its pixels is not known")
    if bits <= 8 and not colors:
        colors = 1 << bits
    table_end = table + colors * (3 if header == _OLDEST_HEADER_BYTES else 4)
    first_pixel = first_pixel or table_end
    spans = [(0, min(table_end, first_pixel)), (first_pixel, first_pixel + size)]
    if header == _NEWEST_HEADER_BYTES and data.startswith(_EMBEDDED, _COLOR_SPACE):
        start, length = struct.unpack_from("<II", data, _PROFILE_PLACE)
        spans.append((_FILE_HEADER_BYTES + start, _FILE_HEADER_BYTES + start + length))
    return spans


def _other_data(data: bytes) -> list[Span]:
    unused = gaps(_spans(data), len(data))
    return [(start, end) for start, end in unused if not is_padding(data[start:end])]


def _with_size(data: bytes) -> bytes:
    return data[:2] + struct.pack("<I", len(data)) + data[6:]


def stripped(data: bytes) -> bytes:
    picture, stamp = split_stamp(data)
    other = _other_data(picture)
    if not other:
        return data
    out = bytearray(picture)
    for start, end in other:
        out[start:end] = bytes(end - start) if end < len(picture) else b""
    # The path of a linked profile has gone with the rest.
    if out[14] == _NEWEST_HEADER_BYTES and out.startswith(_LINKED, _COLOR_SPACE):
        out[_COLOR_SPACE : _COLOR_SPACE + 4] = b"BGRs"
        out[_PROFILE_PLACE : _PROFILE_PLACE + 8] = bytes(8)
    return _with_size(bytes(out) + stamp)


def carried(encoded: bytes, original: bytes, policy: Policy) -> bytes:
    picture = split_stamp(original)[0]
    if _other_data(picture):
        policy.refuse_to_lose("other data beside the picture")
    if policy.same_samples and len(_spans(picture)) > 2:
        raise CannotCarryError("a colour profile")
    return encoded


def coded_pixels(data: bytes) -> Iterator[bytes]:
    yield split_stamp(data)[0][_FILE_HEADER_BYTES:]


def read_stamp(data: bytes) -> bytes:
    return split_stamp(data)[1].removeprefix(STAMP_NAME)


def with_stamp(data: bytes, stamp: bytes) -> bytes:
    return _with_size(split_stamp(data)[0] + STAMP_NAME + stamp)
