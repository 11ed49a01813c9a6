"""Scaling a picture to fit a size, or to fill it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgcluster.features.display import visible
from imgcluster.parallel import CHUNK_PIXELS, chunks, lazy_thread_map, spans, thread_map
from imgcluster.tiles import windows
from imgcluster.types import Picture, full_alpha

_COLUMNS_A_TASK = 256
_BAND_PIXELS = 4 * CHUNK_PIXELS
_FILTER_REACH = 3  # Lanczos's, in the larger of the old and the new pixels
_FLAT_SHARE = 0.5  # In a graphic, at least this share of pixels equal their neighbours.


class Cut(NamedTuple):
    """The part of one axis that is kept, in the original's pixels, and its new length."""

    start: float
    stop: float
    length: int

    @property
    def scale(self) -> float:
        """How many of the original's pixels a new one spans."""
        return (self.stop - self.start) / self.length


def cuts(picture: Picture, box: tuple[int, int], crops: bool, enlarges: bool) -> tuple[Cut, Cut]:
    """Return the cuts across and down that fit a frame inside ``box``, or that fill it."""
    sides = picture.size[1], picture.frames()[0].stop
    factor = (max if crops else min)(box[0] / sides[0], box[1] / sides[1])
    scale = factor if enlarges else min(factor, 1)

    def cut(side: int, wanted: int) -> Cut:
        if not crops:
            return Cut(0, side, min(wanted, max(1, round(side * scale))))
        length = min(max(1, round(wanted / factor * scale)), round(side * scale))
        kept = min(length / scale, side)
        # An offset of whole pixels leaves a plain crop unblurred.
        start = (side - kept) // 2 if scale == 1 else (side - kept) / 2
        return Cut(start, start + kept, length)

    return cut(sides[0], box[0]), cut(sides[1], box[1])


def resized(picture: Picture, across: Cut, down: Cut, jobs: int | None) -> Picture:
    """Return the picture in memory at its new size. A streamed file is read once."""
    frames = picture.frames()
    if (across, down) == (Cut(0, *[picture.size[1]] * 2), Cut(0, *[frames[0].stop] * 2)):
        return picture
    scaler, shape = _Scaler(picture), (down.length, across.length, picture.pixels.shape[2])
    out = np.empty((len(frames), *shape), picture.pixels.dtype)
    for rows, frame in zip(frames, out, strict=True):
        _scale_down(scaler, _narrowed(scaler, picture, rows, across, jobs), rows, down, frame, jobs)
    to_old = across.scale, 0, across.start, 0, down.scale, down.start
    return replace(
        picture,
        pixels=out.reshape(-1, *shape[1:]),
        strip_rows=None,
        color_table=None,
        indices=None,
        calibration=picture.calibration and picture.calibration.moved(to_old),
    )


def _narrowed(
    scaler: "_Scaler", picture: Picture, frame: slice, across: Cut, jobs: int | None
) -> Iterator[NDArray[Any]]:
    """Yield a frame's rows in strips, at their new width."""
    step = picture.strip_rows or frame.stop
    for top in range(frame.start, frame.stop, step):
        strip = picture.pixels[top : min(top + step, frame.stop)]
        parts = chunks(len(strip), max(strip.shape[1], across.length))
        yield from lazy_thread_map(partial(scaler.across, strip, across), parts, jobs)


