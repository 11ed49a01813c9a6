"""Traces beside vtracer's, and the inks of generated logos. Needs rsvg-convert and vtracer.

    python benchmarks/tracing.py [SVG_DIR]

Each original, from the folder or else generated, is drawn on white at 192 pixels and traced. Trace
and original are then drawn at 768; a pixel is wrong if a channel is off by more than 24 levels.
Times are CPU times in process, from a PNG file to an SVG file. All means are geometric.
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import vtracer
from artwork import drawn, kinds, logo, scanned
from PIL import Image
from skimage import data

import imgcluster
from imgcluster.features.inks import find_artwork

SMALL, SCORED, LARGE = 192, 768, 1580  # The last makes 2.5 MP.
LOGOS = 8
LOSSY = {"reduced": 14, "enlarged": 14, "JPEG 90": 14, "JPEG 60": 24, "scan": 48}  # levels allowed
PHOTOS = ["astronaut", "chelsea", "coffee", "hubble_deep_field", "immunohistochemistry", "rocket"]
TRACERS = {
    "imgcluster": lambda source, target: imgcluster.save(imgcluster.trace(source, jobs=1), target),
    "vtracer": lambda source, target: vtracer.convert_image_to_svg_py(
        str(source), str(target), path_precision=2
    ),
}


def milliseconds(tracer, source, target, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        tracer(source, target)
        times.append(1000 * (time.process_time() - start))
    return min(times)


def scored(svg):
    return np.asarray(drawn(svg, SCORED, "white").convert("RGB"), int)


def compare_tracers(originals, folder):
    source, target, figures = folder / "in.png", folder / "out.svg", defaultdict(list)
    for number, original in enumerate(originals):
        want = scored(original)
        drawn(original, SMALL, "white").save(source)
        for name, tracer in TRACERS.items():
            figures["ms at 192 pixels", name].append(milliseconds(tracer, source, target, 4))
            wrong = (np.abs(scored(target.read_text()) - want).max(2) > 24).mean()
            figures["wrong pixels, %", name].append(max(100 * wrong, 0.01))
            figures["bytes", name].append(target.stat().st_size)
        if number % 4 == 0:
            drawn(original, LARGE, "white").save(source)
            for name, tracer in TRACERS.items():
                figures["ms at 2.5 MP", name].append(milliseconds(tracer, source, target, 1))
    for measure in dict.fromkeys(measure for measure, _ in figures):
        ours, peer = (geometric_mean(figures[measure, name]) for name in TRACERS)
        print(f"{measure:18} {ours:9.2f}  vtracer {peer:9.2f}  {ours / peer:.2f}x")
    noise = np.random.default_rng(0).integers(256, size=(LARGE, LARGE, 3), dtype=np.uint8)
    Image.fromarray(noise).save(source, compress_level=1)
    taken = milliseconds(TRACERS["imgcluster"], source, target, 1)
    print(f"2.5 MP of noise: {taken:.0f} ms, {target.stat().st_size:,} bytes")


def score_inks():
    totals = defaultdict(lambda: np.zeros(3, int))
    for seed in range(100, 100 + LOGOS):
        for kind, known, image in kinds(seed):
            want = np.array([list(bytes.fromhex(ink[1:])) for ink in known.inks])
            got = imgcluster.extract_palette(image, 16).colors
            found = (np.abs(want[:, None] - got).max(2).min(1) <= LOSSY.get(kind, 0)).sum()
            totals[kind] += len(want), found, max(len(got) - len(want), 0)
    for kind, (inks, found, extra) in totals.items():
        print(f"{kind:20} {found} of {inks} inks within {LOSSY.get(kind, 0)} levels, {extra} extra")


def score_pages_and_photos():
    seeds = range(100, 100 + LOGOS)
    pages = (scanned(drawn(logo(seed).svg, SCORED), seed, 0.55) for seed in seeds)
    layers = [len(imgcluster.trace(page).palette) for page in pages]
    print(f"pages of 7 inks whose light falls to 55%: traced with {layers}")
    photos = [Image.fromarray(getattr(data, name)()).convert("RGB") for name in PHOTOS]
    for colors in (None, 256, 64):
        images = (photo.quantize(colors).convert("RGB") if colors else photo for photo in photos)
        found = (find_artwork(np.asarray(image)) for image in images)
        count = sum(bool(artwork and artwork.is_flat) for artwork in found)
        print(f"photos of {colors or 'all'} colours: {count} of {len(photos)} taken for artwork")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        svgs = [path.read_text() for path in sorted(Path(sys.argv[1]).glob("*.svg"))]
    else:
        svgs = [logo(seed).svg for seed in range(100, 100 + LOGOS)]
    with tempfile.TemporaryDirectory() as scratch:
        compare_tracers(svgs, Path(scratch))
    score_inks()
    score_pages_and_photos()
