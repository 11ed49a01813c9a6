"""`quantize_to_tiff`."""

from pathlib import Path
from typing import Unpack

from imgcluster.options.keywords import ImageLike, K, PathLike, QuantizeKeywords
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.stream import to_tiff
from imgcluster.results import Streamed


def quantize_to_tiff(
    image: ImageLike, path: PathLike, k: K = None, **options: Unpack[QuantizeKeywords]
) -> Streamed:
    """Quantize a TIFF, ``.npy`` file or memory map of any size into a tiled TIFF.

    The pixels are those that `quantize` would give, but only a strip is held at a time.

    >>> len(quantize_to_tiff("images/photo.jpg", "outputs/photo.tif", 4).palette)
    4
    """
    return to_tiff(image, Path(path), resolve("quantize", k, options))
