"""The content of the files that belong to one picture. plan.files says which there are."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from imgcluster.batch.job import Job
from imgcluster.batch.plan.files import SideFile, side_files
from imgcluster.batch.plan.task import Task
from imgcluster.batch.run.staging import Staging
from imgcluster.models import Model
from imgcluster.pipeline.write.parts import document_bytes, part_files, traced_bytes
from imgcluster.results import Streamed
from imgcluster.types import Palette, Picture
from imgcluster.write.files import Content

Files = Iterator[tuple[Path, Content]]


class Subject(NamedTuple):
    """What side files are made from."""

    job: Job
    picture: Picture
    result: Any  # Quantized, Segmented, Streamed or Traced
    notes: list[str]  # to add to
    palette: Palette
    model: Model | None


def _plot(subject: Subject, path: Path) -> Files:
    from imgcluster.report.plots import figure_bytes, result_figure

    figure = result_figure(subject.picture, subject.result, subject.job.options)
    yield path, figure_bytes(figure, path.name)


def _palette(subject: Subject, path: Path) -> Files:
    from imgcluster.palettes import alpha_note

    subject.notes.extend(alpha_note(subject.palette, str(path)))
    yield path, document_bytes(subject.palette, path)


def _model(subject: Subject, path: Path) -> Files:
    if subject.model:
        yield path, document_bytes(subject.model, path)


def _labels(subject: Subject, path: Path) -> Files:
    """Labels are a PNG, unless they are a stack; a calibration gets them a TIFF too."""
    picture, is_tiff = subject.picture, path.suffix == ".tif"
    is_due = (picture.calibration or picture.stack) if is_tiff else not picture.stack
    if is_due and not isinstance(subject.result, Streamed):
        yield from part_files(subject.result, "labels", path, subject.job.options.jobs)


def _polygons(subject: Subject, path: Path) -> Files:
    from imgcluster.pipeline.write.measurements import polygons_content

    yield path, polygons_content(subject.result, subject.picture.name)


def _sheet(subject: Subject, path: Path) -> Files:
    yield path, traced_bytes(subject.result, "sheet", path)


# A kind that is not here is a part of the result.
CONTENTS: dict[str, Callable[[Subject, Path], Files]] = {
    "labels": _labels,
    "tiff labels": _labels,
    "polygons": _polygons,
    "sheet": _sheet,
    "plot": _plot,
    "palette": _palette,
    "model": _model,
}


def _files(subject: Subject, side: SideFile, path: Path) -> Files:
    if side.kind in CONTENTS:
        yield from CONTENTS[side.kind](subject, path)
    elif side.kind in subject.job.parts and not isinstance(subject.result, Streamed):
        # A streamed picture's parts were written with its strips.
        yield from part_files(subject.result, side.kind, path, subject.job.options.jobs)


def add_side_files(
    job: Job,
    task: Task,
    picture: Picture,
    result: Any,
    staging: Staging,
    palette: Palette | None = None,
    model: Model | None = None,
) -> None:
    """Stage a picture's side files. The palette and the model are the result's, unless given."""
    if palette is None:
        palette, model = result.palette, result.model
    subject = Subject(job, picture, result, staging.notes, palette, model)
    for side in side_files(job):
        path, before = Path(side.path(task.stem)), len(staging.paths)
        for file, content in _files(subject, side, path):
            staging.add_side_file(file, content)
        if side.is_numbered:
            staging.notes += _stale_note(path, staging.paths[before:])


def _stale_note(family: Path, written: list[str]) -> list[str]:
    """Point out numbered files of an earlier result, which would pass for this one's."""
    for number in (len(written), 0, "00", "000"):
        path = family.with_stem(f"{family.stem}-{number}")
        if path.exists() and str(path) not in written:
            return [f"{path} and any like it are from an earlier result; delete them"]
    return []
