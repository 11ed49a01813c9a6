"""Applying ``--pixel-size``."""

from dataclasses import replace

from imgcluster.calibration import Calibration, converted
from imgcluster.load.refusals import UnsupportedError
from imgcluster.types import Picture


def with_pixel_size(picture: Picture, given: Calibration) -> Picture:
    """Override the file's calibration. A map keeps its place.

    Unless it is given, a volume keeps its own slice spacing; without one, square pixels are cubes.
    """
    own, spacing = picture.calibration or Calibration(), given.slice_spacing
    is_volume = picture.stack is not None and picture.stack.slices > 1
    if spacing and not is_volume:
        raise UnsupportedError("is not a volume; leave the slice spacing out of --pixel-size")
    if is_volume and not spacing and given.pixel_size:
        width, height = given.pixel_size
        if own.slice_spacing:
            spacing = converted(own.slice_spacing, own.unit, given.unit)
        elif width == height:
            spacing = width
    calibration = given._replace(slice_spacing=spacing, georeference=own.georeference)
    return replace(picture, calibration=calibration)
