"""The inks of flat artwork: the colours that were drawn, without what drawing and saving added.

Each connected smooth area gives the colour that dominates it, so a shadow or a glow belongs to the
background that it fades into. Other pixels are explained as blends of two inks. Those that cannot
be reveal inks too thin to have an area; if many remain, the picture is not flat artwork.

The constants are tuned on benchmarks/tracing.py.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import with_alpha
from imgcluster.features.coverage import (
    MAX_INKS,
    NO_INK,
    STRAY,
    STRAY_AT_EDGE,
    Coverage,
    Tolerances,
    blend_errors,
    premultiplied,
    unmix,
)
from imgcluster.kernels import areas as kernel

Colors = NDArray[np.uint8]  # (n, 4)

EXACT = Tolerances(smooth=8, radius=2, blend=14, chroma=1, reach=2)
_NOISY_WIGGLES = 0.04  # for each pixel at an edge
_MOST_GRAIN = 24
_LEAST_MODE_SHARE = 0.3  # of a smooth area; in a gradient no colour has as much
_FAINT_EDGE = 56  # levels; a blurred edge of this contrast may pass for smooth
_MOST_UNEXPLAINED = 0.12  # of the pixels outside the main ink
_MOST_SHADING = 0.6  # of all pixels
_MOST_THIN_INKS = 12
_MOST_STRAYS = 20_000  # that are looked at
_AREA_COLORS = 1 << 15  # that are counted in one area
_PROBED_PIXELS, _PROBED_BINS, _LEAST_PROBED_SHARE = 4096, 24, 0.55


@dataclass(frozen=True, eq=False)
class Inks:
    """The visible colours of flat artwork."""

    colors: NDArray[np.uint8]  # (n, 4)
    areas: NDArray[np.float64]  # (n,), in pixels
    doubts: NDArray[np.float64]  # (n,): how many levels noise may have moved each

    def take(self, rows: NDArray[np.intp]) -> "Inks":
        return Inks(self.colors[rows], self.areas[rows], self.doubts[rows])


@dataclass(frozen=True, eq=False)
class Artwork:
    """A picture's flat colours, the commonest first, and where they lie."""

    colors: Colors  # straight RGBA; a transparent one is all zeros
    areas: NDArray[np.float64]  # about how many pixels each has
    coverage: Coverage
    is_flat: bool  # False if gradients or photographs take up too much of it
    is_drawn: bool  # False if photographs do

    @property
    def inks(self) -> Inks:
        """The visible colours."""
        doubt = 0 if self.coverage.tolerances.is_exact else self.coverage.tolerances.radius
        every = Inks(self.colors, self.areas, np.full(len(self.areas), doubt))
        return every.take(np.flatnonzero(self.colors[:, 3]))


def find_artwork(picture: NDArray[np.uint8]) -> Artwork | None:
    """Find the inks of (h, w, 3 or 4) pixels. Returns None for what is plainly a photograph."""
    if not _has_common_colors(picture):
        return None
    pixels = premultiplied(picture)
    rough, counts = np.zeros(pixels.shape[:2], np.uint8), np.zeros(256, np.int64)
    tolerances = _tolerances(kernel.roughness(pixels, rough, counts), counts)
    if not tolerances:
        return None
    smooth_count = int(counts[: tolerances.smooth + 1].sum())
    modes, colors, found = _modes(pixels, rough, tolerances, smooth_count)
    chosen, ink_of_mode = _distinct_modes(colors, found, tolerances)
    if not 0 < len(chosen) < MAX_INKS - _MOST_THIN_INKS:
        return None
    inks = _straight(colors[chosen], picture.reshape(-1, picture.shape[2])[found[chosen, 0]])
    areas = np.bincount(ink_of_mode, found[:, 1], NO_INK + 1)[: len(inks)].astype(float)
    cores = np.append(ink_of_mode, np.full(2, NO_INK, np.uint8)).take(modes, mode="wrap")
    del modes, rough
    inked_count = np.count_nonzero(cores != NO_INK)
    coverage = unmix(pixels, premultiplied(inks), cores, tolerances)
    thin, thin_areas = _thin_inks(picture, inks, coverage)
    if len(thin):
        inks, areas = np.vstack([inks, thin]), np.append(areas, thin_areas)
        coverage = unmix(pixels, premultiplied(inks), cores, tolerances)
    shading = inked_count - areas.sum()
    unexplained = coverage.counts[STRAY:].sum()
    foreground = cores.size - areas[0] - max(shading, 0)
    is_flat = (
        unexplained <= _MOST_UNEXPLAINED * foreground and shading <= _MOST_SHADING * cores.size
    )
    is_flat = is_flat and smooth_count - inked_count <= _MOST_UNEXPLAINED * foreground
    is_drawn = tolerances.is_exact or counts[:3].sum() >= 0.8 * cores.size
    return Artwork(inks, areas, coverage, bool(is_flat), bool(is_drawn))


