"""Changing pixels, where it does not show, so that they compress well.

kernels/parsing.py has the method for indices. The constants are tuned with benchmarks/shrink.py.
"""

import math

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.kernels import parsing as kernel
from imgcluster.kernels import predictors
from imgcluster.parallel import CHUNK_PIXELS, spans, thread_map
from imgcluster.rasters import raster, with_halo
from imgcluster.reconstruct.visibility import VARIANCES, Scene, spread
from imgcluster.types import Rows

_EDGE_REACH = 3
_OPAQUE = len(VARIANCES)  # added to the activity code, in the kind of an opaque pixel
_FORBIDDING_GAIN, _FAR_COLOR = 1e4, 1e7

# By activity code: how much an error shows, on each of the four axes.
_LIGHTNESS_GAINS, _CHROMA_GAINS = (1 + VARIANCES / 2.2) ** -0.29, (1 + VARIANCES / 200) ** -0.5
_GAINS = np.c_[_LIGHTNESS_GAINS, 0.32 * _CHROMA_GAINS, 0.6 * _CHROMA_GAINS, _LIGHTNESS_GAINS]
# The shares of the errors to the left and above that a pixel makes up for. Where bands would show,
# they add up to nearly 1, which is full dithering.
_SMOOTHNESS = 1 / (1 + VARIANCES / 0.25)
_SMOOTH_SHARES = np.outer(_SMOOTHNESS, [0.125, 0.075, 0.075, 0.125])
_LEFT_SHARES = np.add(_SMOOTH_SHARES, [0.3, 0.35, 0.35, 0.3])
_ABOVE_SHARES = np.add(_SMOOTH_SHARES, [0.35, 0.4, 0.4, 0.35])

_RUN_BITS, _COPY_BITS, _LITERAL_BITS, _SURPRISAL_WEIGHT = 7.5, 5.5, 4.0, 0.5
_WINDOW_BYTES, _NO_COPY_BITS = 1 << 15, 1e6  # DEFLATE copies from no farther back.
_HELD_ERROR = 8  # In an animation, a pixel waits until its colour has drifted by this many rates.
_BAND_PIXELS = 4 * CHUNK_PIXELS  # of a frame
_RESTART_ROWS = 32


def fixed_pixels(is_flat: Rows) -> Rows:
    """Flag flat colours and their edges, which keep their nearest entry.

    That keeps text crisp, and a letter the same wherever it occurs, which DEFLATE finds by itself.
    """

    def read(rows: slice) -> NDArray[np.bool_]:
        near, inside = with_halo(rows, _EDGE_REACH)
        flags = is_flat[near]
        return (spread(flags, _EDGE_REACH) if flags.any() else flags)[inside]

    return raster(is_flat.shape, bool, read)


def _kinds(
    scene: Scene, rows: slice, activity: NDArray[np.uint8], is_fixed: NDArray[np.bool_]
) -> NDArray[np.uint8]:
    """Sort pixels by how they may change."""
    if scene.pixels.shape[2] == 4:
        is_opaque = scene.pixels[rows].view("<u4")[..., 0] >= 255 << 24
        activity = activity + is_opaque * np.uint8(_OPAQUE)
    return np.maximum(activity, is_fixed * np.uint8(kernel.FIXED_KIND))  # That kind is the highest.


class Entries:
    """A palette's (k, 4) points, and for each the closest few, which may stand in for it."""

    def __init__(self, points: NDArray[np.float32]) -> None:
        self.points = np.pad(points, [(0, 0), (0, 4 - points.shape[1])])
        axes = (points * _GAINS[0, : points.shape[1]].astype(np.float32)).T
        gaps = np.sum([np.square(axis[:, None] - axis) for axis in axes], axis=0)
        np.fill_diagonal(gaps, -1)
        # With the index in its low bits, a distance sorts fast, and alike on every processor.
        keys = np.sort(gaps.view(np.int32) & -256 | np.arange(len(points), dtype=np.int32))
        self.neighbors = keys.take(range(kernel.NEIGHBORS), 1, mode="wrap").astype(np.uint8)


class Mapping:
    """A palette, and the squared error that is accepted for each bit saved: the rate."""

    def __init__(self, entries: Entries, rate: float, row_bytes: int) -> None:
        self.rate, self._entries = rate, entries
        rows = np.stack([_GAINS / math.sqrt(rate), _LEFT_SHARES, _ABOVE_SHARES], axis=1)
        self._weights = np.concatenate([rows, rows], dtype=np.float32)
        self._weights[_OPAQUE:, :, 3] = _FORBIDDING_GAIN, 0, 0
        self._weights[kernel.FIXED_KIND] = np.c_[[_FORBIDDING_GAIN, 0, 0]]
        distances = row_bytes * np.arange(1, kernel.HISTORY_ROWS + 1)
        copies = np.where(distances < _WINDOW_BYTES, _COPY_BITS + np.log2(distances), _NO_COPY_BITS)
        self._bits = np.array([_RUN_BITS, *copies, _LITERAL_BITS, _SURPRISAL_WEIGHT], np.float32)

    def apply(
        self, points: NDArray[np.float32], kinds: NDArray[np.uint8], indices: NDArray[np.uint8]
    ) -> None:
        """Change the nearest ``indices`` of some rows, in place."""
        width = indices.shape[1]
        columns = (width + 2 * kernel.HISTORY_MARGIN) * kernel.HISTORY_ROWS
        tables = self._weights, self._entries.points, self._entries.neighbors, self._bits
        scratch = (
            np.full((4, columns), _FAR_COLOR, np.float32),
            np.zeros((2, width + 2, 4), np.float32),
            np.empty((width, 2), np.int32),
        )
        kernel.map_rows(points, kinds, *tables, *scratch, indices)


