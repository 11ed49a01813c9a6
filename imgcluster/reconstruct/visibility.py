"""Where in a picture an error would show: its activity, and its flat colours."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import with_alpha
from imgcluster.filters import halved
from imgcluster.frozen import frozen
from imgcluster.kernels import cells as kernel
from imgcluster.parallel import CHUNK_PIXELS, chunks, spans, thread_map
from imgcluster.rasters import is_small, values_at, with_halo
from imgcluster.types import LazyRows, Rows

ToPoints = Callable[[NDArray[np.uint8]], NDArray[np.float32]]

CELL = 4
_VARIANCE_FLOOR = 0.02  # About the variance of rounding to 8 bits.
_CODES = np.arange(128)
# For each activity code, the variance of lightness about its local gradient, with white at 100.
VARIANCES = _VARIANCE_FLOOR * (2.0 ** (_CODES // 4) * (1 + _CODES % 4 / 4) - 1)
_LARGE_AREA = 0.002  # of the picture
_GRAPHIC_SHARE = 0.35  # of the cells that are uniform
_MOST_CANDIDATES = 4096
# From an RGBA word to those within two levels on each colour channel.
_TWIN_OFFSETS = np.setdiff1d([1, 1 << 8, 1 << 16] @ (np.indices((5, 5, 5)).reshape(3, -1) - 2), 0)
_RAMP_LEVELS = 6  # A uniform cell with so small a step beside it is part of a gradient.
_HELD_POINTS = 1 << 20
_REACH = 2  # of the window in which activity is measured
_TILE = (8, 32)  # in cells


@frozen()
class Scene:
    """An 8-bit picture, or a sample of it, with how much its texture hides."""

    pixels: Rows  # (h, w, 3 or 4)
    activity: Rows  # (h, w): indices of `VARIANCES`. A large scene measures it at each reading.
    coarse_activity: NDArray[np.uint8]  # the same, for the means of cells
    is_uniform: NDArray[np.bool_]  # for each cell, whether it is of one colour
    to_points: ToPoints
    held_points: NDArray[np.float32] | None = None  # A small scene converts its pixels only once.

    @property
    def area(self) -> int:
        return math.prod(self.activity.shape)

    def points(self, rows: slice) -> NDArray[np.float32]:
        """Return some rows in the quality space. They must not be changed."""
        if self.held_points is not None:
            return self.held_points[rows]
        return points_of(self.pixels[rows], self.to_points)

    def points_and_activity(self, rows: slice) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        if isinstance(self.activity, np.ndarray):
            return self.points(rows), self.activity[rows]
        return _measured(self.pixels, self.to_points, rows)

    def with_held_activity(self, jobs: int | None) -> "Scene":
        if isinstance(self.activity, np.ndarray):
            return self
        activity = np.empty(self.activity.shape, np.uint8)
        thread_map(lambda rows: np.copyto(activity[rows], self.activity[rows]), self.strips(), jobs)
        return replace(self, activity=activity)

    def activity_at(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.uint8]:
        """Return the activity of (n,) scattered pixels."""
        if isinstance(self.activity, np.ndarray):
            return np.asarray(self.activity[rows, columns])
        (height, width), window = self.activity.shape, np.arange(-_REACH, _REACH + 1)
        codes = np.empty(len(rows), np.uint8)
        for part in chunks(len(rows), len(window) ** 2):  # Their windows are laid side by side.
            down = np.clip(rows[part, None] + window[:, None, None], 0, height - 1)
            across = np.clip(columns[part, None] + window, 0, width - 1)
            windows = values_at(self.pixels, down, across)
            strip = windows.reshape(len(window), -1, windows.shape[-1])
            middle = _measured(strip, self.to_points, slice(_REACH, _REACH + 1))[1]
            codes[part] = middle[0, _REACH :: len(window)]
        return codes

    def strips(self, scale: int = 1) -> list[slice]:
        return _strips(self.pixels, scale)


def points_of(pixels: NDArray[np.uint8], to_points: ToPoints) -> NDArray[np.float32]:
    return to_points(pixels.reshape(-1, pixels.shape[2])).reshape(*pixels.shape[:2], -1)


def cells_of(rows: slice) -> slice:
    return slice(rows.start // CELL, -(-rows.stop // CELL))


def _strips(pixels: Rows, scale: int) -> list[slice]:
    """Cut into even strips of whole tiles, of about ``scale`` chunks each."""
    height, width = pixels.shape[:2]
    unit, count = CELL * _TILE[0], -(-height * width // (scale * CHUNK_PIXELS))
    return spans(height, -(-height // (count * unit)) * unit)


def _activity(planes: NDArray[np.float32], rows: slice) -> NDArray[np.uint8]:
    """Return the activity of some rows of (n, h, w) planes, whose edges are repeated."""
    height, width = planes.shape[1:]
    near, inside = with_halo(rows, _REACH)
    padded = np.empty((rows.stop - rows.start + 2 * _REACH, width + 2 * _REACH), np.float32)
    top, stop = _REACH - inside.start, _REACH + min(near.stop, height) - rows.start
    codes = np.zeros((rows.stop - rows.start, width), np.uint8)
    scratch = np.empty((3, padded.shape[1]), np.float32)
    for plane in planes:
        body = padded[:, _REACH:-_REACH]
        body[top:stop], body[:top], body[stop:] = plane[near], plane[0], plane[-1]
        padded[:, :_REACH], padded[:, -_REACH:] = body[:, :1], body[:, -1:]
        kernel.raise_activity(padded, _VARIANCE_FLOOR, scratch, codes)
    return codes


def _planes(points: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return a view of the lightness, and of any alpha."""
    return points[..., ::3].transpose(2, 0, 1)


