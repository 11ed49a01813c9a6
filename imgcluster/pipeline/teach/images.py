"""Teaching one model from any number of images, holding on to only those that teach."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from imgcluster.errors import InputError
from imgcluster.models import TaughtModel
from imgcluster.options.examples import apart_from_inputs, matched
from imgcluster.options.table import Options
from imgcluster.pipeline.teach.deep_classes import MOST_PICTURES, evenly_spread, fit_deep_classes
from imgcluster.pipeline.teach.model import fit_examples


def teach_all(images: Iterable[Any], options: Options) -> TaughtModel:
    if not options.examples:
        return fit_deep_classes("the images", _some(images), options)
    examples, listed = options.examples, list(images)
    if examples.folder:
        paths = [os.fspath(image) for image in listed if isinstance(image, str | os.PathLike)]
        examples = apart_from_inputs(examples, paths)
        strokes = {Path(file).resolve() for file in examples.files}
        listed = [image for image in listed if Path(_name(image)).resolve() not in strokes]
    if not listed:
        raise InputError("no images were given or found; give at least one")
    found = matched(examples, [_name(image) for image in listed])
    return fit_examples([listed[place] for place in found], list(found.values()), options)


def _name(image: Any) -> str:
    name = image if isinstance(image, str | os.PathLike) else getattr(image, "filename", "")
    return Path(name or "array").as_posix()


def _some(images: Iterable[Any]) -> list[Any]:
    """Return images from all through a sequence of unknown length."""
    kept: list[Any] = []
    step = 1
    for place, image in enumerate(images):
        if place % step == 0:
            kept.append(image)
        if len(kept) > 2 * MOST_PICTURES:
            kept, step = kept[::2], 2 * step
    if not kept:
        raise InputError("no images were given or found; give at least one")
    return evenly_spread(kept, MOST_PICTURES)
