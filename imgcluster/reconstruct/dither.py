"""Dithering: error diffusion and ordered patterns."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import LUMA
from imgcluster.kernels import dither as kernel
from imgcluster.parallel import chunks, prefetched, thread_map
from imgcluster.reconstruct.gamut import CUBE_CORNERS, Gamut, ToPoints

# Shares of the error: ahead, below and behind, below, below and ahead, two pixels on.
_DIFFUSIONS = {"floyd-steinberg": np.array([7, 3, 5, 1, 0]) / 16, "atkinson": np.ones(5) / 8}
# A larger fitted palette lies close to all of its picture's colours. Gamut mapping would cost it a
# third more time, and from 16 colours gain no SSIMULACRA2 (benchmarks/perceptual.py).
_MOST_MAPPED_COLORS = 4


@cache
def bayer() -> NDArray[np.float32]:
    ranks = np.zeros((1, 1))
    for _ in range(4):
        ranks = np.block([[4 * ranks, 4 * ranks + 2], [4 * ranks + 3, 4 * ranks + 1]])
    return ((ranks + 0.5) / ranks.size).astype(np.float32)


@cache
def blue_noise(side: int = 64) -> NDArray[np.float32]:
    """Rank a torus's cells by always filling the largest void (after Ulichney, 1993)."""
    offsets = np.minimum(np.arange(side), side - np.arange(side)) ** 2
    squared = offsets[:, None] + offsets
    # The faint, wide term tells apart voids that lie beyond the Gaussian's reach.
    bump = np.exp(-squared / (2 * 1.7**2)) + 1e-3 / (1 + squared)
    bump[0, 0] = np.inf
    bumps = np.tile(bump, (2, 2))
    crowding = 1e-2 * (np.arange(side * side) ** 2 * 0.6180339887 % 1).reshape(side, side)
    thresholds = np.empty((side, side), np.float32)
    for rank in range(side * side):
        y, x = divmod(int(crowding.argmin()), side)
        thresholds[y, x] = (rank + 0.5) / side**2
        crowding += bumps[side - y : 2 * side - y, side - x : 2 * side - x]
    return thresholds


class Ditherer:
    """Dithers one picture from top to bottom, in strips of any height."""

    def __init__(
        self,
        name: str,
        strength: float,
        colors: NDArray[np.uint8],
        to_points: ToPoints,
        space: str,
        is_fitted: bool,
        jobs: int | None,
    ) -> None:
        """``to_points`` gives the three or four axes, of ``space``, in which errors add up."""
        self._name, self._strength, self._to_points, self._jobs = name, strength, to_points, jobs
        entries, corners = to_points(colors), to_points(CUBE_CORNERS)
        self._gamut = None
        has_opaque = (colors[:, 3:] == 255).all(1).any()
        if has_opaque and (len(colors) <= _MOST_MAPPED_COLORS or not is_fitted):
            self._gamut = Gamut(colors, to_points, space)
            entries = self._gamut.stretched(entries)
        self._ranks = np.argsort(np.argsort(colors[:, :3] @ LUMA, kind="stable")).astype(np.int32)
        by_axis = np.zeros((4, len(entries)), np.float32)
        by_axis[: entries.shape[1]] = entries.T
        extremes = np.vstack([corners, entries])[:, :3]
        low, high = extremes.min(0), extremes.max(0)
        span = float((high - low).max())
        # Error may build up a little past the gamut; without a bound it would smear for ever.
        margin = span / 2
        bounds = np.array([[*(low - margin), 0], [*(high + margin), span]], np.float32)
        step = np.clip(_typical_gap(entries) / 4, span / 1000, span / 128)
        self._finder = by_axis, bounds, step, np.zeros(1 << 17, np.uint64)
        self._errors = np.zeros((6, 0, 4), np.float32)

    def __call__(self, pixels: NDArray[np.uint8], indices: NDArray[Any], top: int) -> None:
        """Turn the nearest ``indices`` of the rows from ``top`` into dithered ones."""

        def points(rows: slice) -> NDArray[np.float32]:
            colors = pixels[rows].reshape(-1, pixels.shape[2])
            if self._gamut:
                flat = self._gamut.targets(colors, indices[rows].reshape(-1))
            else:
                flat = self._to_points(colors)
            return flat.reshape(-1, pixels.shape[1], flat.shape[1])

        def place(rows: slice) -> tuple[Any, Any, Any, Any, int, NDArray[Any]]:
            return *self._finder, top + rows.start, indices[rows]

        parts = chunks(*indices.shape)
        if self._name in _DIFFUSIONS:
            if top == 0:
                self._errors = np.zeros((6, pixels.shape[1] + 2, 4), np.float32)
            shares = (_DIFFUSIONS[self._name] * self._strength).astype(np.float32)
            for rows, values in zip(parts, prefetched(points, parts, self._jobs), strict=True):
                kernel.diffuse(values, *place(rows), shares, self._errors)
        else:
            # A weaker pattern leaves out the sparse dots, of entries with a small part.
            thresholds = (
                0.5 + ((bayer() if self._name == "bayer" else blue_noise()) - 0.5) * self._strength
            )
            pattern = thresholds, (1 - self._strength) / 2 + 0.002, self._ranks, bool(self._gamut)

            def threshold(rows: slice) -> None:
                memory = np.zeros(kernel.BLEND_BYTES << 15, np.uint8)
                kernel.ordered(points(rows), *place(rows), pixels[rows], *pattern, memory)

            thread_map(threshold, parts, self._jobs)

    def frames(self, pixels: NDArray[np.uint8], indices: NDArray[Any], frames: list[slice]) -> None:
        """Dither an animation; a pixel that does not change keeps its index, so none flickers."""
        for before, rows in zip([None, *frames], frames, strict=False):
            self(pixels[rows], indices[rows], 0)
            if before:
                is_still = (pixels[rows] == pixels[before]).all(2)
                np.copyto(indices[rows], indices[before], where=is_still)


def _typical_gap(entries: NDArray[np.float32]) -> float:
    """Return how far the more crowded entries lie from their nearest neighbours."""
    some = entries[:: len(entries) // 64 + 1]
    gaps = np.square(some[:, None] - entries).sum(2)
    closest = np.sort(np.where(gaps > 0, gaps, np.inf).min(1))
    return float(np.sqrt(closest[len(closest) // 4]))
