"""Tracing one file."""

from pathlib import Path

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Record
from imgcluster.batch.run.pictures import thumbnails_of
from imgcluster.batch.run.side_files import add_side_files
from imgcluster.batch.run.staging import Staging
from imgcluster.pipeline.load import read
from imgcluster.pipeline.trace import trace_picture


def trace(job: Job, task: Task, staging: Staging) -> Record:
    path = Path(task.file or f"{task.stem}.svg")
    staging.check_picture(path)
    picture = read(task.image(), job.options, may_stream=False)
    result = trace_picture(picture, job.options)
    size = staging.add_picture(path, result.svg.encode())
    add_side_files(job, task, picture, result, staging, result.palette)
    return Record(
        task.source,
        "written",
        str(path),
        palette=tuple(result.palette.hex),
        shares=tuple(result.palette.shares.tolist()),
        color_names=result.palette.names,
        pixels=result.pixels,
        bytes_before=len(task.data) if task.data is not None else Path(task.source).stat().st_size,
        bytes_after=size,
        thumbnails=thumbnails_of(job, picture, result),
    )
