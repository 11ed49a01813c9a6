"""Turning counts of pixels into real areas, volumes and lengths."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import PIXEL, Calibration, Georeference
from imgcluster.errors import MissingExtraError
from imgcluster.frozen import frozen
from imgcluster.runs import Runs

Floats = NDArray[np.float64]

_MOST_CELLS = 512  # along each side of a map
_TOLERANCE = 1e-4  # of a pixel's area, interpolated on a grid half as fine as the one that is kept


def _cells(places: NDArray[Any], length: int, cells: int) -> tuple[NDArray[np.intp], Floats]:
    """Return the cell that holds each place, and how far into it the place lies, from 0 to 1."""
    scaled = (places - 0.5) * (cells / max(length - 1, 1))
    cell = np.clip(scaled.astype(np.intp), 0, cells - 1)
    return cell, scaled - cell


@frozen()
class Ground:
    """A map's pixels on the ground, at knots that run evenly from its first pixel to its last."""

    size: tuple[int, int]
    metrics: Floats  # (rows, columns, 3), as `geography.ground_metric` gives them
    areas: Floats  # (rows, columns), in square metres

    def _interpolated(self, grid: Floats, x: NDArray[Any], y: NDArray[Any]) -> Floats:
        row, down = _cells(y, self.size[0], grid.shape[0] - 1)
        column, across = _cells(x, self.size[1], grid.shape[1] - 1)
        down, across = down[..., None], across[..., None]
        upper = grid[row, column] * (1 - across) + grid[row, column + 1] * across
        lower = grid[row + 1, column] * (1 - across) + grid[row + 1, column + 1] * across
        return np.asarray(upper * (1 - down) + lower * down)

    def metrics_at(self, x: Floats, y: Floats) -> Floats:
        """Return (n, 3) at places in pixels from the top left corner."""
        return self._interpolated(self.metrics, x, y)

    def run_areas(self, runs: Runs, top: int) -> Floats:
        """Return the area of each run of the rows from ``top``; ignore those of end marks."""
        cells = self.areas.shape[1] - 1
        row, down = _cells(top + 0.5 + np.arange(runs.size[0]), self.size[0], len(self.areas) - 1)
        knots = self.areas[row] * (1 - down[:, None]) + self.areas[row + 1] * down[:, None]
        # Along a row the area of a pixel is piecewise linear, so its integral is quadratic.
        heights, slopes = knots[:, :-1], np.diff(knots) / 2
        before = np.cumsum(heights + slopes, 1) - heights - slopes
        cell, part = _cells(runs.starts, self.size[1], cells)
        cell += np.repeat(np.arange(0, heights.size, cells), np.diff(runs.rows))
        integrals = before.take(cell) + part * (heights.take(cell) + part * slopes.take(cell))
        return np.asarray(np.diff(integrals, append=0) * (max(self.size[1] - 1, 1) / cells))


def _filled(metrics: Floats) -> Floats:
    """Give each knot that is off the globe the values of the nearest before or after it."""
    flat = metrics.reshape(-1, 3)
    known = np.flatnonzero(np.isfinite(flat).all(1))
    nearest = np.searchsorted((known[1:] + known[:-1]) / 2, np.arange(len(flat)))
    return flat[known[nearest]].reshape(metrics.shape) if len(known) else metrics


def _ground(place: Georeference, size: tuple[int, int]) -> Ground:
    """Double the knots until they follow the projection's distortion."""
    from imgcluster.geography import UnplacedError, ground_metric

    metric, cells = ground_metric(place), 4
    while True:
        y, x = (0.5 + np.linspace(0, max(length - 1, 1), cells + 1) for length in size)
        metrics = _filled(metric(*np.meshgrid(x, y)))
        areas = np.sqrt(np.abs(metrics[..., 0] * metrics[..., 1] - metrics[..., 2] ** 2))
        if not areas.max() > 0:
            raise UnplacedError("it lies off the globe")
        bends = max(np.abs(np.diff(areas, 2, axis)).max() for axis in (0, 1))
        if bends / 2 <= _TOLERANCE * areas.mean() or cells >= _MOST_CELLS:
            return Ground(size, metrics, areas)
        cells *= 2


@frozen()
class Scale:
    """The size of a picture's pixels, or of a volume's voxels."""

    sides: tuple[float, ...]  # width, height and any slice spacing; NaN if unknown, or on a map
    length_unit: str
    ground: Ground | None = None
    notes: tuple[str, ...] = ()  # why sizes are unknown

    @property
    def is_volume(self) -> bool:
        return len(self.sides) == 3

    @property
    def quantity(self) -> str:
        """The name of the column that holds sizes."""
        return "volume" if self.is_volume else "area"

    @property
    def unit(self) -> str:
        """The unit of areas or volumes; empty if they are unknown."""
        if not self.ground and math.isnan(self.element):
            return ""
        return PIXEL if self.length_unit == PIXEL else f"{self.length_unit}^{len(self.sides)}"

    @property
    def element(self) -> float:
        """The area of a pixel, or the volume of a voxel."""
        return math.prod(self.sides)


def scale_of(calibration: Calibration | None, size: tuple[int, int], is_volume: bool) -> Scale:
    """Return the scale of a picture, or of a volume, whose planes have the given size."""
    unknown = (math.nan,) * (3 if is_volume else 2)
    if calibration and calibration.pixel_size and not is_volume:
        return Scale(calibration.pixel_size, calibration.unit)
    if calibration and calibration.pixel_size and calibration.slice_spacing:
        return Scale((*calibration.pixel_size, calibration.slice_spacing), calibration.unit)
    if calibration and is_volume:
        note = (
            "volumes are left empty: the slice spacing is not known; give --pixel-size 'XxYxZ um'"
        )
        return Scale(unknown, "", notes=(note,))
    if not (calibration and calibration.georeference):
        return Scale((1.0,) * len(unknown), PIXEL)
    from imgcluster.geography import UnplacedError

    try:
        return Scale(unknown, "m", _ground(calibration.georeference, size))
    except MissingExtraError as error:
        return Scale(unknown, "", notes=(f"areas are left empty: {error}",))
    except UnplacedError as error:
        return Scale(unknown, "", notes=(f"areas are left empty: {error}; give --pixel-size",))
