"""Shrinking one file of a site, or copying one that is not a picture."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from imgcluster.batch.job import Job
from imgcluster.batch.plan.site import is_picture
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import NOT_A_PICTURE, Record
from imgcluster.batch.run.pictures import thumbnails_of
from imgcluster.batch.run.staging import Staging
from imgcluster.errors import InputError, MissingExtraError
from imgcluster.load import ImageFile, load
from imgcluster.load.pipeline import read_file
from imgcluster.options.kinds import STANDARD_STREAM
from imgcluster.pipeline.selection import at_size
from imgcluster.pipeline.shrink.file import ALREADY_SHRUNK, shrink_file
from imgcluster.pipeline.shrink.image import check_name
from imgcluster.results import Shrunk
from imgcluster.write.attributes import check_replaceable


def shrink(job: Job, task: Task, staging: Staging) -> Record:
    assert task.file
    path = Path(task.file)
    staging.check_picture(path)
    if not job.is_single and task.data is None and not _is_to_shrink(task.source):
        return _copied(task, path, staging)
    file = read_file(task.source) if task.data is None else ImageFile(task.source, task.data)
    is_replaced = staging.is_source(path)
    result = shrink_file(file, job.options, is_replaced)
    check_name(result, task.file)
    if task.data is not None and not path.suffix and task.file != STANDARD_STREAM:
        path = path.with_suffix(f".{result.format}")
    if is_replaced and not result.kept:
        check_replaceable(path)
    if not (is_replaced and result.kept):
        staging.add_picture(path, result.data)
    is_done = is_replaced and result.kept == ALREADY_SHRUNK
    return Record(
        task.source,
        "unchanged" if is_done else "kept" if result.kept else "written",
        str(path),
        notes=(result.kept, *result.notes) if result.kept and not is_done else result.notes,
        quality=result.quality,
        bytes_before=result.bytes_before,
        bytes_after=len(result.data),
        thumbnails=_thumbnails(job, file, result),
    )


def _is_to_shrink(source: str) -> bool:
    """An empty file has nothing to shrink or to leak. A missing one should fail as a picture."""
    path = Path(source)
    return not path.is_file() or (path.stat().st_size > 0 and is_picture(source))


def _copied(task: Task, path: Path, staging: Staging) -> Record:
    try:
        source = Path(task.source).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{task.source}: {error.strerror}; check its permissions") from error

    def copy(stream: BinaryIO) -> None:
        shutil.copyfileobj(source, stream)

    with source:
        size = path.stat().st_size if staging.is_source(path) else staging.add_picture(path, copy)
    return Record(
        task.source, "kept", str(path), notes=(NOT_A_PICTURE,), bytes_before=size, bytes_after=size
    )


def _thumbnails(job: Job, file: ImageFile, result: Shrunk) -> tuple[str, ...]:
    if job.thumbnail_side:
        with suppress(InputError, MissingExtraError):  # A file is passed on though it is damaged.
            files = file, ImageFile(file.name, result.data)
            before, after = (load(each, job.options.reading) for each in files)
            if before.size != after.size:
                before = at_size(before, job.options, enlarges=False)
            return thumbnails_of(job, before, after)
    return ()
