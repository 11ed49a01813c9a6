"""`segment`."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from imgcluster.api.class_fit import class_colors
from imgcluster.api.classifying import Classifier
from imgcluster.api.keywords import ImageLike, K, SegmentKeywords
from imgcluster.api.options import Options, settle
from imgcluster.api.quantizing import stacked
from imgcluster.api.rules import CONNECTED_MODES
from imgcluster.api.surveying import read
from imgcluster.api.viewing import band_survey, viewable
from imgcluster.errors import InputError
from imgcluster.features.display import preview
from imgcluster.reconstruct.specks import absorb_specks, stuck_note
from imgcluster.reconstruct.tally import LabelTally, shares_of
from imgcluster.results import Segmented
from imgcluster.types import Palette, Picture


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


def segment_classes(picture: Picture, options: Options) -> Segmented:
    classifier = Classifier(picture, options)
    model, tally = classifier.model, classifier.tally
    labels = stacked([labels for _, _, labels in classifier.strips()])
    colors = model.clustering.centers[:, : model.encoding.bands if model.encoding else 4]
    stuck = absorb_specks(labels, options.min_region, colors)
    for top, strip in classifier.picture.strips():
        tally.add(strip, labels[top : top + len(strip)], top)
    palette, centers = classifier.outcome()
    fitted = {"model": model, "history": model.clustering.history, **classifier.maps(labels)}
    notes = stuck_note(stuck, options.min_region)
    return _result(picture, labels, tally, palette, centers, mode=model.mode, notes=notes, **fitted)


def _result(
    picture: Picture,
    labels: NDArray[np.int32],
    tally: LabelTally,
    palette: Palette,
    centers: NDArray[np.float64],
    **fields: Any,
) -> Segmented:
    return Segmented(
        name=picture.name,
        pixels=int(tally.counts.sum()),
        labels=labels,
        table=tally.table(palette),
        palette=palette,
        centers=centers,
        mse=tally.mse(centers),
        dpi=picture.dpi,
        band_names=picture.band_names,
        **fields,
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
        colors = class_colors(band_survey(picture, options))(tally.means)
    palette = Palette(colors, shares_of(tally.counts))
    return _result(picture, labels, tally, palette, tally.means, mode=options.mode, notes=notes)
