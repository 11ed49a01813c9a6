"""Finding the colours that someone drew with, apart from the blends at the edges of strokes.

A brush's colour runs along the middle of its strokes, or fills areas. Blends do neither.
"""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.filters import gaussian
from imgcluster.parallel import chunks
from imgcluster.runs import encode_runs, find_pieces

Colors = NDArray[np.float32]  # (n, 3)
Flags = NDArray[np.bool_]

_DIRECTIONS = ((0, 1), (1, 0))
_REACHES = (1, 3)  # The longer one sees slopes that are too gentle to stand out from noise.
_MIDDLE_SIGMA = 2.5
_MIDDLE_LEVEL = 0.92  # of the highest coverage nearby
# A brush has this share of the middle of the strokes that it appears in; or, if no mix of the
# other colours there explains it, the lesser share.
_LEADING_SHARE, _LESSER_SHARE = 0.2, 0.04
_PLENTY_OF_PIXELS = 20
_MOST_CANDIDATES = 400


class Tolerance(NamedTuple):
    """How far a file's colours may stray. All but the last are in levels."""

    noise: float
    least_change: float  # from the ground, for a pixel to count as drawn on
    radius: float  # of one brush's colours
    least_pixels: int  # of a brush


EXACT = Tolerance(5, 6, 16, 3)  # Editors that convert between profiles move colours a little.
LOSSY = Tolerance(40, 48, 64, 20)


def packed(colors: NDArray[np.uint8]) -> NDArray[np.int32]:
    """Return each RGB colour as one number."""
    red, green, blue = (colors[..., channel].astype(np.int32) for channel in range(3))
    return np.asarray(red << 16 | green << 8 | blue)


def _lengths(vectors: Colors) -> NDArray[np.float32]:
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)))


def _is_between(colors: Colors, first: Colors, second: Colors, noise: float) -> Flags:
    """Flag the colours that are mixes of two others, and distinct from both."""
    near, far, direct = map(_lengths, (colors - first, colors - second, second - first))
    return np.asarray((near > noise) & (far > noise) & (near + far < 1.02 * direct + noise / 2))


def _is_blend(
    pixels: NDArray[np.uint8],
    ground: NDArray[np.uint8] | None,
    places: NDArray[np.intp],
    noise: float,
) -> Flags:
    """Flag the pixels that lie between two neighbours in colour, or a neighbour and the ground."""
    height, width = pixels.shape[:2]
    flat, (rows, columns) = pixels.reshape(height * width, -1), np.divmod(places, width)

    def beside(down: int, across: int) -> Colors:
        at = np.clip(rows + down, 0, height - 1) * width + np.clip(columns + across, 0, width - 1)
        return take_rows(flat, at).astype(np.float32)

    own, found = beside(0, 0), np.zeros(len(places), bool)
    under = None if ground is None else ground[rows, columns].astype(np.float32)
    for (down, across), reach in product(_DIRECTIONS, _REACHES):
        sides = [beside(sign * reach * down, sign * reach * across) for sign in (-1, 1)]
        found |= _is_between(own, sides[0], sides[1], noise)
        for side in sides:
            if under is not None:
                found |= _is_between(own, under, side, 2 * noise)
    return found


def _evenness(codes: NDArray[np.int32], is_drawn: Flags) -> tuple[Flags, Flags]:
    """Flag the pixels whose neighbours have their very colour, and those in mid-stroke."""
    coverage = gaussian(is_drawn.astype(np.float32), _MIDDLE_SIGMA)
    lowered = _MIDDLE_LEVEL * coverage
    is_even, is_middle = is_drawn.copy(), is_drawn.copy()
    for axis, step in product((0, 1), (1, 2)):
        before, after = ((slice(None),) * axis + (span,) for span in np.s_[:-step, step:])
        is_same = codes[before] == codes[after]
        for own, other in ((before, after), (after, before)):
            is_even[own] &= is_same
            is_middle[own] &= coverage[own] >= lowered[other]
    return is_even, is_middle


