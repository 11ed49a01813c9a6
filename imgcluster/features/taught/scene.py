"""A still picture as taught classes see it: tile by tile, with features kept while it lives."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from imgcluster.classifier import Channels, Floats
from imgcluster.features.display import preview, visible
from imgcluster.features.limits import check_filterable
from imgcluster.features.taught.bank import HALO, Neighborhoods, describe, exposure
from imgcluster.filters import filled
from imgcluster.frozen import frozen
from imgcluster.parallel import chunks
from imgcluster.tiles import Box, Window, tiles, windows
from imgcluster.types import Picture, Rows

if TYPE_CHECKING:
    from imgcluster.features.deep import DeepFeatures

Kept = TypeVar("Kept")

_ONE_TILE_PIXELS = 4_500_000  # of up to four bands
_TILE_SIDE = 768
_SAMPLE_PIXELS = 40_000
_FILL_SIGMA = 4.0
_STRETCH_TAILS = (0.002, 0.998)
HIDDEN_LEVEL = 128  # what the pretrained network is shown for a pixel that does not count

_scenes: "WeakKeyDictionary[Picture, Scene]" = WeakKeyDictionary()


@frozen()
class Scene:
    picture: Picture
    _kept: dict[str, tuple[Hashable, Any]] = field(default_factory=dict)

    def kept(self, name: str, key: Hashable, compute: Callable[[], Kept]) -> Kept:
        """Return what was last computed under this name, unless its key has changed."""
        entry = self._kept.get(name)
        if entry is None or entry[0] != key:
            entry = self._kept[name] = key, compute()
        value: Kept = entry[1]
        return value

    @property
    def is_color(self) -> bool:
        """Whether the bands are grey or RGB as a viewer shows them."""
        return bool(self.picture.value_range) and not self.picture.is_measurement

    @property
    def is_one_tile(self) -> bool:
        return math.prod(self.picture.size) * max(1, self.picture.bands / 4) <= _ONE_TILE_PIXELS

    def values(self, pixels: NDArray[Any], bands: int) -> Floats:
        """Return (n, channels) pixels as (n, bands); colours span 0..255 at any depth."""
        values = pixels[:, : self.picture.bands].astype(np.float32)
        if self.is_color and self.picture.value_range != (0, 255):
            assert self.picture.value_range
            black, white = self.picture.value_range
            values = (values - black) * np.float32(255 / (white - black))
        if values.shape[1] > bands:  # A grey picture that was saved as RGB.
            return np.asarray(values.mean(1, keepdims=True))
        return np.broadcast_to(values, (len(values), bands))

    @cached_property
    def sample(self) -> NDArray[Any]:
        """The (n, channels) visible pixels of a coarse grid."""
        step = int(math.sqrt(math.prod(self.picture.size) / _SAMPLE_PIXELS)) | 1
        parts = [strip[-top % step :: step, ::step].copy() for top, strip in self.picture.strips()]
        pixels = np.concatenate(parts).reshape(-1, self.picture.pixels.shape[2])
        shown = visible(self.picture, pixels)
        return pixels if shown is None else pixels[shown]

    def rows_of_tiles(self) -> Iterator[list[Window]]:
        """Yield the tiles, a row at a time. They are the same whether or not it is streamed."""
        side = max(self.picture.size) if self.is_one_tile else _TILE_SIDE
        strips = (strip for _, strip in self.picture.strips())
        for window in windows(strips, self.picture.size[0], side, HALO, overwrites=True):
            yield tiles(window, (side, side), (HALO, HALO))

    def neighborhoods(self, tile: Window, channels: Channels) -> Neighborhoods:
        """Return the features of a tile's core."""
        if not self.is_one_tile:
            return self.describe(tile.pixels, channels, tile.core)
        key = channels.mixing.tobytes(), channels.mean, channels.spread, channels.follows_exposure
        return self.kept(
            "neighborhoods", key, lambda: self.describe(tile.pixels, channels, tile.core)
        )

    def describe(
        self, pixels: NDArray[Any], channels: Channels, core: Box | None = None
    ) -> Neighborhoods:
        """Return the features of any (h, w, channels) pixels, at this picture's exposure."""
        mean, spread = exposure(channels, self.values(self.sample, channels.mixing.shape[1]))
        shift, gain = (mean - channels.mean) / channels.spread, spread / channels.spread
        planes = self._planes(pixels, channels.mixing / spread, mean / spread)
        return describe(planes, shift, gain, core or np.s_[0 : len(pixels), 0 : pixels.shape[1]])

    def _planes(self, pixels: NDArray[Any], mixing: Floats, offset: float) -> Iterator[Floats]:
        """Yield the (h, w) plane of each channel, and let go of it."""
        size, bands = pixels.shape[:2], mixing.shape[1]
        planes = [np.empty(size, np.float32) for _ in mixing]
        shown = np.ones(size, bool)
        for rows in chunks(size[0], size[1] * (1 + bands // 8)):
            part = pixels[rows].reshape(-1, pixels.shape[2])
            if (flags := visible(self.picture, part)) is not None:
                shown[rows] = flags.reshape(-1, size[1])
            check_filterable(self.picture, part, flags)  # The sample may have missed a stray fill.
            with np.errstate(invalid="ignore", over="ignore"):  # Missing values are replaced below.
                mixed = mixing @ self.values(part, bands).T
                mixed[0] -= offset
            for plane, values in zip(planes, mixed, strict=True):
                plane[rows] = values.reshape(-1, size[1])
        while planes:
            yield planes.pop(0) if shown.all() else filled(planes.pop(0), shown, _FILL_SIGMA)

    def deep(self, side: float) -> "DeepFeatures":
        """Return the pretrained network's view, at ``side`` pixels a patch."""
        from imgcluster.features.deep import DeepFeatures

        return self.kept("deep", side, lambda: DeepFeatures(self._as_rgb(), side))

    def _as_rgb(self) -> Rows:
        """Show the network what a person would see: colours as they are, other data stretched."""
        picture, bands = self.picture, self.picture.bands

        def three_bands(pixels: NDArray[Any]) -> Floats:
            values = self.values(pixels, bands)
            if bands <= 3:
                return values
            with np.errstate(invalid="ignore", over="ignore"):
                return np.column_stack([part.mean(1) for part in np.array_split(values, 3, axis=1)])

        low, high = np.float32(0), np.float32(255)
        if not self.is_color and len(self.sample):
            low, high = np.quantile(three_bands(self.sample), _STRETCH_TAILS, axis=0)

        def convert(pixels: NDArray[Any]) -> NDArray[np.uint8]:
            colors = preview(three_bands(pixels), low, high)
            if (shown := visible(picture, pixels)) is not None:
                colors[~shown] = HIDDEN_LEVEL
            return colors

        lazy = replace(picture, strip_rows=picture.strip_rows or picture.size[0])
        return lazy.mapped(convert, 1).pixels


def scenes(picture: Picture) -> Iterator[Scene]:
    """Yield a scene for each frame or plane of a picture.

    A still gives the same scene for as long as its `Picture` lives, so a caller that holds on to
    one pays for its features once.
    """
    if len(picture.frames()) == 1:
        # The scene has a `Picture` of its own, or it would keep its key alive.
        yield _scenes.setdefault(picture, Scene(replace(picture)))
        return
    for rows in picture.frames():
        plane = picture.pixels[rows]
        yield Scene(replace(picture, pixels=plane, strip_rows=None, animation=None, stack=None))
