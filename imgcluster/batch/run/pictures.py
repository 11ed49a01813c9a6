"""Quantizing or segmenting one file into its results."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from imgcluster.batch.job import Job
from imgcluster.batch.plan import files
from imgcluster.batch.plan.mode import check_kind
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Record
from imgcluster.batch.run.side_files import add_side_files
from imgcluster.batch.run.staging import Staging
from imgcluster.errors import InputError, OutputError, QualityError
from imgcluster.load import Reading, load
from imgcluster.options.kinds import STANDARD_STREAM
from imgcluster.pipeline.load import read
from imgcluster.pipeline.path import quantized_with_file, segment_picture
from imgcluster.pipeline.write.parts import Result, picture_bytes
from imgcluster.results import Quantized, Segmented, Streamed, Traced
from imgcluster.types import Picture
from imgcluster.write.files import Content
from imgcluster.write.pictures import FORMATS, JPEG_NOTE, check_fit, format_of

_HELD_ROWS = 1024


class _NothingSavedError(Exception):
    pass


def convert(job: Job, task: Task, staging: Staging) -> Record:
    if not job.options.objects:
        return _converted(job, task, staging)
    from imgcluster.batch.run.objects import with_objects

    return with_objects(job, task, staging, _converted)


def _converted(job: Job, task: Task, staging: Staging) -> Record:
    picture = read(task.image(), job.options, _may_stream(job, task), _how_to_stream(job))
    check_kind(job, picture)
    path, format = _destination(job, task, picture)
    staging.check_picture(path)
    check_fit(
        str(path), format, (picture.frames()[0].stop, picture.size[1]), bool(picture.animation)
    )
    before = len(task.data) if task.data is not None else Path(task.source).stat().st_size
    if staging.is_source(path):
        from imgcluster.batch.run.in_place import Replacement, as_it_stands

        staging.replacement = Replacement(path, picture, format, job.options)
        if staging.replacement.is_done:
            job = replace(job, options=as_it_stands(job.options))
    try:
        if picture.strip_rows:
            record = _streamed(job, task, picture, path, staging)
        else:
            record = _held(job, task, picture, (path, format), staging, before)
    except (QualityError, _NothingSavedError) as miss:
        if job.options.resize:  # The original has the wrong size.
            raise
        record = _kept(job, task, picture, staging, str(miss))
    if staging.replacement:
        record = staging.replacement.described(record)
    return replace(record, bytes_before=before)


def _may_stream(job: Job, task: Task) -> bool:
    if not files.may_stream(job):
        return False
    return not task.file or job.replaces_inputs or format_of(task.file) == "tiff"


def _how_to_stream(job: Job) -> str:
    if job.options.mode_traits.is_connected:
        return "use --mode classes, which reads it in strips"
    return "leave out what needs it whole, such as extra pictures or a format other than TIFF"


def _destination(job: Job, task: Task, picture: Picture) -> tuple[Path, str]:
    """Return the picture's path and format."""
    if job.options.in_place and (picture.is_measurement or job.options.standardize):
        raise InputError(
            f"{picture.name}: a preview must not replace its measurement data; leave out --in-place"
        )
    if job.replaces_inputs:
        own = picture.format if picture.format in FORMATS else None
        if (
            not own
            or job.options.format not in (None, "same", own)
            or (own == "jpeg" and not job.options.format)
        ):
            raise InputError(
                f"{picture.name}: a {picture.format} file cannot be replaced by this result "
                "without losing its palette or its format; write elsewhere with -o"
            )
        return Path(task.source), own
    if task.file and task.file != STANDARD_STREAM:
        return Path(task.file), format_of(task.file)
    format = files.picture_format(
        job, picture.format, bool(picture.animation), bool(picture.strip_rows), bool(picture.stack)
    )
    suffix = files.picture_suffix(job, Path(task.source).suffix, format)
    return Path(task.file or task.stem + suffix), format


def _held(
    job: Job, task: Task, picture: Picture, target: tuple[Path, str], staging: Staging, before: int
) -> Record:
    path, format = target
    options = replace(job.options, format=format)

    def encoded(max_bytes: int | None) -> tuple[Result, bytes, int]:
        """Return the result, its file, and how many of those bytes are the input's metadata."""
        result: Result
        if job.command == "segment":
            result, plain = segment_picture(picture, options, staging.on_objects), None
        else:
            result, plain = quantized_with_file(picture, replace(options, max_bytes=max_bytes))
        if plain is None:
            shown = _fitting(result, format, staging)
            plain = picture_bytes(shown, str(path), format, options.jobs)
        if not staging.replacement:
            return result, plain, 0
        data = staging.replacement.completed(plain, len(result.palette))
        return result, data, len(data) - len(plain)

    result, data, added = encoded(options.max_bytes)
    if added and options.max_bytes and added < options.max_bytes < len(data):
        result, data, _ = encoded(options.max_bytes - added)
    if job.options.skip_if_larger and len(data) >= before:
        raise _NothingSavedError(f"{picture.name}: the result, {len(data):,} bytes, saves nothing")
    if options.max_bytes and len(data) > options.max_bytes:
        raise OutputError(f"{picture.name}: takes {len(data)} bytes; raise --max-bytes")
    size = staging.add_picture(path, data)
    add_side_files(job, task, picture, result, staging)
    return replace(
        _described(job, task, picture, result, path),
        bytes_after=size,
        notes=(*result.notes, JPEG_NOTE) if format == "jpeg" else result.notes,
        quality=result.quality if isinstance(result, Quantized) else None,
        thumbnails=thumbnails_of(job, picture, result),
    )


