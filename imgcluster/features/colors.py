"""8-bit colours as points, with alpha as a fourth axis.

The four axes are such that a squared distance is the mean of the squared errors seen over black
and over white. An opaque colour is its three plain coordinates and a zero.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import from_space, to_space
from imgcluster.kernels import spaces


@cache
def _transparent_point(space: str) -> NDArray[np.float32]:
    black, white = to_space(np.array([[0] * 3, [255] * 3], np.uint8), space)
    return np.append((black + white) / 2, np.linalg.norm(white - black) / 2).astype(np.float32)


def color_points(colors: NDArray[np.uint8], space: str, width: int) -> NDArray[np.float32]:
    """Return (n, ``width``) points for (n, 3 or 4) colours; a width of 3 ignores alpha."""
    points = to_space(colors, space)
    if width == 3:
        return points
    out = np.zeros((len(colors), 4), np.float32)
    if colors.shape[1] == 3:
        out[:, :3] = points
        return out
    spaces.fade(
        np.ascontiguousarray(points), np.ascontiguousarray(colors), _transparent_point(space), out
    )
    return out


def point_colors(points: NDArray[Any], space: str) -> NDArray[np.uint8]:
    """Return the nearest visible (n, 4) colours to (n, 3 or 4) points."""
    alpha = np.full((len(points), 1), 255.0)
    if points.shape[1] == 4:
        transparent = _transparent_point(space)
        alpha = np.clip(np.rint(255 * (1 - points[:, 3:] / transparent[3])), 1, 255)
        points = (points[:, :3] - transparent[:3] * (1 - alpha / 255)) / (alpha / 255)
    return np.hstack([np.rint(from_space(points, space)), alpha]).astype(np.uint8)
