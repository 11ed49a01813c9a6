"""Where in a picture an error would show: its activity, and its flat colours."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import with_alpha
from imgcluster.filters import halved
from imgcluster.frozen import frozen
from imgcluster.kernels import cells as kernel
from imgcluster.parallel import CHUNK_PIXELS, spans, thread_map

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
_HELD_PIXELS = 1 << 20
_TILE = (8, 32)  # in cells


@frozen()
class Scene:
    """An 8-bit picture, or a sample of it, with how much its texture hides."""

    pixels: NDArray[np.uint8]  # (h, w, 3 or 4)
    activity: NDArray[np.uint8]  # (h, w): indices of `VARIANCES`
    coarse_activity: NDArray[np.uint8]  # the same, for the means of cells
    is_uniform: NDArray[np.bool_]  # for each cell, whether it is of one colour
    to_points: ToPoints
    held_points: NDArray[np.float32] | None = None  # A small scene converts its pixels only once.

    def points(self, rows: slice) -> NDArray[np.float32]:
        """Return some rows in the quality space. They must not be changed."""
        if self.held_points is not None:
            return self.held_points[rows]
        return points_of(self.pixels[rows], self.to_points)

    def strips(self, scale: int = 1) -> list[slice]:
        return _strips(self.pixels, scale)


def points_of(pixels: NDArray[np.uint8], to_points: ToPoints) -> NDArray[np.float32]:
    return to_points(pixels.reshape(-1, pixels.shape[2])).reshape(*pixels.shape[:2], -1)


def cells_of(rows: slice) -> slice:
    return slice(rows.start // CELL, -(-rows.stop // CELL))


def _strips(pixels: NDArray[Any], scale: int) -> list[slice]:
    """Cut into even strips of whole tiles, of about ``scale`` chunks each."""
    height, width = pixels.shape[:2]
    unit, count = CELL * _TILE[0], -(-height * width // (scale * CHUNK_PIXELS))
    return spans(height, -(-height // (count * unit)) * unit)


def _activity(planes: NDArray[np.float32]) -> NDArray[np.uint8]:
    codes = np.zeros(planes.shape[1:], np.uint8)
    scratch = np.empty((3, planes.shape[2] + 4), np.float32)
    for plane in planes:
        kernel.raise_activity(np.pad(plane, 2, "edge"), _VARIANCE_FLOOR, scratch, codes)
    return codes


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


def analyze(pixels: NDArray[np.uint8], to_points: ToPoints, jobs: int | None) -> Scene:
    """Measure the activity of (h, w, 3 or 4) pixels; ``to_points`` gives the quality space."""
    activity = np.empty(pixels.shape[:2], np.uint8)
    held = np.empty(pixels.shape, np.float32) if activity.size <= _HELD_PIXELS else None

    def cell_means(rows: slice) -> NDArray[np.float32]:
        top = max(rows.start - 2, 0)
        points = points_of(pixels[top : rows.stop + 2], to_points)
        planes = np.ascontiguousarray(np.moveaxis(points[..., ::3], 2, 0))  # lightness and alpha
        inside = slice(rows.start - top, rows.stop - top)
        if held is not None:
            held[rows] = points[inside]
        activity[rows] = _activity(planes)[inside]
        return halved(halved(planes[:, inside]))

    means = np.concatenate(thread_map(cell_means, _strips(pixels, 1), jobs), axis=1)
    is_uniform = _widest(*_cell_ranges(pixels)) == 0
    return Scene(pixels, activity, _activity(means), is_uniform, to_points, held)


def spread(values: NDArray[Any], reach: int, combine: np.ufunc = np.maximum) -> NDArray[Any]:
    """Return the greatest value, or the least, within ``reach`` along the first two axes."""
    for axis in (0, 1):
        source, values = values.swapaxes(0, axis), values.copy()
        target = values.swapaxes(0, axis)
        for step in range(1, reach + 1):
            combine(target[step:], source[:-step], out=target[step:])
            combine(target[:-step], source[step:], out=target[:-step])
    return values


def flat_colors(scene: Scene) -> NDArray[np.uint8]:
    """Return the (n, 4) colours of areas that are flat by design, the largest first."""
    if not scene.is_uniform.any():
        return np.empty((0, 4), np.uint8)
    low, high = _cell_ranges(scene.pixels)
    steps = _widest(spread(low, 1, np.minimum), spread(high, 1))[scene.is_uniform]
    words = np.ascontiguousarray(with_alpha(low[scene.is_uniform])).view("<u4")[:, 0]
    colors, places, areas = np.unique(words, return_inverse=True, return_counts=True)
    ramps = np.bincount(places[(steps > 0) & (steps <= _RAMP_LEVELS)], minlength=len(colors))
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
        is_flat = self._tiles(scene.is_uniform, 1).all((2, 3))
        rows, columns = np.nonzero(~is_flat | is_flat.all())
        self.detail_share = len(rows) / is_flat.size
        count = min(pixels // (CELL * CELL * self._tile[0] * self._tile[1]), len(rows))
        # Even steps through the tiles by activity represent smooth and busy areas alike.
        activity = self._tiles(scene.coarse_activity, 1)[rows, columns].mean((1, 2))
        order = np.argsort(activity, kind="stable")
        chosen = np.sort(order[((np.arange(count) + 0.5) * len(order) / count).astype(int)])
        self._places = rows[chosen], columns[chosen]
        self.scene = Scene(
            self.cut(scene.pixels),
            self.cut(scene.activity),
            self.cut(scene.coarse_activity, 1),
            self.cut(scene.is_uniform, 1),
            scene.to_points,
            points_of(self.cut(scene.pixels), scene.to_points),
        )

    def _tiles(self, values: NDArray[Any], cell: int) -> NDArray[Any]:
        (down, across), height, width = self._grid, cell * self._tile[0], cell * self._tile[1]
        whole = values[: down * height, : across * width]
        return whole.reshape(down, height, across, width, *values.shape[2:]).swapaxes(1, 2)

    def cut(self, values: NDArray[Any], cell: int = CELL) -> NDArray[Any]:
        """Sample a map that has ``cell`` values along the side of each cell."""
        if self._places is None:
            return values
        return np.concatenate(self._tiles(values, cell)[self._places])
