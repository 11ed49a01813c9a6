"""The work that strokes ask of a whole run, before and after its files are labelled."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import filterfalse, islice

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Outcome, Record
from imgcluster.batch.run.work import attempt
from imgcluster.load.strokes import Strokes
from imgcluster.models import Model, TaughtModel
from imgcluster.pipeline.load import read
from imgcluster.pipeline.strokes import brush_colors, colors_note, strokes_on, teaching_notes
from imgcluster.pipeline.teach.model import fit_examples

_LEAST_SURE = 3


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


def teach_shared(job: Job, tasks: Sequence[Task]) -> Model | list[Outcome]:
    """Teach one model for all the inputs. If none can be read, return the failure of each."""
    options = job.options
    if options.examples:
        sources = options.examples.by_input
        drawn = [task for task in tasks if task.source in sources]
        images = [task.image() for task in drawn]
        return fit_examples(images, [sources[task.source] for task in drawn], options)
    from imgcluster.pipeline.teach.deep_classes import (
        MOST_PICTURES,
        evenly_spread,
        fit_deep_classes,
    )

    def failure_of(task: Task) -> Outcome | None:
        found = attempt(task, lambda: read(task.image(), options))
        return found if isinstance(found, Outcome) else None

    chosen = [task for task in evenly_spread(tasks, MOST_PICTURES) if not failure_of(task)]
    if chosen := chosen or list(islice(filterfalse(failure_of, tasks), MOST_PICTURES)):
        return fit_deep_classes("the images", [task.image() for task in chosen], options)
    return list(filter(None, map(failure_of, tasks)))


def closing_notes(model: Model | None, records: Iterable[Record]) -> list[str]:
    """Say how well the strokes taught, and where more of them would help most."""
    assert isinstance(model, TaughtModel)
    notes = list(teaching_notes(model))
    rated = ((record.confidence, record.input) for record in records if record.confidence)
    if len(least := heapq.nsmallest(_LEAST_SURE, rated)) > 1:
        listed = ", ".join(f"{name} ({confidence:.0%})" for confidence, name in least)
        notes.append(f"least sure of {listed}; more strokes help most there")
    return notes
