"""Labels for noisy, blurred pixels, using their neighbours no more than the noise requires.

The planes are smoothed, then sharpened until the whole blur has no second moment: a symmetric blur
moves a curved border inwards in proportion to that moment. Each pixel takes its nearest centre.
Rings at edges are then removed, thin lines are drawn in, and specks of noise are dropped.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.modes import lies_between
from imgcluster.cluster.search import nearest
from imgcluster.filters import Planes, gaussian, radius, taps
from imgcluster.kernels import islands, lines, mixtures

Sigmas = tuple[float, float, float]  # along z, y and x, in pixels

# Tuned with benchmarks/classes.py.
_SMOOTHINGS = (
    0,
    0.35,
    0.4,
    0.45,
    0.5,
    0.55,
    0.6,
    0.7,
    0.8,
    0.9,
    1,
    1.15,
    1.3,
    1.5,
    1.8,
    2.2,
    2.7,
    3.3,
)
_MARGIN = 3.5  # from a centre to its borders, in standard deviations of the smoothed noise
_CLEAN_MARGIN = 6.0  # Beyond this, not one pixel in a billion strays.
_SHARP = 0.2  # A smaller blur mixes no pixel enough to change its class.
_SHARPENING = 1.3  # Above 1, as higher moments also shrink the smallest particles.
_RING_STEEPNESS = 0.7
_SPECK_SIGNIFICANCE = 5.8
_LINE_SIGNIFICANCE = 5.0
_LINE_NOISE = 0.33  # of the weighted mean along a line, as a share of one pixel's
_UNRESOLVED_GAP = 0.5  # Centres closer than this many times the noise cut up one class.
_MOST_MIXED_CLASSES = 64


@dataclass(frozen=True, eq=False)
class Degradation:
    """What stands between a file's pixels and its classes."""

    noises: NDArray[np.float64]  # (k,): the standard deviation within each class
    correlation: float  # of the noise in adjacent pixels
    blur: Sigmas
    slice_step: float | None  # in pixels; None unless the planes form a volume

    def correlations(self, axis: int, lags: NDArray[np.intp]) -> NDArray[np.float64]:
        step = 1.0 if axis else max(self.slice_step or 1.0, 1.0)
        return np.asarray(self.correlation ** np.square(lags * step))


def _weights(sigma: float) -> NDArray[np.float64]:
    half = taps(sigma).astype(np.float64)
    return np.concatenate([half[:0:-1], half])


def _moment(sigma: float) -> float:
    return 2 * float(taps(sigma) @ np.square(np.arange(radius(sigma) + 1)))


