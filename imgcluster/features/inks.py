"""The inks of flat artwork: the colours that were drawn, without what drawing and saving added.

Each connected smooth area gives the colour that dominates it, so a shadow or a glow belongs to the
background that it fades into. Other pixels are explained as blends of two inks. Those that cannot
be reveal inks too thin to have an area; if many remain, the picture is not flat artwork.

The constants are tuned on benchmarks/tracing.py.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows, with_alpha
from imgcluster.features import thin_inks
from imgcluster.features.coverage import (
    MAX_INKS,
    NO_INK,
    PURE,
    REMOTE,
    STRAY,
    Coverage,
    Tolerances,
    premultiplied,
    unmix,
)
from imgcluster.frozen import frozen
from imgcluster.kernels import areas as kernel

Colors = NDArray[np.uint8]  # (n, 4)

EXACT = Tolerances(smooth=8, radius=2, blend=14, chroma=1, reach=2)
_NOISY_WIGGLES = 0.04  # for each pixel at an edge
_MOST_GRAIN = 24
_MOST_ROUGH, _SPRITE_PIXELS = 0.8, 1 << 16  # Only pixel art this small may be nearly all edges.
_LEAST_MODE_SHARE = 0.3  # of a smooth area; in a gradient no colour has as much
_FAINT_EDGE = 56  # levels; a blurred edge of this contrast may pass for smooth
_MOST_UNEXPLAINED, _MOST_SHADING, _MOST_DRAWN_EDGES = 0.12, 12, 0.4  # see `_Shares`
_POCKET = 200  # pixels; so small an area that is not all one colour may be a pocket of shadow
_DRAWN_SHARE = 0.8  # of the pixels are all but level with their neighbours, in a noisy drawing
_MOST_AREA_INKS = MAX_INKS - thin_inks.MOST_THIN_INKS
_SLIGHT_AREA, _MANY_SLIGHT_INKS = 40, 2  # pixels; inks
_RAMP_STEP, _BLURRED_RAMPS = 4, 0.06  # levels; for each pixel at an edge
_PIXEL_ART_STEPS = 100  # different steps between neighbours; anti-aliased curves have nearly all
_AREA_COLORS = 1 << 15  # that are counted in one area
_PROBED_PIXELS, _PROBED_BINS, _LEAST_PROBED_SHARE = 1024, 24, 0.55


@frozen()
class Inks:
    """The visible colours of flat artwork."""

    colors: NDArray[np.uint8]  # (n, 4)
    areas: NDArray[np.float64]  # (n,), in pixels
    doubts: NDArray[np.float64]  # (n,): how many levels noise may have moved each

    def take(self, rows: NDArray[np.intp]) -> "Inks":
        return Inks(self.colors[rows], self.areas[rows], self.doubts[rows])


@frozen()
class Artwork:
    """A picture's flat colours, the commonest first, and where they lie."""

    colors: Colors  # straight RGBA; a transparent one is all zeros
    areas: NDArray[np.float64]  # about how many pixels each has
    is_slight: NDArray[np.bool_]  # whether each is found only in thin or tiny places
    coverage: Coverage
    is_flat: bool  # False if gradients or photographs take up too much of it
    is_drawn: bool  # False if photographs do

    @property
    def inks(self) -> Inks:
        """The visible colours."""
        doubt = 0 if self.coverage.tolerances.is_exact else self.coverage.tolerances.radius
        every = Inks(self.colors, self.areas, np.full(len(self.areas), doubt))
        return every.take(np.flatnonzero(self.colors[:, 3]))


class _Shares(NamedTuple):
    """Counts of pixels, as shares of the foreground: all but the main ink and any shading."""

    unexplained: float  # neither an ink, nor its shading, nor a blend
    shading: float
    rough: float
    mixed: float  # not wholly of one ink
    exact: float  # of the very commonest colour of their area


