"""IPTC records, and the Photoshop resources that usually hold them."""

import struct
from collections.abc import Callable

from imgcluster.write.metadata.policy import Policy, padding_only
from imgcluster.write.metadata.xmp import filtered_xmp

# By record and data set: by-line, by-line title, credit, source and copyright notice.
_CREDITS = {(2, 80), (2, 85), (2, 110), (2, 115), (2, 116)}
_PREAMBLE = {(1, 0), (1, 90), (2, 0)}  # versions, and the character set
_OF_SAMPLES = {(2, 130), (2, 131), (2, 200), (2, 201), (2, 202)}  # type, orientation and preview

_IPTC, _EXIF, _XMP = 0x0404, 0x0422, 0x0424
_LISTED_RESOURCES = {0x03ED, 0x040A, 0x040B, 0x040F}  # resolution, copyright flag and URL, profile
# Alpha channels' names, two kinds of thumbnail, the profile and its absence, transparent index.
_RESOURCES_OF_SAMPLES = {0x03EE, 0x0415, 0x0409, 0x040C, 0x040F, 0x0411, 0x0417}


def filtered_iptc(block: bytes, policy: Policy) -> bytes:
    """Return the data sets that the policy admits; b"" for none."""
    kept, start, has_content = [], 0, False
    while block.startswith(b"\x1c", start) and start + 5 <= len(block):
        record, number, length = struct.unpack_from(">xBBH", block, start)
        body = start + 5
        if length & 0x8000:  # The rest says how many bytes hold the real length.
            body += length & 0x7FFF
            length = int.from_bytes(block[start + 5 : body])
        key = record, number
        if policy.admits(key in _CREDITS | _PREAMBLE, key in _OF_SAMPLES):
            kept.append(block[start : body + length])
            has_content |= key not in _PREAMBLE
        start = body + length
    if policy.keeps_unlisted:
        return b"".join(kept) + block[start:]
    return b"".join(kept) + padding_only(block[start:]) if has_content else b""


def filtered_resources(
    block: bytes, policy: Policy, filtered_exif: Callable[[bytes, Policy], bytes]
) -> bytes:
    """Return the Photoshop resources that the policy admits; b"" for none."""
    filters = {_IPTC: filtered_iptc, _EXIF: filtered_exif, _XMP: filtered_xmp}
    kept, start = [], 0
    while block[start : start + 4].isalnum() and start + 12 <= len(block):
        number, name_length = struct.unpack_from(">HB", block, start + 4)
        body = start + 12 + name_length // 2 * 2
        length = int.from_bytes(block[body - 4 : body])
        head, value = block[start : body - 4], block[body : body + length]
        start = body + length + length % 2
        if number in filters:
            if not (value := filters[number](value, policy)):
                continue
        elif not policy.admits(number in _LISTED_RESOURCES, number in _RESOURCES_OF_SAMPLES):
            continue
        kept += [head, len(value).to_bytes(4), value, bytes(len(value) % 2)]
    if policy.keeps_unlisted:
        return b"".join(kept) + block[start:]
    return b"".join(kept) + padding_only(block[start:]) if kept else b""
