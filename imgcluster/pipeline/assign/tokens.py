"""Deep features for regions, if they are asked for."""

from typing import TYPE_CHECKING

import numpy as np

from imgcluster.options.table import Options
from imgcluster.partition.levels import Level

if TYPE_CHECKING:
    from imgcluster.partition.deep_merging import TokenSource


def token_source(full: Level, options: Options) -> "TokenSource | None":
    if options.features != "deep":
        return None
    from imgcluster.features.deep import whole_picture_tokens
    from imgcluster.features.taught.scene import HIDDEN_LEVEL

    pixels = full.pixels[..., :3]
    if full.valid is not None:
        pixels = np.where(full.valid[..., None], pixels, np.uint8(HIDDEN_LEVEL))
    return whole_picture_tokens(pixels, options.jobs)
