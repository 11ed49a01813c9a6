"""From any input to the file that is to be shrunk, and on to a name for the result."""

import os
from pathlib import PurePath
from typing import Any

import imagecodecs
import numpy as np

from imgcluster.errors import InputError, OutputError
from imgcluster.features.display import displayed
from imgcluster.load import ImageFile, Reading, load
from imgcluster.load.pipeline import read_file
from imgcluster.results import Shrunk
from imgcluster.write.pictures import FORMATS
from imgcluster.write.png import encode_png


def as_file(image: Any) -> ImageFile:
    """Read a path. A picture in memory has no format of its own, so it becomes a PNG."""
    if isinstance(image, str | os.PathLike):
        return read_file(image)
    if hasattr(image, "getbands"):
        from imgcluster.load.pillow import unread_file

        if file := unread_file(image, str(getattr(image, "filename", "") or "image")):
            return ImageFile(file.name, file.read())
    picture = load(image, Reading(keeps_indices=True))
    pixels, table = picture.pixels[:], picture.color_table
    if picture.indices is not None and table is not None:
        return ImageFile(picture.name, encode_png(picture.indices, table, picture.dpi))
    if pixels.dtype not in (np.uint8, np.uint16) and not picture.is_measurement:
        pixels = displayed(picture, None).pixels[:]
    if (
        pixels.dtype not in (np.uint8, np.uint16)
        or picture.bands not in (1, 3)
        or picture.animation
    ):
        raise InputError(
            f"{picture.name}: PNG cannot hold it exactly; save it, and shrink the file"
        )
    return ImageFile(picture.name, bytes(imagecodecs.png_encode(pixels, level=1)))


def check_name(result: Shrunk, name: str) -> None:
    """Refuse a name that promises another format than the file has."""
    suffix = PurePath(name).suffix.lower()
    if suffix in ("", PurePath(result.name).suffix.lower()):
        return
    named = next((format for format, traits in FORMATS.items() if suffix in traits.suffixes), None)
    if (named or suffix[1:]) != result.format:
        raise OutputError(
            f"{name}: shrink keeps the format, which is {result.format.upper()}; name the file "
            "so, or convert it with quantize"
        )
