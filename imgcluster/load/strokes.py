"""Reading strokes as people make them: label images, layers, numbers, or paint on a ground."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import LUMA, to_hex
from imgcluster.errors import InputError
from imgcluster.frozen import frozen
from imgcluster.load.brushes import EXACT, LOSSY, find_brushes, packed
from imgcluster.load.decoded import Reading
from imgcluster.load.finishing import finished
from imgcluster.load.formats import ImageFile
from imgcluster.load.pipeline import decode
from imgcluster.types import Picture

Pixels = NDArray[np.uint8]

MAX_CLASSES = 255
_NUMBERS_BELOW = 64
_MOST_BRUSHES = 63
_LABELS_NAME = re.compile(r"-labels\.(png|tiff?)$", re.IGNORECASE)
_LOSSY_FORMATS = {"jpeg", "webp", "avif", "heic"}


@frozen()
class Strokes:
    name: str
    marks: Pixels  # (h, w): 0 is unmarked, and n is label n - 1, or else colour n - 1
    colors: Pixels | None = None  # (n, 3), where only the other files can say which labels they are
    radius: float = 0  # Colours this close are one.


def with_stored_greys(drawn: Picture, source: Any, reading: Reading) -> Picture:
    """Return a grey file without its profile, which would change values that are numbers."""
    if not (
        isinstance(source, str) and drawn.format and drawn.bands == 1 and Path(source).is_file()
    ):
        return drawn
    decoded = decode(ImageFile(source), drawn.format, reading)
    return finished(
        drawn.name, drawn.format, replace(decoded, profile=None, color_space=None), reading
    )


def read_strokes(
    drawn: Picture,
    own_view: Callable[[], Pixels],
    picture_view: Callable[[], Pixels],
    label_colors: Pixels,
) -> Strokes:
    """Decide what kind of file ``drawn`` is, and return its strokes.

    ``own_view`` gives the file as 8-bit RGB or RGBA, and ``picture_view`` the picture that it
    belongs to. ``label_colors`` are those of our own label images.
    """
    name, is_lossy = drawn.name, drawn.format in _LOSSY_FORMATS
    is_layer = drawn.has_alpha and own_view()[..., 3].min() < 255
    numbers = _numbers(drawn)
    if _LABELS_NAME.search(name):
        return Strokes(name, _label_marks(name, own_view(), numbers, label_colors))
    if not is_layer and numbers is not None and numbers.max() < _NUMBERS_BELOW:
        if numbers.min() < 0:
            raise InputError(
                f"{name}: holds negative values; in strokes 0 is unmarked and n marks label n - 1, "
                "so add 1 to labels"
            )
        return Strokes(name, numbers.astype(np.uint8))
    tolerance = LOSSY if is_lossy else EXACT
    shown = own_view()
    colors = np.ascontiguousarray(shown[..., :3])
    ground, is_drawn = _ground(shown, picture_view(), is_layer, tolerance.least_change)
    brushes, marks = find_brushes(colors, ground, is_drawn, tolerance)
    # Strokes may be mostly soft edge; a file that is drawn on all over has no such excuse.
    least_share = 0.5 if is_drawn.mean() > 0.5 else 0.02
    if len(brushes) > _MOST_BRUSHES or np.count_nonzero(marks) < is_drawn.sum() * least_share:
        raise InputError(
            f"{name}: is not strokes of a few solid colours, on transparency, on black or on a "
            "copy of the picture; export the layer of strokes alone, as PNG"
        )
    return Strokes(name, marks.astype(np.uint8), brushes, tolerance.radius)


def _numbers(drawn: Picture) -> NDArray[Any] | None:
    """Return an indexed or grey file's (h, w) stored values, if they are whole numbers."""
    if drawn.indices is not None:
        return drawn.indices
    bands = np.moveaxis(drawn.pixels[:], 2, 0)[: drawn.bands]
    is_grey = all(np.array_equal(bands[0], band) for band in bands[1:])
    is_whole = bands.dtype.kind != "f" or np.array_equal(bands[0], np.rint(bands[0]))
    return bands[0] if is_grey and is_whole else None


