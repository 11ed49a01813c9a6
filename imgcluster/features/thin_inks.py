"""The inks of small text, hairlines and dots, which have no area to be found in.

They are the boldest of the pixels that no blend of the other inks explains. The constants are tuned
on benchmarks/tracing.py.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import LUMA, with_alpha
from imgcluster.features.coverage import (
    MAX_INKS,
    NO_INK,
    OUTLINE,
    PURE,
    REMOTE,
    STRAY,
    STRAY_AT_EDGE,
    THIN,
    Coverage,
    Unmixer,
    bands,
    blend_errors,
    own_rows,
    premultiplied,
)
from imgcluster.kernels import thin as kernel
from imgcluster.runs import encode_runs, find_pieces

Colors = NDArray[np.uint8]  # (n, 4)

MOST_THIN_INKS = 48
_MOST_TRIES, _MOST_STROKE_TRIES = 16, 200
_MOST_STRAYS, _MOST_STROKES = 20_000, 20_000  # that are looked at
_ROUNDING = 3  # how far a blend that was saved without loss may be from its line
_SHADOW_SLACK, _SHADOW_DEEPENING = 12, 2  # levels; times the deepest shade nearby
_ACCIDENTAL_BLENDS = 4
_SURELY_NO_SEAM = 200  # pixels
_WEB_STEP, _WEB_SHARE, _LEAST_WEB_COLORS, _MOST_WEB_COLORS = 51, 0.8, 8, 96
# What compression and resampling do to a thin stroke. The smear is a share of its contrast.
_SMEAR, _OVERSHOOT, _HUE_KEPT = 0.05, 1.2, (1, 0.85, 0.7, 0.55)
_LEAST_STROKE, _LEAST_NOISY_PIXELS = 6, 16  # pixels; of all an ink's strokes


class ThinInks(NamedTuple):
    colors: Colors
    areas: list[float]  # half the pixels that each explains
    fringe: float = 0  # pixels that blend an ink with a backdrop which has been cut away


def _loose_colors(unmixer: Unmixer, most: int) -> tuple[Colors, NDArray[np.int64]] | None:
    """Return the colours outside the cores and their counts, unless they are too many."""
    colors, counts = np.empty((most, 4), np.uint8), np.zeros(most, np.int64)
    found = kernel.count_loose(unmixer.pixels, unmixer.cores, unmixer.cored, colors, counts)
    return None if found > most else (colors[:found], counts[:found])


def of_pixel_art(unmixer: Unmixer) -> ThinInks | None:
    """Where few colours lie outside the cores, each is an ink unless it is an exact blend."""
    if not (loose := _loose_colors(unmixer, MOST_THIN_INKS)):
        return None
    colors, counts = loose
    levels, kept = premultiplied(np.concatenate([unmixer.inks, colors])), np.empty_like(counts)
    kept = kept[: kernel.keep_unmixed(levels, len(unmixer.inks), _ROUNDING, kept)]
    if len(colors) - len(kept) > _ACCIDENTAL_BLENDS + len(kept) // 2:  # It is anti-aliased.
        return None
    return ThinInks(colors[kept], counts[kept].tolist())


def is_web_safe(unmixer: Unmixer) -> bool:
    """Say whether the edges were rounded to the 216 colours of old browsers, as in many a GIF."""
    found = _loose_colors(unmixer, _MOST_WEB_COLORS)
    if not found or len(found[0]) < _LEAST_WEB_COLORS:
        return False
    colors, counts = found
    return bool(counts[~(colors % _WEB_STEP).any(1)].sum() >= _WEB_SHARE * counts.sum())


def _coverages(unmixer: Unmixer, has_faint_edges: bool) -> Iterator[Coverage]:
    """What lies between the modes of one smooth area is no thin ink."""
    for coverage in unmixer:
        if has_faint_edges:
            coverage.kinds[unmixer.cores[coverage.band.box[0]] != NO_INK] = PURE
        yield coverage


def _noisy_misses(colors: Colors, bases: Colors, inks: Colors) -> NDArray[np.float32]:
    """Like `blend_errors`, for strokes that may overshoot their ink or lose some of its hue."""
    levels, greys = inks.astype(float), inks.astype(float)
    greys[:, :3] = levels[:, :3] @ LUMA[:, None]
    faded = np.vstack([greys + kept * (levels - greys) for kept in _HUE_KEPT]).astype(np.uint8)
    softened = np.rint(bases + (colors - bases.astype(float)) / _OVERSHOOT).astype(np.uint8)
    return blend_errors(softened, bases, faded, 1) * np.float32(_OVERSHOOT)


def _strokes(coverage: Coverage, known: Colors, faintest: float) -> NDArray[np.int32]:
    """Return a row for each bold stroke in a band: its colour, that of its ground, and its size."""
    rows = coverage.band.core[0]
    is_thin = coverage.kinds[rows] >= OUTLINE
    if not is_thin.any():
        return np.empty((0, 9), np.int32)
    runs = encode_runs(is_thin.view(np.uint8))
    is_run = runs.labels == 1
    pieces = np.repeat(find_pieces(runs)[0][is_run], runs.lengths[is_run])
    _, strokes, sizes = np.unique(pieces, return_inverse=True, return_counts=True)
    pixels = premultiplied(coverage.band.pixels[rows][is_thin]).astype(np.float32)
    grounds = known[coverage.blends[rows][is_thin, 0]]
    # The boldest pixels count for the most: they are the nearest to being all ink.
    weights = np.square(np.square(pixels - grounds).sum(1)) + 1e-6

    def means(values: NDArray[Any]) -> NDArray[np.float64]:
        sums = [np.bincount(strokes, weights * column) for column in values.T]
        return np.asarray(np.rint(sums / np.bincount(strokes, weights)).T)

    colors, bases = means(pixels), means(grounds)
    is_bold = (sizes >= _LEAST_STROKE) & (np.linalg.norm(colors - bases, axis=1) > faintest)
    is_alone = np.isin(coverage.kinds[rows][is_thin], (THIN, STRAY))  # not bled from an edge
    is_bold &= np.bincount(strokes, is_alone) > 0.7 * sizes
    return np.asarray(np.column_stack([colors, bases, sizes])[is_bold], np.int32)


def of_strokes(unmixer: Unmixer, has_faint_edges: bool) -> ThinInks:
    """Under noise no one pixel can be trusted, so each connected stroke gives one colour."""
    known, strokes = premultiplied(unmixer.inks), np.empty((0, 9), np.int32)
    for coverage in _coverages(unmixer, has_faint_edges):
        strokes = np.vstack([strokes, _strokes(coverage, known, 1.5 * unmixer.tolerances.blend)])
        if len(strokes) > _MOST_STROKES:
            strokes = strokes[np.argsort(-strokes[:, 8], kind="stable")[:_MOST_STROKES]]
    colors, bases = strokes[:, :4].astype(np.uint8), strokes[:, 4:8].astype(np.uint8)
    sizes, is_left = strokes[:, 8], np.ones(len(strokes), bool)
    boldness = np.sqrt(np.square(colors.astype(np.float32) - bases).sum(1))
    slack = _SMEAR * boldness + unmixer.tolerances.radius
    thin: list[NDArray[np.uint8]] = []
    areas: list[float] = []
    tried = 0
    for _ in range(_MOST_STROKE_TRIES):
        if tried < len(known):
            is_left &= _noisy_misses(colors, bases, known[tried:]) > slack
            tried = len(known)
        if len(thin) == _MOST_TRIES or not is_left.any():
            break
        surest = int(np.where(is_left, boldness**2 * np.sqrt(sizes), -1).argmax())
        is_alike = is_left & (_noisy_misses(colors, bases, colors[surest, None]) <= slack)
        is_alike[surest] = True
        is_left &= ~is_alike
        size = sizes[is_alike].sum()
        is_seam = size < _SURELY_NO_SEAM and kernel.mixes_three(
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
    unmixer: Unmixer, places: NDArray[np.intp], colors: Colors, sides: Colors
) -> NDArray[np.bool_]:
    """Flag the pixels that a shadow nearby explains, as it deepens into a narrow place."""
    picture, inks, cores = unmixer.pixels, premultiplied(unmixer.inks), unmixer.cores
    (height, width), offsets = cores.shape, np.array([-6, -3, 0, 3, 6])
    rows = np.clip(places[:, None] // width + offsets.repeat(5), 0, height - 1)
    columns = np.clip(places[:, None] % width + np.tile(offsets, 5), 0, width - 1)
    nearby = cores[rows, columns]
    grounds = inks.take(nearby, axis=0, mode="clip").astype(np.int16)
    shades = premultiplied(picture[rows, columns]) - grounds
    # NumPy's max() is slow along a short axis.
    depths = reduce(np.maximum, np.moveaxis(np.abs(shades), 2, 0)) * (nearby < unmixer.cored)
    shaded = np.flatnonzero(depths.max(1) > _SHADOW_SLACK)
    deepest = shaded, depths[shaded].argmax(1)
    ground, shade = grounds[deepest].astype(np.float32), shades[deepest].astype(np.float32)
    is_shadow = np.zeros(len(places), bool)
    for side in sides:
        arms = np.stack([side[shaded] - ground, shade], axis=2)
        target = (colors[shaded] - ground)[..., None]
        shares = np.linalg.solve(arms.mT @ arms + np.eye(2), arms.mT @ target)
        is_near = np.abs(arms @ shares - target).max((1, 2)) <= _SHADOW_SLACK
        is_shadow[shaded] |= is_near & (np.abs(shares[:, 1, 0]) <= _SHADOW_DEEPENING)
    return is_shadow


def _strays(unmixer: Unmixer, has_faint_edges: bool) -> tuple[NDArray[np.intp], int]:
    """Sample the strays: a row of place, two inks and kind for each. Also returns the step."""
    strays, step, seen = np.empty((0, 4), np.intp), 1, 0
    for coverage in _coverages(unmixer, has_faint_edges):
        if not coverage.counts[STRAY:REMOTE].any():
            continue
        rows = coverage.band.core[0]
        places = np.flatnonzero(coverage.kinds[rows] >= STRAY)
        while seen + len(places) > step * _MOST_STRAYS:
            strays, step = strays[::2], 2 * step
        places, seen = places[-seen % step :: step], seen + len(places)
        inks, kinds = coverage.blends[rows].reshape(-1, 3)[places, :2], coverage.kinds[rows]
        first = coverage.band.top * kinds.shape[1]
        strays = np.vstack([strays, np.column_stack([first + places, inks, kinds.take(places)])])
    return strays, step


def _has_hard_alpha(pixels: NDArray[np.uint8]) -> bool:
    return not any((pixels[own_rows(band), :, 3] % 255).any() for band in bands(pixels))


def of_strays(unmixer: Unmixer, has_faint_edges: bool, is_shaded: bool, slack: float) -> ThinInks:
    """Without noise, the boldest pixel of a stroke is its ink, or as near as can be known."""
    strays, step = _strays(unmixer, has_faint_edges)
    if not len(strays):
        return ThinInks(unmixer.inks[:0], [])
    places, is_alone = strays[:, 0], strays[:, 3] != STRAY_AT_EDGE
    straight = with_alpha(unmixer.pixels[np.divmod(places, unmixer.cores.shape[1])])
    colors, known = premultiplied(straight), premultiplied(unmixer.inks)
    sides = known.take(strays[:, 1:3].T, axis=0)
    is_cut = sides[..., 3] == 0
    if is_cut.any() and _has_hard_alpha(unmixer.pixels):
        # Hard transparency was cut from a backdrop, and the edges are still blends with that.
        is_rim = is_cut.any(0) & ~is_cut.all(0)
        distances = np.abs(colors - sides.max(0).astype(int)).sum(1) * (is_rim & ~is_alone)
        sides[is_cut] = colors[distances.argmax()] if distances.any() else 255
        is_fringe = is_cut.any(0) & ~is_alone
    else:
        is_fringe = np.zeros(len(colors), bool)

    is_left = np.empty(len(colors), bool)
    kernel.flag_unexplained(colors, sides, known, slack, is_left.view(np.uint8))
    is_left &= ~is_fringe
    if is_shaded and len(left := np.flatnonzero(is_left)):
        is_left[left] = ~_are_shadow(unmixer, places[left], colors[left], sides[:, left])
    kept, inks = np.empty((_MOST_TRIES, 2), np.int64), np.empty((MAX_INKS, 4), np.uint8)
    inks[: len(known)] = known
    flagged = colors, sides, is_alone.view(np.uint8), is_left.view(np.uint8)
    count = kernel.keep_boldest(
        *flagged, inks, len(known), slack, _ROUNDING, 2 if is_shaded else 1, kept
    )
    rows, counts = kept[:count].T
    fringe = step * int((is_cut.any(0) & ~is_left).sum()) if is_fringe.any() else 0
    return ThinInks(straight[rows], (step * counts / 2).tolist(), fringe)
