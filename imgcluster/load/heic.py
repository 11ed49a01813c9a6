"""HEIC, through the optional pillow-heif, which turns the picture upright itself."""

import numpy as np

from imgcluster.errors import import_extra
from imgcluster.load.color_spaces import from_codes
from imgcluster.load.decoded import Decoded, LastChannel, Reading
from imgcluster.load.exif import read_exif
from imgcluster.load.formats import ImageFile
from imgcluster.load.refusals import stack_error


def decode(file: ImageFile, reading: Reading) -> Decoded:
    pillow_heif = import_extra("pillow_heif", "heic", f"{file.name}: reading HEIC")
    container = pillow_heif.open_heif(file.read(), convert_hdr_to_8bit=False)
    if len(container) > 1:
        raise stack_error(len(container), "pictures")
    reading.check_size(*container.size)
    codes = container.info.get("nclx_profile")
    profile = container.info.get("icc_profile")
    return Decoded(
        np.atleast_3d(np.array(container)),
        last_channel=LastChannel.ALPHA if container.has_alpha else LastChannel.BAND,
        is_premultiplied=container.premultiplied_alpha,
        profile=profile,
        dpi=read_exif(container.info.get("exif")).dpi,
        color_space=from_codes(codes["color_primaries"], codes["transfer_characteristics"])
        if codes and not profile
        else None,
    )
