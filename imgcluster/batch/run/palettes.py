"""Taking one file's palette, or counting its share of the run's."""

from dataclasses import replace

from imgcluster.batch.job import Job
from imgcluster.batch.plan.task import Task
from imgcluster.batch.record.outcome import Record
from imgcluster.batch.run.pictures import thumbnails_of
from imgcluster.batch.run.side_files import add_side_files
from imgcluster.batch.run.staging import Staging
from imgcluster.pipeline.load import read
from imgcluster.pipeline.path import quantize_picture
from imgcluster.reconstruct.tally import shares_of


def extract(job: Job, task: Task, staging: Staging) -> Record:
    from imgcluster.pipeline.shares import fit_and_count, sorted_palette

    options = job.options
    picture = read(task.image(), options)
    model, counts = fit_and_count([picture], options)
    # The run's one palette is sorted once all its files are counted.
    palette = replace(model.palette, shares=shares_of(counts))
    if options.each:
        palette = sorted_palette(model, counts, options.sort)
    result = None
    thumbnails: tuple[str, ...] = ()
    if options.plot or options.report:
        from imgcluster.pipeline.view import subsampled

        picture = subsampled(picture, 1000)
        result = quantize_picture(picture, replace(options, model=model, mask=None))
        result = replace(result, history=model.clustering.history)
        thumbnails = thumbnails_of(job, picture, result)
    add_side_files(job, task, picture, result, staging, palette, model)
    return Record(
        task.source,
        "written" if options.each else "unchanged",
        palette=tuple(palette.hex),
        shares=tuple(palette.shares.tolist()),
        color_names=palette.names,
        pixels=int(counts.sum()),
        thumbnails=thumbnails,
    )
