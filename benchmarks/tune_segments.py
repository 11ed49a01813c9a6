"""Tune the constants of regions and superpixels, on BSDS500 train and generated drawings.

    python benchmarks/tune_segments.py superpixels BSDS500   # rewrites partition/superpixels.json
    python benchmarks/tune_segments.py constants BSDS500     # prints the values for Tuning
    python benchmarks/tune_segments.py regions BSDS500       # rewrites partition/regions.json

Fit both networks again after any change to the constants or the cues.
"""

import argparse
import json
from dataclasses import asdict, replace
from functools import partial

import bsds
import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import measure
from sklearn.neural_network import MLPRegressor

from imgcluster.kernels import regions as kernel
from imgcluster.partition import merging
from imgcluster.partition.cues import NETWORK_INPUTS, describe
from imgcluster.partition.levels import Level
from imgcluster.partition.segments import region_graph
from imgcluster.partition.superpixels import TUNED_K, TUNING, USUAL_COMPACTNESS, draft, superpixels
from imgcluster.pipeline.assign.regions import cluster_colors

ROUNDS = 3
ROWS_A_GRAPH = 400


def tune_constants(photos):
    """Nudge one constant at a time toward accuracy, within bounds on recall and raggedness."""
    levels = [Level(pixels, None) for pixels, _ in photos]

    def merit(tuning):
        rows = []
        for level, (_, truths) in zip(levels, photos, strict=True):
            labels = superpixels(level, "lab", TUNED_K, cluster_colors, tuning=tuning)[0]
            accuracy = np.mean([bsds.region_scores(bsds.overlaps(labels, t))[3] for t in truths])
            rows.append([accuracy, *bsds.border_scores(labels, truths)])
        accuracy, recall, density = np.mean(rows, axis=0)
        print(f"ASA {accuracy:.4f} recall {recall:.4f} density {density:.4f}", asdict(tuning))
        return accuracy + 0.03 * recall - max(0, density - 0.138) - max(0, 0.933 - recall) / 4

    best, record = TUNING, merit(TUNING)
    for name in [name for name in asdict(best) if name not in ("seeds", "surplus")]:  # cost time
        for step in (1.4, 1 / 1.4):
            trial = replace(best, **{name: round(getattr(best, name) * step, 3)})
            if (score := merit(trial)) > record:
                best, record = trial, score
                break
    print(best)


