"""`--mode classes` on generated images with known truth, beside `--mode color`.

python benchmarks/classes.py [accuracy] [lines] [textures] [speed] [scale] [--seeds 0-12]
"""

import argparse
import tempfile
from pathlib import Path

import micrographs
import numpy as np
import tifffile
from measure import command, table
from PIL import Image
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

import imgcluster


def specimen(rng, seed):
    """Return three phases about 55 levels apart, in any order, and a blur for their edges."""
    shape = tuple(rng.integers(500, 1100, 2))
    phases = micrographs.layout(shape, seed, rng.uniform(0.25, 0.6), rng.uniform(14, 30))
    levels = rng.uniform(45, 85) + np.cumsum([0, *rng.uniform(50, 60, 2)])
    return phases, rng.permutation(levels), rng.uniform(0, 1)


def noisy(noise, vignetting=0.0):
    def make(rng, seed):
        phases, levels, blur = specimen(rng, seed)
        gain = micrographs.lighting(phases.shape, vignetting, center=rng.uniform(0.4, 0.6, 2))
        return *micrographs.imaged(phases, levels, noise, blur, gain, seed), []

    return make


def dimmer(rng, seed):
    phases, levels, blur = specimen(rng, seed)
    noise = rng.uniform(3, 18)
    others = [micrographs.micrograph((500, 600), seed + i, levels, noise, blur)[0] for i in (1, 2)]
    return *micrographs.imaged(phases, levels, noise, blur, 0.8, seed), others


def pores(rng, seed):
    shape, matrix = tuple(rng.integers(600, 1100, 2)), rng.uniform(130, 190)
    phases = micrographs.layout(shape, seed, 0, particle_share=0.007, diameters=(7, 16))
    levels = (matrix, 0, matrix - rng.uniform(55, 110))
    return *micrographs.imaged(phases, levels, rng.uniform(3, 18), rng.uniform(0, 1), 1, seed), []


CASES = {
    "Noise 3": noisy(3),
    "Noise 10": noisy(10),
    "Noise 18": noisy(18),
    "35% vignetting, noise 8": noisy(8, 0.35),
    "35% vignetting, noise 18": noisy(18, 0.35),
    "20% dimmer than its folder": dimmer,
    "0.7% pores": pores,
}


def scores(image, truth, others, mode):
    """Return the share of right pixels, and the errors in the smallest phase's area and count."""
    k, small = int(truth.max()) + 1, np.bincount(truth.ravel()).argmin()
    model = imgcluster.fit([*others, image], k, mode=mode)
    labels = imgcluster.segment(image, model=model).labels
    found, true = labels == small, truth == small
    counts = ndimage.label(found)[1] / ndimage.label(true)[1]
    return (labels == truth).mean(), abs(found.sum() / true.sum() - 1), abs(counts - 1)


def accuracy(seeds):
    def row(name, make):
        cases = [make(np.random.default_rng(seed), seed) for seed in seeds]
        right, area, count = np.array([scores(*case, "classes") for case in cases]).T
        plain = np.array([scores(*case, "color") for case in cases]).T
        chosen = sum(imgcluster.choose_k([*rest, a]).k == t.max() + 1 for a, t, rest in cases)
        ours = [f"{value:.2%}" for value in (right.min(), right.mean())]
        errors = [f"{value:.1%}" for value in (area.max(), count.max())]
        theirs = [f"{plain[0].min():.1%}", f"{plain[1].max():.0%}"]
        return name, *ours, *errors, f"{chosen} of {len(cases)}", *theirs

    header = ["", "Right, worst", "mean", "Area, worst", "Count, worst", "k found"]
    header += ["`color`: right, worst", "area, worst"]
    table("Accuracy", header, (row(*case) for case in CASES.items()))


