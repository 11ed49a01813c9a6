"""How much of each pixel each ink covers. Anti-aliasing says where an edge lies within a pixel."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.frozen import frozen
from imgcluster.kernels import areas, roughness
from imgcluster.kernels import unmixing as kernel
from imgcluster.tiles import Window, windows

# A larger picture is worked on in bands of rows. The halo covers all that a label depends on.
BAND_PIXELS, HALO = 1 << 20, 12
NO_INK = 255
MAX_INKS = 255  # the transparent one included
_TELLING_BLENDS = 2000
# What a pixel is, as the kernel numbers them.
PURE, EDGE, OUTLINE, THIN, STRAY, STRAY_AT_EDGE = range(6)
# Also counted: pixels with no core nearby, with some of both inks, with some of the first of all,
# and with one to three quarters of each.
REMOTE, PARTIAL, GROUNDED, QUARTERED = range(6, 10)


class Tolerances(NamedTuple):
    """How far, in 8-bit levels, a picture's noise takes pixels from what was drawn."""

    smooth: int  # the largest step between neighbours within one area
    radius: int  # how far a pixel may be from its ink
    blend: float  # how far, as a distance, it may be from a blend of two
    chroma: float  # the weight of hue against brightness; JPEG blurs hue the more
    reach: int  # pixels from an edge to the pure colour on each side

    @property
    def is_exact(self) -> bool:
        return self.chroma == 1


@frozen()
class Coverage:
    """Each pixel of a band, and of its halo, as a blend of two inks."""

    band: Window
    blends: NDArray[np.uint8]  # (h, w, 3): an ink, another, and the other's share out of 255
    kinds: NDArray[np.uint8]  # (h, w): PURE to STRAY_AT_EDGE
    counts: NDArray[np.int64]  # of the band's own pixels outside the cores: PURE to QUARTERED


