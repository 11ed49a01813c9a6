"""Quantizing or segmenting one file into its results."""

from dataclasses import replace
from pathlib import Path

from imgcluster.api.quantizing import quantize_picture
from imgcluster.api.saving import PART_ENDINGS, Result, part_files, picture_bytes
from imgcluster.api.surveying import read
from imgcluster.batch.job import STANDARD_STREAM, Job
from imgcluster.batch.plan import Task
from imgcluster.batch.records import Record
from imgcluster.batch.writer import Writer
from imgcluster.errors import InputError, OutputError, QualityError
from imgcluster.load import Reading
from imgcluster.results import Quantized, Streamed, psnr
from imgcluster.types import Picture
from imgcluster.write.files import Content, Outputs
from imgcluster.write.pictures import FORMATS, JPEG_NOTE, check_fit, format_of


def _may_stream(job: Job, task: Task) -> bool:
    is_file = task.file not in (None, STANDARD_STREAM) and not job.in_place
    format = format_of(task.file) if task.file and is_file else job.format
    is_plain = set(job.parts) <= {"labels"} and not (job.plot or job.skip_if_larger)
    is_tiff = format in (None, "same", "tiff") and task.file != STANDARD_STREAM
    return is_plain and is_tiff and job.options.can_stream


def _destination(job: Job, task: Task, picture: Picture) -> tuple[Path, str]:
    """Return the picture's path and format."""
    own = picture.format if picture.format in FORMATS else None
    if job.in_place and (picture.is_measurement or job.options.standardize):
        raise InputError(
            f"{picture.name}: a preview must not replace its readings; leave out --in-place"
        )
    if job.in_place and not job.output:
        if not own or job.format not in (None, "same", own) or (own == "jpeg" and not job.format):
            raise InputError(
                f"{picture.name}: a {picture.format} file cannot be replaced by this result "
                "without losing its palette or its format; write elsewhere with -o"
            )
        return Path(task.source), own
    if task.file and task.file != STANDARD_STREAM:
        return Path(task.file), format_of(task.file)
    format = job.format or "png"
    if format == "same" or (picture.animation and not job.format):
        format = own or "png"
    if picture.strip_rows:
        format = "tiff"
    suffix, suffixes = Path(task.source).suffix, FORMATS[format].suffixes
    keeps_suffix = job.format == "same" and suffix.lower() in suffixes
    return Path(task.file or task.stem + (suffix if keeps_suffix else suffixes[0])), format


def convert(job: Job, task: Task) -> Record:
    picture = read(task.image(), job.options, _may_stream(job, task))
    path, format = _destination(job, task, picture)
    check_fit(
        str(path), format, (picture.frames()[0].stop, picture.size[1]), bool(picture.animation)
    )
    before = len(task.data) if task.data is not None else Path(task.source).stat().st_size
    with Outputs(job.force) as outputs:
        writer = Writer(job, task, outputs)
        try:
            if picture.strip_rows:
                record = _streamed(job, task, picture, path, writer)
            else:
                record = _held(job, task, picture, (path, format), writer, before)
        except (QualityError, _NothingSavedError) as miss:
            record = _kept(job, task, picture, writer, str(miss))
    if job.thumbnail_side and not record.thumbnails and not writer.data:
        after = read(record.output, replace(job.options, reading=Reading()))
        record = replace(record, thumbnails=thumbnails_of(job, picture, after))
    return replace(
        record,
        status="unchanged"
        if record.status == "written" and not (outputs.changed or writer.data)
        else record.status,
        outputs=tuple(writer.paths),
        notes=(*record.notes, *writer.notes),
        bytes_before=before,
        data=writer.data,
    )


class _NothingSavedError(Exception):
    pass


