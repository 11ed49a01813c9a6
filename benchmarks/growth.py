"""Time and memory of each feature at ten times the pixels, bands, frames, objects or files.

Time may grow 12 times. Memory may grow by the decoded image, the result and the files, and for a
streamed file not at all. Each job runs on one core, in a fork of a process that has already
imported what it needs, so start-up hides nothing. The status is 1 if any job is over a limit.
"""

import argparse
import json
import os
import resource
import shutil
import sys
import tempfile
import traceback
from pathlib import Path
from typing import NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command sets it

import inputs
import numpy as np
import tifffile
from measure import table
from PIL import Image
from skimage import data

import imgcluster
from imgcluster.cli.main import execute
from imgcluster.load.tiff import decoder

# Strips are a tenth of their usual size, so that the smaller file has several too.
decoder.STRIP_SAMPLES //= 10
decoder.SLAB_SAMPLES //= 10

MOST_TIME = 12
# Tables and samples of bounded size are still filling at the smaller size.
SPARE_MIB = 32
STREAMED = "--max-pixels 1000000 --format tiff"
FAILED = (np.nan, np.nan), (np.nan, np.nan)


class Source(NamedTuple):
    path: Path
    pixels: int = 0  # held in memory, as are the next
    decoded_bytes: int = 0


def still(kind, suffix=".png"):
    def write(folder, scale):
        pixels = inputs.picture(kind, (1200, round(800 * scale)), data.rocket())
        Image.fromarray(pixels).save(path := folder / f"in{suffix}", compress_level=1)
        Image.fromarray(inputs.strokes(pixels)).save(folder / "strokes.png")
        return Source(path, pixels[..., 0].size, pixels.nbytes)

    return write


def tiff(make, is_streamed=False, **layout):
    def write(folder, scale):
        pixels = make(scale)
        planes = np.moveaxis(pixels, 2, 0) if layout.get("planarconfig") == "separate" else pixels
        tifffile.imwrite(path := folder / "in.tif", planes, **layout)
        Image.fromarray(inputs.strokes(pixels)).save(folder / "strokes.png")
        if is_streamed and "imagej" not in layout:
            part = pixels[:512]  # Strokes are held whole, so a large file is taught on a part.
            model = imgcluster.fit(part, examples=inputs.strokes(part), channel_axis=-1)
            imgcluster.save(model, folder / "taught.json")
        count = pixels[..., 0].size if "planarconfig" in layout else pixels.size
        return Source(path) if is_streamed else Source(path, count, pixels.nbytes)

    return write


def bands(make, is_streamed=False, planarconfig="contig"):
    return tiff(
        make, is_streamed, photometric="minisblack", planarconfig=planarconfig, tile=(32, 32)
    )


def tall_cube(scale):
    """Narrow, so that the smaller one is already taller than any tile with its halo."""
    return inputs.cube((32, round(4096 * scale)), 200)


def deep_cube(scale):
    return inputs.cube((512, 512), max(5, round(20 * scale)))


def scan(scale):
    return inputs.picture("photo", (1024, round(2048 * scale)), data.rocket())


def stack(axes, is_streamed=False):
    # A streamed volume is held a slab at a time, so the smaller is deeper than one with its halo.
    depth, side = (128, 136) if is_streamed else (16, 384)

    def make(scale):
        planes = max(2, round(depth * scale))
        return inputs.cube((side, side * planes), 1).reshape(planes, side, side)

    return tiff(make, is_streamed, imagej=True, metadata={"axes": axes, "unit": "um", "spacing": 1})


def animation(folder, scale):
    photo, count = Image.fromarray(data.rocket()), max(2, round(10 * scale))
    first, *rest = (photo.crop((2 * n, n, 2 * n + 400, n + 300)) for n in range(count))
    first.save(path := folder / "in.gif", save_all=True, append_images=rest, duration=50)
    return Source(path, count * 400 * 300, count * 400 * 300 * 4)


def files(folder, scale):
    photo, rng = data.rocket(), np.random.default_rng(0)
    (path := folder / "in").mkdir()
    for number, (y, x) in enumerate(rng.integers(360, size=(max(2, round(50 * scale)), 2))):
        Image.fromarray(photo[y : y + 64, x : x + 64]).save(path / f"{number}.png")
    return Source(path)


def plus(command, *options):
    return [f"{command} {option}".strip() for option in options]


