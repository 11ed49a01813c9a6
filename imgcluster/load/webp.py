"""WebP. A still is decoded without Pillow, which refuses one of over 179 MP."""

import io
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.load.decoded import Decoded, LastChannel, Reading
from imgcluster.load.exif import read_exif
from imgcluster.load.formats import ImageFile
from imgcluster.types import Animation

_SIDE_BITS = (1 << 14) - 1


def decode(file: ImageFile, reading: Reading) -> Decoded:
    data = file.read()
    chunks = _chunks(data)
    first = {kind: bodies[0] for kind, bodies in chunks.items()}
    durations = tuple(float(_number(frame[12:15])) for frame in chunks.get(b"ANMF", ()))
    reading.check_size(*_size(first), len(durations))
    if durations:
        pixels = _frames(data, len(durations))
    else:
        import imagecodecs

        pixels = imagecodecs.webp_decode(data)
    exif = read_exif(bytes(first.get(b"EXIF", b"")), bytes(first.get(b"XMP ", b"")))
    is_animated = len(durations) > 1
    return Decoded(
        pixels,
        LastChannel.by_count(pixels.shape[2]),
        profile=bytes(first.get(b"ICCP", b"")) or None,
        orientation=exif.orientation,
        dpi=exif.dpi,
        animation=Animation(durations, _number(first[b"ANIM"][4:6])) if is_animated else None,
    )


def _number(field: bytes | memoryview) -> int:
    return int.from_bytes(field, "little")


def _chunks(data: bytes) -> dict[bytes, list[memoryview]]:
    start, end = 12, 8 + _number(data[4:8])
    if end > len(data):
        raise EOFError("its end is missing")
    chunks: dict[bytes, list[memoryview]] = {}
    while start + 8 <= end:
        kind, size = struct.unpack_from("<4sI", data, start)
        chunks.setdefault(kind, []).append(memoryview(data)[start + 8 : start + 8 + size])
        start += 8 + size + size % 2
    return chunks


def _size(chunks: dict[bytes, memoryview]) -> tuple[int, int]:
    """Return the width and height, from the extended, lossless or lossy header."""
    if header := chunks.get(b"VP8X"):
        return _number(header[4:7]) + 1, _number(header[7:10]) + 1
    if header := chunks.get(b"VP8L"):
        sides = _number(header[1:5])
        return (sides & _SIDE_BITS) + 1, (sides >> 14 & _SIDE_BITS) + 1
    header = chunks[b"VP8 "]
    return _number(header[6:8]) & _SIDE_BITS, _number(header[8:10]) & _SIDE_BITS


def _frames(data: bytes, count: int) -> NDArray[Any]:
    """Return the frames as libwebp composes them, stacked."""
    from PIL.WebPImagePlugin import WebPImageFile

    image = WebPImageFile(io.BytesIO(data))
    pixels = np.empty((count, image.height, image.width, len(image.getbands())), np.uint8)
    for number in range(count):
        image.seek(number)
        pixels[number] = np.asarray(image)
    return pixels.reshape(count * image.height, image.width, -1)
