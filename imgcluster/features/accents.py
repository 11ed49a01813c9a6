"""Weighting colours so that a palette gains accents, and keeps the vivid colours that it had."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.methods import cluster
from imgcluster.cluster.search import nearest
from imgcluster.cluster.summary import Curve
from imgcluster.color import to_space
from imgcluster.features.colors import point_colors
from imgcluster.types import Method, Summary

# The constants are chosen with benchmarks/accents.py. Distances and chroma are in CIELAB.
_MOST_BOOST = 60  # A colour far from the plain palette counts for up to this many times its pixels.
_VIVID_CHROMA = 48
_KEPT_WITHIN = 10
_DEFENCE = 2.0  # A vivid entry that is lost counts this many times more in the next round.
_MOST_ROUNDS = 8


def _in_lab(centers: NDArray[Any], space: str) -> NDArray[np.float32]:
    return to_space(point_colors(centers, space), "lab")


def favoring_accents(curve: Curve, k: int, space: str) -> Curve:
    """Return the same colours, weighted for a palette of ``k`` entries with accents."""
    points, weights = curve.summary.points, curve.summary.weights
    plain = cluster(curve, k, Method()).centers
    labels, errors = nearest(points, plain)
    rarity = errors / (np.average(errors, weights=weights) + 1e-12)
    boosts = np.clip((rarity / 3) ** 3, 1, _MOST_BOOST)
    plain_lab = _in_lab(plain, space)
    is_vivid = np.hypot(plain_lab[:, 1], plain_lab[:, 2]) > _VIVID_CHROMA
    floors = np.ones(len(plain))
    for _ in range(_MOST_ROUNDS):
        boosted = Curve(Summary(points, weights * np.maximum(boosts, floors[labels])))
        if not is_vivid.any():
            break
        entries = _in_lab(cluster(boosted, k, Method()).centers, space)
        is_lost = is_vivid & (nearest(plain_lab, entries)[1] > _KEPT_WITHIN**2)
        if not is_lost.any():
            break
        floors[is_lost] *= _DEFENCE
    return boosted