def _changes(first: Pixels, second: Pixels) -> Pixels:
    """Return each pixel's largest difference in red, green or blue."""
    gaps = np.maximum(first[..., :3], second[..., :3]) - np.minimum(first[..., :3], second[..., :3])
    return np.asarray(np.maximum(np.maximum(gaps[..., 0], gaps[..., 1]), gaps[..., 2]))


def _ground(
    shown: Pixels, view: Pixels, is_layer: bool, least_change: float
) -> tuple[Pixels | None, NDArray[np.bool_]]:
    """Return what the strokes were drawn on, unless that is transparent, and where they are."""
    if is_layer:
        alpha = shown[..., 3]
        is_drawn = alpha > alpha.max() // 3
        # A copy of a picture that has transparency of its own is no layer.
        if view.shape[2] == 3 or (is_drawn != (view[..., 3] > 85)).mean() > (~is_drawn).mean() / 4:
            return None, is_drawn
        return view[..., :3], is_drawn & (
            (_changes(shown, view) > least_change) | (view[..., 3] == 0)
        )
    black = np.broadcast_to(np.uint8(0), (*shown.shape[:2], 3))
    off_black, off_picture = (_changes(shown, ground) > least_change for ground in (black, view))
    if off_picture.sum() < min(off_black.sum(), off_picture.size / 2):
        return view[..., :3], off_picture
    return black, off_black


def _label_marks(
    name: str, shown: Pixels, numbers: NDArray[Any] | None, label_colors: Pixels
) -> Pixels:
    """Go by our colours where the file has them, as editors reorder a table or drop it."""
    codes, known = packed(shown), packed(label_colors)
    order = np.argsort(known)
    nearest = order[np.searchsorted(known[order], codes).clip(max=len(known) - 1)]
    is_ours = known[nearest] == codes
    is_visible = shown[..., 3] > 127 if shown.shape[2] == 4 else np.ones(codes.shape, bool)
    if numbers is not None and not is_ours.any():
        is_unlabelled = ~is_visible | (numbers < 0) | (numbers == 255) | (numbers == 65535)
        if (highest := numbers.max(where=~is_unlabelled, initial=0)) >= MAX_CLASSES:
            raise InputError(f"{name}: has label {highest}; strokes hold {MAX_CLASSES} at most")
        return np.where(is_unlabelled, 0, numbers + 1).astype(np.uint8)
    marks = np.where(is_ours & is_visible, nearest + 1, 0).astype(np.uint8)
    is_foreign = ~is_ours & is_visible & (codes > 0)
    if not is_foreign.any():
        return marks
    colors = np.ascontiguousarray(shown[..., :3])
    brushes, corrections = find_brushes(colors, None, is_visible, EXACT)
    candidates = label_colors[: max(marks.max(), _NUMBERS_BELOW)].astype(float)
    for number, brush in enumerate(brushes, 1):
        gaps = np.linalg.norm(candidates - brush, axis=1)
        if np.linalg.norm(brush) <= EXACT.radius:  # Black erases.
            continue
        if gaps.min() > EXACT.radius:
            raise InputError(
                f"{name}: {to_hex(brush)} is no label's colour; correct it with colours picked "
                "from the image, or drop -labels from its name to make each colour a class"
            )
        marks[is_foreign & (corrections == number)] = gaps.argmin() + 1
    return marks


def class_colors(all_colors: Sequence[tuple[Pixels, float]]) -> Pixels:
    """Return the distinct colours of several files' (colours, radius), from dark to bright."""
    found: list[Pixels] = []
    for colors, radius in sorted(all_colors, key=lambda each: each[1]):  # exact files first
        known = np.array(found, float).reshape(-1, 3)
        found += [c for c in colors if not (np.linalg.norm(known - c, axis=1) <= radius).any()]
    distinct = np.array(found, np.uint8).reshape(-1, 3)
    return distinct[np.lexsort([*distinct.T, distinct @ LUMA])]


def numbered(strokes: Strokes, colors: Pixels) -> Pixels:
    """Return marks in which n is label n - 1, given the `class_colors` of all the files."""
    if strokes.colors is None or not len(strokes.colors):
        return strokes.marks
    gaps = np.linalg.norm(strokes.colors[:, None] - colors.astype(float), axis=2)
    table = np.append(0, gaps.argmin(1) + 1).astype(np.uint8)
    return np.asarray(table[strokes.marks])
