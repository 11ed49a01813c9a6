"""`quantize`."""

from typing import Unpack

from imgcluster.options.keywords import ImageLike, K, QuantizeKeywords
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.load import read
from imgcluster.pipeline.path import quantize_picture
from imgcluster.results import Quantized


def quantize(image: ImageLike, k: K = None, **options: Unpack[QuantizeKeywords]) -> Quantized:
    """Reduce an image to ``k`` colours (8 by default; up to 4096, or ``"auto"``).

    ``image`` is a path, a Pillow image, or an (h, w) or (h, w, channels) array of uint8, uint16 or
    floats in 0..1; it is never changed. The result has exactly min(k, distinct colours) entries,
    dark to bright, and each pixel takes its nearest. Alpha 0 and 255 stay as they are.

    The options are the command's, with underscores; docs/commands.md describes them. The usual
    ones are ``space``, ``dither``, ``palette``, ``lock``, ``quality``, ``max_bytes`` and ``model``.
    A missed ``quality`` raises `QualityError`.

    >>> result = quantize("images/photo.jpg", 16, space="oklab", dither="floyd-steinberg")
    >>> result.palette.colors.shape, result.indices.dtype
    ((16, 3), dtype('uint8'))
    """
    resolved = resolve("quantize", k, options)
    return quantize_picture(read(image, resolved, may_stream=False), resolved)