def _has_common_colors(picture: NDArray[np.uint8]) -> bool:
    """Say whether a few colours fill most of a sample, which spares most photographs the rest."""
    rows = picture.reshape(-1, picture.shape[2])
    places = np.arange(_PROBED_PIXELS) * 0.6180339887 % 1 * len(rows)
    levels = premultiplied(rows[places.astype(np.intp)])[:, :3] >> 4
    counts = np.bincount(levels @ np.array([256, 16, 1]))
    return bool(np.sort(counts)[-_PROBED_BINS:].sum() >= _LEAST_PROBED_SHARE * _PROBED_PIXELS)


def _tolerances(wiggles: int, roughness_counts: NDArray[np.int64]) -> Tolerances | None:
    totals = np.cumsum(roughness_counts)
    if wiggles <= _NOISY_WIGGLES * (totals[-1] - totals[EXACT.smooth]):
        return EXACT
    grain = int(np.searchsorted(totals, 0.25 * totals[-1]))
    if grain > _MOST_GRAIN:
        return None
    return Tolerances(7 + 3 * grain // 2, 8 + 3 * grain // 2, 30 + 2 * grain, chroma=0.5, reach=3)


def _modes(
    pixels: NDArray[np.uint8], rough: NDArray[np.uint8], tolerances: Tolerances, smooth_count: int
) -> tuple[NDArray[np.int32], Colors, NDArray[np.int32]]:
    """See the kernel. The system provides only the memory that is written to."""
    modes = np.full(rough.shape, -2, np.int32)
    room = min(_AREA_COLORS, 1 << rough.size.bit_length() >> 2 or 1)
    colors, found = np.empty((smooth_count, 4), np.uint8), np.empty((smooth_count, 4), np.int32)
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
    colors: Colors, found: NDArray[np.int32], tolerances: Tolerances
) -> tuple[list[int], NDArray[np.uint8]]:
    """Choose a mode to stand for each ink, largest first; return those, and each mode's ink."""
    near, exact, inner = found[:, 1:].T
    if tolerances.is_exact:
        is_sound = (exact >= 0.5 * near) & ((inner > 0) | (exact >= 2))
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


def _thin_inks(
    picture: NDArray[np.uint8], inks: Colors, coverage: Coverage
) -> tuple[Colors, list[int]]:
    """Find the inks of small text, hairlines and dots: the boldest of the pixels left over."""
    tolerances = coverage.tolerances
    thin: list[Colors] = []
    areas: list[int] = []
    if not coverage.counts[STRAY:].any():
        return inks[:0], areas
    places = np.flatnonzero(coverage.kinds >= STRAY)
    places = places[:: 1 + len(places) // _MOST_STRAYS]
    straight = with_alpha(picture.reshape(-1, picture.shape[2])[places])
    colors, blends = premultiplied(straight), coverage.blends.reshape(-1, 3)[places]
    is_alone = coverage.kinds.reshape(-1)[places] != STRAY_AT_EDGE
    known = premultiplied(inks)
    bases, others = known[blends[:, 0]], known[blends[:, 1]]

    def misses(candidates: Colors) -> NDArray[np.float32]:
        errors = [
            blend_errors(colors, side, candidates, tolerances.chroma) for side in (bases, others)
        ]
        return np.asarray(np.minimum(*errors))

    boldness = np.sqrt(np.square(colors.astype(np.float32) - bases).sum(1))
    is_left = misses(known) > tolerances.blend * (0.5 if tolerances.is_exact else 1)
    for _ in range(2 * _MOST_THIN_INKS):
        if not is_left.any() or len(thin) == _MOST_THIN_INKS:
            break
        boldest = int(np.where(is_left, boldness, -1).argmax())
        is_explained = is_left & (misses(colors[boldest, None]) <= tolerances.blend / 2)
        is_explained[boldest] = True
        count, alone = np.count_nonzero(is_explained), np.count_nonzero(is_explained & is_alone)
        if tolerances.is_exact:
            repeats = np.count_nonzero((colors[is_explained] == colors[boldest]).all(1))
            is_ink = alone >= 3 or (alone and count == repeats) or repeats >= 6
        else:
            is_ink = alone >= 16
        if is_ink:
            thin.append(straight[boldest])
            areas.append(int(count) // 2 + 1)
            is_left &= misses(colors[boldest, None]) > tolerances.blend
        is_left &= ~is_explained
    return np.array(thin, np.uint8).reshape(-1, 4), areas
