"""Greedy merging of neighbouring regions, priced by a small fitted network.

A node is a row of sums over its pixels, so merging adds rows: area, x, y, three colours, their
squares, gradient, perimeter, then a colour and a texture histogram. A border is likewise its
length, then the sum of each cue along it.
"""

import cython
from cython.cimports.libc.math import logf, sqrtf

BINS = cython.declare(cython.const[cython.int], 32)
GRADIENT = cython.declare(cython.const[cython.int], 9)
PERIMETER = cython.declare(cython.const[cython.int], 10)
HISTOGRAMS = cython.declare(cython.const[cython.int], 11)
UNITS = cython.declare(cython.const[cython.int], 32)
NODE_TRAITS = cython.declare(cython.const[cython.int], 16)
HISTOGRAM_BINS, HIDDEN_UNITS, TRAITS_BESIDE_CUES = BINS, UNITS, NODE_TRAITS


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _describe(
    small: cython.p_float,
    large: cython.p_float,
    border: cython.p_float,
    cues: cython.int,
    area: cython.float,
    traits: cython.p_float,
) -> cython.void:
    """Write the logarithms of what the network knows of two nodes and their border."""
    overlaps = cython.declare(cython.float[64])
    gaps = cython.declare(cython.float[6])
    i: cython.int
    side: cython.int
    node: cython.p_float
    total: cython.float
    mean: cython.float
    for i in range(2 * BINS):
        overlaps[i] = sqrtf(small[HISTOGRAMS + i] * large[HISTOGRAMS + i])
    for i in range(1, 6):
        gaps[i] = (small[i] / small[0] - large[i] / large[0]) ** 2
    traits[0] = small[0] * large[0] / (small[0] + large[0]) / area
    traits[1] = large[0] / area
    traits[2] = border[0] / sqrtf(small[0])
    traits[3] = border[0] / max(small[PERIMETER], border[0])
    traits[4] = gaps[3] + 1
    traits[5] = gaps[4] + gaps[5] + 1
    traits[6] = (gaps[1] + small[0] / 4) / (gaps[2] + small[0] / 4)
    traits[7] = (small[3] / small[0] + large[3] / large[0]) / 2 + 40
    for side in range(2):
        total = 0
        for i in range(BINS):
            total += overlaps[side * BINS + i]
        traits[8 + side] = 1.005 - total / sqrtf(small[0] * large[0])
        node = large if side else small
        traits[10 + side] = node[GRADIENT] / node[0] + 0.2
        for i in range(3):
            mean = node[3 + i] / node[0]
            gaps[i] = max(node[6 + i] / node[0] - mean * mean, 0)
        traits[12 + side] = gaps[0] + 1
        traits[14 + side] = gaps[1] + gaps[2] + 1
    for i in range(cues):
        traits[NODE_TRAITS + i] = border[1 + i] / border[0] + 0.05
    for i in range(NODE_TRAITS + cues):
        traits[i] = logf(max(traits[i], 1e-9))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _price(
    traits: cython.p_float, count: cython.int, network: cython.p_const_float
) -> cython.float:
    """Two rectified layers and a sum. Rows: biases, weights, biases, weights, output weights."""
    values = cython.declare(cython.float[32])
    totals = cython.declare(cython.float[32])
    i: cython.int
    unit: cython.int
    price: cython.float = 0
    for _ in range(2):
        for unit in range(UNITS):
            totals[unit] = network[unit]
        for i in range(count):
            for unit in range(UNITS):
                totals[unit] += traits[i] * network[(i + 1) * UNITS + unit]
        for unit in range(UNITS):
            values[unit] = max(totals[unit], 0)
        network += (count + 1) * UNITS
        traits, count = values, UNITS
    for unit in range(UNITS):
        price += values[unit] * network[unit]
    return price


