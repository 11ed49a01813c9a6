"""Finding the plain or gently shaded backdrop behind a product."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import LUMA
from imgcluster.filters import enlarged, gaussian, halved
from imgcluster.runs import encode_runs, find_pieces

Flags = NDArray[np.bool_]

# Distances are in 8-bit levels, between the colours of lightly smoothed pixels.
_LEAST_TOLERANCE = 5.0
_MOST_TOLERANCE = 30.0  # A frame that varies more than this is a scene, not a backdrop.
_NOISE_FACTOR = 3.0  # The tolerance is this many times the backdrop's typical distance.
_LEAST_FRAME_SHARE = 0.5  # The product may cover the rest of the frame.
_FIT_SAMPLES = 4000
_DEGREE = 4  # of the surface, which follows a vignette or a spot of light but not a product
# A soft shadow has the backdrop's hue, is at most this much darker, and has no edge.
_DEEPEST_SHADOW = 0.35
_SHADOW_SLOPE = 2500.0  # in levels over the picture's longer side
_VOTE_REACH = 0.05  # of that side
_EDGE_VOTES = 2  # Taking a product for a shadow is the worse mistake.
_VOTING_SIDE = 128
_SOLID_TOLERANCES = 6
_PAPER_ROUNDS, _PAPER_TOLERANCES, _PAPER_REACH = 4, 2, 4.0  # the last in samples
_RIM = 4  # pixels: the smoothing keeps the backdrop two from an edge, and two more are blends


def _powers(places: NDArray[Any], length: int, degree: int) -> NDArray[np.float64]:
    return np.polynomial.legendre.legvander(2 * (places + 0.5) / length - 1, degree)


def _surface(planes: NDArray[np.float32], flags: Flags, degree: int) -> NDArray[np.float32]:
    """Return the polynomial surface that best fits the (3, h, w) planes at the flagged pixels."""
    height, width = flags.shape
    places = np.flatnonzero(flags)
    rows, columns = np.divmod(places[:: len(places) // _FIT_SAMPLES | 1], width)
    terms = np.einsum("ni,nj->nij", _powers(rows, height, degree), _powers(columns, width, degree))
    orders = np.add.outer(np.arange(degree + 1), np.arange(degree + 1)).ravel()
    terms = terms.reshape(len(rows), -1)
    # The penalty keeps the surface flat wherever the product hides it.
    normal = np.einsum("ni,nj->ij", terms, terms) + np.diag(1e-5 * len(rows) * orders**2 + 1e-9)
    weights = np.linalg.solve(normal, np.einsum("ni,cn->ic", terms, planes[:, rows, columns]))
    down, across = (_powers(np.arange(side), side, degree) for side in flags.shape)
    by_row = np.einsum("yi,ijc->cyj", down, weights.reshape(degree + 1, degree + 1, 3))
    return np.asarray(np.einsum("cyj,xj->cyx", *map(np.float32, (by_row, across))))


def _lengths(gaps: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.sqrt(np.einsum("c...,c...->...", gaps, gaps)))


def _connected(flags: Flags, seeds: Flags) -> Flags:
    """Return the 4-connected pieces of ``flags`` that hold a seed."""
    runs = encode_runs(flags.view(np.uint8))
    run_pieces, ends = find_pieces(runs)
    pieces = np.repeat(run_pieces, runs.lengths).reshape(flags.shape)
    is_seeded = np.zeros(len(ends), bool)
    is_seeded[pieces[flags & seeds]] = True
    return is_seeded[pieces]


def _grown(flags: Flags, reach: int) -> Flags:
    """Add the pixels within ``reach``: a Gaussian is cut off at three sigmas."""
    return gaussian(flags.astype(np.float32), reach / 3) > 0


def _frame_fit(planes: NDArray[np.float32], frame: Flags) -> tuple[Flags, float]:
    """Return the pixels of the frame that lie on one smooth surface, and the tolerance."""
    edge = planes[:, frame]
    gaps = _lengths(edge - np.median(edge, axis=1, keepdims=True))
    agreeing = frame.copy()
    for degree in (1, 2, 2, _DEGREE):
        # The better half decides, so that a product across the frame does not bend the surface.
        typical = float(np.quantile(gaps, _LEAST_FRAME_SHARE))
        tolerance = max(_LEAST_TOLERANCE, _NOISE_FACTOR * typical)
        agreeing[frame] = gaps <= (tolerance if degree > 1 else typical)
        gaps = _lengths(edge - _surface(planes, agreeing, degree)[:, frame])
    tolerance = max(_LEAST_TOLERANCE, _NOISE_FACTOR * float(np.quantile(gaps, _LEAST_FRAME_SHARE)))
    agreeing[frame] = gaps <= tolerance
    return agreeing, tolerance


class Backdrop(NamedTuple):
    flags: Flags
    surface: NDArray[np.float32]  # (3, h, w): its colour, carried on behind the product
    tolerance: float


def _frame(shape: tuple[int, ...]) -> Flags:
    frame = np.ones(shape, bool)
    frame[1:-1, 1:-1] = False
    return frame


def fit_backdrop(planes: NDArray[np.float32]) -> Backdrop | None:
    """Follow the smooth surface that the frame of (3, h, w) planes lies on; None for a scene."""
    seeds, tolerance = _frame_fit(planes, _frame(planes.shape[1:]))
    if tolerance > _MOST_TOLERANCE:
        return None
    backdrop = seeds
    for degree in (2, _DEGREE, _DEGREE):
        surface = _surface(planes, backdrop, degree)
        backdrop = _connected(_lengths(planes - surface) <= tolerance, seeds)
        backdrop |= seeds
    return Backdrop(backdrop, surface, tolerance)


def fit_paper(planes: NDArray[np.float32]) -> Backdrop | None:
    """Like `fit_backdrop`, but paper also lies between the lines, and nothing is brighter."""
    flags, tolerance = _frame_fit(planes, _frame(planes.shape[1:]))
    if tolerance > _MOST_TOLERANCE:
        return None
    for degree in (2, 2, _DEGREE, _DEGREE, _DEGREE):
        surface = _surface(planes, flags, degree)
        flags = (_lengths(planes - surface) <= tolerance) | (planes > surface).all(0)
        if not flags.any():
            return None
    for _ in range(_PAPER_ROUNDS):  # Real light is no polynomial. The paper nearby tells the rest.
        gaps = planes - surface
        is_near = _lengths(gaps) <= _PAPER_TOLERANCES * tolerance
        weights = gaussian(is_near.astype(np.float32), _PAPER_REACH) + np.float32(0.01)
        surface = surface + gaussian(gaps * is_near, _PAPER_REACH) / weights
    return Backdrop(is_near, surface, tolerance)


def find_backdrop(pixels: NDArray[np.uint8]) -> Flags:
    """Flag the backdrop of (h, w, 3 or 4) pixels, with its shadows and the product's blurred rim.

    The backdrop reaches the frame, so a part of the product that has its colour stays. Nothing is
    flagged where the frame is mostly transparent, or shows a scene.
    """
    frame = _frame(pixels.shape[:2])
    if pixels.shape[2] == 4 and (pixels[frame, 3] == 255).mean() < _LEAST_FRAME_SHARE:
        return np.zeros_like(frame)
    sharp = np.ascontiguousarray(np.moveaxis(pixels[..., :3], 2, 0), np.float32)
    planes = gaussian(sharp, 0.8)
    if not (fitted := fit_backdrop(planes)):
        return np.zeros_like(frame)
    backdrop, surface, tolerance = fitted
    backdrop |= _shadows(planes, surface, backdrop, tolerance)
    with_rim = backdrop | (_grown(backdrop, _RIM) & ~_is_solid(sharp, surface, tolerance))
    return backdrop if with_rim.all() else with_rim


def _is_solid(planes: NDArray[np.float32], surface: NDArray[np.float32], tolerance: float) -> Flags:
    """Flag flat colour that is far from the backdrop's. In a thin line, it is all there is."""
    is_solid = _lengths(planes - surface) > _SOLID_TOLERANCES * tolerance
    is_solid[1:] &= _lengths(np.diff(planes, axis=1)) <= _LEAST_TOLERANCE
    is_solid[:, 1:] &= _lengths(np.diff(planes, axis=2)) <= _LEAST_TOLERANCE
    return is_solid


