"""Texture and colour for each cell of 4 by 4 pixels.

Energies are compressed within a cell and only then averaged, so that the border between a strong
texture and a weak one lies halfway through the change.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.filters import Planes, filled, gaussian, halved, radius
from imgcluster.kernels import textures as kernel
from imgcluster.parallel import spans

CELL = 4
# The halvings and the further smoothing at each scale of brightness (benchmarks/classes.py).
_SCALES = ((0, 0.0), (0, 1.0), (1, 0.9), (2, 0.9))
_A_SCALE = 7
TEXTURES = _A_SCALE * (len(_SCALES) + 1)  # The last scale is of hue. The bands' means follow.
IS_LOGARITHM = np.arange(TEXTURES) % _A_SCALE < 3
_FILLING = 6.0
HALO = 32 + radius(_FILLING) + 2  # in pixels; a whole number of cells
_FAINTEST = 1e-3  # Texture below this share of the brightness is no texture.
_BANDS_AT_ONCE = 8  # As floats at full size, all of a cube's bands would take gigabytes.


def _described(planes: Iterable[Planes], side: int, floor: Planes) -> list[Planes]:
    energies = np.zeros((kernel.ENERGIES, *floor.shape), np.float32)
    for plane in planes:
        lines = np.empty((kernel.ENERGIES, plane.shape[1]), np.float32)
        kernel.add_energies(plane, side, lines, energies)
    slope, axial, diagonal, curvature, bending, ridging = energies
    for size in (slope, bending, ridging):
        size += floor
    axial /= slope
    diagonal /= slope
    alignment = np.sqrt(axial * axial + diagonal * diagonal)
    logarithms = [np.log(slope), np.log(bending), np.log(ridging)]
    return [*logarithms, curvature / bending, alignment, axial / 2, diagonal / 2]


def _brightness_and_halves(
    bands: NDArray[Any], known: NDArray[np.bool_] | None
) -> tuple[Planes, Planes]:
    """Return the (1, h, w) mean of the bands, and each band at half size."""
    height, width, count = bands.shape
    total = np.zeros((1, height, width), np.float32)
    halves = np.empty((count, -(-height // 2), -(-width // 2)), np.float32)
    for group in spans(count, _BANDS_AT_ONCE):
        with np.errstate(over="ignore"):
            planes = np.moveaxis(bands[..., group], 2, 0).astype(np.float32, order="C")
        if bands.dtype.kind == "f":
            np.clip(planes, -1e17, 1e17, out=planes)  # Squares must fit in float32.
        if known is not None:
            planes = filled(planes, known, _FILLING)
        halves[group] = halved(planes)
        for plane in planes:
            total += plane
    total /= count
    return total, halves


def cell_features(
    bands: NDArray[Any], known: NDArray[np.bool_] | None
) -> tuple[Planes, Planes | None]:
    """Return the (features, h / 4, w / 4) of (h, w, bands) pixels, and how far to trust each cell.

    The trust is None if every pixel is ``known``.
    """
    brightness, halves = _brightness_and_halves(bands, known)
    trust = None
    if known is not None:
        share = halved(halved(known.astype(np.float32)))
        trust = share * (gaussian(share, 1) ** 8 + np.float32(1e-4))
    means = halved(halves)
    floor = _FAINTEST * np.abs(means).mean(0) + (1e-15 if bands.dtype.kind == "f" else 0.15)
    features, level = [], 0
    for halvings, sigma in _SCALES:
        if halvings > level:
            brightness, level = halved(brightness), halvings
        brightness = gaussian(brightness, sigma) if sigma else brightness
        features += _described(brightness, CELL >> level, floor)
    if len(halves) > 1:
        halves -= halves.mean(0)
        features += _described((gaussian(hue, 0.6) for hue in halves), CELL // 2, floor)
        for size in features[-_A_SCALE:][:3]:  # So that grey is 0, however it is stored.
            size -= np.log(floor)
    else:
        features += [np.zeros_like(floor)] * _A_SCALE
    return np.array([*features, *means]), trust