def _gathered(codes: NDArray[np.int32], radius: float) -> tuple[Colors, NDArray[np.intp]]:
    """Let the commonest colours, in turn, gather the rest within a radius. -1 is left over."""
    codes, members, counts = np.unique(codes, return_inverse=True, return_counts=True)
    colors = (codes[:, None] >> np.array([16, 8, 0]) & 255).astype(np.float32)
    groups, centers = np.full(len(colors), -1), list[Colors]()
    left = np.argsort(-counts, kind="stable")
    while len(left) and len(centers) < _MOST_CANDIDATES:
        is_near = _lengths(colors[left] - colors[left[0]]) <= radius
        groups[left[is_near]] = len(centers)
        centers.append(colors[left[0]])
        left = left[~is_near]
    return np.array(centers, np.float32).reshape(-1, 3), groups[members]


def find_brushes(
    pixels: NDArray[np.uint8],
    ground: NDArray[np.uint8] | None,
    is_drawn: Flags,
    tolerance: Tolerance,
) -> tuple[NDArray[np.uint8], NDArray[np.uint16]]:
    """Return the (n, 3) brush colours, and (h, w) marks: i + 1 for colour i, and 0 for none.

    ``ground`` is what was drawn on, unless that is transparent.
    """
    codes, width = packed(pixels), pixels.shape[1]
    is_even, is_middle = _evenness(codes, is_drawn)
    is_solid, doubtful = is_drawn.copy(), np.flatnonzero(is_drawn & ~is_even)
    for part in chunks(len(doubtful)):
        is_blend = _is_blend(pixels, ground, doubtful[part], tolerance.noise)
        is_solid.reshape(-1)[doubtful[part]] = ~is_blend
    runs = encode_runs(is_drawn.view(np.uint8))
    strokes = np.repeat(find_pieces(runs)[0], runs.lengths)
    places = np.flatnonzero(is_solid & (is_middle | is_even))
    centers, groups = _gathered(codes.reshape(-1)[places], tolerance.radius)
    totals, sizes = np.bincount(strokes[places]), np.bincount(groups + 1)[1:]

    brushes: list[tuple[Colors, NDArray[np.intp]]] = []
    for group in np.argsort(-sizes, kind="stable")[: np.sum(sizes >= tolerance.least_pixels)]:
        own, color = places[groups == group], centers[group]
        touched = np.flatnonzero(np.bincount(strokes[own]))
        share = len(own) / totals[touched].sum()
        is_brush = share >= _LEADING_SHARE or is_even.reshape(-1)[own].sum() >= _PLENTY_OF_PIXELS
        under = [] if ground is None else [ground[own // width, own % width].astype(np.float32)]
        if under and np.median(np.abs(under[0] - color).max(1)) < 1.25 * tolerance.least_change:
            continue  # A lossy file's ringing, which barely passed for drawn.
        if not is_brush and share >= _LESSER_SHARE and len(own) >= _PLENTY_OF_PIXELS:
            ends = [other for other, theirs in brushes if np.isin(touched, theirs).any()]
            pairs = combinations([*ends, *under], 2)
            mixes = (_is_between(color, *pair, tolerance.noise) for pair in pairs)
            is_brush = all(is_mix.mean() < 0.5 for is_mix in mixes)
        if is_brush:
            brushes.append((color, touched))

    marks, solid = np.zeros(is_drawn.size, np.uint16), np.flatnonzero(is_solid)
    for part in chunks(len(solid)):
        own = solid[part]
        colors = take_rows(pixels.reshape(-1, 3), own).astype(np.float32)
        least = np.full(len(own), tolerance.radius + 0.01, np.float32)
        for number, (color, touched) in enumerate(brushes, 1):
            gaps = _lengths(colors - color)
            is_nearest = (gaps < least) & np.isin(strokes[own], touched)
            marks[own[is_nearest]], least[is_nearest] = number, gaps[is_nearest]
    found = np.array([color for color, _ in brushes], np.uint8).reshape(-1, 3)
    return found, marks.reshape(is_drawn.shape)
