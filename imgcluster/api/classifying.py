"""Labelling a picture with the classes of a model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.api.class_fit import class_colors, fit_classes
from imgcluster.api.maps import pixel_maps
from imgcluster.api.matching import check_model, layout
from imgcluster.api.options import Options
from imgcluster.api.painting import Painter
from imgcluster.api.surveying import survey
from imgcluster.cluster.search import assign
from imgcluster.color import OPAQUE, take_rows
from imgcluster.features import sampling
from imgcluster.features.bands import encode, with_places
from imgcluster.features.display import displayed
from imgcluster.parallel import chunks, thread_map
from imgcluster.reconstruct.lookup import (
    TABLE_PIXELS,
    ColorIndex,
    Labeller,
    level_table,
)
from imgcluster.reconstruct.tally import LabelTally, shares_of
from imgcluster.results import Model
from imgcluster.types import (
    NO_LABEL,
    Encoding,
    Palette,
    Picture,
    Survey,
)


def _as_model_bands(picture: Picture, model: Model, jobs: int | None) -> Picture:
    """Return a grey picture as RGB, if the model was fitted on both."""
    if not model.encoding or model.encoding.bands == picture.bands:
        return picture
    columns = [0, 0, *range(picture.pixels.shape[2])]
    return picture.mapped(lambda pixels: np.take(pixels, columns, axis=1), jobs)


def class_points(picture: Picture, encoding: Encoding, pixels: NDArray[Any], first: int = 0) -> Any:
    """Return the points of (n, channels) pixels, the first of which has the given flat place."""
    values = pixels[:, : encoding.bands]
    if encoding.spatial_weight:
        values = with_places(values, np.arange(first, first + len(pixels)), picture.size)
    with np.errstate(invalid="ignore", over="ignore"):  # Missing pixels are unlabelled later.
        return encode(values, encoding)


def _class_strips(
    picture: Picture, model: Model, options: Options
) -> Iterator[tuple[int, NDArray[Any], NDArray[np.int32]]]:
    """Yield each strip's top row, pixels and labels."""
    encoding, mask = model.encoding, options.mask_for(picture)
    assert encoding

    def search(pixels: NDArray[Any], first: int = 0) -> NDArray[np.int32]:
        return assign(class_points(picture, encoding, pixels, first), model.clustering)[0]

    def shortcut(pixels: NDArray[Any]) -> Labeller | None:
        """Return a table of the few values that these pixels can take, where that pays."""
        if encoding.spatial_weight or len(pixels) < TABLE_PIXELS:
            return None
        if layout(picture) in ((1, "uint8"), (1, "uint16")):
            return level_table(pixels.dtype, search)
        if layout(picture) != (3, "uint8"):
            return None
        # Shifted by one, as the table has no sign for noise.
        table = ColorIndex(pixels, options.jobs).table(
            lambda colors: search(colors) + 1, model.k + 1
        )
        return lambda chunk: np.subtract(table(chunk), 1, dtype=np.int32)

    def label_strip(origin: int, pixels: NDArray[Any]) -> NDArray[np.int32]:
        labels, table = np.empty(len(pixels), np.int32), shortcut(pixels)

        def fill(part: slice) -> None:
            places = slice(origin + part.start, origin + part.stop)
            kept = sampling.counted(picture, pixels[part], places, mask)
            chunk = pixels[part]
            if kept is not None and chunk.dtype.kind == "f":  # One NaN would spoil its whole tile.
                stand_ins = np.where(kept, np.arange(len(kept)), kept.argmax())
                chunk = take_rows(chunk, stand_ins)
            labels[part] = table(chunk) if table else search(chunk, places.start)
            if kept is not None:
                labels[part][~kept] = NO_LABEL

        thread_map(fill, chunks(len(pixels), 1 + pixels.shape[1] // 8), options.jobs)
        return labels

    for top, strip in picture.strips():
        labels = label_strip(top * strip.shape[1], strip.reshape(-1, strip.shape[2]))
        yield top, strip, labels.reshape(strip.shape[:2])


class Classifier:
    """Labels one picture with the options' model, or with one fitted to it."""

    def __init__(self, picture: Picture, options: Options) -> None:
        self._options = options
        self._survey: Survey | None = None
        if options.model:
            check_model(picture, options.model)
            self.model: Model = options.model
        else:
            self._survey = survey(picture, options, as_colors=False)
            self.model = fit_classes(picture.name, self._survey, options)
        self._painter = None
        if self.model.encoding:
            self.picture = _as_model_bands(picture, self.model, options.jobs)
        else:
            self.picture = displayed(picture, options.jobs)
            self._painter = Painter(self.picture, self.model, options)
        self._centers = self.model.centers[:, : self.picture.bands]
        # Sums of whole numbers are exact, and so the same however the picture is cut.
        is_whole = self.picture.pixels.dtype.kind != "f"
        origins = np.rint(self._centers[0]) if is_whole else self._centers[0]
        self.tally = LabelTally(self.model.k, origins, options.jobs)

    def strips(self) -> Iterator[tuple[int, NDArray[Any], NDArray[np.int32]]]:
        """Yield each strip's top row, pixels and labels."""
        if not self._painter:
            yield from _class_strips(self.picture, self.model, self._options)
            return
        mask, (_, width) = self._options.mask_for(self.picture), self.picture.size
        for top, strip in self.picture.strips():
            labels = self._painter.nearest(strip).astype(np.int32)
            if (
                len(self._painter.palette) > self.model.k
            ):  # Faint pixels took the added clear entry.
                faint = labels == self.model.k
                labels[faint] = self._painter.nearest(strip[faint][None] | OPAQUE)[0]
            places = slice(top * width, top * width + labels.size)
            kept = sampling.counted(self.picture, strip.reshape(labels.size, -1), places, mask)
            if kept is not None:
                labels.reshape(-1)[~kept] = NO_LABEL
            yield top, strip, labels

    def maps(self, labels: NDArray[np.int32]) -> dict[str, Any]:
        if self._painter:
            return self._painter.maps(labels)
        assert self.model.encoding
        to_points = partial(class_points, self.picture, self.model.encoding)
        centers = self.model.clustering.centers
        return pixel_maps(self.picture, to_points, labels, centers, self.model, self._options)

    def outcome(self) -> tuple[Palette, NDArray[np.float64]]:
        """Return the colours and centres to report, once `tally` has seen every label."""
        palette, centers, counts = self.model.palette, self._centers, self.tally.counts
        if self._survey and self._options.method.name not in ("medians", "medoids", "fuzzy"):
            centers = np.where(counts[:, None] > 0, self.tally.means, centers)
            palette = Palette(class_colors(self._survey, centers.shape[1])(centers))
        return replace(palette, shares=shares_of(counts)), centers
