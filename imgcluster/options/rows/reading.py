"""How a file's values are to be understood."""

from dataclasses import dataclass

from imgcluster.load import DEFAULT_MAX_PIXELS
from imgcluster.options import kinds
from imgcluster.options.row import READING, READS_IMAGES, option


@dataclass(frozen=True, init=False, repr=False, eq=False)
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
    max_pixels: int = option(
        kinds.whole(1),
        READING,
        "Refuse to hold larger images.",
        READS_IMAGES,
        default=DEFAULT_MAX_PIXELS,
    )
