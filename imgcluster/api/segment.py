"""`segment`."""

from typing import Unpack

from imgcluster.options.keywords import ImageLike, K, SegmentKeywords
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.load import read
from imgcluster.pipeline.path import segment_picture
from imgcluster.results import Segmented


def segment(image: ImageLike, k: K = None, **options: Unpack[SegmentKeywords]) -> Segmented:
    """Divide an image into labelled parts, by ``mode``.

    - ``"regions"``: exactly ``k`` connected regions, or an automatic count. The usual default.
    - ``"classes"``: classes to measure, which stay right under noise and uneven lighting, by
      colour or by ``features="texture"``. The default for measurement data and calibrated files.
    - ``"color"``: K-Means on colour or bands at full depth, labelled dark to bright.
    - ``"spatial"``: K-Means on those and x, y, weighed by ``spatial_weight``.
    - ``"superpixels"``: exactly ``k`` (400) connected superpixels, shaped by ``compactness``.

    ``examples`` holds strokes, as a file or an (h, w) array in which 0 is unmarked and n marks
    label n - 1. They teach classes, or grow with ``mode="regions"``. ``features="deep"`` adds a
    pretrained network to either mode, and ``cutouts=True`` gives each label's pixels as RGBA.

    ``image`` is a path, a Pillow image, or an (h, w) or (h, w, channels) array in any units.
    ``labels`` is (h, w) int32, with -1 for transparent, NaN, ``nodata`` and masked-out pixels.
    A stack's labels have its frames and slices as their first axes. ``table`` has areas in real
    units, ``objects=True`` measures each connected piece, and ``adjacency`` says which labels
    touch. The options are the command's, with underscores; docs/commands.md describes them.

    >>> result = segment("images/photo.jpg", 5)
    >>> [row.label for row in result.table]
    [0, 1, 2, 3, 4]
    """
    resolved = resolve("segment", k, options)
    return segment_picture(read(image, resolved, may_stream=False), resolved)
