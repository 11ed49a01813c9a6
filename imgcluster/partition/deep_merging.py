"""The last merges of regions, costed with what a pretrained network sees in them as well.

`merging` leaves about a hundred regions. A second small network takes the inputs of the first and
comparisons of the regions' tokens. ``benchmarks/tune_deep_regions.py`` fits it.
"""

import json
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from imgcluster.blas import single_threaded_blas
from imgcluster.classifier import Floats
from imgcluster.frozen import frozen
from imgcluster.partition import merging
from imgcluster.partition.cues import Graph
from imgcluster.partition.graph import Labels

# Gives the (n, layers, d) tokens at (n, 2) places, as shares of the picture's height and width.
TokenSource = Callable[[NDArray[np.float64]], Floats]

_FIRST_REGIONS = 120
_REGIONS_A_MERGE = 16  # Each round makes one merge for this many regions.
_AFFINITY_WIDTHS = (0.1, 0.3)  # in cosine distance
_PERIMETER = 10  # its column in a node


@frozen()
class DeepNetwork:
    layers: tuple[Floats, ...]  # Each has a row for each input, and a last row of biases.
    size_power: float
    stop_cost: float

    def costs(self, inputs: Floats) -> Floats:
        values = inputs
        for layer in self.layers[:-1]:
            values = np.maximum(values @ layer[:-1] + layer[-1], 0)
        losses = values @ self.layers[-1][:-1] + self.layers[-1][-1]
        return np.asarray(losses[:, 0] + self.size_power * inputs[:, 0])


@frozen()
class DeepGraph:
    graph: Graph
    # (m, n, n): m likenesses of two pixels' tokens, each summed over the pixels of two regions.
    likeness: Floats
    contrasts: Floats  # (pairs, m): the unlikeness across each border, summed along it

    def __len__(self) -> int:
        return len(self.graph.nodes)


@cache
def fitted_network() -> DeepNetwork:
    stored = json.loads(merging.network_file("deep_regions").read_bytes())
    layers = tuple(np.array(layer, np.float32) for layer in stored["layers"])
    return DeepNetwork(layers, stored["size_power"], stored["stop_cost"])


def piece_tokens(graph: Graph, size: tuple[int, int], source: TokenSource) -> Floats:
    """Return the (n, layers, d) unit tokens at the centres of the pieces of a level."""
    tokens = source((graph.nodes[:, [2, 1]] / graph.nodes[:, :1] + 0.5) / np.array(size))
    return np.asarray(tokens / np.linalg.norm(tokens, axis=2, keepdims=True))


def deep_graph(graph: Graph, tokens: Floats) -> DeepGraph:
    """Compare all pieces: by layer, apart from what the picture has in common, and by affinity."""
    shares = graph.nodes[:, 0] / graph.nodes[:, 0].sum()
    cosines = [layer @ layer.T for layer in np.ascontiguousarray(tokens.swapaxes(0, 1))]
    mean = np.mean(cosines, axis=0)
    typical = mean @ shares
    centered = mean - typical - typical[:, None] + typical @ shares
    lengths = np.sqrt(np.maximum(centered.diagonal(), 1e-6))
    affinities = [np.exp((mean - 1) / width) for width in _AFFINITY_WIDTHS]
    # Two parts of one thing resemble the same other pieces, even where they are unlike each other.
    profiles = affinities[0] * np.sqrt(shares / (affinities[0] @ shares))
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
    likeness = np.stack(
        [*cosines, centered / lengths / lengths[:, None], *affinities, profiles @ profiles.T]
    )
    contrasts = (1 - likeness[:, *graph.pairs.T]).T * graph.borders[:, :1]
    likeness *= np.outer(shares, shares)
    return DeepGraph(graph, likeness, contrasts)