def _shadows(
    planes: NDArray[np.float32], surface: NDArray[np.float32], backdrop: Flags, tolerance: float
) -> Flags:
    """Flag what has the backdrop's hue and fades into it, unlike a product with an edge."""
    luma, side = LUMA.astype(np.float32), max(backdrop.shape)
    lit = np.maximum(np.einsum("c,cyx->yx", luma, surface), 1)
    shading = np.einsum("c,cyx->yx", luma, planes) / lit
    has_hue = (_lengths(planes - surface * shading) <= 2 * tolerance) & (shading > _DEEPEST_SHADOW)
    down, across = (_lengths(gaussian(planes, 0.8, order)) for order in ((1, 0), (0, 1)))
    is_gentle = np.hypot(down, across) <= max(_SHADOW_SLOPE / side, tolerance / 2)
    # Each pixel beside the backdrop votes for shadow or for product, and nearer votes count more.
    is_beside = _grown(backdrop, 1) & ~backdrop
    votes = np.where(is_gentle, np.float32(1), np.float32(-_EDGE_VOTES)) * is_beside
    while max(votes.shape) > _VOTING_SIDE:
        votes = halved(votes)
    nearby = enlarged(gaussian(votes, _VOTE_REACH * max(votes.shape)), backdrop.shape)
    return _connected(backdrop | (has_hue & (nearby > 0)), backdrop)
