"""Pillow images, and the files that Pillow decodes."""

import struct
import warnings
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgcluster.load.decoded import Decoded, Reading, real_dpi, stack_error
from imgcluster.load.formats import ImageFile, sniff
from imgcluster.types import Animation

# Opened by class, as `Image.open` applies a global pixel limit that is not ours to change.
_PLUGINS = {"webp": "WebP", "pnm": "Ppm"}
_ORIENTATION, _X_RESOLUTION = 0x0112, 0x011A
_AS_STORED = {"L", "LA", "RGB", "RGBA", "CMYK", "F", "I", "I;16", "I;16B", "I;16L", "I;16N"}
_ANIMATED = {"GIF", "PNG", "WEBP", "AVIF"}


def decode(file: ImageFile, reading: Reading) -> Decoded:
    format = sniff(file)
    plugin = _PLUGINS.get(format, format.title())
    opener = getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    with file.open() as stream:
        decoded = from_image(opener(stream), reading)
        if format == "avif" and not decoded.profile:
            stream.seek(0)
            codes = stream.read(4096).partition(b"colrnclx")[2][:4]  # Pillow does not expose it.
            return replace(decoded, color_codes=struct.unpack(">HH", codes) if codes else None)
    return decoded


def from_image(image: Image.Image, reading: Reading) -> Decoded:
    """Read a Pillow image, and all its frames if it is an animation."""
    frames = getattr(image, "n_frames", 1) if image.format in _ANIMATED else 1
    if getattr(image, "fp", None):  # What is already decoded needs no limit.
        reading.check_size(*image.size, frames)
    if frames > 1:
        return _animation(image, frames)
    if image.format == "TIFF" and (pages := _full_pages(image)) > 1:
        raise stack_error(pages, "pages")
    image.load()  # Turns a TIFF upright, and finds the EXIF block of a PNG.
    return described(image, _pixels(image))


def described(image: Image.Image, pixels: NDArray[Any]) -> Decoded:
    """Return pixels with what the image's header says of them."""
    exif = _exif(image.info.get("exif", b""))
    # For a JPEG with EXIF but no resolution, Pillow makes up 72.
    is_made_up = image.format in ("JPEG", "MPO") and not (
        image.info.get("jfif_unit") or _X_RESOLUTION in exif
    )
    is_cmyk = image.mode == "CMYK"
    return Decoded(
        pixels,
        has_alpha=pixels.shape[2] in (2, 4) and not is_cmyk,
        is_cmyk=is_cmyk,
        profile=None if image.mode == "LAB" else image.info.get("icc_profile"),
        orientation=_orientation(exif),
        dpi=None if is_made_up else real_dpi(image.info.get("dpi")),
    )


def exif_orientation(block: bytes) -> int:
    return _orientation(_exif(block))


def _orientation(exif: dict[int, Any]) -> int:
    return int(exif[_ORIENTATION]) if exif.get(_ORIENTATION) in range(1, 9) else 1


def _exif(block: bytes) -> dict[int, Any]:
    """Read the tags we use. Viewers ignore a damaged block, and so do we."""
    exif = Image.Exif()
    with warnings.catch_warnings(action="ignore"):
        try:
            exif.load(block)
            return {tag: exif[tag] for tag in (_ORIENTATION, _X_RESOLUTION) if tag in exif}
        except (SyntaxError, ValueError, struct.error):
            return {}


def _pixels(image: Image.Image) -> NDArray[Any]:
    if image.mode == "La":
        image = image.convert("LA")
    has_key = image.has_transparency_data and image.mode not in ("LA", "RGBA")
    if image.mode.startswith("I;16") and has_key:
        grey = np.asarray(image)
        return np.dstack([grey, (grey != image.info["transparency"]) * np.uint16(65535)])
    if has_key:
        image = image.convert("RGBA")
    elif image.mode not in _AS_STORED:
        image = image.convert("L" if image.mode == "1" else "RGB")
    pixels = np.atleast_3d(np.asarray(image))
    return pixels.astype(np.uint16) if (image.mode, image.format) == ("I", "PPM") else pixels


def _full_pages(image: Any) -> int:
    """Count a TIFF's pages, less its thumbnails."""
    start, count = image.tell(), 0
    for page in range(image.n_frames):
        image.seek(page)
        count += not image.tag_v2.get(254, 0) & 1
    image.seek(start)
    return count


def _animation(image: Image.Image, frames: int) -> Decoded:
    start = image.tell()
    image.seek(0)
    first = int(bool(image.info.get("default_image")))  # An APNG's poster is never played.
    loop = image.info.get("loop")
    plays = loop or 0
    if image.format == "GIF" and loop != 0:  # It counts repeats, where the others count plays.
        plays += 1
    pixels = np.empty((frames - first, image.height, image.width, 4), np.uint8)
    durations = []
    for frame in range(first, frames):
        image.seek(frame)
        pixels[frame - first] = np.asarray(image.convert("RGBA"))
        durations.append(float(image.info.get("duration", 0)))
    image.seek(start)
    decoded = described(image, pixels.reshape(-1, image.width, 4))
    return replace(decoded, animation=Animation(tuple(durations), plays))
