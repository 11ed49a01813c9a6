"""One task's share of the run's table of objects.

Its rows wait in a hidden file beside the picture, so that no worker holds or sends them and a
resumed run still has them. The run joins those files at its end, and removes them.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from numpy.typing import NDArray

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Record
from imgcluster.batch.run.staging import Staging
from imgcluster.options.digest import digest
from imgcluster.report.sizes import SizeTally
from imgcluster.write.objects import ObjectWriter


def with_objects(
    job: Job, task: Task, staging: Staging, work: Callable[[Job, Task, Staging], Record]
) -> Record:
    """Do the task's work, with somewhere to put its objects."""
    path = Path(task.stem).absolute().with_name(f".imgcluster-{job.mark}-{digest(task.name)}.rows")
    records, sizes = [], SizeTally()

    def write(stream: BinaryIO) -> None:
        writer = ObjectWriter(stream, task.name)

        def add(columns: dict[str, NDArray[Any]]) -> None:
            writer(columns)
            if job.thumbnail_side:
                sizes.add(columns)

        staging.on_objects = add
        records.append(work(job, task, staging))

    staging.add_hidden_file(path, write)
    return replace(records[0], objects_file=str(path), object_sizes=sizes.rows())
