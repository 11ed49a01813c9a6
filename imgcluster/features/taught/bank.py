"""Each pixel's surroundings, from 1 to 64 pixels around, for classes that strokes teach.

Features that vary slowly are kept at a half or a quarter of the size, which is most of the saving
over a bank of filters at full size. ``benchmarks/examples.py classes`` set the constants.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from imgcluster.classifier import MOST_CHANNELS, Channels, Floats, Perceptron
from imgcluster.features.grids import interpolated
from imgcluster.filters import enlarged, gaussian, halved
from imgcluster.frozen import frozen
from imgcluster.kernels import classifying, teaching
from imgcluster.tiles import Box, widened, within

HALO = 448  # No feature reads further. It is a multiple of the coarsest level's pixel.
_MARGIN = 16  # kept around a core, to interpolate from
_FINEST_HALO = 96  # covers that margin, and all that the first level's features read
_LEVELS = 7
_STORED_LEVELS = 3
ENERGY_FLOOR = 0.01  # in standard deviations of lightness
_LEAST_SPREAD = 1e-36  # Standardising a band of less would overflow float32.
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
# A picture of one class has little contrast, and its noise must not be stretched to make it up.
_CONTRAST_RANGE = (0.8, 1.25)

# The kinds of feature, which say how each answers to a change of exposure or of surroundings.
PROPORTIONAL, FINE_ENERGY, COARSE_ENERGY, UNCHANGED, STORED_LIGHTNESS, STORED_COLOR = range(6)
FINE_LEVELS = 2  # Those beyond see the layout of things, more than their own texture.


@frozen()
class Neighborhoods:
    """The features of a picture or tile."""

    stacks: tuple[Floats, ...]  # (features, h, w) at the full size, then a half, then a quarter
    origin: tuple[int, ...]  # the row and column at which they start
    kinds: NDArray[np.intp]  # for each feature, one of the constants above
    levels: NDArray[np.intp]  # for each feature, log2 of how far it reaches

    def at(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        """Return the (n, features) of some pixels."""
        rows, columns = rows - self.origin[0], columns - self.origin[1]
        parts = [self.stacks[0][:, rows, columns].T]
        for level, stack in enumerate(self.stacks[1:], 1):
            places = ((axis + 0.5) / 2**level - 0.5 for axis in (rows, columns))
            parts.append(interpolated(np.moveaxis(stack, 0, 2), *places))
        return np.hstack(parts)

    def add_scores(self, perceptron: Perceptron, box: tuple[slice, ...], scores: Floats) -> None:
        """Add a block's (k, h, w) scores. It starts at an even row and column.

        The first layer is linear, so each stack goes through it at its own size.
        """
        shifts = zip(box, self.origin, strict=True)
        box = tuple(slice(span.start - start, span.stop - start) for span, start in shifts)
        ends = np.cumsum([len(stack) for stack in self.stacks])
        fine, half, quarter = np.split(perceptron.hidden, ends[:-1], axis=1)
        half_box = _covering(box)
        quarter_box = _covering(half_box)
        wide = np.tensordot(quarter, self.stacks[2][:, *quarter_box], 1)
        wide += perceptron.hidden_bias[:, None, None]
        wide = enlarged(wide, [2 * length for length in wide.shape[1:]])
        coarse = np.tensordot(half, self.stacks[1][:, *half_box], 1)
        top, left = (
            own.start - 2 * by.start for own, by in zip(half_box, quarter_box, strict=True)
        )
        coarse += wide[:, top : top + coarse.shape[1], left : left + coarse.shape[2]]
        top, left = (own.start // 2 - by.start for own, by in zip(box, half_box, strict=True))
        rows = sum(fine.shape) + len(scores)
        lines = np.zeros((rows, scores.shape[2] // 2 + classifying.LANES + 2), np.float32)
        weights = np.ascontiguousarray(fine), np.ascontiguousarray(perceptron.output)
        classifying.add_scores(self.stacks[0][:, *box], coarse, top, left, *weights, lines, scores)


def _covering(box: tuple[slice, ...]) -> tuple[slice, ...]:
    """Return the cells, at half the size, from which a box is interpolated."""
    return tuple(slice(max(span.start // 2 - 1, 0), (span.stop + 1) // 2 + 1) for span in box)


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
        spreads = np.where(pooled.std(0) > _LEAST_SPREAD, pooled.std(0), 1)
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
    teaching.local_shape(np.pad(plane, 1, mode="edge"), shape, energies, lines)
    return shape, energies


def _at_level(box: Box, level: int) -> Box:
    """Return the cells that cover a box, once it is halved ``level`` times."""
    return tuple(slice(span.start >> level, -(-span.stop >> level)) for span in box)


def _pyramid(plane: Floats, core: Box) -> tuple[list[Box], list[Floats], Floats]:
    """Return each level's frame, the smoothed plane within each, and the finest detail.

    Fine features read little of a tile's halo, so their frames are small.
    """
    frames = [
        widened(core, [_FINEST_HALO << level] * 2, plane.shape)[0] for level in range(_LEVELS)
    ]
    levels, whole = [], gaussian(plane, 1.0)
    for level, frame in enumerate(frames):
        levels.append(np.ascontiguousarray(whole[_at_level(frame, level)]))
        whole = _reduced(whole)
    return frames, levels, plane[frames[0]] - levels[0]


def describe(planes: Iterable[Floats], shift: float, gain: float, core: Box) -> Neighborhoods:
    """Return the features of the ``core`` of each channel's plane, standardised by `exposure`.

    Multiplying by ``gain``, and adding ``shift`` to lightness, gives the planes on a scale that all
    pictures share.
    """
    found: list[list[tuple[Floats, int, int]]] = [[] for _ in range(_STORED_LEVELS)]
    kept_box = tuple(slice(max(span.start - _MARGIN, 0), span.stop + _MARGIN) for span in core)
    pyramids = [*map(partial(_pyramid, core=core), planes)]
    frames, _, detail = pyramids[0]
    smooth = [np.stack([levels[level] for _, levels, _ in pyramids]) for level in range(_LEVELS)]
    del pyramids

    def add(features: Floats, level: int, kind: int, reach: int, frame: Box = frames[0]) -> None:
        level = min(level, _STORED_LEVELS - 1)
        frame = _at_level(frame, level)
        features = enlarged(features, [span.stop - span.start for span in frame])
        ends = zip(kept_box, frame, strict=True)
        box = (slice((a.start >> level) - b.start, (a.stop >> level) - b.start) for a, b in ends)
        found[level].append((np.ascontiguousarray(features[:, *box]), kind, reach))

    add(smooth[0][:1] * gain + shift, 0, STORED_LIGHTNESS, 0)
    add(smooth[0][1:] * gain, 0, STORED_COLOR, 0)
    add(detail[None], 0, PROPORTIONAL, 0)
    add(smooth[-1], _LEVELS - 1, PROPORTIONAL, _LEVELS - 1, frames[-1])
    for level, (own, frame) in enumerate(zip(smooth[:-1], frames, strict=False)):
        wider = smooth[level + 1][
            :, *within(_at_level(frame, level + 1), _at_level(frames[level + 1], level + 1))
        ]
        add(own - enlarged(wider, own.shape[1:]), level, PROPORTIONAL, level, frame)
    for level, frame in enumerate(frames[:5]):
        shape, energies = _local_shape(smooth[level][0])
        near, kind = _reduced(energies), FINE_ENERGY if level < FINE_LEVELS else COARSE_ENERGY
        add(np.log(near[:3] + ENERGY_FLOOR), level + 2, kind, level + 2, frame)
        if level == 4:
            break
        add(shape, level, PROPORTIONAL, level, frame)
        del shape, energies  # At the first level, they are most of a tile's memory.
        wide = np.log(gaussian(halved(near), 1.5) + ENERGY_FLOOR)
        add(wide[:1], level + 3, kind, level + 4, frame)
        if level % 2 == 0:  # which way the texture runs
            add(wide[3::2] - wide[4::2], level + 3, UNCHANGED, level + 4, frame)
    del smooth, detail
    tags = [(kind, reach) for stack in found for part, kind, reach in stack for _ in part]
    stacks = tuple(np.concatenate([part for part, _, _ in stack]) for stack in found)
    return Neighborhoods(stacks, tuple(span.start for span in kept_box), *np.transpose(tags))
