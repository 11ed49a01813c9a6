"""The inks of small text, hairlines and dots, which have no area to be found in.

They are the boldest of the pixels that no blend of the other inks explains. The constants are tuned
on benchmarks/tracing.py.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import LUMA, with_alpha
from imgcluster.features.coverage import (
    NO_INK,
    OUTLINE,
    STRAY,
    STRAY_AT_EDGE,
    THIN,
    Coverage,
    blend_errors,
    premultiplied,
)
from imgcluster.runs import encode_runs, find_pieces

Colors = NDArray[np.uint8]  # (n, 4)

MOST_THIN_INKS = 48
_MOST_TRIES = 16
_MOST_STRAYS = 20_000  # that are looked at
_ROUNDING = 3  # how far a blend that was saved without loss may be from its line
_SHADOW_SLACK, _SHADOW_DEEPENING = 12, 2  # levels; times the deepest shade nearby
_ACCIDENTAL_BLENDS = 4
_SURELY_NO_SEAM = 40  # pixels
# What compression and resampling do to a thin stroke. The smear is a share of its contrast.
_SMEAR, _OVERSHOOT, _HUE_KEPT = 0.05, 1.2, (1, 0.85, 0.7, 0.55)
_LEAST_STROKE, _LEAST_NOISY_PIXELS = 6, 16  # pixels; of all an ink's strokes


class ThinInks(NamedTuple):
    colors: Colors
    areas: list[float]
    fringe: float = 0  # pixels that blend an ink with a backdrop which has been cut away


def _distinct(colors: Colors) -> tuple[Colors, NDArray[np.intp]]:
    words, counts = np.unique(np.ascontiguousarray(colors).view(np.uint32), return_counts=True)
    return words.view(np.uint8).reshape(-1, 4), counts


def _mixes_three(
    color: NDArray[np.uint8], base: NDArray[np.uint8], inks: Colors, slack: float = _ROUNDING
) -> bool:
    """Say whether a colour is a mix of a base and two inks, as at a seam or a junction."""
    arms, target = inks - base.astype(float), color - base.astype(float)
    products, along = arms @ arms.T, arms @ target
    squares = products.diagonal()
    determinants = np.maximum(np.outer(squares, squares) - products**2, 1)
    first = (along[:, None] * squares - products * along) / determinants
    errors = target @ target - first * along[:, None] - first.T * along
    is_inside = (first > 0) & (first.T > 0) & (first + first.T < 1.02)
    return bool((is_inside & (errors <= slack**2)).any())


def of_pixel_art(
    picture: NDArray[np.uint8], inks: Colors, cores: NDArray[np.uint8]
) -> ThinInks | None:
    """Where few colours lie outside the cores, each is an ink unless it is an exact blend."""
    colors, counts = _distinct(with_alpha(picture[cores == NO_INK]))
    if len(colors) > MOST_THIN_INKS:
        return None
    known, levels, kept = premultiplied(inks), premultiplied(colors), []
    boldness = blend_errors(levels, known[[0] * len(levels)], known[:1], 1)
    for row in np.argsort(-boldness, kind="stable"):
        is_blend = blend_errors(levels[[row] * len(known)], known, known, 1).min() <= _ROUNDING
        if not is_blend and not any(_mixes_three(levels[row], base, known) for base in known[:8]):
            known = np.vstack([known, levels[row]])
            kept.append(row)
    if len(colors) - len(kept) > _ACCIDENTAL_BLENDS + len(kept) // 2:  # It is anti-aliased.
        return None
    return ThinInks(colors[kept], counts[kept].tolist())


def _noisy_misses(colors: Colors, bases: Colors, inks: Colors) -> NDArray[np.float32]:
    """Like `blend_errors`, for strokes that may overshoot their ink or lose some of its hue."""
    levels, greys = inks.astype(float), inks.astype(float)
    greys[:, :3] = levels[:, :3] @ LUMA[:, None]
    faded = np.vstack([greys + kept * (levels - greys) for kept in _HUE_KEPT]).astype(np.uint8)
    softened = np.rint(bases + (colors - bases.astype(float)) / _OVERSHOOT).astype(np.uint8)
    return blend_errors(softened, bases, faded, 1) * np.float32(_OVERSHOOT)


def of_strokes(picture: NDArray[np.uint8], inks: Colors, coverage: Coverage) -> ThinInks:
    """Under noise no one pixel can be trusted, so each connected stroke gives one colour."""
    is_thin = coverage.kinds >= OUTLINE
    if not is_thin.any():
        return ThinInks(inks[:0], [])
    runs = encode_runs(is_thin.view(np.uint8))
    is_run = runs.labels == 1
    pieces = np.repeat(find_pieces(runs)[0][is_run], runs.lengths[is_run])
    _, strokes, sizes = np.unique(pieces, return_inverse=True, return_counts=True)
    known = premultiplied(inks)
    pixels = premultiplied(picture[is_thin]).astype(np.float32)
    grounds = known[coverage.blends[is_thin, 0]]
    # The boldest pixels count for the most: they are the nearest to being all ink.
    weights = np.square(np.square(pixels - grounds).sum(1)) + 1e-6

    def means(values: NDArray[Any]) -> Colors:
        sums = [np.bincount(strokes, weights * column) for column in values.T]
        return np.asarray(np.rint(sums / np.bincount(strokes, weights)).T, np.uint8, order="C")

    thin: list[NDArray[np.uint8]] = []
    areas: list[float] = []
    colors, bases = means(pixels), means(grounds)
    boldness = np.sqrt(np.square(colors.astype(np.float32) - bases).sum(1))
    slack = _SMEAR * boldness + coverage.tolerances.radius
    is_left = (sizes >= _LEAST_STROKE) & (boldness > 1.5 * coverage.tolerances.blend)
    is_alone = np.isin(coverage.kinds[is_thin], (THIN, STRAY))  # not bled from an edge
    is_left &= np.bincount(strokes, is_alone) > 0.7 * sizes
    while len(thin) < _MOST_TRIES:
        is_left &= _noisy_misses(colors, bases, known) > slack
        if not is_left.any():
            break
        surest = int(np.where(is_left, boldness**2 * np.sqrt(sizes), -1).argmax())
        is_alike = is_left & (_noisy_misses(colors, bases, colors[surest, None]) <= slack)
        is_alike[surest] = True
        is_left &= ~is_alike
        size = sizes[is_alike].sum()
        is_seam = size < _SURELY_NO_SEAM * 5 and _mixes_three(
            colors[surest], bases[surest], known, slack[surest]
        )
        # JPEG bleeds a shape's hue into corners beside it, so a speck counts only on the ground.
        is_on_ground = (bases[surest] == known[0]).all()
        if size >= _LEAST_NOISY_PIXELS * (1 if is_on_ground else 4) and not is_seam:
            known = np.vstack([known, colors[surest]])
            # A thin stroke is never wholly opaque, though its ink nearly always is.
            opaque = np.rint(colors[surest] * (255 / max(int(colors[surest, 3]), 1)))
            thin.append(np.minimum(opaque, 255).astype(np.uint8))
            areas.append(size / 2)
    return ThinInks(np.array(thin, np.uint8).reshape(-1, 4), areas)


def _are_shadow(
    picture: NDArray[np.uint8],
    inks: Colors,
    cores: NDArray[np.uint8],
    places: NDArray[np.intp],
    sides: Colors,
) -> NDArray[np.bool_]:
    """Flag the pixels that a shadow nearby explains, as it deepens into a narrow place."""
    (height, width), offsets = cores.shape, np.array([-6, -3, 0, 3, 6])
    rows = np.clip(places[:, None] // width + offsets.repeat(5), 0, height - 1)
    columns = np.clip(places[:, None] % width + np.tile(offsets, 5), 0, width - 1)
    grounds = inks.take(cores[rows, columns], axis=0, mode="clip").astype(np.float32)
    shades = premultiplied(picture[rows, columns]) - grounds
    shades[cores[rows, columns] == NO_INK] = 0
    deepest = np.arange(len(places)), np.abs(shades).max(2).argmax(1)
    ground, shade = grounds[deepest], shades[deepest]
    colors = premultiplied(picture.reshape(-1, picture.shape[2])[places])
    is_shadow = np.zeros(len(places), bool)
    for side in sides:
        arms = np.stack([side - ground, shade], axis=2)
        target = (colors - ground)[..., None]
        shares = np.linalg.solve(arms.mT @ arms + np.eye(2), arms.mT @ target)
        is_near = np.abs(arms @ shares - target).max((1, 2)) <= _SHADOW_SLACK
        is_shadow |= is_near & (np.abs(shares[:, 1, 0]) <= _SHADOW_DEEPENING)
    return np.asarray(is_shadow & (np.abs(shade).max(1) > _SHADOW_SLACK))


def of_strays(
    picture: NDArray[np.uint8],
    inks: Colors,
    coverage: Coverage,
    shaded_cores: NDArray[np.uint8] | None,
) -> ThinInks:
    """Without noise, the boldest pixel of a stroke is its ink, or as near as can be known."""
    tolerances, places = coverage.tolerances, np.flatnonzero(coverage.kinds >= STRAY)
    if not len(places):
        return ThinInks(inks[:0], [])
    step = 1 + len(places) // _MOST_STRAYS
    places = places[::step]
    straight = with_alpha(picture.reshape(-1, picture.shape[2])[places])
    colors, known = premultiplied(straight), premultiplied(inks)
    sides = known[coverage.blends.reshape(-1, 3)[places, :2].T]
    is_alone = coverage.kinds.reshape(-1)[places] != STRAY_AT_EDGE
    is_cut = sides[..., 3] == 0
    if is_cut.any() and not (picture[..., 3] % 255).any():
        # Hard transparency was cut from a backdrop, and the edges are still blends with that.
        is_rim = is_cut.any(0) & ~is_cut.all(0)
        distances = np.abs(colors - sides.max(0).astype(int)).sum(1) * (is_rim & ~is_alone)
        sides[is_cut] = colors[distances.argmax()] if distances.any() else 255
        is_fringe = is_cut.any(0) & ~is_alone
    else:
        is_fringe = np.zeros(len(colors), bool)

    def misses(candidates: Colors) -> NDArray[np.float32]:
        first, second = (
            blend_errors(colors, side, candidates, tolerances.chroma) for side in sides
        )
        return np.minimum(first, second)

    boldness = np.sqrt(np.square(colors.astype(np.float32) - sides[0]).sum(1))
    slack = tolerances.blend / 2
    is_left = (misses(known) > slack) & ~is_fringe
    if shaded_cores is not None:
        is_left &= ~_are_shadow(picture, known, shaded_cores, places, sides)
    thin: list[NDArray[np.uint8]] = []
    areas: list[float] = []
    for _ in range(_MOST_TRIES):
        if not is_left.any():
            break
        boldest = int(np.where(is_left, boldness, -1).argmax())
        is_explained = is_left & (misses(colors[boldest, None]) <= slack)
        is_explained[boldest] = True
        count, alone = int(is_explained.sum()), int((is_explained & is_alone).sum())
        repeats = (colors[is_explained] == colors[boldest]).all(1).sum()
        is_ink = alone >= 3 or (alone and count == repeats) or repeats >= 6
        is_ink = is_ink and (count > 1 or shaded_cores is None)
        if is_ink and alone < _SURELY_NO_SEAM:
            is_ink = not any(_mixes_three(colors[boldest], side[boldest], known) for side in sides)
        if is_ink:
            thin.append(straight[boldest])
            areas.append(step * count / 2)
            known = np.vstack([known, colors[boldest]])
            is_left &= misses(known[-1:]) > 1.5 * slack
        is_left &= ~is_explained
    fringe = step * int((is_cut.any(0) & ~is_left).sum()) if is_fringe.any() else 0
    return ThinInks(np.array(thin, np.uint8).reshape(-1, 4), areas, fringe)
