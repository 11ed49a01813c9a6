"""Greedy merging of neighbouring regions, whose costs come from a small fitted network.

A node is a row of sums over its pixels, so merging adds rows: area, x, y, three colours, their
squares, gradient, perimeter, then a colour and a texture histogram. A border is likewise its
length, then the sum of each cue along it.
"""

import cython
from cython.cimports.libc.math import sqrtf

Bits = cython.union(real=cython.float, whole=cython.int)
# A tournament over the borders' costs: ``winners[1]`` is the cheapest.
Tournament = cython.struct(costs=cython.p_float, winners=cython.p_int, leaves=cython.int)
# Each node's list of border ends; end ``e`` belongs to border ``e // 2``, and faces ``e ^ 1``.
Lists = cython.struct(nodes=cython.p_int, first=cython.p_int, following=cython.p_int)

CLOSED = cython.declare(cython.const[cython.float], 3e38)
BINS = cython.declare(cython.const[cython.int], 32)
GRADIENT = cython.declare(cython.const[cython.int], 9)
PERIMETER = cython.declare(cython.const[cython.int], 10)
HISTOGRAMS = cython.declare(cython.const[cython.int], 11)
NODE_INPUTS = cython.declare(cython.const[cython.int], 16)
HISTOGRAM_BINS, HIDDEN_UNITS = BINS, 32
# The network's first inputs, in the order of `_describe`. The means of the border's cues follow.
NODE_INPUT_NAMES = (
    "joint_size",
    "large_size",
    "border_length",
    "small_border_share",
    "lightness_gap",
    "chroma_gap",
    "horizontal_gap_over_vertical",
    "lightness",
    "color_histogram_distance",
    "texture_histogram_distance",
    "small_gradient",
    "large_gradient",
    "small_lightness_variance",
    "large_lightness_variance",
    "small_chroma_variance",
    "large_chroma_variance",
)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _describe(
    small: cython.p_float,
    large: cython.p_float,
    border: cython.p_float,
    cues: cython.int,
    area: cython.float,
    inputs: cython.p_float,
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
    inputs[0] = small[0] * large[0] / (small[0] + large[0]) / area
    inputs[1] = large[0] / area
    inputs[2] = border[0] / sqrtf(small[0])
    inputs[3] = border[0] / max(small[PERIMETER], border[0])
    inputs[4] = gaps[3] + 1
    inputs[5] = gaps[4] + gaps[5] + 1
    inputs[6] = (gaps[1] + small[0] / 4) / (gaps[2] + small[0] / 4)
    inputs[7] = (small[3] / small[0] + large[3] / large[0]) / 2 + 40
    for side in range(2):
        total = 0
        for i in range(BINS):
            total += overlaps[side * BINS + i]
        inputs[8 + side] = 1.005 - total / sqrtf(small[0] * large[0])
        node = large if side else small
        inputs[10 + side] = node[GRADIENT] / node[0] + 0.2
        for i in range(3):
            mean = node[3 + i] / node[0]
            gaps[i] = max(node[6 + i] / node[0] - mean * mean, 0)
        inputs[12 + side] = gaps[0] + 1
        inputs[14 + side] = gaps[1] + gaps[2] + 1
    for i in range(cues):
        inputs[NODE_INPUTS + i] = border[1 + i] / border[0] + 0.05
    # A float's bits, read as an integer, approximate its logarithm. The network was fitted on this
    # approximation, so the true logarithm must not replace it.
    number = cython.declare(Bits)
    per_bit: cython.float = 0.6931472 / 8388608
    one: cython.int = 127 << 23
    for i in range(32):
        number.real = inputs[i]
        inputs[i] = cython.cast(cython.float, max(number.whole, 0) - one) * per_bit


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _predicted_cost(
    values: cython.p_float, count: cython.int, network: cython.p_const_float, units: cython.int
) -> cython.float:
    """Run the network: two ReLU layers and a weighted sum.

    Its rows are biases, weights, biases, weights and output weights. ``count`` must be even.
    ``units`` is an argument because, given a constant, GCC vectorises the wrong loop.
    """
    totals = cython.declare(cython.float[64])
    layer: cython.int
    i: cython.int
    unit: cython.int
    first: cython.float
    second: cython.float
    out: cython.p_float = totals
    for layer in range(2):
        out = totals + layer * units
        for unit in range(units):
            out[unit] = network[unit]
        network += units
        for i in range(count // 2):
            first, second = values[2 * i], values[2 * i + 1]
            for unit in range(units):
                out[unit] += first * network[unit] + second * network[units + unit]
            network += 2 * units
        for unit in range(units):
            out[unit] = max(out[unit], 0)
        values, count = out, units
    first = 0
    for unit in range(units):
        first += out[unit] * network[unit]
    return first


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_cost(tournament: Tournament, pair: cython.int, cost: cython.float) -> cython.void:
    place: cython.int = tournament.leaves + pair
    rival: cython.int
    tournament.costs[pair] = cost
    while place > 1:
        rival = tournament.winners[place ^ 1]
        pair += (rival - pair) & -cython.cast(cython.int, tournament.costs[rival] < cost)
        cost = min(tournament.costs[rival], cost)
        place >>= 1
        tournament.winners[place] = pair


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _join(
    lists: Lists,
    tournament: Tournament,
    borders: cython.float[:, ::1],
    kept: cython.int,
    absorbed: cython.int,
    seen: cython.p_int,
) -> cython.void:
    """Give ``kept`` the open borders of both, adding up any two with the same neighbour."""
    heads = cython.declare(cython.int[2], [lists.first[kept], lists.first[absorbed]])
    side: cython.int
    end: cython.int
    upcoming: cython.int
    other: cython.int
    i: cython.int
    lists.first[kept] = -1
    for side in range(2):
        upcoming = heads[side]
        while upcoming >= 0:
            end, upcoming = upcoming, lists.following[upcoming]
            other = lists.nodes[end ^ 1]
            if tournament.costs[end >> 1] == CLOSED:
                continue
            if seen[other] >= 0:
                for i in range(borders.shape[1]):
                    borders[seen[other], i] += borders[end >> 1, i]
                _set_cost(tournament, end >> 1, CLOSED)
            else:
                seen[other], lists.nodes[end] = end >> 1, kept
                lists.following[end], lists.first[kept] = lists.first[kept], end


def agglomerate(
    nodes: cython.float[:, ::1],
    pairs: cython.int[:, ::1],
    borders: cython.float[:, ::1],
    network: cython.const[cython.float][:, ::1],
    size_power: cython.float,
    area: cython.float,
    k: cython.int,
    min_size: cython.float,
    costs: cython.float[::1],
    scratch: cython.int[:, ::1],
    merges: cython.float[:, ::1],
    trace: cython.float[:, ::1],
) -> tuple:
    """Merge down to ``k`` nodes, writing (kept, absorbed, cost) rows of ``merges``.

    Sizes count as shares of ``area``. Once only enough merges are left for the nodes under
    ``min_size``, those go first. Each evaluation of the network adds (merges so far, node, node,
    inputs) to ``trace`` while it has room, as training data. Returns the rows used of both.
    ``costs`` is a power of two long, with room for all nodes and pairs; ``scratch`` is five rows
    of twice that.
    """
    inputs = cython.declare(cython.float[32])
    tournament: Tournament = Tournament(
        cython.address(costs[0]), cython.address(scratch[0, 0]), costs.shape[0]
    )
    lists: Lists = Lists(
        cython.address(pairs[0, 0]), cython.address(scratch[1, 0]), cython.address(scratch[2, 0])
    )
    seen: cython.p_int = cython.address(scratch[3, 0])
    stale: cython.p_int = cython.address(scratch[4, 0])
    cues: cython.int = borders.shape[1] - 1
    stale_count: cython.int = pairs.shape[0]
    done: cython.int = 0
    traced: cython.int = 0
    undersized: cython.int = 0
    small_go_first: cython.bint = False
    small: cython.int
    large: cython.int
    pair: cython.int
    end: cython.int
    i: cython.int
    cost: cython.float
    with cython.nogil:
        scratch[:, :] = -1
        for i in range(32):
            inputs[i] = 0
        for i in range(nodes.shape[0]):
            undersized += nodes[i, 0] < min_size
        for pair in range(tournament.leaves):
            costs[pair], tournament.winners[tournament.leaves + pair], stale[pair] = (
                CLOSED,
                pair,
                pair,
            )
        for i in range(tournament.leaves - 1, 0, -1):
            tournament.winners[i] = tournament.winners[2 * i]
        for end in range(2 * pairs.shape[0]):
            lists.following[end], lists.first[lists.nodes[end]] = lists.first[lists.nodes[end]], end
        while nodes.shape[0] - done > k:
            if not small_go_first and undersized >= nodes.shape[0] - done - k:
                small_go_first, stale_count = True, 0
                for pair in range(pairs.shape[0]):
                    stale[stale_count] = pair
                    stale_count += not done or costs[pair] != CLOSED
            for end in range(stale_count):
                pair = stale[end]
                small, large = pairs[pair, 0], pairs[pair, 1]
                if nodes[small, 0] > nodes[large, 0]:
                    small, large = large, small
                _describe(
                    cython.address(nodes[small, 0]),
                    cython.address(nodes[large, 0]),
                    cython.address(borders[pair, 0]),
                    cues,
                    area,
                    inputs,
                )
                cost = _predicted_cost(
                    inputs, NODE_INPUTS + cues, cython.address(network[0, 0]), network.shape[1]
                )
                cost += size_power * inputs[0] - 100 * (
                    small_go_first and nodes[small, 0] < min_size
                )
                _set_cost(tournament, pair, cost)
                if traced < trace.shape[0]:
                    trace[traced, 0], trace[traced, 1], trace[traced, 2] = done, small, large
                    for i in range(NODE_INPUTS + cues):
                        trace[traced, 3 + i] = inputs[i]
                    traced += 1
            pair = tournament.winners[1]
            if not costs[pair] < CLOSED:
                break
            large, small = pairs[pair, 0], pairs[pair, 1]
            merges[done, 0], merges[done, 1], merges[done, 2] = large, small, costs[pair]
            done += 1
            undersized -= (nodes[large, 0] < min_size) + (nodes[small, 0] < min_size)
            for i in range(nodes.shape[1]):
                nodes[large, i] += nodes[small, i]
            undersized += nodes[large, 0] < min_size
            nodes[large, PERIMETER] -= 2 * borders[pair, 0]
            _set_cost(tournament, pair, CLOSED)
            _join(lists, tournament, borders, large, small, seen)
            end, stale_count = lists.first[large], 0
            while end >= 0:
                stale[stale_count], seen[lists.nodes[end ^ 1]] = end >> 1, -1
                end, stale_count = lists.following[end], stale_count + 1
    return done, traced