def lines(seeds):
    def recall(width, blur, noise, seed):
        phases = micrographs.layout((512, 640), seed, grain_share=0)
        lined = micrographs.with_lines(phases, micrographs.PARTICLES, width, seed=seed)
        image, _ = micrographs.imaged(lined, (150, 0, 95), noise, blur, seed=seed)
        return (imgcluster.segment(image, 2, mode="classes").labels[lined != phases] == 0).mean()

    noises = (3, 10, 18)
    rows = (
        [width, str(blur)]
        + [f"{np.mean([recall(width, blur, noise, s) for s in seeds[:3]]):.0%}" for noise in noises]
        for width in (1, 2, 3)
        for blur in (0, 0.7)
    )
    table("Lines of contrast 55", ["Width", "Blur", *(f"Noise {n}" for n in noises)], rows)


def matched_share(labels, truth):
    """Return the share of right pixels, under the best pairing of labels with classes."""
    pairs = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(pairs, (labels, truth), 1)
    return pairs[linear_sum_assignment(-pairs)].sum() / truth.size


def textures(seeds):
    def row(name, **settings):
        right, chosen = [], 0
        for seed in seeds:
            rng = np.random.default_rng(seed)
            shape, cells = tuple(rng.integers(400, 900, 2)), rng.integers(3, 13)
            image, truth = micrographs.mosaic(shape, seed, cells, **settings)
            right.append(
                matched_share(imgcluster.segment(image, 3, features="texture").labels, truth)
            )
            chosen += imgcluster.fit(image, features="texture").k == 3
        return name, f"{min(right):.1%}", f"{np.mean(right):.1%}", f"{chosen} of {len(seeds)}"

    kinds = {
        "Grey": {},
        "Grey, equal contrast": {"same_contrast": True},
        "Colour": {"tint": (1.1, 0.95, 0.7)},
    }
    rows = (row(name, **settings) for name, settings in kinds.items())
    table("Mosaics of textures", ["", "Right, worst", "mean", "k found"], rows)


def segment_time(path, *options, repeats=7):
    output = path.with_name("out")
    return command(
        "imgcluster", "segment", path, "-k", 3, "--force", "-o", output, *options, repeats=repeats
    )


def speed(_):
    shape, colors = (1365, 1830), [(60, 80, 70), (130, 120, 110), (170, 180, 200)]
    gain = micrographs.lighting(shape, 0.35)
    images = {
        "Grey, noise 3": micrographs.micrograph(shape, noise=3)[0],
        "Grey, noise 18, vignetting": micrographs.micrograph(shape, noise=18, gain=gain)[0],
        "RGB, noise 12, vignetting": micrographs.micrograph(shape, 0, colors, 12, gain=gain)[0],
        "Mosaic": micrographs.mosaic(shape)[0],
    }
    modes = (("--mode", "color"), ("--mode", "classes"), ("--features", "texture"))
    with tempfile.TemporaryDirectory() as folder:
        path, rows = Path(folder, "in.png"), []
        for name, image in images.items():
            Image.fromarray(image).save(path)
            plain, *ours = (segment_time(path, *mode)[0] for mode in modes)
            rows.append([name, plain, *(f"{time:.3f} ({time / plain:.1f}x)" for time in ours)])
    table("Seconds as a command, at 2.5 MP", ["", "`color`", "`classes`", "texture"], rows)


def scale(_, side=32768):
    tile = micrographs.micrograph((1024, 1024), noise=12)[0]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scan.tif")
        tiles = (tile for _ in range((side // 1024) ** 2))
        tifffile.imwrite(path, tiles, shape=(side, side), dtype=np.uint8, tile=tile.shape)
        modes = (("--mode", "color"), ("--mode", "classes"), ("--features", "texture"))
        rows = ([" ".join(mode), *segment_time(path, *mode, repeats=1)] for mode in modes)
        table(f"A tiled scan of {side}x{side}", ["", "Seconds", "Peak MiB"], rows)


def main():
    parts = {part.__name__: part for part in (accuracy, lines, textures, speed, scale)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--seeds", default="0-12", help="the first, and one past the last")
    args = parser.parse_args()
    for name in args.parts or parts:
        parts[name](range(*map(int, args.seeds.split("-"))))


if __name__ == "__main__":
    main()
