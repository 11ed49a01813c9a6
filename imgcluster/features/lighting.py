"""Uneven lighting within a file, and exposure between files, as gains to divide by."""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.quantiles import quantile
from imgcluster.cluster.summary import Curve
from imgcluster.frozen import frozen
from imgcluster.types import Summary

Array = NDArray[np.float64]

# Tuned with benchmarks/classes.py.
_ROUGH_DEGREE, _FINE_DEGREE = 3, 6
FIT_SAMPLES = 5000
_PAIR_LAGS = (1, 1, 5, 5, 23, 23)  # along a space-filling curve: near pairs first, then far ones
_OUTLIER = 3.5  # times the typical error
_ODD_SHAPE = 0.04  # the share of a gain's variance that a quadratic may miss
_CELLS, _COVERED_SHARE = 8, 0.85
_STIFFNESS = 1e-7
EXPOSURES = (0.55, 1.8)  # the least and the most that files of one model may differ by
LONE_EXPOSURES = (0.75, 1.33)  # the same, on the evidence of one level alone
_LEVEL_TOLERANCE = 0.2  # as a share of the gap to the next level
_LEVEL_ERROR = 0.03  # and as a share of the brightest
_MATCHED_SHARE = 0.9


@cache
def _powers(degree: int, is_volume: bool) -> list[tuple[int, int, int]]:
    """Return the powers of z, y and x in each term. Light fades with depth only gently."""
    in_plane = [(0, y, x) for y, x in product(range(degree + 1), repeat=2) if 0 < y + x <= degree]
    return [*in_plane, (1, 0, 0), (2, 0, 0)] if is_volume else in_plane


def _terms(places: Array, degree: int) -> Array:
    """Return the (terms, n) powers of (n, 3) places in -1..1."""
    raised = np.ones((degree + 1, 3, len(places)))
    for power in range(degree):
        np.multiply(raised[power], places.T, out=raised[power + 1])
    z, y, x = np.transpose(_powers(degree, bool(np.ptp(places[:, 0]))))
    terms = raised[y, 1]
    terms *= raised[x, 2]
    terms[z > 0] = raised[z[z > 0], 0]  # No term has both depth and a place in the plane.
    return np.asarray(terms)


def _polynomial(coefficients: Array, places: Array) -> Array:
    """Apply Horner's rule along the first axis, which runs from the lowest power up."""
    values = coefficients[-1] * places
    for coefficient in coefficients[-2:0:-1]:
        values += coefficient
        values *= places
    values += coefficients[0]
    return np.asarray(values)


@frozen()
class Shading:
    """A smooth gain over a file, which is 1 where the light is strongest."""

    in_plane: Array  # the coefficient of y**i x**j in its logarithm, for places in -1..1
    in_depth: Array  # the same of z**i
    lowest: float  # Where no sample lay, the gain stays between this and 1.

    def gain(self, z: Array, y: Array, x: Array) -> NDArray[np.float32]:
        """Return the gain at places that broadcast together."""
        by_row = _polynomial(self.in_plane.reshape(*self.in_plane.shape, *[1] * y.ndim), y)
        logs = _polynomial(by_row, x) + _polynomial(self.in_depth, z)
        return np.asarray(np.exp(np.clip(logs, np.log(self.lowest), 0), dtype=np.float32))


def _solve(terms: Array, targets: Array, weights: Array) -> Array:
    weighted = terms * weights
    normal = weighted @ terms.T
    normal.flat[:: len(terms) + 1] += _STIFFNESS * normal.trace() + 1e-300
    return np.asarray(np.linalg.solve(normal, weighted @ targets))


def _trust(errors: Array, typical: float) -> Array:
    """Return Tukey's biweights."""
    return np.asarray(np.maximum(1 - np.square(errors / (_OUTLIER * typical)), 0) ** 2)


def _shading(coefficients: Array, degree: int, logs: Array, is_volume: bool) -> Shading:
    in_plane, in_depth = np.zeros((degree + 1, degree + 1)), np.zeros(3)
    for (z, y, x), coefficient in zip(_powers(degree, is_volume), coefficients, strict=True):
        if z:
            in_depth[z] = coefficient
        else:
            in_plane[y, x] = coefficient
    in_depth[0] = -logs.max()
    return Shading(in_plane, in_depth, float(np.exp(max(-np.ptp(logs), -10))))