def _measured(
    pixels: Rows, to_points: ToPoints, rows: slice
) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Return the points and the activity of some rows."""
    near, inside = with_halo(rows, _REACH)
    points = points_of(pixels[near], to_points)
    return points[inside], _activity(_planes(points), inside)


def _cell_ranges(pixels: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    height, width, channels = pixels.shape
    low, high = np.empty((2, -(-height // CELL), -(-width // CELL), channels), np.uint8)
    kernel.ranges(pixels, np.empty((2, width * channels), np.uint8), low, high)
    if channels == 4:  # Colour under alpha 0 has no influence.
        is_transparent = high[..., 3] == 0
        low[is_transparent] = high[is_transparent] = 0
    return low, high


def _widest(low: NDArray[np.uint8], high: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(np.maximum.reduce(list(np.moveaxis(high - low, 2, 0))))


def analyze(pixels: Rows, to_points: ToPoints, jobs: int | None) -> Scene:
    """Measure the activity of (h, w, 3 or 4) pixels; ``to_points`` gives the quality space."""
    size, cells = pixels.shape[:2], tuple(-(-length // CELL) for length in pixels.shape[:2])
    activity = np.empty(size, np.uint8) if is_small(size) else None
    held = np.empty(pixels.shape, np.float32) if math.prod(size) <= _HELD_POINTS else None
    means = np.empty((pixels.shape[2] - 2, *cells), np.float32)
    is_uniform = np.empty(cells, bool)

    def measure(rows: slice) -> None:
        strip = pixels[rows]
        if activity is None:
            points = points_of(strip, to_points)
        else:
            points, activity[rows] = _measured(pixels, to_points, rows)
        if held is not None:
            held[rows] = points
        means[:, cells_of(rows)] = halved(halved(_planes(points)))
        is_uniform[cells_of(rows)] = _widest(*_cell_ranges(strip)) == 0

    thread_map(measure, _strips(pixels, 1), jobs)
    coarse = np.concatenate([_activity(means, rows) for rows in chunks(*cells)])
    lazy = LazyRows(size, coarse.dtype, lambda rows: _measured(pixels, to_points, rows)[1])
    return Scene(
        pixels, lazy if activity is None else activity, coarse, is_uniform, to_points, held
    )


def spread(values: NDArray[Any], reach: int, combine: np.ufunc = np.maximum) -> NDArray[Any]:
    """Return the greatest value, or the least, within ``reach`` along the first two axes."""
    for axis in (0, 1):
        source, values = values.swapaxes(0, axis), values.copy()
        target = values.swapaxes(0, axis)
        for step in range(1, reach + 1):
            combine(target[step:], source[:-step], out=target[step:])
            combine(target[:-step], source[step:], out=target[:-step])
    return values


def _uniform_cells(scene: Scene) -> tuple[NDArray[np.uint32], NDArray[np.intp], NDArray[np.intp]]:
    """Return the RGBA words of uniform cells, how many have each, and how many are in a ramp."""
    words, counts = np.empty(0, "<u4"), np.empty((2, 0))
    for rows in scene.strips(8):
        is_uniform = scene.is_uniform[cells_of(rows)]
        if not is_uniform.any():
            continue
        near, inside = with_halo(rows, CELL)
        low, high = _cell_ranges(scene.pixels[near])
        steps = _widest(spread(low, 1, np.minimum), spread(high, 1))[cells_of(inside)][is_uniform]
        found = np.ascontiguousarray(with_alpha(low[cells_of(inside)][is_uniform])).view("<u4")[
            :, 0
        ]
        # Each run of one colour is counted first, as sorting all its cells would take longer.
        starts = np.flatnonzero(np.concatenate([[True], found[1:] != found[:-1]]))
        is_ramp = (steps > 0) & (steps <= _RAMP_LEVELS)
        new = np.diff(starts, append=len(found)), np.add.reduceat(is_ramp, starts, dtype=np.intp)
        words, places = np.unique(np.concatenate([words, found[starts]]), return_inverse=True)
        counts = np.array([np.bincount(places, each) for each in np.hstack([counts, new])])
    areas, ramps = counts.astype(np.intp)
    return words, areas, ramps


def flat_colors(scene: Scene) -> NDArray[np.uint8]:
    """Return the (n, 4) colours of areas that are flat by design, the largest first."""
    if not scene.is_uniform.any():
        return np.empty((0, 4), np.uint8)
    colors, areas, ramps = _uniform_cells(scene)
    areas -= ramps
    order = np.argsort(-areas, kind="stable")
    order = order[((areas > 1) & (3 * areas > ramps))[order]][:_MOST_CANDIDATES]
    is_large = areas[order] > np.maximum(_LARGE_AREA * scene.is_uniform.size, ramps[order])
    # The blocks of a JPEG's sky or shadows are uniform too, but come in many close shades.
    twins = colors[order, None].astype(np.int64) + _TWIN_OFFSETS
    has_twin = (colors.take(np.searchsorted(colors, twins), mode="clip") == twins).any(1)
    if scene.is_uniform.mean() > _GRAPHIC_SHARE:  # So do a heat map's cells, but with hard edges.
        has_twin &= 2 * ramps[order] > areas[order]
    flat: NDArray[np.uint32] = colors[order[is_large | ~has_twin]]
    return flat.view(np.uint8).reshape(-1, 4)


def has_color(pixels: NDArray[np.uint8], colors: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Flag the (h, w) pixels that are among (n, 4) colours."""
    found = np.zeros(pixels.shape[:2], bool)
    if len(colors):
        words = np.sort(colors.view("<u4")[:, 0])
        kernel.find_colors(pixels.reshape(-1, pixels.shape[2]), words, found.view(np.uint8).ravel())
    return found


