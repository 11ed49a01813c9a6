"""How Oklab palettes look beside pngquant's: SSIMULACRA2, bytes and dithering speed."""

import argparse
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from measure import geomean, photo_paths, program, rgb, seconds, table
from peers import libimagequant
from PIL import Image
from ssimulacra2 import compute_ssimulacra2

import imgcluster

CASES = [(k, dither) for dither in (None, "floyd-steinberg") for k in (16, 256)]


def compare(path):
    """Return, for each case, our score and bytes, then pngquant's."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        source, ours, theirs = (Path(folder, f"{name}.png") for name in "abc")
        Image.fromarray(rgb(path)).save(source)
        for k, dither in CASES:
            imgcluster.save(imgcluster.quantize(source, k, space="oklab", dither=dither), ours)
            flags = [str(k), "--force", "-o", theirs, *["--nofs"] * (not dither)]
            subprocess.run([program("pngquant"), *flags, source], check=True)
            scores = [
                (compute_ssimulacra2(source, out), out.stat().st_size) for out in (ours, theirs)
            ]
            rows.append(np.ravel(scores))
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    paths = photo_paths(parser.parse_args().folders)
    with ProcessPoolExecutor() as pool:
        means = np.mean(list(pool.map(compare, paths)), axis=0)
    rows = [
        [k, dither or "none", ours, theirs, ours - theirs, our_bytes / their_bytes]
        for (k, dither), (ours, our_bytes, theirs, their_bytes) in zip(CASES, means, strict=True)
    ]
    table("SSIMULACRA2", ["k", "dither", "imgcluster", "pngquant", "gain", "bytes ratio"], rows)
    ratios = []
    for pixels in map(rgb, paths):
        work = partial(imgcluster.quantize, pixels, 256, space="oklab", dither="floyd-steinberg")
        ratios.append(seconds(libimagequant(pixels, 256, 1.0)[0])[0] / seconds(work)[0])
    print(f"\nDithered at k=256, in process: {geomean(ratios):.1f}x imagequant")


if __name__ == "__main__":
    main()
