"""Which files a job writes. A new kind of file is a row here, and a function for its content."""

from collections.abc import Iterator
from typing import NamedTuple

from imgcluster.batch.job import Job, is_suffix
from imgcluster.batch.plan.task import Plan, RunFile
from imgcluster.options.kinds import STANDARD_STREAM
from imgcluster.pipeline.write.parts import PART_ENDINGS
from imgcluster.write.pictures import FORMATS

_NUMBERED_PARTS = {"masks", "cutouts"}
_STREAMED_FORMATS = {"tiff", "npy"}


class SideFile(NamedTuple):
    """A file that belongs to one picture."""

    kind: str  # a part of the result, or a key of run.side_files.CONTENTS
    ending: str = ""  # added to the picture's stem
    named: str | None = None  # the whole path instead, where the user gave one
    is_numbered: bool = False  # a file for each label: -mask.png stands for -mask-0.png, ...

    def path(self, stem: str) -> str:
        return self.named or stem + self.ending


def _beside_or_named(kind: str, name: str) -> SideFile:
    return SideFile(kind, f"-{kind}{name}") if is_suffix(name) else SideFile(kind, named=name)


def side_files(job: Job) -> Iterator[SideFile]:
    """Yield each file that a picture may get."""
    for part in job.parts:
        yield SideFile(part, PART_ENDINGS[part], is_numbered=part in _NUMBERED_PARTS)
    if "labels" in job.parts:
        yield SideFile("tiff labels", "-labels.tif")
    if job.options.polygons:
        yield _beside_or_named("polygons", job.options.polygons)
    if isinstance(job.options.sheet, str):
        yield _beside_or_named("sheet", job.options.sheet)
    if job.options.plot:
        yield _beside_or_named("plot", job.options.plot)
    for name in job.palette_files:
        if _belongs_to_picture(job, name):
            yield _beside_or_named("palette", name)
    if job.options.save_model and not job.options.shared:
        yield SideFile("model", named=job.options.save_model)


def run_files(job: Job, plan: Plan) -> Iterator[RunFile]:
    """Yield each file that speaks for the whole run; record.totals makes their content."""
    if job.command == "segment" and job.output != STANDARD_STREAM:
        yield RunFile("table", _table_path(plan, "segments.csv"))
    if job.options.objects:
        yield RunFile("objects", _table_path(plan, "objects.csv"))
    for name in job.palette_files:
        if name != STANDARD_STREAM and not _belongs_to_picture(job, name):
            yield RunFile("palettes" if job.options.each else "palette", name)
    if job.options.save_model and job.options.shared:
        yield RunFile("model", job.options.save_model)
    if job.options.report:
        yield RunFile("report", job.options.report)


def _belongs_to_picture(job: Job, palette_file: str) -> bool:
    if palette_file == STANDARD_STREAM or (job.command == "palette" and not job.options.each):
        return False
    return is_suffix(palette_file) or job.is_single


def _table_path(plan: Plan, name: str) -> str:
    if plan.folder and not plan.is_single:
        return str(plan.folder / name)
    return f"{plan.tasks[0].stem}-{name}"


def may_stream(job: Job) -> bool:
    """Say whether the job allows a picture to be written as a TIFF, a strip at a time."""
    is_plain = set(job.parts) <= {"labels"} and not (job.options.plot or job.options.skip_if_larger)
    is_tiff = job.options.format in (None, "same", "tiff") and job.output != STANDARD_STREAM
    return is_plain and is_tiff and job.options.can_stream


def picture_format(
    job: Job,
    source_format: str | None,
    is_animated: bool = False,
    is_streamed: bool = False,
    is_stack: bool = False,
) -> str:
    """Return the format of a picture whose file the user did not name."""
    if is_streamed or (is_stack and not job.options.format):
        return "tiff"
    if job.options.format == "same" or (is_animated and not job.options.format):
        return source_format if source_format in FORMATS else "png"
    return job.options.format or "png"


def picture_suffix(job: Job, source_suffix: str, format: str) -> str:
    suffixes = FORMATS[format].suffixes
    keeps_suffix = job.options.format == "same" and source_suffix.lower() in suffixes
    return source_suffix if keeps_suffix else suffixes[0]


def kept_suffix(source_suffix: str, source_format: str | None) -> str:
    """Return the suffix of an original that is passed on."""
    return source_suffix or f".{source_format}"


def possible_suffixes(job: Job, source_suffix: str, source_format: str | None) -> set[str]:
    """Return each suffix that a picture may get; which one, only its pixels can tell."""
    if job.command == "palette":
        return set()
    if job.command == "trace":
        return {".svg"}
    animates = source_format in FORMATS and bool(FORMATS[source_format].longest_delay)
    streams = source_format in _STREAMED_FORMATS and may_stream(job)
    stacks = source_format in _STREAMED_FORMATS and job.command == "segment"
    formats = {
        picture_format(job, source_format),
        picture_format(job, source_format, animates, streams),
        picture_format(job, source_format, is_stack=stacks),
    }
    suffixes = {picture_suffix(job, source_suffix, format) for format in formats}
    if job.options.skip_if_larger or job.options.quality is not None:
        suffixes.add(kept_suffix(source_suffix, source_format))
    return suffixes