def find_artwork(picture: NDArray[np.uint8]) -> Artwork | None:
    """Find the inks of (h, w, 3 or 4) pixels. Returns None for what is plainly a photograph."""
    if not _has_common_colors(picture):
        return None
    pixels = premultiplied(picture)
    rough, counts = np.zeros(pixels.shape[:2], np.uint8), np.zeros(256, np.int64)
    wiggles = kernel.roughness(pixels, rough, counts)
    rough_count = int(counts[EXACT.smooth + 1 :].sum())
    if counts[_MOST_GRAIN:].sum() > max(_MOST_ROUGH * rough.size, _SPRITE_PIXELS):
        return None
    if wiggles <= _NOISY_WIGGLES * rough_count:
        level, level_counts = rough.copy(), counts.copy()
        level_counts[EXACT.smooth] += kernel.level_slopes(pixels, EXACT.smooth, level)
        artwork = _artwork(picture, pixels, level, level_counts, EXACT)
        # The halos of an enlarged picture look like many slight inks.
        is_doubtful = artwork and np.count_nonzero(artwork.is_slight) >= _MANY_SLIGHT_INKS
        if not (is_doubtful and min(rough.shape) > 8 and _is_blurred(pixels, level > EXACT.smooth)):
            return artwork
    grain = int(np.searchsorted(np.cumsum(counts), rough.size / 4))
    if grain > _MOST_GRAIN:
        return None
    noisy = Tolerances(7 + 3 * grain // 2, 8 + 3 * grain // 2, 30 + 2 * grain, chroma=0.5, reach=3)
    return _artwork(picture, pixels, rough, counts, noisy)


def _artwork(
    picture: NDArray[np.uint8],
    pixels: NDArray[np.uint8],
    rough: NDArray[np.uint8],
    roughness_counts: NDArray[np.int64],
    tolerances: Tolerances,
) -> Artwork | None:
    smooth_count = int(roughness_counts[: tolerances.smooth + 1].sum())
    modes, colors, found = _modes(pixels, rough, tolerances, smooth_count)
    chosen, ink_of_mode = _distinct_modes(colors, found, rough, tolerances)
    if not 0 < len(chosen) <= _MOST_AREA_INKS:
        return None
    inks = _straight(colors[chosen], picture.reshape(-1, picture.shape[2])[found[chosen, 0]])
    areas = np.bincount(ink_of_mode, found[:, 1], NO_INK + 1)[: len(inks)].astype(float)
    table = np.append(np.full(2, NO_INK, np.uint8), ink_of_mode)  # -2 and -1 are no mode.
    modes += 2
    cores = take_rows(table[:, None], modes)[..., 0]
    del modes
    inked_count = found[ink_of_mode != NO_INK, 4].sum()
    shading = max(inked_count - areas.sum(), 0)
    foreground = max(cores.size - areas[0] - shading, 1)
    coverage = unmix(pixels, premultiplied(inks), cores, tolerances)

    if not found[:, 4].all():  # What lies between the modes of one area is no thin ink.
        coverage.kinds[rough <= tolerances.smooth] = PURE
    thin, is_slight = None, areas < _SLIGHT_AREA
    if tolerances.is_exact and np.count_nonzero(roughness_counts) <= _PIXEL_ART_STEPS:
        thin = thin_inks.of_pixel_art(picture, inks, cores)
    if not tolerances.is_exact:
        thin = thin_inks.of_strokes(picture, inks, coverage)
    elif thin is None and coverage.counts[STRAY:REMOTE].any():
        thin = thin_inks.of_strays(picture, inks, coverage, cores if shading else None)
    if thin and thin.areas:
        inks, areas = np.vstack([inks, thin.colors]), np.append(areas, thin.areas)
        is_slight = np.append(is_slight, [True] * len(thin.areas))
        coverage = unmix(pixels, premultiplied(inks), cores, tolerances)
    strays = coverage.counts[STRAY:REMOTE].sum() - (thin.fringe if thin else 0)
    shares = _Shares(
        unexplained=max(strays, smooth_count - inked_count) / foreground,
        shading=shading / foreground,
        rough=(cores.size - smooth_count) / foreground,
        mixed=coverage.counts[:REMOTE].sum() / foreground,
        exact=found[(ink_of_mode != NO_INK) & (ink_of_mode > 0), 2].sum() / foreground,
    )
    is_flat = shares.unexplained <= _MOST_UNEXPLAINED and shares.shading <= _MOST_SHADING
    if is_flat and not tolerances.is_exact:
        is_flat = _has_shapes(shares) or _has_strokes(coverage, cores, roughness_counts, foreground)
    is_level = tolerances.is_exact or roughness_counts[:3].sum() >= _DRAWN_SHARE * cores.size
    is_drawn = is_level and shares.rough <= _MOST_DRAWN_EDGES
    return Artwork(inks, areas, is_slight, coverage, bool(is_flat), bool(is_drawn))


def _has_shapes(shares: _Shares) -> bool:
    """With allowance for noise, a few colours explain many a photograph. But it has more edges."""
    if shares.exact >= 0.1 and shares.shading < 0.1:  # JPEG leaves the middle of a shape level.
        return shares.mixed <= 0.65
    return shares.mixed <= 0.33 and shares.shading < 0.2


def _has_strokes(
    coverage: Coverage,
    cores: NDArray[np.uint8],
    roughness_counts: NDArray[np.int64],
    foreground: float,
) -> bool:
    """Writing and line art are all edges, but those are sharp and lie against one ground."""
    smooth, blends = coverage.tolerances.smooth, coverage.blends[cores == NO_INK]
    on_ground = np.count_nonzero((blends[:, 0] == 0) | (blends[:, 1] == 0))
    is_sharp = roughness_counts[3 * smooth :].sum() >= 0.4 * roughness_counts[smooth + 1 :].sum()
    is_open = coverage.counts[REMOTE] < 0.2 * foreground
    return bool(is_sharp and is_open and on_ground >= 0.8 * len(blends))


def _has_common_colors(picture: NDArray[np.uint8]) -> bool:
    """Say whether a few colours fill most of a sample, which spares most photographs the rest."""
    rows = picture.reshape(-1, picture.shape[2])
    places = np.arange(_PROBED_PIXELS) * 0.6180339887 % 1 * len(rows)
    levels = premultiplied(rows[places.astype(np.intp)])[:, :3] >> 4
    counts = np.bincount(levels @ np.array([256, 16, 1]))
    return bool(np.sort(counts)[-_PROBED_BINS:].sum() >= _LEAST_PROBED_SHARE * _PROBED_PIXELS)


def _modes(
    pixels: NDArray[np.uint8], rough: NDArray[np.uint8], tolerances: Tolerances, smooth_count: int
) -> tuple[NDArray[np.int32], Colors, NDArray[np.int32]]:
    """See the kernel. The system provides only the memory that is written to."""
    modes = np.full(rough.shape, -2, np.int32)
    room = min(_AREA_COLORS, 1 << rough.size.bit_length() >> 2 or 1)
    colors, found = np.empty((smooth_count, 4), np.uint8), np.empty((smooth_count, 5), np.int32)
    count = kernel.find_modes(
        pixels,
        rough,
        tolerances.smooth,
        tolerances.radius,
        _LEAST_MODE_SHARE * (1 if tolerances.is_exact else 1.5),
        _FAINT_EDGE,
        np.empty((smooth_count, 2), np.int32),
        np.full(2 * room, -1, np.int32),
        np.empty((room, 4), np.int32),
        modes,
        colors,
        found,
    )
    return modes, colors[:count], found[:count]


def _distinct_modes(
    colors: Colors, found: NDArray[np.int32], rough: NDArray[np.uint8], tolerances: Tolerances
) -> tuple[list[int], NDArray[np.uint8]]:
    """Choose a mode to stand for each ink, largest first; return those, and each mode's ink."""
    near, exact, inner = found[:, 1:4].T
    if tolerances.is_exact:
        # One line of a straight shadow is all of one colour too, but lies on a slope.
        is_main = (found[:, 4] > 0) & (rough.take(found[:, 0]) < tolerances.smooth)
        is_sound = exact >= np.where(near < _POCKET, 0.85, 0.5) * near
        is_sound &= (inner > 0) | (is_main & (exact >= 2))
        radii = np.full(len(found), tolerances.radius)
    else:
        # Noise has not averaged out of a small area, and JPEG bleeds its surroundings into it.
        is_sound = inner >= 2
        radii = tolerances.radius + 90 / np.sqrt(inner + 4)
    levels, ink_of_mode = colors.astype(np.int16), np.full(len(found), NO_INK, np.uint8)
    nearest = np.full(len(found), np.inf)
    sizes = np.where(is_sound, near, 0)
    chosen: list[int] = []
    while sizes.any() and len(chosen) < MAX_INKS:
        mode = int(sizes.argmax())
        differences = np.abs(levels - levels[mode]).max(1)
        is_same = (differences <= radii) & (differences < nearest)
        ink_of_mode[is_same], nearest[is_same], sizes[is_same] = (
            len(chosen),
            differences[is_same],
            0,
        )
        chosen.append(mode)
    return chosen, ink_of_mode


def _straight(colors: Colors, samples: NDArray[np.uint8]) -> Colors:
    """Undo premultiplying. It rounds translucent colours, so those come from sample pixels."""
    inks = np.where(colors[:, 3:] == 255, colors, with_alpha(samples))
    inks[colors[:, 3] <= EXACT.radius] = 0
    return inks


def _is_blurred(pixels: NDArray[np.uint8], is_rough: NDArray[np.bool_]) -> bool:
    """Say whether edges ramp over several pixels both ways, which anti-aliasing never does."""
    levels = pixels[..., 1].astype(np.int16) + pixels[..., 3]
    ramps = []
    for plane in (levels, levels.T):
        steps = np.diff(plane[2:-2])
        four = [steps[:, start : steps.shape[1] - 3 + start] for start in range(4)]
        lowest, highest = np.minimum.reduce(four), np.maximum.reduce(four)
        ramps.append((lowest > _RAMP_STEP) | (highest < -_RAMP_STEP))
    is_ramp = ramps[0] & ramps[1].T & is_rough[2:-2, 2:-2]
    return bool(np.count_nonzero(is_ramp) > _BLURRED_RAMPS * np.count_nonzero(is_rough))
