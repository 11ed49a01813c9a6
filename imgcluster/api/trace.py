"""`trace`."""

from typing import Unpack

from imgcluster.options.keywords import ImageLike, K, TraceKeywords
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.load import read
from imgcluster.pipeline.trace import trace_picture
from imgcluster.results import Traced


def trace(image: ImageLike, k: K = None, **options: Unpack[TraceKeywords]) -> Traced:
    """Redraw a logo, icon, scan or photo as an SVG, with a layer for each of at most ``k`` inks.

    By default, flat artwork gets exactly its own inks and a photo 16; transparency takes none.
    ``palette`` and ``lock`` set the colours, ``min_width`` removes whatever is thinner than that
    many pixels, and ``sheet=True`` also makes a paint-by-numbers page. See docs/artwork.md.

    >>> result = trace("images/photo.jpg", 6, sheet=True)
    >>> result.svg.count("<path"), result.sheet.startswith("<svg")
    (6, True)
    """
    resolved = resolve("trace", k, options)
    return trace_picture(read(image, resolved, may_stream=False), resolved)
