"""Each pixel's surroundings, from 1 to 64 pixels around, for classes that strokes teach.

Features that vary slowly are kept at a half or a quarter of the size, which is most of the saving
over a bank of filters at full size. ``benchmarks/examples.py classes`` set the constants.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from imgcluster.classifier import MOST_CHANNELS, Channels, Floats, Perceptron
from imgcluster.features.grids import interpolated
from imgcluster.filters import enlarged, gaussian, halved
from imgcluster.kernels import teaching as kernel

HALO = 448  # No feature reads further. It is a multiple of the coarsest level's pixel.
_LEVELS = 7
_STORED_LEVELS = 3
_ENERGY_FLOOR = 0.01  # in standard deviations of lightness
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
# A picture of one class has little contrast, and its noise must not be stretched to make it up.
_CONTRAST_RANGE = (0.8, 1.25)

# How a feature answers to a change of contrast, and so how training disturbs it.
PROPORTIONAL, LOGARITHMIC, UNCHANGED, STORED_LIGHTNESS, STORED_COLOR = range(5)
_NOISE = 0.6  # of each feature's spread
_NOISE_A_LEVEL = 0.2  # Wide features have few independent samples, so they are trusted less.
_STORED_NOISE = 0.6
_CONTRAST_JITTER = 0.1
_EXPOSURE_JITTER = 0.25


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """The features of a picture or tile."""

    stacks: tuple[Floats, ...]  # (features, h, w) at the full size, then a half, then a quarter
    kinds: NDArray[np.intp]  # for each feature, one of the constants above
    levels: NDArray[np.intp]  # for each feature, log2 of how far it reaches

    def at(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        """Return the (n, features) of some pixels."""
        parts = [self.stacks[0][:, rows, columns].T]
        for level, stack in enumerate(self.stacks[1:], 1):
            places = ((axis + 0.5) / 2**level - 0.5 for axis in (rows, columns))
            parts.append(interpolated(np.moveaxis(stack, 0, 2), *places))
        return np.hstack(parts)

    def scores(self, perceptron: Perceptron, rows: slice, columns: slice) -> Floats:
        """Return the (k, h, w) scores of a block.

        The first layer is linear, so each stack goes through it at its own size.
        """
        ends = np.cumsum([len(stack) for stack in self.stacks])
        weights = np.split(perceptron.hidden, ends[:-1], axis=1)

        def summed(level: int, box: tuple[slice, ...]) -> Floats:
            planes = self.stacks[level][:, box[0], box[1]]
            out = np.tensordot(weights[level], planes, 1)
            if level == len(self.stacks) - 1:
                return np.asarray(out + perceptron.hidden_bias[:, None, None])
            wider = tuple(slice(max(span.start // 2 - 1, 0), span.stop // 2 + 2) for span in box)
            coarse = summed(level + 1, wider)
            top, left = (span.start - 2 * wide.start for span, wide in zip(box, wider, strict=True))
            doubled = enlarged(coarse, [2 * length for length in coarse.shape[1:]])
            out += doubled[:, top : top + out.shape[1], left : left + out.shape[2]]
            return np.asarray(out)

        units = summed(0, (rows, columns))
        return np.tensordot(perceptron.output, np.maximum(units, 0, out=units), 1)


def fit_channels(samples: list[Floats], is_color: bool, follows_exposure: bool) -> Channels:
    """Choose channels from (n, bands) samples of each picture."""
    pooled = np.concatenate(samples).astype(np.float64)
    bands = pooled.shape[1]
    if is_color and bands == 3:
        mixing = _OPPONENTS
    elif bands == 1:
        mixing = np.ones((1, 1), np.float32)
    else:
        # Bands may have unlike units. Colour is the main ways in which they depart from their mean.
        spreads = np.where(pooled.std(0) > 0, pooled.std(0), 1)
        departures = np.eye(bands) - 1 / bands
        axes = np.linalg.eigh(np.cov((pooled / spreads @ departures).T, ddof=0))[1][:, ::-1]
        colors = axes[:, : min(bands, MOST_CHANNELS) - 1].T
        mixing = (np.vstack([np.full(bands, 1 / bands), colors]) / spreads).astype(np.float32)
    lightness = [sample.astype(np.float64) @ mixing[0] for sample in samples]
    mean = np.mean([each.mean() for each in lightness])
    spread = np.mean([each.std() for each in lightness])
    return Channels(mixing, float(mean), float(spread) or 1.0, follows_exposure)


def exposure(channels: Channels, sample: Floats) -> tuple[float, float]:
    """Return the mean and spread of lightness by which to standardise the picture of a sample."""
    if not (channels.follows_exposure and len(sample)):
        return channels.mean, channels.spread
    lightness = sample.astype(np.float64) @ channels.mixing[0]
    least, most = np.multiply(_CONTRAST_RANGE, channels.spread)
    return float(lightness.mean()), float(np.clip(lightness.std(), least, most))


def _reduced(planes: Floats) -> Floats:
    return gaussian(halved(planes), 0.82)


def _local_shape(plane: Floats) -> tuple[Floats, Floats]:
    height, width = plane.shape
    shape = np.empty((3, height, width), np.float32)
    energies = np.zeros((7, -(-height // 2), -(-width // 2)), np.float32)
    lines = np.empty((7, width + 1), np.float32)
    kernel.local_shape(np.pad(plane, 1, mode="edge"), shape, energies, lines)
    return shape, energies


def describe(planes: Floats, shift: float, gain: float) -> Neighborhoods:
    """Return the features of (channels, h, w) planes that were standardised by `exposure`.

    Multiplying by ``gain``, and adding ``shift`` to lightness, gives the planes on a scale that all
    pictures share.
    """
    found: list[list[tuple[Floats, int, int]]] = [[] for _ in range(_STORED_LEVELS)]
    smooth = [gaussian(planes, 1.0)]
    for _ in range(_LEVELS - 1):
        smooth.append(_reduced(smooth[-1]))

    def add(features: Floats, level: int, kind: int, reach: int) -> None:
        level = min(level, _STORED_LEVELS - 1)
        found[level].append((enlarged(features, smooth[level].shape[1:]), kind, reach))

    add(smooth[0][:1] * gain + shift, 0, STORED_LIGHTNESS, 0)
    add(smooth[0][1:] * gain, 0, STORED_COLOR, 0)
    add(planes[:1] - smooth[0][:1], 0, PROPORTIONAL, 0)
    add(smooth[-1], _LEVELS - 1, PROPORTIONAL, _LEVELS - 1)
    for level, own in enumerate(smooth[:-1]):
        add(own - enlarged(smooth[level + 1], own.shape[1:]), level, PROPORTIONAL, level)
    for level in range(5):
        shape, energies = _local_shape(smooth[level][0])
        near = _reduced(energies)
        add(np.log(near[:3] + _ENERGY_FLOOR), level + 2, LOGARITHMIC, level + 2)
        if level == 4:
            break
        add(shape, level, PROPORTIONAL, level)
        wide = np.log(gaussian(halved(near), 1.5) + _ENERGY_FLOOR)
        add(wide[:1], level + 3, LOGARITHMIC, level + 4)
        if level % 2 == 0:  # which way the texture runs
            add(wide[3::2] - wide[4::2], level + 3, UNCHANGED, level + 4)
    tags = [(kind, reach) for stack in found for part, kind, reach in stack for _ in part]
    stacks = tuple(np.concatenate([part for part, _, _ in stack]) for stack in found)
    return Neighborhoods(stacks, *np.transpose(tags))


def disturbed(
    points: Floats,
    kinds: NDArray[np.intp],
    levels: NDArray[np.intp],
    channels: Channels,
    rng: "np.random.Generator",
) -> Floats:
    """Return features as other pictures might show them: strokes are too few to show it all."""
    noise = _NOISE * points.std(0) * (1 + _NOISE_A_LEVEL * (levels - 2))
    noise[kinds >= STORED_LIGHTNESS] *= _STORED_NOISE
    out = rng.standard_normal(points.shape, np.float32)
    out *= noise.astype(np.float32)
    out += points
    if channels.follows_exposure:
        contrast, drift = rng.standard_normal((2, len(points), 1), np.float32)
        out += (
            _CONTRAST_JITTER
            * contrast
            * (points * (kinds == PROPORTIONAL) + (kinds == LOGARITHMIC))
        )
        out[:, kinds == STORED_LIGHTNESS] += (
            _EXPOSURE_JITTER * abs(channels.mean) / channels.spread * drift
        )
    return out
