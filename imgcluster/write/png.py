"""PNG and APNG. Rows go unfiltered, as filters only hurt a picture of few colours."""

import struct
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.containers import INCHES_PER_METER, PNG_SIGNATURE, png_chunk
from imgcluster.kernels import scanlines
from imgcluster.types import Animation
from imgcluster.write.compress import compress_rows
from imgcluster.write.frames import changed_parts

_GREY, _RGB, _INDEXED, _RGBA = 0, 2, 3, 6
# libdeflate's levels by bit depth, from benchmarks/peers.py: the lowest that undercut pngquant.
_LEVELS = {1: 7, 2: 7, 4: 7, 8: 6, 16: 6}
_TRUE_COLOR_LEVEL = 5


class _Layout:
    """How values become scanlines."""

    def __init__(self, colors: NDArray[np.uint8] | None, jobs: int | None) -> None:
        self._colors, self._jobs = colors, jobs
        self.chunks = []
        if colors is None:
            self.depth, self.color_type, self._samples = 16, _GREY, 1
        elif len(colors) > 256:
            self.depth, self._samples = 8, colors.shape[1]
            self.color_type = _RGB if self._samples == 3 else _RGBA
        else:
            self.depth = next(depth for depth in (1, 2, 4, 8) if len(colors) <= 1 << depth)
            self.color_type, self._samples = _INDEXED, 1
            self.chunks.append(png_chunk(b"PLTE", colors[:, :3].tobytes()))
            if alphas := colors[:, 3:].tobytes().rstrip(b"\xff"):
                self.chunks.append(png_chunk(b"tRNS", alphas))

    def compressed(self, values: NDArray[Any]) -> bytes:
        row_bytes = 1 + -(-values.shape[1] * self._samples * self.depth // 8)

        def lines(rows: slice) -> NDArray[np.uint8]:
            part = values[rows]
            if self._colors is None:
                part = part.astype(">u2").view(np.uint8)
            elif self.color_type != _INDEXED:
                part = take_rows(self._colors, part).reshape(len(part), -1)
            out = np.zeros((len(part), row_bytes), np.uint8)
            scanlines.pack(np.ascontiguousarray(part, np.uint8), min(self.depth, 8), out)
            return out

        level = _LEVELS[self.depth] if self._samples == 1 else _TRUE_COLOR_LEVEL
        return compress_rows(lines, len(values), row_bytes, level, self._jobs)


def encode_png(
    values: NDArray[Any],
    colors: NDArray[np.uint8] | None,
    dpi: tuple[float, float] | None = None,
    animation: Animation | None = None,
    jobs: int | None = None,
) -> bytes:
    """Encode (h, w) or (frames, h, w) indices into ``colors``; without colours, 16-bit grey."""
    layout = _Layout(colors, jobs)
    height, width = values.shape[-2:]
    if animation:
        data = list(_animation_chunks(values, animation, layout))
    else:
        data = [png_chunk(b"IDAT", layout.compressed(values))]
    return _file(width, height, layout.depth, layout.color_type, dpi, layout.chunks + data)


def encode_photo(
    pixels: NDArray[np.uint8], dpi: tuple[float, float] | None, jobs: int | None
) -> bytes:
    """Encode (h, w, 3) continuous tones quickly, each byte less the one to its left."""
    height, width, _ = pixels.shape

    def lines(rows: slice) -> NDArray[np.uint8]:
        plain = pixels[rows].reshape(-1, 3 * width)
        out = np.ones((len(plain), 1 + 3 * width), np.uint8)
        out[:, 1:] = plain
        out[:, 4:] -= plain[:, :-3]
        return out

    data = png_chunk(b"IDAT", compress_rows(lines, height, 1 + 3 * width, 1, jobs))
    return _file(width, height, 8, _RGB, dpi, [data])


def _file(
    width: int,
    height: int,
    depth: int,
    color_type: int,
    dpi: tuple[float, float] | None,
    chunks: list[bytes],
) -> bytes:
    head = [png_chunk(b"IHDR", struct.pack(">II5B", width, height, depth, color_type, 0, 0, 0))]
    if dpi:
        dots = (min(round(value * INCHES_PER_METER), 2**31 - 1) for value in dpi)
        head.append(png_chunk(b"pHYs", struct.pack(">IIB", *dots, 1)))
    return b"".join([PNG_SIGNATURE, *head, *chunks, png_chunk(b"IEND")])


def _animation_chunks(
    frames: NDArray[Any], animation: Animation, layout: _Layout
) -> Iterator[bytes]:
    from fractions import Fraction

    yield png_chunk(b"acTL", struct.pack(">II", len(frames), animation.plays))
    sequence = count()
    for (left, top, part), duration in zip(changed_parts(frames), animation.durations, strict=True):
        seconds = min(duration / 1000, 65535)
        delay = Fraction(seconds).limit_denominator(int(65535 / max(seconds, 1)))
        number, place = next(sequence), (part.shape[1], part.shape[0], left, top)
        # The two zeros: leave the frame in place, and overwrite what is under it.
        control = struct.pack(">5I2H2B", number, *place, *delay.as_integer_ratio(), 0, 0)
        yield png_chunk(b"fcTL", control)
        if number:
            yield png_chunk(b"fdAT", next(sequence).to_bytes(4) + layout.compressed(part))
        else:
            yield png_chunk(b"IDAT", layout.compressed(part))
