"""What the public functions return."""

import io
from collections.abc import Sequence
from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.adjacency import Adjacency, find_adjacency
from imgcluster.calibration import Calibration, Stack
from imgcluster.color import take_rows, with_alpha
from imgcluster.errors import InputError, OutputError
from imgcluster.frozen import frozen
from imgcluster.models import Model
from imgcluster.types import NO_LABEL, Animation, Palette, index_type

if TYPE_CHECKING:
    from PIL import Image

    from imgcluster.runs import Runs


def indexed_image(indices: NDArray[Any], colors: NDArray[np.uint8]) -> "Image.Image":
    """Return a Pillow image: indexed if the colours fit in 256 entries."""
    from PIL import Image

    if len(colors) > 256:
        return Image.fromarray(take_rows(colors, indices))
    image = Image.fromarray(indices.astype(np.uint8, copy=False))
    image.putpalette(colors.tobytes(), "RGBA" if colors.shape[1] == 4 else "RGB")
    return image


@frozen(kw_only=True)
class _Rendered:
    """What quantized and segmented images share."""

    name: str  # of the image
    palette: Palette
    pixels: int  # how many are visible and labelled: the whole of which the shares are parts
    centers: NDArray[np.float64]  # (k, bands): each label's colour, or values in the file's units
    mse: float  # mean over those pixels of the squared error, summed over channels
    model: Model | None = None  # labels other images the same way; None for connected regions
    history: tuple[float, ...] = ()  # the fit's cost at each iteration
    notes: tuple[str, ...] = ()  # where a guarantee could not be met, and why
    dpi: tuple[float, float] | None = None
    calibration: Calibration | None = None  # the pixels' size or their place on a map
    distances: NDArray[np.float32] | None = None  # with distance_map: (h, w), NaN for no label
    outliers: NDArray[np.bool_] | None = None  # with outliers: (h, w)
    memberships: NDArray[np.float32] | None = None  # with memberships: (h, w, k)

    def indexed(self) -> tuple[NDArray[Any], NDArray[np.uint8]]:
        """Return the picture as indices, and the colours that they index."""
        raise NotImplementedError

    def preview(self) -> tuple[NDArray[Any], NDArray[np.uint8]]:
        """Like `indexed`, but of an animation only the first frame, and of a stack one plane."""
        indices, colors = self.indexed()
        return indices[0] if indices.ndim == 3 else indices, colors

    def _lowest(self, labels: NDArray[Any], floor: int) -> int:
        """Return the lowest label. Users may edit labels, and the kernels check no bounds."""
        low, high, last = labels.min(), labels.max(), len(self.palette) - 1
        if low < floor or high > last:
            raise InputError(
                f"{self.name}: has labels from {low} to {high}, but its palette ends at {last}; "
                f"keep them within {floor}..{last}"
            )
        return int(low)

    def to_array(self) -> NDArray[np.uint8]:
        """Return the picture as (h, w, 3) uint8, or (h, w, 4) if any of it is not opaque."""
        indices, colors = self.indexed()
        return take_rows(colors, indices)

    def to_image(self) -> "Image.Image":
        """Return the picture as a Pillow image: mode P up to 256 colours, else RGB or RGBA."""
        indices, colors = self.indexed()
        if indices.ndim > 2:
            raise OutputError(
                "an animation or a stack is not one image; use to_array() or imgcluster.save"
            )
        image = indexed_image(indices.copy(), colors)
        if self.dpi:
            image.info["dpi"] = self.dpi
        return image

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        indexed_image(*self.preview()).save(stream, "PNG")
        return stream.getvalue()


@frozen(kw_only=True)
class Quantized(_Rendered):
    """An image reduced to a palette."""

    indices: NDArray[Any]  # (h, w), or (frames, h, w); uint8, or uint16 past 256 entries
    animation: Animation | None = None
    quality: float | None = None  # the score reached, when a floor was asked for
    psnr: float | None = None  # decibels, infinite if exact; None for measurement data

    def indexed(self) -> tuple[NDArray[Any], NDArray[np.uint8]]:
        self._lowest(self.indices, 0)
        return self.indices, self.palette.colors


@frozen(eq=True)
class Segment:
    """One row of the table. Places are in pixels from the top left; None if it has no pixels."""

    label: int
    pixels: int
    share: float  # of the labelled pixels
    color: str
    centroid: tuple[float, ...] | None  # x, y and in a volume z
    # Left, top, right, bottom and in a volume front, back. Right, bottom and back are exclusive.
    bbox: tuple[int, ...] | None
    mean: tuple[float, ...] | None  # of each band, in the file's units
    name: str = ""
    objects: int | None = None  # with objects: the number of connected pieces
    area: float | None = None  # None if it cannot be known, and in a volume
    volume: float | None = None
    unit: str = ""  # of the area or volume, like "um^2"; "px" if uncalibrated, "" if unknown
    frame: int | None = None  # in a time series, from 0


