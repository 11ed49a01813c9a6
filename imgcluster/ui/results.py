"""The result of an order for one picture: the very files that saving would write, or a preview."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.batch.job import Job
from imgcluster.batch.record.outcome import Record
from imgcluster.batch.rehearsal import Rehearsal, Rehearsed
from imgcluster.load import ImageFile, Reading, load
from imgcluster.options.modes import is_measured
from imgcluster.options.resolve import resolve
from imgcluster.options.table import Options
from imgcluster.pipeline.path import quantize_picture
from imgcluster.pipeline.write.parts import picture_bytes
from imgcluster.report.pixels import as_shown
from imgcluster.types import Picture
from imgcluster.ui.drawings import Drawings
from imgcluster.ui.library import Entry
from imgcluster.ui.orders import Order
from imgcluster.ui.pictures import Held, Pictures, quick_png
from imgcluster.write.pictures import FORMATS

_MOST_VIEWS = 40
_SMALLEST_DRAFTED = 300  # pixels a side
_FORMAT_OF = {suffix: name for name, traits in FORMATS.items() for suffix in traits.suffixes}


class View(NamedTuple):
    """One of a result's files that lies over the picture."""

    title: str
    format: str
    data: bytes

    def for_browser(self) -> tuple[bytes, str]:
        if self.format != "tiff":
            return self.data, "svg+xml" if self.format == "svg" else self.format
        picture = load(ImageFile(self.title, self.data), Reading(takes_stacks=True))
        return quick_png(as_shown(picture, resolve("pixel_features", None, {})).pixels[:]), "png"


class Shown(NamedTuple):
    record: Record
    views: list[View]
    is_draft: bool


def _views(rehearsed: Rehearsed, held: Held) -> list[View]:
    views: dict[str, View] = {}
    stem = Path(rehearsed.stem).name
    for path in map(Path, rehearsed.record.outputs[:_MOST_VIEWS]):
        is_main = str(path) == rehearsed.record.output
        title = "result" if is_main else path.stem.removeprefix(stem).lstrip("-") or "svg"
        format = _FORMAT_OF.get(path.suffix.lower())
        if is_main and rehearsed.record.status == "kept":  # perhaps in a format that is only read
            views[title] = View(title, *held.original()[::-1])
        elif format and title != "palette" and str(path) in rehearsed.files:
            views.setdefault(title, View(title, format, rehearsed.files[str(path)]))
    return list(views.values())


def _in_palette(picture: Picture, record: Record, options: Options) -> list[View]:
    """`palette` writes no picture, but one shows which pixels each colour stands for."""
    if picture.is_measurement or options.standardize:
        return []
    mapping = resolve("quantize", None, {"palette": record.palette, "space": options.space})
    data = picture_bytes(quantize_picture(picture, mapping), picture.name, "png", None)
    return [View("result", "png", data)]


def _drafted(plane: NDArray[Any], held: Held) -> NDArray[Any]:
    if plane.shape == held.picture.size:
        picture = replace(held.picture, pixels=plane[..., None], strip_rows=None)
    else:  # One plane of a mask covers all of a stack's.
        picture = Picture(held.path, plane[..., None])
    return held.drafted(picture).pixels[:][..., 0]


def _for_draft(job: Job, held: Held) -> Job:
    """Scale the options that count pixels or bytes."""
    options, share = job.options, math.prod(held.draft.size) / math.prod(held.size)
    mask = options.mask_for(held.picture) if job.command != "palette" else None
    return job.with_options(
        min_region=math.ceil(options.min_region * share),
        max_bytes=options.max_bytes and math.ceil(options.max_bytes * share**0.5),
        mask=None if mask is None else _drafted(mask, held),
        min_width=options.min_width and options.min_width * share**0.5,
        skip_if_larger=False,
        objects=False,
        polygons=None,
    )


def show(
    order: Order, entry: Entry, pictures: Pictures, drawings: Drawings, is_draft: bool
) -> Shown | None:
    """Return the result; None if a preview is asked for and would be no faster or no guide."""

    def held_at(path: str) -> Held:
        return pictures.open(path, order.job.options)

    def picture_of(path: str) -> Picture:
        return held_at(path).draft if is_draft else held_at(path).picture

    held = held_at(entry.path)
    if is_draft and (held.is_too_large or max(held.size) < _SMALLEST_DRAFTED):
        return None
    is_draft |= held.is_too_large
    job = replace(order.job, options=order.job.options.resolved(is_measured(held.picture)))
    job = job.with_options(plot=None, report=None)
    inputs: list[str | ImageFile] = [*order.inputs]
    if is_draft and job.mirrors_site:  # It works on a file, and keeps its format.
        if held.picture.format != "png":
            return None
        inputs = [ImageFile(entry.path, held.draft_file())]
    rehearsal = Rehearsal(_for_draft(job, held) if is_draft else job, inputs, picture_of)
    if examples := rehearsal.job.options.examples:
        # The files hold the same marks, but would have to be decoded.
        drawn = {each.path: drawings.of(each).marks for each in drawings.marked(entry.group)}
        by_input = {
            path: _drafted(marks, held_at(path)) if is_draft else marks
            for path, marks in drawn.items()
            if path in examples.by_input and marks is not None
        }
        rehearsal.job = rehearsal.job.with_options(examples=replace(examples, by_input=by_input))
    rehearsed = rehearsal.result_of(entry.path)
    record = rehearsed.record
    if job.command == "palette" and not record.error:
        return Shown(record, _in_palette(picture_of(entry.path), record, job.options), is_draft)
    return Shown(record, _views(rehearsed, held), is_draft)


def figures(record: Record) -> dict[str, Any]:
    """Return what the page says of a result: the record of ``--json``, and the colours' names."""
    fields = record.to_json()
    segments = fields.pop("segments", [])
    names = record.color_names or [segment["name"] for segment in segments[: record.colors]]
    mse = record.mse if record.mse is not None and np.isfinite(record.mse) else None
    return fields | {"names": names, "mse": mse}