def _scale_down(
    scaler: "_Scaler",
    strips: Iterator[NDArray[Any]],
    frame: slice,
    down: Cut,
    out: NDArray[Any],
    jobs: int | None,
) -> None:
    """Fill ``out`` a band at a time, with the new rows whose middles lie in each."""
    halo, columns = ceil(_FILTER_REACH * max(down.scale, 1)) + 1, out.shape[1]
    step = max(int(_BAND_PIXELS * min(down.scale, 1)) // columns, halo)
    middles = down.start + (np.arange(down.length) + 0.5) * down.scale

    def fill(values: NDArray[Any], cut: Cut, rows: slice, part: slice) -> None:
        out[rows, part] = scaler.down(values[:, part], cut)

    for band in windows(strips, frame.stop - frame.start, step, halo):
        first, stop = middles.searchsorted([band.top, band.top + step]).tolist()
        start, end = (down.start + row * down.scale - band.origin[0] for row in (first, stop))
        if first < stop:
            cut = Cut(start, min(end, len(band.pixels)), stop - first)
            work = partial(fill, band.pixels, cut, slice(first, stop))
            thread_map(work, spans(columns, _COLUMNS_A_TASK), jobs)


class _Scaler:
    """Filters across, then down. Where pixels may be hidden, each counts as much as it shows."""

    def __init__(self, picture: Picture) -> None:
        self._picture, dtype = picture, picture.pixels.dtype
        self._is_weighted = picture.has_alpha or picture.nodata is not None or dtype.kind == "f"
        self._is_plain = not self._is_weighted and picture.layout in ((1, "uint8"), (3, "uint8"))
        self._is_photo = not (picture.is_measurement or picture.has_alpha or self._is_flat())
        self._is_photo &= picture.nodata is None and dtype.kind != "f"

    def _is_flat(self) -> bool:
        picture = self._picture
        rows = picture.pixels[: picture.strip_rows]
        rows = rows[:: len(rows) // 64 + 1]
        is_repeated = (rows[:, 1:] == rows[:, :-1]).all(2)
        return bool(is_repeated.sum() >= _FLAT_SHARE * is_repeated.size)

    def _filter(self, cut: Cut) -> Image.Resampling:
        """Lanczos is sharpest, but its overshoot would draw halos round flat colours and alpha."""
        if self._is_photo:
            return Image.Resampling.LANCZOS
        return Image.Resampling.HAMMING if cut.scale > 1 else Image.Resampling.BILINEAR

    def _scaled(self, values: NDArray[Any], across: Cut, down: Cut, cut: Cut) -> NDArray[Any]:
        size, box = (across.length, down.length), (across.start, down.start, across.stop, down.stop)

        def scaled(image: NDArray[Any]) -> NDArray[Any]:
            return np.asarray(Image.fromarray(image).resize(size, self._filter(cut), box))

        if self._is_plain and values.shape[2] == 3:
            return scaled(values)
        return np.dstack([scaled(plane) for plane in np.moveaxis(values, 2, 0)])

    def across(self, strip: NDArray[Any], cut: Cut, rows: slice) -> NDArray[Any]:
        values = strip[rows] if self._is_plain else self._weighted(strip[rows])
        return self._scaled(values, cut, Cut(0, len(values), len(values)), cut)

    def down(self, values: NDArray[Any], cut: Cut) -> NDArray[Any]:
        scaled = self._scaled(values, Cut(0, values.shape[1], values.shape[1]), cut, cut)
        return scaled if self._is_plain else self._unweighted(scaled)

    def _weighted(self, pixels: NDArray[Any]) -> NDArray[np.float32]:
        """Return the bands times each pixel's weight, then that weight."""
        picture = self._picture
        values = np.ones((*pixels.shape[:2], picture.bands + self._is_weighted), np.float32)
        with np.errstate(over="ignore"):  # A fill value may be too large, and is cleared below.
            values[..., : pixels.shape[2]] = pixels
        if (shown := visible(picture, pixels.reshape(-1, pixels.shape[2]))) is not None:
            values[~shown.reshape(pixels.shape[:2])] = 0
        if picture.has_alpha:
            values[..., -1] /= full_alpha(pixels.dtype)
            values[..., :-1] *= values[..., -1:]
        return values

    def _unweighted(self, values: NDArray[np.float32]) -> NDArray[Any]:
        picture, dtype = self._picture, self._picture.pixels.dtype
        out = values[..., : picture.pixels.shape[2]].astype(np.float64)
        if self._is_weighted:
            out[..., : picture.bands] /= np.maximum(values[..., -1:], 1e-30)
        if picture.has_alpha:
            out[..., -1] = np.minimum(out[..., -1], 1) * full_alpha(dtype)
        elif self._is_weighted:  # Without alpha, a pixel is missing if most of what it covers is.
            out[values[..., -1] < 0.5] = np.nan if picture.nodata is None else picture.nodata
        if dtype.kind != "f":
            out = np.clip(np.rint(out), np.iinfo(dtype).min, np.iinfo(dtype).max)
        return out.astype(dtype)
