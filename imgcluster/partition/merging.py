"""Merging touching pieces, cheapest first.

A small network estimates how much information a merge would lose of segmentations drawn by people,
as in Nunez-Iglesias et al., "Machine Learning of Hierarchical Clustering to Segment 2D and 3D
Images" (2013). ``benchmarks/tune_segments.py`` fits it, and the constants stored with it.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from imgcluster.frozen import frozen
from imgcluster.kernels import regions as kernel
from imgcluster.partition.cues import NETWORK_INPUTS, Graph
from imgcluster.partition.graph import Labels

# Two layers of biases and weights, then the output weights.
LAYERS_SHAPE = (1 + len(NETWORK_INPUTS) + 1 + kernel.HIDDEN_UNITS + 1, kernel.HIDDEN_UNITS)


@frozen()
class Network:
    layers: NDArray[np.float32]
    size_power: float  # Adds cost with size, so that small pieces merge before large ones meet.
    stop_cost: float  # where the automatic count ends


def network_file(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.json")


@cache
def fitted_network(name: str) -> Network:
    """Return the network for ``regions``, or that for ``superpixels``."""
    stored = json.loads(network_file(name).read_bytes())
    layers = np.array(stored["layers"], np.float32)
    if tuple(stored["inputs"]) != NETWORK_INPUTS or layers.shape != LAYERS_SHAPE:
        raise RuntimeError(
            f"{name}.json was fitted on other inputs; run benchmarks/tune_segments.py"
        )
    return Network(layers, stored["size_power"], stored["stop_cost"])


def merge_order(
    graph: Graph,
    network: Network,
    k: int = 1,
    min_size: float = 0,
    span: float = 1,
    trace_rows: int = 0,
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the (kept, absorbed, cost) of each merge down to ``k``, and any trace of inputs.

    Sizes reach the network as shares of ``span`` times the picture's area.
    """
    count = len(graph.nodes)
    merges = np.empty((count, 3), np.float32)
    trace = np.empty((trace_rows, 3 + len(NETWORK_INPUTS)), np.float32)
    if not len(graph.pairs):
        return merges[:0], trace[:0]
    arrays = graph.nodes.copy(), graph.pairs.copy(), graph.borders.copy(), network.layers
    leaves = 1 << max(count, len(graph.pairs)).bit_length()
    scratch = np.empty(leaves, np.float32), np.empty((5, 2 * leaves), np.int32)
    done, traced = kernel.agglomerate(
        *arrays,
        network.size_power,
        span * graph.nodes[:, 0].sum(),
        k,
        min_size,
        *scratch,
        merges,
        trace,
    )
    return merges[:done], trace[:traced]


def owners_after(merges: NDArray[np.float32], count: int) -> Labels:
    """Return the region, numbered from 0, of each of ``count`` nodes."""
    owners = np.arange(count)
    owners[merges[:, 1].astype(int)] = merges[:, 0]
    is_root = owners == np.arange(count)
    for _ in range(count.bit_length()):
        owners = owners[owners]
    return np.asarray(is_root.cumsum() - 1, np.int32)[owners]


def automatic_end(merges: NDArray[np.float32], count: int, stop_cost: float) -> int:
    """Return how many merges to make: those before the first costly one, leaving two regions."""
    return min(int(np.append(merges[:, 2] > stop_cost, True).argmax()), max(count - 2, 0))


def region_owners(graph: Graph, k: int | None, min_size: float) -> Labels:
    network, count = fitted_network("regions"), len(graph.nodes)
    merges, _ = merge_order(graph, network, k or 1, min_size if k else 0)
    end = len(merges) if k else automatic_end(merges, count, network.stop_cost)
    return owners_after(merges[:end], count)
