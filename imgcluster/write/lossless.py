"""The smallest PNG of given values, and recompressing a PNG without changing them."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.color import LUMA, take_rows, with_alpha, without_needless_alpha
from imgcluster.containers import PNG_SIGNATURE, png_chunk, png_chunks
from imgcluster.errors import OutputError
from imgcluster.frozen import frozen
from imgcluster.kernels import rows as kernel
from imgcluster.rasters import every_chunk, mapped, row_chunks
from imgcluster.types import LazyRows, Rows, index_type
from imgcluster.write.compress import TooLargeError
from imgcluster.write.filtering import (
    FAST_LEVEL_EXCESS,
    SIMPLE_FILTERS,
    Trial,
    best_filter,
    compress_thoroughly,
    filters_for,
)
from imgcluster.write.png import INDEXED, palette_chunks, png_head, scanline_bytes, still_png

_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by channels
_PROBE_ROWS, _PROBE_PIXELS = 8, 4096
# With only the simplest filters, the estimate is up to this many times the true size, of WebP too.
_GLANCE_EXCESS = 2.5
_LONGEST_SIDE = 1_000_000  # that libpng decodes


@frozen()
class _Form:
    """One way to store a picture."""

    samples: Rows  # (h, w, channels), each below 2 ** depth
    depth: int
    color_type: int
    chunks: tuple[bytes, ...] = ()  # PLTE and tRNS


def _words(pixels: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """Return each of (n, 1 to 4) pixels as an RGBA word."""
    if pixels.shape[1] < 3:
        pixels = pixels[:, [0, 0, 0, 1][: pixels.shape[1] + 2]]
    if pixels.shape[1] == 4:
        return np.ascontiguousarray(pixels).view("<u4")[:, 0]
    # Reading the next pixel's first byte too is several times as fast as stacking an alpha.
    padded = np.append(pixels, np.uint8(0))
    words: NDArray[np.uint32] = np.ndarray(len(pixels), "<u4", padded, strides=3)
    return words | np.uint32(255 << 24)


def _runs(pixels: NDArray[np.uint8]) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
    """Return the word and the length of each run of one colour."""
    words = _words(pixels.reshape(-1, pixels.shape[-1]))
    starts = np.flatnonzero(np.concatenate([[True], words[1:] != words[:-1]]))
    return words[starts], np.diff(starts, append=len(words))


def _tidy_order(colors: NDArray[np.uint8]) -> NDArray[np.intp]:
    """Order RGBA colours so that tRNS is short and filters see gradients."""
    return np.lexsort([colors[:, :3] @ LUMA, colors[:, 3]])


def exact_palette(pixels: Rows, most: int) -> tuple[Rows, NDArray[np.uint8]] | None:
    """Return (h, w, 1 to 4) pixels as indices and colours; None if there are over ``most``.

    The indices are found as they are read.
    """
    height = pixels.shape[0]
    probe = np.concatenate(
        [pixels[row : row + 1] for row in range(0, height, height // _PROBE_ROWS + 1)]
    )
    if len(np.unique(_runs(probe)[0][:: probe[..., 0].size // _PROBE_PIXELS | 1])) > most:
        return None
    words = np.empty(0, "<u4")
    for rows in row_chunks(pixels, 4):
        words = np.union1d(words, _runs(pixels[rows])[0])
        if len(words) > most:
            return None
    colors = words.astype("<u4").view(np.uint8).reshape(-1, 4)
    order = _tidy_order(colors)
    places = np.argsort(order).astype(index_type(len(colors)))

    def read(rows: slice) -> NDArray[Any]:
        some = pixels[rows]
        indices = np.empty(some.shape[:2], places.dtype)
        for part in row_chunks(some, 4):
            values, lengths = _runs(some[part])
            indices[part].reshape(-1)[:] = np.repeat(
                places[np.searchsorted(words, values)], lengths
            )
        return indices

    return LazyRows(pixels.shape[:2], places.dtype, read), without_needless_alpha(colors[order])


def tidy(indices: NDArray[np.uint8], colors: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return the entries that are used, in a good order; ``indices`` change in place to suit."""
    colors, is_used = with_alpha(colors), np.zeros(len(colors), np.uint8)
    kernel.flag_used(indices.reshape(-1), is_used)
    used = np.flatnonzero(is_used)
    order = used[_tidy_order(colors[used])]
    places = np.zeros((len(colors), 1), np.uint8)
    places[order, 0] = np.arange(len(order))
    for rows in row_chunks(indices):
        indices[rows] = take_rows(places, indices[rows])[..., 0]
    return without_needless_alpha(colors[order])


def _indexed_forms(indices: Rows, colors: NDArray[np.uint8]) -> Iterator[_Form]:
    """Packed pixels are fewer bytes, but only whole bytes repeat at any distance."""
    least = next(depth for depth in (1, 2, 4, 8) if len(colors) <= 1 << depth)
    samples = mapped(indices, np.atleast_3d)
    for depth in sorted({least, 8}):
        yield _Form(samples, depth, INDEXED, tuple(palette_chunks(colors)))


def _is_grey(samples: NDArray[Any]) -> bool:
    red, green, blue = np.moveaxis(samples[..., :3], 2, 0)
    return np.array_equal(red, green) and np.array_equal(green, blue)


