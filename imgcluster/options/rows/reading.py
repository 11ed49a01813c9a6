"""How a file's values are to be understood."""

from imgcluster.frozen import frozen
from imgcluster.load import DEFAULT_MAX_PIXELS
from imgcluster.options import kinds
from imgcluster.options.conflicts import Conflict, no_effect
from imgcluster.options.row import MAIN, READING, READS_IMAGES, option

_WITH_ORIGINAL = Conflict(
    "--skip-if-larger would keep originals that {flag} must change; give one of them",
    lambda request: request.has("skip_if_larger"),
)


@frozen()
class ReadingRows:
    background: tuple[int, int, int] | None = option(
        kinds.OPAQUE_COLOR,
        READING,
        "Flatten transparency onto this colour.",
        READS_IMAGES,
        word="on",
    )
    nodata: float | None = option(
        kinds.ANY_NUMBER,
        READING,
        "Treat pixels with this value as missing.",
        READS_IMAGES,
        word="nodata",
    )
    value_range: tuple[float, float] | None = option(
        kinds.VALUE_RANGE,
        READING,
        "The values to show as black and white.",
        READS_IMAGES,
        word="range",
    )
    alpha: bool | None = option(
        kinds.SWITCH,
        READING,
        "Whether the last channel is alpha.",
        READS_IMAGES,
        default_text="as the file says",
        word="alpha",
    )
    channel_axis: int | None = option(
        kinds.whole(-3, 2),
        READING,
        "Which axis of a .npy or TIFF array holds the bands.",
        READS_IMAGES,
        word="axis",
    )
    resize: tuple[int, int] | None = option(
        kinds.SIZE,
        MAIN,
        "First fit the picture inside this size.",
        ("quantize", "shrink", "trace"),
        conflicts=(_WITH_ORIGINAL,),
        word="",
        variants={"shrink": {"help": "First scale down to fit inside this size."}},
    )
    crop: bool = option(
        kinds.FLAG,
        MAIN,
        "Fill the --resize size instead, and trim what is left over evenly.",
        ("quantize", "shrink", "trace"),
        conflicts=(no_effect("without --resize", lambda request: not request.has("resize")),),
        word="crop",
    )
    max_pixels: int = option(
        kinds.whole(1),
        READING,
        "Refuse to hold larger images.",
        (*READS_IMAGES, "shrink"),
        variants={"shrink": {"help": "Copy larger images without shrinking them."}},
        default=DEFAULT_MAX_PIXELS,
    )
