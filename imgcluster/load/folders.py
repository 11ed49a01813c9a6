"""Finding the images in a folder."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from imgcluster.errors import InputError
from imgcluster.load.formats import IMAGE_SUFFIXES, ImageFile, sniff
from imgcluster.load.refusals import UnsupportedError

# Not images, though camera raw files begin like a TIFF, and videos like a HEIC.
_LOOKALIKES = {".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".pef", ".srw", ".mp4", ".mov"}
_LOOKALIKES |= {".ovr", ".msk"}  # GDAL's overviews and mask for the file beside them


def _is_image(path: str) -> bool:
    """Trust an image suffix, so that a damaged file is reported; judge others by content."""
    suffix = "." + path.rpartition(".")[2].lower()
    if suffix in IMAGE_SUFFIXES or suffix in _LOOKALIKES:
        return suffix in IMAGE_SUFFIXES
    try:
        return sniff(ImageFile(path)) != "tga"  # Other files match its header by chance.
    except (UnsupportedError, OSError):
        return False


def find_images(
    folder: Path,
    skipped: Collection[Path] = (),
    on_error: Callable[[str, InputError], None] | None = None,
) -> Iterator[str]:
    """Yield the paths of the images under a folder, relative to it, in a fixed order.

    Hidden files and folders, linked folders and the ``skipped`` (resolved) paths are passed over.
    """

    def unreadable(error: OSError) -> None:
        problem = InputError(f"{error.filename}: {error.strerror}; check its permissions")
        if on_error is None:
            raise problem
        on_error(error.filename, problem)

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        real, relative = Path(parent).resolve(), Path(parent).relative_to(folder)
        folders[:] = sorted(
            name for name in folders if name[0] != "." and real / name not in skipped
        )
        for name in sorted(names):
            path = Path(parent, name)
            is_wanted = name[0] != "." and real / name not in skipped
            # A broken link is kept so that it is reported. A pipe is left out, as it would block.
            if is_wanted and (path.is_file() or not path.exists()) and _is_image(str(path)):
                yield (relative / name).as_posix()
