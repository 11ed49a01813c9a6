"""The clustering methods on the same photos, and the estimators beside independent ones."""

import argparse
from functools import partial

import kmedoids
import numpy as np
from measure import geomean, photo_paths, rgb, seconds, table
from sklearn import cluster, datasets, metrics

import imgcluster
from imgcluster import estimators
from imgcluster.methods import METHODS


def methods(photos):
    plain = geomean(imgcluster.quantize(pixels, 8).mse for pixels in photos)
    for method in METHODS:
        k = None if METHODS[method].finds_k else 8
        work = (partial(imgcluster.quantize, pixels, k, method=method) for pixels in photos)
        times, results = zip(*(seconds(each, budget=0.2) for each in work), strict=True)
        counts = [len(result.palette) for result in results]
        error = geomean(result.mse for result in results) / plain
        yield method, k or f"{min(counts)} to {max(counts)}", error, 1000 * geomean(times)


def million_points():
    for features in (2, 4, 8, 64):
        sets = {
            "blobs": datasets.make_blobs(10**6, features, centers=50, random_state=0)[0],
            "one Gaussian": np.random.default_rng(0).normal(size=(10**6, features)),
        }
        for name, points in sets.items():
            ours, fitted = seconds(partial(estimators.KMeans(32).fit, points))
            theirs, reference = seconds(partial(cluster.KMeans(32, random_state=0).fit, points))
            yield features, name, ours, theirs / ours, f"{fitted.inertia_ / reference.inertia_:.4f}"


def medoids():
    for count in (500, 2500, 8000):
        points = datasets.make_blobs(count, 4, centers=12, cluster_std=3, random_state=0)[0]
        reference = kmedoids.fasterpam(metrics.pairwise_distances(points), 8, random_state=0)
        yield count, f"{estimators.KMedoids(8).fit(points).inertia_ / reference.loss:.4f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    photos = [rgb(path) for path in photo_paths(parser.parse_args().folders)[::3]]
    table(
        f"Methods on {len(photos)} photos", ["method", "k", "MSE / kmeans", "ms"], methods(photos)
    )
    header = ["features", "data", "s", "x scikit-learn", "SSE ratio"]
    table("KMeans(32) on a million points", header, million_points())
    table("KMedoids(8)", ["points", "loss / FasterPAM"], medoids())


if __name__ == "__main__":
    main()
