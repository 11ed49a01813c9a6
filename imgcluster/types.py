"""What the stages hand to each other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import field, replace
from functools import cache
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import Calibration, Stack
from imgcluster.color import to_hex
from imgcluster.frozen import frozen
from imgcluster.methods import METHODS, MethodTraits
from imgcluster.parallel import chunks, spans, thread_map

MAX_COLORS = 4096
NO_LABEL = -1
# Below this, fitting a palette takes longer than applying it, so the fit is a fast one.
SMALL_PICTURE = 1_000_000
FEW_ENTRIES = 32  # Up to this many, trying each entry for each pixel beats listing the colours.

Layout = tuple[int, str]  # an image's number of bands, and its dtype; every float is "float"


def index_type(k: int) -> np.dtype[Any]:
    """Return the smallest type that indexes ``k`` entries."""
    return np.dtype(np.uint8 if k <= 1 << 8 else np.uint16 if k <= 1 << 16 else np.int32)


@cache  # NumPy works a name out afresh each time.
def _type_name(dtype: np.dtype[Any]) -> str:
    return "float" if dtype.kind == "f" else dtype.name


class Rows(Protocol):
    """An (h, w, channels) raster that is read a range of rows at a time. Arrays are one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, rows: slice, /) -> NDArray[Any]: ...


@frozen()
class LazyRows:
    """Rows that are produced when asked for."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[slice], NDArray[Any]]

    def __getitem__(self, rows: slice, /) -> NDArray[Any]:
        return self.read(slice(*rows.indices(self.shape[0])[:2]))


@frozen(eq=True)
class Animation:
    """The timing of an animation."""

    durations: tuple[float, ...]  # milliseconds, one a frame
    plays: int  # times shown in all; 0 is for ever


@frozen()
class Picture:
    """A decoded image: upright, in sRGB, at its full depth.

    Rows of ``pixels`` are C-contiguous and in native byte order. An animation's frames are stacked
    top to bottom. Alpha is the last channel, is not premultiplied, and spans the dtype's range
    (0..1 for floats).
    """

    name: str  # for messages
    pixels: Rows  # (h, w, channels); uint8, uint16, int16, int32, uint32, float32 or float64
    has_alpha: bool = False
    # The values shown as black and white; None unless the bands are grey or RGB on a known scale.
    value_range: tuple[float, float] | None = (0, 255)
    # Measurement data is shown as a stretched preview. A picture without a range always is such.
    is_measurement: bool = False
    nodata: float | None = None  # A pixel with this value in any band is missing.
    band_names: tuple[str, ...] = ()
    dpi: tuple[float, float] | None = None
    animation: Animation | None = None
    format: str | None = None  # the file's, in lower case: "png", "jpeg", "tiff", "npy", ...
    strip_rows: int | None = None  # Set when ``pixels`` stays on disk: the rows to read at once.
    # An indexed still's own table: (n, 4) RGBA in the file's order, with its unused entries.
    color_table: NDArray[np.uint8] | None = None
    indices: NDArray[Any] | None = None  # (h, w) positions in it; only if the reader asked
    # If colours were converted to sRGB, the share that lay outside it; only if the reader asked.
    clipped_share: float | None = None
    calibration: Calibration | None = None
    stack: Stack | None = None  # Its planes lie top to bottom, like an animation's frames.

    @property
    def size(self) -> tuple[int, int]:
        """Height and width."""
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def bands(self) -> int:
        """The number of channels besides alpha."""
        return self.pixels.shape[2] - self.has_alpha

    @property
    def layout(self) -> Layout:
        return self.bands, _type_name(self.pixels.dtype)

    def strips(self) -> Iterator[tuple[int, NDArray[Any]]]:
        """Yield each strip's top row and pixels; a picture in memory is one strip."""
        for rows in spans(self.size[0], self.strip_rows or self.size[0]):
            yield rows.start, self.pixels[rows]

    def frames(self) -> list[slice]:
        """Return the rows of each frame, or of each plane of a stack; a still has one."""
        count = len(self.animation.durations) if self.animation else 1
        if self.stack:
            count = self.stack.planes
        return spans(self.size[0], self.size[0] // count)

    def mapped(
        self,
        convert: Callable[[NDArray[Any]], NDArray[Any]],
        jobs: int | None,
        chunk_scale: int = 1,
        **changes: Any,
    ) -> "Picture":
        """Apply a function of (n, channels) pixels: now, or strip by strip if on disk.

        ``chunk_scale`` enlarges the chunks, for a function that is slow to start.
        """
        height, width, channels = self.pixels.shape
        probe = convert(np.zeros((1, channels), self.pixels.dtype))

        def read(rows: slice) -> NDArray[Any]:
            pixels = self.pixels[rows].reshape(-1, channels)
            out = np.empty((len(pixels), probe.shape[1]), probe.dtype)

            def fill(chunk: slice) -> None:
                out[chunk] = convert(pixels[chunk])

            thread_map(fill, chunks(len(pixels), 1 + channels // 8, chunk_scale), jobs)
            return out.reshape(-1, width, probe.shape[1])

        lazy = LazyRows((height, width, probe.shape[1]), probe.dtype, read)
        return replace(self, pixels=lazy if self.strip_rows else lazy[:], **changes)


def full_alpha(dtype: np.dtype[Any]) -> float:
    """Return the alpha of an opaque pixel."""
    return 1.0 if dtype.kind == "f" else float(np.iinfo(dtype).max)


@frozen()
class Palette:
    """Ordered colours, each with a share and a name."""

    colors: NDArray[np.uint8]  # (k, 3), or (k, 4) when any is not opaque
    shares: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))  # (k,); 0 if unknown
    names: tuple[str, ...] = ()  # k strings; "" where there is no name

    def __post_init__(self) -> None:
        if not len(self.shares):
            object.__setattr__(self, "shares", np.zeros(len(self)))
        if not self.names:
            object.__setattr__(self, "names", ("",) * len(self))

    def __len__(self) -> int:
        return len(self.colors)

    @property
    def hex(self) -> list[str]:
        """The colours as ``#rrggbb``, or ``#rrggbbaa`` where not opaque."""
        return [to_hex(color) for color in self.colors]

    def take(self, entries: NDArray[np.integer[Any]]) -> "Palette":
        """Return the given entries, in the given order."""
        names = tuple(self.names[entry] for entry in entries)
        return Palette(self.colors[entries], self.shares[entries], names)

    def _repr_html_(self) -> str:
        swatch = '<span title="{0}" style="background:{0};padding:1em;display:inline-block"></span>'
        return "".join(map(swatch.format, self.hex))


@frozen()
class Summary:
    """Weighted points standing in for many more."""

    points: NDArray[Any]  # (n, d)
    weights: NDArray[np.float64]  # (n,), all positive

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: NDArray[np.integer[Any]] | list[int]) -> "Summary":
        """Return the given rows, in the given order."""
        return Summary(self.points.take(rows, 0), self.weights.take(rows))

    def draw(self, n: int, rng: "np.random.Generator") -> NDArray[np.intp]:
        """Draw ``n`` rows by weight, evenly spaced through the total so that few repeat."""
        totals = np.cumsum(self.weights)
        marks = (np.arange(n) + rng.random(n)) * (totals[-1] / n)
        return np.asarray(np.searchsorted(totals[:-1], marks))


