"""Recompressing a file without changing a value, and which files get no more than that."""

import imagecodecs
import numpy as np

from imgcluster.load import ImageFile, Reading, load
from imgcluster.options.table import Options
from imgcluster.types import Picture, full_alpha
from imgcluster.write.lossless import exact_palette, is_hopeless, recompressed_png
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
    found = None if picture.animation else exact_palette(picture.pixels[:], _LABEL_LEVELS)
    if found and not np.ptp(found[1][:, :3], axis=1).any():
        return "a picture of few greys"
    return None


def recompressed(
    data: bytes, picture: Picture, options: Options, is_protected: bool, limit: float
) -> tuple[bytes, bool] | None:
    """Return a file with the same picture and no metadata, and whether it has the stored samples.

    None if the format offers no way, or if the result would clearly be over ``limit`` bytes.
    """
    name, format, jobs = picture.name, picture.format or "", options.jobs
    is_as_stored = picture.clipped_share is None and picture.pixels.dtype == np.uint8
    result = None
    if picture.animation:
        if not is_as_stored or not (found := exact_palette(picture.pixels[:], _MOST_FRAME_COLORS)):
            return None
        indices = found[0].reshape(len(picture.frames()), -1, picture.size[1])
        arguments = indices, found[1], picture.dpi, picture.animation, jobs
        return encode_picture(name, format, *arguments, is_thorough=True), False
    if not is_protected and is_as_stored and is_hopeless(picture.pixels[:], limit):
        return None
    keeps_hidden = is_protected or options.quality == 100 or not picture.has_alpha
    if format == "png":
        is_patient = is_protected or options.searches_k
        result = recompressed_png(data, is_protected, jobs, limit, keeps_hidden, is_patient)
    elif format == "gif" and is_as_stored and picture.color_table is not None:
        assert picture.indices is not None
        if picture.indices.max() < len(picture.color_table):
            result = encode_picture(name, format, picture.indices, picture.color_table)
    elif format == "webp" and not (is_protected and picture.has_alpha):
        from imgcluster.write.webp import compressed_webp

        samples = imagecodecs.webp_decode(data)
        if not keeps_hidden:
            samples[samples[..., -1] == 0] = 0
        result = compressed_webp(samples, is_thorough=True)
    elif format == "tiff":
        from imgcluster.write.tiff_copy import recompressed_tiff

        result = recompressed_tiff(data, jobs, keeps_hidden)
    return (result, True) if result else None


def reads_alike(data: bytes, picture: Picture, reading: Reading) -> bool:
    """Say whether a file gives the same values, with the same meaning, as the picture's own."""
    again = load(ImageFile(picture.name, data), reading)
    meanings = [
        repr((each.has_alpha, each.value_range, each.nodata, each.calibration, each.stack))
        for each in (again, picture)
    ]
    if meanings[0] != meanings[1] or again.pixels.shape != picture.pixels.shape:
        return False
    new, old = again.pixels[:], picture.pixels[:]
    if picture.has_alpha:  # Colour under alpha 0 may have been erased.
        is_shown = (new[..., -1] != 0) | (old[..., -1] != 0)
        new, old = new[is_shown], old[is_shown]
    return np.array_equal(new, old, equal_nan=old.dtype.kind == "f")
