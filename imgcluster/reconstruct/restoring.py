"""The filter that takes noise out of a file, and leaves its borders where they are.

A symmetric blur moves a curved border inwards in proportion to its second moment, and so shrinks
particles. The planes are therefore smoothed as far as the noise requires, then sharpened until the
smoothing and the instrument's own blur together have no such moment.
"""

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.quantiles import quantile
from imgcluster.filters import Planes, gaussian, radius, taps
from imgcluster.frozen import frozen
from imgcluster.kernels import mixtures
from imgcluster.tiles import Box, widened

Array = NDArray[np.float64]
Sigmas = tuple[float, float, float]  # along z, y and x, in pixels

SHARP = 0.2  # A smaller blur mixes no pixel enough to change its class.
# Tuned with benchmarks/classes.py.
_SMOOTHINGS = (0, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.15, 1.3, 1.5, 1.8, 2.2, 2.7, 3.3)
_MARGIN = 3.5  # from a centre to its borders, in standard deviations of the filtered noise
_SHARPENING = 1.3  # Above 1, as higher moments also shrink the smallest particles.
_SENSOR_CORRELATION = 0.4
_MOST_STEADYING = 1.2  # times the blur


@frozen()
class Degradation:
    """What stands between a file's pixels and its classes."""

    noises: Array  # (k,): the standard deviation within each class
    correlation: float  # of the noise in adjacent pixels
    blur: Sigmas
    slice_step: float | None  # in pixels; None unless the planes form a volume

    @property
    def axes(self) -> range:
        """Those along which pixels have neighbours."""
        return range(0 if self.slice_step else 1, 3)

    def correlations(self, axis: int, lags: NDArray[np.intp]) -> Array:
        step = 1.0 if axis else max(self.slice_step or 1.0, 1.0)
        return np.asarray(self.correlation ** np.square(lags * step))

    def of_scene(self) -> "Degradation":
        """Return the part that counts where classes cut gradients, and texture is data."""
        correlation = min(self.correlation, _SENSOR_CORRELATION)
        noises = self.noises * np.sqrt((1 - self.correlation) / (1 - correlation))
        noises = np.minimum(noises, quantile(noises, 0.25))
        return Degradation(noises, correlation, (0, 0, 0), self.slice_step)

    @property
    def grain(self) -> float:
        """How many pixels share their noise."""
        return float(
            np.prod([self.correlations(axis, np.arange(-9, 10)).sum() for axis in self.axes])
        )


def _weights(sigma: float) -> Array:
    half = taps(sigma).astype(np.float64)
    return np.concatenate([half[:0:-1], half])


def _moment(sigma: float) -> float:
    return 2 * float(taps(sigma) @ np.square(np.arange(radius(sigma) + 1)))


def _cut(planes: Planes, box: Box) -> Planes:
    return np.ascontiguousarray(planes[:, *box])


def _smoothed(planes: Planes, sigmas: Sigmas, box: Box) -> Planes:
    """Return a box of `gaussian`, which goes across slices first, and so can drop the others."""
    slices = gaussian(planes, (sigmas[0], 0, 0))[:, box[0]]
    return _cut(gaussian(slices, sigmas[1:]), (slice(None), *box[1:]))


@frozen(eq=True)
class Restorer:
    """``(1 + amount) * smooth - amount * wide``, where ``wide`` is ``smooth`` smoothed again."""

    smooth: Sigmas
    wide: Sigmas
    amount: float

    def __call__(self, planes: Planes) -> Planes:
        smooth = gaussian(planes, self.smooth)
        if not self.amount:
            return smooth
        restored = gaussian(smooth, self.wide)
        mixtures.sharpen(planes, smooth, self.amount, restored)
        return restored

    def part(self, planes: Planes, box: Box) -> Planes:
        """Restore only a box of (axes, depth, h, w) planes."""
        if not self.amount:
            return _smoothed(planes, self.smooth, box)
        near, box = widened(box, (1, 1, 1), planes.shape[1:])  # Sharpening looks this far.
        far, inner = widened(near, [radius(sigma) for sigma in self.wide], planes.shape[1:])
        smooth = _smoothed(planes, self.smooth, far)
        restored = _smoothed(smooth, self.wide, inner)
        mixtures.sharpen(_cut(planes, near), _cut(smooth, inner), self.amount, restored)
        return _cut(restored, box)

    def reach(self, axis: int) -> int:
        return radius(self.smooth[axis]) + radius(self.wide[axis])

    def _profiles(self, axis: int) -> Array:
        """Return the weights of both Gaussians along an axis, at one length."""
        smooth, wide = _weights(self.smooth[axis]), _weights(self.wide[axis])
        return np.array([np.convolve(smooth, part) for part in (wide == wide.max(), wide)])

    def noise_gain(self, degradation: Degradation) -> float:
        products = np.ones((2, 2))
        for axis in degradation.axes:
            both = self._profiles(axis)
            steps = np.arange(both.shape[1])
            products *= both @ degradation.correlations(axis, steps[:, None] - steps) @ both.T
        mix = np.array([1 + self.amount, -self.amount])
        return float(np.sqrt(mix @ products @ mix))

    def edge_slope(self, axis: int, blur: float) -> float:
        """Return the central difference in the middle of a blurred step from 0 to 1."""
        smooth, wide = self._profiles(axis)
        spread = np.convolve((1 + self.amount) * smooth - self.amount * wide, _weights(blur))
        return float(np.convolve(spread, [0.25, 0.5, 0.25]).max())


def _restorer(smoothing: float, degradation: Degradation) -> Restorer:
    step, (slice_blur, blur, _) = degradation.slice_step, degradation.blur
    smooth = (min(smoothing / step, 2 * smoothing) if step else 0.0, smoothing, smoothing)
    moment = _moment(smoothing) + blur**2
    if moment < SHARP**2:
        return Restorer(smooth, (0, 0, 0), 0)
    wide = max(1.0, 1.1 * np.sqrt(moment))
    in_depth = wide * min(np.sqrt((_moment(smooth[0]) + slice_blur**2) / moment), 2) if step else 0
    return Restorer(smooth, (in_depth, wide, wide), _SHARPENING * moment / _moment(wide))


def choose_restorer(degradation: Degradation, margin: float) -> Restorer:
    """Return the least smoothing for centres ``margin`` times the noise from their borders."""
    # On a blurred edge noise moves the border, long before it makes specks.
    steadying = degradation.blur[1] * min(_MOST_STEADYING, np.sqrt(_MARGIN / margin))
    if degradation.slice_step:
        steadying /= np.sqrt(2)
    first = max(i for i, smoothing in enumerate(_SMOOTHINGS) if smoothing <= steadying)
    for smoothing in _SMOOTHINGS[first:]:
        restorer = _restorer(smoothing, degradation)
        if margin >= _MARGIN * restorer.noise_gain(degradation):
            break
    return restorer
