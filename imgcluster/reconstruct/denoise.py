"""Labels for noisy, blurred pixels, using their neighbours no more than the noise requires.

Each restored pixel takes its nearest centre. Rings at edges are then removed, thin lines are drawn
in, and specks of noise are dropped.
"""

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.modes import lies_between
from imgcluster.filters import Planes
from imgcluster.kernels import islands, lines, mixtures
from imgcluster.kernels import planes as plane_kernel
from imgcluster.reconstruct.restoring import SHARP, Degradation, choose_restorer
from imgcluster.tiles import Box, widened, within

Array = NDArray[np.float64]
Labels = NDArray[np.int32]

_CLEAN_MARGIN = 6.0  # Beyond this many standard deviations, not one pixel in a billion strays.
_MOST_MIXED_CLASSES = 64  # the bits of a word
_JUDGING = 1, 2, 2  # how far `mixtures.judge` looks along z, y and x
# Tuned with benchmarks/classes.py.
_UNRESOLVED_GAP = 0.5  # Centres closer than this many times the noise cut up one class.
_RING_STEEPNESS = 0.7  # as a share of a bare edge's
_THINNEST_SLIVER = 2  # pixels
_SPECK_SIGNIFICANCE = 6.2
_LINE_SIGNIFICANCE = 5.0
_LINE_NOISE = 0.33  # of the weighted mean along a line, as a share of one pixel's
_FAINTEST_CREST = (2.0, 0.25)  # times the filtered noise, and as a share of the gap


def nearest_centers(planes: Planes, centers: NDArray[np.float32]) -> Labels:
    labels = np.empty(planes.shape[1:], np.int32)
    plane_kernel.nearest(planes.reshape(len(planes), -1), centers, labels.reshape(-1))
    return labels


def _margin(gaps: Array, noises: Array) -> float:
    """Return the least distance from a centre to its border, in units of that class's noise."""
    ratios = (gaps / np.maximum(noises, 1e-9 * gaps.min())[:, None])[np.isfinite(gaps)]
    return float(ratios.min(where=ratios >= _UNRESOLVED_GAP, initial=ratios.max())) / 2


def _among_three(labels: Labels, k: int, reach: int) -> NDArray[np.bool_]:
    """Flag the pixels that have three labels or more within ``reach`` along every axis."""
    word = np.min_scalar_type((1 << k) - 1)
    seen = np.left_shift(word.type(1), labels.astype(word))
    for axis in range(labels.ndim):
        along, covered = np.moveaxis(seen, axis, 0), 0
        while covered < reach and len(along) > 1:
            shift = min(covered + 1, reach - covered)
            before = along.copy(order="K")
            along[shift:] |= before[:-shift]
            along[:-shift] |= before[shift:]
            covered += shift
    seen &= seen - 1
    return np.asarray(seen & (seen - 1) > 0)


