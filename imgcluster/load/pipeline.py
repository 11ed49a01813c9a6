"""From any input to a `Picture`: decode, straighten, convert to sRGB, settle range and alpha."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.errors import ImgclusterError, InputError
from imgcluster.load import arrays, formats
from imgcluster.load.alpha import alpha_settled, with_background, with_hidden
from imgcluster.load.decoded import Decoded, Reading, UnsupportedError
from imgcluster.load.formats import ImageFile
from imgcluster.load.indexed import looked_up
from imgcluster.load.samples import native, scaled
from imgcluster.parallel import thread_map
from imgcluster.types import LazyRows, Picture

# By EXIF orientation: whether to reverse the rows and the columns, then whether to swap them.
_TURNS = {
    2: (False, True, False),
    3: (True, True, False),
    4: (True, False, False),
    5: (False, False, True),
    6: (True, False, True),
    7: (True, True, True),
    8: (False, True, True),
}


def load(image: Any, reading: Reading) -> Picture:
    """Read a path, an `ImageFile`, a Pillow image or an array. The input is never changed."""
    if isinstance(image, str | os.PathLike):
        path = Path(image)
        with _explained(str(path)):
            if path.is_dir():
                raise UnsupportedError("is a folder; give an image, or use imgcluster.run")
            # A pipe can be read only once.
            image = ImageFile(str(path), None if path.is_file() else path.read_bytes())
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
            format = formats.sniff(image)
            decoded = formats.decode(image, format, reading)
        elif is_pillow:
            reading.check_size(image.width, image.height)
            decoded = pillow.from_image(image)
        else:
            decoded = arrays.from_array(np.asanyarray(image), reading)
        is_array = format in ("npy", "tiff") or not (format or is_pillow)
        if reading.channel_axis is not None and not is_array:
            raise UnsupportedError("its axes are not in doubt; leave out --channel-axis")
        picture = _finished(name, format, decoded, reading)
    return _explaining_reads(picture) if picture.strip_rows else picture


def read_small_file(path: str | os.PathLike[str], limit: int) -> bytes:
    """Return the bytes of a palette or model file."""
    with _explained(str(path)), Path(path).open("rb") as stream:
        if len(data := stream.read(limit + 1)) > limit:
            raise UnsupportedError(f"is over {limit >> 20} MiB; check that it is the right file")
        return data


@contextmanager
def _explained(name: str) -> Iterator[None]:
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
        raise InputError(
            f"{name}: damaged or cut off ({cause}); save or download it again"
        ) from error


def _explaining_reads(picture: Picture) -> Picture:
    def read(rows: slice) -> NDArray[Any]:
        with _explained(picture.name):
            return picture.pixels[rows]

    return replace(picture, pixels=LazyRows(picture.pixels.shape, picture.pixels.dtype, read))


def _finished(name: str, format: str | None, decoded: Decoded, reading: Reading) -> Picture:
    if decoded.color_table is not None:
        return _from_indices(name, format, decoded, decoded.color_table, reading)
    channels = decoded.pixels.shape[2]
    if not all(decoded.pixels.shape):
        raise UnsupportedError("has no pixels; give an image of at least 1x1")
    if reading.alpha and channels == 1:
        raise UnsupportedError("has one channel, so none can be alpha; leave out --alpha")
    picture = Picture(
        name,
        decoded.pixels,
        has_alpha=decoded.has_alpha if reading.alpha is None else reading.alpha,
        is_measurement=decoded.is_measurement,
        nodata=decoded.nodata if reading.nodata is None else reading.nodata,
        band_names=decoded.band_names,
        dpi=decoded.dpi,
        animation=decoded.animation,
        format=format,
        strip_rows=decoded.strip_rows,
    )
    picture = alpha_settled(native(picture, decoded, reading.jobs), decoded, reading)
    if decoded.hidden is not None:
        picture = with_hidden(picture, decoded.hidden)
    picture = _in_srgb(picture, decoded, reading.jobs)
    if decoded.orientation in _TURNS:
        picture = _upright(picture, decoded.orientation, reading.jobs)
    picture = scaled(picture, decoded, reading.value_range)
    if reading.background and picture.has_alpha:
        picture = with_background(picture, reading.background, reading.jobs)
    return picture


def _from_indices(
    name: str, format: str | None, decoded: Decoded, table: NDArray[np.uint8], reading: Reading
) -> Picture:
    """Convert the table's colours and turn the indices, which is less work than on pixels."""
    swatches = _in_srgb(Picture(name, table[None], has_alpha=True), decoded, reading.jobs)
    table = swatches.pixels[:][0]
    indices = Picture(name, decoded.pixels, dpi=decoded.dpi)
    if decoded.orientation in _TURNS:
        indices = _upright(indices, decoded.orientation, reading.jobs)
    colors = looked_up(indices.pixels, table)
    plain = Decoded(
        colors, has_alpha=colors.shape[2] == 4, dpi=indices.dpi, strip_rows=decoded.strip_rows
    )
    return replace(
        _finished(name, format, plain, reading),
        color_table=table,
        indices=indices.pixels[:][..., 0] if reading.keeps_indices else None,
    )


def _in_srgb(picture: Picture, decoded: Decoded, jobs: int | None) -> Picture:
    if not (decoded.profile or decoded.color_codes or decoded.is_cmyk):
        return picture
    from imgcluster.load.profiles import to_srgb

    bands = picture.bands
    convert = to_srgb(decoded, bands, picture.pixels.dtype)
    if convert is None:
        return picture

    def keeping_alpha(pixels: NDArray[Any]) -> NDArray[Any]:
        return np.hstack([convert(pixels[:, :bands]), pixels[:, bands:]])

    return picture.mapped(keeping_alpha if picture.has_alpha else convert, jobs, chunk_scale=8)


def _upright(picture: Picture, orientation: int, jobs: int | None) -> Picture:
    flips_rows, flips_columns, swaps = _TURNS[orientation]
    frames = len(picture.frames())
    height, width, channels = picture.pixels.shape
    height //= frames
    down = (np.arange(height) * width)[:: -1 if flips_rows else 1]
    across = np.arange(width)[:: -1 if flips_columns else 1]
    if swaps:
        down, across = across, down
    down = (down + np.arange(frames)[:, None] * (height * width)).ravel()
    stored = picture.pixels[:].reshape(-1, channels)
    turned = np.empty((len(down), len(across), channels), stored.dtype)

    def fill(top: int) -> None:
        turned[top : top + 32] = take_rows(stored, down[top : top + 32, None] + across)

    thread_map(fill, range(0, len(down), 32), jobs)
    dpi = picture.dpi and (picture.dpi[swaps], picture.dpi[not swaps])
    return replace(picture, pixels=turned, dpi=dpi)
