"""What the labels are, and how many."""

from imgcluster.frozen import frozen
from imgcluster.models import Model
from imgcluster.options import kinds
from imgcluster.options.conflicts import (
    METHOD_FINDS_K,
    WITH_MODEL,
    WITH_STANDARDIZE,
    WITH_START_CENTERS,
    Conflict,
    no_effect,
)
from imgcluster.options.modes import MODEL_MODES, MODES, PALETTE, SEGMENT_MODES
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
_OF_TEXTURE = (
    no_effect(
        "without --mode classes",
        lambda request: request.given["features"] == "texture" and request.mode != "classes",
    ),
    Conflict(
        "{flag} texture learns its own distances; leave out --space and --standardize",
        lambda request: (
            request.given["features"] == "texture"
            and (request.has("standardize") or request.given.get("space", "rgb") != "rgb")
        ),
    ),
)
_OF_DEEP = (
    no_effect(
        "without --mode classes or regions",
        lambda request: (
            request.given["features"] == "deep" and request.mode not in ("classes", "regions")
        ),
    ),
    Conflict(
        "{flag} deep scales the features of classes itself; leave out --space and --standardize",
        lambda request: (
            (request.given["features"], request.mode) == ("deep", "classes")
            and (request.has("standardize") or request.given.get("space", "rgb") != "rgb")
        ),
    ),
)
_CLASS_MODES = [name for name in SEGMENT_MODES if not MODES[name].is_connected]


@frozen()
class GoalRows:
    mode: str = option(
        kinds.choice(SEGMENT_MODES),
        MAIN,
        "What a label stands for.",
        FITS_CLASSES,
        default=PALETTE,
        default_text="regions; classes for calibrated or measurement data, --shared or --examples",
        word="",
        variants={"choose_k": {"kind": kinds.choice(_CLASS_MODES), "default_text": "classes"}},
    )
    features: str = option(
        kinds.choice(("color", "texture", "deep")),
        MAIN,
        "What describes a pixel; texture includes colour, and deep adds a pretrained network.",
        FITS_CLASSES,
        default="color",
        default_text="color; texture for classes with --examples",
        conflicts=(*_OF_TEXTURE, *_OF_DEEP),
        variants={
            "choose_k": {
                "kind": kinds.choice(("color", "texture")),
                "help": "What describes a pixel; texture includes colour.",
                "default_text": "",
            }
        },
        word="",
    )
    # None once resolved: automatic, or all of a palette or model.
    k: int | None = option(
        kinds.K,
        MAIN,
        "The number of colours.",
        (*TAKES_K, "trace"),
        default_text="8",
        conflicts=(METHOD_FINDS_K,),
        word="k",
        variants={
            "quantize": {"default_text": "8; up to 256 with --quality or --max-bytes"},
            "palette": {"help": "The most colours to give; flat artwork may have fewer."},
            "segment": {
                "help": "The number of labels.",
                "default_text": "auto; superpixels: 400; color, spatial: 8",
            },
            "trace": {"help": "The most inks to use.", "default_text": "artwork's own; photos: 16"},
        },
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
        ("quantize", "palette", "trace"),
        conflicts=(WITH_MODEL,),
        word="",
    )
    model: Model | None = option(
        kinds.MODEL, MANY, "Use a saved model.", BATCH_COMMANDS, modes=MODEL_MODES, word=""
    )
    quality: float | None = option(
        kinds.number("0..100", 0, 100),
        SHRINKING,
        "Use the fewest colours that reach this score, or else keep the original.",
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
