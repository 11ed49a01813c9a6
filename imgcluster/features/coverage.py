"""How much of each pixel each ink covers. Anti-aliasing says where an edge lies within a pixel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.frozen import frozen
from imgcluster.kernels import areas
from imgcluster.kernels import unmixing as kernel

NO_INK = 255
MAX_INKS = 255  # the transparent one included
_STRAY_BLENDS = 8  # A picture without anti-aliasing may have a few pixels that look like it.
# What a pixel is, as the kernel numbers them.
PURE, EDGE, OUTLINE, THIN, STRAY, STRAY_AT_EDGE = range(6)
REMOTE, PARTIAL = 6, 7  # also counted: pixels with no core nearby, and with some of both inks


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
    """Each pixel as a blend of two inks."""

    blends: NDArray[np.uint8]  # (h, w, 3): an ink, another, and the other's share out of 255
    kinds: NDArray[np.uint8]  # (h, w): PURE to STRAY_AT_EDGE
    counts: NDArray[np.int64]  # of each kind, outside the cores; then REMOTE and PARTIAL
    tolerances: Tolerances

    @property
    def is_smoothed(self) -> bool:
        """Whether edges are anti-aliased, as against stepping from pixel to pixel."""
        return bool(self.counts[PARTIAL] > _STRAY_BLENDS)


def premultiplied(colors: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return (..., 3 or 4) colours as premultiplied RGBA, in which blends are straight lines."""
    out = np.empty((*colors.shape[:-1], 4), np.uint8)
    if out.size:
        rows = np.ascontiguousarray(colors).reshape(-1, colors.shape[-1])
        areas.premultiply(rows, out.reshape(-1, 4))
    return out


def unmix(
    pixels: NDArray[np.uint8],
    inks: NDArray[np.uint8],
    cores: NDArray[np.uint8],
    tolerances: Tolerances,
) -> Coverage:
    """Explain premultiplied pixels by premultiplied inks, preferring those that occur nearby.

    ``cores`` holds the ink of each pixel that is known to be of one, else NO_INK. It is extended.
    """
    kernel.grow_cores(pixels, inks, tolerances.radius // 2, cores)
    blends, kinds = np.empty((*cores.shape, 3), np.uint8), np.zeros_like(cores)
    counts = np.zeros(PARTIAL + 1, np.int64)
    _, radius, blend, chroma, reach = tolerances
    kernel.unmix(pixels, inks, cores, reach, radius, chroma, blend**2, blends, kinds, counts)
    return Coverage(blends, kinds, counts, tolerances)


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
