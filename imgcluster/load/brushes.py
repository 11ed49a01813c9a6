"""Finding the colours that someone drew with, apart from the blends at the edges of strokes."""

from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.parallel import chunks
from imgcluster.runs import encode_runs, find_pieces

Colors = NDArray[np.float32]  # (n, 3)

_DIRECTIONS = ((0, 1), (1, 0))
_REACHES = (1, 3)  # The longer one sees slopes that are under a level a pixel, or under noise.
_LEAST_PIXELS = 3
_PLENTY_OF_PIXELS = 40
_LEADING_SHARE = 0.3  # of the unblended pixels in the strokes that a colour appears in
_EVEN_SHARE = 0.1
_MOST_CANDIDATES = 400
_TESTED_PIXELS = 1000


def _lengths(vectors: Colors) -> NDArray[np.float32]:
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)))


def _is_between(colors: Colors, first: Colors, second: Colors, noise: float) -> NDArray[np.bool_]:
    """Flag the colours that are mixes of two others, and distinct from both."""
    near, far, direct = map(_lengths, (colors - first, colors - second, second - first))
    return np.asarray((np.minimum(near, far) > noise) & (near + far < 1.08 * direct + noise))


def _is_blend(
    pixels: NDArray[np.uint8],
    ground: NDArray[np.uint8] | None,
    places: NDArray[np.intp],
    noise: float,
) -> NDArray[np.bool_]:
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
                found |= _is_between(own, under, side, noise)
    return found


def _is_uneven(pixels: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Flag the pixels that differ from one nearby. The rest cannot be blends."""
    flags = np.zeros(pixels.shape[:2], bool)
    for plane in np.moveaxis(pixels, 2, 0):
        for values, out in ((plane, flags), (plane.T, flags.T)):
            for step in _REACHES:
                differs = values[step:] != values[:-step]
                out[step:] |= differs
                out[:-step] |= differs
    return flags


def _gathered(
    colors: Colors, counts: NDArray[np.intp], radius: float
) -> tuple[Colors, NDArray[np.intp]]:
    """Let the commonest colours, in turn, gather the rest within a radius. -1 is left over."""
    groups, centers = np.full(len(colors), -1), list[Colors]()
    left = np.argsort(-counts, kind="stable")
    while len(left) and len(centers) < _MOST_CANDIDATES:
        is_near = _lengths(colors[left] - colors[left[0]]) <= radius
        groups[left[is_near]] = len(centers)
        centers.append(colors[left[0]])
        left = left[~is_near]
    return np.array(centers, np.float32).reshape(-1, 3), groups


def find_brushes(
    pixels: NDArray[np.uint8],
    ground: NDArray[np.uint8] | None,
    is_drawn: NDArray[np.bool_],
    noise: float,
    radius: float,
) -> tuple[NDArray[np.uint8], NDArray[np.uint16]]:
    """Return the (n, 3) brush colours, and (h, w) marks: i + 1 for colour i, and 0 for none.

    ``ground`` is what was drawn on, unless that is transparent. Colours within ``radius`` of each
    other are one brush's, and differences up to ``noise`` mean nothing.
    """
    is_solid, is_uneven = is_drawn.copy(), _is_uneven(pixels)
    doubtful = np.flatnonzero(is_drawn & is_uneven)
    for part in chunks(len(doubtful)):
        is_solid.reshape(-1)[doubtful[part]] = ~_is_blend(pixels, ground, doubtful[part], noise)
    places, marks = np.flatnonzero(is_solid), np.zeros(is_drawn.shape, np.uint16)
    codes = take_rows(pixels.reshape(-1, 3), places) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    codes, members, counts = np.unique(codes, return_inverse=True, return_counts=True)
    distinct = (codes[:, None] >> np.array([16, 8, 0]) & 255).astype(np.float32)
    centers, groups = _gathered(distinct, counts, radius)
    runs = encode_runs(is_drawn.view(np.uint8))
    strokes = np.repeat(find_pieces(runs)[0], runs.lengths)[places]
    groups, totals = groups[members], np.bincount(strokes)
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], np.arange(len(centers) + 1))
    brushes: list[tuple[Colors, NDArray[np.int32]]] = []
    for group in np.argsort(-np.diff(starts), kind="stable"):
        own = order[starts[group] : starts[group + 1]]
        if len(own) < _LEAST_PIXELS:
            break
        touched = np.unique(strokes[own])
        is_brush = len(own) >= _LEADING_SHARE * totals[touched].sum()
        if not is_brush and len(own) >= _PLENTY_OF_PIXELS:
            # A lesser colour within the strokes of others is a brush's if it fills areas, or if
            # no mix of those others and the ground explains it.
            some = own[:: 1 + len(own) // _TESTED_PIXELS]
            others = [color for color, theirs in brushes if np.isin(touched, theirs).any()]
            at = np.divmod(places[some], pixels.shape[1])
            ends = [*others, *([] if ground is None else [ground[at].astype(np.float32)])]
            is_mix = np.zeros(len(some), bool)
            for first, second in combinations(ends, 2):
                is_mix |= _is_between(centers[group], first, second, noise)
            is_brush = (~is_uneven[at]).mean() > _EVEN_SHARE or (not noise and is_mix.mean() < 0.5)
        if is_brush:
            brushes.append((centers[group], touched))
            marks.reshape(-1)[places[own]] = len(brushes)
    return np.array([color for color, _ in brushes], np.uint8).reshape(-1, 3), marks
