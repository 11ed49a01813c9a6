"""Pillow images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgcluster.load.decoded import Decoded, LastChannel, real_dpi
from imgcluster.load.exif import read_exif
from imgcluster.load.formats import ImageFile

_AS_STORED = {"L", "LA", "RGB", "RGBA", "CMYK", "F", "I", "I;16", "I;16B", "I;16L", "I;16N"}
# Pillow may lose frames, depth or colour information of these, so the file itself is read.
_READ_FROM_FILE = ("GIF", "PNG", "WEBP", "AVIF", "TIFF", "PPM", "BMP")
# Pillow's other formats list what is still to be decoded in ``tile``.
_WITHOUT_TILES = ("WEBP", "AVIF")


def unread_file(image: Any, name: str) -> ImageFile | None:
    """Return the file behind an image that has only been opened.

    Once loaded or moved to another frame, an image stands for the pixels that it holds.
    """
    stream = getattr(image, "fp", None)
    if not stream or image.format not in _READ_FROM_FILE or image.tell():
        return None
    if not image.tile and image.format not in _WITHOUT_TILES:
        return None
    start = stream.tell()
    stream.seek(0)
    data = stream.read()
    stream.seek(start)
    return ImageFile(name, data)


def from_image(image: Image.Image) -> Decoded:
    image.load()  # This turns a TIFF upright, and finds the EXIF block of a PNG.
    info, is_cmyk = image.info, image.mode == "CMYK"
    pixels = _pixels(image)
    has_xmp_orientation = image.format in ("JPEG", "MPO", "PNG", "WEBP")
    exif = read_exif(info.get("exif"), info.get("xmp") if has_xmp_orientation else None)
    # For a JPEG with EXIF but no resolution, Pillow makes up 72.
    has_dpi = image.format not in ("JPEG", "MPO") or info.get("jfif_unit")
    color_space = None
    if "gamma" in info and "srgb" not in info:
        from imgcluster.load.color_spaces import from_gamma

        color_space = from_gamma(info["gamma"], info.get("chromaticity"))
    return Decoded(
        pixels,
        LastChannel.BAND if is_cmyk else LastChannel.by_count(pixels.shape[2]),
        color_table=_color_table(image) if image.mode == "P" else None,
        color_model="cmyk" if is_cmyk else None,
        profile=None if image.mode == "LAB" else info.get("icc_profile"),
        color_space=color_space,
        orientation=exif.orientation,
        dpi=real_dpi(info.get("dpi") if has_dpi else None) or exif.dpi,
    )


def _color_table(image: Image.Image) -> NDArray[np.uint8]:
    """Return a palette image's table, with the transparency that Pillow keeps beside it."""
    count = len(image.getpalette() or ()) // 3 or 256
    swatches = image.crop((0, 0, count, 1))
    swatches.putdata(range(count))
    return np.asarray(swatches.convert("RGBA")).reshape(count, 4)


def _pixels(image: Image.Image) -> NDArray[Any]:
    if image.mode == "P":
        return np.asarray(image)[..., None]
    if image.mode == "La":
        image = image.convert("LA")
    has_key = image.has_transparency_data and image.mode not in ("LA", "RGBA")
    if image.mode.startswith("I;16") and has_key:
        gray = np.asarray(image)
        return np.dstack([gray, (gray != image.info["transparency"]) * np.uint16(65535)])
    if has_key:
        image = image.convert("RGBA")
    elif image.mode not in _AS_STORED:
        image = image.convert("L" if image.mode == "1" else "RGB")
    pixels = np.atleast_3d(np.asarray(image))
    return pixels.astype(np.uint16) if (image.mode, image.format) == ("I", "PPM") else pixels
