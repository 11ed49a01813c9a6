"""Tune the constants of regions and superpixels, on the train split of BSDS500 alone.

    python benchmarks/tune_segments.py superpixels BSDS500    # prints the values for Tuning
    python benchmarks/tune_segments.py regions BSDS500        # rewrites partition/network.json

Fit the regions again after any change to the superpixels or the cues.
"""

import argparse
import json
from dataclasses import asdict, replace

import bsds
import numpy as np
from PIL import Image
from sklearn.neural_network import MLPRegressor

from imgcluster.api.regions import cluster_colors
from imgcluster.kernels import regions as kernel
from imgcluster.partition import merging
from imgcluster.partition.cues import describe
from imgcluster.partition.levels import Level
from imgcluster.partition.superpixels import TUNING, superpixels

ROUNDS = 3
ROWS_A_GRAPH = 500


def tune_superpixels(photos):
    """Nudge one constant at a time toward accuracy, within bounds on recall and raggedness."""
    levels = [Level(pixels, None) for pixels, _ in photos]

    def merit(tuning):
        rows = []
        for level, (_, truths) in zip(levels, photos, strict=True):
            labels = superpixels(level, level.planes("lab"), "lab", 400, tuning=tuning)[0]
            accuracy = np.mean([bsds.region_scores(bsds.overlaps(labels, t))[3] for t in truths])
            rows.append([accuracy, *bsds.border_scores(labels, truths)])
        accuracy, recall, density = np.mean(rows, axis=0)
        print(f"ASA {accuracy:.4f} recall {recall:.4f} density {density:.4f}", asdict(tuning))
        return accuracy + 0.03 * recall - max(0, density - 0.136) - max(0, 0.93 - recall) / 4

    best, record = TUNING, merit(TUNING)
    for factor in (1.6, 1.25):
        for name in asdict(best):
            for step in (factor, 1 / factor):
                trial = replace(best, **{name: round(getattr(best, name) * step, 3)})
                if (score := merit(trial)) > record:
                    best, record = trial, score
                    break
    print(best)


