"""What every decoder is asked, and what it answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.errors import ImgclusterError, InputError
from imgcluster.types import Animation, Rows

DEFAULT_MAX_PIXELS = 300_000_000
# Above this many samples (100 MP of RGB), a file that can be read in strips is.
_STREAM_SAMPLES = 300_000_000
STRIP_SAMPLES = 24_000_000
UNITS_PER_INCH = {2: 1.0, 3: 2.54}  # by the resolution unit of TIFF and EXIF


class UnsupportedError(InputError):
    """A refusal that does not name its input yet; `load` adds the name."""


class TooLargeToShareError(ImgclusterError):
    """The image is within the limit, but should not be decoded beside others."""


@dataclass(frozen=True)
class Reading:
    """How to read an image; the public options of the same names are in docs/commands.md."""

    max_pixels: int = DEFAULT_MAX_PIXELS
    alpha: bool | None = None
    channel_axis: int | None = None
    value_range: tuple[float, float] | None = None
    background: tuple[int, int, int] | None = None
    nodata: float | None = None
    jobs: int | None = None
    may_stream: bool = False
    keeps_indices: bool = False  # Fill in `Picture.indices` for an indexed file.
    shared_pixels: int | None = None  # the most to decode while other processes decode too

    def check_size(self, width: int, height: int, planes: float = 1) -> None:
        """Refuse, before decoding, more than may be held in memory."""
        if width * height * max(planes, 1) > self.max_pixels:
            depth = f" times {planes:g}" if planes > 1 else ""
            raise UnsupportedError(
                f"{width}x{height}{depth} is over the limit of {self.max_pixels:,} pixels held in "
                "memory; raise it with --max-pixels"
            )
        if self.shared_pixels and width * height * max(planes, 1) > self.shared_pixels:
            raise TooLargeToShareError

    def streams(self, height: int, width: int, channels: int) -> bool:
        """Say whether to leave a raster on disk; if not, check that it may be held."""
        is_large = height * width * channels > _STREAM_SAMPLES or height * width > self.max_pixels
        if not (self.may_stream and is_large):
            self.check_size(width, height, channels / 4)
        return self.may_stream and is_large


@dataclass(frozen=True, eq=False)
class Decoded:
    """Pixels as they are stored, with what it takes to show them."""

    pixels: Rows  # (h, w, channels)
    has_alpha: bool = False
    color_table: NDArray[np.uint8] | None = None  # (n, 4); ``pixels`` are then (h, w, 1) indices
    has_spare: bool = False  # The last channel may be mere padding.
    hidden: NDArray[np.bool_] | None = None  # (h, w), from a masked array
    bits: int | None = None  # when fewer than the dtype's
    is_cmyk: bool = False
    is_premultiplied: bool = False
    is_inverted: bool = False  # white is zero
    is_measurement: bool = False
    profile: bytes | None = None
    color_codes: tuple[int, int] | None = None  # H.273 primaries and transfer curve
    orientation: int = 1
    dpi: tuple[float, float] | None = None
    animation: Animation | None = None
    nodata: float | None = None
    band_names: tuple[str, ...] = ()
    strip_rows: int | None = None


def real_dpi(resolution: Any, units_per_inch: float = 1) -> tuple[float, float] | None:
    """Return a resolution in dots per inch, or None for a placeholder."""
    if resolution is None:
        return None
    across, down = (float(value) * units_per_inch for value in resolution)
    return (across, down) if min(across, down) > 1.01 and across + down < 1e8 else None


def stack_error(count: int, unit: str) -> UnsupportedError:
    return UnsupportedError(
        f"holds {count} {unit}; save each as its own file, and give their folder with --shared "
        "to label them alike"
    )


def hush(library: str) -> None:
    """Keep a library's remarks off standard error, unless the program has set up logging."""
    import logging

    logger = logging.getLogger(library)
    logger.handlers = logger.handlers or [logging.NullHandler()]
