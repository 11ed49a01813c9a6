"""The second half of a plan: a place for every write."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from itertools import count, takewhile
from pathlib import Path, PurePath

from imgcluster.batch.job import DEFAULT_FOLDER, Job
from imgcluster.batch.plan import files
from imgcluster.batch.plan.claims import Claims, Place, identity
from imgcluster.batch.plan.task import Plan, Task
from imgcluster.load.formats import ImageFile, sniff
from imgcluster.load.refusals import UnsupportedError
from imgcluster.options.kinds import STANDARD_STREAM
from imgcluster.write.pictures import FORMATS


def name_results(job: Job, plan: Plan, earlier_stems: Mapping[str, str]) -> None:
    """Give each task a stem that no other write shares, and refuse what cannot be renamed.

    ``earlier_stems`` has the last part of each stem that an interrupted run gave, by task name.
    """
    sources = (task.source for task in plan.tasks if task.data is None)
    claims = Claims([*sources, *job.options.files_read])
    if job.mirrors_site:
        from imgcluster.batch.plan.site import place_files

        place_files(plan, claims)
    else:
        _Namer(job, plan, claims).name_all(earlier_stems)
    plan.run_files = list(files.run_files(job, plan))
    for path in [side.named for side in files.side_files(job) if side.named]:
        claims.take_named(path)
    for file in plan.run_files:
        claims.take_named(file.path)
    plan.written_folders = claims.folders


def _split_suffix(path: str) -> tuple[str, str]:
    return os.path.splitext(path)  # noqa: PTH122, as a Path would double the time of a plan


def _source_format(job: Job, task: Task) -> str | None:
    """Return the format of an input's content, where the suffix of its result hangs on that."""
    if task.file or job.command in ("palette", "trace"):
        return None
    with suppress(UnsupportedError, OSError):  # The task fails when it is run.
        if task.data is not None or Path(task.source).is_file():  # A pipe is read only once.
            return sniff(ImageFile(task.source, task.data))
    return None


class _Namer:
    def __init__(self, job: Job, plan: Plan, claims: Claims) -> None:
        self._job, self._plan, self._claims = job, plan, claims
        self._sides = [side for side in files.side_files(job) if not side.named]
        self._suffixes = cache(partial(files.possible_suffixes, job))
        self._folder = plan.folder or DEFAULT_FOLDER

    def name_all(self, earlier_stems: Mapping[str, str]) -> None:
        plan, tasks = self._plan, self._plan.tasks
        names = _distinct_names(tasks)
        formats = [_source_format(self._job, task) for task in tasks]
        rows = sorted(
            range(len(tasks)),
            key=lambda row: (names[row] not in earlier_stems, self._turn(tasks[row], formats[row])),
        )
        results: set[int | None] = set()
        for row in rows:
            task = tasks[row]
            if results and identity(task.source) in results:
                plan.passed_over.append(task.source)
                continue
            stem, places = self._take_stem(task, formats[row], earlier_stems.get(names[row]))
            read = [place for place in places if self._claims.is_read(place)]
            if plan.writes_among_inputs:
                # An earlier run of this command may have made them. They are neither replaced
                # nor worked on, or each run would make masks of the last one's masks.
                results |= {identity(place.real) for place in read} - {identity(task.source)}
                self._claims.folders.add(str(Path(task.source).resolve().parent))
            protected = tuple(place.name.casefold() for place in read)
            tasks[row] = task._replace(name=names[row], stem=stem, protected=protected)
        if plan.passed_over:
            tasks[:] = [task for task in tasks if task.stem]

    def _turn(self, task: Task, format: str | None) -> int:
        """Order the inputs for naming. The first to ask for a name gets it."""
        job, (base, suffix) = self._job, _split_suffix(task.name)
        # Of x.png and x.jpg, the one already in its result's format keeps the plain name.
        rank = 2
        if suffix.lower() in FORMATS[files.picture_format(job, format)].suffixes:
            rank = 0 if suffix.lower() in FORMATS[files.picture_format(job, None)].suffixes else 1
        if not self._plan.writes_among_inputs:
            return rank
        # A picture comes before what may be its results: x-mask-0.png, and with -o also x.png.
        return 3 * len(base) + (rank if job.replaces_inputs else 2 - rank)

    def _take_stem(
        self, task: Task, format: str | None, earlier: str | None
    ) -> tuple[str, list[Place]]:
        for stem in self._stems(task, earlier):
            places = list(self._places(task, stem, format))
            if self._claims.take(places):
                break
        return stem, places

    def _stems(self, task: Task, earlier: str | None) -> Iterator[str]:
        """Yield x, x-jpg, x-jpg-2 and so on without end, each with the job's tag."""
        base, suffix = _split_suffix(task.file or str(self._folder / task.name))
        tag = "" if task.file or self._job.output else self._job.options.tag
        if earlier:
            yield str(Path(base).with_name(earlier))
        yield base + tag
        if suffix:
            base += f"-{suffix[1:].lower()}"
            yield base + tag
        yield from (f"{base}-{number}{tag}" for number in count(2))

    def _places(self, task: Task, stem: str, format: str | None) -> Iterator[Place]:
        """Yield every place that a task may write to, besides its own source."""
        if not task.file:
            for suffix in self._suffixes(_split_suffix(task.source)[1], format):
                yield from self._claims.places(stem + suffix)
        elif task.file != STANDARD_STREAM and not self._job.replaces_inputs:
            yield from self._claims.places(task.file)
        for side in self._sides:
            yield from self._claims.places(side.path(stem), side.is_numbered)


def _distinct_names(tasks: list[Task]) -> list[str]:
    """Where two inputs share a name, let the table show as much of the paths as tells all apart."""
    names = [task.name for task in tasks]
    if len(set(names)) == len(names):
        return names
    paths = [PurePath(task.source) for task in tasks]
    absolute = [path.parent for path in paths if path.is_absolute()]
    columns = zip(*(folder.parts for folder in absolute), strict=False)
    shared = sum(1 for _ in takewhile(lambda parts: len(set(parts)) == 1, columns))
    names = ["/".join(path.parts[shared:] if path.is_absolute() else path.parts) for path in paths]
    seen: Counter[str] = Counter()
    for row, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            names[row] = f"{name} ({seen[name]})"
    return names
