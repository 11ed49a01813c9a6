"""Regions and superpixels beside their peers on BSDS500 val, and on large photos."""

import argparse
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import bsds
import numpy as np
from measure import command, photo_paths, rgb, seconds, table
from PIL import Image
from skimage.segmentation import felzenszwalb, slic

import imgcluster


def ours(k, **options):
    return lambda pixels: imgcluster.segment(pixels, k, **options).labels


def scored(segmenters, photos):
    for name, segmenter in segmenters.items():
        times, regions, borders = [], [], []
        for pixels, truths in photos:
            elapsed, labels = seconds(partial(segmenter, pixels), repeats=2, budget=0.1)
            labels = np.unique(labels, return_inverse=True)[1].reshape(labels.shape)
            times.append(1000 * elapsed)
            regions.append([bsds.region_scores(bsds.overlaps(labels, truth)) for truth in truths])
            borders.append(bsds.border_scores(labels, truths))
        yield name, *bsds.pooled(regions), *np.mean(borders, axis=0), np.mean(times)


def large(path, folder):
    """Compare a photo's regions with those of a small copy, and time it against quantizing."""
    pixels = rgb(path)
    factor = (pixels[..., 0].size / 150_000) ** 0.5
    size = [round(length / factor) for length in pixels.shape[1::-1]]
    small = imgcluster.segment(Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS))
    elapsed, result = seconds(partial(imgcluster.segment, pixels))
    labels = np.asarray(Image.fromarray(result.labels).resize(size, Image.Resampling.NEAREST))
    covering, rand = bsds.region_scores(bsds.overlaps(labels, small.labels))[:2]
    in_process = elapsed / seconds(partial(imgcluster.quantize, pixels, 256))[0]
    output = ["--force", "-o", Path(folder, "out.png")]
    elapsed, peak = command("imgcluster", "segment", path, *output)
    plain, _ = command("imgcluster", "quantize", path, "-k", 256, *output)
    return pixels[..., 0].size / 1e6, covering, rand, in_process, elapsed / plain, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds", help="holds images/val and groundTruth/val")
    parser.add_argument("large", nargs="*", help="folders of large photos")
    arguments = parser.parse_args()
    photos = list(bsds.photos(arguments.bsds, "val"))
    regions = {
        "imgcluster, automatic": ours(None),
        "imgcluster, k=8": ours(8),
        "felzenszwalb": partial(felzenszwalb, scale=500, sigma=0.8, min_size=1000),
    }
    rows = [(*row[:4], row[-1]) for row in scored(regions, photos)]
    table("Regions", ["", "covering", "PRI", "VI", "ms"], rows)
    superpixels = {
        "imgcluster": ours(400, mode="superpixels"),
        "slic": partial(slic, n_segments=400),
    }
    with suppress(ImportError):
        from fast_slic import Slic

        superpixels["fast-slic"] = lambda pixels: Slic(num_components=400).iterate(pixels.copy())
    rows = [(row[0], f"{row[4]:.4f}", *row[5:]) for row in scored(superpixels, photos)]
    table("400 superpixels", ["", "ASA", "boundary recall", "density", "ms"], rows)
    with tempfile.TemporaryDirectory() as folder:
        header = [
            "MP",
            "covering of small copy",
            "PRI",
            "time / quantize",
            "as a command",
            "peak MiB",
        ]
        table(
            "Large photos", header, (large(path, folder) for path in photo_paths(arguments.large))
        )


if __name__ == "__main__":
    main()
