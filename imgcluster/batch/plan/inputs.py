"""The first half of a plan: what the inputs are, and whether ``-o`` is a file or a folder."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from imgcluster.batch.job import DEFAULT_FOLDER, Job, is_suffix
from imgcluster.batch.plan.claims import unnumbered
from imgcluster.batch.plan.files import side_files
from imgcluster.batch.plan.task import Plan, Task
from imgcluster.errors import InputError, OptionError, OutputError
from imgcluster.load import ImageFile, find_images
from imgcluster.load.formats import IMAGE_SUFFIXES
from imgcluster.options.kinds import STANDARD_STREAM
from imgcluster.write.pictures import FORMATS, format_of

# With several inputs, -o is a folder even if it has a dot, as example.com does; but not with these.
_DOCUMENT_SUFFIX = re.compile(
    r"\.(\w*jsonl?|[ct]sv|txt|xlsx?|parquet|npz|h5|gpkg|shp|km[lz]|html?|pdf|eps|dxf|psd|jxl|ico"
    r"|mp4|zip|tar|gz|gpl|ase|ac[ot]|pal|hex|css)"
)


def find_inputs(job: Job, inputs: Sequence[str | ImageFile]) -> Plan:
    """Return a plan with a task for each input, whose results have no names yet."""
    if not inputs:
        raise OptionError("no input was given; name a file or a folder")
    arguments = [name for name in inputs if isinstance(name, str)]
    folders = [name for name in arguments if Path(name).is_dir()]
    plan = Plan(len(inputs) == 1 and not folders, arguments)
    plan.writes_among_inputs = job.replaces_inputs
    if job.command == "palette":  # It writes no picture, so only --each may need a folder.
        file, uses_folder = None, job.options.each and any(side.ending for side in side_files(job))
    else:
        file = _output_file(job, plan.is_single)
        uses_folder = not file and not job.replaces_inputs
    if uses_folder:
        plan.folder = Path(job.output or DEFAULT_FOLDER)
        plan.writes_among_inputs = plan.folder.resolve() in map(Path.resolve, map(Path, folders))
        if plan.writes_among_inputs and not job.options.in_place:
            raise OptionError(
                f"{plan.folder}: is both input and output, so results would be read again; "
                "choose another -o"
            )
    # site/* must give the same tree as site/ does.
    keeps_folder_names = len(inputs if job.mirrors_site else folders) > 1
    for task in _found(job, inputs, plan, keeps_folder_names):
        plan.tasks.append(task._replace(file=task.source if job.replaces_inputs else file))
    if job.mirrors_site and job.replaces_inputs:
        _check_report_is_no_page(job.options.report, folders)
    if not plan.tasks and not plan.unreadable:
        raise InputError(f"{folders[0]}: holds no images; give a folder that does")
    _check_job_suits(job, plan)
    if job.replaces_inputs and not plan.is_single:
        plan.folder = Path(folders[0]) if folders else Path(arguments[0]).parent
        # A wildcard also matches the side files of an interrupted run, which is the same job.
        endings = tuple(side.ending for side in side_files(job) if side.ending)
        plan.arguments = [
            name for name in arguments if not (unnumbered(name) or name).endswith(endings)
        ]
    return plan


def _output_file(job: Job, is_single: bool) -> str | None:
    """Return ``-o`` if it names a file rather than a folder."""
    output = job.output
    if not output or output.endswith(("/", os.sep)) or Path(output).is_dir():
        return None
    suffix = Path(output).suffix.lower()
    is_written = any(suffix in traits.suffixes for traits in FORMATS.values())
    is_written |= job.mirrors_site and suffix in IMAGE_SUFFIXES
    if not is_single:
        is_file = is_written or suffix in IMAGE_SUFFIXES or _DOCUMENT_SUFFIX.fullmatch(suffix)
        if is_file or output == STANDARD_STREAM:
            raise OptionError(
                f"-o {output} holds one result, but there are several inputs; give a folder"
            )
        return None
    if output == STANDARD_STREAM:
        return output
    if not re.fullmatch(r"\.[a-z][a-z0-9]+", suffix):
        return None
    if job.command == "trace" and suffix != ".svg":
        raise OptionError(
            f"{output}: a trace is an SVG; end the name in .svg, or in / for a folder"
        )
    if not is_written:
        known = " ".join(traits.suffixes[0] for traits in FORMATS.values())
        raise OptionError(
            f"{output}: cannot write this format; end the name in one of {known}, or in / for a "
            "folder"
        )
    if job.options.format not in (None, "same", format_of(output)):
        raise OptionError(
            f"--format {job.options.format} disagrees with -o {output}; give one of them"
        )
    return output


def _check_job_suits(job: Job, plan: Plan) -> None:
    """Refuse the options that do not go with this many inputs, or with a standard stream."""
    has_side_files = any(side.ending for side in side_files(job))
    if job.output == STANDARD_STREAM and (has_side_files or job.options.in_place):
        raise OptionError("-o - carries one picture and nothing beside it; write to a file")
    if job.options.in_place and any(task.data is not None for task in plan.tasks):
        raise OptionError("--in-place has no file to replace on standard input; use -o")
    if plan.is_single:
        if job.options.resume:
            raise OptionError("--resume has no effect on a single file; leave it out")
        return
    if job.options.resume and not (plan.folder or job.replaces_inputs):
        raise OptionError("--resume has no effect on a run with no output folder; leave it out")
    if job.options.each:
        _check_each_palette(job)
        return
    if job.options.save_model and not job.options.shared:
        raise OptionError("--save-model needs one model for all the inputs; add --shared")
    if job.options.plot and (job.command == "palette" or not is_suffix(job.options.plot)):
        raise OptionError("--plot FILE shows one image; with quantize or segment, give just .png")
    if job.options.polygons and not is_suffix(job.options.polygons):
        raise OptionError("--polygons FILE holds one image; give just .geojson for a file each")
    if isinstance(job.options.sheet, str) and not is_suffix(job.options.sheet):
        raise OptionError("--sheet FILE holds one image; give just .svg for a file each")
    if not job.has_one_model and not all(map(is_suffix, job.palette_files)):
        raise OptionError(
            "each image has a palette of its own; add --shared, or give --export-palette just a "
            "suffix such as .gpl"
        )


def _check_each_palette(job: Job) -> None:
    tables = (name for name in job.palette_files if name.lower().endswith(".csv"))
    holds_all = {STANDARD_STREAM, *tables}
    for name in filter(None, [*job.palette_files, job.options.plot, job.options.save_model]):
        if name not in holds_all and (name == job.options.save_model or not is_suffix(name)):
            raise OptionError(
                f"{name} holds one result, but --each gives several; give just a suffix such as "
                ".gpl, or a .csv file for all the palettes"
            )


def _holds_swatches(path: str) -> bool:
    """Tell an earlier run's palette image from a picture that has the name by mistake."""
    from imgcluster.palettes.swatches import is_swatch_sheet

    return is_swatch_sheet(path)


