"""From any input to a `Picture`, or to an error that names the input and the cause."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.errors import ImgclusterError, InputError
from imgcluster.load.decoded import Decoded, Reading
from imgcluster.load.finishing import finished
from imgcluster.load.formats import ImageFile, sniff
from imgcluster.load.refusals import NEEDLESS_CHANNEL_AXIS, UnsupportedError
from imgcluster.types import LazyRows, Picture

# Each format is decoded by the module of its name, but for these. Decoders are imported on demand,
# as each adds to the start-up time.
_DECODERS = {"tiff": "tiff.decoder", "npy": "arrays"}


def load(image: Any, reading: Reading) -> Picture:
    """Read a path, an `ImageFile`, a Pillow image or an array. The input is never changed."""
    if isinstance(image, str | os.PathLike):
        image = _file_at(Path(image))
    is_pillow = hasattr(image, "getbands")
    if isinstance(image, ImageFile):
        name = image.name
    else:
        name = str(getattr(image, "filename", "") or ("image" if is_pillow else "array"))
    with _explained(name):
        format = None
        if is_pillow:
            from imgcluster.load import pillow

            image = pillow.unread_file(image, name) or image
        if isinstance(image, ImageFile):
            format = sniff(image)
            decoded = decode(image, format, reading)
        elif is_pillow:
            reading.check_size(image.width, image.height)
            decoded = pillow.from_image(image)
        else:
            from imgcluster.load import arrays

            decoded = arrays.from_array(np.asanyarray(image), reading)
        is_array = format in ("npy", "tiff") or not (format or is_pillow)
        if reading.channel_axis is not None and not is_array:
            raise UnsupportedError(NEEDLESS_CHANNEL_AXIS)
        picture = finished(name, format, decoded, reading)
    return _with_explained_reads(picture) if picture.strip_rows else picture


def tiff_has_other_pages(file: ImageFile) -> bool:
    """Say whether a TIFF has pages besides one picture and its overviews.

    Masks, slide labels, thumbnails of other proportions, further planes and other pictures count.
    """
    from imgcluster.load.tiff.decoder import has_other_pages

    with _explained(file.name):
        return has_other_pages(file)


def read_small_file(path: str | os.PathLike[str], limit: int) -> bytes:
    """Return the bytes of a palette or model file."""
    with _explained(str(path)), Path(path).open("rb") as stream:
        if len(data := stream.read(limit + 1)) > limit:
            raise UnsupportedError(f"is over {limit >> 20} MiB; check that it is the right file")
        return data


def read_file(path: str | os.PathLike[str]) -> ImageFile:
    """Return an image's file with its bytes, not yet decoded."""
    file = _file_at(Path(path))
    with _explained(file.name):
        return ImageFile(file.name, file.read())


def _file_at(path: Path) -> ImageFile:
    with _explained(str(path)):
        if path.is_dir():
            raise UnsupportedError("is a folder; give an image, or use imgcluster.run")
        # A pipe can be read only once, so its bytes are kept.
        return ImageFile(str(path), None if path.is_file() else path.read_bytes())


def decode(file: ImageFile, format: str, reading: Reading) -> Decoded:
    decoder = import_module(f"imgcluster.load.{_DECODERS.get(format, format)}")
    decoded: Decoded = decoder.decode(file, reading)
    return decoded


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn whatever goes wrong into one line that names the input."""
    try:
        yield
    except UnsupportedError as error:
        raise InputError(f"{name}: {error}") from None
    except ImgclusterError:
        raise
    except MemoryError:
        raise InputError(f"{name}: too large for the free memory; scale it down") from None
    except Exception as error:  # Decoders raise every kind of error on a damaged file.
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"{name}: {error.strerror}; check the path") from error
        cause = " ".join(str(error).split())[:100] or type(error).__name__
        if isinstance(error, NotImplementedError):
            raise InputError(
                f"{name}: uses a feature that is not read ({cause}); save it as PNG or plain TIFF"
            ) from error
        raise InputError(
            f"{name}: damaged or cut off ({cause}); save or download it again"
        ) from error


def _with_explained_reads(picture: Picture) -> Picture:
    def read(rows: slice) -> NDArray[Any]:
        with _explained(picture.name):
            return picture.pixels[rows]

    return replace(picture, pixels=LazyRows(picture.pixels.shape, picture.pixels.dtype, read))
