"""Fit the network that merges regions with deep features, on BSDS500 train.

    python benchmarks/tune_deep_regions.py BSDS500   # rewrites partition/deep_regions.json

Fit it again after any change to the cues, the deep features or partition/regions.json.
"""

import argparse
import json
import warnings

import bsds
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from imgcluster.features.deep import whole_picture_tokens
from imgcluster.partition import deep_merging, merging
from imgcluster.partition.levels import Level
from imgcluster.partition.segments import region_graph
from imgcluster.pipeline.assign.regions import cluster_colors

ROUNDS = 2
ROWS_A_GRAPH = 500
UNITS = 48, 24


def variants(pixels, truths):
    """Return the graph of a photo and of two mirror images, with their overlaps with people's."""
    source, found = whole_picture_tokens(pixels, None), []
    for seed, signs in enumerate([(1, 1), (1, -1), (-1, 1)]):
        flip = np.s_[:: signs[0], :: signs[1]]
        level = Level(np.ascontiguousarray(pixels[flip]), None)
        pieces, graph = region_graph(level, "lab", 2, cluster_colors, seed)
        tokens = deep_merging.piece_tokens(
            graph, level.size, lambda places, signs=signs: source((places - 0.5) * signs + 0.5)
        )
        owners = deep_merging.first_regions(graph, 1)
        deep = deep_merging.contracted(deep_merging.deep_graph(graph, tokens), owners)
        found.append((deep, [bsds.overlaps(owners[pieces], truth[flip]) for truth in truths]))
    return found


def summed(tables, owners):
    members = owners == np.arange(owners.max() + 1)[:, None]
    return [members @ table for table in tables]


def lessons(deep, tables, network, rng):
    """Return inputs met while merging, the information each merge would lose, and its weight."""
    counts, inputs, sides = np.hstack(tables), [], []
    for state, rows, _, owners in deep_merging.rounds(deep, network, 1):
        inputs.append(rows)
        sides.append(counts[state.graph.pairs])
        (counts,) = summed([counts], owners)
    inputs, sides = np.concatenate(inputs), np.concatenate(sides)
    odds = np.exp(0.6 * inputs[:, 0])  # Large merges are few, and matter most.
    chances = np.minimum(1, ROWS_A_GRAPH * odds / odds.sum())
    is_drawn = rng.random(len(inputs)) < chances
    sides = sides[is_drawn]
    lost = bsds.information(sides, axis=1).sum(1) / bsds.information(sides.sum(2), axis=1)
    return inputs[is_drawn], 1 - lost, (odds / chances)[is_drawn]


def fitted_layers(inputs, losses, weights, alpha=0.3, epochs=5):
    mean, spread = inputs.mean(0), inputs.std(0)
    model = MLPRegressor(hidden_layer_sizes=UNITS, alpha=alpha, batch_size=512, random_state=0)
    points = ((inputs - mean) / spread).astype(np.float32), losses.astype(np.float32)
    for rate, count in ((2e-3, epochs), (2e-4, 2)):
        model.set_params(learning_rate_init=rate, max_iter=count, warm_start=True)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(*points, sample_weight=weights / weights.mean())
    layers = [np.vstack(pair) for pair in zip(model.coefs_, model.intercepts_, strict=True)]
    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return tuple(layer.astype(np.float32) for layer in layers)


def scores_by_stop(examples, network, stops):
    """Return the covering, Rand index and variation of information at each stopping cost."""
    found = []
    for deep, tables in examples:
        costs, states = [], [tables]
        for _, _, cost, owners in deep_merging.rounds(deep, network, 2):
            costs.append(cost)
            states.append(summed(states[-1], owners))
        ends = np.searchsorted(np.maximum.accumulate(costs), stops)
        scores = {end: [bsds.region_scores(table)[:3] for table in states[end]] for end in {*ends}}
        found.append([scores[end] for end in ends])
    return np.array([bsds.pooled(photos) for photos in zip(*found, strict=True)])


def with_best_constants(layers, examples):
    trials, stops = [], np.arange(0, 0.6, 0.01)
    for size_power in (0.03, 0.05, 0.07):
        found = scores_by_stop(examples, deep_merging.DeepNetwork(layers, size_power, 0), stops)
        # Averaged over nearby stops, so that the choice does not follow one photo's luck.
        merits = np.convolve(found @ [1, 1 / 2, -1 / 8], np.ones(5) / 5, "same")
        best = merits.argmax()
        trials.append((merits[best], size_power, stops[best], found[best].round(4)))
    _, size_power, stop, found = max(trials, key=lambda trial: trial[0])
    print(f"size_power {size_power} stop {stop:.2f}: {found}", flush=True)
    return deep_merging.DeepNetwork(layers, size_power, float(stop))


def fit_network(groups):
    """Fit on the merges that the network itself leads to, a few times over."""
    rng, examples = np.random.default_rng(0), [each for group in groups for each in group]
    # To begin with, the cost is the distance between the tokens of the first layer.
    layer = np.zeros((deep_merging.network_inputs(examples[0][0]).shape[1] + 1, 1), np.float32)
    layer[len(merging.NETWORK_INPUTS)] = 1
    network, seen = deep_merging.DeepNetwork((layer,), 0.2, 0), []
    for _ in range(ROUNDS):
        seen += [lessons(*each, network, rng) for each in examples]
        layers = fitted_layers(*map(np.concatenate, zip(*seen, strict=True)))
        network = deep_merging.DeepNetwork(layers, 0.04, 0)
    return with_best_constants(layers, [group[0] for group in groups])


def save(network):
    def rows(layer):
        return ",\n".join(json.dumps([float(f"{value:.4g}") for value in row]) for row in layer)

    layers = "\n], [\n".join(map(rows, network.layers))
    merging.network_file("deep_regions").write_text(
        f'{{"size_power": {network.size_power}, "stop_cost": {network.stop_cost:.2f}, '
        f'"layers": [[\n{layers}\n]]}}\n'
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="holds images/train and groundTruth/train")
    photos = bsds.photos(parser.parse_args().folder, "train")
    save(fit_network([variants(*photo) for photo in photos]))


if __name__ == "__main__":
    main()
