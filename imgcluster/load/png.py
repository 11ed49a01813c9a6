"""PNG. Pillow would cut 16 bits to 8 and misread colour keys, so it only decodes animations."""

import io
import struct
import zlib
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.containers import INCHES_PER_METER, png_chunks
from imgcluster.kernels import scanlines
from imgcluster.load.decoded import Decoded, Reading, real_dpi
from imgcluster.load.formats import ImageFile

_PLAIN_CHANNELS = {0: 1, 2: 3, 6: 4}  # by colour type
_MAX_PROFILE_BYTES = 1 << 25


def decode(file: ImageFile, reading: Reading) -> Decoded:
    data = file.read()
    chunks: dict[bytes, bytes] = {}
    compressed = io.BytesIO()
    for kind, body in png_chunks(data):
        if kind == b"IDAT":
            compressed.write(body)
        elif kind != b"fdAT":
            chunks.setdefault(kind, bytes(body))
        body.release()
    width, height, depth, color_type, _, _, is_interlaced = struct.unpack(">II5B", chunks[b"IHDR"])
    reading.check_size(width, height)
    codes = (chunks[b"cICP"][0], chunks[b"cICP"][1]) if b"cICP" in chunks else None
    if b"acTL" in chunks:
        from imgcluster.load import pillow

        return replace(pillow.decode(file, reading), color_codes=codes)
    if depth == 8 and color_type in _PLAIN_CHANNELS and not is_interlaced and b"tRNS" not in chunks:
        del data  # Held beside the pixels, it would add a third to the peak.
        pixels = _inflate(compressed.getbuffer(), height, width, _PLAIN_CHANNELS[color_type])
    else:
        import logging

        # libpng's remarks on harmless chunks would otherwise reach standard error.
        logger = logging.getLogger("imagecodecs")
        logger.handlers = logger.handlers or [logging.NullHandler()]
        pixels = np.atleast_3d(imagecodecs.png_decode(data))
    return Decoded(
        pixels,
        has_alpha=pixels.shape[2] in (2, 4),
        profile=_profile(chunks[b"iCCP"]) if b"iCCP" in chunks else None,
        color_codes=codes,
        orientation=_orientation(chunks[b"eXIf"]) if b"eXIf" in chunks else 1,
        dpi=_dpi(chunks[b"pHYs"]) if b"pHYs" in chunks else None,
    )


def _inflate(compressed: Any, height: int, width: int, channels: int) -> NDArray[Any]:
    """Decode the layout of nearly all photos through libdeflate: a third of libpng's time."""
    length = width * channels
    data = np.zeros(length + height * (length + 1), np.uint8)
    lines = data[length:]
    if len(imagecodecs.deflate_decode(compressed, out=lines.data)) < len(lines):
        raise ValueError("rows are missing")
    if lines[:: length + 1].max() > 4:
        raise ValueError("unknown row filter")
    scanlines.unfilter(data, length, channels)
    return lines[: height * length].reshape(height, width, channels)


def _profile(body: bytes) -> bytes:
    return zlib.decompressobj().decompress(body.partition(b"\0")[2][1:], _MAX_PROFILE_BYTES)


def _orientation(body: bytes) -> int:
    from imgcluster.load.pillow import exif_orientation

    return exif_orientation(body)


def _dpi(body: bytes) -> tuple[float, float] | None:
    across, down, is_metric = struct.unpack(">IIB", body)
    return real_dpi((across, down), 1 / INCHES_PER_METER) if is_metric else None
