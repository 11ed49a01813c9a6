"""Quantizing beside its peers: error, speed, bytes and memory, on folders of photos."""

import argparse
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import faiss
import imagequant
import numpy as np
from measure import command, geomean, mse, photo_paths, rgb, seconds, table
from PIL import Image
from sklearn.cluster import KMeans

import imgcluster

KS = (8, 64, 256)
SIZES = {"0.4 MP": 1e6, "2.5 MP": 8e6, "24 MP": np.inf}  # and the pixels that each stays under
REFERENCE_PIXELS = 3_000_000


# Each peer takes pixels and k, and returns the timed work and a function from its result to pixels.
def ours(pixels, k):
    return partial(imgcluster.quantize, pixels, k), lambda result: result.to_array()


def libimagequant(pixels, k, dither=0.0):
    data, size = Image.fromarray(pixels).convert("RGBA").tobytes(), pixels.shape[1::-1]
    work = partial(
        imagequant.quantize_raw_rgba_bytes, data, *size, dithering_level=dither, max_colors=k
    )
    return work, lambda out: np.uint8(out[1]).reshape(-1, 4)[np.frombuffer(out[0], np.uint8), :3]


def pillow(method, pixels, k):
    work = partial(Image.fromarray(pixels).quantize, k, method, dither=Image.Dither.NONE)
    return work, lambda image: np.asarray(image.convert("RGB"))


def with_faiss(pixels, k):
    def work():
        points = pixels.reshape(-1, 3).astype(np.float32)
        model = faiss.Kmeans(3, k)
        model.train(points)
        return model.centroids, model.assign(points)[1]

    return work, lambda out: out[0][out[1]]


def opencv(pixels, k):
    def work():
        points, stop = pixels.reshape(-1, 3).astype(np.float32), (cv2.TERM_CRITERIA_MAX_ITER, 20, 0)
        return cv2.kmeans(points, k, None, stop, 1, cv2.KMEANS_PP_CENTERS)

    return work, lambda out: out[2][out[1]]


def scikit_learn(pixels, k, most=None):
    def work():
        points = pixels.reshape(-1, 3).astype(np.float32)
        if most and len(points) > most:
            model = KMeans(k, random_state=0).fit(np.random.default_rng(0).choice(points, most))
            return model.cluster_centers_, model.predict(points)
        model = KMeans(k, random_state=0).fit(points)
        return model.cluster_centers_, model.labels_

    return work, lambda out: out[0][out[1]]


SMALL_ONLY = {
    "faiss": with_faiss,
    "OpenCV": opencv,
    "Pillow median cut": partial(pillow, Image.Quantize.MEDIANCUT),
    "Pillow max coverage": partial(pillow, Image.Quantize.MAXCOVERAGE),
    "Pillow octree": partial(pillow, Image.Quantize.FASTOCTREE),
}


def measure_photo(path, peers, folder, found):
    pixels = rgb(path)
    size = next(name for name, most in SIZES.items() if pixels[..., 0].size < most)
    for k in KS:
        for name, peer in peers.items():
            if name not in SMALL_ONLY or size == "0.4 MP":
                work, to_pixels = peer(pixels, k)
                elapsed, result = seconds(work, budget=0.25)
                found["ms", name, size, k].append(1000 * elapsed)
                found["mse", name, size, k].append(mse(pixels, to_pixels(result)))
    source, output = Path(folder, "in.png"), Path(folder, "out.png")
    Image.fromarray(pixels).save(source)
    for k in (8, 256):
        for name, flags in {"imgcluster": ["quantize", "-k"], "pngquant": ["--nofs"]}.items():
            elapsed, peak = command(name, *flags, k, "--force", "-o", output, source)
            found["command", name, size, k].append(1000 * elapsed)
            found["bytes", name, size, k].append(output.stat().st_size)
            found["peak", name, size, k].append(peak)


def report(found, peers):
    def values(measure, name, size=None, k=None):
        keys = [key for key in found if key[:2] == (measure, name)]
        return [
            v for key in keys if size in (None, key[2]) and k in (None, key[3]) for v in found[key]
        ]

    def ratio(measure, top, bottom, **which):
        return geomean(values(measure, top, **which)) / geomean(values(measure, bottom, **which))

    sizes = [size for size in SIZES if values("ms", "imgcluster", size)]
    if "scikit-learn" in peers:
        rows = [[k, ratio("mse", "imgcluster", "scikit-learn", k=k)] for k in KS]
        table("MSE over scikit-learn's", ["k", "ratio"], rows)
    rows = [
        [
            size,
            geomean(values("ms", "imgcluster", size)),
            ratio("ms", "imagequant", "imgcluster", size=size),
            geomean(values("command", "imgcluster", size)),
            ratio("command", "pngquant", "imgcluster", size=size),
            ratio("bytes", "imgcluster", "pngquant", size=size),
            *(max(values("peak", name, size)) for name in ("imgcluster", "pngquant")),
        ]
        for size in sizes
    ]
    header = ["size", "in process, ms", "x imagequant", "command, ms", "x pngquant"]
    table("Speed", [*header, "bytes / pngquant", "peak MiB", "pngquant's"], rows)
    rows = [[k or "both", ratio("bytes", "imgcluster", "pngquant", k=k)] for k in (8, 256, None)]
    table("PNG bytes over pngquant's", ["k", "ratio"], rows)
    rows = [
        [
            name,
            *(geomean(values(measure, name, "0.4 MP", k)) for k in KS for measure in ("mse", "ms")),
        ]
        for name in peers
        if values("ms", name, "0.4 MP")
    ]
    table("In process at 0.4 MP", ["", *(f"k={k} {m}" for k in KS for m in ("MSE", "ms"))], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--quick", action="store_true", help="only libimagequant and pngquant")
    parser.add_argument(
        "--all-pixels",
        action="store_true",
        help=f"fit scikit-learn on more than {REFERENCE_PIXELS:,} pixels too; this takes hours",
    )
    arguments = parser.parse_args()
    peers = {"imgcluster": ours, "imagequant": libimagequant}
    if not arguments.quick:
        most = None if arguments.all_pixels else REFERENCE_PIXELS
        peers |= {"scikit-learn": partial(scikit_learn, most=most), **SMALL_ONLY}
    found = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for path in photo_paths(arguments.folders):
            measure_photo(path, peers, folder, found)
    report(found, peers)


if __name__ == "__main__":
    main()
