"""The inks of flat artwork: the colours that were drawn, without what drawing and saving added.

Each connected smooth area gives the colour that dominates it, so a shadow or a glow belongs to the
background that it fades into. Other pixels are explained as blends of two inks. Those that cannot
be reveal inks too thin to have an area; if many remain, the picture is not flat artwork.

All that is kept of each pixel is one byte: see `kernels/areas.py`. The constants are tuned on
benchmarks/tracing.py.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import with_alpha
from imgcluster.features import thin_inks
from imgcluster.features.coverage import (
    GROUNDED,
    MAX_INKS,
    REMOTE,
    STRAY,
    Tolerances,
    Unmixer,
    bands,
    grow_cores,
    own_rows,
    premultiplied,
)
from imgcluster.frozen import frozen
from imgcluster.kernels import areas as area_kernel
from imgcluster.kernels import inks as kernel
from imgcluster.kernels import roughness

Colors = NDArray[np.uint8]  # (n, 4)

EXACT = Tolerances(smooth=8, radius=2, blend=14, chroma=1, reach=2)
# Rounding to web-safe colours takes a blend this far, and a thin ink must lie farther off still.
WEB_SAFE, _WEB_SLACK = EXACT._replace(blend=50), 60
_NOISY_WIGGLES = 0.04  # for each pixel at an edge
_MOST_GRAIN = 24
_MOST_ROUGH, _SPRITE_PIXELS = 0.8, 1 << 16  # Only pixel art this small may be nearly all edges.
_LEAST_MODE_SHARE = 0.3  # of a smooth area; in a gradient no colour has as much
_FAINT_EDGE = 56  # levels; a blurred edge of this contrast may pass for smooth
_MOST_UNEXPLAINED, _MOST_SHADING, _MOST_DRAWN_EDGES = 0.12, 12, 0.4  # see `_Shares`
_DRAWN_SHARE = 0.8  # of the pixels are all but level with their neighbours, in a noisy drawing
_SAMPLED_PIXELS = 2_000_000
_EVEN_GROUND = 0.2  # of the pixels
# A photograph's few colours stand for ranges that nearly meet, and artwork's inks do not.
_LEVEL_SPREAD, _MOST_SPREAD, _COMPARED_PIXELS = 2.5, 0.07, 1 << 17  # levels; of the contrast
_FEW_INKS, _CROWDED_SPREAD = 8, 0.035  # More inks explain more, so they must fit better.
_POSTER_INKS, _POSTER_PIXELS, _POSTER_LOOSE, _POSTER_CONTRAST = 4, 1 << 14, 0.35, 64
_MOST_AREA_INKS = MAX_INKS - thin_inks.MOST_THIN_INKS
_SLIGHT_AREA, _MANY_SLIGHT_INKS = 40, 2  # pixels; inks
_BLURRED_RAMPS = 0.06  # for each pixel at an edge
_PIXEL_ART_STEPS = 100  # different steps between neighbours; anti-aliased curves have nearly all
_AREA_COLORS = 1 << 15  # that are counted in one area
_MOST_MODES, _MOST_FRONT = 1 << 19, 1 << 18  # in all areas; the runs at the front of a flood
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
    unmixer: Unmixer
    is_flat: bool  # False if gradients or photographs take up too much of it
    is_drawn: bool  # False if photographs do

    @property
    def inks(self) -> Inks:
        """The visible colours."""
        doubt = 0 if self.unmixer.tolerances.is_exact else self.unmixer.tolerances.radius
        every = Inks(self.colors, self.areas, np.full(len(self.areas), doubt))
        return every.take(np.flatnonzero(self.colors[:, 3]))


class _Modes(NamedTuple):
    """The inks that dominate smooth areas, and counts of pixels."""

    inks: Colors
    areas: NDArray[np.float64]  # near each ink
    inked: int  # in the areas of any
    exact: int  # of the very commonest colour of their area, but for the main ink
    has_faint_edges: bool  # Some area has several modes.


class _Shares(NamedTuple):
    """Counts of pixels, as shares of the foreground: all but the main ink and any shading."""

    uninked: float  # smooth, but neither an ink nor its shading
    shading: float
    rough: float
    mixed: float  # not wholly of one ink
    exact: float


def find_artwork(picture: NDArray[np.uint8]) -> Artwork | None:
    """Find the inks of (h, w, 3 or 4) pixels, with any strides. None if it is not drawn."""
    if not _has_common_colors(picture):
        return None
    plane = np.empty(picture.shape[:2], np.uint8)
    counts, wiggles = _measure_roughness(picture, plane)
    rough_count = int(counts[EXACT.smooth + 1 :].sum())
    if counts[_MOST_GRAIN:].sum() > max(_MOST_ROUGH * plane.size, _SPRITE_PIXELS):
        return None
    if wiggles <= _NOISY_WIGGLES * rough_count:
        level_counts, (slopes, ramps) = counts.copy(), _level_slopes(picture, plane)
        level_counts[EXACT.smooth] += slopes
        is_blurred = min(plane.shape) > 8 and ramps > _BLURRED_RAMPS * (rough_count - slopes)
        artwork = _artwork(picture, plane, level_counts, EXACT, is_blurred)
        # The halos of an enlarged picture look like many slight inks.
        if not (is_blurred and artwork and artwork.is_slight.sum() >= _MANY_SLIGHT_INKS):
            return artwork if artwork and (artwork.is_flat or artwork.is_drawn) else None
        _measure_roughness(picture, plane)
    grain = int(np.searchsorted(np.cumsum(counts), plane.size / 4))
    if grain > _MOST_GRAIN:
        return None
    noisy = Tolerances(7 + 3 * grain // 2, 8 + 3 * grain // 2, 30 + 2 * grain, chroma=0.5, reach=3)
    artwork = _artwork(picture, plane, counts, noisy, False)
    return artwork if artwork and (artwork.is_flat or artwork.is_drawn) else None


def _measure_roughness(
    picture: NDArray[np.uint8], plane: NDArray[np.uint8]
) -> tuple[NDArray[np.int64], int]:
    """Write the roughness to the plane; return the count of each value, and that of wiggles."""
    counts, wiggles = np.zeros(256, np.int64), 0
    gaps = np.zeros((2, 4 * plane.shape[1] + 4), np.uint8)
    for band in bands(picture, 1):
        pixels, out = premultiplied(band.pixels), plane[own_rows(band)]
        wiggles += roughness.measure(pixels, band.core[0].start, gaps, out, counts)
    return counts, wiggles


def _level_slopes(picture: NDArray[np.uint8], plane: NDArray[np.uint8]) -> tuple[int, int]:
    found = (
        roughness.level_slopes(
            premultiplied(band.pixels), band.core[0].start, EXACT.smooth, plane[own_rows(band)]
        )
        for band in bands(picture, 2)
    )
    slopes, ramps = map(sum, zip(*found, strict=True))
    return slopes, ramps


def _artwork(
    picture: NDArray[np.uint8],
    plane: NDArray[np.uint8],
    roughness_counts: NDArray[np.int64],
    tolerances: Tolerances,
    needs_inks: bool,
) -> Artwork | None:
    """Unless it ``needs_inks`` whatever the picture is, this gives up early on a photograph."""
    smooth_count = int(roughness_counts[: tolerances.smooth + 1].sum())
    if not (modes := _mark_cores(picture, plane, tolerances, smooth_count)):
        return None
    inks, areas = modes.inks, modes.areas
    loose = grow_cores(picture, inks, plane, tolerances)
    shading = max(modes.inked - areas.sum(), 0)
    foreground = max(plane.size - areas[0] - shading, 1)
    counts = smooth_count - modes.inked, shading, plane.size - smooth_count, loose, modes.exact
    shares = _Shares(*(float(count / foreground) for count in counts))
    is_level = tolerances.is_exact or roughness_counts[:3].sum() >= _DRAWN_SHARE * plane.size
    is_drawn = bool(is_level and shares.rough <= _MOST_DRAWN_EDGES)
    may_be_flat = shares.uninked <= _MOST_UNEXPLAINED and shares.shading <= _MOST_SHADING
    unmixer, is_slight = Unmixer(picture, inks, plane, len(inks), tolerances), areas < _SLIGHT_AREA
    has_shapes = True
    may_be_flat = may_be_flat and not _is_posterized(unmixer, loose)
    if may_be_flat and not tolerances.is_exact:
        spread, contrast = _spread_and_contrast(unmixer)
        has_shapes = _has_shapes(shares, spread)
        is_drawing = has_shapes or _is_sharp(roughness_counts, tolerances.smooth)
        may_be_flat = is_drawing and _are_distinct(len(inks), spread, contrast)
        may_be_flat = may_be_flat and (has_shapes or _may_have_strokes(unmixer))
    if not (may_be_flat or needs_inks):
        return Artwork(inks, areas, is_slight, unmixer, False, is_drawn)

    thin, slack = None, EXACT.blend / 2
    if tolerances.is_exact and np.count_nonzero(roughness_counts) <= _PIXEL_ART_STEPS:
        thin = thin_inks.of_pixel_art(unmixer)
        if thin is None and thin_inks.is_web_safe(unmixer):
            unmixer, slack = Unmixer(picture, inks, plane, len(inks), WEB_SAFE), _WEB_SLACK
    is_pixel_art = thin is not None
    if not tolerances.is_exact:
        thin = thin_inks.of_strokes(unmixer, modes.has_faint_edges)
    elif thin is None:
        thin = thin_inks.of_strays(unmixer, modes.has_faint_edges, shading > 0, slack)

    def is_explained(counts: NDArray[np.int64], thin_pixels: float) -> bool:
        strays = counts[STRAY:REMOTE].sum() - thin.fringe - thin_pixels
        return bool(strays <= _MOST_UNEXPLAINED * foreground)

    is_flat = may_be_flat and (has_shapes or _has_strokes(unmixer.counts(), loose, foreground))
    # Mostly it is plain that the inks suffice, without unmixing the picture again with them all.
    thin_pixels = 2 * sum(thin.areas) if tolerances.is_exact else 0
    is_plain = is_pixel_art or is_explained(unmixer.counts(), thin_pixels)
    if thin.areas:
        unmixer, areas = unmixer.with_inks(thin.colors), np.append(areas, thin.areas)
        is_slight = np.append(is_slight, [True] * len(thin.areas))
    # Lettering on an even ground is drawn too, though it is all edges.
    is_drawn |= is_flat and not has_shapes and roughness_counts[0] >= _EVEN_GROUND * plane.size
    is_flat = is_flat and (is_plain or is_explained(unmixer.counts(), 0))
    return Artwork(unmixer.inks, areas, is_slight, unmixer, is_flat, bool(is_drawn))


def _spread_and_contrast(unmixer: Unmixer) -> tuple[float, int]:
    """Return how far cores are from their inks, and the median difference of inks that meet.

    The first is a mean. Uneven light on the paper does not raise it: it is also taken without that.
    """
    rows = slice(None, None, unmixer.cores.size // _COMPARED_PIXELS + 1)
    contrasts, spreads = np.zeros(256, np.int64), np.zeros((unmixer.cored, 2), np.int64)
    known = premultiplied(unmixer.pixels[rows]), premultiplied(unmixer.inks), unmixer.cores[rows]
    kernel.compare_cores(*known, contrasts, spreads)
    means = (total / max(count, 1) for count, total in (spreads.sum(0), spreads[1:].sum(0)))
    totals = contrasts.cumsum()
    return float(min(means)), int(totals.searchsorted(max(totals[-1] / 2, 0.5)))


def _are_distinct(count: int, spread: float, contrast: int) -> bool:
    if count > _FEW_INKS and spread > _CROWDED_SPREAD * contrast:
        return False
    return spread <= max(_LEVEL_SPREAD, _MOST_SPREAD * contrast)


def _is_posterized(unmixer: Unmixer, loose: int) -> bool:
    """A photograph cut down to a palette has exact patches too, but they are specks, and alike."""
    size = unmixer.cores.size
    if unmixer.cored <= _POSTER_INKS or size <= _POSTER_PIXELS or loose <= _POSTER_LOOSE * size:
        return False
    return _spread_and_contrast(unmixer)[1] < _POSTER_CONTRAST


def _has_shapes(shares: _Shares, spread: float) -> bool:
    """With allowance for noise, a few colours explain many a photograph. But it has more edges."""
    # JPEG leaves the middle of a shape level.
    if shares.exact >= 0.1 and shares.shading < 0.1 and spread <= _LEVEL_SPREAD:
        return shares.mixed <= 0.65
    return shares.mixed <= 0.33 and shares.shading < 0.2


def _is_sharp(roughness_counts: NDArray[np.int64], smooth: int) -> bool:
    return bool(roughness_counts[3 * smooth :].sum() >= 0.4 * roughness_counts[smooth + 1 :].sum())


def _may_have_strokes(unmixer: Unmixer) -> bool:
    """Spare a large photograph the unmixing, if a sample is far from passing `_has_strokes`."""
    if unmixer.cores.size <= _SAMPLED_PIXELS:
        return True
    counts = unmixer.sampled_counts()
    loose = counts[:REMOTE].sum()
    return bool(counts[REMOTE] <= 0.5 * loose and counts[GROUNDED] >= 0.6 * loose)


def _has_strokes(counts: NDArray[np.int64], loose: int, foreground: float) -> bool:
    """Writing and line art are all edges, but those are sharp and lie against one ground."""
    return bool(counts[REMOTE] < 0.2 * foreground and counts[GROUNDED] >= 0.8 * loose)


def _has_common_colors(picture: NDArray[np.uint8]) -> bool:
    """Say whether a few colours fill most of a sample, which spares most photographs the rest."""
    bins = np.zeros(16**3 + _PROBED_PIXELS + 1, np.int32)
    common = kernel.count_common(picture, _PROBED_PIXELS, _PROBED_BINS, bins)
    return bool(common >= _LEAST_PROBED_SHARE * _PROBED_PIXELS)


def _mark_cores(
    picture: NDArray[np.uint8], plane: NDArray[np.uint8], tolerances: Tolerances, smooth_count: int
) -> _Modes | None:
    """Turn a plane of roughness into one of cores. Returns None if inks are none or too many."""
    power = 1 << plane.size.bit_length()
    room, most = min(_AREA_COLORS, power >> 2 or 1), min(2 * smooth_count, _MOST_MODES)
    runs = np.empty((min(power, _MOST_FRONT), 2), np.int32)
    colors, found = np.empty((most, 4), np.uint8), np.empty((most, 6), np.int32)
    count = area_kernel.find_modes(
        picture,
        plane,
        tolerances.smooth,
        tolerances.radius,
        _LEAST_MODE_SHARE * (1 if tolerances.is_exact else 1.5),
        _FAINT_EDGE,
        runs,
        np.full(2 * room, -1, np.int32),
        np.empty((room, 6), np.int32),
        colors,
        found,
    )
    colors, found = colors[:count], found[:count]
    ink_of_mode, totals = np.empty((2, count), np.uint8), np.zeros((_MOST_AREA_INKS + 1, 4), int)
    count = kernel.choose(
        colors, found, tolerances.is_exact, tolerances.radius, ink_of_mode, totals
    )
    if not 0 < count <= _MOST_AREA_INKS:
        return None
    area_kernel.mark_cores(
        picture, plane, tolerances.radius, _FAINT_EDGE, runs, colors, found, ink_of_mode[0]
    )
    chosen, near, exact, sizes = totals[:count].T
    inks = colors[chosen]
    if inks[:, 3].min() < 255:  # Premultiplying rounds translucent colours, so pixels give those.
        samples = with_alpha(picture[np.divmod(found[chosen, 0], plane.shape[1])])
        inks = np.where(inks[:, 3:] == 255, inks, samples)
        inks[colors[chosen, 3] <= EXACT.radius] = 0
    return _Modes(inks, near.astype(float), sizes.sum(), exact[1:].sum(), not found[:, 4].all())
