"""Which files a job reads, and the names of their results, settled before any is written."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from imgcluster.batch.job import DEFAULT_FOLDER, STANDARD_STREAM, Job, is_suffix
from imgcluster.errors import InputError, OptionError, OutputError
from imgcluster.load import ImageFile, find_images
from imgcluster.write.pictures import FORMATS, format_of


class Task(NamedTuple):
    """One input, and where its results go. Strings, as there may be millions."""

    source: str
    name: str  # within its folder, for the table
    stem: str = ""  # of the results' paths
    file: str | None = None  # the picture's whole path, where that is fixed
    protected: tuple[str, ...] = ()  # inputs that a result of this name could land on
    data: bytes | None = None  # from standard input

    def image(self) -> ImageFile | str:
        return self.source if self.data is None else ImageFile(self.source, self.data)


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    is_single: bool = False  # one file, given by name
    folder: Path | None = None  # where the table and the journal go
    unreadable: dict[str, InputError] = field(default_factory=dict)  # folders


def check_not_input(path: Path, inputs: Sequence[str], remedy: str) -> None:
    if path.exists() and any(Path(name).exists() and path.samefile(name) for name in inputs):
        raise OutputError(f"{path}: is an input, and would be replaced; {remedy}")


def make_plan(job: Job, inputs: Sequence[str | ImageFile]) -> Plan:
    if not inputs:
        raise OptionError("no input was given; name a file or a folder")
    folders = [name for name in inputs if isinstance(name, str) and Path(name).is_dir()]
    plan = Plan(is_single=len(inputs) == 1 and not folders)
    file = _output_file(job, plan.is_single)
    if job.command != "palette" and not file and not (job.in_place and not job.output):
        plan.folder = Path(job.output or DEFAULT_FOLDER)
    if plan.folder and not job.in_place and any(_same(name, plan.folder) for name in folders):
        raise OptionError(
            f"{plan.folder}: is both input and output, so results would be read again; "
            "choose another -o"
        )
    plan.tasks = list(_found(job, inputs, plan, len(folders) > 1))
    if not plan.tasks and not plan.unreadable:
        raise InputError(f"{folders[0]}: holds no images; give a folder that does")
    if not plan.is_single:
        _check_one_result(job)
    if job.in_place and any(task.data is not None for task in plan.tasks):
        raise OptionError("--in-place has no file to replace on standard input; use -o")
    if file or (job.in_place and not job.output):
        plan.tasks = [_onto(task, file or task.source) for task in plan.tasks]
        if not plan.is_single:
            plan.folder = Path(folders[0]) if folders else Path(plan.tasks[0].source).parent
    elif plan.folder:
        _name_results(job, plan.tasks, plan.folder)
    return plan


def _same(first: str | Path, second: Path) -> bool:
    return Path(first).resolve() == second.resolve()


def _output_file(job: Job, is_single: bool) -> str | None:
    """Return ``-o`` if it names a file rather than a folder."""
    output = job.output
    if not output or output.endswith(("/", os.sep)) or Path(output).is_dir():
        return None
    suffix = Path(output).suffix.lower()
    is_picture = any(suffix in traits.suffixes for traits in FORMATS.values())
    if not is_single and (is_picture or output == STANDARD_STREAM):
        raise OptionError(
            f"-o {output} holds one result, but there are several inputs; give a folder"
        )
    if output == STANDARD_STREAM:
        return output
    if not is_single or not re.fullmatch(r"\.[a-z][a-z0-9]{1,3}", suffix):
        return None
    if job.format not in (None, "same", format_of(output)):
        raise OptionError(f"--format {job.format} disagrees with -o {output}; give one of them")
    return output


def _check_one_result(job: Job) -> None:
    """Refuse a single file for what each of several images has of its own."""
    if job.save_model and not job.shared:
        raise OptionError("--save-model needs one model for all the inputs; add --shared")
    if job.plot and (job.command == "palette" or not is_suffix(job.plot)):
        raise OptionError("--plot FILE shows one image; with quantize or segment, give just .png")
    if not job.has_one_model and not all(map(is_suffix, job.palette_files)):
        raise OptionError(
            "each image has a palette of its own; add --shared, or give --export-palette just a "
            "suffix such as .gpl"
        )


def _found(
    job: Job, inputs: Sequence[str | ImageFile], plan: Plan, keeps_folder_names: bool
) -> Iterator[Task]:
    written = [plan.folder, job.plot, *job.palette_files, *job.option_files]
    skipped = {Path(name).resolve() for name in written if name}
    seen: set[str] = set()
    for given in inputs:
        if isinstance(given, ImageFile):
            yield Task(given.name, given.name, data=given.data)
            continue
        root = Path(given)
        tasks = iter([Task(given, root.name)])
        if root.is_dir():
            prefix = f"{root.resolve().name}/" * keeps_folder_names
            names = find_images(root, skipped, plan.unreadable.__setitem__)
            tasks = (Task(str(root / name), prefix + name) for name in names)
        for task in tasks:
            if len(inputs) > 1 or job.in_place:  # Otherwise no file can come twice.
                path = Path(task.source)
                real = path.resolve() if job.in_place else path.parent.resolve() / path.name
                if str(real) in seen:
                    continue
                seen.add(str(real))
            yield task


def _onto(task: Task, file: str) -> Task:
    stem = file.removesuffix(Path(file).suffix)
    return task._replace(stem=stem, file=file, protected=(task.source,) * (task.data is None))


def _key(path: str) -> str:
    """Fold what some file systems fold, and the numbers of masks."""
    return re.sub(r"-mask-\d+$", "-mask", unicodedata.normalize("NFC", path).casefold())


def _stem(path: str) -> str:
    return path.removesuffix(PurePosixPath(path).suffix)


def _name_results(job: Job, tasks: list[Task], folder: Path) -> None:
    """Give each task a stem under ``folder`` that no other's results share."""
    additions = {"", *(ending.partition(".")[0] for ending in job.endings)}
    tag, root = job.tag * (not job.output), f"{folder.resolve()}{os.sep}"
    inputs_inside: dict[str, tuple[str, ...]] = {}
    for task in tasks:
        real = os.path.realpath(task.source)
        if real.startswith(root):
            key = _key(_stem(Path(real[len(root) :]).as_posix()))
            inputs_inside[key] = (*inputs_inside.get(key, ()), task.source)
    wanted = FORMATS.get(job.format or "png", FORMATS["png"]).suffixes
    kept_suffixes = {suffix for traits in FORMATS.values() for suffix in traits.suffixes}
    taken: set[str] = set()
    # Of x.png and x.jpg, the one already in the output's format keeps the plain name.
    for row in sorted(
        range(len(tasks)), key=lambda row: not tasks[row].name.lower().endswith(wanted)
    ):
        task = tasks[row]
        base, suffix = _stem(task.name), PurePosixPath(task.name).suffix.lower()
        tells_apart = job.format == "same" and not job.endings
        own = (suffix if suffix in kept_suffixes else ".png") * tells_apart
        for attempt in count():
            marks = [
                base,
                *[suffix[1:]] * bool(attempt and suffix),
                *[str(attempt)] * (attempt > 1),
            ]
            stem = "-".join(marks) + tag
            keys = [_key(stem + addition) for addition in additions]
            if taken.isdisjoint(key + own for key in keys):
                break
        taken.update(key + own for key in keys)
        protected = tuple(name for key in keys for name in inputs_inside.get(key, ()))
        tasks[row] = task._replace(stem=str(folder / stem), protected=protected)
    _tell_names_apart(tasks)


def _tell_names_apart(tasks: list[Task]) -> None:
    """Where two inputs share a name, let the table show their paths."""
    if len({task.name for task in tasks}) < len(tasks):
        tasks[:] = [task._replace(name=Path(task.source).as_posix()) for task in tasks]
