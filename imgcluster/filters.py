"""Gaussian filters, their derivatives and pyramids, on float32 planes with mirrored edges."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import filters as kernel

Planes = NDArray[np.float32]  # (..., h, w), C-contiguous

_TRUNCATION = 3.0  # in standard deviations


def radius(sigma: float) -> int:
    """Return how many pixels to each side `gaussian` reads: the halo that it needs."""
    return max(1, int(_TRUNCATION * sigma + 0.5))


@lru_cache(maxsize=256)
def taps(sigma: float, order: int = 0) -> NDArray[np.float32]:
    """Return a filter's weights from its middle outwards.

    They are exact on polynomials up to their order, so a sigma of 0 gives plain differences.
    """
    steps = np.arange(-radius(sigma), radius(sigma) + 1)
    weights = np.exp(-0.5 * np.square(steps / max(sigma, 0.1)))
    weights /= weights.sum()
    if order:
        weights *= steps if order == 1 else steps**2 - weights @ steps**2
        weights *= order / (weights @ steps**order)
    return np.asarray(weights[radius(sigma) :], np.float32)


def gaussian(
    planes: Planes, sigma: float | Sequence[float], order: Sequence[int] | None = None
) -> Planes:
    """Smooth the last two axes, or as many as there are sigmas, into a new array.

    ``order`` takes the first or second derivative along each of those axes: (0, 1) is d/dx.

    >>> gaussian(np.float32([[0, 2, 4, 6, 8]]), 0, order=(0, 1)).tolist()
    [[1.0, 2.0, 2.0, 2.0, 1.0]]
    """
    sigmas = tuple(sigma) if isinstance(sigma, Sequence) else (sigma, sigma)
    source = result = np.ascontiguousarray(planes, np.float32)
    axes = range(source.ndim - len(sigmas), source.ndim)
    for axis, width, derivative in zip(axes, sigmas, order or [0] * len(sigmas), strict=True):
        if not (width or derivative) or not source.size:
            continue
        weights, parity = taps(width, derivative), (-1) ** derivative
        length = source.shape[axis]
        if axis == source.ndim - 1:
            target = np.empty_like(source) if result is source else result
            line = np.empty(length + 2 * len(weights), np.float32)
            rows = result.reshape(-1, length)
            kernel.correlate_across(rows, weights, parity, line, target.reshape(rows.shape))
        else:
            target, shape = np.empty_like(source), (math.prod(source.shape[:axis]), length, -1)
            kernel.correlate_down(result.reshape(shape), weights, parity, target.reshape(shape))
        result = target
    return source.copy() if result is source else result


def halved(planes: Planes) -> Planes:
    """Return the means of 2 by 2 blocks; odd sizes round up."""
    *others, height, width = planes.shape
    source = np.ascontiguousarray(planes, np.float32).reshape(-1, height, width)
    target = np.empty((len(source), -(-height // 2), -(-width // 2)), np.float32)
    kernel.halve(source, target)
    return target.reshape(*others, *target.shape[1:])


def enlarged(planes: Planes, size: Sequence[int]) -> Planes:
    """Interpolate planes that were `halved`, any number of times, back to (h, w) ``size``."""
    if planes.shape[-2] >= size[0] and planes.shape[-1] >= size[1]:
        return planes
    half = enlarged(planes, [-(-length // 2) for length in size])
    source = np.ascontiguousarray(half, np.float32).reshape(-1, *half.shape[-2:])
    target = np.empty((len(source), *size), np.float32)
    kernel.double(source, np.empty(source.shape[2] + 2, np.float32), target)
    return target.reshape(*planes.shape[:-2], *size)


def filled(planes: Planes, known: NDArray[np.bool_], sigma: float | Sequence[float]) -> Planes:
    """Replace the pixels that are not ``known`` by the Gaussian mean of the known ones nearby.

    Filters may then run across gaps, whose stored values have no influence. Beyond `radius` of
    any known pixel, the result is 0.
    """
    kept = np.where(known, planes, np.float32(0))
    coverage = np.maximum(gaussian(known.astype(np.float32), sigma), np.float32(1e-30))
    return np.where(known, kept, gaussian(kept, sigma) / coverage)
