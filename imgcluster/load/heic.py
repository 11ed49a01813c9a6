"""HEIC, through the optional pillow-heif, which turns the picture upright itself."""

import numpy as np

from imgcluster.containers.boxes import check_whole
from imgcluster.errors import import_extra
from imgcluster.load.color_spaces import from_codes
from imgcluster.load.decoded import Decoded, LastChannel, Reading
from imgcluster.load.exif import read_exif
from imgcluster.load.formats import ImageFile
from imgcluster.load.refusals import UnsupportedError, stack_error

_SEQUENCE_BRANDS = (b"msf1", b"hevc", b"hevx")


def decode(file: ImageFile, reading: Reading) -> Decoded:
    pillow_heif = import_extra("pillow_heif", "heic", f"{file.name}: reading HEIC")
    data = file.read()
    check_whole(data)
    if data[8:12] in _SEQUENCE_BRANDS:  # pillow-heif would read only its cover.
        raise UnsupportedError("is a HEIC animation, which is not read; export it as AVIF or APNG")
    container = pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    if len(container) > 1:
        raise stack_error(len(container), "pictures")
    reading.check_size(*container.size)
    info = container.info
    profile, codes, color_space = info.get("icc_profile"), info.get("nclx_profile"), None
    if codes and not profile:
        color_space = from_codes(codes["color_primaries"], codes["transfer_characteristics"])
    try:
        pixels = np.atleast_3d(np.array(container))
    except RuntimeError as error:  # pillow-heif raises this for a codec or feature that it lacks.
        raise NotImplementedError(str(error)) from error
    return Decoded(
        pixels,
        LastChannel.by_count(pixels.shape[2]),
        white=(1 << info["bit_depth"]) - 1 if 8 < info["bit_depth"] < 16 else None,
        is_premultiplied=container.premultiplied_alpha,
        profile=profile,
        color_space=color_space,
        dpi=read_exif(info.get("exif")).dpi,
    )
