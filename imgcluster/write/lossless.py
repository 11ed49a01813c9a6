"""The smallest PNG of given values, and recompressing a PNG without changing them."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.color import LUMA, with_alpha, without_needless_alpha
from imgcluster.containers import PNG_SIGNATURE, png_chunk, png_chunks
from imgcluster.frozen import frozen
from imgcluster.parallel import chunks
from imgcluster.write.filtering import (
    SIMPLE_FILTERS,
    Trial,
    best_filter,
    compress_thoroughly,
    filters_for,
)
from imgcluster.write.png import INDEXED, palette_chunks, png_file, scanline_bytes

_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by channels
_PROBE_PIXELS = 4096
# The estimate, from a fast level on some rows, is up to this many times the true size.
_ESTIMATE_EXCESS = 1.5
_GLANCE_EXCESS = 2.5  # the same, with only the simplest filters, and for WebP too


@frozen()
class _Form:
    """One way to store a picture."""

    samples: NDArray[Any]  # (h, w, channels), each below 2 ** depth
    depth: int
    color_type: int
    chunks: tuple[bytes, ...] = ()  # PLTE and tRNS


def _words(pixels: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """Return each of (n, 1 to 4) pixels as an RGBA word."""
    if pixels.shape[1] < 3:
        pixels = pixels[:, [0, 0, 0, 1][: pixels.shape[1] + 2]]
    return np.ascontiguousarray(with_alpha(pixels)).view("<u4")[:, 0]


def exact_palette(
    pixels: NDArray[np.uint8], most: int
) -> tuple[NDArray[Any], NDArray[np.uint8]] | None:
    """Return (..., 1 to 4) pixels as indices and colours; None if there are over ``most``."""
    flat = pixels.reshape(-1, pixels.shape[-1])
    if len(np.unique(_words(flat[:: len(flat) // _PROBE_PIXELS | 1]))) > most:
        return None

    def runs(part: slice) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
        words = _words(flat[part])
        starts = np.flatnonzero(np.concatenate([[True], words[1:] != words[:-1]]))
        return words[starts], np.diff(starts, append=len(words))

    parts, words = chunks(len(flat), scale=4), np.empty(0, "<u4")
    for part in parts:
        words = np.union1d(words, runs(part)[0])
        if len(words) > most:
            return None
    indices = np.empty(len(flat), np.uint8 if len(words) <= 256 else np.uint16)
    for part in parts:
        values, lengths = runs(part)
        indices[part] = np.repeat(np.searchsorted(words, values).astype(indices.dtype), lengths)
    colors = words.astype("<u4").view(np.uint8).reshape(-1, 4)
    return tidied(indices.reshape(pixels.shape[:-1]), colors)


def tidied(
    indices: NDArray[Any], colors: NDArray[np.uint8]
) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Drop unused entries, and order the rest so that tRNS is short and filters see gradients."""
    flat, colors = indices.reshape(-1), with_alpha(colors)
    parts, is_used = chunks(len(flat)), np.zeros(len(colors), bool)
    for part in parts:
        is_used[flat[part]] = True
    order = np.lexsort([colors[:, :3] @ LUMA, colors[:, 3], ~is_used])
    places, out = np.argsort(order).astype(indices.dtype), np.empty_like(flat)
    for part in parts:
        out[part] = places.take(flat[part])
    return out.reshape(indices.shape), without_needless_alpha(colors[order[: is_used.sum()]])


def _indexed_forms(indices: NDArray[np.uint8], colors: NDArray[np.uint8]) -> Iterator[_Form]:
    """Packed pixels are fewer bytes, but only whole bytes repeat at any distance."""
    least = next(depth for depth in (1, 2, 4, 8) if len(colors) <= 1 << depth)
    for depth in sorted({least, 8}):
        yield _Form(indices[..., None], depth, INDEXED, tuple(palette_chunks(colors)))


def _reduced_forms(samples: NDArray[Any], has_profile: bool) -> Iterator[_Form]:
    """Yield the forms without needless bits and channels. A profile suits only grey, or colour."""
    if samples.dtype == np.uint16 and not (samples % 257).any():
        samples = (samples >> 8).astype(np.uint8)
    if samples.shape[2] % 2 == 0 and samples[..., -1].min() == np.iinfo(samples.dtype).max:
        samples = samples[..., :-1]
    if samples.shape[2] > 2 and not has_profile:
        red, green, blue = np.moveaxis(samples[..., :3], 2, 0)
        if np.array_equal(red, green) and np.array_equal(green, blue):
            samples = samples[..., 2:]
    yield _Form(samples, 8 * samples.itemsize, _COLOR_TYPES[samples.shape[2]])
    may_index = samples.dtype == np.uint8 and not (has_profile and samples.shape[2] < 3)
    if may_index and (found := exact_palette(samples, 256)):
        yield from _indexed_forms(*found)


