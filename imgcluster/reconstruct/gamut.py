"""What a palette can mix, and what to aim for when it cannot mix a colour."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import LUMA
from imgcluster.kernels import gamut as kernel

ToPoints = Callable[[NDArray[np.uint8]], NDArray[np.float32]]

# The corners of the RGB cube, from black to white.
CUBE_CORNERS = (255 * np.indices((2, 2, 2)).reshape(3, -1).T).astype(np.uint8)
_BRIGHTNESS = {"rgb": LUMA, "linear": (0.2126, 0.7152, 0.0722)}  # Other spaces start with it.
# How much errors of brightness and of hue count beside one of saturation (benchmarks/inks.py). With
# twice this weight on brightness, a panel whose white is dim would show yellow as white.
_BRIGHTNESS_WEIGHT = 5
_HUE_WEIGHT = 2
_MOST_INKS = 8  # A larger palette has greys of its own, or colours near them.
_NEUTRAL_SPREAD = 24  # The channels of a measured black or white differ by up to about this.
_STRETCH_MARGIN, _MOST_STRETCH = 1.2, 8


class Gamut:
    """Turns pixels into points that a palette's opaque entries can mix."""

    def __init__(self, colors: NDArray[np.uint8], to_points: ToPoints, space: str) -> None:
        self._to_points, self._entries = to_points, to_points(colors)
        is_opaque = (colors[:, 3:] == 255).all(1)
        opaque = self._entries[is_opaque, :3].astype(float)
        metric = _brightness_first(to_points(CUBE_CORNERS)[:, :3].astype(float), space)
        levels = np.minimum(8 * np.arange(kernel.GRID_SIDE), 255).astype(np.uint8)
        lattice = np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), -1).reshape(-1, 3)
        shifts = np.full((len(lattice), 4), np.nan, np.float32)
        self._hull = (
            to_points(lattice),
            opaque @ metric.T,
            metric,
            np.linalg.inv(metric),
            _HUE_WEIGHT,
            shifts,
        )
        self._stretch = _chroma_stretch(colors[is_opaque, :3], opaque)

    def stretched(self, points: NDArray[np.float32]) -> NDArray[np.float32]:
        """Convert points, in place, to the space in which to look for their nearest entries."""
        if self._stretch is not None:
            kernel.transform(points, self._stretch)
        return points

    def targets(self, pixels: NDArray[np.uint8], nearest: NDArray[Any]) -> NDArray[np.float32]:
        """Return `stretched` points for (n, channels) pixels, given their ``nearest`` entries."""
        points = self._to_points(pixels)
        kernel.move_inside(pixels, nearest, self._entries, *self._hull, points)
        return self.stretched(points)


def _brightness_first(corners: NDArray[np.float64], space: str) -> NDArray[np.float64]:
    """Return a matrix from points to weighted brightness and two axes of chroma."""
    grey = corners[-1] - corners[0]
    brightness = np.array(_BRIGHTNESS.get(space, (1, 0, 0)))
    chroma = np.linalg.svd(grey[None])[2][1:]
    pure = np.linalg.norm((corners[1:-1] - corners[0]) @ chroma.T, axis=1).mean()
    rows = [brightness * _BRIGHTNESS_WEIGHT / (brightness @ grey), chroma / pure]
    return np.asarray(255 * np.vstack(rows))


def _chroma_stretch(
    colors: NDArray[np.uint8], entries: NDArray[np.float64]
) -> NDArray[np.float32] | None:
    """Return a matrix that stretches chroma until every grey is nearest to a neutral ink.

    Otherwise inks that cancel out, such as red, green and blue, would make up most of a grey.
    """
    is_neutral = np.ptp(colors, axis=1) <= _NEUTRAL_SPREAD
    neutrals = entries[is_neutral][np.argsort(colors[is_neutral] @ LUMA)]
    inks = entries[~is_neutral]
    if len(colors) > _MOST_INKS or len(neutrals) < 2 or not _cancel_out(colors[~is_neutral]):
        return None
    axis = neutrals[-1] - neutrals[0]
    along = np.outer(axis, axis) / (axis @ axis or 1)
    # An ink is nearest to some mix of two neutrals if it lies in the ball that they span.
    needed = 0.0
    for dark, light in pairwise(neutrals):
        inside = -np.einsum("ij,ij->i", (inks - dark) @ along, (inks - light) @ along)
        chroma = np.square((inks - (dark + light) / 2) @ (np.eye(3) - along)).sum(1)
        needed = max(needed, (inside / np.maximum(chroma, 1e-9)).max())
    factor = min(_STRETCH_MARGIN * np.sqrt(needed), _MOST_STRETCH)
    return (along + factor * (np.eye(3) - along)).astype(np.float32) if factor > 1 else None


def _cancel_out(colors: NDArray[np.uint8]) -> bool:
    """Say whether some mix of these colours is about grey: no half of the hue circle is empty."""
    red, green, blue = colors.T.astype(float)
    hues = np.sort(np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue))
    return len(hues) > 1 and np.diff(hues, append=hues[0] + 2 * np.pi).max() < 1.1 * np.pi
