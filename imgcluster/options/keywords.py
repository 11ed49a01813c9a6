"""The public functions' keywords, for type checkers. A test holds them to the option table."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from numpy.typing import ArrayLike, NDArray

from imgcluster.color import Color
from imgcluster.models import Model
from imgcluster.types import Palette

if TYPE_CHECKING:
    from PIL import Image

PathLike: TypeAlias = str | os.PathLike[str]
ImageLike: TypeAlias = "PathLike | Image.Image | NDArray[Any]"
Images: TypeAlias = "ImageLike | Iterable[ImageLike]"
K: TypeAlias = int | Literal["auto"] | None


class ReadKeywords(TypedDict, total=False):
    max_pixels: int | None
    alpha: bool | None
    channel_axis: int | None
    value_range: tuple[float, float] | None
    background: Color | None
    nodata: float | None


class MethodKeywords(TypedDict, total=False):
    method: str | None
    init: str | ArrayLike | None
    restarts: int | None
    max_iter: int | None
    tol: float | None
    fuzziness: float | None
    standardize: bool
    seed: int
    jobs: int | None


class DensityKeywords(TypedDict, total=False):
    eps: float | None
    min_share: float | None


class PointKeywords(MethodKeywords, DensityKeywords, total=False):
    memberships: bool


class ImageKeywords(ReadKeywords, MethodKeywords, total=False):
    space: str | None


class ClassKeywords(ImageKeywords, total=False):
    mode: str | None
    features: str | None
    spatial_weight: float | None
    mask: "ImageLike | None"
    pixel_size: str | None


class ColorKeywords(ImageKeywords, DensityKeywords, total=False):
    lock: Color | Sequence[Color] | None
    accents: bool


class ExampleKeywords(TypedDict, total=False):
    examples: "ImageLike | Sequence[ImageLike | None] | None"
    names: str | Sequence[str] | None


class FitKeywords(ClassKeywords, ColorKeywords, ExampleKeywords, total=False):
    pass


class GivenKeywords(TypedDict, total=False):
    palette: Palette | PathLike | Sequence[Color] | NDArray[Any] | None
    model: Model | PathLike | None


class PaletteKeywords(ColorKeywords, GivenKeywords, total=False):
    sort: str | None
    mask: "ImageLike | None"
    ignore_background: bool


class MapKeywords(TypedDict, total=False):
    min_region: int | None
    distance_map: bool
    outliers: float | None
    memberships: bool


class QuantizeKeywords(ColorKeywords, GivenKeywords, MapKeywords, total=False):
    resize: str | tuple[int, int] | None
    crop: bool
    dither: str | None
    dither_strength: float | None
    linear: bool
    quality: float | None
    max_bytes: int | str | None
    format: str | None


class SegmentKeywords(ClassKeywords, DensityKeywords, ExampleKeywords, MapKeywords, total=False):
    model: Model | PathLike | None
    compactness: float | None
    overlay: bool
    cutouts: bool
    objects: bool


class ShrinkKeywords(TypedDict, total=False):
    resize: str | tuple[int, int] | None
    crop: bool
    quality: float | None
    max_bytes: int | str | None
    max_pixels: int | None
    jobs: int | None


class TraceKeywords(ReadKeywords, total=False):
    palette: Palette | PathLike | Sequence[Color] | NDArray[Any] | None
    lock: Color | Sequence[Color] | None
    space: str | None
    min_width: float | None
    sheet: bool
    resize: str | tuple[int, int] | None
    crop: bool
    jobs: int | None


class ChooseKeywords(ClassKeywords, total=False):
    max_k: int | None


class FeatureKeywords(ReadKeywords, total=False):
    space: str | None
    standardize: bool
    jobs: int | None