def remap(
    scene: Scene, is_fixed: Rows, indices: NDArray[np.uint8], mapping: Mapping, jobs: int | None
) -> None:
    """Apply a mapping to a still's nearest ``indices``, in place."""

    def remap_strip(rows: slice) -> None:
        if not (fixed := is_fixed[rows]).all():
            points, activity = scene.points_and_activity(rows)
            mapping.apply(points, _kinds(scene, rows, activity, fixed), indices[rows])

    thread_map(remap_strip, scene.strips(2), jobs)


def remap_frames(
    scene: Scene,
    is_fixed: Rows,
    indices: NDArray[np.uint8],
    mapping: Mapping,
    changed_rows: NDArray[np.bool_],
    jobs: int | None,
) -> None:
    """Like `remap`, but a pixel keeps its index until its colour visibly changes: none shimmers.

    The scene holds the rows of an animation that (frames, h) ``changed_rows`` flags.
    """
    gains = np.square(_GAINS).astype(np.float32)
    frame_tops = np.cumsum(changed_rows.sum(1)) - changed_rows.sum(1)

    def remap_band(band: slice) -> None:
        points, activity = scene.points_and_activity(band)
        anchors = points.copy()  # each pixel's colour when it last got a new index
        mapping.apply(anchors, _kinds(scene, band, activity, is_fixed[band]), indices[band])
        canvas, tops = indices[band].copy(), frame_tops + changed_rows[:, : band.start].sum(1)
        for is_changed, top in zip(changed_rows[1:, band], tops[1:], strict=True):
            if not is_changed.any():
                continue
            rows = slice(top, top + is_changed.sum())
            (points, activity), fixed = scene.points_and_activity(rows), is_fixed[rows].copy()
            rule = gains, _HELD_ERROR * mapping.rate
            earlier = np.flatnonzero(is_changed), anchors, canvas
            kernel.hold_still(
                points, activity, *rule, *earlier, fixed.view(np.uint8), indices[rows]
            )
            mapping.apply(points, _kinds(scene, rows, activity, fixed), indices[rows])
            canvas[is_changed] = indices[rows]

    height, width = changed_rows.shape[1], indices.shape[1]
    count = -(-height * width // _BAND_PIXELS)
    thread_map(remap_band, spans(height, -(-height // count)), jobs)


def without_hidden(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return (h, w, 3 or 4) pixels with no colour under alpha 0; a copy, if they had any."""
    if pixels.shape[2] == 3:
        return pixels
    words = pixels.view("<u4")
    if (words - np.uint32(1)).min() >= (1 << 24) - 1:  # The word 0 wraps round.
        return pixels
    return np.asarray(words * (words >= 1 << 24), "<u4").view(np.uint8)


def rounded(scene: Scene, is_fixed: Rows, step: float) -> Rows:
    """Return true colours whose residuals are multiples of about ``step``, or more in texture.

    The scene must be `without_hidden` colour.
    """
    sizes = step * (1 - _SMOOTHNESS / 2) / _LIGHTNESS_GAINS
    # Odd steps have a level at their middle, so rounding has no bias.
    table = (2 * np.clip(sizes // 2, 0, 15) + 1).astype(np.uint8)
    # A row follows from the one above. Reading starts again from the last of these before it.
    restarts = {0: scene.pixels[:1][0]}

    def rounded_from(top: int, stop: int) -> NDArray[np.uint8]:
        rows = slice(top, stop)
        steps = take_rows(table[:, None], scene.activity[rows])[..., 0]
        np.copyto(steps, 1, where=is_fixed[rows])
        pixels = scene.pixels[rows].copy()
        pixels[0] = restarts[top]
        predictors.round_residuals(pixels, steps)
        for row in range(top + _RESTART_ROWS, stop, _RESTART_ROWS):
            restarts[row] = pixels[row - top].copy()
        return pixels

    def read(rows: slice) -> NDArray[np.uint8]:
        top = rows.start - rows.start % _RESTART_ROWS
        while top not in restarts:
            top -= _RESTART_ROWS
        while top + _RESTART_ROWS < rows.start:
            rounded_from(top, top + _RESTART_ROWS + 1)
            top += _RESTART_ROWS
        return rounded_from(top, min(rows.stop + 1, scene.pixels.shape[0]))[
            rows.start - top : rows.stop - top
        ]

    return raster(scene.pixels.shape, np.uint8, read)
