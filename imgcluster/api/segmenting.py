"""`segment`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from imgcluster.api import classes
from imgcluster.api.keywords import ImageLike, K, SegmentKeywords
from imgcluster.api.maps import pixel_maps
from imgcluster.api.options import Options, settle
from imgcluster.api.painting import Painter
from imgcluster.api.quantizing import stacked
from imgcluster.api.rules import CONNECTED_MODES
from imgcluster.api.surveying import read, survey
from imgcluster.api.viewing import band_survey, viewable
from imgcluster.errors import InputError
from imgcluster.features.display import displayed, preview
from imgcluster.features.sampling import counted
from imgcluster.reconstruct.specks import absorb_specks, stuck_note
from imgcluster.reconstruct.tally import LabelTally, shares_of
from imgcluster.results import Model, Segmented
from imgcluster.types import NO_LABEL, Palette, Picture, Survey


def segment(image: ImageLike, k: K = None, **options: Unpack[SegmentKeywords]) -> Segmented:
    """Divide an image into labelled parts, by ``mode``.

    - ``"regions"`` (the default): exactly ``k`` connected regions, or an automatic count.
    - ``"color"``: K-Means on colour or bands at full depth, labelled dark to bright.
    - ``"spatial"``: K-Means on those and x, y, weighed by ``spatial_weight``.
    - ``"superpixels"``: exactly ``k`` (400) connected superpixels, shaped by ``compactness``.

    ``image`` is a path, a Pillow image, or an (h, w) or (h, w, channels) array in any units.
    ``labels`` is (h, w) int32, with -1 for clear, NaN, ``nodata`` and masked-out pixels. The
    options are the command's, with underscores; docs/commands.md describes them.

    >>> result = segment("images/photo.jpg", 5)
    >>> [row.label for row in result.table]
    [0, 1, 2, 3, 4]
    """
    settled = settle("segment", k, options)
    return segment_picture(read(image, settled, may_stream=False), settled)


def segment_picture(picture: Picture, options: Options) -> Segmented:
    if picture.animation:
        raise InputError(f"{picture.name}: is an animation; segment its frames with --shared")
    if options.mode in CONNECTED_MODES:
        result = _segment_connected(picture, options)
    else:
        result = segment_classes(picture, options)
    if not options.overlay:
        return result
    from imgcluster.reconstruct.overlay import draw_borders

    return replace(
        result,
        overlay=draw_borders(viewable(picture, options).pixels[:], result.labels, options.jobs),
    )


class Classifier:
    """Labels one picture with the options' model, or with one fitted to it."""

    def __init__(self, picture: Picture, options: Options) -> None:
        self._options = options
        self._survey: Survey | None = None
        if options.model:
            classes.check_model(picture, options.model)
            self.model: Model = options.model
        else:
            self._survey = survey(picture, options, as_colors=False)
            self.model = classes.fit_classes(picture.name, self._survey, options)
        self._painter = None
        if self.model.encoding:
            self.picture = classes.as_model_bands(picture, self.model, options.jobs)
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
            yield from classes.class_strips(self.picture, self.model, self._options)
            return
        mask, (_, width) = self._options.mask_for(self.picture), self.picture.size
        for top, strip in self.picture.strips():
            labels = self._painter.nearest(strip).astype(np.int32)
            if (
                len(self._painter.palette) > self.model.k
            ):  # Faint pixels took the added clear entry.
                faint = labels == self.model.k
                labels[faint] = self._painter.nearest(strip[faint][None] | _OPAQUE)[0]
            places = slice(top * width, top * width + labels.size)
            kept = counted(self.picture, strip.reshape(labels.size, -1), places, mask)
            if kept is not None:
                labels.reshape(-1)[~kept] = NO_LABEL
            yield top, strip, labels

    def maps(self, labels: NDArray[np.int32]) -> dict[str, Any]:
        if self._painter:
            return self._painter.maps(labels)
        assert self.model.encoding
        to_points = partial(classes.class_points, self.picture, self.model.encoding)
        centers = self.model.clustering.centers
        return pixel_maps(self.picture, to_points, labels, centers, self.model, self._options)

    def outcome(self) -> tuple[Palette, NDArray[np.float64]]:
        """Return the colours and centres to report, once `tally` has seen every label."""
        palette, centers, counts = self.model.palette, self._centers, self.tally.counts
        if self._survey and self._options.method.name not in ("medians", "medoids", "fuzzy"):
            centers = np.where(counts[:, None] > 0, self.tally.means, centers)
            palette = Palette(classes.class_colors(self._survey, centers.shape[1])(centers))
        return replace(palette, shares=shares_of(counts)), centers


_OPAQUE = np.array([0, 0, 0, 255], np.uint8)


def segment_classes(picture: Picture, options: Options) -> Segmented:
    classifier = Classifier(picture, options)
    model, tally = classifier.model, classifier.tally
    labels = stacked([labels for _, _, labels in classifier.strips()])
    colors = model.clustering.centers[:, : model.encoding.bands if model.encoding else 4]
    stuck = absorb_specks(labels, options.min_region, colors)
    for top, strip in classifier.picture.strips():
        tally.add(strip, labels[top : top + len(strip)], top)
    palette, centers = classifier.outcome()
    return Segmented(
        name=picture.name,
        pixels=int(tally.counts.sum()),
        labels=labels,
        table=tally.table(palette),
        mode=model.mode,
        palette=palette,
        centers=centers,
        mse=tally.mse(centers),
        model=model,
        history=model.clustering.history,
        notes=stuck_note(stuck, options.min_region),
        dpi=picture.dpi,
        band_names=picture.band_names,
        **classifier.maps(labels),
    )


def _segment_connected(picture: Picture, options: Options) -> Segmented:
    from imgcluster.api.regions import connected_labels

    labels, k, notes = connected_labels(picture, options)
    pixels = picture.pixels[:]
    origins = pixels.reshape(labels.size, -1)[(labels.reshape(-1) >= 0).argmax(), : picture.bands]
    tally = LabelTally(k, origins, options.jobs).add(pixels, labels)
    if picture.value_range and not picture.is_measurement:
        colors = preview(tally.means, *picture.value_range)
    else:
        colors = classes.class_colors(band_survey(picture, options))(tally.means)
    palette = Palette(colors, shares_of(tally.counts))
    assert options.mode
    return Segmented(
        name=picture.name,
        pixels=int(tally.counts.sum()),
        labels=labels,
        table=tally.table(palette),
        mode=options.mode,
        palette=palette,
        centers=tally.means,
        mse=tally.mse(tally.means),
        notes=notes,
        dpi=picture.dpi,
        band_names=picture.band_names,
    )
