"""Labelling a picture with the classes of a model."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.search import assign
from imgcluster.color import OPAQUE, take_rows
from imgcluster.color_table import TABLE_PIXELS
from imgcluster.features.bands import pixel_points
from imgcluster.features.display import displayed
from imgcluster.features.limits import check_labelled
from imgcluster.features.sampling import counted
from imgcluster.models import ClassModel, Model, PaletteModel
from imgcluster.options.table import Options
from imgcluster.parallel import chunks, thread_map
from imgcluster.pipeline.assign.assigner import Assigner, Outcome, psnr
from imgcluster.pipeline.assign.maps import pixel_maps
from imgcluster.pipeline.assign.palette import PaletteAssigner
from imgcluster.pipeline.fit.classes import class_colors
from imgcluster.reconstruct.lookup import Labeller, color_lookup, distinct_colors, level_table
from imgcluster.reconstruct.tally import LabelTally, shares_of
from imgcluster.types import NO_LABEL, BandHistogram, Palette, Picture


class ClassAssigner(Assigner):
    """Gives int32 labels, and `NO_LABEL` to transparent, masked and missing pixels."""

    model: Model

    def __init__(
        self, picture: Picture, model: Model, options: Options, histogram: BandHistogram | None
    ) -> None:
        """``histogram`` is what the model was fitted on, if it is of this picture alone."""
        super().__init__(picture, options)
        self.model, self._histogram = model, histogram
        self._mask = options.mask_for(picture)
        self._centers = model.centers[:, : picture.bands]
        # Sums of whole numbers are exact, and so the same however the picture is cut.
        is_whole = picture.pixels.dtype.kind != "f"
        origins = np.rint(self._centers[0]) if is_whole else self._centers[0]
        self._tally = LabelTally(model.k, origins, options.jobs)

    @abstractmethod
    def _classify(self, pixels: NDArray[Any], top: int) -> NDArray[np.int32]:
        """Return a strip's (h, w) labels, before specks are absorbed."""

    @property
    def _class_points(self) -> NDArray[np.float64]:
        """Where the classes lie, for finding a speck's closest neighbour."""
        return self.model.clustering.centers

    def label(self, pixels: NDArray[Any], top: int) -> NDArray[np.int32]:
        labels = self._classify(pixels, top)
        if self.options.min_region > 1:
            self._absorb_specks(labels, self._class_points)
        self._tally.add(pixels, labels, top)
        check_labelled(self.picture, pixels, labels, self._tally.reach)
        return labels

    def outcome(self) -> Outcome:
        tally, palette, centers = self._tally, self.model.palette, self._centers
        if self._histogram and self.options.fitting.traits.centers_are_means:
            # The means of all the pixels are more exact than those of the sample that was fitted.
            centers = np.where(tally.counts[:, None] > 0, tally.means, centers)
            palette = Palette(class_colors(self._histogram, centers.shape[1])(centers))
        palette = replace(palette, shares=shares_of(tally.counts))
        pixels = int(tally.counts.sum())
        return Outcome(palette, centers, pixels, tally.mse(centers), table=tally.table(palette))


def with_bands(picture: Picture, model: ClassModel, options: Options) -> Picture:
    """Return a grey picture as RGB, if the model was fitted on both."""
    if model.encoding.bands == picture.bands:
        return picture
    columns = [0, 0, *range(picture.pixels.shape[2])]
    return picture.mapped(lambda pixels: np.take(pixels, columns, axis=1), options.jobs)


class BandClassAssigner(ClassAssigner):
    """Classes of bands at their full depth, and perhaps of place."""

    model: ClassModel

    def __init__(
        self,
        picture: Picture,
        model: ClassModel,
        options: Options,
        histogram: BandHistogram | None = None,
    ) -> None:
        picture = with_bands(picture, model, options)
        super().__init__(picture, model, options, histogram)
        self._to_points = partial(pixel_points, picture, model.encoding)

    @property
    def _class_points(self) -> NDArray[np.float64]:
        return self.model.clustering.centers[:, : self.model.encoding.bands]

    def _search(self, pixels: NDArray[Any], first: int = 0) -> NDArray[np.int32]:
        return assign(self._to_points(pixels, first), self.model.clustering)[0]

    def _lookup_table(self, pixels: NDArray[Any]) -> Labeller | None:
        """Return a table of the few values that these pixels can take, where that pays."""
        if self.model.encoding.spatial_weight or len(pixels) < TABLE_PIXELS:
            return None
        if self.picture.layout in ((1, "uint8"), (1, "uint16")):
            return level_table(pixels.dtype, self._search)
        if self.picture.layout != (3, "uint8"):
            return None
        # The table is unsigned, so labels are stored plus one to make room for noise.
        jobs, k = self.options.jobs, self.model.k
        colors = distinct_colors(pixels, jobs)
        table = color_lookup(colors, lambda some: self._search(some[:, :3]) + 1, k + 1, jobs)
        return lambda chunk: np.subtract(table(chunk), 1, dtype=np.int32)

    def _classify(self, strip: NDArray[Any], top: int) -> NDArray[np.int32]:
        pixels, origin = strip.reshape(-1, strip.shape[2]), top * strip.shape[1]
        labels, table = np.empty(len(pixels), np.int32), self._lookup_table(pixels)

        def fill(part: slice) -> None:
            chunk, places = pixels[part], slice(origin + part.start, origin + part.stop)
            kept = counted(self.picture, chunk, places, self._mask)
            if kept is not None and chunk.dtype.kind == "f":
                # Points are searched in tiles, and one NaN would spoil its whole tile.
                chunk = take_rows(chunk, np.where(kept, np.arange(len(kept)), kept.argmax()))
            labels[part] = table(chunk) if table else self._search(chunk, places.start)
            if kept is not None:
                labels[part][~kept] = NO_LABEL

        thread_map(fill, chunks(len(pixels), 1 + pixels.shape[1] // 8), self.options.jobs)
        return labels.reshape(strip.shape[:2])

    def maps(self, labels: NDArray[Any]) -> dict[str, Any]:
        centers = self.model.clustering.centers
        return pixel_maps(self.picture, self._to_points, labels, centers, self.model, self.options)

    def outcome(self) -> Outcome:
        outcome, levels = super().outcome(), self.picture.value_range
        if not (levels and self.options.model and self.model.is_of_colors):
            return outcome
        return outcome._replace(psnr=psnr(outcome.mse, levels[1] - levels[0], self.picture.bands))


class PaletteClassAssigner(ClassAssigner):
    """Classes that are a palette's entries."""

    def __init__(self, picture: Picture, model: PaletteModel, options: Options) -> None:
        super().__init__(displayed(picture, options.jobs), model, options, None)
        self._remapper = PaletteAssigner(self.picture, model, options)

    def _classify(self, strip: NDArray[Any], top: int) -> NDArray[np.int32]:
        labels = self._remapper.nearest(strip).astype(np.int32)
        if len(self._remapper.palette) > self.model.k:
            # Faint pixels took the transparent entry that was added, which is no class.
            faint = labels == self.model.k
            labels[faint] = self._remapper.nearest(strip[faint][None] | OPAQUE)[0]
        places = slice(top * strip.shape[1], top * strip.shape[1] + labels.size)
        kept = counted(self.picture, strip.reshape(labels.size, -1), places, self._mask)
        if kept is not None:
            labels.reshape(-1)[~kept] = NO_LABEL
        return labels

    def maps(self, labels: NDArray[Any]) -> dict[str, Any]:
        return self._remapper.maps(labels)
