"""What every decoder is asked, and what it answers."""

from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import Calibration, Stack
from imgcluster.frozen import frozen
from imgcluster.load.refusals import TooLargeToShareError, UnsupportedError
from imgcluster.types import Animation, Rows

if TYPE_CHECKING:
    from imgcluster.load.color_spaces import ColorSpace

DEFAULT_MAX_PIXELS = 300_000_000
# A file with more samples than this (100 MP of RGB) is read in strips, if its format allows.
_STREAM_SAMPLES = 300_000_000
STRIP_SAMPLES = 24_000_000
SLAB_SAMPLES = 4_000_000  # Fewer for a stack, since a volume's halo is dozens of slices.
UNITS_PER_INCH = {2: 1.0, 3: 2.54}  # by the resolution unit of TIFF and EXIF


@frozen(eq=True)
class Reading:
    """How to read an image; the public options of the same names are in docs/commands.md."""

    max_pixels: int = DEFAULT_MAX_PIXELS
    alpha: bool | None = None
    channel_axis: int | None = None
    value_range: tuple[float, float] | None = None
    background: tuple[int, int, int] | None = None
    nodata: float | None = None
    pixel_size: Calibration | None = None
    takes_stacks: bool = False
    jobs: int | None = None
    may_stream: bool = False
    how_to_stream: str = ""  # the remedy for a file that could be streamed, but not in this job
    keeps_indices: bool = False  # Fill in `Picture.indices` for an indexed file.
    measures_gamut: bool = False  # Fill in `Picture.clipped_share`.
    shared_pixels: int | None = None  # the most to decode while other processes decode too

    @property
    def expects_volume(self) -> bool:
        """Whether a slice spacing is given, which says that pages or a first axis are slices."""
        return bool(self.pixel_size and self.pixel_size.slice_spacing)

    def check_size(self, width: int, height: int, planes: float = 1, remedy: str = "") -> None:
        """Refuse, before decoding, more than may be held in memory."""
        if width * height * max(planes, 1) > self.max_pixels:
            depth = f" times {planes:g}" if planes > 1 else ""
            raise UnsupportedError(
                f"{width}x{height}{depth} is over the limit of {self.max_pixels:,} pixels held in "
                f"memory; {remedy and f'{remedy}, or '}raise it with --max-pixels"
            )
        if self.shared_pixels and width * height * max(planes, 1) > self.shared_pixels:
            raise TooLargeToShareError

    def streams(self, height: int, width: int, channels: int) -> bool:
        """Say whether to leave a raster on disk; if not, check that it may be held."""
        planes = max(channels / 4, 1)  # The limit counts four channels as one pixel.
        is_over_limit = height * width * planes > self.max_pixels
        is_large = is_over_limit or height * width * channels > _STREAM_SAMPLES
        if not (self.may_stream and is_large):
            self.check_size(width, height, planes, self.how_to_stream)
        return self.may_stream and is_large


class LastChannel(Enum):
    """What a file declares about its last channel."""

    BAND = auto()
    BAND_OR_PADDING = auto()  # TIFF's unspecified sample after red, green and blue
    ALPHA = auto()  # on the scale of the colours
    TAGGED_ALPHA = auto()  # TIFF's, whose scale varies with the writer
    ALPHA_BY_DEFAULT = auto()  # tagged, but by a writer that tags any fourth band so
    UNDECLARED = auto()  # the fourth channel of an array

    @classmethod
    def by_count(cls, channels: int) -> "LastChannel":
        """Return the last channel of a picture that is grey or RGB, with or without alpha."""
        return cls.ALPHA if channels in (2, 4) else cls.BAND


@frozen()
class Decoded:
    """Pixels as they are stored, with what the file declares about them."""

    pixels: Rows  # (h, w, channels)
    last_channel: LastChannel = LastChannel.BAND
    color_table: NDArray[np.uint8] | None = None  # (n, 4); ``pixels`` are then (h, w, 1) indices
    hidden: Rows | None = None  # (h, w, 1) flags, from a mask
    white: int | None = None  # the highest level, if it is not the type's own
    color_model: Literal["cmyk", "lab"] | None = None  # None for grey, RGB or bands
    is_premultiplied: bool = False
    is_inverted: bool = False  # White is stored as zero.
    is_measurement: bool = False
    may_be_counts: bool = False  # Cameras store 12-bit counts in this format's 16-bit samples.
    profile: bytes | None = None
    color_space: "ColorSpace | None" = None  # used if there is no profile, or it is unusable
    orientation: int = 1
    dpi: tuple[float, float] | None = None
    animation: Animation | None = None
    nodata: float | None = None  # a stored value
    band_names: tuple[str, ...] = ()
    strip_rows: int | None = None  # of a stack, a whole number of planes
    calibration: Calibration | None = None
    stack: Stack | None = None

    @property
    def has_alpha(self) -> bool:
        return self.last_channel not in (LastChannel.BAND, LastChannel.BAND_OR_PADDING)


def real_dpi(resolution: Any, units_per_inch: float = 1) -> tuple[float, float] | None:
    """Return a resolution in dots per inch, or None for a placeholder."""
    if resolution is None:
        return None
    across, down = (float(value) * units_per_inch for value in resolution)
    return (across, down) if min(across, down) > 1.01 and across + down < 1e8 else None


def silence_logger(library: str) -> None:
    """Keep a library's remarks off standard error, unless the program has set up logging."""
    import logging

    logger = logging.getLogger(library)
    logger.handlers = logger.handlers or [logging.NullHandler()]
