"""The jobs that width.py times: each command and option, the pictures it suits, and its peer."""

import io
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import inputs
import numpy as np
import peers
from examples import grab_cut, random_forest
from PIL import Image, ImageOps
from scipy import ndimage
from skimage import filters, measure, segmentation

from imgcluster.methods import METHODS
from imgcluster.options.table import TABLE

PICTURES = ("photo", "screenshot", "flat", "noise", "rgba")
DATA = ("micrograph", "cube", "volume")
PLANES = (*PICTURES, "micrograph", "cube")
# These stand for values that depend on the picture.
STROKES, MASK, LIMIT = "strokes.png", "mask.png", "LIMIT"


class Job(NamedTuple):
    command: str
    options: dict
    kinds: tuple[str, ...] = PICTURES
    peer: Callable | None = None  # the fastest of like quality: a function of the pixels
    peer_kinds: tuple[str, ...] = PICTURES[:4]
    peer_pixels: float = np.inf  # Past this many, the peer takes minutes.


def quantizer(k, dither=0.0):
    def quantize(pixels):
        if pixels[..., 0].size <= 64 * 64 and not dither:
            return peers.pillow(Image.Quantize.MEDIANCUT, pixels, k)[0]()
        return peers.libimagequant(pixels, k, dither)[0]()

    return quantize


def thumbnail(pixels):
    image = ImageOps.contain(Image.fromarray(pixels), (400, 400), Image.Resampling.LANCZOS)
    return quantizer(16)(np.asarray(image))


def imagequant_and_oxipng(pixels):
    import imagequant
    import oxipng

    imagequant.quantize_pil_image(Image.fromarray(pixels)).save(file := io.BytesIO(), "PNG")
    return oxipng.optimize_from_memory(file.getvalue())


def vtracer(pixels):
    from vtracer import convert_raw_image_to_svg

    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=0)
    return convert_raw_image_to_svg(file.getvalue(), img_format="png")


def otsu(pixels):
    smooth = ndimage.gaussian_filter(np.float32(pixels), 1)
    return np.digitize(smooth, filters.threshold_multiotsu(smooth, 3))


def regionprops(pixels):
    properties = ("area", "centroid", "bbox", "intensity_mean")
    return measure.regionprops_table(measure.label(otsu(pixels) + 1), pixels, properties)


def forest(pixels):
    return random_forest([pixels], [inputs.strokes(pixels)])(pixels)


def quantizing():
    def job(peer=None, **options):
        return Job("quantize", {"k": 16, **options}, peer=peer)

    yield job(quantizer(16))._replace(kinds=PLANES)
    yield job(quantizer(256), k=256)
    yield from (job(k=4096), job(k="auto"), job(k=None, quality=40), job(k=None, max_bytes=LIMIT))
    for dither in TABLE["dither"].kind.choices:
        yield job(quantizer(16, 1.0) if dither == "floyd-steinberg" else None, dither=dither)
    yield from (job(space="oklab"), job(space="lab"), job(dither="atkinson", linear=True))
    for name in sorted(METHODS.keys() - {"kmeans"}):
        yield job(k=None if METHODS[name].finds_k else 16, method=name)
    yield from (job(init=init) for init in ("k-means++", "farthest", "random"))
    yield from (job(min_region=50), job(accents=True), job(lock="red"))
    yield job(k=None, palette="black,white,red,yellow", dither="floyd-steinberg")
    yield from (job(thumbnail, resize="400x400"), job(resize="400x400", crop=True))
    for format in ("gif", "webp", "tiff", "bmp", "jpeg", "svg"):
        yield job(format=format, background="white")
    yield from (job(masks=True), job(plot="plot.png"), job(report="report.html"))


def segmenting():
    def job(kinds=PLANES, **options):
        return Job("segment", options, kinds)

    regions, slic = partial(segmentation.felzenszwalb, scale=500), segmentation.slic
    yield job(mode="regions")._replace(peer=regions, peer_pixels=1e6)
    yield job(mode="superpixels")._replace(peer=partial(slic, n_segments=400), peer_pixels=1e6)
    yield job(PICTURES + DATA, mode="color", k=16)
    yield from (job(mode="spatial", k=16), job(mode="regions", min_region=500))
    for part in ("svg", "overlay", "cutouts", "objects"):
        yield job(PICTURES, **{part: True})
    yield from (job(PICTURES, polygons="shapes.geojson"), job(PICTURES, mask=MASK))
    yield from (job(PICTURES, mode="color", k=16, **{part: True}) for part in ("svg", "overlay"))

    classes = job(PICTURES + DATA, mode="classes", k=3)._replace(
        peer_kinds=("micrograph", "volume")
    )
    yield classes._replace(peer=otsu)
    yield classes._replace(options={"mode": "classes"})
    for peer, option in [
        (regionprops, {"objects": True}),
        (None, {"polygons": "shapes.geojson"}),
        (None, {"overlay": True}),
        (None, {"features": "texture"}),
    ]:
        kinds = classes.kinds if peer else PLANES
        yield classes._replace(options=classes.options | option, peer=peer, kinds=kinds)

    yield job(examples=STROKES)._replace(peer=forest, peer_pixels=1e6)
    grown = job(mode="regions", examples=STROKES)
    yield grown._replace(peer=lambda p: grab_cut(p, inputs.strokes(p)), peer_pixels=1e6)
    for options in ({"mode": "regions"}, {"mode": "classes", "k": 3}, {"examples": STROKES}):
        yield job(("photo", "micrograph"), **options, features="deep")


def others():
    yield Job("palette", {"k": 16}, PLANES, quantizer(16))
    for option in ({"accents": True}, {"ignore_background": True}, {"mask": MASK}):
        yield Job("palette", {"k": 16, **option})
    yield Job("choose-k", {}, PICTURES + DATA)
    yield Job("shrink", {}, peer=imagequant_and_oxipng, peer_kinds=PICTURES)
    yield from (Job("shrink", option) for option in ({"quality": 100}, {"resize": "400x400"}))
    drawn = ("photo", "screenshot", "flat", "rgba")
    yield Job("trace", {}, drawn, vtracer, drawn, 3e6)
    for option in ({"min_width": 4}, {"sheet": "sheet.svg"}):
        yield Job("trace", {"k": 8, **option}, drawn)


# The first is the measure of all the others.
JOBS = [*quantizing(), *segmenting(), *others()]
