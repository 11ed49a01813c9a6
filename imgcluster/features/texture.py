"""Texture and colour for each cell of 4 by 4 pixels.

Energies are compressed within a cell and only then averaged, so that the border between a strong
texture and a weak one lies halfway through the change.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.filters import Planes, filled, gaussian, halved, radius
from imgcluster.kernels import textures as kernel

CELL = 4
# The halvings and the further smoothing at each scale of brightness (benchmarks/classes.py).
_SCALES = ((0, 0.0), (0, 1.0), (1, 0.9), (2, 0.9))
_A_SCALE = 7
TEXTURES = _A_SCALE * (len(_SCALES) + 1)  # The last scale is of hue. The bands' means follow.
IS_LOGARITHM = np.arange(TEXTURES) % _A_SCALE < 3
_FILLING = 6.0
HALO = 32 + radius(_FILLING) + 2  # in pixels; a whole number of cells
_FAINTEST = 1e-3  # Texture below this share of the brightness is no texture.


def _described(planes: Planes, side: int, floor: Planes) -> list[Planes]:
    energies = np.zeros((kernel.ENERGIES, *floor.shape), np.float32)
    lines = np.empty((kernel.ENERGIES, planes.shape[2]), np.float32)
    for plane in planes:
        kernel.add_energies(plane, side, lines, energies)
    slope, axial, diagonal, curvature, bending, ridging = energies
    for size in (slope, bending, ridging):
        size += floor
    axial /= slope
    diagonal /= slope
    alignment = np.sqrt(axial * axial + diagonal * diagonal)
    logarithms = [np.log(slope), np.log(bending), np.log(ridging)]
    return [*logarithms, curvature / bending, alignment, axial / 2, diagonal / 2]


def cell_features(
    bands: NDArray[Any], known: NDArray[np.bool_] | None
) -> tuple[Planes, Planes | None]:
    """Return the (features, h / 4, w / 4) of (h, w, bands) pixels, and how far to trust each cell.

    The trust is None if every pixel is ``known``.
    """
    with np.errstate(over="ignore"):
        planes = np.moveaxis(bands, 2, 0).astype(np.float32, order="C")
    if bands.dtype.kind == "f":
        np.clip(planes, -1e17, 1e17, out=planes)  # Squares must fit in float32.
    trust = None
    if known is not None:
        planes, share = filled(planes, known, _FILLING), halved(halved(known.astype(np.float32)))
        trust = share * (gaussian(share, 1) ** 8 + np.float32(1e-4))
    brightness = planes if len(planes) == 1 else planes.mean(0, keepdims=True)
    halves = halved(planes)
    means = halved(halves)
    floor = _FAINTEST * np.abs(means).mean(0) + (1e-15 if bands.dtype.kind == "f" else 0.15)
    features, level = [], 0
    for halvings, sigma in _SCALES:
        if halvings > level:
            brightness, level = halved(brightness), halvings
        brightness = gaussian(brightness, sigma) if sigma else brightness
        features += _described(brightness, CELL >> level, floor)
    if len(planes) > 1:
        features += _described(gaussian(halves - halves.mean(0), 0.6), CELL // 2, floor)
        for size in features[-_A_SCALE:][:3]:  # So that grey is 0, however it is stored.
            size -= np.log(floor)
    else:
        features += [np.zeros_like(floor)] * _A_SCALE
    return np.array([*features, *means]), trust
