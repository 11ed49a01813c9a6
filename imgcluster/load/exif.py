"""The EXIF and XMP tags that bear on how a picture is shown."""

import re
import struct
from typing import NamedTuple

from imgcluster.load.decoded import UNITS_PER_INCH, real_dpi

_ORIENTATION, _X_RESOLUTION, _Y_RESOLUTION, _UNIT = 0x0112, 0x011A, 0x011B, 0x0128
_SHORT, _LONG, _RATIONAL = 3, 4, 5
_XMP_ORIENTATION = rb"""\btiff:Orientation\s*(?:=\s*["']|>)\s*([1-8])\b"""


class Exif(NamedTuple):
    orientation: int = 1
    dpi: tuple[float, float] | None = None


def read_exif(block: bytes | None, xmp: bytes | None = None) -> Exif:
    """Return the orientation and resolution. XMP's orientation counts only if EXIF has none."""
    tags = _numeric_tags(block or b"")
    across = tags.get(_X_RESOLUTION, 0)
    units = UNITS_PER_INCH.get(int(tags.get(_UNIT, 2)), 0)
    dpi = real_dpi((across, tags.get(_Y_RESOLUTION, across)), units)
    if _ORIENTATION not in tags and xmp and (found := re.search(_XMP_ORIENTATION, xmp)):
        return Exif(int(found[1]), dpi)
    return Exif(int(tags.get(_ORIENTATION, 1)), dpi)


def _numeric_tags(block: bytes) -> dict[int, float]:
    """Return the numbers in the first directory. Like viewers, stop quietly at any damage.

    Pillow could read them, but importing it takes longer than decoding a small photo.
    """
    while block.startswith(b"Exif\0"):
        block = block[6:]
    tags: dict[int, float] = {}
    order = {b"II": "<", b"MM": ">"}.get(block[:2])
    if not order:
        return tags
    try:
        (start,) = struct.unpack_from(order + "I", block, 4)
        (count,) = struct.unpack_from(order + "H", block, start)
        for entry in range(start + 2, start + 2 + 12 * count, 12):
            tag, kind, _, value = struct.unpack_from(order + "HHII", block, entry)
            if kind == _SHORT:
                (tags[tag],) = struct.unpack_from(order + "H", block, entry + 8)
            elif kind == _LONG:
                tags[tag] = value
            elif kind == _RATIONAL and value + 8 <= len(block):
                numerator, denominator = struct.unpack_from(order + "II", block, value)
                tags[tag] = numerator / denominator if denominator else 0
    except struct.error:
        pass
    return tags