@frozen()
class Clustering:
    """Fitted centres, and the rule that labels a new point."""

    centers: NDArray[np.float64]  # (k, d)
    history: tuple[float, ...] = ()  # SSE at each iteration
    manhattan: bool = False
    # Where clusters are not the cells of their centres, a point takes its nearest sample's label.
    samples: NDArray[np.float64] | None = None
    sample_labels: NDArray[np.int32] | None = None  # NO_LABEL for noise


@frozen()
class Method:
    """How to cluster. None leaves a choice to the method."""

    name: str = "kmeans"
    init: str | NDArray[np.float64] = "split"
    restarts: int = 1
    max_iter: int | None = None
    tol: float | None = None
    seed: int = 0
    fuzziness: float = 2.0
    eps: float | None = None
    min_share: float | None = None
    is_fast: bool = False  # Give up the last half percent of error, for half the time.
    only_merges: bool = False  # Give up one percent more, by starting without splits or trades.
    is_rounded: bool = False  # The centres are going to be rounded to whole numbers.

    @property
    def traits(self) -> MethodTraits:
        return METHODS[self.name]

    @property
    def model_fuzziness(self) -> float | None:
        """The exponent that a model keeps for memberships; None unless the method has them."""
        return self.fuzziness if self.traits.is_fuzzy else None


@frozen()
class Encoding:
    """How a pixel's bands, and perhaps its place, become a point to cluster."""

    space: str
    offset: NDArray[np.float64]  # (d,): subtracted, so that float32 keeps the differences
    scale: NDArray[np.float64]  # (d,)
    unit: float = 1.0  # The length, among points, of one unit of the distances users see.
    spatial_weight: float = 0.0  # When not 0, x and y are the last two of the d axes.
    value_range: tuple[float, float] | None = None  # black and white, for a space other than rgb

    @property
    def bands(self) -> int:
        return len(self.offset) - 2 * bool(self.spatial_weight)


@frozen()
class Histogram:
    """A summary of pixels, with what is known of the images that they came from."""

    summary: Summary
    layouts: frozenset[Layout]

    def with_samples_of(self, parts: Sequence[Self]) -> Self:
        """Return a copy that pools whatever else histograms of this kind hold."""
        return self


@frozen(kw_only=True)
class ColorHistogram(Histogram):
    """Its points are 8-bit RGBA colours."""

    is_whole: bool = False  # It counts every pixel of its one picture.

    def with_samples_of(self, parts: Sequence[Self]) -> Self:
        return replace(self, is_whole=False)

    @property
    def has_transparent(self) -> bool:
        return not self.summary.points[:, 3].all()


@frozen()
class BandHistogram(Histogram):
    """Its points are bands in the file's units, then x and y if place counts."""

    value_range: tuple[float, float] | None
    is_measurement: bool
    band_names: tuple[str, ...]
