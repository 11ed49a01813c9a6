"""Recompressing a file without changing a value, and which files get no more than that."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.options.table import Options
from imgcluster.rasters import row_chunks
from imgcluster.types import LazyRows, Picture, full_alpha
from imgcluster.write.lossless import erase_hidden, exact_palette, is_hopeless, recompressed_png
from imgcluster.write.pictures import encode_picture

MEASUREMENT = "measurement data"
_LABEL_LEVELS = 32
_VISIBLY_CLIPPED = 0.001  # of the pixels
_MOST_FRAME_COLORS = 1 << 16


def is_measurement(picture: Picture) -> bool:
    is_placed = picture.calibration or picture.stack or picture.nodata is not None
    return bool(picture.is_measurement or is_placed)


def protection(picture: Picture) -> str | None:
    """Return what kind of picture this is, if by default its values must not change."""
    dtype = picture.pixels.dtype
    if is_measurement(picture):
        return MEASUREMENT
    if picture.color_table is not None:
        return "an indexed picture"
    if (picture.clipped_share or 0) > _VISIBLY_CLIPPED:
        return "a wide-gamut picture"
    if dtype != np.uint8:
        # Deep grey is more often a height or a depth than a photo.
        is_photo = picture.bands == 3 and picture.value_range == (0, full_alpha(dtype))
        if dtype.kind == "f" and is_photo:
            is_photo = picture.pixels[:].min() >= 0 and picture.pixels[:].max() <= 1
        return None if is_photo else "a deep picture"
    found = None if picture.animation else exact_palette(picture.pixels, _LABEL_LEVELS)
    if found and not np.ptp(found[1][:, :3], axis=1).any():
        return "a picture of few greys"
    return None


def recompression(
    data: bytes, picture: Picture, options: Options, is_protected: bool, limit: float
) -> Callable[[], bytes | None] | None:
    """Return a way to make a file with the same picture and no metadata.

    None if the format offers no way, or if the result would clearly be over ``limit`` bytes.
    A still is made from its stored samples. It is decoded again, so the picture can be freed first.
    """
    name, format, jobs = picture.name, picture.format or "", options.jobs
    is_as_stored = picture.clipped_share is None and picture.pixels.dtype == np.uint8
    if picture.animation:
        if not is_as_stored or not (found := exact_palette(picture.pixels, _MOST_FRAME_COLORS)):
            return None
        (indices, colors), count = found, len(picture.frames())
        shape = count, picture.size[0] // count, picture.size[1]

        def read(frames: slice) -> NDArray[Any]:
            return indices[frames.start * shape[1] : frames.stop * shape[1]].reshape(-1, *shape[1:])

        arguments = LazyRows(shape, indices.dtype, read), colors, picture.dpi, picture.animation
        return partial(encode_picture, name, format, *arguments, jobs, is_thorough=True)
    if not is_protected and is_as_stored and is_hopeless(picture.pixels, limit):
        return None
    keeps_hidden = is_protected or options.quality == 100 or not picture.has_alpha
    if format == "png":
        is_patient = is_protected or options.searches_k
        return partial(recompressed_png, data, is_protected, jobs, limit, keeps_hidden, is_patient)
    if format == "gif" and is_as_stored and picture.color_table is not None:
        assert picture.indices is not None
        if picture.indices.max() < len(picture.color_table):
            return partial(encode_picture, name, format, picture.indices, picture.color_table)
    if format == "webp" and not (is_protected and picture.has_alpha):
        return partial(_recompressed_webp, data, keeps_hidden)
    if format == "tiff":
        from imgcluster.write.tiff_copy import recompressed_tiff

        return partial(recompressed_tiff, data, jobs, keeps_hidden)
    return None


def _recompressed_webp(data: bytes, keeps_hidden: bool) -> bytes:
    from imgcluster.write.webp import compressed_webp

    samples = imagecodecs.webp_decode(data)
    if not keeps_hidden:
        erase_hidden(samples)
    return compressed_webp(samples, is_thorough=True)


def fingerprint(picture: Picture) -> bytes:
    """Return a digest of a picture's values and their meaning, apart from colour under alpha 0."""
    pixels = picture.pixels
    meaning = picture.has_alpha, picture.value_range, picture.nodata, picture.calibration
    digest = hashlib.sha256(repr((meaning, picture.stack, pixels.shape, pixels.dtype)).encode())
    for rows in row_chunks(pixels):
        values = pixels[rows].copy()
        if picture.has_alpha:
            erase_hidden(values)
        digest.update(values.data)
    return digest.digest()
