"""Remapping an 8-bit picture to a palette."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import with_alpha
from imgcluster.color_table import TABLE_PIXELS
from imgcluster.errors import InputError
from imgcluster.features.colors import color_points
from imgcluster.kernels import colors as kernel
from imgcluster.models import PaletteModel
from imgcluster.options.table import Options
from imgcluster.parallel import CHUNK_PIXELS, spans, started, thread_map
from imgcluster.pipeline.assign.assigner import Assigner, Outcome, psnr
from imgcluster.pipeline.describe.histogram import counts_every_pixel, describe_colors
from imgcluster.pipeline.nearest_entry import HALF_ALPHA, NearestEntry
from imgcluster.reconstruct.lookup import Labeller, color_lookup, distinct_colors
from imgcluster.reconstruct.tally import ColorTally, shares_of
from imgcluster.types import FEW_ENTRIES, ColorHistogram, Palette, Picture, Summary

if TYPE_CHECKING:
    from imgcluster.reconstruct.dither import Ditherer

_PIXELS_A_COLOR = 6  # With more, tallying the colours is quicker than tallying the pixels.

# A picture's colours: counted already, being listed on another core, or unknown.
IndexSource = Summary | Callable[[], NDArray[np.uint8]] | None


def _tries_every_entry(picture: Picture, space: str, k: int | None) -> bool:
    """Say whether a palette is so small that searching it for each pixel beats indexing colours."""
    return space == "rgb" and not picture.has_alpha and k is not None and k <= FEW_ENTRIES


def _early_index(picture: Picture, jobs: int | None) -> IndexSource:
    """Start listing a picture's colours, so that it is done while its palette is fitted."""
    if picture.strip_rows or picture.size[0] * picture.size[1] < TABLE_PIXELS:
        return None
    pixels = picture.pixels[:].reshape(-1, picture.pixels.shape[2])
    return started(partial(distinct_colors, pixels, jobs), jobs)


def described_and_indexed(
    picture: Picture, shown: Picture, options: Options
) -> tuple[ColorHistogram, IndexSource]:
    """Return a picture's histogram and, if remapping needs one, the list of all its colours."""
    needs_index = options.searches_k or not _tries_every_entry(shown, options.space, options.k)
    if needs_index and not counts_every_pixel(shown, options):
        index = _early_index(shown, options.jobs)
        return describe_colors(picture, options, shown), index
    histogram = describe_colors(picture, options, shown)
    return histogram, histogram.summary if histogram.is_whole else None


