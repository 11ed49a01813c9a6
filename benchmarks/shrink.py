"""`shrink` beside pngquant plus oxipng, and GIFs beside gifsicle.

default FOLDER...   bytes and SSIMULACRA2 with no options, for each folder of opaque PNGs
equal FOLDER...     bytes at the peer's SSIMULACRA2
time FOLDER         both on the whole folder, on every core
gif ANIMATION...    bytes against gifsicle -O3 on the same pixels
fit FOLDER...       the weights of the quality score
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import oxipng
from measure import command, geomean, program, rgb, seconds, table
from PIL import Image
from scipy.optimize import nnls
from ssimulacra2 import compute_ssimulacra2

import imgcluster
from imgcluster.pipeline.scene import scene_of
from imgcluster.reconstruct.quality import term_norms
from imgcluster.reconstruct.visibility import points_of
from imgcluster.types import Picture


def pngs(folder):
    return sorted(folder.glob("*.png"))


def peer(path):
    """Return the file of pngquant and then oxipng, both with their defaults."""
    line = [program("pngquant"), "-"]
    quantized = subprocess.run(line, input=path.read_bytes(), capture_output=True, check=True)
    return oxipng.optimize_from_memory(quantized.stdout, level=2)


def ssimulacra(path, data):
    with tempfile.NamedTemporaryFile(suffix=".png") as file:
        Path(file.name).write_bytes(data)
        return float(compute_ssimulacra2(str(path), file.name))


def default(folders):
    def row(folder):
        pairs = [(path, imgcluster.shrink(path).data, peer(path)) for path in pngs(folder)]
        ratio = geomean(len(ours) / len(theirs) for _, ours, theirs in pairs)
        scores = np.array([[ssimulacra(path, data) for data in both] for path, *both in pairs])
        return folder.name, ratio, *scores.min(0).tolist(), *scores.mean(0).tolist()

    header = ["", "Bytes", "Worst", "Peer's worst", "Mean", "Peer's mean"]
    table("By default", header, map(row, folders))


def equal(folders):
    def ratio(path):
        theirs = peer(path)
        wanted, low, high, fewest = ssimulacra(path, theirs), 36, 100, path.stat().st_size
        while low < high:
            quality = (low + high) // 2
            ours = imgcluster.shrink(path, quality=quality).data
            if ssimulacra(path, ours) >= wanted:
                high, fewest = quality, min(fewest, len(ours))
            else:
                low = quality + 1
        return fewest / len(theirs)

    ratios = {folder.name: [ratio(path) for path in pngs(folder)] for folder in folders}
    rows = ((name, geomean(values), max(values)) for name, values in ratios.items())
    table("At equal SSIMULACRA2", ["", "Bytes", "Worst"], rows)


def time(folders):
    def row(folder):
        with tempfile.TemporaryDirectory() as out:

            def convert(path):
                Path(out, path.name).write_bytes(peer(path))

            with ThreadPoolExecutor(os.cpu_count()) as pool:
                theirs, _ = seconds(lambda: list(pool.map(convert, pngs(folder))), repeats=1)
            shutil.rmtree(out)
            ours, peak = command("imgcluster", "shrink", folder, "-o", out, repeats=1)
        return folder.name, ours, theirs, theirs / ours, peak

    table("Seconds", ["", "imgcluster", "Peer", "Times as fast", "MiB"], map(row, folders))


def gif(paths):
    def ratio(path, k):
        with tempfile.NamedTemporaryFile(suffix=".gif") as file:
            imgcluster.save(imgcluster.quantize(path, k), file.name)
            line = [program("gifsicle"), "-O3", file.name]
            theirs = subprocess.run(line, capture_output=True, check=True).stdout
            return Path(file.name).stat().st_size / len(theirs)

    ks = (16, 64, 256)
    rows = ([path.name, *(ratio(path, k) for k in ks)] for path in paths)
    table("Bytes against gifsicle -O3", ["", *(f"k = {k}" for k in ks)], rows)


def fit(folders):
    """Fit the terms to what SSIMULACRA2 sums before its last curve, for least relative error."""
    rows = []
    for path in (path for folder in folders for path in pngs(folder)):
        scene = scene_of(Picture(path.name, rgb(path)), None)
        results = [imgcluster.shrink(path, quality=quality) for quality in (76, 82, 88, 92)]
        results += [imgcluster.quantize(path, k, space="oklab") for k in (64, 256)]
        results.append(imgcluster.quantize(path, 48, dither="floyd-steinberg"))
        for pixels in (result.to_array() for result in results):
            points = points_of(pixels, scene.to_points)
            with tempfile.NamedTemporaryFile(suffix=".png") as file:
                Image.fromarray(pixels).save(file.name, compress_level=0)
                score = float(compute_ssimulacra2(str(path), file.name))
            if 55 < score < 100:
                norms, _ = term_norms(scene, points.__getitem__, None)
                rows.append(norms[:-1, 0] / ((100 - score) / 10) ** (1 / 0.6276))
    weights, residual = nnls(np.array(rows), np.ones(len(rows)))
    print(weights.round(2), f"relative error {residual / len(rows) ** 0.5:.2f}")


def main():
    jobs = {job.__name__: job for job in (default, equal, time, gif, fit)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("paths", type=Path, nargs="+")
    args = parser.parse_args()
    jobs[args.job](args.paths)


if __name__ == "__main__":
    main()
