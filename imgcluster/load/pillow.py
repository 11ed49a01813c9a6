"""Pillow images, and the files that Pillow decodes."""

import struct
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgcluster.load.color_spaces import from_codes
from imgcluster.load.decoded import Decoded, LastChannel, Reading, real_dpi
from imgcluster.load.exif import read_exif
from imgcluster.load.formats import ImageFile, sniff
from imgcluster.types import Animation

# Opened by class, as `Image.open` applies a global pixel limit that is not ours to change.
_PLUGINS = {"webp": "WebP", "pnm": "Ppm"}
_AS_STORED = {"L", "LA", "RGB", "RGBA", "CMYK", "F", "I", "I;16", "I;16B", "I;16L", "I;16N"}
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")


def decode(file: ImageFile, reading: Reading) -> Decoded:
    format = sniff(file)
    plugin = _PLUGINS.get(format, format.title())
    opener = getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    with file.open() as stream:
        image = opener(stream)
        frames = getattr(image, "n_frames", 1) if image.format in _ANIMATED else 1
        reading.check_size(image.width, image.height, frames)
        decoded = _animation(image, frames) if frames > 1 else from_image(image)
        if format == "avif" and not decoded.profile:
            stream.seek(0)
            codes = stream.read(4096).partition(b"colrnclx")[2][:4]  # Pillow does not expose it.
            return replace(
                decoded, color_space=from_codes(*struct.unpack(">HH", codes)) if codes else None
            )
    return decoded


def unread_file(image: Any, name: str) -> ImageFile | None:
    """Return the file behind an image that is only opened, if Pillow would read it in part.

    Once loaded or moved to another frame, an image stands for the pixels that it holds.
    """
    if not getattr(image, "fp", None) or image._im is not None or image.tell():
        return None
    if image.format != "TIFF" and not (image.format in _ANIMATED and image.is_animated):
        return None
    start = image.fp.tell()
    image.fp.seek(0)
    data = image.fp.read()
    image.fp.seek(start)
    return ImageFile(name, data)


def from_image(image: Image.Image) -> Decoded:
    image.load()  # Turns a TIFF upright, and finds the EXIF block of a PNG.
    if image.mode == "P":
        indices = np.asarray(image)[..., None]
        return replace(described(image, indices), color_table=_color_table(image))
    return described(image, _pixels(image))


def _color_table(image: Image.Image) -> NDArray[np.uint8]:
    """Return a palette image's table, with the transparency that Pillow keeps beside it."""
    count = len(image.getpalette() or ()) // 3 or 256
    swatches = image.crop((0, 0, count, 1))
    swatches.putdata(range(count))
    return np.asarray(swatches.convert("RGBA")).reshape(count, 4)


def described(image: Image.Image, pixels: NDArray[Any]) -> Decoded:
    """Return pixels with what the image's header says of them."""
    exif, is_cmyk = read_exif(image.info.get("exif")), image.mode == "CMYK"
    # For a JPEG with EXIF but no resolution, Pillow makes up 72.
    is_stated = image.format not in ("JPEG", "MPO") or image.info.get("jfif_unit")
    return Decoded(
        pixels,
        last_channel=LastChannel.BAND if is_cmyk else LastChannel.by_count(pixels.shape[2]),
        color_model="cmyk" if is_cmyk else None,
        profile=None if image.mode == "LAB" else image.info.get("icc_profile"),
        orientation=exif.orientation,
        dpi=real_dpi(image.info.get("dpi") if is_stated else None) or exif.dpi,
    )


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


def _animation(image: Image.Image, frames: int) -> Decoded:
    loop = image.info.get("loop")
    plays = loop or 0
    if image.format == "GIF" and loop != 0:  # It counts repeats, where the others count plays.
        plays += 1
    pixels = np.empty((frames, image.height, image.width, 4), np.uint8)
    durations = []
    for frame in range(frames):
        image.seek(frame)
        pixels[frame] = np.asarray(image.convert("RGBA"))
        durations.append(float(image.info.get("duration", 0)))
    decoded = described(image, pixels.reshape(-1, image.width, 4))
    return replace(decoded, animation=Animation(tuple(durations), plays))