def _summed(values: Floats, groups: NDArray[np.integer], axis: int = 0) -> Floats:
    """Add up the entries of each group, numbered from 0, along an axis."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return np.asarray(np.add.reduceat(values.take(order, axis), starts, axis))


def contracted(deep: DeepGraph, owners: Labels) -> DeepGraph:
    """Return the graph of the groups that ``owners`` puts the nodes in."""
    graph, count = deep.graph, int(owners.max()) + 1
    ends = np.sort(owners[graph.pairs], axis=1)
    is_open = ends[:, 0] != ends[:, 1]
    nodes = _summed(graph.nodes, owners)
    nodes[:, _PERIMETER] -= 2 * np.bincount(ends[~is_open, 0], graph.borders[~is_open, 0], count)
    codes, groups = np.unique(ends[is_open] @ [count, 1], return_inverse=True)
    pairs = np.column_stack(np.divmod(codes, count)).astype(np.int32)
    return DeepGraph(
        Graph(nodes, pairs, _summed(graph.borders[is_open], groups)),
        _summed(_summed(deep.likeness, owners, 1), owners, 2),
        _summed(deep.contrasts[is_open], groups),
    )


def network_inputs(deep: DeepGraph) -> Floats:
    """Return a row for each pair of touching regions."""
    graph, first = deep.graph, merging.fitted_network("regions")
    trace = merging.merge_order(graph, first, len(deep) - 1, trace_rows=len(graph.pairs))[1]
    small, large = trace[:, 1:3].astype(np.intp).T
    shares = graph.nodes[:, 0] / graph.nodes[:, 0].sum()
    means = deep.likeness / np.outer(shares, shares)
    within = np.maximum(means.diagonal(axis1=1, axis2=2), 1e-6)
    distances = 1 - means[:, small, large] / np.sqrt(within[:, small] * within[:, large])
    along = deep.contrasts.T / graph.borders[:, 0]
    spreads = [1 - within[2::2, side] for side in (small, large)]
    cues = np.log(np.maximum(np.vstack([distances, along, *spreads]), 0) + np.float32(0.01))
    return np.hstack([trace[:, 3:], cues.T])


def first_regions(graph: Graph, k: int) -> Labels:
    merges, _ = merging.merge_order(
        graph, merging.fitted_network("regions"), max(_FIRST_REGIONS, 2 * k)
    )
    return merging.owners_after(merges, len(graph.nodes))


def rounds(
    deep: DeepGraph, network: DeepNetwork, k: int, min_size: float = 0
) -> Iterator[tuple[DeepGraph, Floats, float, Labels]]:
    """Merge down to ``k``. Yield each round's graph, inputs, lowest cost and new owners."""
    while len(deep) > k and len(deep.graph.pairs):
        inputs, pairs = network_inputs(deep), deep.graph.pairs
        costs = network.costs(inputs)
        is_small = deep.graph.nodes[:, 0] < min_size
        wanted = max(1, min(len(deep) // _REGIONS_A_MERGE, len(deep) - k))
        if is_small.sum() > len(deep) - k - wanted:  # Only enough merges are left for these.
            costs[is_small[pairs].any(1)] -= 100
        owners, taken = np.arange(len(deep)), set[int]()
        for kept, absorbed in pairs[np.argsort(costs, kind="stable")[:wanted]].tolist():
            if taken.isdisjoint((kept, absorbed)):
                owners[absorbed] = kept
                taken.update((kept, absorbed))
        numbered = np.unique(owners, return_inverse=True)[1].astype(np.int32)
        yield deep, inputs, float(costs.min()), numbered
        deep = contracted(deep, numbered)


@single_threaded_blas()
def region_owners(graph: Graph, tokens: Floats, k: int | None, min_size: float) -> Labels:
    """Return each piece's region: one of ``k``, or of an automatic count."""
    network, owners = fitted_network(), first_regions(graph, k or 1)
    deep = contracted(deep_graph(graph, tokens), owners)
    for _, _, cost, merged in rounds(deep, network, k or 2, min_size if k else 0):
        if not k and cost > network.stop_cost:
            break
        owners = merged[owners]
    return owners
