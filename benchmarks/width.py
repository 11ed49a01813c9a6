"""Every feature, through the command and the API, at several sizes and on several kinds of image.

Rows are sorted by their ratio to the fastest peer or, where there is none, to plain quantize.
"""

import argparse
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from imagecodecs import cms_profile
from measure import command, rgb, seconds, table
from peers import libimagequant, pillow
from PIL import Image, ImageDraw
from skimage import data
from skimage.segmentation import felzenszwalb, slic

import imgcluster
from imgcluster.methods import METHODS
from imgcluster.options.table import TABLE

SIZES = {"64": (64, 64), "0.4": (768, 512), "2.5": (1936, 1296), "24": (6000, 4000)}
KINDS = ("photo", "screenshot", "flat", "noise", "rgba")
PLAIN = "quantize -k 16"


def picture(kind, size, photo):
    """Return an image that no constant was tuned on."""
    rng, (width, height) = np.random.default_rng(1), size
    if kind == "noise":
        return rng.integers(256, size=(height, width, 3), dtype=np.uint8)
    if kind in ("photo", "rgba"):
        tile = Image.fromarray(photo).resize(np.minimum(size, photo.shape[1::-1]).tolist())
        margins = [(0, height - tile.height), (0, width - tile.width), (0, 0)]
        pixels = np.pad(np.asarray(tile), margins, "symmetric")
        if kind == "photo":
            return pixels
        y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
        return np.dstack([pixels, np.clip((1.1 - np.hypot(x, y)) * 1500, 0, 255).astype(np.uint8)])
    image = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(image)
    for number in range(40):
        corners = np.sort(rng.integers(size, size=(2, 2)), axis=0).ravel().tolist()
        shape = draw.ellipse if kind == "flat" and number % 2 else draw.rectangle
        shape(corners, tuple(rng.integers(120, 256, 3).tolist()))
    for y in range(0, height, 22) if kind == "screenshot" else ():
        words = "".join(rng.choice(list("etaoin shrdlu "), width // 12))
        draw.text((8, y), words, "black", font_size=14)
    return np.asarray(image)


def features(plain_bytes):
    """Yield each command with its options."""
    yield "quantize", {"k": 16}
    yield "quantize", {"k": 256}
    yield "quantize", {"k": 4096}
    yield "quantize", {"k": "auto"}
    yield "quantize", {"quality": 40, "format": "same"}
    yield "quantize", {"max_bytes": plain_bytes * 3 // 2}
    for name in ("dither", "space", "method"):
        for value in TABLE[name].kind.choices:
            if value not in ("rgb", "kmeans"):
                yield (
                    "quantize",
                    {"k": None if name == "method" and METHODS[value].finds_k else 16, name: value},
                )
    for init in ("k-means++", "farthest", "random"):
        yield "quantize", {"k": 16, "init": init}
    for option in ({"min_region": 50}, {"accents": True}, {"dither": "atkinson", "linear": True}):
        yield "quantize", {"k": 16, **option}
    for format in ("gif", "webp", "tiff", "bmp", "jpeg"):
        yield "quantize", {"k": 16, "format": format, "background": "white"}
    for mode in TABLE["mode"].kind.choices:
        yield "segment", {"mode": mode, "k": 16 if mode in ("color", "spatial") else None}
    yield "segment", {"min_region": 500}
    yield "palette", {"k": 16}
    yield "choose-k", {}
    yield "segment", {"svg": True}
    yield "segment", {"overlay": True}
    yield "quantize", {"k": 16, "plot": "plot.png"}
    yield "quantize", {"k": 16, "report": "report.html"}


def api_call(name, options, pixels, folder):
    """Return the same work as a function; None for what only the command does."""
    if options.keys() & {"svg", "plot", "report"}:
        return None
    function = getattr(
        imgcluster, {"palette": "extract_palette", "choose-k": "choose_k"}.get(name, name)
    )
    work = partial(function, pixels, **{key: options[key] for key in options.keys() - {"format"}})
    if options.get("format", "same") == "same":
        return work
    return lambda: imgcluster.save(work(), folder / f"api.{options['format']}")


def peer_call(name, options, pixels):
    """Return the fastest peer of like quality, where there is one."""
    if pixels.shape[2] == 4:
        return None
    if name == "quantize" and options in ({"k": 16}, {"k": 256}):
        small = pixels[..., 0].size <= 64 * 64
        peer = partial(pillow, Image.Quantize.MEDIANCUT) if small else libimagequant
        return peer(pixels, options["k"])[0]
    if options == {"k": 16, "dither": "floyd-steinberg"}:
        return libimagequant(pixels, 16, 1.0)[0]
    peers = {
        "regions": partial(felzenszwalb, scale=500),
        "superpixels": partial(slic, n_segments=400),
    }
    peer = peers.get(options.get("mode"))
    return partial(peer, pixels) if peer and pixels[..., 0].size < 1e6 else None


def measure(kind, size, photo, folder, only):
    pixels, source = picture(kind, SIZES[size], photo), folder / "in.png"
    Image.fromarray(pixels).save(source)
    imgcluster.save(imgcluster.quantize(pixels, 16), folder / "plain.png")
    plain = None
    for name, options in features((folder / "plain.png").stat().st_size):
        words = [name]
        for key, value in options.items():
            words += [] if value is None else [TABLE[key].flag] + [str(value)] * (value is not True)
        label = " ".join(words)
        if plain and only not in label:
            continue
        words = [folder / word if word in ("plot.png", "report.html") else word for word in words]
        output = ["--force", "-o", f"{folder}/out/"] if name in ("quantize", "segment") else []
        cli = command("imgcluster", *words, source, *output, repeats=2, budget=1)[0]
        try:
            work = api_call(name, options, pixels, folder)
            api = seconds(work, budget=0.3)[0] if work else np.nan
        except imgcluster.QualityError:
            api = np.nan
        plain = plain or (cli, api)
        peer = peer_call(name, options, pixels)
        versus = api / seconds(peer, budget=0.3)[0] if peer else np.nan
        yield label, kind, size, 1000 * cli, cli / plain[0], 1000 * api, api / plain[1], versus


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
        image = Image.fromarray(pixels)
        theirs = seconds(lambda k=k, image=image: np.asarray(image.quantize(k).convert("RGB")), 50)[
            0
        ]
        yield k, 1000 * ours, 1000 * theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photo", help="a large photo; by default, scikit-image's rocket is tiled")
    parser.add_argument(
        "--sizes", nargs="+", default=list(SIZES), choices=SIZES, help="in MP, or 64"
    )
    parser.add_argument("--kinds", nargs="+", default=KINDS, choices=KINDS)
    parser.add_argument("--only", default="", help=f"run {PLAIN}, and commands that hold this text")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*undoes the palette")
    photo = rgb(arguments.photo) if arguments.photo else data.rocket()
    with tempfile.TemporaryDirectory() as name:
        cases = [(kind, size) for size in arguments.sizes for kind in arguments.kinds]
        rows = [row for case in cases for row in measure(*case, photo, Path(name), arguments.only)]
        rows.sort(key=lambda row: -(row[4] if np.isnan(row[7]) else row[7]))
        header = ["command", "image", "MP", "ms", "x plain", "API ms", "x plain", "API / peer"]
        table("Worst first", header, rows)
        if not arguments.only:
            table(
                "Loading",
                ["MP", "plain, ms", "RGBA / plain", "profile / plain"],
                loaders(photo, Path(name)),
            )
            table("Quantize on 64x64", ["k", "ms", "Pillow median cut"], transform(photo))


if __name__ == "__main__":
    main()
