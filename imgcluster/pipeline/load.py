"""From what a caller gave to pictures."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from imgcluster.load import find_images, load
from imgcluster.options.modes import is_measured
from imgcluster.options.table import Options
from imgcluster.types import Picture


def read(image: Any, options: Options, may_stream: bool = True, how_to_stream: str = "") -> Picture:
    if isinstance(image, Picture):
        return image
    reading = options.reading
    if may_stream or how_to_stream:
        reading = replace(reading, may_stream=may_stream, how_to_stream=how_to_stream)
    picture = load(image, reading)
    if options.resize or options.command == "palette":
        from imgcluster.pipeline.selection import selected

        picture = selected(picture, options)
    if picture.strip_rows and not may_stream:  # A memory map, which the job needs whole.
        return replace(picture, pixels=picture.pixels[:], strip_rows=None)
    return picture


def with_options(images: Iterator[Any], options: Options) -> tuple[Iterator[Any], Options]:
    """Let the first image resolve a mode that the options leave open."""
    if options.if_measured is None or (first := next(images, None)) is None:
        return images, options
    picture = read(first, options)
    return chain([picture], images), options.resolved(is_measured(picture))


def each_image(images: Any) -> Iterator[Any]:
    """Yield one image, those of a collection or batch, and those in any folders."""
    is_one = isinstance(images, str | os.PathLike) or not isinstance(images, Iterable)
    for image in [images] if is_one or getattr(images, "ndim", 4) != 4 else images:
        if isinstance(image, str | os.PathLike) and Path(image).is_dir():
            yield from (Path(image, name) for name in find_images(Path(image)))
        else:
            yield image
