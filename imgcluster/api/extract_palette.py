"""`extract_palette`."""

from typing import Unpack

import numpy as np

from imgcluster.options.keywords import Images, K, PaletteKeywords
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.describe.histogram import takes_palette
from imgcluster.pipeline.describe.pooling import describe_all
from imgcluster.pipeline.load import each_image, read
from imgcluster.pipeline.shares import count_colors, fit_visible, sorted_palette
from imgcluster.types import Palette


def extract_palette(images: Images, k: K = None, **options: Unpack[PaletteKeywords]) -> Palette:
    """Return the ``k`` (8) main colours of an image, a folder or any iterable of images.

    Shares are counted over every visible pixel, and add up to 1. ``sort`` is ``"share"`` (the
    default), ``"lightness"`` or ``"hue"``; ``accents=True`` favours small, distinct colours.

    >>> palette = extract_palette("images/photo.jpg", 5, sort="lightness")
    >>> len(palette.hex), round(float(palette.shares.sum()), 6)
    (5, 1.0)
    """
    resolved = resolve("palette", k, options)
    sources = list(each_image(images))  # Gone through twice: to fit, then to count.
    if len(sources) == 1:
        sources = [read(sources[0], resolved)]
    model = resolved.model or fit_visible(
        "the images", describe_all(iter(sources), resolved, takes_palette), resolved
    )
    counts = sum(count_colors(read(source, resolved), model, resolved) for source in sources)
    return sorted_palette(model, np.asarray(counts), resolved.sort)
