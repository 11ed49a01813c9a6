"""Classes by deep features when nobody drew strokes: the patches are clustered, and draw them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.blas import single_threaded_blas
from imgcluster.classifier import TOKEN_SIZE, Floats
from imgcluster.cluster.choosing import choose
from imgcluster.cluster.methods import cluster
from imgcluster.cluster.search import nearest
from imgcluster.cluster.summary import Curve
from imgcluster.errors import InputError
from imgcluster.features.display import visible
from imgcluster.features.taught.scene import scenes
from imgcluster.load.strokes import MAX_CLASSES
from imgcluster.models import TaughtModel
from imgcluster.options.table import Options
from imgcluster.pipeline.load import read
from imgcluster.pipeline.strokes import Marks
from imgcluster.pipeline.teach.model import deep_patch_side, fit_taught, marked
from imgcluster.types import Method, Picture, Summary

MOST_PICTURES = 8  # Each costs a pass through the network, and they are held in memory.
_MOST_PATCHES_A_SIDE = 64
_LAYER_WIDTH = TOKEN_SIZE // 3
_AXES = 16  # principal components of the tokens
_RESTARTS = 3


def evenly_spread(items: Sequence[Any], count: int) -> list[Any]:
    places = np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)
    return [items[place] for place in places]


def _parts(picture: Picture, side: float, count: int) -> Iterator[Picture]:
    """Yield the picture; or up to ``count`` crops or planes of one that is too large."""
    length, (height, width) = int(_MOST_PATCHES_A_SIDE * side), picture.size
    frames = picture.frames()
    if len(frames) == 1 and height * width <= length**2 and not picture.strip_rows:
        yield picture
        return
    boxes = [
        (slice(top, min(top + length, frame.stop)), slice(left, left + length))
        for frame in frames
        for top in range(frame.start, max(frame.stop - length // 2, frame.start + 1), length)
        for left in range(0, max(width - length // 2, 1), length)
    ]
    for rows, columns in evenly_spread(boxes, count):
        pixels = np.ascontiguousarray(picture.pixels[rows][:, columns])
        yield replace(picture, pixels=pixels, strip_rows=None, stack=None, animation=None)


def _centers(picture: Picture, shape: tuple[int, ...]) -> tuple[NDArray[np.intp], ...]:
    """Return the rows and the columns of the patches' central pixels."""
    spans = zip(shape, picture.size, strict=False)
    return tuple((2 * np.arange(count) + 1) * length // (2 * count) for count, length in spans)


def _points(tokens: Floats) -> Floats:
    centered = tokens - tokens.mean(0)
    axes = np.linalg.eigh(centered.T @ centered)[1][:, -_AXES:]
    return np.asarray(100 * centered @ axes, np.float32)


def _marks(picture: Picture, grid: NDArray[np.int32], side: float) -> Marks:
    """Dot the middle of each patch whose neighbours agree with it; any, in a class with none."""
    padded = np.pad(grid, 1, mode="edge")
    around = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    is_inner = np.all([neighbor == grid for neighbor in around], axis=0)
    values = np.where(is_inner | ~np.isin(grid, grid[is_inner]), grid + 1, 0)
    marks, (rows, columns) = np.zeros(picture.size, np.uint8), _centers(picture, grid.shape)
    for shift in (-int(side / 4), 0, int(side / 4)):
        marks[np.ix_((rows + shift).clip(0, len(marks) - 1), columns)] = values
    return marks


def fit_deep_classes(name: str, images: Sequence[Any], options: Options) -> TaughtModel:
    parts: list[Picture] = []
    for image in images:
        picture = read(image, options)
        if not parts:
            size = picture.frames()[0].stop, picture.size[1]
            side = deep_patch_side(size, picture.is_measurement)
        parts += islice(_parts(picture, side, MOST_PICTURES // len(images)), MOST_PICTURES)
    is_whole = all(options.mask is not None and part.size == options.mask.shape for part in parts)
    options = options if is_whole else replace(options, mask=None)
    tokens, counted, brightness = [], [], []
    with single_threaded_blas():
        for part in parts:
            grid = next(scenes(part)).deep(side).grid(options.jobs)
            places = np.ix_(*_centers(part, grid.shape))
            pixels = part.pixels[:][places].reshape(-1, part.pixels.shape[2])
            shown = visible(part, pixels)
            flags = (
                np.ones(grid.shape[:2], bool) if shown is None else shown.reshape(grid.shape[:2])
            )
            counted.append(flags if options.mask is None else flags & options.mask[places])
            # Only the last layer: the earlier ones would cluster by place as much as by content.
            tokens.append(grid[counted[-1], -_LAYER_WIDTH:])
            brightness.append(pixels[counted[-1].reshape(-1), : part.bands].mean(1))
        k = options.k
        if (patches := sum(map(len, tokens))) < max(k or 2, 2) or not 2 <= (k or 2) <= MAX_CLASSES:
            raise InputError(
                f"{name}: has {patches} patches for --features deep to put in {k or 2} classes; "
                f"give -k from 2 to {MAX_CLASSES}, and a picture with at least as many"
            )
        points = _points(np.concatenate(tokens))
    curve = Curve(Summary(points, np.ones(len(points))))
    method = Method(restarts=_RESTARTS, seed=options.seed)
    notes: tuple[str, ...] = ()
    if not k:
        k = max(2, choose(curve, options.max_k, method).k)
        notes = (f"chose {k} classes; give -k for another number",)
    labels = np.unique(nearest(points, cluster(curve, k, method).centers)[0], return_inverse=True)[
        1
    ]
    means = np.bincount(labels, np.concatenate(brightness)) / np.bincount(labels)
    labels = np.argsort(np.argsort(means, kind="stable"))[labels]  # dark to bright
    examples = []
    for part, flags, own in zip(
        parts, counted, np.split(labels, np.cumsum([*map(len, tokens)])), strict=False
    ):
        patch_labels = np.full(flags.shape, -1, np.int32)
        patch_labels[flags] = own
        examples.append(marked(part, _marks(part, patch_labels, side)))
    return replace(fit_taught(name, examples, options, side), notes=notes)
