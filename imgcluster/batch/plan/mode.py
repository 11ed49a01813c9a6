"""The mode of a run whose options leave it to the inputs. One run has one mode."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.errors import ImgclusterError, InputError, OptionError
from imgcluster.load import ImageFile, load
from imgcluster.load.formats import sniff
from imgcluster.load.refusals import UnsupportedError
from imgcluster.options.modes import is_measured
from imgcluster.parallel import thread_map
from imgcluster.types import Picture

# Looking may mean decoding, so only this many files of each suffix are looked at beforehand.
_LOOKS = 12
_MEASURED_FORMATS = {"tiff", "npy", "pnm"}
_REMEDY = "give --mode classes or --mode regions"


def _look(job: Job, task: Task) -> bool | None:
    """Say whether an input is measured; None if it cannot be read, or only once."""
    if task.data is not None or Path(task.source).is_file():
        file = ImageFile(task.source, task.data)
        with suppress(
            ImgclusterError, OSError, UnsupportedError
        ):  # Its turn will say what is wrong.
            if sniff(file) not in _MEASURED_FORMATS:
                return False
            return is_measured(load(file, replace(job.options.reading, may_stream=True)))
    return None


def with_mode(job: Job, tasks: Sequence[Task]) -> Job:
    """Return the job in the mode that suits its inputs."""
    if job.options.if_measured is None:
        return job
    groups = defaultdict(list)
    for task in tasks:
        groups[Path(task.source).suffix.lower()].append(task)
    some = [task for group in groups.values() for task in group[:: -(-len(group) // _LOOKS)]]
    looks = thread_map(lambda task: _look(job, task), some, min(job.options.jobs or 2, 2))
    kinds = dict(zip(looks[::-1], some[::-1], strict=True))
    if True in kinds and False in kinds:
        raise OptionError(
            f"{kinds[True].source} holds measurement data, and {kinds[False].source} an ordinary "
            f"picture; {_REMEDY}"
        )
    return replace(job, options=job.options.resolved(True in kinds), is_measured=True in kinds)


def check_kind(job: Job, picture: Picture) -> None:
    """Refuse a picture that is not of the kind that chose the run's mode."""
    if job.is_measured is not None and is_measured(picture) != job.is_measured:
        kind = "an ordinary picture" if job.is_measured else "measurement data"
        raise InputError(
            f"{picture.name}: holds {kind}, which --mode {job.options.mode} is not the default "
            f"for; {_REMEDY}"
        )