class Denoiser:
    """Labels the tiles of one file. ``halos`` says how far a label looks along z, y and x."""

    def __init__(self, centers: Array, degradation: Degradation, is_distinct: bool) -> None:
        """Unless the classes are distinct, they are bands of a gradient, with no rings or lines."""
        self._centers, self._degradation = np.ascontiguousarray(centers, np.float32), degradation
        gaps = np.linalg.norm(centers[:, None] - centers, axis=2)
        gaps[gaps == 0] = np.inf
        self._gaps, self.halos = gaps.min(1), (0, 0, 0)
        margin = _margin(gaps, degradation.noises) if np.isfinite(gaps).any() else np.inf
        is_clean = margin >= _CLEAN_MARGIN and max(degradation.blur) < SHARP
        self.is_pixelwise = is_clean or np.isinf(margin)
        if self.is_pixelwise:
            return
        restorer = self._restorer = choose_restorer(degradation, margin)
        self._noise_gain, self._grain = restorer.noise_gain(degradation), degradation.grain
        slopes = [restorer.edge_slope(axis, degradation.blur[axis]) for axis in range(3)]
        self._slopes = np.array(slopes, np.float32)
        self._edge_width = int(np.clip(np.rint(1 / slopes[2]), 2, 7))
        self._may_be_mixed = np.zeros(len(centers), bool)
        if is_distinct and len(centers) <= _MOST_MIXED_CLASSES:
            self._may_be_mixed = lies_between(centers, centers)
        self._draws_lines = is_distinct and not degradation.slice_step
        self._speck_sides = (4 + 2 * np.array(restorer.smooth)).astype(np.int32)

        self._ring_reach = self._edge_width + max(_JUDGING) if self._may_be_mixed.any() else 0
        self._sliver = max(_THINNEST_SLIVER, self._edge_width - 1)
        mending = self._ring_reach + self._sliver + 1 if self._ring_reach else 0
        mending += lines.REACH if self._draws_lines else 0
        z, y, x = (restorer.reach(i) + mending + int(self._speck_sides[i]) for i in range(3))
        self.halos = (z if degradation.slice_step else 0, y, x)

    @property
    def speck_halos(self) -> list[int]:
        """The part of ``halos`` that `without_specks` needs; `drafted` needs the rest."""
        return [int(side) for side in self._speck_sides]

    def __call__(self, planes: Planes) -> Labels:
        """Return the (depth, h, w) labels of (axes, depth, h, w) planes."""
        if self.is_pixelwise:
            return nearest_centers(planes, self._centers)
        restored = self._restorer(planes)
        labels = self._without_rings(restored)
        if not self._draws_lines:
            del restored
            return self.without_specks(planes, labels)
        labels, is_line = self._with_lines(planes, restored, labels)
        out = self.without_specks(planes, labels)
        np.copyto(out, labels, where=is_line)  # A slanting line is many small pieces.
        return out

    def drafted(self, planes: Planes, core: Box) -> Labels:
        """Return the labels of a block's core, specks and all. Most of a block may be halo."""
        shape, rim = planes.shape[1:], self._sliver + 2  # Slivers follow the labels inside them.
        needed = tuple(
            slice(max(min(span.start, length - rim), 0), max(span.stop, rim))
            for span, length in zip(core, shape, strict=True)
        )
        box, needed = widened(needed, [self._ring_reach] * 3, shape)
        return self._without_rings(self._restorer.part(planes, box), needed)[within(core, box)]

    def _without_rings(self, restored: Planes, core: Box | None = None) -> Labels:
        labels = nearest_centers(restored, self._centers)
        if not self._may_be_mixed.any():
            return labels
        is_doubtful = _among_three(labels, len(self._centers), self._edge_width)
        if core:
            is_needed = np.zeros(labels.shape, bool)
            is_needed[widened(core, _JUDGING, labels.shape)[0]] = True
            is_doubtful &= is_needed
        places = np.flatnonzero(is_doubtful)
        places = places[self._may_be_mixed[labels.reshape(-1)[places]]]
        steepness, better = np.zeros(labels.shape, np.float32), np.empty(len(places), np.int32)
        noise = self._noise_gain * self._degradation.noises.max()
        edges = self._slopes, self._edge_width
        mixtures.rate(restored, labels, places, self._centers, *edges, noise, steepness, better)
        mixtures.judge(steepness, labels, places, _RING_STEEPNESS, better)
        labels.reshape(-1)[places] = better
        # The frame may cut an edge off before its far class shows, and leave a sliver of ring.
        sliver = self._sliver
        for axis in self._degradation.axes:
            along = np.moveaxis(labels, axis, 0)
            for side in (along, along[::-1]) if len(along) > 2 * (sliver + 1) else ():
                rim, inner = side[:sliver], side[sliver]
                is_cut = self._may_be_mixed[rim] & (side[sliver + 1] == inner)
                np.copyto(rim, inner, where=is_cut)
        return labels

    def _with_lines(
        self, planes: Planes, restored: Planes, labels: Labels
    ) -> tuple[Labels, NDArray[np.bool_]]:
        noises, blur = self._degradation.noises, self._degradation.blur[1]
        faintest = np.maximum(
            _FAINTEST_CREST[0] * self._noise_gain * noises, _FAINTEST_CREST[1] * self._gaps
        )
        out, strengths = labels.copy(), np.zeros(labels.shape, np.float32)
        lines.trace(
            planes[:, 0],
            restored[:, 0],
            labels[0],
            self._centers,
            faintest.astype(np.float32),
            np.maximum(noises, 0.02 * self._gaps).astype(np.float32),
            _LINE_SIGNIFICANCE * _LINE_NOISE * np.sqrt(self._grain),
            0.45 + min(2 * blur**2, 2),  # Interpolating along the line blurs it too.
            np.empty(labels.shape[2], np.int32),
            strengths[0],
            out[0],
        )
        return out, strengths > 0

    def without_specks(self, planes: Planes, labels: Labels) -> Labels:
        limits = (_SPECK_SIGNIFICANCE * self._degradation.noises).astype(np.float32)
        out, seen = labels.copy(), np.zeros(labels.shape, np.uint8)
        islands.remove(
            planes, labels, self._centers, limits, self._grain, self._speck_sides, seen, out
        )
        return out
