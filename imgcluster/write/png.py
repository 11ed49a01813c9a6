"""PNG and APNG. Rows go unfiltered, as filters only hurt a picture of few colours."""

import io
import struct
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.containers import INCHES_PER_METER, PNG_SIGNATURE, png_chunk
from imgcluster.kernels import scanlines
from imgcluster.parallel import thread_map
from imgcluster.rasters import mapped
from imgcluster.types import Animation, Rows
from imgcluster.write.compress import FASTEST, compressed_rows
from imgcluster.write.frames import Patch, overlay, patch_at, with_transparent_entry

_GREY, _RGB, INDEXED, _RGBA = 0, 2, 3, 6
_OVERWRITE, _BLEND = 0, 1
# libdeflate's levels by bit depth, from benchmarks/peers.py: the lowest that undercut pngquant.
_LEVELS = {1: 7, 2: 7, 4: 7, 8: 6, 16: 6}
_TRUE_COLOR_LEVEL = 5


def palette_chunks(colors: NDArray[np.uint8]) -> Iterator[bytes]:
    yield png_chunk(b"PLTE", colors[:, :3].tobytes())
    if alphas := colors[:, 3:].tobytes().rstrip(b"\xff"):
        yield png_chunk(b"tRNS", alphas)


def _unfiltered_lines(samples: NDArray[Any], depth: int) -> NDArray[np.uint8]:
    if depth == 16:
        samples = samples.astype(">u2", order="C").view(np.uint8)
    rows, bits = np.ascontiguousarray(samples, np.uint8).reshape(len(samples), -1), min(depth, 8)
    lines = np.zeros((len(rows), 1 + -(-rows.shape[1] * bits // 8)), np.uint8)
    scanlines.pack(rows, bits, lines)
    return lines


def scanline_bytes(samples: Rows, depth: int) -> Rows:
    """Return the rows of (h, w, ...) samples as PNG stores them, without their filter bytes."""
    if depth == 8:
        return mapped(
            samples, lambda some: np.ascontiguousarray(some, np.uint8).reshape(len(some), -1)
        )
    return mapped(samples, lambda some: _unfiltered_lines(some, depth)[:, 1:])


class _Layout:
    """How values become scanlines."""

    def __init__(self, colors: NDArray[np.uint8] | None, is_thorough: bool = False) -> None:
        self._colors, self._is_thorough = colors, is_thorough
        self.chunks: list[bytes] = []
        if colors is None:
            self.depth, self.color_type, self._samples = 16, _GREY, 1
        elif len(colors) > 256:
            self.depth, self._samples = 8, colors.shape[1]
            self.color_type = _RGB if self._samples == 3 else _RGBA
        else:
            self.depth = next(depth for depth in (1, 2, 4, 8) if len(colors) <= 1 << depth)
            self.color_type, self._samples = INDEXED, 1
            self.chunks += palette_chunks(colors)

    def _stored(self, values: NDArray[Any]) -> NDArray[Any]:
        if self._colors is None or self.color_type == INDEXED:
            return values
        return take_rows(self._colors, values)

    def compressed(self, values: Rows) -> bytes:
        return b"".join(self.pieces(values, 1))

    def pieces(self, values: Rows, jobs: int | None) -> Iterator[bytes]:
        if self._is_thorough:
            from imgcluster.write import filtering

            rows = scanline_bytes(mapped(values, self._stored), self.depth)
            filters = filtering.filters_for(self.color_type == INDEXED)
            trial = filtering.best_filter(rows, self._samples, filters)
            return filtering.compress_thoroughly(rows, self._samples, trial, jobs)

        def lines(rows: slice) -> NDArray[np.uint8]:
            return _unfiltered_lines(self._stored(values[rows]), self.depth)

        row_bytes = 1 + -(-values.shape[1] * self._samples * self.depth // 8)
        level = _LEVELS[self.depth] if self._samples == 1 else _TRUE_COLOR_LEVEL
        return compressed_rows(lines, values.shape[0], row_bytes, level, jobs)


def encode_png(
    values: Rows,
    colors: NDArray[np.uint8] | None,
    dpi: tuple[float, float] | None = None,
    animation: Animation | None = None,
    jobs: int | None = None,
    is_thorough: bool = False,
) -> bytes:
    """Encode (h, w) or (frames, h, w) indices into ``colors``; without colours, 16-bit grey."""
    height, width = values.shape[-2:]
    if animation:
        assert colors is not None
        layout, frames = _compressed_frames(values, colors, is_thorough, jobs)
    else:
        layout = _Layout(colors, is_thorough)
    head = png_head(width, height, layout.depth, layout.color_type, dpi, layout.chunks)
    if animation:
        return b"".join([head, *_animation_chunks(frames, animation), png_chunk(b"IEND")])
    return still_png(head, layout.pieces(values, jobs))


def encode_photo(
    pixels: NDArray[np.uint8], dpi: tuple[float, float] | None, jobs: int | None
) -> bytes:
    """Encode (h, w, 3 or 4) continuous tones quickly, each byte less the one to its left."""
    height, width, channels = pixels.shape

    def lines(rows: slice) -> NDArray[np.uint8]:
        plain = pixels[rows].reshape(-1, channels * width)
        out = np.ones((len(plain), 1 + channels * width), np.uint8)
        out[:, 1:] = plain
        out[:, 1 + channels :] -= plain[:, :-channels]
        return out

    head = png_head(width, height, 8, _RGB if channels == 3 else _RGBA, dpi, [])
    return still_png(head, compressed_rows(lines, height, 1 + channels * width, FASTEST, jobs))


def png_head(
    width: int,
    height: int,
    depth: int,
    color_type: int,
    dpi: tuple[float, float] | None,
    chunks: Iterable[bytes],
) -> bytes:
    """Return all that comes before the pixels."""
    head = [png_chunk(b"IHDR", struct.pack(">II5B", width, height, depth, color_type, 0, 0, 0))]
    if dpi:
        dots = (min(round(value * INCHES_PER_METER), 2**31 - 1) for value in dpi)
        head.append(png_chunk(b"pHYs", struct.pack(">IIB", *dots, 1)))
    return b"".join([PNG_SIGNATURE, *head, *chunks])


def still_png(head: bytes, pieces: Iterable[bytes]) -> bytes:
    """Return a whole file. The compressed ``pieces`` go in as they come, so it is held once."""
    stream, checksum = io.BytesIO(), zlib.crc32(b"IDAT")
    start = stream.write(head + bytes(4) + b"IDAT")
    for piece in pieces:
        stream.write(piece)
        checksum = zlib.crc32(piece, checksum)
    length = stream.tell() - start
    stream.write(checksum.to_bytes(4) + png_chunk(b"IEND"))
    stream.seek(len(head))
    stream.write(length.to_bytes(4))
    return stream.getvalue()


class _Frame(NamedTuple):
    place: tuple[int, ...]  # width, height, left and top
    blend: int
    data: bytes


def _frame(part: Patch, blend: int, data: bytes) -> _Frame:
    return _Frame((*part.values.shape[::-1], part.left, part.top), blend, data)


def _compressed_frames(
    frames: Rows, colors: NDArray[np.uint8], is_thorough: bool, jobs: int | None
) -> tuple[_Layout, list[_Frame]]:
    """Compress the patches, with their unchanged pixels transparent where that is smaller."""
    numbers = range(frames.shape[0])
    keyed_colors, transparent = with_transparent_entry(colors)
    fast = _Layout(keyed_colors)

    def smaller(number: int) -> _Frame:
        part = patch_at(frames, number)
        trials = [_frame(part, _OVERWRITE, fast.compressed(part.values))]
        if (changes := overlay(part, keyed_colors, transparent)) is not None:
            trials.append(_frame(part, _BLEND, fast.compressed(changes)))
        return min(trials, key=lambda trial: len(trial.data))

    def drawn(layout: _Layout, number: int, blend: int = _OVERWRITE) -> _Frame:
        part = patch_at(frames, number)
        values = overlay(part, keyed_colors, transparent) if blend == _BLEND else part.values
        assert values is not None
        return _frame(part, blend, layout.compressed(values))

    def size(found: list[_Frame]) -> int:
        return sum(len(frame.data) for frame in found)

    def overwriting() -> tuple[_Layout, list[_Frame]]:
        plain = _Layout(colors, is_thorough)
        return plain, thread_map(partial(drawn, plain), numbers, jobs)

    found = thread_map(smaller, numbers, jobs)
    blends = [frame.blend for frame in found]
    if _BLEND not in blends:
        return overwriting()
    keyed = _Layout(keyed_colors, is_thorough)
    if is_thorough:
        found = thread_map(lambda number: drawn(keyed, number, blends[number]), numbers, jobs)
    same = _Layout(colors)
    if (same.depth, same.color_type) == (keyed.depth, keyed.color_type):
        return keyed, found
    # The transparent entry made each pixel take more bits, which may cost more than it saves.
    return min(overwriting(), (keyed, found), key=lambda trial: size(trial[1]))


def _animation_chunks(frames: list[_Frame], animation: Animation) -> Iterator[bytes]:
    from fractions import Fraction

    yield png_chunk(b"acTL", struct.pack(">II", len(frames), animation.plays))
    sequence = count()
    for (place, blend, data), duration in zip(frames, animation.durations, strict=True):
        seconds = min(duration / 1000, 65535)
        delay = Fraction(seconds).limit_denominator(int(65535 / max(seconds, 1)))
        number = next(sequence)
        # The zero leaves the frame in place.
        control = struct.pack(">5I2H2B", number, *place, *delay.as_integer_ratio(), 0, blend)
        yield png_chunk(b"fcTL", control)
        if number:
            yield png_chunk(b"fdAT", next(sequence).to_bytes(4) + data)
        else:
            yield png_chunk(b"IDAT", data)
