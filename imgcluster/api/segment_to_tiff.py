"""`segment_to_tiff`."""

from pathlib import Path
from typing import Unpack

from imgcluster.options.keywords import ImageLike, K, PathLike, SegmentKeywords
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.stream import to_tiff
from imgcluster.results import Streamed


def segment_to_tiff(
    image: ImageLike, path: PathLike, k: K = None, **options: Unpack[SegmentKeywords]
) -> Streamed:
    """Segment into classes, or by ``"color"`` or ``"spatial"``; labels go to NAME-labels.tif.

    With ``objects``, their table goes to NAME-objects.csv.

    >>> len(segment_to_tiff("images/photo.jpg", "outputs/classes.tif", 3).table)
    3
    """
    return to_tiff(image, Path(path), resolve("segment", k, options, needs_model=True))