def variants(pixels, truths):
    """Yield the photo mirrored, grey and smaller too, so that nothing hangs on one kind."""
    yield pixels, truths
    yield pixels[:, ::-1], [truth[:, ::-1] for truth in truths]
    yield np.asarray(Image.fromarray(pixels).convert("L").convert("RGB")), truths
    height, width = (length * 3 // 4 for length in pixels.shape[:2])
    smaller = Image.fromarray(pixels).resize((width, height), Image.Resampling.BOX)
    rows, columns = (np.arange(length) * 4 // 3 for length in (height, width))
    yield np.asarray(smaller), [truth[rows][:, columns] for truth in truths]


def example(pixels, truths, seed):
    level = Level(np.ascontiguousarray(pixels), None)
    planes = level.planes("lab")
    labels, count = superpixels(
        level, planes, "lab", merging.SUPERPIXELS, merging.COMPACTNESS, seed=seed
    )
    graph = describe(planes, labels, count, cluster_colors)
    return graph, [bsds.overlaps(labels, truth) for truth in truths]


def lessons(graph, tables, network, rng):
    """Return traits met while merging, the information each merge would lose, and its weight."""
    merges, trace = merging.merge_order(graph, network, trace_rows=20000)
    odds = np.exp(0.5 * trace[:, 3])  # Large merges are few, and matter most.
    chances = np.minimum(1, ROWS_A_GRAPH * odds / odds.sum())
    is_drawn = rng.random(len(trace)) < chances
    trace, weights = trace[is_drawn], (odds / chances)[is_drawn]
    counts, sides, done = np.hstack(tables), [], 0
    for step, first, second in trace[:, :3].astype(int):
        for kept, gone in merges[done:step, :2].astype(int):
            counts[kept] += counts[gone]
        done = step
        sides.append(counts[[first, second]])
    sides = np.array(sides)
    lost = bsds.information(sides, axis=1).sum(1) / bsds.information(sides.sum(2), axis=1)
    return trace[:, 3:], 1 - lost, weights


def fitted_layers(traits, losses, weights):
    mean, spread = traits.mean(0), traits.std(0)
    model = MLPRegressor(
        hidden_layer_sizes=(kernel.HIDDEN_UNITS,) * 2,
        alpha=0.03,
        batch_size=512,
        max_iter=25,
        random_state=0,
    )
    model.fit((traits - mean) / spread, losses, sample_weight=weights / weights.mean())
    model.set_params(learning_rate_init=1e-4, warm_start=True, max_iter=5)
    model.fit((traits - mean) / spread, losses, sample_weight=weights / weights.mean())
    (first, second, last), biases = model.coefs_, model.intercepts_
    first = first / spread[:, None]
    rows = [biases[0] - mean @ first, first, biases[1], second, last.T]
    return np.vstack(rows).astype(np.float32)


def scores(examples, orders, end):
    rows = []
    for (graph, tables), merges in zip(examples, orders, strict=True):
        count = len(graph.nodes)
        owners = merging.owners_after(merges[: end(merges, count)], count)
        members = owners == np.arange(owners.max() + 1)[:, None]
        rows.append([bsds.region_scores(members @ table)[:3] for table in tables])
    return bsds.pooled(rows)


def with_best_constants(layers, examples):
    trials = []
    for size_power in (0.04, 0.06, 0.08, 0.1, 0.13):
        network = merging.Network(layers, size_power, 0)
        orders = [merging.merge_order(graph, network)[0] for graph, _ in examples]
        eight = scores(examples, orders, lambda _, count: count - 8)
        middle = np.median([merges[-8, 2] for merges in orders])
        for stop in middle + np.linspace(-0.1, 0.1, 11):
            found = scores(
                examples, orders, lambda *run, stop=stop: merging.automatic_end(*run, stop)
            )
            merit = found[0] + found[1] / 2 - found[2] / 8 + eight[0]
            trials.append((merit, size_power, stop, found.round(4), eight.round(4)))
    _, size_power, stop, *found = max(trials, key=lambda trial: trial[0])
    print(
        f"size_power {size_power} stop {stop:.3f}: automatic {found[0]}, k=8 {found[1]}", flush=True
    )
    return merging.Network(layers, size_power, float(stop))


def tune_regions(photos):
    """Fit on the merges that the network itself leads to, a few times over."""
    rng = np.random.default_rng(0)
    groups = [
        [example(*variant, seed) for seed, variant in enumerate(variants(*photo))]
        for photo in photos
    ]
    examples = [each for group in groups for each in group]
    traits = kernel.TRAITS_BESIDE_CUES + examples[0][0].borders.shape[1] - 1
    # To begin with, the price is the colour histograms' difference (trait 8) alone.
    layers = np.zeros((traits + kernel.HIDDEN_UNITS + 3, kernel.HIDDEN_UNITS), np.float32)
    layers[[0, 1 + 8, traits + 2, -1], 0] = 20, 1, 1, 1
    network, seen = merging.Network(layers, 0.5, 0), []
    for _ in range(ROUNDS):
        seen += [lessons(*each, network, rng) for each in examples]
        layers = fitted_layers(*map(np.concatenate, zip(*seen, strict=True)))
        network = with_best_constants(layers, [group[0] for group in groups])
    rows = ",\n".join(
        json.dumps([float(f"{value:.5g}") for value in row]) for row in network.layers
    )
    merging.NETWORK_FILE.write_text(
        f'{{"size_power": {network.size_power}, "stop_price": {network.stop_price:.4f}, '
        f'"layers": [\n{rows}\n]}}\n'
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["superpixels", "regions"])
    parser.add_argument("folder", help="holds images/train and groundTruth/train")
    arguments = parser.parse_args()
    photos = list(bsds.photos(arguments.folder, "train"))
    if arguments.what == "regions":
        tune_regions(photos)
    else:
        tune_superpixels(photos)


if __name__ == "__main__":
    main()
