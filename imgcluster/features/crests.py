"""The levels of features too small to hold a flat patch: lines, dots, layers and mounds.

Constants are tuned with ``benchmarks/classes.py``.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from imgcluster.features.interiors import MIDDLE, Floats, Surroundings, X, Y, averaging, box
from imgcluster.frozen import frozen

_SIGNIFICANCE = 5.0  # in standard deviations
_LINE_DIRECTIONS = 8
_LAYER_SLOPE = 0.14  # the most, for each pixel, as a share of the step from side to side
_MOUND_SLOPE = 0.3  # the same, as a share of the mound's rise


@frozen()
class Crests:
    """Patches whose middle holds one level, unlike their sides."""

    rows: NDArray[np.intp]
    levels: Floats  # (n, bands), as blurred
    bulges: Floats  # (n, bands): by how much they exceed the pixels beside them
    contrasts: Floats  # (n,)
    is_layer: NDArray[np.bool_]  # It lies between its two sides.


@cache
def _shapes() -> list[Floats]:
    """Return weights for each line, a dot and a square: core, near sides, then far sides."""
    distance, shapes = np.hypot(X, Y), []
    for angle in np.arange(_LINE_DIRECTIONS) * np.pi / _LINE_DIRECTIONS:
        across = X * np.sin(angle) + Y * np.cos(angle)
        is_near = np.abs(X * np.cos(angle) - Y * np.sin(angle)) < 3.5
        shifts = (0, -1, 1, -3.5, 3.5)
        shapes.append(averaging(*(is_near & (np.abs(across - at) <= 0.5) for at in shifts)))
    quarters = [np.abs(other) <= axis for axis, other in ((X, Y), (-X, Y), (Y, X), (-Y, X))]
    for size in (0.5, 1.5):
        rings = ((distance > size) & (distance < size + 1), distance > 3.5)
        shapes.append(averaging(distance < size, *(ring & q for ring in rings for q in quarters)))
    return shapes


def _heights(values: Floats) -> Floats:
    """Return (side * side, n) patches along the colour in which their middles stand out most."""
    gaps, square = values - values[..., MIDDLE, None], _shapes()[-1]
    if len(gaps) == 1:
        return np.asarray(gaps[0].T)
    ways = gaps @ (square[:, :1] - square[:, -4:])
    way = np.take_along_axis(ways, np.square(ways).sum(0).argmax(1)[None, :, None], 2)[..., 0]
    way /= np.maximum(np.linalg.norm(way, axis=0), 1e-20)
    return np.asarray(np.einsum("bn,bnp->np", way, gaps).T)


def _mounds(heights: Floats, noise: Floats) -> tuple[NDArray[np.bool_], Floats]:
    """Flag the tops of particles that fill most of their patch, and return their contrast."""
    slopes = np.array([X, Y], np.float32) * box(2) / np.square(X[box(2)]).sum(dtype=np.float32)
    core, inner, whole = averaging(box(1), box(2), box(4)).T @ heights
    rise, deviation = np.abs(inner - whole), np.sqrt(noise * (1 / 25 - 1 / 81))
    is_level = np.hypot(*slopes @ heights) < _MOUND_SLOPE * rise + deviation
    is_broad = np.abs(core - inner) < 0.5 * rise + 2 * deviation
    return (rise > (_SIGNIFICANCE - 1) * deviation) & is_level & is_broad, 2.5 * rise


def find_crests(around: Surroundings, rows: NDArray[np.intp]) -> Crests:
    """Fit each shape to these patches, and keep those whose best shape holds one level."""
    values, noise, shapes = around.values[0][:, rows], around.noise[rows], _shapes()
    heights, cores = _heights(values), np.array([shape[:, 0] for shape in shapes])
    all_means, squares = np.hstack(shapes).T @ heights, cores @ np.square(heights)
    best, chosen = _SIGNIFICANCE * np.sqrt(noise), np.full(len(rows), -1)
    contrasts, is_layer = np.zeros(len(rows), np.float32), np.zeros(len(rows), bool)
    for index, shape in enumerate(shapes):
        means, all_means = all_means[: shape.shape[1]], all_means[shape.shape[1] :]
        near, far = np.split((means[0] - means[1:]) * np.sign(means[0] - means[-1]), 2)
        least, most = far.min(0), far.max(0)
        fits, contrast = (near.min(0) > -0.1 * least) & (least > 0.6 * most), least
        if index < _LINE_DIRECTIONS:  # A layer levels off between its sides; a mere edge does not.
            contrast = np.abs(far).min(0)
            is_level = np.abs(near).sum(0) < 2 * _LAYER_SLOPE * (most - least)
            fits |= (least < 0) & is_level & (contrast > 0.2 * (most - least))
        fits &= squares[index] - np.square(means[0]) < 2 * noise + np.square(0.2 * contrast)
        significance = contrast / np.sqrt(cores[index].max())
        is_best, best = significance > best, np.maximum(best, significance)
        chosen = np.where(is_best, np.where(fits, index, -1), chosen)
        contrasts = np.where(is_best, contrast, contrasts)
        is_layer = np.where(is_best, least < 0, is_layer)
    is_mound, rises = _mounds(heights, noise)
    is_mound &= chosen < 0
    chosen[is_mound], contrasts[is_mound] = len(shapes) - 1, rises[is_mound]

    found = np.flatnonzero(chosen >= 0)
    bulges = cores - [shape[:, 1 : shape.shape[1] // 2 + 1].mean(1) for shape in shapes]
    bulges[-1] /= 4  # The pixels beside a square core lie twice as far from its middle.
    levels, bulges = (
        np.einsum("bnp,np->nb", values[:, found], weights[chosen[found]])
        for weights in (cores, bulges)
    )
    return Crests(rows[found], levels, bulges, contrasts[found], (is_layer & ~is_mound)[found])
