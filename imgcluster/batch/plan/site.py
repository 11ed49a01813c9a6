"""The plan of `shrink`, whose output is the input tree: every file keeps its name."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from imgcluster.batch.plan.claims import Claims
from imgcluster.batch.plan.task import Plan
from imgcluster.errors import InputError, OutputError
from imgcluster.load.formats import IMAGE_SUFFIXES, ImageFile, sniff
from imgcluster.load.refusals import UnsupportedError
from imgcluster.options.kinds import STANDARD_STREAM

# Hidden names that a web server needs. Others, such as .git and .env, must not be published.
_SERVED = {".htaccess", ".nojekyll", ".well-known"}
_OUR_PREFIX = ".imgcluster"  # of a run's record and its temporary files
_UNMISTAKABLE = {"png", "jpeg", "gif", "webp"}


def is_picture(path: str) -> bool:
    """Trust an image suffix. Under another, only the web's formats are known by their content."""
    if Path(path).suffix.lower() in IMAGE_SUFFIXES:
        return True
    try:
        return sniff(ImageFile(path)) in _UNMISTAKABLE
    except (UnsupportedError, OSError):
        return False


def site_files(
    root: Path,
    skipped: Collection[Path],
    on_error: Callable[[str, InputError], None],
    left_out: list[str],
) -> Iterator[str]:
    """Yield the paths of a site's files, relative to it and in a fixed order; list the others."""

    def unreadable(error: OSError) -> None:
        on_error(
            error.filename, InputError(f"{error.filename}: {error.strerror}; check its permissions")
        )

    def is_wanted(path: Path, real: Path) -> bool:
        if real in skipped or path.name.startswith(_OUR_PREFIX):
            return False
        if path.is_symlink():  # It may lead out of the site.
            kind = "a link"
        elif path.name.startswith(".") and path.name not in _SERVED:
            kind = "hidden"
        elif not (path.is_file() or path.is_dir()):
            kind = "not a regular file"
        else:
            return True
        left_out.append(f"{path} ({kind})")
        return False

    for parent, folders, names in os.walk(root, onerror=unreadable):
        folder = Path(parent)
        real = folder.resolve()
        folders[:] = (name for name in sorted(folders) if is_wanted(folder / name, real / name))
        for name in sorted(names):
            if is_wanted(folder / name, real / name):
                yield (folder / name).relative_to(root).as_posix()


def place_files(plan: Plan, claims: Claims) -> None:
    """Give each task its own name under the output folder, or refuse two that have the same."""
    owners: dict[str, str] = {}
    for row, task in enumerate(plan.tasks):
        file = task.file or str(Path(plan.folder or "", task.name))
        if file == STANDARD_STREAM:
            continue
        (place,) = claims.places(file)
        if (owner := owners.setdefault(place.real, task.source)) != task.source:
            raise OutputError(
                f"{file}: both {owner} and {task.source} would go there; give the folder that "
                "holds them, or shrink them into separate folders"
            )
        claims.take([place])  # It may refuse Logo.png beside logo.png, which a site can have.
        protected = (place.name.casefold(),) if claims.is_read(place) else ()
        plan.tasks[row] = task._replace(file=file, protected=protected)
