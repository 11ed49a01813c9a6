"""The error of `quantize` over that of scikit-learn's K-Means, fitted on every pixel of a photo."""

import argparse

import numpy as np
from measure import geomean, photo_paths, rgb, table
from sklearn.cluster import KMeans

import imgcluster

KS = (8, 64, 256)


def ratios(pixels):
    """Distinct colours weighted by their counts are the same problem, in a fraction of the time."""
    flat = pixels.reshape(-1, 3)
    colors, counts = np.unique(flat, axis=0, return_counts=True)
    tol = 1e-4 * flat.var(0).mean() / colors.var(0).mean()  # The default ignores the weights.
    for k in KS:
        theirs = KMeans(k, random_state=0, tol=tol).fit(np.float32(colors), sample_weight=counts)
        yield imgcluster.quantize(pixels, k).mse / (theirs.inertia_ / len(flat))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    rows = []
    for folder in parser.parse_args().folders:
        found = [list(ratios(rgb(path))) for path in photo_paths([folder])]
        rows.append([folder, *map(geomean, zip(*found, strict=True))])
    table("MSE over scikit-learn's", ["folder", *(f"k={k}" for k in KS)], rows)


if __name__ == "__main__":
    main()
