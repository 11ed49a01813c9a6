"""Objects in real units: accuracy on generated micrographs, speed, and memory on large files."""

import argparse
import csv
import tempfile
from pathlib import Path

import imagecodecs
import micrographs
import numpy as np
import tifffile
from inputs import dots
from measure import command, seconds, table
from scipy import ndimage
from skimage.measure import label, regionprops_table

import imgcluster

PROPERTIES = [
    *("label", "area", "centroid", "bbox", "equivalent_diameter_area", "perimeter"),
    *("axis_major_length", "axis_minor_length", "intensity_mean"),
]
MICRONS = {"imagej": True, "resolution": (4, 4)}


def measured_row(path, k, wanted, scratch):
    """Run the command with no flag but --objects; return a class's row, and the labels."""
    output = scratch / "out.tif"
    command("imgcluster", "segment", path, "-k", k, "--objects", "--force", "-o", output, repeats=1)
    with (scratch / "out-segments.csv").open() as file:
        return list(csv.DictReader(file))[wanted], tifffile.imread(scratch / "out-labels.tif")


def accuracy(scratch):
    vignette = micrographs.lighting((768, 1024), vignetting=0.3)
    cases = {
        "noise 8": lambda seed: micrographs.micrograph(seed=seed),
        "noise 18": lambda seed: micrographs.micrograph(seed=seed, noise=18),
        "vignetting": lambda seed: micrographs.micrograph(seed=seed, gain=vignette),
        "volume": lambda seed: micrographs.porous((128, 160, 160), seed, share=0.02, noise=20),
    }
    for name, generate in cases.items():
        errors = []
        for seed in range(100, 104):
            pixels, truth = generate(seed)
            k, wanted = (2, 0) if truth.ndim == 3 else (3, 2)
            metadata = {"axes": "ZYX"[-truth.ndim :], "unit": "um", "spacing": 0.25}
            tifffile.imwrite(scratch / "in.tif", pixels, **MICRONS, metadata=metadata)
            row, labels = measured_row(scratch / "in.tif", k, wanted, scratch)
            count, size = ndimage.label(truth == wanted)[1], (truth == wanted).sum() / 4**truth.ndim
            found = int(row["objects"]), float(row.get("area") or row["volume"])
            errors.append([*np.divide(found, (count, size)) - 1, (labels != truth).mean()])
        yield name, *(100 * np.abs(errors).max(0)).tolist()


def speed(scratch):
    for count in (1000, 100_000):
        pixels = dots((12 * int(np.ceil(count**0.5)),) * 2)
        tifffile.imwrite(source := scratch / "dots.tif", pixels)
        ours, result = seconds(
            lambda p=pixels: imgcluster.segment(p, 2, mode="color", objects=True)
        )
        words = ["-k", 2, "--mode", "color", "--objects", "--force", "-o", scratch / "out.png"]
        whole, _ = command("imgcluster", "segment", source, *words)

        def peer(labels=result.labels, pixels=pixels):
            return regionprops_table(label(labels + 1, connectivity=1), pixels, PROPERTIES)

        theirs, _ = seconds(peer)
        yield len(result.objects), ours, whole, theirs, theirs / ours, theirs / whole


def scan(scratch):
    source = scratch / "large.tif"
    tiles = [micrographs.micrograph((512, 512), seed)[0] for seed in range(7)]
    stored = [imagecodecs.deflate_encode(tile.tobytes(), 1) for tile in tiles]
    layout = {"shape": (32768, 32768), "dtype": np.uint8, "tile": (512, 512), "compression": "zlib"}
    tifffile.imwrite(source, (stored[n % 7] for n in range(64 * 64)), **layout, bigtiff=True)
    yield "32768x32768", *streamed(source, 3, scratch)


def volume(scratch):
    source = scratch / "large.tif"
    block = micrographs.porous((128, 128, 128), share=0.02, noise=20)[0]
    slices = (np.tile(block[z % 128], (8, 8)) for z in range(1024))
    layout = {"shape": (1024,) * 3, "dtype": np.uint8, "metadata": {"axes": "ZYX", "unit": "um"}}
    tifffile.imwrite(source, slices, **MICRONS, **layout)
    yield "1024x1024x1024", *streamed(source, 2, scratch)


def streamed(source, k, scratch):
    words = ["-k", k, "--mode", "classes", "--objects", "--force", "-o", scratch / "out.tif"]
    elapsed, peak = command("imgcluster", "segment", source, *words, repeats=1)
    with (scratch / "out-objects.csv").open() as file:
        return sum(1 for _ in file) - 1, elapsed, peak


PARTS = {
    "accuracy": (accuracy, ["worst of 4, error in %", "count", "area or volume", "pixels"]),
    "speed": (
        speed,
        ["objects", "segment, s", "command, s", "scikit-image, s", "speed-up", "as a command"],
    ),
    "scan": (scan, ["size", "objects", "s", "peak MiB"]),
    "volume": (volume, ["size", "objects", "s", "peak MiB"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch:
        for name, (rows, header) in PARTS.items():
            if only in (None, name):
                table(name.capitalize(), header, rows(Path(scratch)))


if __name__ == "__main__":
    main()
