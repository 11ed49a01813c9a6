"""From the strokes that were given to marks: 0 is unmarked, and n marks label n - 1."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import to_hex
from imgcluster.errors import InputError
from imgcluster.features.display import displayed, preview
from imgcluster.load import Reading, load
from imgcluster.load.strokes import (
    MAX_CLASSES,
    Strokes,
    class_colors,
    numbered,
    read_strokes,
    with_stored_greys,
)
from imgcluster.models import TaughtModel
from imgcluster.options.examples import matched
from imgcluster.options.table import Options
from imgcluster.pipeline.view import viewable
from imgcluster.types import Picture
from imgcluster.write.labels import label_colors

Marks = NDArray[np.uint8]


def _size_in_words(picture: Picture) -> str:
    frames = picture.frames()
    planes = f" in {len(frames)} planes" if len(frames) > 1 else ""
    return f"{picture.size[1]}x{frames[0].stop}{planes}"


def strokes_on(picture: Picture, source: Any, options: Options) -> Strokes:
    """Read the strokes that were drawn on a picture."""
    if picture.stack and isinstance(source, np.ndarray) and source.size == np.prod(picture.size):
        source = source.reshape(-1, source.shape[-1])
    reading = Reading(options.max_pixels, jobs=options.jobs, keeps_indices=True, takes_stacks=True)
    drawn = load(source, reading)
    if not isinstance(source, str):
        drawn = replace(drawn, name=drawn.name if drawn.format else "examples")
    if drawn.size != picture.size:
        raise InputError(
            f"{drawn.name}: is {_size_in_words(drawn)}, but {picture.name} is "
            f"{_size_in_words(picture)}; save the strokes at the picture's size, uncropped"
        )

    @cache
    def shown() -> Marks:
        if drawn.value_range:
            return displayed(drawn, options.jobs).pixels[:]
        values = drawn.pixels[:].reshape(-1, drawn.pixels.shape[2])
        return preview(values, 0, values.max()).reshape(*drawn.size, 3)

    ours = label_colors(drawn.name, MAX_CLASSES, has_gaps=False)
    assert ours is not None
    view = replace(options, mask=None)
    stored = with_stored_greys(drawn, source, reading)
    return read_strokes(stored, shown, lambda: viewable(picture, view).pixels[:], ours)


def brush_colors(all_strokes: Iterable[Strokes]) -> Marks:
    """Return the colours of the classes across several files, from dark to bright."""
    brushes, highest, name = [], 0, ""
    for strokes in all_strokes:
        if strokes.colors is not None:
            brushes.append((strokes.colors, strokes.radius))
        elif strokes.marks.max() > highest:
            highest, name = int(strokes.marks.max()), strokes.name
    colors = class_colors(brushes)
    if len(colors) > MAX_CLASSES:
        raise InputError(f"the strokes have {len(colors)} colours; use the same few in every file")
    if 0 < len(colors) < highest:
        raise InputError(
            f"{name}: has {highest} numbered classes, but the other strokes {len(colors)} colours, "
            "so which is which is open; draw every class in colour, or number them all"
        )
    return colors


def check_classes(name: str, present: NDArray[np.bool_], colors: Marks) -> None:
    """Refuse strokes that cannot tell one class from another."""
    if not present.any():
        raise InputError(
            f"{name}: has no strokes on pixels that count; draw on two classes or more"
        )
    if present.sum() == 1:
        color = f", {to_hex(colors[present.argmax()])}" if len(colors) else ""
        raise InputError(
            f"{name}: the strokes mark a single class{color}; draw on a second too, such as the "
            "background, in another colour or value"
        )


def colors_note(colors: Marks, names: tuple[str, ...]) -> tuple[str, ...]:
    """Say which label each brush became."""
    if not len(colors):
        return ()
    labels = [f"{label} {name}" for label, name in enumerate(names)] or map(str, range(len(colors)))
    pairs = (f"{to_hex(color)} is {label}" for color, label in zip(colors, labels, strict=False))
    return (f"stroke colours, from dark to bright: {', '.join(pairs)}",)


def own_source(picture: Picture, options: Options) -> Any:
    """Return what holds the strokes for one picture."""
    examples = options.examples
    assert examples
    if not examples.by_input:
        return matched(examples, [Path(picture.name).as_posix()], is_strict=False)[0]
    if picture.name not in examples.by_input:
        raise InputError(
            f"{picture.name}: has no strokes, and regions grow only from a picture's own; draw "
            "some, or leave out --mode regions to teach classes that label any picture"
        )
    return examples.by_input[picture.name]


def own_marks(picture: Picture, options: Options) -> tuple[str, Marks, Marks]:
    """Return the name, the marks and the class colours of the strokes for one picture."""
    strokes = strokes_on(picture, own_source(picture, options), options)
    assert options.examples
    colors = brush_colors([strokes]) if options.examples.colors is None else options.examples.colors
    return strokes.name, numbered(strokes, colors), colors


def teaching_notes(model: TaughtModel) -> tuple[str, ...]:
    """Say what the brushes became, and how well the model labels strokes that it did not see."""
    accuracy = model.held_out_accuracy
    titles = [name or f"label {label}" for label, name in enumerate(model.palette.names)]
    each = ", ".join(
        f"{title} {'has no strokes' if np.isnan(share) else format(share, '.0%')}"
        for title, share in zip(titles, accuracy, strict=True)
    )
    names = model.palette.names if any(model.palette.names) else ()
    return (
        *colors_note(model.stroke_colors, names),
        f"labels {np.nanmean(accuracy):.0%} of held-out strokes right ({each})",
    )
