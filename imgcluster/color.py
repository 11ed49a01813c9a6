"""Colour spaces and colour notation."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgcluster.errors import OptionError
from imgcluster.frozen import frozen
from imgcluster.kernels import rows, spaces

SPACES = ("rgb", "oklab", "lab")
LUMA = np.array([0.299, 0.587, 0.114])
OPAQUE = np.array([0, 0, 0, 255], np.uint8)  # Or this into RGBA to make it opaque.

Color = str | Sequence[int]


@frozen()
class _RootSpace:
    """``outer @ cbrt(inner @ linear_rgb)``, with affine (3, 4) matrices."""

    inner: NDArray[np.float32]
    outer: NDArray[np.float32]
    knee: float  # The root continues as its tangent below this.


# Plain Oklab spends entries on shadows that no screen shows apart; this much flare evens them.
OKLAB_FLARE = 0.01
_SRGB_TO_LMS = [
    [0.4122214708, 0.5363325363, 0.0514459929],
    [0.2119034982, 0.6806995451, 0.1073969566],
    [0.0883024619, 0.2817188376, 0.6299787005],
]
_LMS_TO_OKLAB = [
    [0.2104542553, 0.7936177850, -0.0040720468],
    [1.9779984951, -2.4285922050, 0.4505937099],
    [0.0259040371, 0.7827717662, -0.8086757660],
]
_SRGB_TO_XYZ_D65 = [
    [0.412453, 0.357580, 0.180423],
    [0.212671, 0.715160, 0.072169],
    [0.019334, 0.119193, 0.950227],
]
_SRGB_TO_XYZ_D50 = [
    [0.436075, 0.385065, 0.143080],
    [0.222504, 0.716879, 0.060617],
    [0.013932, 0.097104, 0.714173],
]


def _cielab(to_xyz: list[list[float]]) -> _RootSpace:
    over_white = to_xyz / np.sum(to_xyz, axis=1, keepdims=True)
    return _RootSpace(
        np.column_stack([over_white, [0] * 3]).astype(np.float32),
        np.array([[0, 116, 0, -16], [500, -500, 0, 0], [0, 200, -200, 0]], np.float32),
        knee=(6 / 29) ** 3,
    )


def _oklab(flare: float, axes: NDArray[np.float64]) -> _RootSpace:
    return _RootSpace(
        np.column_stack([_SRGB_TO_LMS, [flare] * 3]).astype(np.float32),
        (100 * (axes @ np.column_stack([_LMS_TO_OKLAB, [0] * 3]))).astype(np.float32),
        knee=1e-6,
    )


# Where the quality score measures error, and `shrink` fits its palettes (benchmarks/shrink.py).
# Its colour axes are turned to those of the cones' two opponent signals, and red-green stretched.
QUALITY_SPACE = "weighted-oklab"
_ROOT_SPACES = {
    "oklab": _oklab(OKLAB_FLARE, np.eye(3)),
    QUALITY_SPACE: _oklab(0.005, np.array([[1, 0, 0], [0, 1.35, 0.4], [0, -0.3, 1.05]])),
    "lab": _cielab(_SRGB_TO_XYZ_D65),
    "lab-d50": _cielab(_SRGB_TO_XYZ_D50),  # as Adobe's swatch files have it
}


def srgb_to_linear(values: NDArray[Any]) -> NDArray[np.float64]:
    """Undo the sRGB transfer curve; both sides are in 0..1."""
    return np.asarray(
        np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
    )


def linear_to_srgb(values: NDArray[Any]) -> NDArray[np.float64]:
    """Apply the sRGB transfer curve, clipping to 0..1."""
    values = np.clip(values, 0, 1)
    curved = 1.055 * values ** (1 / 2.4) - 0.055
    return np.asarray(np.where(values <= 0.0031308, values * 12.92, curved))


@cache
def _linear_table(levels: int) -> NDArray[np.float32]:
    return srgb_to_linear(np.linspace(0, 1, levels)).astype(np.float32)


def to_space(
    pixels: NDArray[Any], space: str, order: Literal["C", "F"] = "C"
) -> NDArray[np.float32]:
    """Convert (n, 3 or more) uint8 or uint16 sRGB to (n, 3) coordinates.

    ``rgb`` and ``linear`` span 0..255. ``lab`` (D65) and ``oklab`` have white at lightness 100.
    ``order`` is the layout in memory that suits the caller best.
    """
    levels = 1 << 8 * pixels.itemsize
    if space == "rgb":
        if levels == 256 and pixels.shape[1] == 4 and pixels.flags.c_contiguous:
            # NumPy is slow to convert three of every four bytes.
            colors = np.empty((len(pixels), 3), np.uint8)
            rows.leading_bytes(pixels, colors)
            pixels = colors
        values = pixels[:, :3].astype(np.float32, order)
        return values if levels == 256 else values / np.float32(257)
    if space == "linear":
        return np.take(_linear_table(levels) * np.float32(255), pixels[:, :3])
    root = _ROOT_SPACES[space]
    out = np.empty((len(pixels), 3), np.float32, order)
    table = _linear_table(levels)
    spaces.convert(np.ascontiguousarray(pixels), table, root.inner, root.outer, root.knee, out)
    return out


def from_space(points: NDArray[Any], space: str) -> NDArray[np.float64]:
    """Convert (n, 3) coordinates to unrounded sRGB, clipped to 0..255."""
    if space == "rgb":
        return points.astype(np.float64).clip(0, 255)
    root = _ROOT_SPACES[space]
    rooted = _undo_affine(root.outer, points)
    bend = np.cbrt(root.knee)
    mixed = np.where(rooted > bend, rooted**3, root.knee + (rooted - bend) * 3 * bend**2)
    return 255 * linear_to_srgb(_undo_affine(root.inner, mixed))


def xyz_to_srgb(xyz: Sequence[float], white: str) -> NDArray[np.float64]:
    """Convert CIE XYZ, under the white ``d50`` or ``d65``, to sRGB clipped to 0..1."""
    to_xyz = {"d50": _SRGB_TO_XYZ_D50, "d65": _SRGB_TO_XYZ_D65}[white]
    return linear_to_srgb(np.linalg.solve(to_xyz, xyz))


def _undo_affine(matrix: NDArray[np.float32], points: NDArray[Any]) -> NDArray[np.float64]:
    inverse = np.linalg.inv(matrix[:, :3].astype(np.float64))
    return np.asarray((points - matrix[:, 3]) @ inverse.T)


def parse_color(color: Color) -> tuple[int, int, int, int]:
    """Read ``#rgb``, ``#rrggbb``, ``#rrggbbaa`` (``#`` optional), a CSS name or 3-4 levels."""
    if not isinstance(color, str):
        levels = np.asarray(color)
        if levels.shape in {(3,), (4,)} and np.isin(levels, np.arange(256)).all():
            red, green, blue, alpha = (*map(int, levels), 255)[:4]
            return red, green, blue, alpha
        raise OptionError(f"{color!r} is not a colour; give three or four whole levels in 0..255")
    text = color.strip().lower()
    if match := re.fullmatch(r"(?:#|0x)?([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})", text):
        digits = match[1] if len(match[1]) > 4 else "".join(2 * digit for digit in match[1])
        red, green, blue, alpha = (*bytes.fromhex(digits), 255)[:4]
        return red, green, blue, alpha
    from PIL import ImageColor

    if text in ImageColor.colormap:
        red, green, blue = ImageColor.getrgb(text)[:3]
        return red, green, blue, 255
    raise OptionError(f"{color!r} is not a colour; write hex like #e4002b, or a name like white")


def to_hex(color: ArrayLike) -> str:
    """Write ``#rrggbb``, or ``#rrggbbaa`` for a colour that is not opaque."""
    levels = np.asarray(color, np.uint8).tobytes()
    return "#" + (levels[:3] if levels[3:] == b"\xff" else levels).hex()


def with_alpha(colors: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return (n, 3 or 4) colours as (n, 4)."""
    if colors.shape[1] == 4:
        return colors
    out = np.empty((len(colors), 4), np.uint8)
    out[:, :3], out[:, 3] = colors, 255
    return out


def without_needless_alpha(colors: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return (n, 3 or 4) colours as (n, 3) if all are opaque."""
    return np.ascontiguousarray(colors[:, :3]) if (colors[:, 3:] == 255).all() else colors


def take_rows(table: NDArray[Any], places: NDArray[np.integer[Any]]) -> NDArray[Any]:
    """Return ``table[places]`` for a table of colours or pixels; the places must be in range."""
    table = np.ascontiguousarray(table)
    out = np.empty((places.size, table.shape[1]), table.dtype)
    rows.take(table.view(np.uint8), np.ascontiguousarray(places).reshape(-1), out.view(np.uint8))
    return out.reshape(*places.shape, table.shape[1])
