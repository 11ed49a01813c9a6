"""Measuring results: shares, errors and the table of segments."""

import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import PIXEL
from imgcluster.color import with_alpha
from imgcluster.kernels import colors as color_kernel
from imgcluster.kernels import measure
from imgcluster.parallel import chunks, lazy_thread_map, thread_map
from imgcluster.results import Segment
from imgcluster.types import Palette, Summary

if TYPE_CHECKING:
    from imgcluster.scale import Scale


def sized(row: Segment, scale: "Scale", size: float | None = None) -> Segment:
    """Give a row its area or volume, which is by default that of its count of pixels."""
    if size is None:
        size = row.pixels * scale.element if row.pixels else 0.0
    sizes: dict[str, Any] = {"area": None, scale.quantity: size if scale.unit else None}
    return replace(row, unit=scale.unit, **sizes)


def shares_of(counts: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(counts / max(counts.sum(), 1), np.float64)


class ColorTally:
    """Running counts and error of an indexed picture against its 8-bit original."""

    def __init__(self, colors: NDArray[np.uint8], jobs: int | None) -> None:
        self._colors, self._jobs = np.ascontiguousarray(with_alpha(colors)), jobs
        self.counts = np.zeros(len(colors), np.int64)  # visible pixels
        self.error = 0
        self._lock = threading.Lock()

    def add(self, pixels: NDArray[np.uint8], indices: NDArray[Any]) -> None:
        pixels, indices = pixels.reshape(-1, pixels.shape[-1]), indices.reshape(-1)

        def tally(part: slice) -> None:
            counts = np.zeros((len(self.counts), 4), np.int64)
            error = color_kernel.tally(pixels[part], indices[part], self._colors, counts)
            self.include(counts, error)

        thread_map(tally, chunks(len(pixels), scale=4), self._jobs)

    def add_counted(self, counted: Summary, indices: NDArray[Any]) -> None:
        """Add distinct colours, each as often as its weight says."""
        counts = np.zeros((len(self.counts), 1), np.int64)
        colors, weights = counted.points, counted.weights
        error = color_kernel.tally_counted(colors, weights, indices, self._colors, counts)
        self.include(counts, error)

    def include(self, counts: NDArray[np.int64], error: int) -> None:
        """Add what a kernel has counted, from any thread."""
        with self._lock:
            self.counts += counts.sum(1)
            self.error += error


class LabelTally:
    """Running statistics of each label's pixels."""

    def __init__(self, k: int, origins: NDArray[Any], jobs: int | None = 1) -> None:
        """Sums are taken about ``origins``, one a band, so that large values cancel well.

        With more than 16 bits, labels may lie too far apart for that, and each is summed about its
        own first pixel.
        """
        self._origins, self._jobs = np.tile(np.asarray(origins, np.float64), (k, 1)), jobs
        self._sums, self._places = self._empty(k)

    def _empty(self, k: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        places = np.zeros((k, 7), np.int64)
        places[:, 3:5] = np.iinfo(np.int64).max
        return np.zeros((k, 2, self._origins.shape[1])), places

    def _adopt_origins(self, pixels: NDArray[Any], labels: NDArray[np.int32]) -> None:
        is_new = self.counts == 0
        places = np.where(is_new, -1, 0).astype(np.int64)
        measure.first_places(labels.reshape(-1), places, is_new.sum())
        is_new &= places >= 0
        firsts = pixels[np.divmod(places[is_new], labels.shape[1])]
        self._origins[is_new] = firsts[:, : self._origins.shape[1]]

    def add(self, pixels: NDArray[Any], labels: NDArray[np.int32], top: int = 0) -> "LabelTally":
        if pixels.itemsize > 2 and not self.counts.all():
            self._adopt_origins(pixels, labels)

        def tally(rows: slice) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
            sums, places = self._empty(len(self._sums))
            values = pixels[rows]
            if values.dtype not in (np.uint8, np.uint16, np.float32):
                values = values.astype(np.float64, copy=False)
            measure.add_labels(values, labels[rows], top + rows.start, self._origins, sums, places)
            return sums, places

        parts = chunks(len(labels), labels.shape[1], scale=4 + len(self._sums) // 1024)
        for sums, places in lazy_thread_map(tally, parts, self._jobs if parts[1:] else 1):
            with np.errstate(over="ignore", invalid="ignore"):  # `reach` tells the caller.
                self._sums += sums
            self._places[:, :3] += places[:, :3]
            np.minimum(self._places[:, 3:5], places[:, 3:5], out=self._places[:, 3:5])
            np.maximum(self._places[:, 5:], places[:, 5:], out=self._places[:, 5:])
        return self

    @property
    def counts(self) -> NDArray[np.int64]:
        return self._places[:, 0]

    @property
    def reach(self) -> float:
        """A bound on the size of the values seen; inf if their squares overflowed."""
        return float(
            np.sqrt(self._sums[:, 1].max(initial=0)) + np.abs(self._origins).max(initial=0)
        )

    @property
    def means(self) -> NDArray[np.float64]:
        """(k, bands); the origins for a label without pixels."""
        return self._sums[:, 0] / np.maximum(self.counts, 1)[:, None] + self._origins

    def mse(self, centers: NDArray[np.float64]) -> float:
        """Return the mean squared error of showing each label as its (k, bands) centre."""
        gaps = centers - self._origins
        errors = self._sums[:, 1] - gaps * (2 * self._sums[:, 0] - gaps * self.counts[:, None])
        return max(float(errors.sum() / max(self.counts.sum(), 1)), 0.0)

    def table(self, palette: Palette) -> tuple[Segment, ...]:
        """Return a row for each label, with its area in pixels."""
        places, counts = self._places, self.counts.tolist()
        centroids = places[:, 1:3] / np.maximum(places[:, :1], 1) / (2, 1)
        columns = [
            zip(*values.T.tolist(), strict=True)
            for values in (centroids, places[:, 3:] + (0, 0, 1, 1), self.means)
        ]
        rows = zip(counts, palette.shares.tolist(), palette.hex, *columns, strict=True)
        # Superpixels make many rows, and giving every field by position is twice as fast.
        return tuple(
            Segment(
                label, n, share, color, centroid, bbox, mean, "", None, float(n), None, PIXEL, None
            )
            if n
            else Segment(label, 0, 0.0, color, None, None, None, area=0.0, unit=PIXEL)
            for label, (n, share, color, centroid, bbox, mean) in enumerate(rows)
        )
