"""The ends of strokes that ran over a border. Trained on, they claim much of the other class.

``benchmarks/examples.py classes`` and generated micrographs set the constants.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.quantiles import quantile
from imgcluster.cluster.supervised import mahalanobis_distances
from imgcluster.features.taught import bank
from imgcluster.features.taught.lessons import Lesson, stroke_numbers

_ROUNDS = 3
_SHRINKAGE = 0.1  # of each feature's variance, added to that within the classes
_LEAST_GAP = 3.0  # between two classes, in standard deviations
_TYPICAL = 3.0  # the most squared distance from a class's mean, as a multiple of the median
# Where other pixels look wrong too, or many strokes do, fine features are no judge.
_EXPLAINED_SHARE, _MOST_STRAYED = 0.85, 0.2
_LEAST_FAITHFUL = 0.1  # The user meant a stroke of which less than this share looks like its class.


def find_strays(lessons: Sequence[Lesson]) -> NDArray[np.bool_]:
    """Flag the marked pixels that plainly show another class than the rest of their stroke.

    Only fine features judge, since wide ones can learn any place by heart. Classes that those do
    not set well apart have no strays.
    """
    is_fine = lessons[0].levels < bank.FINE_LEVELS
    points = np.concatenate([each.points[:, is_fine] for each in lessons])
    labels = np.concatenate([each.labels for each in lessons])
    labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
    sizes, is_kept = np.bincount(labels), np.ones(len(labels), bool)
    for _ in range(_ROUNDS):
        distances, gaps = mahalanobis_distances(points, labels, is_kept, _SHRINKAGE)
        nearest = distances.argmin(1)
        is_kept = nearest == labels
        if (np.bincount(labels, is_kept) < sizes / 3).any():
            return np.zeros(len(labels), bool)
    own = distances[np.arange(len(labels)), labels]
    limits = _TYPICAL * np.array(
        [quantile(own[is_kept & (labels == n)]) for n in range(len(sizes))]
    )
    is_typical = distances.min(1) <= limits[nearest]
    is_other = ~is_kept & is_typical & (gaps[labels, nearest] > _LEAST_GAP**2)
    strokes = np.unique(stroke_numbers(lessons), return_inverse=True)[1]
    lengths, kept, others = (np.bincount(strokes, flags) for flags in (None, is_kept, is_other))
    # A class may have several looks, and one of them may merely lie nearer to another class.
    has_strayed = (kept >= _LEAST_FAITHFUL * lengths) & (others > (lengths - kept) / 3)
    is_explained = (lengths - kept)[has_strayed].sum() >= _EXPLAINED_SHARE * (~is_kept).sum()
    if not is_explained or has_strayed.sum() > max(1, _MOST_STRAYED * len(lengths)):
        return np.zeros(len(labels), bool)
    # The pixels where such a stroke crosses the border are typical of neither class.
    return np.asarray(has_strayed[strokes] & ~(is_kept & is_typical))