class Sampler:
    """Cuts the same tiles from a scene and from its maps, and stacks them into a small picture.

    Flat tiles are left out, as the score ignores them. A small scene is its own sample.
    """

    def __init__(self, scene: Scene, pixels: int) -> None:
        height, width = scene.activity.shape
        self._tile = min(_TILE[0], height // CELL), min(_TILE[1], width // CELL)
        self._places: tuple[NDArray[np.intp], NDArray[np.intp]] | None = None
        self.scene, self.detail_share = scene, 1.0  # of the tiles, those that are not flat
        if height * width <= 2 * pixels or not all(self._tile):
            return
        grid = height // CELL // self._tile[0], width // CELL // self._tile[1]
        self._grid = grid
        is_flat = self._tiles(scene.is_uniform).all((2, 3))
        rows, columns = np.nonzero(~is_flat | is_flat.all())
        self.detail_share = len(rows) / is_flat.size
        count = min(pixels // (CELL * CELL * self._tile[0] * self._tile[1]), len(rows))
        # Even steps through the tiles by activity represent smooth and busy areas alike.
        activity = self._tiles(scene.coarse_activity)[rows, columns].mean((1, 2))
        order = np.argsort(activity, kind="stable")
        chosen = np.sort(order[((np.arange(count) + 0.5) * len(order) / count).astype(int)])
        self._places = rows[chosen], columns[chosen]
        tiles = self.cut(scene.pixels)
        self.scene = Scene(
            tiles,
            self.cut(scene.activity),
            self.cut(scene.coarse_activity, 1),
            self.cut(scene.is_uniform, 1),
            scene.to_points,
            points_of(tiles, scene.to_points),
        )

    def _tiles(self, cells: NDArray[Any]) -> NDArray[Any]:
        (down, across), (height, width) = self._grid, self._tile
        whole = cells[: down * height, : across * width]
        return whole.reshape(down, height, across, width).swapaxes(1, 2)

    def cut(self, values: Rows, cell: int = CELL) -> NDArray[Any]:
        """Sample a map that has ``cell`` values along the side of each cell."""
        if self._places is None:
            return values[:]
        height, width = cell * self._tile[0], cell * self._tile[1]
        tiles = []
        for row in np.unique(self._places[0]):
            strip = values[row * height : (row + 1) * height]
            lefts = width * self._places[1][self._places[0] == row]
            tiles += [strip[:, left : left + width].copy() for left in lefts]
        return np.concatenate(tiles)