def _fitting(result: Result, format: str, staging: Staging) -> Result:
    """Return one plane of a stack for a format that holds no more; the labels have them all."""
    if not (isinstance(result, Segmented) and result.stack) or format == "tiff":
        return result
    staging.notes.append(f"{format.upper()} shows one plane of the stack; TIFF holds them all")
    planes = result.labels.reshape(-1, *result.labels.shape[-2:])
    return replace(result, labels=planes[result.stack.shown_plane], stack=None)


def _streamed(job: Job, task: Task, picture: Picture, path: Path, staging: Staging) -> Record:
    from imgcluster.pipeline.stream import stream_picture

    sizes = {}

    def add(file: Path, content: Content) -> None:
        if file == path:
            if staging.replacement:
                content = staging.replacement.completed(content)
            sizes[file] = staging.add_picture(file, content)
        else:
            staging.add_side_file(file, content)

    result = stream_picture(picture, path, job.options, add, staging.on_objects)
    staging.notes += result.notes
    add_side_files(job, task, picture, result, staging)
    record = replace(_described(job, task, picture, result, path), bytes_after=sizes[path])
    if not job.thumbnail_side:
        return record
    # The limit has the result streamed too, unless it is only a few rows of tiles.
    limit = max(picture.size[0] - 1, _HELD_ROWS) * picture.size[1]
    after = load(staging.readable(path), Reading(limit, may_stream=True, takes_stacks=True))
    return replace(record, thumbnails=thumbnails_of(job, picture, after))


def _described(
    job: Job, task: Task, picture: Picture, result: Result | Streamed, path: Path
) -> Record:
    record = Record(
        task.source,
        "written",
        str(path),
        palette=tuple(result.palette.hex),
        color_names=result.palette.names if any(result.palette.names) else (),
        shares=tuple(result.palette.shares.tolist()),
        pixels=result.pixels,
        mse=result.mse,
    )
    if isinstance(result, Quantized) or (isinstance(result, Streamed) and not result.table):
        return replace(record, psnr=result.psnr)
    from imgcluster.write.labels import table_lines

    return replace(
        record,
        confidence=result.confidence,
        table=table_lines(task.name, result.table, result.mse, picture.band_names, picture.stack),
    )


def _kept(job: Job, task: Task, picture: Picture, staging: Staging, reason: str) -> Record:
    """Pass the original on, so that the output tree has no hole."""
    from imgcluster.write.metadata import stripped

    path = Path(
        task.file or task.stem + files.kept_suffix(Path(task.source).suffix, picture.format)
    )
    cause = reason.partition(";")[0]
    is_named = task.file not in (None, STANDARD_STREAM, task.source)
    asked = (
        format_of(str(path)) if is_named else task.file == STANDARD_STREAM and job.options.format
    )
    if asked and asked not in ("same", picture.format):
        raise OutputError(
            f"{cause}, and the {picture.format} original cannot be kept as {asked}; use -o DIR"
        )
    if staging.is_source(path):
        size = path.stat().st_size
    else:
        assert picture.format
        original = task.data or Path(task.source).read_bytes()
        size = staging.add_picture(path, stripped(picture.name, picture.format, original))
    if job.options.max_bytes and size > job.options.max_bytes:
        raise OutputError(f"{cause}, and the original is over --max-bytes; raise that")
    if any(files.side_files(job)) or job.options.background:
        staging.notes.append("the original is kept as it is, so other options had no effect on it")
    note = cause.removeprefix(f"{picture.name}: ")
    thumbnails = thumbnails_of(job, picture, picture)
    return Record(
        task.source, "kept", str(path), notes=(note,), bytes_after=size, thumbnails=thumbnails
    )


def thumbnails_of(job: Job, before: Picture, after: Picture | Result | Traced) -> tuple[Any, ...]:
    if not job.thumbnail_side:
        return ()
    from imgcluster.report.thumbnails import thumbnails

    return thumbnails(before, after, job.thumbnail_side, job.options)
