"""What the labels are, and how many."""

from dataclasses import dataclass

from imgcluster.models import Model
from imgcluster.options import kinds
from imgcluster.options.conflicts import (
    METHOD_FINDS_K,
    WITH_MODEL,
    WITH_STANDARDIZE,
    WITH_START_CENTERS,
    Conflict,
)
from imgcluster.options.modes import METHOD_MODES, MODES, PALETTE, SEGMENT_MODES
from imgcluster.options.row import (
    BATCH_COMMANDS,
    COLORS,
    FITS_CLASSES,
    MAIN,
    MANY,
    SHRINKING,
    TAKES_K,
    option,
)
from imgcluster.types import Palette

_AS_LIMIT = (
    WITH_MODEL,
    WITH_STANDARDIZE,
    METHOD_FINDS_K,
    WITH_START_CENTERS,
    Conflict(
        "-k auto and {flag} both choose k; give one of them",
        lambda request: request.given.get("k") == "auto",
    ),
)
_CLASS_MODES = [name for name in SEGMENT_MODES if not MODES[name].is_connected]


@dataclass(frozen=True, init=False, repr=False, eq=False)
class GoalRows:
    mode: str = option(
        kinds.choice(SEGMENT_MODES),
        MAIN,
        "",
        FITS_CLASSES,
        default=PALETTE,
        default_text="regions; color with --shared or --method",
        word="",
        variants={"choose_k": {"kind": kinds.choice(_CLASS_MODES), "default_text": "color"}},
    )
    # None once resolved: automatic, or all of a palette or model.
    k: int | None = option(
        kinds.K,
        MAIN,
        "Number of colours or segments.",
        TAKES_K,
        default_text="8; regions: auto; superpixels: 400",
        conflicts=(METHOD_FINDS_K,),
        word="k",
    )
    max_k: int = option(
        kinds.whole(2, 256),
        MAIN,
        "The largest k to try.",
        ("choose_k",),
        default=16,
        conflicts=(METHOD_FINDS_K, WITH_START_CENTERS),
    )
    palette: Palette | None = option(
        kinds.PALETTE,
        COLORS,
        "Use this palette, or with -k its best entries.",
        ("quantize", "palette"),
        conflicts=(WITH_MODEL,),
        word="",
    )
    model: Model | None = option(
        kinds.MODEL, MANY, "Use a saved model.", BATCH_COMMANDS, modes=METHOD_MODES, word=""
    )
    quality: float | None = option(
        kinds.number("0..100", 0, 100),
        SHRINKING,
        "Use the fewest colours that reach this; else keep the original.",
        ("quantize", "shrink"),
        conflicts=_AS_LIMIT,
        word="q",
        variants={
            "shrink": {
                "help": "The least quality to keep; 100 is lossless.",
                "default_text": "what looks like the original",
            }
        },
    )
    max_bytes: int | None = option(
        kinds.BYTES,
        SHRINKING,
        "Give the best result that fits, such as 50000 or 50k.",
        ("quantize", "shrink"),
        conflicts=_AS_LIMIT,
        word="max",
    )
