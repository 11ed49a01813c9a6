"""PNG, without Pillow, which would cut 16 bits to 8 and misread colour keys."""

import io
import struct
import zlib
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.containers import INCHES_PER_METER, PNG_SIGNATURE, png_chunk, png_chunks
from imgcluster.kernels import scanlines
from imgcluster.load.color_spaces import from_codes
from imgcluster.load.decoded import Decoded, LastChannel, Reading, real_dpi, silence_logger
from imgcluster.load.formats import ImageFile
from imgcluster.load.indexed import color_table

_PLAIN_CHANNELS = {0: 1, 2: 3, 6: 4}  # by colour type
_INDEXED = 3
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
    animation = table = None
    if b"acTL" in chunks:
        from imgcluster.load.apng import play

        reading.check_size(width, height, int.from_bytes(chunks[b"acTL"][:4]))
        pixels, animation = play(data, chunks, _through_libpng)
    elif color_type == _INDEXED:
        table = color_table(chunks[b"PLTE"], chunks.get(b"tRNS", b""))
        pixels = _indices(chunks[b"IHDR"], compressed.getbuffer())
    elif (
        depth == 8 and color_type in _PLAIN_CHANNELS and not is_interlaced and b"tRNS" not in chunks
    ):
        del data  # Held beside the pixels, it would add a third to the peak.
        pixels = _inflate(compressed.getbuffer(), height, width, _PLAIN_CHANNELS[color_type])
    else:
        pixels = _through_libpng(data)
    return Decoded(
        pixels,
        last_channel=LastChannel.by_count(pixels.shape[2]),
        color_table=table,
        profile=_profile(chunks[b"iCCP"]) if b"iCCP" in chunks else None,
        color_space=from_codes(*codes) if codes else None,
        animation=animation if animation and len(animation.durations) > 1 else None,
        orientation=_orientation(chunks[b"eXIf"]) if b"eXIf" in chunks else 1,
        dpi=_dpi(chunks[b"pHYs"]) if len(chunks.get(b"pHYs", b"")) == 9 else None,
    )


def _through_libpng(data: bytes) -> NDArray[Any]:
    silence_logger("imagecodecs")
    return np.atleast_3d(imagecodecs.png_decode(data))


def _indices(header: bytes, compressed: Any) -> NDArray[Any]:
    """Return the (h, w, 1) stored indices of an indexed PNG."""
    width, height, depth, _, _, _, is_interlaced = struct.unpack(">II5B", header)
    if is_interlaced:  # libpng always applies a colour table, so call the indices grey levels.
        as_grey = png_chunk(b"IHDR", header[:9] + b"\0" + header[10:])
        parts = [PNG_SIGNATURE, as_grey, png_chunk(b"IDAT", compressed), png_chunk(b"IEND")]
        return np.asarray(_through_libpng(b"".join(parts)) >> (8 - depth))
    packed = _inflate(compressed, height, -(-width * depth // 8), 1)
    if depth == 8:
        return packed
    shifts = np.arange(8 - depth, -1, -depth, dtype=np.uint8)
    unpacked = np.arange(256, dtype=np.uint8)[:, None] >> shifts & ((1 << depth) - 1)
    return take_rows(unpacked, packed).reshape(height, -1, 1)[:, :width]


def _inflate(compressed: Any, height: int, width: int, channels: int) -> NDArray[Any]:
    """Decode the layout of nearly all photos through libdeflate: a third of libpng's time."""
    length = width * channels
    size = length + height * (length + 1)
    room = np.zeros(size + (1 << 16), np.uint8)  # Some encoders leave surplus data at the end.
    data, lines = room[:size], room[length:size]
    if len(imagecodecs.deflate_decode(compressed, out=room[length:].data)) < len(lines):
        raise ValueError("rows are missing")
    if lines[:: length + 1].max() > 4:
        raise ValueError("unknown row filter")
    scanlines.unfilter(data, length, channels)
    return lines[: height * length].reshape(height, width, channels)


def _profile(body: bytes) -> bytes | None:
    try:
        return zlib.decompressobj().decompress(body.partition(b"\0")[2][1:], _MAX_PROFILE_BYTES)
    except zlib.error:
        return None


def _orientation(body: bytes) -> int:
    from imgcluster.load.exif import read_exif

    return read_exif(body).orientation


def _dpi(body: bytes) -> tuple[float, float] | None:
    across, down, is_metric = struct.unpack(">IIB", body)
    return real_dpi((across, down), 1 / INCHES_PER_METER) if is_metric else None
