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


def _local_noise(values: Floats) -> Floats:
    """Return each patch's noise, from the median of mixed 2x2 differences, which edges spare."""
    corners = np.flatnonzero((Y % 2 == 0) & (X % 2 == 0) & (np.maximum(X, Y) < PATCH_RADIUS))
    mixing = np.zeros((PATCH_SIDE**2, len(corners)), np.float32)
    for shift, sign in ((0, 1), (1, -1), (PATCH_SIDE, -1), (PATCH_SIDE + 1, 1)):
        mixing[corners + shift, range(len(corners))] = sign / 2
    sizes = np.abs(values @ mixing)
    sizes.sort()
    middle = len(corners) // 2
    return np.asarray((sizes[..., middle - 1] + sizes[..., middle]) / (2 * _MEDIAN_DEVIATION))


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
    """Return orthonormal slopes and curvatures over a box, (side * side, terms)."""
    inside = box(radius, 1 if is_across_slices else None)
    terms = [Y, Y * Y] if is_across_slices else [X, Y, X * X, X * Y, Y * Y]
    basis = np.linalg.qr(np.column_stack([np.ones(len(X)), *terms]) * inside[:, None])[0]
    return np.ascontiguousarray(basis[:, 1:], np.float32)


def flat_patches(around: Surroundings, radius: int) -> tuple[NDArray[np.bool_], Floats]:
    """Flag the patches that are flat within ``radius``, and return all their (n, bands) means.

    Where texture outweighs the noise everywhere, the flattest patches stand in.
    """
    terms = np.concatenate(
        [view @ _shape_terms(radius, index > 0) for index, view in enumerate(around.values)], 2
    )
    energy = np.einsum("bnt,bnt->n", terms, terms) / (terms.shape[0] * terms.shape[2])
    energy /= around.noise
    # More bands give noise more chances to average out.
    limit = 1 + (_FLAT_ENERGY - 1) / np.sqrt(len(terms))
    limit = max(limit, quantile(energy, _LEAST_FLAT_SHARE))
    return energy <= limit, (around.values[0] @ averaging(box(radius)))[..., 0].T


def middles(around: Surroundings) -> Floats:
    """Return the (n, bands) middle pixels; the mean of 3 by 3 where only noise sets them apart."""
    single, means = around.values[0, ..., MIDDLE], (around.values[0] @ averaging(box(1)))[..., 0]
    return np.where(np.square(single - means).mean(0) < 9 * around.noise, means, single).T


def variances(around: Surroundings, rows: NDArray[np.intp], radius: int) -> Floats:
    """Return the variance of patches within ``radius``, summed over the bands."""
    return np.asarray(around.values[0][:, rows][..., box(radius)].var(2).sum(0))


def bulges(around: Surroundings, rows: NDArray[np.intp], radius: int) -> Floats:
    """Return by how much the (n, bands) middles of patches exceed their means within ``radius``."""
    weights = averaging(box(1)) - averaging(box(radius))
    return np.asarray(around.values[0][:, rows] @ weights)[..., 0].T


def edge_blur(around: Surroundings) -> tuple[float, float]:
    """Return the standard deviation of the blur between slices, and within them, in pixels."""
    within = _blur_across([(around.values[0], X, Y), (around.values[0], Y, X)], around.noise)
    if len(around.values) == 1:
        return 0.0, within
    return _blur_across([(around.values[1], Y, X)], around.noise), within


def _blur_across(
    views: list[tuple[Floats, NDArray[np.intp], NDArray[np.intp]]], noises: Floats
) -> float:
    """Measure the blur on edges that cross a patch's middle, squarely to one of its axes.

    Each view gives patches, and each pixel's place across the edge and along it. Across an edge
    from 0 to 1 that is blurred by b, f (1 - f) sums to b / sqrt(pi). Edges are chosen on other
    pixels than they are measured on, or noise would favour the wider ones.
    """
    widths, heights = [], []
    for values, across, along in views:
        is_choosing, is_measured = np.isin(np.abs(along), (2, 3)), np.abs(along) <= 1
        is_inner, ends = np.abs(across) <= 2, (across <= -3, across >= 3)
        flanks = (is_inner & (along < 0), is_inner & (along > 0))
        means = values @ averaging(*(part & is_choosing for part in (*ends, *flanks)))
        first, last, before, after = np.moveaxis(means, -1, 0)
        steps = np.square(last - first).sum(0)
        # An edge must stand out from the noise, and be among the picture's stronger ones.
        least = max(_EDGE_SIGNIFICANCE**2 + len(values) / 4, quantile(steps, 0.999) / 6)
        is_square = np.square(after - before).sum(0) < 0.3 * steps
        is_centered = np.square(before + after - first - last).sum(0) < 0.25 * steps
        rows = np.flatnonzero((steps > least) & is_square & is_centered)
        shares = np.einsum("bn,bnp->np", (last - first)[:, rows] / steps[rows], values[:, rows])
        # A thin line is no edge: it leaves one end uneven, or both.
        uneven = np.maximum(*(shares[:, end & is_choosing].var(1) for end in ends))
        shares = shares[uneven < 0.05 + 2 * noises[rows] / steps[rows]]
        low, high = (shares[:, end & is_measured] for end in ends)
        noise = (low.var(1, ddof=1) + high.var(1, ddof=1)) / 2
        inner = shares[:, is_inner & is_measured]
        mixing = (inner - low.mean(1)[:, None]) * (high.mean(1)[:, None] - inner)
        widths.append(5 * (mixing.mean(1) + noise))  # Noise lowers each product by its variance.
        heights.append(np.square(high.mean(1) - low.mean(1)) - noise / 3)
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
    grid = values.reshape(-1, PATCH_SIDE, PATCH_SIDE)

    def variogram(grid: Floats, lag: int) -> Floats:
        down, across = grid[:, lag:] - grid[:, :-lag], grid[:, :, lag:] - grid[:, :, :-lag]
        squares = np.einsum("nyx,nyx->n", down, down) + np.einsum("nyx,nyx->n", across, across)
        return np.asarray(squares / (4 * down[0].size))

    near, far = (float(quantile(variogram(grid, lag))) for lag in (1, 4))
    correlation = float(np.clip(1 - near / far, 0, _MOST_CORRELATION)) if far else 0.0
    inner = variogram(grid[:, 2:-2, 2:-2], 1)
    variances = np.full(k, quantile(inner), np.float64)
    for label in np.flatnonzero(np.bincount(labels) >= 8):
        variances[label] = quantile(inner[labels == label])
    return np.sqrt(variances / (1 - correlation)), correlation