def _parts(pixels: NDArray[np.uint8]) -> list[slice]:
    """Cut pixels into an even number of tasks, so that two cores finish together."""
    pairs = len(pixels) // (4 * CHUNK_PIXELS) + 1
    return spans(len(pixels), max(-(-len(pixels) // (2 * pairs)), CHUNK_PIXELS))


def _hardened(to_points: Labeller, colors: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Return the points of colours whose alpha is rounded to on or off, as `NearestEntry` does."""
    colors = with_alpha(colors).copy()
    colors[:, 3] = np.where(colors[:, 3] < HALF_ALPHA, 0, 255)
    return to_points(colors)


class PaletteAssigner(Assigner):
    """Gives every pixel an index of `palette`; transparent pixels have an entry too."""

    model: PaletteModel

    def __init__(
        self, picture: Picture, model: PaletteModel, options: Options, index: IndexSource = None
    ) -> None:
        super().__init__(picture, options)
        self.model, self.palette, self._index = model, model.palette, index
        colors = with_alpha(model.palette.colors)
        is_given = options.palette or options.model
        if picture.has_alpha and is_given and colors[:, 3].all():
            colors = np.vstack([colors, np.zeros(4, np.uint8)])
            self.palette = Palette(colors, names=(*model.palette.names, ""))
        self.colors = self.palette.colors
        self.width = 4 if picture.has_alpha else self.palette.colors.shape[1]
        self.to_points = partial(color_points, space=model.space, width=self.width)
        self._alpha = colors[:, 3]
        self._tally = ColorTally(colors, options.jobs)

    @cached_property
    def _entries(self) -> NearestEntry:
        return NearestEntry(self.palette.colors, self.model.space, self.model.clustering)

    def label(self, pixels: NDArray[np.uint8], top: int) -> NDArray[Any]:
        options = self.options
        dithers = options.dither and options.dither_strength
        if not dithers and options.min_region == 1:
            return self.nearest(pixels, is_final=True)
        indices = self.nearest(pixels)
        if dithers and self.picture.animation:
            self._ditherer.frames(pixels, indices, self.picture.frames())
        elif dithers:
            self._ditherer(pixels, indices, top)
        if options.min_region > 1:
            self._absorb_specks(indices, self.to_points(self.palette.colors), self._alpha)
        self._tally.add(pixels, indices)
        return indices

    def nearest(self, strip: NDArray[np.uint8], is_final: bool = False) -> NDArray[Any]:
        """Return the (h, w) undithered indices; if they are final, count them too."""
        pixels, rule = strip.reshape(-1, strip.shape[2]), self.model.clustering
        is_euclidean = not rule.manhattan and rule.samples is None and self.width == 3
        if is_euclidean and _tries_every_entry(self.picture, self.model.space, len(self.palette)):
            return self._searched(pixels, is_final).reshape(strip.shape[:2])
        return self._looked_up(pixels, is_final).reshape(strip.shape[:2])

    def _searched(self, pixels: NDArray[np.uint8], is_final: bool) -> NDArray[Any]:
        colors, indices = np.ascontiguousarray(self.palette.colors), np.empty(len(pixels), np.uint8)

        def fill(part: slice) -> None:
            counts = np.zeros((len(colors), 1), np.int64)
            error = kernel.search_all(pixels[part], colors, indices[part], counts)
            if is_final:
                self._tally.include(counts, error)

        thread_map(fill, _parts(pixels), self.options.jobs)
        return indices

    def _looked_up(self, pixels: NDArray[np.uint8], is_final: bool) -> NDArray[Any]:
        entries, jobs = self._entries, self.options.jobs
        if self._alpha.max() < 255 and (not self.picture.has_alpha or pixels[:, 3].max() == 255):
            raise InputError(
                f"{self.picture.name}: has opaque pixels, but the palette no opaque colour; add one"
            )
        label: Labeller = entries.label_opaque
        counted = self._index if isinstance(self._index, Summary) else None
        if len(pixels) >= TABLE_PIXELS:
            label = color_lookup(self._colors_of(pixels), label, len(self.palette), jobs)

        def labels(colors: NDArray[np.uint8]) -> NDArray[Any]:
            found = label(colors)
            if self.picture.has_alpha:
                entries.relabel_translucent(colors, found)
            return found

        if is_final and counted and len(counted) * _PIXELS_A_COLOR < len(pixels):
            self._tally.add_counted(counted, labels(counted.points))
            is_final = False
        indices = np.empty(len(pixels), entries.dtype)

        def fill(part: slice) -> None:
            indices[part] = labels(pixels[part])
            if is_final:  # Counting now finds the chunk still in the cache.
                self._tally.add(pixels[part], indices[part])

        thread_map(fill, _parts(pixels), jobs)
        return indices

    def _colors_of(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        if isinstance(self._index, Summary):
            return self._index.points
        return self._index() if self._index else distinct_colors(pixels, self.options.jobs)

    @cached_property
    def _ditherer(self) -> "Ditherer":
        from imgcluster.reconstruct.dither import Ditherer

        options = self.options
        assert options.dither
        space = "linear" if options.linear else self.model.space
        to_points = partial(self.to_points, space=space)
        if self.picture.has_alpha and self._entries.is_hard:
            to_points = partial(_hardened, to_points)
        pattern, is_fitted = (options.dither, options.dither_strength), not options.palette
        return Ditherer(*pattern, self.palette.colors, to_points, space, is_fitted, options.jobs)

    def maps(self, labels: NDArray[Any]) -> dict[str, Any]:
        from imgcluster.pipeline.assign.maps import pixel_maps

        centers = self.to_points(self.palette.colors)
        arguments = labels, centers, self.model, self.options
        return pixel_maps(self.picture, lambda pixels, _: self.to_points(pixels), *arguments)

    def outcome(self) -> Outcome:
        counts = self._tally.counts
        pixels = int(counts.sum())
        mse = self._tally.error / max(pixels, 1)
        # Alpha that is only on or off is no fourth channel, or mere padding would raise the PSNR.
        channels = 4 if (self._alpha % 255).any() else 3
        palette = replace(self.palette, shares=shares_of(counts))
        return Outcome(palette, palette.colors.astype(float), pixels, mse, psnr(mse, 255, channels))
