"""`fit` and `choose_k`."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from imgcluster.api.class_fit import encoded_method, encoded_survey, fit_classes
from imgcluster.api.keywords import ChooseKeywords, FitKeywords, ImageLike, Images, K
from imgcluster.api.options import Options, settle
from imgcluster.api.palette_fit import PaletteFitter
from imgcluster.api.surveying import each_image, read, shows_colors, survey, survey_all
from imgcluster.cluster.choosing import choose
from imgcluster.errors import InputError, OptionError
from imgcluster.results import KChoice, Model
from imgcluster.types import Picture, Survey


def fit(images: Images, k: K = None, **options: Unpack[FitKeywords]) -> Model:
    """Fit one model of ``k`` classes (8) to an image, a folder or any iterable of images.

    Pass it as ``model`` to `quantize` or `segment`, and a label means the same in every image.
    8-bit images give a palette; deeper ones, or a ``mode``, give centres in the file's units.
    Memory does not grow with the number of images.

    >>> fit(["images/photo.jpg", "images/cat.jpg"], 4).centers.shape
    (4, 3)
    """
    settled = settle("fit", k, options)
    found = survey_all(each_image(images), settled, lambda image: _is_plain(image, settled))
    return fit_survey("the images", found, settled)


def _is_plain(picture: Picture, options: Options) -> bool:
    wants_colors = picture.pixels.dtype == np.uint8 or options.lock is not None or options.accents
    return shows_colors(picture, options) and wants_colors


def fit_survey(name: str, found: Survey, options: Options) -> Model:
    if found.is_palette:
        return PaletteFitter(name, found, options)(options.k)
    return fit_classes(name, found, options)


def choose_k(image: ImageLike, **options: Unpack[ChooseKeywords]) -> KChoice:
    """Measure the SSE and silhouette of each k up to ``max_k`` (16), and recommend one.

    The recommendation is the k after which the error abruptly stops falling, if the image has
    such distinct clusters, and otherwise the elbow of the RMS error.

    >>> import numpy as np
    >>> choose_k(np.repeat([[10, 90, 200]], 20, axis=0).astype(np.uint8)).k
    3
    """
    settled = settle("choose_k", None, options)
    if settled.k is None:
        raise OptionError("this method or start fixes k already; leave it out")
    picture, settled = read(image, settled), replace(settled, k=None)
    found = survey(picture, settled, _is_plain(picture, settled))
    if not found.is_palette:
        encoding, curve = encoded_survey(picture.name, found, settled)
        choice = choose(
            curve, settled.max_k, encoded_method(picture.name, settled.method, encoding)
        )
        return replace(choice, sse=choice.sse / encoding.unit / encoding.unit)
    if not found.summary.points[:, 3].any():
        raise InputError(f"{picture.name}: every pixel is clear; nothing is left to fit")
    return choose(PaletteFitter(picture.name, found, settled).curve, settled.max_k, settled.method)