def bands(pixels: NDArray[Any], halo: int = HALO) -> list[Window]:
    """Cut (h, w, channels) pixels into bands of equal height, which is well above the halo."""
    height, width = pixels.shape[:2]
    count = min(-(-height * width // BAND_PIXELS), height // (4 * halo))
    if count <= 1:
        return [Window(pixels, (0, 0), (slice(0, height), slice(0, width)))]
    return list(windows([pixels], height, -(-height // count), halo))


def own_rows(band: Window) -> slice:
    """Return the rows of the picture that a band has without its halo."""
    return slice(band.top, band.origin[0] + band.core[0].stop)


def premultiplied(colors: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return (n or h, w, 3 or 4) colours as premultiplied RGBA, in which blends are straight."""
    out = np.empty((*colors.shape[:-1], 4), np.uint8)
    if out.size:
        roughness.premultiply(*((colors, out) if out.ndim == 3 else (colors[None], out[None])))
    return out


def grow_cores(
    pixels: NDArray[np.uint8],
    inks: NDArray[np.uint8],
    cores: NDArray[np.uint8],
    tolerances: Tolerances,
) -> int:
    """Extend cores over the pixels that are all but their ink, in place; count the rest."""
    return int(areas.grow_cores(pixels, premultiplied(inks), tolerances.radius // 2, cores))


def unmix(
    band: Window,
    inks: NDArray[np.uint8],
    cores: NDArray[np.uint8],
    cored: int,
    tolerances: Tolerances,
) -> Coverage:
    """Explain a band's pixels by the inks, preferring those that occur nearby.

    ``cores`` holds the ink of each pixel that is known to be of one of the first ``cored``.
    """
    blends, kinds = np.empty((*cores.shape, 3), np.uint8), np.zeros(cores.shape, np.uint8)
    counts, rows = np.zeros(QUARTERED + 1, np.int64), band.core[0]
    _, radius, blend, chroma, reach = tolerances
    known = premultiplied(band.pixels), premultiplied(inks), cores, cored, rows.start, rows.stop
    kernel.unmix(*known, reach, radius, chroma, blend**2, blends, kinds, counts)
    return Coverage(band, blends, kinds, counts)


class Unmixer:
    """A picture, its inks and their cores. Coverage is too large to keep, unless it is one band."""

    def __init__(
        self,
        pixels: NDArray[np.uint8],
        inks: NDArray[np.uint8],
        cores: NDArray[np.uint8],
        cored: int,
        tolerances: Tolerances,
    ) -> None:
        self.pixels, self.inks, self.cores = pixels, inks, cores
        self.cored, self.tolerances = cored, tolerances
        self._whole: Coverage | None = None
        self._counts: NDArray[np.int64] | None = None

    def with_inks(self, more: NDArray[np.uint8]) -> "Unmixer":
        """Add inks that have no cores."""
        inks = np.concatenate([self.inks, more])
        return Unmixer(self.pixels, inks, self.cores, self.cored, self.tolerances)

    def coverage(self, band: Window) -> Coverage:
        found = self._whole or unmix(
            band, self.inks, self.cores[band.box[0]], self.cored, self.tolerances
        )
        if band.core[0].stop - band.core[0].start == len(self.pixels):
            self._whole = found
        return found

    def __iter__(self) -> Iterator[Coverage]:
        counts = np.zeros(QUARTERED + 1, np.int64)
        for coverage in map(self.coverage, bands(self.pixels)):
            counts += coverage.counts
            yield coverage
        self._counts = counts

    def counts(self) -> NDArray[np.int64]:
        """Return those of `Coverage`, for the whole picture."""
        if self._counts is None:
            return np.asarray(sum(coverage.counts for coverage in self))
        return self._counts

    def sampled_counts(self) -> NDArray[np.int64]:
        """Return those of `Coverage` for thin strips, about one band's pixels in all."""
        strips = list(windows([self.pixels], len(self.pixels), 4 * HALO, HALO))
        step = -(-2 * self.cores.size // BAND_PIXELS)
        return np.asarray(sum(self.coverage(strip).counts for strip in strips[::step]))

    def edge_counts(self) -> tuple[int, int]:
        """Return the counts PARTIAL and QUARTERED, of enough bands to show the anti-aliasing."""
        parts = (part.counts for part in self) if self._counts is None else [self._counts]
        for counts in accumulate(parts):
            if counts[PARTIAL] > _TELLING_BLENDS:
                break
        return int(counts[PARTIAL]), int(counts[QUARTERED])


def blend_errors(
    colors: NDArray[np.uint8], bases: NDArray[np.uint8], inks: NDArray[np.uint8], chroma: float
) -> NDArray[np.float32]:
    """Return each colour's distance from the nearest blend of its base with any of the inks."""
    errors = np.empty(len(colors), np.float32)
    kernel.blend_errors(colors, bases, inks, chroma, errors)
    return np.sqrt(np.maximum(errors, 0))


def solid_cores(labels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Keep the labels that fill a 2x2 block. Others may be anti-aliasing that looks like an ink."""
    corner = labels[:-1, :-1]
    is_block = (
        (corner == labels[1:, :-1]) & (corner == labels[:-1, 1:]) & (corner == labels[1:, 1:])
    )
    is_core = np.zeros(labels.shape, bool)
    for rows in (slice(None, -1), slice(1, None)):
        for columns in (slice(None, -1), slice(1, None)):
            is_core[rows, columns] |= is_block
    return np.where(is_core, labels, np.uint8(NO_INK))


def block_blends(labels: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    """Return a blend for each whole block of labels: the one in its middle, and any other."""
    height, width = (length // side * side for length in labels.shape)
    middles = labels[side // 2 : height : side, side // 2 : width : side]
    others, counts = middles.copy(), np.zeros(middles.shape, np.int32)
    for y, x in np.ndindex(side, side):
        part = labels[y:height:side, x:width:side]
        differs = part != middles
        np.copyto(others, part, where=differs)
        counts += differs
    return np.dstack([middles, others, (counts * 255 // side**2).astype(np.uint8)])


def blurred(pixels: NDArray[np.uint8], sigma: float) -> NDArray[np.uint8]:
    """Blur the colours of straight (h, w, 3 or 4) pixels by their alpha, which stays as it is."""
    from imgcluster.filters import gaussian

    out = pixels.copy()
    weights = np.ones(pixels.shape[:2], np.float32)
    totals = weights
    if pixels.shape[2] == 4:
        weights = pixels[..., 3].astype(np.float32)
        totals = np.maximum(gaussian(weights, sigma), 1e-6)
    for channel in range(3):
        out[..., channel] = gaussian(pixels[..., channel] * weights, sigma) / totals + 0.49
    return out
