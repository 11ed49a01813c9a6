"""Eight bytes in a file that record what was done to it, so that it is not done twice."""

import struct
import zlib

from imgcluster.frozen import frozen
from imgcluster.write.metadata.formats import container

# A CRC-32 of the recipe and the coded pixels; the quality, in hundredths; the number of colours.
_LAYOUT = struct.Struct(">IHH")
_NO_LIMIT = 0xFFFF


@frozen(eq=True)
class Stamp:
    """What a run does to a picture."""

    recipe: str  # the command, and the options that change the result besides the two below
    quality: float | None = None
    colors: int | None = None


def stamped(format: str, data: bytes, stamp: Stamp) -> bytes:
    """Return a file of a format that we write, with this stamp in place of any other."""
    packed = _LAYOUT.pack(_checksum(format, data, stamp), *_limits(stamp))
    result: bytes = container(format).with_stamp(data, packed)
    return result


def is_stamped(format: str, data: bytes, stamp: Stamp) -> bool:
    """Say whether these very pixels came from this recipe, within these limits or lower ones.

    The checksum leaves out the metadata, so a file stays done when its tags are edited, but not
    when its pixels are.
    """
    module = container(format)
    if not hasattr(module, "read_stamp"):
        return False
    try:
        checksum, quality, colors = _LAYOUT.unpack(module.read_stamp(data))
        most_quality, most_colors = _limits(stamp)
        is_within = quality <= most_quality and colors <= most_colors
        return bool(is_within and checksum == _checksum(format, data, stamp))
    except (ValueError, LookupError, struct.error):  # There is no stamp, or the file is damaged.
        return False


def _limits(stamp: Stamp) -> tuple[int, int]:
    quality = _NO_LIMIT if stamp.quality is None else round(stamp.quality * 100)
    return quality, min(stamp.colors or _NO_LIMIT, _NO_LIMIT)


def _checksum(format: str, data: bytes, stamp: Stamp) -> int:
    checksum = zlib.crc32(stamp.recipe.encode())
    for part in container(format).coded_pixels(data):
        checksum = zlib.crc32(part, checksum)
    return checksum