def _held(
    job: Job, task: Task, picture: Picture, target: tuple[Path, str], writer: Writer, before: int
) -> Record:
    path, format = target
    options = replace(job.options, format=format)
    result: Result
    if job.command == "segment":
        from imgcluster.api.segmenting import segment_picture

        result = segment_picture(picture, options)
    else:
        result = quantize_picture(picture, options)
    data = picture_bytes(result, str(path), format, options.jobs)
    if job.skip_if_larger and len(data) >= before:
        raise _NothingSavedError(f"{picture.name}: the result, {len(data):,} bytes, saves nothing")
    if options.max_bytes and len(data) > options.max_bytes:
        raise OutputError(f"{picture.name}: takes {len(data)} bytes; raise --max-bytes")
    writer.add(path, data, is_picture=True)
    for part in job.parts:
        for file, content in part_files(
            result, part, Path(task.stem + PART_ENDINGS[part]), options.jobs
        ):
            writer.add(file, content)
    if "masks" in job.parts:
        writer.note_stale_masks(len(result.palette))
    if job.plot:
        writer.add_plot(picture, result)
    return replace(
        _described(job, task, picture, result, path, writer),
        bytes_after=len(data),
        notes=result.notes + (JPEG_NOTE,) * (format == "jpeg"),
        quality=result.quality if isinstance(result, Quantized) else None,
        thumbnails=thumbnails_of(job, picture, result),
    )


def _streamed(job: Job, task: Task, picture: Picture, path: Path, writer: Writer) -> Record:
    from imgcluster.api.streaming import stream_picture

    sizes = {}

    def add(file: Path, content: Content) -> None:
        sizes[file] = writer.add(file, content, is_picture=file == path)

    result = stream_picture(picture, path, job.options, add)
    return replace(_described(job, task, picture, result, path, writer), bytes_after=sizes[path])


def _described(
    job: Job, task: Task, picture: Picture, result: Result | Streamed, path: Path, writer: Writer
) -> Record:
    writer.add_documents(result)
    record = Record(
        task.source,
        "written",
        str(path),
        palette=tuple(result.palette.hex),
        shares=tuple(result.palette.shares.tolist()),
        pixels=result.pixels,
        mse=result.mse,
    )
    if isinstance(result, Quantized) or job.command == "quantize":
        return replace(record, psnr=psnr(result.mse, result.palette, result.model))
    from imgcluster.write.labels import table_lines

    return replace(
        record, table=table_lines(task.name, result.table, result.mse, picture.band_names)
    )


def _kept(job: Job, task: Task, picture: Picture, writer: Writer, reason: str) -> Record:
    """Pass the original on, so that the output tree has no hole."""
    from imgcluster.write.original import without_location

    path = Path(task.file or task.stem + (Path(task.source).suffix or f".{picture.format}"))
    cause = reason.partition(";")[0]
    is_named = task.file not in (None, STANDARD_STREAM, task.source)
    asked = format_of(str(path)) if is_named else task.file == STANDARD_STREAM and job.format
    if asked and asked not in ("same", picture.format):
        raise OutputError(
            f"{cause}, and the {picture.format} original cannot be kept as {asked}; use -o DIR"
        )
    data = without_location(task.data or Path(task.source).read_bytes())
    if job.options.max_bytes and len(data) > job.options.max_bytes:
        raise OutputError(f"{cause}, and the original is over --max-bytes; raise that")
    size = writer.add(path, data, is_picture=True)
    note = cause.removeprefix(f"{picture.name}: ")
    if (
        job.endings
        or job.palette_files
        or job.plot
        or job.save_model
        or job.options.reading.background
    ):
        writer.notes.append("the original is kept as it is, so other options had no effect on it")
    thumbnails = thumbnails_of(job, picture, picture)
    return Record(
        task.source, "kept", str(path), notes=(note,), bytes_after=size, thumbnails=thumbnails
    )


def thumbnails_of(job: Job, before: Picture, after: Picture | Result) -> tuple[str, ...]:
    if not job.thumbnail_side:
        return ()
    from imgcluster.report.thumbnails import thumbnail

    return tuple(thumbnail(image, job.thumbnail_side, job.options) for image in (before, after))