def _reduced_forms(samples: Rows, has_profile: bool) -> Iterator[_Form]:
    """Yield the forms without needless bits and channels. A profile suits only grey, or colour."""
    if samples.dtype == np.uint16 and every_chunk(samples, lambda some: not (some % 257).any()):
        samples = mapped(samples, lambda some: (some >> 8).astype(np.uint8))
    opaque = np.iinfo(samples.dtype).max
    if samples.shape[2] % 2 == 0 and every_chunk(
        samples, lambda some: some[..., -1].min() == opaque
    ):
        samples = mapped(samples, lambda some: some[..., :-1])
    if samples.shape[2] > 2 and not has_profile and every_chunk(samples, _is_grey):
        samples = mapped(samples, lambda some: some[..., 2:])
    yield _Form(samples, 8 * samples.dtype.itemsize, _COLOR_TYPES[samples.shape[2]])
    may_index = samples.dtype == np.uint8 and not (has_profile and samples.shape[2] < 3)
    if may_index and (found := exact_palette(samples, 256)):
        yield from _indexed_forms(*found)


class _Choice(NamedTuple):
    """The most promising of some forms."""

    size: int  # about
    form: _Form
    rows: Rows
    step: int
    trial: Trial

    def encoded(
        self,
        dpi: tuple[float, float] | None,
        jobs: int | None,
        is_patient: bool,
        most: float = np.inf,
    ) -> bytes:
        form, (height, width) = self.form, self.form.samples.shape[:2]
        pieces = compress_thoroughly(self.rows, self.step, self.trial, jobs, is_patient, most)
        return still_png(
            png_head(width, height, form.depth, form.color_type, dpi, form.chunks), pieces
        )


def _chosen(forms: Iterable[_Form], is_patient: bool) -> _Choice:
    def tried(form: _Form) -> _Choice:
        rows = scanline_bytes(form.samples, form.depth)
        step = max(form.depth // 8, 1) * form.samples.shape[2]
        trial = best_filter(
            rows, step, filters_for(form.color_type == INDEXED, is_patient), is_patient
        )
        return _Choice(trial.size + sum(map(len, form.chunks)), form, rows, step, trial)

    return min(map(tried, forms), key=lambda choice: choice.size)


def is_hopeless(pixels: Rows, limit: float) -> bool:
    """Say, at a glance, that no exact form of (h, w, channels) pixels is under ``limit`` bytes."""
    size = best_filter(scanline_bytes(pixels, 8), pixels.shape[2], SIMPLE_FILTERS).size
    if size <= _GLANCE_EXCESS * limit:
        return False
    if pixels.shape[2] % 2 == 0 and not every_chunk(pixels, lambda some: some[..., -1].all()):
        return False  # What is hidden may yet be erased.
    return not exact_palette(pixels, 256)


def smallest_png(
    values: Rows,
    colors: NDArray[np.uint8] | None,
    dpi: tuple[float, float] | None,
    jobs: int | None,
    is_patient: bool = False,
) -> bytes:
    """Encode (h, w) indices into at most 256 ``colors``, or without them (h, w, 1 to 4) samples."""
    forms = _reduced_forms(values, False) if colors is None else _indexed_forms(values, colors)
    return _chosen(forms, is_patient).encoded(dpi, jobs, is_patient)


def erase_hidden(samples: NDArray[Any]) -> None:
    """Set the colour under alpha 0 to 0, in place."""
    for rows in row_chunks(samples):
        np.copyto(samples[rows], 0, where=samples[rows, :, -1:] == 0)


def _bare(data: bytes, header: bytes) -> bytes:
    """Return a PNG with this header, and no other chunk but its pixels."""
    parts: list[bytes | memoryview] = [PNG_SIGNATURE, png_chunk(b"IHDR", header)]
    for kind, body in png_chunks(data):
        if kind == b"IDAT":
            parts += [
                len(body).to_bytes(4),
                kind,
                body,
                zlib.crc32(body, zlib.crc32(kind)).to_bytes(4),
            ]
    return b"".join([*parts, png_chunk(b"IEND")])


def recompressed_png(
    data: bytes,
    keeps_layout: bool,
    jobs: int | None,
    limit: float = np.inf,
    keeps_hidden: bool = True,
    is_patient: bool = True,
) -> bytes | None:
    """Return a still PNG's stored values, without metadata; None if they pass ``limit`` bytes.

    If it ``keeps_layout``, the depth, the channels, the palette and its indices stay as they are.
    Unless it ``keeps_hidden``, colour under alpha 0 is erased.
    """
    found = {kind: bytes(body) for kind, body in png_chunks(data) if kind != b"IDAT"}
    header = bytearray(found[b"IHDR"])
    *size, depth, color_type = struct.unpack_from(">2I2B", header)
    if max(size) > _LONGEST_SIDE:
        raise OutputError(f"a side is over {_LONGEST_SIDE:,} pixels")
    if (
        color_type == INDEXED
    ):  # Read as grey, and without tRNS, the samples come as they are stored.
        header[9] = 0
    samples = np.atleast_3d(imagecodecs.png_decode(_bare(data, bytes(header))))
    if depth < 8:  # libpng spreads the levels over 0..255.
        samples >>= 8 - depth
    kinds = (b"PLTE", b"tRNS") if color_type == INDEXED else (b"tRNS",)
    tables = tuple(png_chunk(kind, found[kind]) for kind in kinds if kind in found)
    forms: Iterable[_Form] = [_Form(samples, depth, color_type, tables)]
    if not (keeps_layout or tables or depth < 8):
        if not keeps_hidden and samples.shape[2] % 2 == 0:
            erase_hidden(samples)
        forms = _reduced_forms(samples, b"iCCP" in found)
    choice = _chosen(forms, is_patient)
    if choice.size > FAST_LEVEL_EXCESS * limit:
        return None
    try:
        return choice.encoded(None, jobs, is_patient, limit)
    except TooLargeError:
        return None
