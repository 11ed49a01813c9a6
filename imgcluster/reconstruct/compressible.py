"""Changing pixels, where it does not show, so that they compress well.

kernels/parsing.py has the method for indices. The constants are tuned with benchmarks/shrink.py.
"""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import parsing as kernel
from imgcluster.kernels import predictors
from imgcluster.parallel import chunks, thread_map
from imgcluster.reconstruct.visibility import VARIANCES, Scene, spread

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


def pixel_kinds(scene: Scene, is_flat: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Sort pixels by how they may change.

    Flat colours keep their nearest entry, and so do their edges. That keeps text crisp, and a
    letter the same wherever it occurs, which DEFLATE finds by itself.
    """
    kinds = scene.activity.copy()
    if scene.pixels.shape[2] == 4:
        np.add(kinds, _OPAQUE, out=kinds, where=scene.pixels[..., 3] == 255)
    np.copyto(kinds, kernel.FIXED_KIND, where=spread(is_flat, _EDGE_REACH))
    return kinds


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
    scene: Scene,
    kinds: NDArray[np.uint8],
    indices: NDArray[np.uint8],
    mapping: Mapping,
    jobs: int | None,
) -> None:
    """Apply a mapping to a still's nearest ``indices``, in place."""

    def remap_strip(rows: slice) -> None:
        mapping.apply(scene.points(rows), kinds[rows], indices[rows])

    thread_map(remap_strip, scene.strips(2), jobs)


def remap_frames(
    scene: Scene,
    kinds: NDArray[np.uint8],
    indices: NDArray[np.uint8],
    mapping: Mapping,
    changed_rows: NDArray[np.bool_],
) -> None:
    """Like `remap`, but a pixel keeps its index until its colour visibly changes: none shimmers.

    The scene holds the rows of an animation that (frames, h) ``changed_rows`` flags.
    """
    first = slice(0, changed_rows.shape[1])
    anchors = scene.points(first).copy()  # each pixel's colour when it last got a new index
    mapping.apply(anchors, kinds[first], indices[first])
    canvas = indices[first].copy()
    gains = np.square(_GAINS[:, : anchors.shape[2]]).astype(np.float32)
    for is_changed, ends in zip(
        changed_rows[1:], pairwise(changed_rows.sum(1).cumsum()), strict=True
    ):
        if not is_changed.any():
            continue
        rows = slice(*ends)
        points, old = scene.points(rows), anchors[is_changed]
        shows = gains.take(scene.activity[rows], axis=0)
        drift = np.einsum("ijk,ijk->ij", np.square(points - old), shows)
        is_fixed = kinds[rows] == kernel.FIXED_KIND
        moves = np.where(is_fixed, drift > 0, drift > _HELD_ERROR * mapping.rate)
        if points.shape[2] == 4:
            moves |= points[..., 3] != old[..., 3]
        np.copyto(old, points, where=moves[..., None])
        np.copyto(indices[rows], canvas[is_changed], where=~moves)
        free = np.where(moves, kinds[rows], np.uint8(kernel.FIXED_KIND))
        mapping.apply(points, free, indices[rows])
        anchors[is_changed], canvas[is_changed] = old, indices[rows]


def without_hidden(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return a copy of (h, w, 3 or 4) pixels, with no colour under alpha 0."""
    pixels = pixels.copy()
    if pixels.shape[2] == 4:
        np.copyto(pixels.view("<u4")[..., 0], 0, where=pixels[..., 3] == 0)
    return pixels


def rounded(scene: Scene, is_flat: NDArray[np.bool_], step: float) -> NDArray[np.uint8]:
    """Return true colours whose residuals are multiples of about ``step``, or more in texture."""
    sizes = step * (1 - _SMOOTHNESS / 2) / _LIGHTNESS_GAINS
    # Odd steps have a level at their middle, so rounding has no bias.
    table = (2 * np.clip(sizes // 2, 0, 15) + 1).astype(np.uint8)
    steps = np.empty_like(scene.activity)
    for rows in chunks(*steps.shape):
        steps[rows] = table.take(scene.activity[rows])
    np.copyto(steps, 1, where=spread(is_flat, _EDGE_REACH))
    pixels = without_hidden(scene.pixels)
    predictors.round_residuals(pixels, steps)
    return pixels