@dataclass(frozen=True)
class _Filter:
    """``(1 + amount) * smooth - amount * wide``, where ``wide`` is ``smooth`` smoothed again."""

    smooth: Sigmas
    wide: Sigmas
    amount: float

    def profiles(self, axis: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the weights of both Gaussians along an axis, at one length."""
        smooth = _weights(self.smooth[axis])
        wide = np.convolve(smooth, _weights(self.wide[axis]))
        return np.pad(smooth, (len(wide) - len(smooth)) // 2), wide

    def noise_gain(self, degradation: Degradation) -> float:
        products = np.ones((2, 2))
        for axis in range(3):
            both = np.array(self.profiles(axis))
            steps = np.arange(both.shape[1])
            products *= both @ degradation.correlations(axis, steps[:, None] - steps) @ both.T
        mix = np.array([1 + self.amount, -self.amount])
        return float(np.sqrt(mix @ products @ mix))

    def edge_slope(self, axis: int, blur: float) -> float:
        """Return the central difference in the middle of a blurred step from 0 to 1."""
        smooth, wide = self.profiles(axis)
        spread = np.convolve((1 + self.amount) * smooth - self.amount * wide, _weights(blur))
        return float(np.convolve(spread, [0.25, 0.5, 0.25]).max())


def _filter(smoothing: float, degradation: Degradation) -> _Filter:
    step, (slice_blur, blur, _) = degradation.slice_step, degradation.blur
    smooth = (min(smoothing / step, 2 * smoothing) if step else 0.0, smoothing, smoothing)
    moment = _moment(smoothing) + blur**2
    if moment < _SHARP**2:
        return _Filter(smooth, (0, 0, 0), 0)
    wide = max(1.0, 1.1 * np.sqrt(moment))
    wide_in_depth = wide * np.sqrt((_moment(smooth[0]) + slice_blur**2) / moment) if step else 0.0
    amount = _SHARPENING * moment / _moment(wide)
    return _Filter(smooth, (min(wide_in_depth, 2 * wide), wide, wide), amount)


class Denoiser:
    """Labels the tiles of one file. ``halos`` says how far a label looks along z, y and x."""

    def __init__(
        self, centers: NDArray[np.float64], degradation: Degradation, is_distinct: bool
    ) -> None:
        """Unless the classes are distinct, they are bands of a gradient, which has no lines."""
        self._centers = np.ascontiguousarray(centers, np.float32)
        squares = np.square(centers).sum(1)
        gaps = np.sqrt(np.maximum(squares[:, None] + squares - 2 * centers @ centers.T, 0))
        self._may_be_mixed = np.zeros(len(centers), np.uint8)
        if len(centers) <= _MOST_MIXED_CLASSES:
            self._may_be_mixed[:] = lies_between(centers, centers)
        np.fill_diagonal(gaps, np.inf)
        noises, is_volume = degradation.noises, degradation.slice_step is not None
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.nan_to_num(gaps / noises[:, None], nan=np.inf, posinf=np.inf)
        resolved = ratios[(ratios >= _UNRESOLVED_GAP) & np.isfinite(gaps)]
        margin = float(resolved.min() if len(resolved) else ratios.min()) / 2
        blur = max(degradation.blur)
        self.is_pixelwise = len(centers) < 2 or (margin >= _CLEAN_MARGIN and blur < _SHARP)
        self.smoothing, self.halos = 0.0, (0, 0, 0)
        if self.is_pixelwise:
            return

        # On a blurred edge noise moves the border, long before it makes specks.
        steadying = (
            degradation.blur[1] * min(1.2, np.sqrt(3.5 / margin)) / (1.4 if is_volume else 1)
        )
        least = max(width for width in _SMOOTHINGS if width <= steadying)
        for self.smoothing in _SMOOTHINGS[_SMOOTHINGS.index(least) :]:
            self._filter = _filter(self.smoothing, degradation)
            noise_gain = self._filter.noise_gain(degradation)
            if margin >= _MARGIN * noise_gain:
                break
        self._slopes = np.array(
            [self._filter.edge_slope(axis, degradation.blur[axis]) for axis in range(3)], np.float32
        )
        self._reach = int(np.clip(np.rint(1 / self._slopes[2]), 2, 7))
        self._noise = float(noises.max()) * noise_gain
        lags = np.arange(-6, 7)
        spans = [degradation.correlations(axis, lags).sum() for axis in range(3)]
        self._grain = float(np.prod(spans[0 if is_volume else 1 :]))
        self._limits = np.float32(_SPECK_SIGNIFICANCE * noises)
        extent = int(4 + 2 * self.smoothing)
        self._extents = np.array([extent - 1 if is_volume else 1, extent, extent], np.int32)
        self._noises = np.float32(np.maximum(noises, 0.02 * gaps.min(1)))
        self._line_noise = _LINE_NOISE * np.sqrt(self._grain)
        self._faintest = np.float32(np.maximum(2 * noise_gain * noises, 0.25 * gaps.min(1)))
        self._line_sharpening = 0.45 + min(2 * blur**2, 2)
        self._draws_lines = is_distinct and not is_volume

        mending = self._reach + 2 if self._may_be_mixed.any() else 0
        mending += lines.REACH if self._draws_lines else 0
        z, y, x = (
            radius(smooth) + radius(wide) + mending + int(extent)
            for smooth, wide, extent in zip(
                self._filter.smooth, self._filter.wide, self._extents, strict=True
            )
        )
        self.halos = (z if is_volume else 0, y, x)

    def _nearest(self, planes: Planes) -> NDArray[np.int32]:
        points = planes.reshape(len(planes), -1).T
        return nearest(points, self._centers)[0].reshape(planes.shape[1:])

    def __call__(self, planes: Planes) -> NDArray[np.int32]:
        """Return the (depth, h, w) labels of (axes, depth, h, w) planes."""
        if self.is_pixelwise:
            return self._nearest(planes)
        restored = gaussian(planes, self._filter.smooth)
        if self._filter.amount:
            smooth, restored = restored, gaussian(restored, self._filter.wide)
            mixtures.sharpen(planes, smooth, self._filter.amount, restored)
            del smooth
        labels = self._nearest(restored)
        if self._may_be_mixed.any():
            labels = self._without_rings(restored, labels)
        strengths = None
        if self._draws_lines:
            strengths, before, labels = np.zeros(labels.shape, np.float32), labels, labels.copy()
            lines.trace(
                planes[:, 0],
                restored[:, 0],
                before[0],
                self._centers,
                self._faintest,
                self._noises,
                _LINE_SIGNIFICANCE * self._line_noise,
                self._line_sharpening,
                strengths[0],
                labels[0],
            )
        out, seen = labels.copy(), np.zeros(labels.shape, np.uint8)
        islands.remove(
            planes, labels, self._centers, self._limits, self._grain, self._extents, seen, out
        )
        if strengths is not None:  # A slanting line is many small pieces.
            np.copyto(out, labels, where=strengths > 0)
        return out

    def _without_rings(self, restored: Planes, labels: NDArray[np.int32]) -> NDArray[np.int32]:
        steepness, better = np.zeros(labels.shape, np.float32), labels.copy()
        mixtures.rate_mixtures(
            restored,
            labels,
            self._centers,
            self._may_be_mixed,
            self._slopes,
            self._reach,
            self._noise,
            steepness,
            better,
        )
        mixtures.unmix(steepness, labels, _RING_STEEPNESS, better)
        return better
