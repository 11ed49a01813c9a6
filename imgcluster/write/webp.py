"""Lossless WebP. libwebp compresses each frame; its own framing would drop repeated frames."""

import struct
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.parallel import thread_map
from imgcluster.types import Animation, Rows
from imgcluster.write.frames import overlay, patch_at, whole_delays, with_transparent_entry

_HAS_ALPHA, _HAS_EXIF, _IS_ANIMATED = 0x10, 0x08, 0x02
_CAREFUL_PIXELS = 8_000_000  # libwebp's method 1 saves a tenth over 0, at three times the time.
_BLEND, _OVERWRITE = b"\x00", b"\x02"


def _chunk(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def _triples(*values: int) -> bytes:
    return b"".join(value.to_bytes(3, "little") for value in values)


def _resolution(dpi: tuple[float, float]) -> bytes:
    from PIL import Image

    exif = Image.Exif()
    exif.update({0x011A: dpi[0], 0x011B: dpi[1], 0x0128: 2})
    return exif.tobytes().removeprefix(b"Exif\0\0")


def compressed_webp(pixels: NDArray[np.uint8], is_thorough: bool) -> bytes:
    """Return a whole lossless file of (h, w, 3 or 4) pixels."""
    effort, method = (75, 4) if is_thorough else (25, 1)
    if pixels.shape[0] * pixels.shape[1] > _CAREFUL_PIXELS:
        method = min(method - 1, 1)
    return bytes(imagecodecs.webp_encode(pixels, effort, lossless=True, method=method))


def encode_webp(
    indices: Rows,
    colors: NDArray[np.uint8],
    dpi: tuple[float, float] | None,
    animation: Animation | None,
    jobs: int | None,
    is_thorough: bool = False,
) -> bytes:
    keyed_colors, transparent = with_transparent_entry(colors)

    def compressed(part: NDArray[Any]) -> bytes:
        return compressed_webp(take_rows(keyed_colors, part), is_thorough)[12:]

    def frame(timed: tuple[int, int]) -> bytes:
        number, delay = timed
        part = patch_at(indices, number, 2)
        height, width = part.values.shape
        trials = [_OVERWRITE + compressed(part.values)]
        if (changes := overlay(part, keyed_colors, transparent)) is not None:
            trials.append(_BLEND + compressed(changes))
        place = _triples(part.left // 2, part.top // 2, width - 1, height - 1, delay)
        return _chunk(b"ANMF", place + min(trials, key=len))

    if animation:
        timed = list(enumerate(whole_delays(animation.durations, 1)))
        chunks = [_chunk(b"ANIM", struct.pack("<IH", 0, min(animation.plays, 65535)))]
        chunks += thread_map(frame, timed, jobs)
    else:
        chunks = [compressed(indices[:])]
    if dpi:
        chunks.append(_chunk(b"EXIF", _resolution(dpi)))
    if dpi or animation:
        flags = _HAS_ALPHA * (colors.shape[1] == 4) | _HAS_EXIF * bool(dpi)
        head = struct.pack("<I", flags | _IS_ANIMATED * bool(animation))
        chunks.insert(
            0, _chunk(b"VP8X", head + _triples(indices.shape[-1] - 1, indices.shape[-2] - 1))
        )
    return _chunk(b"RIFF", b"".join([b"WEBP", *chunks]))