def _usable(brightness: Array, noise: float) -> NDArray[np.intp]:
    """Return some of the samples that are bright enough to show a gain."""
    rows = np.flatnonzero(brightness > max(4 * noise, 0.05 * brightness.mean()))
    return rows[:: len(rows) // FIT_SAMPLES + 1]


def rough_shading(places: Array, brightness: Array, noise: float) -> Shading | None:
    """Fit a gain to the small differences between nearby samples, with no classes known.

    Pairs that straddle a border differ by far more, and are left out as outliers.
    """
    rows = _usable(brightness, noise)
    if len(rows) < 8 * _PAIR_LAGS[-1]:
        return None
    rows = rows[Curve(Summary(places[rows].astype(np.float32), np.ones(len(rows)))).order]
    terms, levels = _terms(places[rows], _ROUGH_DEGREE), brightness[rows]
    logs, coefficients = np.log(levels), np.zeros(len(terms))
    for lag in _PAIR_LAGS:
        steps, rises = terms[:, lag:] - terms[:, :-lag], logs[lag:] - logs[:-lag]
        scales = np.minimum(levels[lag:], levels[:-lag])  # Noise is alike in levels, not in logs.
        errors = (rises - coefficients @ steps) * scales
        typical = max(float(quantile(np.abs(errors), 0.25)) / 0.32, noise)
        coefficients = _solve(steps, rises, np.square(scales) * _trust(errors, typical))
    return _shading(
        coefficients, _ROUGH_DEGREE, coefficients @ terms, bool(np.ptp(places[rows, 0]))
    )


def fine_shading(
    places: Array, brightness: Array, noise: float, labels: NDArray[np.int32], rough: Shading
) -> Shading:
    """Fit the gain again, as the one that leaves each class most even."""
    rows = _usable(brightness, noise)
    terms, levels, labels = _terms(places[rows], _FINE_DEGREE), brightness[rows], labels[rows]
    members = np.array(
        [labels == label for label in np.flatnonzero(np.bincount(labels))], np.float64
    )
    design, logs = np.vstack([members, terms]), np.log(levels)
    errors = logs - np.log(rough.gain(*places[rows].T))
    errors -= members @ errors / members.sum(1) @ members
    for _ in range(2):
        errors *= levels
        typical = max(1.5 * float(quantile(np.abs(errors))), noise)
        scales = members @ levels / members.sum(1) @ members
        solution = _solve(design, logs, np.square(scales) * _trust(errors, 2 * typical))
        errors = logs - solution @ design
    coefficients = solution[len(members) :]
    return _shading(coefficients, _FINE_DEGREE, coefficients @ terms, bool(np.ptp(places[rows, 0])))


def is_plausible(places: Array, gains: Array, labels: NDArray[np.int32]) -> bool:
    """Say whether a gain can be told from gradients that belong to single classes.

    It can if it has the simple shape of a lamp or a lens, or if all over the image the first
    class is found, or classes mingle.
    """
    rows = slice(None, None, len(gains) // FIT_SAMPLES + 1)
    logs, terms = (
        np.log(gains[rows]),
        np.vstack([np.ones(len(gains[rows])), _terms(places[rows], 2)]),
    )
    if np.var(logs - _solve(terms, logs, np.ones(len(logs))) @ terms) <= _ODD_SHAPE * logs.var():
        return True
    cells = np.minimum((places[:, 1:] + 1) * _CELLS / 2, _CELLS - 1).astype(int) @ [_CELLS, 1]
    k = labels.max() + 1
    counts = np.bincount(cells * k + labels, minlength=_CELLS**2 * k).reshape(-1, k)
    counts = counts[counts.any(1)]
    covered = max((counts[:, 0] > 0).mean(), (counts.max(1) < counts.sum(1)).mean())
    return bool(covered >= _COVERED_SHARE)


def exposure(own: Summary, levels: Array) -> float | None:
    """Return the factor that turns (m, bands) ``levels`` into a file's ``own``.

    It must explain two levels or more, and nearly all of the file. Of several that do so equally,
    the nearest to 1 wins. None if there is no such factor.
    """
    found, weights = own.points, own.weights
    if min(len(found), len(levels)) < 2:
        return None
    gaps = np.linalg.norm(levels[:, None] - levels, axis=2)
    tolerances = np.minimum(
        _LEVEL_TOLERANCE * np.sort(gaps, axis=1)[:, 1],
        _LEVEL_ERROR * np.linalg.norm(levels, axis=1).max(),
    )
    fits = []
    guesses = (found[:4] @ levels.T / np.maximum(np.square(levels).sum(1), 1e-300)).ravel()
    for factor in guesses[(guesses > EXPOSURES[0]) & (guesses < EXPOSURES[1])]:
        labels = np.linalg.norm(found[:, None] / factor - levels, axis=2).argmin(1)
        weighted = levels[labels] * np.sqrt(weights)[:, None]
        factor = float((weighted * found).sum() / ((weighted * levels[labels]).sum() or 1)) or 1.0
        errors = np.linalg.norm(found / factor - levels[labels], axis=1) / tolerances[labels]
        is_matched = errors <= 1
        matched = len(set(labels[is_matched]))
        if matched >= 2 and weights[is_matched].sum() >= _MATCHED_SHARE * weights.sum():
            fits.append((-matched, abs(np.log(factor)) + 0.3 * errors[is_matched].max(), factor))
    return min(fits)[2] if fits else None


def lone_exposures(values: Array, levels: Array) -> Array:
    """Return the factor by which each of (n, bands) values differs from its nearest level.

    The nearest level stays the nearest, so no class turns into another. NaN where a change of
    exposure cannot explain the difference.
    """
    distances = np.array([np.linalg.norm(values - level, axis=1) for level in levels])
    nearest = levels[distances.argmin(0)]
    factors = (values * nearest).sum(1) / np.maximum(np.square(nearest).sum(1), 1e-300)
    off_hue = np.linalg.norm(values - factors[:, None] * nearest, axis=1)
    is_explained = (factors > LONE_EXPOSURES[0]) & (factors < LONE_EXPOSURES[1])
    is_explained &= off_hue <= 0.1 * np.linalg.norm(nearest, axis=1)
    return np.where(is_explained, factors, np.nan)
