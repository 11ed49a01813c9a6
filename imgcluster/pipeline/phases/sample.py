"""A sample of a file's values, and which of its modes are classes."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.modes import Modes, lies_between
from imgcluster.cluster.summary import joined
from imgcluster.frozen import frozen
from imgcluster.types import Summary

Array = NDArray[np.float64]

# Tuned with benchmarks/classes.py.
CRISP = 3.0  # the separation of modes with nothing between them
SIZE_POWER = 2 / 3  # A small class counts for more than its size.
_DISTINCT = 1.9  # the separation of modes that are more than ripples on a gradient
_EVEN_SPREAD = 2.0  # times the noise
_SHARP_LEVEL = 0.06  # the most spread, as a share of the brightest level
_LOOSE_SPREAD = 0.1  # the most, as a share of the range of the levels
_FEW_LEVELS, _MOST_LEVELS = 4, 24
_MINOR_SHARE = 0.01
_NEW_LEVEL = 0.25  # as a share of the gaps between those that are known
_USEFUL_OVERLAP = 5  # Samples that share their pixels more often than this add little to a fit.
_ENOUGH_TO_FIT = 500
_SPLIT_GAIN = 2 / np.pi  # the share of a normal variance that two centres remove


@frozen()
class Sample:
    """The pixels of a file, or of several, in its units and with its lighting evened."""

    flats: Summary  # the means of flat patches
    others: Summary  # pixels on borders, in texture, and on thin features
    noise: Array  # (bands,): the standard deviation of those means
    weight: float  # of one sample
    overlap: float  # how many samples share their pixels
    modes: Modes  # of the flats, with their centres and spreads in units of ``noise``
    thin: Summary  # the levels of lines and dots that look like classes of their own
    faint: Summary  # and of those that may be another class, blurred
    is_clean: bool = False  # no noise and no blur
    is_spare: bool = False  # set aside from a pool
    is_discordant: bool = False  # Its files' levels differ by more than exposure.
    shading: float = 0.0  # the most light that was lost anywhere

    def stride(self, most: int) -> int:
        """Return the step through the flats that leaves enough for a fit, and ``most`` at most."""
        count = len(self.flats)
        return max(
            count // most + 1, min(int(self.overlap / _USEFUL_OVERLAP), count // _ENOUGH_TO_FIT)
        )

    @cached_property
    def _spread(self) -> float:
        variances = np.square(self.modes.spreads).sum(1)
        return float(np.sqrt(np.average(variances, weights=self.modes.weights)))

    @cached_property
    def is_even(self) -> bool:
        """Whether noise explains all the variation within each mode."""
        is_narrow = self._spread <= _EVEN_SPREAD * np.sqrt(len(self.noise))
        return bool(is_narrow and len(self.modes) <= _MOST_LEVELS)

    @cached_property
    def is_major(self) -> NDArray[np.bool_]:
        weights = self.modes.weights
        return np.asarray(weights >= min(_MINOR_SHARE * weights.sum(), weights[0]))

    @cached_property
    def is_sure(self) -> NDArray[np.bool_]:
        """Flag the modes that are classes. A small one may be dust, or a patch of two others."""
        modes = self.modes
        shares, gaps = modes.weights / modes.weights.sum(), modes.gaps()
        is_major = self.is_major
        spreads, gap = np.linalg.norm(modes.spreads, axis=1), gaps[:, is_major].min(1)
        # A real specimen has many small modes, which matter less than the variety of a large one.
        variety = np.maximum(np.square(spreads) - len(self.noise), 0) * shares**SIZE_POWER
        matters = shares**SIZE_POWER * np.square(gap) > _SPLIT_GAIN * variety[is_major].max()
        thin = self.thin.points / self.noise
        is_new = np.linalg.norm(thin[:, None] - modes.centers, axis=2) > _NEW_LEVEL * gaps[0].min()
        around = np.vstack([modes.centers, thin[is_new.all(1)]])
        is_tight = self.is_even & (spreads < np.maximum(_EVEN_SPREAD, 0.08 * gap))
        return np.asarray(is_major | (matters & (is_tight | ~lies_between(modes.centers, around))))

    @cached_property
    def levels(self) -> Summary:
        """The levels of the classes that have flat patches, heaviest first."""
        return self._modes_where(self.is_sure)

    def _modes_where(self, flags: NDArray[np.bool_]) -> Summary:
        return Summary(self.modes.centers[flags] * self.noise, self.modes.weights[flags])

    @cached_property
    def _apart_share(self) -> float:
        weights = self.modes.weights
        return float(weights @ (self.modes.separations() >= _DISTINCT) / weights.sum())

    @property
    def is_rippled(self) -> bool:
        """Whether there are many modes that mostly run into each other, as in a photo."""
        return len(self.modes) > _FEW_LEVELS and not self.is_even and self._apart_share < 0.5

    @cached_property
    def has_classes(self) -> bool:
        """Whether the modes are classes, and not ripples on a gradient or a scene."""
        if self.is_even:
            return True
        if self._apart_share < 0.8:
            return False
        centers = self.modes.centers[self.is_sure]
        # Enough modes fit any scene, so many must fit it closely.
        most = _LOOSE_SPREAD if len(centers) <= _FEW_LEVELS else _LOOSE_SPREAD / 4
        is_narrow = self._spread <= most * np.linalg.norm(np.ptp(centers, axis=0))
        return bool(is_narrow and len(centers) <= _MOST_LEVELS)

    @cached_property
    def has_levels(self) -> bool:
        """Whether the classes are levels, as in a micrograph, not the broad tones of a scene."""
        brightest = np.linalg.norm(self.modes.centers[self.is_sure], axis=1).max()
        return self.is_even or (self.has_classes and self._spread <= _SHARP_LEVEL * brightest)

    def known_levels(self, k: int | None) -> Summary:
        """Return the levels of the sure classes; then of doubtful ones, until there are ``k``."""
        levels = self.levels
        doubtful = joined([self._modes_where(~self.is_sure), self.faint])
        for candidates in (self.thin, doubtful) if k else (self.thin,):
            for row in np.argsort(-candidates.weights, kind="stable"):
                if k and len(levels) >= k:
                    break
                known, point = levels.points / self.noise, candidates.points[row] / self.noise
                gaps = np.linalg.norm(known[1:] - known[0], axis=1)
                # Real edges have halos, which are thin levels close to a class.
                gap = gaps.min(initial=np.inf) if self.is_even else gaps.max(initial=0)
                least = max(_NEW_LEVEL * gap if len(gaps) else 0, 4, 4 * self._spread)
                if np.linalg.norm(known - point, axis=1).min() > least:
                    levels = joined([levels, candidates.take([row])])
        return levels