CLASSES = [
    *plus("segment -k 5 --mode classes", "", "--features texture", "--objects"),
    *plus("segment -k 5 --mode", "color", "spatial", "color --standardize"),
    "segment --examples strokes.png",
    "quantize -k 5",
]
STREAMED_CLASSES = [
    line.replace("--examples strokes.png", "--model taught.json") for line in CLASSES
]
POLYGONS = "--polygons out/a.geojson"
SEGMENTS = plus("segment --mode", "regions", "superpixels", "regions --examples strokes.png")
OTHERS = ["palette", "choose-k"]
PHOTO = [
    *plus("quantize", "-k 16", "-k 256", "-k auto", "--quality 60", "--max-bytes 9000k"),
    *plus("quantize --dither", "floyd-steinberg", "blue-noise"),
    *plus("quantize", "--min-region 50", "--resize 400x400", "--svg", "--format gif", "--masks"),
    *plus("segment", "--overlay", "--svg", "--cutouts -k 4", "--objects", POLYGONS),
    *plus("segment", "--min-region 500", "--features deep", "--mode classes --features deep -k 4"),
    *plus("palette", "--accents", "--ignore-background"),
    "shrink",
    "trace -k 6",
]
STACK = plus("segment -k 5", "", "--objects", "--mode color")
# What grows, how to write it at a scale, and the commands that take it.
CASES = {
    "pixels: photo": (still("photo"), PHOTO + CLASSES + SEGMENTS + OTHERS),
    "pixels: JPEG": (still("photo", ".jpg"), ["quantize", "shrink"]),
    "pixels: rgba": (still("rgba"), ["quantize", "segment", "shrink", "trace -k 6"]),
    "pixels: flat": (still("flat"), ["quantize", "segment", "shrink", "trace"]),
    "pixels: screenshot": (still("screenshot"), ["quantize", "segment", "shrink", "trace"]),
    "pixels: noise": (still("noise"), ["quantize", "segment", "shrink"]),
    "pixels: streamed scan": (
        tiff(scan, True, photometric="rgb", planarconfig="contig", tile=(256, 256)),
        plus(STREAMED, *STREAMED_CLASSES, "quantize --dither floyd-steinberg"),
    ),
    "pixels: 200 bands": (bands(tall_cube), CLASSES + SEGMENTS + OTHERS),
    "pixels: 200 bands, streamed": (bands(tall_cube, True), plus(STREAMED, *STREAMED_CLASSES)),
    "pixels: 200 planes, streamed": (
        bands(tall_cube, True, "separate"),
        plus(STREAMED, CLASSES[0], CLASSES[3]),
    ),
    "bands: cube": (bands(deep_cube), CLASSES + SEGMENTS + OTHERS),
    "frames: animation": (animation, ["quantize", "quantize --dither bayer", "shrink", "palette"]),
    "frames: time series": (stack("TYX"), STACK),
    "frames: volume": (stack("ZYX"), STACK),
    "frames: streamed volume": (stack("ZYX", True), plus(STREAMED, *STACK)),
    "objects: discs": (
        tiff(lambda scale: inputs.dots((1200, round(1200 * scale)))),
        [*plus("segment -k 2 --mode color", "--objects", POLYGONS, "--svg"), "trace", "segment"],
    ),
    "files: 64x64": (
        files,
        [
            *plus("quantize", "", "--shared", "--report out/a.html"),
            *plus("segment", "", "--shared -k 3 --objects"),
            *plus("palette", "", "--each -o out/"),
            *("shrink", "trace -k 4"),
        ],
    ),
}


def forked(work):
    """Return the JSON of ``work``, done in a process whose memory then goes; None if it failed."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writer, json.dumps(work(), default=str).encode())
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    return json.loads(text) if text else None


def usage():
    """Return the CPU seconds so far and the peak bytes, counting a folder's worker process."""
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    unit = 1 if sys.platform == "darwin" else 1024
    return sum(u.ru_utime + u.ru_stime for u in both), unit * max(u.ru_maxrss for u in both)


def run(line, source):
    """Return a command's CPU seconds, and the MiB that it held beyond what the promise allows."""
    os.chdir(Path(source.path).parent)
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    words = line.removeprefix(STREAMED).split() + STREAMED.split() * line.startswith(STREAMED)
    if words[0] not in OTHERS:
        words += ["-o", "out/"]
    start, _ = usage()
    if execute([*words, source.path, "-j", "1", "--quiet"]):
        raise RuntimeError(f"{line} failed")
    end, peak = usage()
    if source.pixels:
        # For each pixel: its label or index, and whatever else the result or the input holds.
        sizes = {
            "segment": 4,
            "quantize": 1,
            "shrink": 1,
            "trace": 1,
            "--cutouts": 4,
            "--overlay": 3,
            "--examples": 5,
        }
        peak -= source.decoded_bytes + source.pixels * sum(sizes.get(word, 0) for word in words)
        peak -= sum(path.stat().st_size for path in [Path(source.path), *Path("out").iterdir()])
    return end - start, peak / (1 << 20)


def compared(line, warm_up, small, large):
    run(line, warm_up)
    first = tuple(forked(lambda: run(line, small)))
    return first, tuple(forked(lambda: run(line, large)))


def rows(scratch, only, scale, is_deep, failures):
    for name, (write, lines) in CASES.items():
        lines = [line for line in lines if any(text in f"{name}, {line}" for text in only)]
        lines = [line for line in lines if is_deep or "deep" not in line]
        sources = []
        for number, times in enumerate([0.1, scale, 10 * scale] if lines else []):
            (folder := scratch / str(number)).mkdir()
            sources.append(Source(*forked(lambda: write(folder, times))))  # noqa: B023
        for line in lines:
            before, after = forked(lambda: compared(line, *sources)) or FAILED  # noqa: B023
            ratio, growth = after[0] / before[0], after[1] - before[1]
            # A tile holds all its bands, so memory may follow their number.
            is_within = ratio <= MOST_TIME and (growth <= SPARE_MIB or name.startswith("bands"))
            failures += [] if is_within else [line]
            label = line.removeprefix(STREAMED).strip()
            yield name, label, after[0], ratio, f"{growth:.0f}", "" if is_within else "OVER"
        for folder in scratch.iterdir():
            shutil.rmtree(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--only",
        action="append",
        help="the rows that hold this text; repeatable",
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies both sizes")
    parser.add_argument("--deep", action="store_true", help="also check deep features")
    arguments, failures = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        header = ["what grows", "command", "s at 10x", "time, 10x / 1x", "more MiB", ""]
        settings = arguments.only or [""], arguments.scale, arguments.deep
        table("Growth", header, rows(Path(name), *settings, failures))
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
