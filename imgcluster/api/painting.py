"""Mapping an 8-bit picture to a palette."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.api.options import Options
from imgcluster.api.palette_rule import HALF_ALPHA, PaletteRule
from imgcluster.color import with_alpha
from imgcluster.errors import InputError
from imgcluster.features.colors import color_points
from imgcluster.parallel import chunks, started, thread_map
from imgcluster.reconstruct.lookup import TABLE_PIXELS, ColorIndex, Labeller
from imgcluster.reconstruct.tally import ColorTally, shares_of
from imgcluster.results import Model
from imgcluster.types import SMALL_PICTURE, Palette, Picture

if TYPE_CHECKING:
    from imgcluster.reconstruct.dither import Ditherer

IndexSource = Callable[[], ColorIndex] | None


def early_index(picture: Picture, jobs: int | None) -> IndexSource:
    """Start indexing a picture's colours, so that it is done while its palette is fitted."""
    if picture.strip_rows or picture.size[0] * picture.size[1] < TABLE_PIXELS:
        return None
    pixels = picture.pixels[:].reshape(-1, picture.pixels.shape[2])
    return started(partial(ColorIndex, pixels, jobs), jobs)


def _hardened(to_points: Labeller, colors: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Return the points of colours whose alpha is rounded to on or off, as `PaletteRule` does."""
    colors = with_alpha(colors).copy()
    colors[:, 3] = np.where(colors[:, 3] < HALF_ALPHA, 0, 255)
    return to_points(colors)


class Painter:
    """Turns one picture, strip by strip, into indices of `palette`."""

    def __init__(
        self, picture: Picture, model: Model, options: Options, index: IndexSource = None
    ) -> None:
        self._index = index
        self.notes: tuple[str, ...] = ()
        self.picture, self.model, self._options = picture, model, options
        self.palette = model.palette
        colors = with_alpha(model.palette.colors)
        is_given = options.palette or options.model
        if picture.has_alpha and is_given and colors[:, 3].all():
            colors = np.vstack([colors, np.zeros(4, np.uint8)])
            self.palette = Palette(colors, names=(*model.palette.names, ""))
        self.width = 4 if picture.has_alpha else self.palette.colors.shape[1]
        self._rule = PaletteRule(colors, model.space, model.clustering)
        self._lacks_opaque = colors[:, 3].max() < 255
        self.to_points = partial(color_points, space=model.space, width=self.width)
        self.tally = ColorTally(colors, options.jobs)

    def nearest(self, strip: NDArray[np.uint8], is_final: bool = False) -> NDArray[Any]:
        """Return the (h, w) undithered indices; if they are final, `tally` sees them too."""
        pixels, rule, jobs = strip.reshape(-1, strip.shape[2]), self._rule, self._options.jobs
        if self._lacks_opaque and (not self.picture.has_alpha or pixels[:, 3].max() == 255):
            raise InputError(
                f"{self.picture.name}: has opaque pixels, but the palette no opaque colour; add one"
            )
        label: Labeller = rule.label_opaque
        if len(pixels) >= TABLE_PIXELS:
            index = self._index() if self._index else ColorIndex(pixels, jobs)
            label = index.table(label, len(self.palette))
        indices = np.empty(len(pixels), rule.dtype)

        def fill(part: slice) -> None:
            indices[part] = label(pixels[part])
            if self.picture.has_alpha:
                rule.relabel_translucent(pixels[part], indices[part])
            if is_final:  # while the chunk is in the cache
                self.tally.add(pixels[part], indices[part])

        thread_map(fill, chunks(len(pixels), scale=1 + (len(pixels) > SMALL_PICTURE)), jobs)
        return indices.reshape(strip.shape[:2])

    def strips(self) -> Iterator[NDArray[Any]]:
        """Yield each strip's final indices, adding them to `tally`."""
        options = self._options
        dither = self._ditherer() if options.dither and options.dither_strength else None
        is_final = not dither and options.min_region == 1
        for top, strip in self.picture.strips():
            indices = self.nearest(strip, is_final)
            if dither and self.picture.animation:
                dither.frames(strip, indices, self.picture.frames())
            elif dither:
                dither(strip, indices, top)
            if options.min_region > 1:  # Such a picture is never read in strips.
                self._absorb_specks(indices)
            if not is_final:
                self.tally.add(strip, indices)
            yield indices

    def _ditherer(self) -> "Ditherer":
        from imgcluster.reconstruct.dither import Ditherer

        options = self._options
        assert options.dither
        to_points = partial(self.to_points, space="linear") if options.linear else self.to_points
        if self.picture.has_alpha and self._rule.is_hard:
            to_points = partial(_hardened, to_points)
        return Ditherer(
            options.dither, options.dither_strength, self.palette.colors, to_points, options.jobs
        )

    def _absorb_specks(self, indices: NDArray[Any]) -> None:
        from imgcluster.reconstruct.specks import absorb_specks, stuck_note

        colors, least = self.palette.colors, self._options.min_region
        entries = self.to_points(colors), with_alpha(colors)[:, 3]
        stuck = sum(absorb_specks(indices[rows], least, *entries) for rows in self.picture.frames())
        self.notes = stuck_note(stuck, least)

    def maps(self, indices: NDArray[Any]) -> dict[str, Any]:
        """Return the per-pixel result fields that the options ask for."""
        from imgcluster.api.maps import pixel_maps

        centers = self.to_points(self.palette.colors)
        arguments = indices, centers, self.model, self._options
        return pixel_maps(self.picture, lambda pixels, _: self.to_points(pixels), *arguments)

    def counted_palette(self) -> Palette:
        """Return the palette with the shares that `tally` has seen."""
        return replace(self.palette, shares=shares_of(self.tally.counts))

    @property
    def mse(self) -> float:
        return self.tally.error / (self.picture.size[0] * self.picture.size[1])
