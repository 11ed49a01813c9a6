"""The EXIF tags that bear on how a picture is shown."""

import struct
import warnings
from typing import NamedTuple

from PIL import Image

from imgcluster.load.decoded import UNITS_PER_INCH, real_dpi

_ORIENTATION, _X_RESOLUTION, _Y_RESOLUTION, _UNIT = 0x0112, 0x011A, 0x011B, 0x0128


class Exif(NamedTuple):
    orientation: int = 1
    dpi: tuple[float, float] | None = None


def read_exif(block: bytes | None) -> Exif:
    """Viewers ignore a damaged block, and so does this."""
    if not block:
        return Exif()
    tags = Image.Exif()
    with warnings.catch_warnings(action="ignore"):
        try:
            tags.load(block)
            across = tags.get(_X_RESOLUTION, 0)
            units = UNITS_PER_INCH.get(tags.get(_UNIT, 2), 0)
            dpi = real_dpi((across, tags.get(_Y_RESOLUTION, across)), units)
            return Exif(int(tags[_ORIENTATION]) if tags.get(_ORIENTATION) in range(9) else 1, dpi)
        except (SyntaxError, TypeError, ValueError, struct.error):
            return Exif()
