"""Writing a picture that is too large to hold as a tiled TIFF, while its labels are assigned."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, BinaryIO

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.errors import OptionError
from imgcluster.options.modes import PALETTE
from imgcluster.options.table import Options
from imgcluster.pipeline.load import read
from imgcluster.pipeline.measure import Measuring, ObjectSink, check_measurable
from imgcluster.pipeline.path import prepare
from imgcluster.results import Streamed, as_indexed
from imgcluster.types import Picture, index_type
from imgcluster.write.files import Content, Outputs, explained
from imgcluster.write.labels import tiff_label_colors
from imgcluster.write.objects import ObjectWriter
from imgcluster.write.pictures import check_fit, format_of
from imgcluster.write.tiff import write_tiff


def to_tiff(image: Any, path: Path, options: Options) -> Streamed:
    if not options.can_stream:
        raise OptionError("an option needs the whole image in memory; use quantize or segment")
    if format_of(str(path)) != "tiff":
        raise OptionError(f"{path}: only TIFF is written in strips; end the name in .tif")
    picture = read(image, options)
    check_fit(str(path), "tiff", picture.size, bool(picture.animation))
    with Outputs() as outputs:
        if not options.objects:
            return stream_picture(picture, path, options, outputs.add)
        results = []

        def write_objects(stream: BinaryIO) -> None:
            rows = ObjectWriter(stream, picture.name)
            results.append(stream_picture(picture, path, options, outputs.add, rows))

        outputs.add(path.with_name(f"{path.stem}-objects.csv"), write_objects)
        return results[0]


def labels_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}-labels.tif")


class _Spool:
    """Strips of indices, compressed into a temporary file to be gone through again."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._strips: list[tuple[int, tuple[int, ...], np.dtype[Any]]] = []

    def add(self, indices: NDArray[Any]) -> None:
        raw: Any = indices.data.cast("B")
        size = self._file.write(imagecodecs.lz4_encode(raw, header=True))
        self._strips.append((size, indices.shape, indices.dtype))

    def __iter__(self) -> Iterator[NDArray[Any]]:
        self._file.seek(0)
        for size, shape, dtype in self._strips:
            data = imagecodecs.lz4_decode(self._file.read(size), header=True)
            yield np.frombuffer(data, dtype).reshape(shape)


def stream_picture(
    picture: Picture,
    path: Path,
    options: Options,
    add_file: Callable[[Path, Content], object],
    on_objects: ObjectSink | None = None,
) -> Streamed:
    """Hand ``add_file`` the tiled picture and, for a segmentation, its labels."""
    check_measurable(picture, options)
    assigner = prepare(picture, options)
    model = assigner.named_model()
    assert model
    measuring = None
    if options.mode != PALETTE:
        measuring = Measuring(assigner.picture, options, model.k, on_objects)

    def add(file: Path, strips: Iterable[NDArray[Any]], colors: NDArray[np.uint8] | None) -> None:
        layout = picture.size, colors, picture.dpi, options.jobs
        tags: Any = {"calibration": picture.calibration, "stack": picture.stack}
        add_file(
            file, lambda stream: write_tiff(stream, strips, *layout, **tags, is_labels=file != path)
        )

    def spooled(spool: _Spool) -> Iterator[NDArray[Any]]:
        for pixels, labels in assigner.labeled_strips():
            if measuring:
                measuring.add(pixels, labels)
            spool.add(as_indexed(labels, model.palette.colors, has_gaps=True)[0])
            stored = labels.astype(index_type(model.k + 1))
            del pixels, labels  # Four bytes a pixel would otherwise be held through the next strip.
            yield stored

    if assigner.colors is not None:
        add(path, assigner.strips(), assigner.colors)
        outcome = assigner.outcome()
    else:
        # Classes get their colours only once every pixel is counted, so the labels wait on disk:
        # beside the result, since the system's temporary folder may be held in memory.
        folder = next(parent for parent in path.absolute().parents if parent.is_dir())
        with explained(path), tempfile.TemporaryFile(dir=folder) as file:
            spool = _Spool(file)
            if options.mode == PALETTE:
                for _ in spooled(spool):
                    pass
            else:
                colors = tiff_label_colors(str(path), model.k, picture.calibration)
                add(labels_path(path), spooled(spool), colors)
            outcome = assigner.named_outcome()
            has_gaps = outcome.pixels < picture.size[0] * picture.size[1]
            add(path, spool, as_indexed(np.zeros(0), outcome.palette.colors, has_gaps)[1])
    result = Streamed(
        outcome.palette, outcome.pixels, outcome.mse, model, outcome.table, outcome.psnr
    )
    if not measuring:
        return result
    return replace(
        result,
        table=measuring.table(outcome),
        notes=(*assigner.notes, *measuring.scale.notes),
        calibration=picture.calibration,
        confidence=outcome.confidence,
        runs=measuring.runs(),
    )
