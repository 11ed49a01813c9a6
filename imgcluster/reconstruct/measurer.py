"""Measuring a picture's labels in real units, as its strips go by."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import Stack
from imgcluster.reconstruct import objects
from imgcluster.reconstruct.objects import PieceTally, add_runs, fresh_totals
from imgcluster.reconstruct.shapes import Columns, basic_columns, mean_values, object_columns
from imgcluster.reconstruct.tally import sized
from imgcluster.results import Segment
from imgcluster.runs import Runs, encode_runs
from imgcluster.scale import Scale
from imgcluster.types import Picture

_BLOCK_PIXELS = 1 << 21  # The runs of a whole strip of noise would take more room than its labels.


class Measurer:
    """Sums each label in each frame, and hands objects to ``on_objects`` as they close."""

    def __init__(
        self,
        picture: Picture,
        k: int,
        scale: Scale,
        mean_names: list[str],
        on_objects: Callable[[Columns], object] | None,
        on_runs: Callable[[Runs], object] | None,
    ) -> None:
        self._stack, self._scale, self._k = picture.stack or Stack(), scale, k
        self._mean_names, self._on_objects, self._on_runs = mean_names, on_objects, on_runs
        self._shape = self._stack.slices, picture.size[0] // self._stack.planes, picture.size[1]
        self._row = 0  # the next to come, counted within its frame
        self._totals: list[NDArray[np.float64]] = []  # a frame's; the first row is for no label
        self._object_counts: list[NDArray[np.int64]] = []
        # The assigner's table is right for a flat picture with pixels of one size.
        self._sums_labels = bool(picture.stack or scale.ground)

    def add(self, pixels: NDArray[Any], labels: NDArray[np.int32]) -> None:
        """Take the next rows; of a volume, whole slices."""
        slices, height, width = self._shape
        unit = height if slices > 1 else 1
        step = max(1, _BLOCK_PIXELS // (unit * width)) * unit
        while len(labels):
            if not self._row:
                self._start_frame()
            count = min(step, len(labels), slices * height - self._row)
            self._add_block(pixels[:count], encode_runs(labels[:count]))
            self._row = (self._row + count) % (slices * height)
            pixels, labels = pixels[count:], labels[count:]

    def _start_frame(self) -> None:
        bands = len(self._mean_names)
        self._totals.append(fresh_totals(self._k + 1, bands))
        self._object_counts.append(np.zeros(self._k, np.int64))
        self._pieces = PieceTally(self._shape, bands, self._scale.ground)

    def _add_block(self, pixels: NDArray[Any], runs: Runs) -> None:
        if self._on_runs:
            self._on_runs(runs)
        if self._sums_labels:
            place = self._row, self._shape[1], self._scale.ground
            add_runs(self._totals[-1], runs.labels + 1, runs, pixels, *place)
        if not self._on_objects:
            return
        counts, frame = self._object_counts[-1], len(self._totals) - 1
        for pieces in self._pieces.add(pixels, runs):
            first = int(counts.sum()) + 1
            columns = object_columns(pieces, first, self._shape, self._scale, self._mean_names)
            counts += np.bincount(pieces.labels, minlength=self._k)
            if self._stack.frames > 1:
                columns["frame"] = np.full(len(pieces.labels), frame)
            self._on_objects(columns | {"unit": np.full(len(pieces.labels), self._scale.unit)})

    def table(self, flat: tuple[Segment, ...]) -> tuple[Segment, ...]:
        """Complete the assigner's table, which takes a stack for one tall picture."""
        rows = []
        for frame, totals in enumerate(self._totals):
            plain = (sized(row, self._scale) for row in flat)
            for row in self._summed(flat, totals[1:]) if self._sums_labels else plain:
                count = int(self._object_counts[frame][row.label]) if self._on_objects else None
                number = frame if self._stack.frames > 1 else None
                rows.append(replace(row, objects=count, frame=number))
        return tuple(rows)

    def _summed(self, flat: tuple[Segment, ...], totals: NDArray[np.float64]) -> Iterator[Segment]:
        labeled, axes = totals[:, objects.COUNT].sum(), len(self._scale.sides)
        for row, own in zip(flat, totals[:, None], strict=True):
            if not own[0, objects.COUNT]:
                yield sized(Segment(row.label, 0, 0.0, row.color, None, None, None), self._scale)
                continue
            columns = basic_columns(own, self._scale).values()
            pixels, size, *places = (column.item() for column in columns)
            place = tuple(places[:axes]), tuple(places[axes:])
            mean = tuple(mean_values(own)[0].tolist())
            summed = Segment(row.label, pixels, float(pixels / labeled), row.color, *place, mean)
            yield sized(summed, self._scale, size)
