"""Showing the classifier more than the strokes do, since they are few and avoid borders.

``benchmarks/examples.py classes`` set the constants, on real folders and generated ones.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from imgcluster.classifier import Channels, Floats
from imgcluster.cluster.supervised import Labels, balanced_draw, mahalanobis_distances
from imgcluster.features.taught import bank
from imgcluster.features.taught.lessons import Lesson

_BORDERING_SHARE = 0.2
_BORDERING_LEVELS = (4, np.inf)  # Half keep their own wider surroundings, past this level.
_NOISE = 0.6  # of each feature's spread
_NOISE_A_LEVEL = 0.2  # Wide features have few independent samples, so they are trusted less.
_STORED_NOISE = 0.6
_CONTRAST_JITTER = 0.1
_EXPOSURE_JITTER = 0.25
_ALONE_SHARE = 0.05
_ALONE_JITTER = 0.05  # With nothing to compare a class to, its level has to be trusted.
_SELF_EVIDENT = 0.97  # the accuracy of fine features at which a class can be known alone


def training_points(
    lessons: Sequence[Lesson],
    is_stray: NDArray[np.bool_],
    channels: Channels,
    count: int,
    rng: "np.random.Generator",
) -> tuple[NDArray[np.intp], Floats]:
    """Draw equally from each class. Return which of the lessons' points, and altered features."""
    points = np.concatenate([each.points for each in lessons])
    labels = np.concatenate([each.labels for each in lessons])
    kinds, levels = lessons[0].kinds, lessons[0].levels
    rows = np.flatnonzero(~is_stray)[balanced_draw(labels[~is_stray], count, rng)]
    drawn = points[rows]
    is_energy = kinds == bank.COARSE_ENERGY
    is_wide = is_energy | ((kinds == bank.PROPORTIONAL) & (levels >= bank.FINE_LEVELS))
    is_self_evident = _nearest_mean_accuracy(drawn[:, ~is_wide], labels[rows]) > _SELF_EVIDENT

    firsts = np.cumsum([0, *(len(each.labels) for each in lessons[:-1])])
    sources = np.concatenate(
        [each.bordering_rows + first for each, first in zip(lessons, firsts, strict=True)]
    )
    places = np.flatnonzero(rng.random(count) < _BORDERING_SHARE)
    usable = np.flatnonzero(~is_stray[sources] | is_stray[sources].all())
    chosen = usable[balanced_draw(labels[sources[usable]], len(places), rng)]
    rows[places] = sources[chosen]
    bordering = np.concatenate([each.bordering for each in lessons])[chosen]
    is_replaced = levels <= rng.choice(_BORDERING_LEVELS, (len(places), 1))
    drawn[places] = np.where(is_replaced, bordering, points[rows[places]])

    noise = _NOISE * drawn.std(0) * (1 + _NOISE_A_LEVEL * (levels - 2))
    noise[kinds >= bank.STORED_LIGHTNESS] *= _STORED_NOISE
    # A picture may hold one class alone, and nothing then stands out from its wider surroundings.
    is_alone = (rng.random(count) < _ALONE_SHARE) & is_self_evident
    drawn[np.ix_(is_alone, is_wide)] = np.log(bank.ENERGY_FLOOR) * is_energy[is_wide]
    if channels.follows_exposure:
        contrast, drift = rng.standard_normal((2, count, 1), np.float32)
        slopes = drawn * (kinds == bank.PROPORTIONAL) + (is_energy | (kinds == bank.FINE_ENERGY))
        drawn += _CONTRAST_JITTER * contrast * slopes
        drift *= np.where(is_alone, _ALONE_JITTER, _EXPOSURE_JITTER)[:, None]
        drawn[:, kinds == bank.STORED_LIGHTNESS] += abs(channels.mean) / channels.spread * drift
    drawn += rng.standard_normal(drawn.shape, np.float32) * noise.astype(np.float32)
    return rows, drawn


def _nearest_mean_accuracy(points: Floats, labels: Labels) -> float:
    """Return how well the nearest class mean labels some of the points, by Mahalanobis distance."""
    points, labels = (
        points[:2000],
        np.unique(labels[:2000], return_inverse=True)[1].astype(np.int32),
    )
    distances, _ = mahalanobis_distances(points, labels, np.ones(len(labels), bool), _NOISE**2)
    return float((distances.argmin(1) == labels).mean())
