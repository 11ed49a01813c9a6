"""The work that strokes ask of a whole run, before and after its files are labelled."""

from collections.abc import Sequence
from dataclasses import replace

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.batch.run.work import attempt
from imgcluster.load.strokes import Strokes
from imgcluster.pipeline.load import read
from imgcluster.pipeline.strokes import brush_colors, colors_note, strokes_on


def with_common_colors(job: Job, tasks: Sequence[Task]) -> tuple[Job, tuple[str, ...]]:
    """Let a brush's colour stand for one label in every picture; return a note on which."""

    options, examples = job.options, job.options.examples
    assert examples

    def strokes_of(task: Task) -> object:
        source = examples.by_input[task.source]
        return attempt(task, lambda: strokes_on(read(task.image(), options), source, options))

    # A file that cannot be read fails again in its turn, alone.
    found = (strokes_of(task) for task in tasks if task.source in examples.by_input)
    colors = brush_colors(each for each in found if isinstance(each, Strokes))
    job = job.with_options(examples=replace(examples, colors=colors))
    return job, colors_note(colors, options.names)