class _Choice(NamedTuple):
    """The most promising of some forms."""

    size: int  # about
    form: _Form
    rows: NDArray[np.uint8]
    step: int
    trial: Trial

    def encoded(self, dpi: tuple[float, float] | None, jobs: int | None, is_patient: bool) -> bytes:
        form, (height, width) = self.form, self.form.samples.shape[:2]
        data = compress_thoroughly(self.rows, self.step, self.trial, jobs, is_patient)
        parts = [*form.chunks, png_chunk(b"IDAT", data)]
        return png_file(width, height, form.depth, form.color_type, dpi, parts)


def _chosen(forms: Iterable[_Form], is_patient: bool) -> _Choice:
    def tried(form: _Form) -> _Choice:
        rows = scanline_bytes(form.samples, form.depth)
        step = max(form.depth // 8, 1) * form.samples.shape[2]
        trial = best_filter(
            rows, step, filters_for(form.color_type == INDEXED, is_patient), is_patient
        )
        return _Choice(trial.size + sum(map(len, form.chunks)), form, rows, step, trial)

    return min(map(tried, forms), key=lambda choice: choice.size)


def is_hopeless(pixels: NDArray[np.uint8], limit: float) -> bool:
    """Say, at a glance, that no exact form of (h, w, channels) pixels is under ``limit`` bytes."""
    size = best_filter(scanline_bytes(pixels, 8), pixels.shape[2], SIMPLE_FILTERS).size
    is_hiding = pixels.shape[2] % 2 == 0 and not pixels[..., -1].all()  # It may yet be erased.
    return size > _GLANCE_EXCESS * limit and not is_hiding and not exact_palette(pixels, 256)


def smallest_png(
    values: NDArray[Any],
    colors: NDArray[np.uint8] | None,
    dpi: tuple[float, float] | None,
    jobs: int | None,
    is_patient: bool = False,
) -> bytes:
    """Encode (h, w) indices into at most 256 ``colors``, or without them (h, w, 1 to 4) samples."""
    forms = _reduced_forms(values, False) if colors is None else _indexed_forms(values, colors)
    return _chosen(forms, is_patient).encoded(dpi, jobs, is_patient)


def recompressed_png(
    data: bytes,
    keeps_layout: bool,
    jobs: int | None,
    limit: float = np.inf,
    keeps_hidden: bool = True,
    is_patient: bool = True,
) -> bytes | None:
    """Return a still PNG's stored values, without metadata; None if clearly over ``limit`` bytes.

    If it ``keeps_layout``, the depth, the channels, the palette and its indices stay as they are.
    Unless it ``keeps_hidden``, colour under alpha 0 is erased.
    """
    found = {kind: bytes(body) for kind, body in png_chunks(data) if kind != b"IDAT"}
    header = bytearray(found[b"IHDR"])
    depth, color_type = struct.unpack_from("2B", header, 8)
    # Read as grey, and without tRNS, the samples come as they are stored.
    if color_type == INDEXED:
        header[9] = 0
    parts = [png_chunk(kind, body) for kind, body in png_chunks(data) if kind == b"IDAT"]
    bare = [PNG_SIGNATURE, png_chunk(b"IHDR", bytes(header)), *parts, png_chunk(b"IEND")]
    samples = np.atleast_3d(imagecodecs.png_decode(b"".join(bare)))
    kinds = (b"PLTE", b"tRNS") if color_type == INDEXED else (b"tRNS",)
    tables = tuple(png_chunk(kind, found[kind]) for kind in kinds if kind in found)
    form = _Form(samples, depth, color_type, tables)
    if depth < 8:  # libpng spreads the levels over 0..255.
        form = replace(form, samples=samples >> 8 - depth)
    forms: Iterable[_Form] = [form]
    if not (keeps_layout or tables or depth < 8):
        if not keeps_hidden and samples.shape[2] % 2 == 0:
            samples[samples[..., -1] == 0] = 0
        forms = _reduced_forms(samples, b"iCCP" in found)
    choice = _chosen(forms, is_patient)
    return (
        None if choice.size > _ESTIMATE_EXCESS * limit else choice.encoded(None, jobs, is_patient)
    )
