"""How points are clustered."""

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import SPACES
from imgcluster.frozen import frozen
from imgcluster.methods import METHODS, STARTS
from imgcluster.options import kinds
from imgcluster.options.conflicts import (
    METHOD_HAS_NO_START,
    METHOD_NEEDS_K,
    WITH_LINEAR_PALETTE,
    WITH_STANDARDIZE,
    WITH_START_CENTERS,
    WITHOUT_FIT,
    WITHOUT_FUZZY,
)
from imgcluster.options.modes import METHOD_MODES
from imgcluster.options.row import CLUSTERING, FITS, MAIN, READS_IMAGES, TAKES_K, option
from imgcluster.types import Method

_STANDARDIZED_IN_A_SPACE = WITH_STANDARDIZE._replace(
    applies=lambda request: request.has("standardize") and request.given["space"] != "rgb"
)
_OF_ITERATION = (*WITHOUT_FIT, METHOD_HAS_NO_START)


@frozen()
class ClusteringRows:
    space: str = option(
        kinds.choice(SPACES),
        MAIN,
        "Where distance is measured; oklab looks closest to the original.",
        READS_IMAGES,
        default="rgb",
        variants={
            "segment": {
                "help": "Where distance is measured.",
                "default_text": "lab for regions and superpixels; otherwise rgb",
            },
            "choose_k": {"help": "Where distance is measured."},
        },
        conflicts=(WITH_LINEAR_PALETTE, _STANDARDIZED_IN_A_SPACE),
        word="",
    )
    method: str = option(
        kinds.choice(METHODS),
        CLUSTERING,
        "The algorithm; those from gmm on need the sklearn extra.",
        FITS,
        default=Method.name,
        modes=METHOD_MODES,
        conflicts=WITHOUT_FIT,
        word="",
    )
    init: str | NDArray[np.float64] = option(
        kinds.START,
        CLUSTERING,
        f"{', '.join(STARTS)}, or the starting colours.",
        FITS,
        default=Method.init,
        modes=METHOD_MODES,
        conflicts=_OF_ITERATION,
        word="",
    )
    restarts: int = option(
        kinds.whole(1, 1000),
        CLUSTERING,
        "Keep the best of this many starts.",
        FITS,
        default=Method.restarts,
        modes=METHOD_MODES,
        conflicts=(*_OF_ITERATION, WITH_START_CENTERS),
        word="restarts",
    )
    max_iter: int | None = option(
        kinds.whole(1, 100_000),
        CLUSTERING,
        "Stop after this many iterations.",
        FITS,
        modes=METHOD_MODES,
        conflicts=_OF_ITERATION,
        word="iter",
    )
    tol: float | None = option(
        kinds.number("T", 0),
        CLUSTERING,
        "Stop when centres move less than this share of the variance.",
        FITS,
        modes=METHOD_MODES,
        conflicts=_OF_ITERATION,
        word="tol",
    )
    fuzziness: float = option(
        kinds.number("M", 1.01, 10),
        CLUSTERING,
        "The exponent of the fuzzy method.",
        FITS,
        default=Method.fuzziness,
        modes=METHOD_MODES,
        conflicts=(*WITHOUT_FIT, WITHOUT_FUZZY),
        word="m",
    )
    eps: float | None = option(
        kinds.number("D", 1e-30),
        CLUSTERING,
        "The radius of dbscan and optics.",
        TAKES_K,
        default_text="automatic",
        modes=METHOD_MODES,
        conflicts=(*WITHOUT_FIT, METHOD_NEEDS_K),
        word="eps",
    )
    min_share: float | None = option(
        kinds.number("S", 1e-9, 1),
        CLUSTERING,
        "The share of pixels that makes a radius dense.",
        TAKES_K,
        default_text="0.005",
        modes=METHOD_MODES,
        conflicts=(*WITHOUT_FIT, METHOD_NEEDS_K),
        word="share",
    )