def variants(pixels, truths):
    """Yield the photo turned, recoloured and smaller too, so that nothing hangs on one kind."""
    yield pixels, truths
    yield pixels[:, ::-1], [truth[:, ::-1] for truth in truths]
    yield np.asarray(Image.fromarray(pixels).convert("L").convert("RGB")), truths
    yield pixels[::-1, :, ::-1], [truth[::-1] for truth in truths]
    yield pixels.swapaxes(0, 1), [truth.T for truth in truths]
    height, width = (length * 3 // 4 for length in pixels.shape[:2])
    smaller = Image.fromarray(pixels).resize((width, height), Image.Resampling.BOX)
    rows, columns = (np.arange(length) * 4 // 3 for length in (height, width))
    yield np.asarray(smaller), [truth[rows][:, columns] for truth in truths]


def drawing(rng):
    """Return noisy shapes and their labels, for the contrasts and sizes that no photo has."""
    width, height = np.exp(rng.uniform(np.log(48), np.log(420), 2)).astype(int).tolist()
    canvas, count = Image.new("L", (width, height)), int(rng.integers(2, 12))
    draw = ImageDraw.Draw(canvas)
    for label in range(1, count):
        corners = np.sort(rng.integers((width, height), size=(2, 2)), axis=0).ravel().tolist()
        (draw.ellipse if label % 2 else draw.rectangle)(corners, label)
    truth = np.asarray(canvas)
    colors = rng.choice(
        [rng.uniform(0, 255, (count, 3)), rng.uniform(0, 255, (count, 1)) * [1, 1, 1]]
    )
    pixels = ndimage.gaussian_filter(colors[truth], [*[rng.choice([0, 0, 0.7, 1.5])] * 2, 0])
    pixels += rng.normal(0, rng.choice([1, 3, 8, 20]), (height, width, rng.choice([1, 3])))
    return np.clip(pixels, 0, 255).astype(np.uint8), [measure.label(truth + 1, connectivity=1)]


def examples_of(photos, pieces_of):
    """Return each photo's variants, as a graph of pieces and their overlaps with people's."""

    def example(seed, pixels, truths):
        level = Level(np.ascontiguousarray(pixels), None)
        labels, graph = pieces_of(level, seed)
        tables = [bsds.overlaps(level.enlarged(labels), truth) for truth in truths]
        return graph, tables

    rng = np.random.default_rng(0)
    groups = ([*variants(*photo), drawing(rng)] for photo in photos)
    return [[example(seed, *each) for seed, each in enumerate(group)] for group in groups]


def training_rows(graph, tables, network, k, rng):
    """Return inputs met while merging, the information each merge would lose, and its weight."""
    merges, trace = merging.merge_order(graph, network, k, trace_rows=20000)
    odds = np.exp(0.5 * trace[:, 3])  # Large merges are few, and matter most.
    chances = np.minimum(1, ROWS_A_GRAPH * odds / odds.sum())
    is_drawn = rng.random(len(trace)) < chances
    trace, weights = trace[is_drawn], (odds / chances)[is_drawn]
    if not len(trace):
        return trace[:, 3:], weights, weights
    counts, sides, done = np.hstack(tables), [], 0
    for step, first, second in trace[:, :3].astype(int):
        for kept, absorbed in merges[done:step, :2].astype(int):
            counts[kept] += counts[absorbed]
        done = step
        sides.append(counts[[first, second]])
    sides = np.array(sides)
    lost = bsds.information(sides, axis=1).sum(1) / bsds.information(sides.sum(2), axis=1)
    return trace[:, 3:], 1 - lost, weights


def fitted_layers(inputs, losses, weights):
    mean, spread = inputs.mean(0), inputs.std(0)
    model = MLPRegressor(
        hidden_layer_sizes=(kernel.HIDDEN_UNITS,) * 2,
        alpha=0.03,
        batch_size=512,
        max_iter=20,
        random_state=0,
    )
    model.fit((inputs - mean) / spread, losses, sample_weight=weights / weights.mean())
    model.set_params(learning_rate_init=1e-4, warm_start=True, max_iter=5)
    model.fit((inputs - mean) / spread, losses, sample_weight=weights / weights.mean())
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
    for size_power in (0.02, 0.03, 0.04):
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


def fit_network(name, groups, k, finish):
    """Fit on the merges that the network itself leads to, a few times over."""
    rng, examples = np.random.default_rng(0), [each for group in groups for each in group]
    layers = np.zeros(merging.LAYERS_SHAPE, np.float32)
    first = NETWORK_INPUTS.index("color_histogram_distance")  # At first, the cost is this alone.
    layers[[0, 1 + first, len(NETWORK_INPUTS) + 2, -1], 0] = 20, 1, 1, 1
    network, seen = merging.Network(layers, 0.5, 0), []
    for _ in range(ROUNDS):
        seen += [training_rows(*each, network, k, rng) for each in examples]
        network = finish(fitted_layers(*map(np.concatenate, zip(*seen, strict=True))))
    rows = ",\n".join(
        json.dumps([float(f"{value:.5g}") for value in row]) for row in network.layers
    )
    merging.network_file(name).write_text(
        f'{{"size_power": {network.size_power}, "stop_cost": {network.stop_cost:.4f},\n'
        f'"inputs": {json.dumps(NETWORK_INPUTS)},\n"layers": [\n{rows}\n]}}\n'
    )


def tune_regions(photos):
    groups = examples_of(
        photos, lambda level, seed: region_graph(level, "lab", 2, cluster_colors, seed)
    )
    originals = [group[0] for group in groups]
    fit_network("regions", groups, 1, lambda layers: with_best_constants(layers, originals))


def tune_superpixels(photos):
    def pieces_of(level, seed):
        wanted = round(TUNED_K * (1 + TUNING.surplus))
        pieces = draft(level, "lab", wanted, TUNING.seeds * TUNED_K, USUAL_COMPACTNESS, seed=seed)
        return pieces.labels, describe(pieces.planes, pieces.labels, pieces.count, cluster_colors)

    # This power keeps superpixels within a few times each other's size, at no cost in accuracy.
    finish = partial(merging.Network, size_power=0.04, stop_cost=0)
    fit_network("superpixels", examples_of(photos, pieces_of), TUNED_K, finish)


TUNERS = {"superpixels": tune_superpixels, "constants": tune_constants, "regions": tune_regions}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=TUNERS)
    parser.add_argument("folder", help="holds images/train and groundTruth/train")
    arguments = parser.parse_args()
    TUNERS[arguments.what](list(bsds.photos(arguments.folder, "train")))


if __name__ == "__main__":
    main()
