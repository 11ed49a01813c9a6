"""`quantize_to_tiff` and `segment_to_tiff`, for images too large to hold."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from imgcluster.api.classifying import Classifier
from imgcluster.api.keywords import ImageLike, K, PathLike, QuantizeKeywords, SegmentKeywords
from imgcluster.api.options import Options, settle
from imgcluster.api.painting import Painter
from imgcluster.api.quantizing import color_model, paints
from imgcluster.api.surveying import read
from imgcluster.errors import OptionError
from imgcluster.features.display import displayed
from imgcluster.results import Streamed, with_gap
from imgcluster.types import Picture
from imgcluster.write.files import Content, Outputs
from imgcluster.write.labels import label_colors
from imgcluster.write.pictures import check_fit, format_of
from imgcluster.write.tiff import write_tiff


def quantize_to_tiff(
    image: ImageLike, path: PathLike, k: K = None, **options: Unpack[QuantizeKeywords]
) -> Streamed:
    """Quantize a TIFF, ``.npy`` file or memory map of any size into a tiled TIFF.

    The pixels are those that `quantize` would give, but only a strip is held at a time.

    >>> len(quantize_to_tiff("images/photo.jpg", "outputs/photo.tif", 4).palette)
    4
    """
    return _to_tiff(image, Path(path), settle("quantize", k, options))


def segment_to_tiff(
    image: ImageLike, path: PathLike, k: K = None, **options: Unpack[SegmentKeywords]
) -> Streamed:
    """Segment by ``"color"`` (the default) or ``"spatial"``; the labels go to NAME-labels.tif.

    >>> len(segment_to_tiff("images/photo.jpg", "outputs/classes.tif", 3).table)
    3
    """
    return _to_tiff(image, Path(path), settle("segment", k, options, shared=True))


def _to_tiff(image: ImageLike, path: Path, options: Options) -> Streamed:
    if not options.can_stream:
        raise OptionError("an option needs the whole image in memory; use quantize or segment")
    if format_of(str(path)) != "tiff":
        raise OptionError(f"{path}: only TIFF is written in strips; end the name in .tif")
    picture = read(image, options)
    check_fit(str(path), "tiff", picture.size, bool(picture.animation))
    with Outputs() as outputs:
        return stream_picture(picture, path, options, outputs.add)


def labels_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}-labels.tif")


def stream_picture(
    picture: Picture, path: Path, options: Options, add_file: Callable[[Path, Content], object]
) -> Streamed:
    """Hand ``add_file`` the tiled picture and, for a segmentation, its labels."""

    def add(file: Path, strips: Iterator[NDArray[Any]], colors: NDArray[np.uint8] | None) -> None:
        layout = picture.size, colors, picture.dpi, options.jobs
        add_file(file, lambda stream: write_tiff(stream, strips, *layout))

    if options.mode is None and paints(picture, options):
        shown = displayed(picture, options.jobs)
        model = color_model(picture, shown, options)
        painter = Painter(shown, model, options)
        add(path, painter.strips(), painter.palette.colors)
        return Streamed(
            painter.counted_palette(), int(painter.tally.counts.sum()), painter.mse, model
        )

    classifier = Classifier(picture, options)
    tally = classifier.tally

    def tallied() -> Iterator[NDArray[np.int32]]:
        for top, strip, labels in classifier.strips():
            tally.add(strip, labels, top)
            yield labels

    # The picture's colours are known only after a first pass.
    if options.mode:
        add(labels_path(path), tallied(), label_colors(str(path), classifier.model.k, True))
    else:
        for _ in tallied():
            pass
    palette, centers = classifier.outcome()
    strips, colors = (labels for _, _, labels in classifier.strips()), palette.colors
    if tally.counts.sum() < picture.size[0] * picture.size[1]:
        strips = (with_gap(labels, palette.colors)[0] for labels in strips)
        colors = with_gap(np.zeros(0), colors)[1]
    add(path, strips, colors)
    return Streamed(
        palette, int(tally.counts.sum()), tally.mse(centers), classifier.model, tally.table(palette)
    )
