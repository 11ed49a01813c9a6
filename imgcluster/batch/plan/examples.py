"""Telling a run's strokes from its inputs, and pairing them."""

from collections.abc import Sequence
from dataclasses import replace

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.load import ImageFile
from imgcluster.options.examples import apart_from_inputs, matched


def with_strokes_apart(job: Job, inputs: Sequence[str | ImageFile]) -> Job:
    """Return the job with each file of strokes among those that are no input, and are kept.

    Classes that they teach are shared by all the inputs.
    """
    assert job.options.examples
    paths = [name for name in inputs if isinstance(name, str)]
    examples = apart_from_inputs(job.options.examples, paths)
    others = [name for name in job.options.files_read if name != examples.folder]
    files_read = *others, *examples.files
    return job.with_options(examples=examples, files_read=files_read, shared=job.options.teaches)


def with_strokes_paired(job: Job, tasks: Sequence[Task]) -> Job:
    """Return the job with the strokes of each input."""
    examples, is_growing = job.options.examples, job.options.mode_traits.is_connected
    assert examples
    names = [task.name for task in tasks]
    # One picture may grow its strokes from a folder that holds other pictures' too.
    found = matched(examples, names, is_strict=not (is_growing and job.is_single))
    by_input = {tasks[place].source: source for place, source in found.items()}
    return job.with_options(examples=replace(examples, by_input=by_input))