def _is_report(path: str) -> bool:
    """Tell an earlier run's report from a page of the site that has the name by mistake."""
    try:
        with Path(path).open("rb") as stream:
            return b"<title>imgcluster " in stream.read(1024)
    except OSError:
        return False


def _check_report_is_no_page(report: str | None, folders: Sequence[str]) -> None:
    """In place, a site's pages have no tasks to protect them."""
    if not report or not Path(report).is_file() or _is_report(report):
        return
    if any(Path(report).resolve().is_relative_to(Path(name).resolve()) for name in folders):
        raise OutputError(f"{report}: is an input, and would be replaced; choose another name")


def _found(
    job: Job, inputs: Sequence[str | ImageFile], plan: Plan, keeps_folder_names: bool
) -> Iterator[Task]:
    not_inputs = [plan.folder, *filter(_holds_swatches, job.palette_files), *job.options.files_read]
    report = job.options.report
    if job.mirrors_site and report and _is_report(report):
        not_inputs.append(report)
    skipped = {Path(name).resolve() for name in not_inputs if name}

    def under(root: Path) -> Iterator[Task]:
        prefix = f"{root.resolve().name}/" if keeps_folder_names else ""

        def unreadable(folder: str, error: InputError) -> None:
            name = Path(folder).relative_to(root).as_posix()
            plan.unreadable[Task(folder, root.name if name == "." else prefix + name)] = str(error)

        names = find_images(root, skipped, unreadable)
        if job.mirrors_site:
            from imgcluster.batch.plan.site import is_picture, site_files

            names = site_files(root, skipped, unreadable, plan.left_out)
            if job.replaces_inputs:
                names = (name for name in names if is_picture(str(root / name)))
        for name in names:
            yield Task(str(root / name), prefix + name)

    seen: set[str] = set()
    for given in inputs:
        if isinstance(given, ImageFile):
            yield Task(given.name, given.name, data=given.data)
            continue
        root = Path(given)
        for task in under(root) if root.is_dir() else [Task(given, root.name)]:
            if len(inputs) > 1 or job.options.in_place:  # Otherwise no file can come twice.
                parent, name = os.path.split(task.source)
                real = (
                    os.path.realpath(task.source)
                    if job.options.in_place
                    else f"{os.path.realpath(parent)}{os.sep}{name}"
                )
                if real in seen:
                    continue
                seen.add(real)
            yield task
