"""Lossless WebP. libwebp compresses each frame; its own framing would drop repeated frames."""

import struct
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.parallel import thread_map
from imgcluster.types import Animation
from imgcluster.write.frames import changed_parts, whole_delays

_HAS_ALPHA, _HAS_EXIF, _IS_ANIMATED = 0x10, 0x08, 0x02
_CAREFUL_PIXELS = 8_000_000  # libwebp's method 1 saves a tenth over 0, at three times the time.
_OVERWRITE = b"\x02"


def _chunk(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def _triples(*values: int) -> bytes:
    return b"".join(value.to_bytes(3, "little") for value in values)


def _resolution(dpi: tuple[float, float]) -> bytes:
    from PIL import Image

    exif = Image.Exif()
    exif.update({0x011A: dpi[0], 0x011B: dpi[1], 0x0128: 2})
    return exif.tobytes().removeprefix(b"Exif\0\0")


def encode_webp(
    indices: NDArray[Any],
    colors: NDArray[np.uint8],
    dpi: tuple[float, float] | None,
    animation: Animation | None,
    jobs: int | None,
) -> bytes:
    def compressed(part: NDArray[Any]) -> bytes:
        method = int(part.size <= _CAREFUL_PIXELS)
        whole = imagecodecs.webp_encode(take_rows(colors, part), 25, lossless=True, method=method)
        return bytes(whole[12:])

    def frame(timed: tuple[tuple[int, int, NDArray[Any]], int]) -> bytes:
        (left, top, part), delay = timed
        place = _triples(left // 2, top // 2, part.shape[1] - 1, part.shape[0] - 1)
        return _chunk(b"ANMF", place + _triples(delay) + _OVERWRITE + compressed(part))

    if animation:
        delays = whole_delays(animation.durations, tick=1)
        timed = list(zip(changed_parts(indices, align=2), delays, strict=True))
        chunks = [_chunk(b"ANIM", struct.pack("<IH", 0, min(animation.plays, 65535)))]
        chunks += thread_map(frame, timed, jobs)
    else:
        chunks = [compressed(indices)]
    if dpi:
        chunks.append(_chunk(b"EXIF", _resolution(dpi)))
    if dpi or animation:
        flags = _HAS_ALPHA * (colors.shape[1] == 4) | _HAS_EXIF * bool(dpi)
        head = struct.pack("<I", flags | _IS_ANIMATED * bool(animation))
        chunks.insert(
            0, _chunk(b"VP8X", head + _triples(indices.shape[-1] - 1, indices.shape[-2] - 1))
        )
    return _chunk(b"RIFF", b"".join([b"WEBP", *chunks]))
