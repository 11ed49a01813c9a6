"""The levels of features too small to hold a flat patch: lines, dots, layers and mounds.

Constants are tuned with ``benchmarks/classes.py``.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from imgcluster.features.interiors import (
    Floats,
    Surroundings,
    X,
    Y,
    averaging,
    box,
    projected,
    weighted_sums,
)
from imgcluster.frozen import frozen
from imgcluster.kernels import patches as kernel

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


@cache
def _all_weights() -> tuple[Floats, Floats, Floats]:
    """Return the weights of all shapes and then of mounds, and of each shape's core and bulge."""
    shapes = _shapes()
    slopes = np.array([X, Y], np.float32) * box(2) / np.square(X[box(2)]).sum(dtype=np.float32)
    cores = np.array([shape[:, 0] for shape in shapes])
    bulges = cores - [shape[:, 1 : shape.shape[1] // 2 + 1].mean(1) for shape in shapes]
    bulges[-1] /= 4  # The pixels beside a square core lie twice as far from its middle.
    return np.hstack([*shapes, averaging(box(1), box(2), box(4)), slopes.T]), cores, bulges


def _heights(values: Floats, rows: NDArray[np.intp]) -> Floats:
    """Return some patches along the colour in which their middles stand out most."""
    way = np.ones((1, len(rows)), np.float32)
    if len(values) > 1:
        square = _shapes()[-1]
        ways = weighted_sums(values, square[:, :1] - square[:, -4:]).take(rows, 2)
        way = ways[np.square(ways).sum(1).argmax(0), :, np.arange(len(rows))].T
        way /= np.maximum(np.sqrt(np.einsum("bn,bn->n", way, way)), 1e-20)
    return projected(values, rows, way)


def _mounds(sums: Floats, noise: Floats) -> tuple[NDArray[np.bool_], Floats]:
    """Flag the tops of particles that fill most of their patch, and return their contrast."""
    core, inner, whole, across, down = sums
    rise, deviation = np.abs(inner - whole), np.sqrt(noise * (1 / 25 - 1 / 81))
    is_level = np.sqrt(across * across + down * down) < _MOUND_SLOPE * rise + deviation
    is_broad = np.abs(core - inner) < 0.5 * rise + 2 * deviation
    return (rise > (_SIGNIFICANCE - 1) * deviation) & is_level & is_broad, 2.5 * rise


def find_crests(around: Surroundings, rows: NDArray[np.intp]) -> Crests:
    """Fit each shape to these patches, and keep those whose best shape holds one level."""
    values, noise, shapes = around.values[0], around.noise[rows], _shapes()
    heights, (weights, cores, bulges) = _heights(values, rows), _all_weights()
    sums = weighted_sums(heights, weights)
    squares = weighted_sums(np.square(heights, out=heights), cores.T)
    best, chosen = np.zeros((3, len(rows)), np.float32), np.full(len(rows), -1, np.int32)
    best[0] = _SIGNIFICANCE * np.sqrt(noise)
    for index, (shape, gain) in enumerate(zip(shapes, cores.max(1) ** -0.5, strict=True)):
        means, sums = sums[: shape.shape[1]], sums[shape.shape[1] :]
        slope = _LAYER_SLOPE if index < _LINE_DIRECTIONS else 0
        kernel.match_shape(means, squares[index], noise, gain, slope, index, best, chosen)
    contrasts, is_layer = best[1], best[2] < 0
    is_mound, rises = _mounds(sums, noise)
    is_mound &= chosen < 0
    chosen[is_mound], contrasts[is_mound] = len(shapes) - 1, rises[is_mound]

    found = np.flatnonzero(chosen >= 0)
    values = values.take(rows[found], 1)
    levels, bulges = (
        np.einsum("bnp,np->nb", values, weights[chosen[found]]) for weights in (cores, bulges)
    )
    return Crests(rows[found], levels, bulges, contrasts[found], (is_layer & ~is_mound)[found])