def as_indexed(
    labels: NDArray[Any], colors: NDArray[np.uint8], has_gaps: bool
) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Return labels as indices and colours. A last, transparent entry stands for no label."""
    if not has_gaps:
        return labels.astype(index_type(len(colors))), colors
    indices = labels.astype(index_type(len(colors) + 1))
    indices[labels < 0] = len(colors)
    return indices, np.vstack([with_alpha(colors), np.zeros(4, np.uint8)])


@frozen(kw_only=True)
class Segmented(_Rendered):
    """An image divided into labelled parts."""

    labels: NDArray[np.int32]  # (h, w), after a stack's frames and slices; -1 where there is none
    table: tuple[Segment, ...]
    mode: str
    band_names: tuple[str, ...] = ()
    overlay: NDArray[np.uint8] | None = None  # with overlay: the borders drawn on the image
    confidence: float | None = None  # of taught classes: the mean probability of the one chosen
    cutouts: Sequence[NDArray[np.uint8]] | None = None  # with cutouts: (h, w, 4) for each label
    objects: np.recarray[Any, Any] | None = None  # with objects: a record for each connected piece
    stack: Stack | None = None

    @property
    def is_volume(self) -> bool:
        return self.stack is not None and self.stack.slices > 1

    @cached_property
    def adjacency(self) -> Adjacency:
        """The (n, 2) ``pairs`` of labels that touch, and the (n,) ``lengths`` of their borders."""
        self.has_gaps()
        return find_adjacency(self.labels, len(self.palette), 3 if self.is_volume else 2)

    def preview(self) -> tuple[NDArray[Any], NDArray[np.uint8]]:
        planes = self.labels.reshape(-1, *self.labels.shape[-2:])
        shown = planes[self.stack.shown_plane if self.stack else 0]
        return as_indexed(shown, self.palette.colors, self.has_gaps())

    def indexed(self) -> tuple[NDArray[Any], NDArray[np.uint8]]:
        return as_indexed(self.labels, self.palette.colors, self.has_gaps())

    def has_gaps(self) -> bool:
        """Say whether any pixel has no label, having checked that all others are in the palette."""
        return self._lowest(self.labels, NO_LABEL) == NO_LABEL


@frozen()
class Streamed:
    """What is known of a picture that went to disk a strip at a time."""

    palette: Palette
    pixels: int
    mse: float
    model: Model
    table: tuple[Segment, ...] = ()  # of a segmentation
    psnr: float | None = None  # of a quantization
    notes: tuple[str, ...] = ()
    calibration: Calibration | None = None
    confidence: float | None = None
    runs: "Runs | None" = None  # the labels, kept only for a run's polygons


@frozen(kw_only=True)
class Traced:
    """An image redrawn as curves."""

    name: str  # of the image
    svg: str = field(repr=False)  # the whole file
    sheet: str | None = field(repr=False)  # with sheet: the paint-by-numbers page, as SVG
    palette: Palette  # the layers' inks, bottom first; then a transparent entry, if there is one
    indices: NDArray[np.uint8] = field(repr=False)  # (h, w): the entry at each pixel's centre
    pixels: int  # the visible area: the whole of which the shares are parts

    def preview(self) -> tuple[NDArray[Any], NDArray[np.uint8]]:
        """Return the picture as indices, and the colours that they index."""
        return self.indices, self.palette.colors

    def _repr_svg_(self) -> str:
        return self.svg


@frozen()
class Shrunk:
    """An image's file, as small as `shrink` could make it."""

    name: str  # of the image
    format: str  # "png", "jpeg", ...
    data: bytes = field(repr=False)  # the whole file
    bytes_before: int
    quality: float | None  # the score reached, 100 if lossless; None if the original is kept
    kept: str | None = None  # why the original is kept
    notes: tuple[str, ...] = ()

    def to_image(self) -> "Image.Image":
        """Return the file, opened with Pillow."""
        from PIL import Image

        return Image.open(io.BytesIO(self.data))

    def to_array(self) -> NDArray[np.uint8]:
        """Return the upright picture as (h, w, 3 or 4) uint8; an animation's has frames first."""
        from PIL import ImageOps, ImageSequence

        frames = ImageSequence.Iterator(self.to_image())
        pixels = np.array([ImageOps.exif_transpose(frame).convert("RGBA") for frame in frames])
        if pixels[..., 3].min() == 255:
            pixels = np.ascontiguousarray(pixels[..., :3])
        return pixels if len(pixels) > 1 else pixels[0, ...]


@frozen()
class Clusters:
    """Clustered points."""

    centers: NDArray[np.float64]  # (k, d)
    labels: NDArray[np.int32]  # (n,); -1 for the density methods' noise
    sse: float  # weighted squared distance of the labelled points from their centres
    history: tuple[float, ...]  # the cost at each iteration
    memberships: NDArray[np.float32] | None = None  # with memberships: (n, k)


@frozen()
class KChoice:
    """A recommended k, and the curves behind it."""

    elbow: int
    ks: NDArray[np.int64]  # 1, 2, ...
    sse: NDArray[np.float64]
    silhouette: NDArray[np.float64]  # NaN at k = 1

    @property
    def k(self) -> int:
        """The recommendation: the elbow, since on photos the silhouette nearly always says 2."""
        return self.elbow

    @property
    def best_silhouette(self) -> int:
        """The k whose clusters stand farthest apart."""
        return int(self.ks[np.nan_to_num(self.silhouette, nan=-1).argmax()])
