"""Every feature, through the command and the API, at several sizes and on several kinds of image.

Rows are sorted by their ratio to the fastest peer or, where there is none, to plain quantize. The
jobs are listed in jobs.py. All of it takes hours; --only, --sizes, --kinds and --via choose a part.
"""

import argparse
import sys
import tempfile
import warnings
from contextlib import chdir
from functools import partial
from pathlib import Path

import micrographs
import numpy as np
import tifffile
from imagecodecs import cms_profile
from inputs import cube, picture, strokes
from jobs import DATA, JOBS, LIMIT, MASK, PICTURES, STROKES
from measure import command, rgb, seconds, table
from peers import pillow
from PIL import Image
from skimage import data

import imgcluster
from imgcluster.options.table import TABLE

SIZES = {"64": (64, 64), "0.4": (768, 512), "2.5": (1936, 1296), "24": (6000, 4000)}
FUNCTIONS = {"palette": "extract_palette", "choose-k": "choose_k"}
# Options that the API has as a part of the result to save, with the suffix of its file.
SAVED_PARTS = {"svg": ".svg", "masks": ".png", "polygons": ".geojson", "cutouts": ".png"}


def write_inputs(kind, size, photo):
    """Write a picture, with strokes and a mask; return its pixels and its file's name.

    A cube of 100 bands has a 25th of the pixels, and a volume as many in all as a picture.
    """
    width, height = size
    if kind == "cube":
        pixels = cube((max(64, width // 5), max(64, height // 5)), 100)
        tifffile.imwrite(
            source := "in.tif", pixels, photometric="minisblack", planarconfig="contig"
        )
    elif kind in DATA:
        shape = (16, height // 4, width // 4) if kind == "volume" else (height, width)
        tile = micrographs.micrograph(tuple(np.clip(shape, 48, 512).tolist()))[0]
        tile = tile[tuple(map(slice, shape))]
        pixels = np.pad(tile, [(0, extra) for extra in np.subtract(shape, tile.shape)], "symmetric")
        metadata = {"axes": "ZYX"[-pixels.ndim :], "unit": "um", "spacing": 1}
        tifffile.imwrite(source := "in.tif", pixels, imagej=True, metadata=metadata)
    else:
        pixels = picture(kind, size, photo)
        Image.fromarray(pixels).save(source := "in.png")
    marks = strokes(pixels[0] if kind == "volume" else pixels)
    Image.fromarray(marks).save(STROKES)
    Image.fromarray(np.tri(*marks.shape, dtype=bool)).save(MASK)
    return pixels, source


def words_of(name, options):
    words = [name]
    for key, value in options.items():
        if value is not None:
            words += [TABLE[key].flag] if value is True else [TABLE[key].flag, str(value)]
    return words


def api_call(name, options, image):
    """Return the same work as a function; None for what only the command does."""
    if options.keys() & {"plot", "report"}:
        return None
    keywords = {key: value for key, value in options.items() if TABLE[key].caller == "function"}
    keywords |= {"sheet": True} if "sheet" in options else {}
    format = keywords.pop("format", None)
    work = partial(getattr(imgcluster, FUNCTIONS.get(name, name)), image, **keywords)
    if format:
        return lambda: imgcluster.save(work(), f"api.{format}")
    for part in options.keys() & SAVED_PARTS:
        return lambda part=part: imgcluster.save(work(), f"api{SAVED_PARTS[part]}", part=part)
    return work


def timed(work):
    """Return the seconds of a function; NaN if there is none."""
    first = seconds(work, repeats=1)[0] if work else np.nan  # It may import modules.
    return seconds(work, repeats=20, budget=0.3)[0] if first < 3 else first


def times(job, options, kind, pixels, source, via):
    """Return the seconds of the command, the function and the peer."""
    cli = api = peer = np.nan
    if "cli" in via:
        output = [] if job.command in FUNCTIONS else ["-o", "out/"]
        words = [*words_of(job.command, options), source, "--force", *output]
        cli = command("imgcluster", *words, repeats=2, budget=1)[0]
    if "api" in via:
        needs_file = kind in ("cube", "volume") or job.command == "shrink"
        api = timed(api_call(job.command, options, source if needs_file else pixels))
        if job.peer and kind in job.peer_kinds and np.prod(pixels.shape[:2]) <= job.peer_pixels:
            peer = timed(partial(job.peer, pixels))
    return cli, api, peer


def measure(kind, size, photo, jobs, via):
    pixels, source = write_inputs(kind, SIZES[size], photo)
    plain = None
    for job in [JOBS[0], *(job for job in jobs if kind in job.kinds and job is not JOBS[0])]:
        # A volume is measured against plain K-Means, since it cannot be quantized.
        if kind == "volume" and not plain:
            job = job._replace(command="segment", options={"k": 3, "mode": "color"})
        label, options = " ".join(words_of(job.command, job.options)), dict(job.options)
        if options.get("max_bytes") == LIMIT:
            imgcluster.save(imgcluster.quantize(pixels, 16), "plain.png")
            options["max_bytes"] = Path("plain.png").stat().st_size * 3 // 2
        try:
            cli, api, peer = times(job, options, kind, pixels, source, via)
        except (imgcluster.ImgclusterError, RuntimeError) as error:  # such as a quality not met
            print(f"{label}, on {kind} at {size}: {error}", file=sys.stderr)
            cli = api = peer = np.nan
        plain = plain or (cli, api)
        yield label, kind, size, 1000 * cli, cli / plain[0], 1000 * api, api / plain[1], api / peer


def badness(row):
    """Return the ratio to the peer or, without one, to plain quantize."""
    return next((row[column] for column in (7, 4, 6) if not np.isnan(row[column])), 0)


def loaders(photo, folder):
    """Time a photo with alpha, and one with a profile, against the plain one."""
    profile = cms_profile("adobergb")
    for size in ("2.5", "24"):
        plain, times = Image.fromarray(picture("photo", SIZES[size], photo)), []
        soft = Image.fromarray(picture("rgba", SIZES[size], photo))
        for image, settings in [(plain, {}), (soft, {}), (plain, {"icc_profile": profile})]:
            image.save(folder / "in.png", compress_level=3, **settings)
            words = ["quantize", folder / "in.png", "-k", 64, "--force", "-o", folder / "out.png"]
            times.append(command("imgcluster", *words)[0])
        yield size, 1000 * times[0], times[1] / times[0], times[2] / times[0]


def transform(photo):
    pixels = picture("photo", SIZES["64"], photo)
    for k in (8, 16, 64, 256):
        ours = seconds(partial(imgcluster.transforms.Quantize(k), pixels), repeats=50)[0]
        work, to_pixels = pillow(Image.Quantize.MEDIANCUT, pixels, k)
        theirs, _ = seconds(lambda: to_pixels(work()), repeats=50)  # noqa: B023
        yield k, 1000 * ours, 1000 * theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photo", help="a large photo; by default, scikit-image's rocket is tiled")
    parser.add_argument(
        "--sizes", nargs="+", default=list(SIZES), choices=SIZES, help="in MP, or 64"
    )
    parser.add_argument("--kinds", nargs="+", default=PICTURES + DATA, choices=PICTURES + DATA)
    parser.add_argument("--via", nargs="+", default=["cli", "api"], choices=["cli", "api"])
    parser.add_argument("--only", action="append", help="commands that hold this text; repeatable")
    parser.add_argument("--deep", action="store_true", help="also time deep features")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*undoes the palette")
    photo = rgb(arguments.photo) if arguments.photo else data.rocket()
    jobs = [
        job
        for job in JOBS
        if any(
            text in " ".join(words_of(job.command, job.options)) for text in arguments.only or [""]
        )
        and (arguments.deep or job.options.get("features") != "deep")
    ]
    with tempfile.TemporaryDirectory() as name, chdir(name):
        cases = [(kind, size) for size in arguments.sizes for kind in arguments.kinds]
        rows = [row for case in cases for row in measure(*case, photo, jobs, arguments.via)]
        header = ["command", "image", "MP", "ms", "x plain", "API ms", "x plain", "API / peer"]
        table("Worst first", header, sorted(rows, key=badness, reverse=True))
        if not arguments.only:
            table(
                "Loading",
                ["MP", "plain, ms", "RGBA / plain", "profile / plain"],
                loaders(photo, Path(name)),
            )
            table("Quantize on 64x64", ["k", "ms", "Pillow median cut"], transform(photo))


if __name__ == "__main__":
    main()
