"""`shrink`."""

from typing import Unpack

from imgcluster.options.keywords import ImageLike, ShrinkKeywords
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.shrink.file import shrink_file
from imgcluster.pipeline.shrink.image import as_file
from imgcluster.results import Shrunk


def shrink(image: ImageLike, **options: Unpack[ShrinkKeywords]) -> Shrunk:
    """Return an image's file, as small as it can be in its own format without looking different.

    ``image`` is a path; or a Pillow image or an (h, w) or (h, w, channels) array, which give a PNG.
    ``quality`` runs from 0 to 100, which is lossless; ``max_bytes`` gives the best picture that
    fits, or raises `OutputError`. The result is never larger than the file, and has only its
    allow-listed metadata. docs/shrink.md has the rest. For a folder, use ``run("shrink", ...)``.

    >>> result = shrink("images/photo.jpg", max_bytes=30_000)
    >>> result.format, len(result.data) <= 30_000
    ('jpeg', True)
    """
    resolved = resolve("shrink", None, options)
    return shrink_file(as_file(image), resolved)
