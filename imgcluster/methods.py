"""The clustering methods, one row each. Code asks for a method's traits, never for its name."""

from typing import NamedTuple


class MethodTraits(NamedTuple):
    function: str  # "module.function" under cluster/, imported when first used
    uses_sklearn: bool = False  # It runs on a sample, and cannot hold a centre fixed.
    iterates: bool = True  # It improves on a start, so init, restarts, max_iter and tol apply.
    finds_k: bool = False
    is_lloyd: bool = False  # Further passes of Lloyd's algorithm lower its own cost.
    centers_are_means: bool = True  # of the points that they label
    centers_are_points: bool = False
    is_manhattan: bool = False
    is_fuzzy: bool = False
    cost_power: int = 2  # Its cost sums distances to this power.


METHODS = {
    "kmeans": MethodTraits("kmeans.kmeans", is_lloyd=True),
    "minibatch": MethodTraits("kmeans.minibatch"),
    "medians": MethodTraits(
        "robust.medians", centers_are_means=False, is_manhattan=True, cost_power=1
    ),
    "medoids": MethodTraits(
        "robust.medoids", centers_are_means=False, centers_are_points=True, cost_power=1
    ),
    "fuzzy": MethodTraits("fuzzy.fuzzy", centers_are_means=False, is_fuzzy=True),
    "gmm": MethodTraits("sampled.gmm", uses_sklearn=True),
    "agnes": MethodTraits("sampled.agnes", uses_sklearn=True, iterates=False),
    "spectral": MethodTraits("sampled.spectral", uses_sklearn=True, iterates=False),
    "dbscan": MethodTraits("sampled.dbscan", uses_sklearn=True, iterates=False, finds_k=True),
    "optics": MethodTraits("sampled.optics", uses_sklearn=True, iterates=False, finds_k=True),
}
STARTS = ("split", "k-means++", "farthest", "random")
