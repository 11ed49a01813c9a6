"""The pixels that figures and the page show."""

import numpy as np
from numpy.typing import NDArray

from imgcluster.options.table import Options
from imgcluster.pipeline.view import small_result, small_view
from imgcluster.pipeline.write.parts import Result
from imgcluster.types import Picture


def small_pixels(source: Picture | Result, side: int, options: Options) -> NDArray[np.uint8]:
    """Return a reduced picture or result as it looks, with no colour left under alpha 0."""
    if isinstance(source, Picture):
        pixels = small_view(source, side, options)
    else:
        pixels = small_result(source, side)
    return np.where(pixels[..., 3:] > 0, pixels, 0) if pixels.shape[2] == 4 else pixels
