"""What patches show of the classes: their levels away from borders, and how sharp borders are.

A pixel on a border mixes two classes, and belongs to neither. Levels are therefore read in flat
patches.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.quantiles import quantile
from imgcluster.features.limits import SMALLEST
from imgcluster.features.neighborhoods import PATCH_RADIUS, PATCH_SIDE, Patches
from imgcluster.frozen import frozen
from imgcluster.kernels import patches as kernel

Floats = NDArray[np.float32]

MIDDLE = PATCH_SIDE**2 // 2
# Each pixel's place in its patch, from the middle.
Y, X = np.indices((PATCH_SIDE, PATCH_SIDE)).reshape(2, -1) - PATCH_RADIUS

# Tuned with benchmarks/classes.py.
_FLAT_ENERGY = 2.0  # slope and curvature, as a multiple of what noise alone gives them
_LEAST_FLAT_SHARE = 0.3
_RESOLUTION = 0.004  # Steps below this share of a band's range are never told from noise.
_ROUNDING_NOISE = 0.3
_EDGE_SIGNIFICANCE = 2.0
_MOST_BLUR = 2.5
_USUAL_BLUR = 0.5  # where a picture has no edge to measure
_MOST_CORRELATION = 0.9  # Beyond this it is a gradient, which smoothing does not remove.
_MEDIAN_DEVIATION = 0.6745  # of a standard normal variable


@frozen()
class Surroundings:
    """Patches as floats, in units of each band's noise, with their gaps filled."""

    values: Floats  # (views, bands, n, side * side)
    offset: NDArray[np.float64]  # (bands,)
    unit: NDArray[np.float64]  # (bands,): the typical noise, or else the smallest step that counts
    floor: NDArray[np.float64]  # (bands,): that step
    noise: Floats  # (n,): the variance in each patch, as a multiple of that unit; at least 1
    is_noiseless: bool

    def stored(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """Return (n, bands) values in the file's units."""
        return np.asarray(values * self.unit + self.offset)


def box(radius: int, rows: int | None = None) -> NDArray[np.bool_]:
    return np.asarray((np.abs(X) <= radius) & (np.abs(Y) <= (rows or radius)))


def averaging(*shapes: NDArray[np.generic]) -> Floats:
    """Return (side * side, shapes) weights that average over each shape."""
    weights = np.array(shapes, np.float32).T
    return np.ascontiguousarray(weights / weights.sum(0))


def weighted_sums(values: Floats, weights: Floats) -> Floats:
    """Return the (terms, ...) sums of (..., side * side) patches, under each column of weights."""
    sums = weights.T @ values.reshape(-1, PATCH_SIDE**2).T
    return np.asarray(sums.reshape(len(sums), *values.shape[:-1]))


def _local_noise(values: Floats) -> Floats:
    """Return each patch's noise, from the median of mixed 2x2 differences, which edges spare."""
    medians = np.empty(values.shape[:-1], np.float32)
    kernel.median_differences(values.reshape(medians.size, -1), medians.reshape(-1))
    return medians / np.float32(_MEDIAN_DEVIATION)


def surroundings(patches: Patches) -> Surroundings:
    """Put patches on one scale, on which a noisy band counts for no more than it shows."""
    some = patches.values[0, :, :: len(patches) // 4000 + 1, MIDDLE].astype(np.float64)
    low, offset, high = (quantile(some, share) for share in (0.002, 0.5, 0.998))
    span = np.where(high > low, high - low, np.ptp(some, axis=1))
    is_varied = span > SMALLEST * _RESOLUTION**2  # The noise of less would round to 0.
    span = np.where(is_varied, span, span.max() if is_varied.any() else 1)
    working = np.result_type(patches.values.dtype, np.float32)
    with np.errstate(invalid="ignore", over="ignore"):  # Missing values are replaced below.
        gaps = np.subtract(patches.values, offset[:, None, None], dtype=working)
        if patches.values.dtype.kind == "f":
            gaps /= span[:, None, None].astype(working)
            np.clip(gaps, -1e9, 1e9, out=gaps)  # Squares must fit in float32.
    values = gaps.astype(np.float32, copy=False)
    if patches.known is not None:
        known = patches.known[:, None]
        values = np.where(known, values, np.float32(0))
        near = box(2).astype(np.float32)
        values = np.where(known, values, ((values @ near) / (known @ near))[..., None])
    noise = _local_noise(values[0])
    typical = np.sqrt(np.square(noise, dtype=np.float64).mean(1))
    if patches.values.dtype.kind == "f":
        floor, scale = np.full(len(span), _RESOLUTION), span
    else:
        floor, scale = _RESOLUTION * span, np.ones(len(span))
    unit = np.maximum(np.minimum(typical, 1.5 * quantile(noise)), floor)
    if patches.values.dtype.kind != "f":
        unit = np.maximum(unit, _ROUNDING_NOISE)
    values /= unit.astype(np.float32)[:, None, None]
    variance = np.square(noise / unit[:, None]).mean(0)
    variance = np.maximum(variance, 1).astype(np.float32)
    if patches.values.dtype.kind != "f":  # Without noise, a gradient is a stair of whole values.
        floor = np.maximum(floor, np.where(typical < _ROUNDING_NOISE, 0.8, 0.1))
    return Surroundings(
        values, offset, unit * scale, floor * scale, variance, not quantile(noise).any()
    )


@cache
def _shape_terms(radius: int, is_across_slices: bool) -> Floats:
    """Return (side * side, terms) weights: a box's mean, and orthonormal slopes and curvatures."""
    inside = box(radius, 1 if is_across_slices else None)
    terms = [Y, Y * Y] if is_across_slices else [X, Y, X * X, X * Y, Y * Y]
    basis = np.linalg.qr(np.column_stack([np.ones(len(X)), *terms]) * inside[:, None])[0]
    return np.hstack([averaging(inside), basis[:, 1:]], dtype=np.float32)


def flat_patches(around: Surroundings, radius: int) -> tuple[NDArray[np.bool_], Floats]:
    """Flag the patches that are flat within ``radius``, and return all their (n, bands) means.

    Where texture outweighs the noise everywhere, the flattest patches stand in.
    """
    sums = [
        weighted_sums(view, _shape_terms(radius, index > 0))
        for index, view in enumerate(around.values)
    ]
    terms = np.concatenate([view[1:] for view in sums])
    energy = np.einsum("tbn,tbn->n", terms, terms) / (terms.shape[0] * terms.shape[1])
    energy /= around.noise
    # More bands give noise more chances to average out.
    limit = 1 + (_FLAT_ENERGY - 1) / np.sqrt(len(around.unit))
    limit = max(limit, quantile(energy, _LEAST_FLAT_SHARE))
    return energy <= limit, sums[0][0].T


def middles(around: Surroundings) -> Floats:
    """Return the (n, bands) middle pixels; the mean of 3 by 3 where only noise sets them apart."""
    single, means = around.values[0, ..., MIDDLE], (around.values[0] @ averaging(box(1)))[..., 0]
    return np.where(np.square(single - means).mean(0) < 9 * around.noise, means, single).T


def variances(around: Surroundings, rows: NDArray[np.intp], radius: int) -> Floats:
    """Return the variance of patches within ``radius``, summed over the bands."""
    return np.asarray(around.values[0].take(rows, 1)[..., box(radius)].var(2).sum(0))


def bulges(around: Surroundings, rows: NDArray[np.intp], radius: int) -> Floats:
    """Return by how much the (n, bands) middles of patches exceed their means within ``radius``."""
    weights = averaging(box(1)) - averaging(box(radius))
    return np.asarray(around.values[0][:, rows] @ weights)[..., 0].T


def projected(values: Floats, rows: NDArray[np.intp], ways: Floats) -> Floats:
    """Return some (bands, n, side * side) patches, less their middles, along (bands, rows) ways."""
    out = np.empty((len(rows), PATCH_SIDE**2), np.float32)
    kernel.project(values, rows, ways, out)
    return out


def edge_blur(around: Surroundings) -> tuple[float, float]:
    """Return the standard deviation of the blur between slices, and within them, in pixels."""
    within = _blur_across(around.values[0], (False, True), around.noise)
    if len(around.values) == 1:
        return 0.0, within
    return _blur_across(around.values[1], (True,), around.noise), within


@cache
def _edge_parts(is_level: bool) -> tuple[Floats, Floats]:
    """Return the weights of the parts of a patch that an upright or a level edge crosses.

    The first four choose an edge: its two ends, and its middle on each flank. The others measure
    it: the ends again, then the ends and the middle in the three central lines.
    """
    across, along = (Y, X) if is_level else (X, Y)
    is_choosing, is_measured = np.isin(np.abs(along), (2, 3)), np.abs(along) <= 1
    is_inner, ends = np.abs(across) <= 2, (across <= -3, across >= 3)
    flanks = (is_inner & (along < 0), is_inner & (along > 0))
    choosing = [part & is_choosing for part in (*ends, *flanks)]
    measured = [part & is_measured for part in (*ends, is_inner)]
    return averaging(*choosing), averaging(*choosing[:2], *measured)


def _blur_across(values: Floats, are_level: tuple[bool, ...], noises: Floats) -> float:
    """Measure the blur on edges that cross a patch's middle, squarely to one of its axes.

    Across an edge from 0 to 1 that is blurred by b, f (1 - f) sums to b / sqrt(pi). Edges are
    chosen on other pixels than they are measured on, or noise would favour the wider ones.
    """
    widths, heights, parts = [], [], [_edge_parts(is_level) for is_level in are_level]
    all_means = weighted_sums(values, np.hstack([choosing for choosing, _ in parts]))
    for view, (_, measuring) in enumerate(parts):
        first, last, before, after = all_means[4 * view : 4 * view + 4]
        steps = np.square(last - first).sum(0)
        # An edge must stand out from the noise, and be among the picture's stronger ones.
        least = max(_EDGE_SIGNIFICANCE**2 + len(values) / 4, quantile(steps, 0.999) / 6)
        is_square = np.square(after - before).sum(0) < 0.3 * steps
        is_centered = np.square(before + after - first - last).sum(0) < 0.25 * steps
        rows = np.flatnonzero((steps > least) & is_square & is_centered)
        shares = projected(values, rows, (last[:, rows] - first[:, rows]) / steps[rows])
        means = weighted_sums(shares, measuring)
        spreads = weighted_sums(np.square(shares), measuring) - np.square(means)
        # A thin line is no edge: it leaves one end uneven, or both.
        is_edge = spreads[:2].max(0) < 0.05 + 2 * noises[rows] / steps[rows]
        (low, high, inner), spreads = means[2:, is_edge], spreads[2:, is_edge]
        noise = (spreads[0] + spreads[1]) * 0.6  # Their mean, unbiased for six pixels each.
        mixing = (inner - low) * (high - inner) - spreads[2]
        widths.append(5 * (mixing + noise))  # Noise lowers each product by its variance.
        heights.append(np.square(high - low) - noise / 3)
    width, height = np.concatenate(widths), np.concatenate(heights)
    if len(width) < 6 or height.mean() < 0.6:
        return _USUAL_BLUR
    # Where a third class or a thin line crosses the edge, the width is far off.
    tails = np.array([quantile(width, 0.25), quantile(width, 0.75)])
    typical = np.clip(width, *(tails + np.ptp(tails) * np.array([-1, 1]))).mean()
    return float(np.clip(np.sqrt(np.pi) * typical / height.mean(), 0, _MOST_BLUR))


def noise_within_classes(
    values: Floats, labels: NDArray[np.int32], k: int
) -> tuple[NDArray[np.float64], float]:
    """Return the noise of each class, and its correlation between adjacent pixels.

    ``values`` are (n, side * side) flat patches. A class with too few takes the noise of all.
    """
    variograms = np.empty((3, len(values)), np.float32)
    kernel.variograms(values, variograms)
    (near, far), inner = quantile(variograms[:2]).tolist(), variograms[2]
    correlation = min(max(1 - near / far, 0), _MOST_CORRELATION) if far else 0.0
    variances = np.full(k, quantile(inner), np.float64)
    for label in np.flatnonzero(np.bincount(labels) >= 8):
        variances[label] = quantile(inner[labels == label])
    return np.sqrt(variances / (1 - correlation)), correlation