def agglomerate(
    nodes: cython.float[:, ::1],
    pairs: cython.int[:, ::1],
    borders: cython.float[:, ::1],
    network: cython.const[cython.float][:, ::1],
    size_power: cython.float,
    k: cython.int,
    min_size: cython.float,
    prices: cython.float[::1],
    seen: cython.int[::1],
    merges: cython.float[:, ::1],
    trace: cython.float[:, ::1],
) -> tuple:
    """Merge down to ``k`` nodes, writing (kept, gone, price) rows of ``merges``.

    Once only enough merges are left for the nodes under ``min_size``, those go first. Each pricing
    adds (merges so far, node, node, traits) to ``trace`` while it has room: that is what the
    network is fitted on. Returns the rows used of both. ``seen`` (nodes) is scratch.
    """
    traits = cython.declare(cython.float[32])
    cues: cython.int = borders.shape[1] - 1
    alive: cython.int = pairs.shape[0]
    done: cython.int = 0
    traced: cython.int = 0
    kept: cython.int = -1
    gone: cython.int
    first: cython.int
    second: cython.int
    pair: cython.int
    best: cython.int
    i: cython.int
    undersized: cython.int
    area: cython.float = 0
    least: cython.float
    with cython.nogil:
        for i in range(nodes.shape[0]):
            area += nodes[i, 0]
        while alive and nodes.shape[0] - done > k:
            undersized = 0
            for i in range(nodes.shape[0] if min_size > 1 else 0):
                undersized += 0 < nodes[i, 0] < min_size
            best, least = -1, 3e38
            for pair in range(alive):
                first, second = pairs[pair, 0], pairs[pair, 1]
                if kept < 0 or first == kept or second == kept:
                    if nodes[first, 0] > nodes[second, 0]:
                        first, second = second, first
                    _describe(
                        cython.address(nodes[first, 0]),
                        cython.address(nodes[second, 0]),
                        cython.address(borders[pair, 0]),
                        cues,
                        area,
                        traits,
                    )
                    prices[pair] = size_power * traits[0] + _price(
                        traits, NODE_TRAITS + cues, cython.address(network[0, 0])
                    )
                    if traced < trace.shape[0]:
                        trace[traced, 0], trace[traced, 1], trace[traced, 2] = done, first, second
                        for i in range(NODE_TRAITS + cues):
                            trace[traced, 3 + i] = traits[i]
                        traced += 1
                if undersized >= nodes.shape[0] - done - k:
                    if (
                        min(nodes[first, 0], nodes[second, 0]) < min_size
                        and prices[pair] - 1000 < least
                    ):
                        best, least = pair, prices[pair] - 1000
                if prices[pair] < least or best < 0:
                    best, least = pair, prices[pair]
            kept, gone = min(pairs[best, 0], pairs[best, 1]), max(pairs[best, 0], pairs[best, 1])
            merges[done, 0], merges[done, 1], merges[done, 2] = kept, gone, prices[best]
            done += 1
            for i in range(nodes.shape[1]):
                nodes[kept, i] += nodes[gone, i]
            nodes[kept, PERIMETER] -= 2 * borders[best, 0]
            nodes[gone, 0] = 0
            alive = _join_borders(pairs, borders, prices, alive, kept, gone, seen)
    return done, traced


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _join_borders(
    pairs: cython.int[:, ::1],
    borders: cython.float[:, ::1],
    prices: cython.float[::1],
    alive: cython.int,
    kept: cython.int,
    gone: cython.int,
    seen: cython.int[::1],
) -> cython.int:
    """Give ``kept`` the borders of ``gone``, adding up those with one neighbour; count the rest."""
    pair: cython.int = 0
    other: cython.int
    i: cython.int
    seen[:] = -1
    while pair < alive:
        if (pairs[pair, 0] == kept) | (pairs[pair, 0] == gone):
            other = pairs[pair, 1]
        elif (pairs[pair, 1] == kept) | (pairs[pair, 1] == gone):
            other = pairs[pair, 0]
        else:
            pair += 1
            continue
        if other != kept and other != gone and seen[other] < 0:
            pairs[pair, 0], pairs[pair, 1], seen[other] = kept, other, pair
            pair += 1
            continue
        alive -= 1
        for i in range(borders.shape[1]):
            if seen[other] >= 0:
                borders[seen[other], i] += borders[pair, i]
            borders[pair, i] = borders[alive, i]
        pairs[pair, 0], pairs[pair, 1], prices[pair] = (
            pairs[alive, 0],
            pairs[alive, 1],
            prices[alive],
        )
    return alive
