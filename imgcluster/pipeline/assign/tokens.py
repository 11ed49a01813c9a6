"""Deep features for regions, if they are asked for."""

import math
from typing import TYPE_CHECKING

import numpy as np

from imgcluster.options.table import Options
from imgcluster.partition.levels import Level
from imgcluster.rasters import HELD_PIXELS, is_small

if TYPE_CHECKING:
    from imgcluster.partition.deep_merging import TokenSource


def token_source(full: Level, options: Options) -> "TokenSource | None":
    if options.features != "deep":
        return None
    from imgcluster.features.deep import whole_picture_tokens
    from imgcluster.features.taught.scene import HIDDEN_LEVEL

    if not is_small(full.size):  # The network sees it far smaller still.
        full = full.shrunk(math.sqrt(2 * math.prod(full.size) / HELD_PIXELS), options.jobs)
    pixels = full.pixels[:][..., :3]
    if full.valid is not None:
        pixels = np.where(full.valid[:][..., None], pixels, np.uint8(HIDDEN_LEVEL))
    return whole_picture_tokens(pixels, options.jobs)
