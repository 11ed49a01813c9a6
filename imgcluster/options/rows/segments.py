"""Which pixels are labelled, by what, and into what shapes."""

import numpy as np
from numpy.typing import NDArray

from imgcluster.frozen import frozen
from imgcluster.options import kinds
from imgcluster.options.conflicts import WITH_MODEL, WITHOUT_FIT, Conflict
from imgcluster.options.row import (
    CLUSTERING,
    COLORS,
    FITS,
    FITS_CLASSES,
    MAIN,
    PICTURE_COMMANDS,
    SEGMENTS,
    option,
)

_WITH_QUALITY = Conflict(
    "{flag} would undo the --quality floor; give -k in its place",
    lambda request: request.has("quality"),
)


@frozen()
class SegmentRows:
    spatial_weight: float = option(
        kinds.number("W", 0, 1000),
        SEGMENTS,
        "How much place counts in spatial mode.",
        (*FITS_CLASSES, "pixel_features"),
        default=0.0,
        default_text="1",
        modes=("spatial",),
        conflicts=(WITH_MODEL,),
        word="w",
    )
    compactness: float = option(
        kinds.number("C", 0, 1000),
        SEGMENTS,
        "How regular superpixels are; 50 is nearly a grid.",
        ("segment",),
        default=10.0,
        modes=("superpixels",),
        word="c",
    )
    standardize: bool = option(
        kinds.FLAG,
        CLUSTERING,
        "Give every band the same spread.",
        (*FITS, "pixel_features"),
        conflicts=WITHOUT_FIT,
        word="standardize",
    )
    min_region: int = option(
        kinds.whole(1),
        MAIN,
        "Join pieces of fewer pixels to their closest neighbour.",
        PICTURE_COMMANDS,
        default=1,
        default_text="none",
        conflicts=(_WITH_QUALITY,),
        word="min",
    )
    mask: NDArray[np.bool_] | None = option(
        kinds.MASK,
        SEGMENTS,
        "Use only the pixels where this image is not black.",
        (*FITS_CLASSES, "palette"),
        word="",
        variants={"palette": {"heading": COLORS}},
    )
    ignore_background: bool = option(
        kinds.FLAG,
        COLORS,
        "Leave out a plain or gently shaded backdrop.",
        ("palette",),
        word="foreground",
    )
