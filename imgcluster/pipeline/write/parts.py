"""The contents of the files of a result held in memory, of a palette and of a model."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import Stack
from imgcluster.errors import OptionError, OutputError
from imgcluster.models import Model
from imgcluster.rasters import mapped
from imgcluster.results import Quantized, Segmented, Traced, as_indexed
from imgcluster.types import Palette, Rows
from imgcluster.write.files import Content
from imgcluster.write.pictures import check_fit, encode_picture, format_of

Result = Quantized | Segmented

# What the command appends to a picture's name for each part.
PART_ENDINGS = {
    "labels": "-labels.png",
    "overlay": "-overlay.png",
    "masks": "-mask.png",
    "cutouts": "-cutout.png",
    "svg": ".svg",
    "distances": "-distances.tif",
    "outliers": "-outliers.png",
    "memberships": "-memberships.tif",
}


def document_bytes(document: Palette | Model, path: Path) -> bytes:
    if isinstance(document, Palette):
        from imgcluster.palettes import encode_palette

        return encode_palette(document, str(path))
    from imgcluster.model_file import encode_model

    return encode_model(document)


def traced_bytes(result: Traced, part: str | None, path: Path) -> bytes:
    if path.suffix.lower() != ".svg":
        raise OptionError(f"{path}: a trace is written as SVG; end the name in .svg")
    if part not in (None, "picture", "sheet"):
        raise OptionError(f"a trace has no part {part!r}; give sheet, or none")
    text = result.sheet if part == "sheet" else result.svg
    if text is None:
        raise OptionError(f"{path}: this result has no sheet; ask for that when making it")
    return text.encode()


def _stack_of(result: Result) -> Stack | None:
    return result.stack if isinstance(result, Segmented) else None


def _encoded(
    result: Result,
    name: str,
    format: str,
    indexed: tuple[Rows, NDArray[np.uint8]],
    jobs: int | None,
) -> bytes:
    """Encode a picture of the result's shape, with the result's scale and timing."""
    animation = result.animation if isinstance(result, Quantized) else None
    if stack := _stack_of(result):
        from imgcluster.write.tiff import encode_tiff

        _check_holds_stack(name, format)
        return encode_tiff(*indexed, result.dpi, jobs, calibration=result.calibration, stack=stack)
    return encode_picture(name, format, *indexed, result.dpi, animation, jobs, result.calibration)


def _check_holds_stack(name: str, format: str) -> None:
    if format != "tiff":
        raise OutputError(f"{name}: {format.upper()} holds no stack; write TIFF")


def _write_svg(result: Result, name: str, stream: BinaryIO) -> None:
    from imgcluster.vector.svg import write_svg

    if isinstance(result, Quantized):
        labels = result.indexed()[0]
        check_fit(name, "svg", labels.shape[-2:], bool(result.animation))
    else:
        if result.stack:
            _check_holds_stack(name, "svg")
        result.has_gaps()  # It checks the labels, which the user may have edited.
        labels = result.labels.astype(np.int32, copy=False)
    write_svg(stream.write, name, labels, result.palette.colors, result.dpi, result.palette.names)


def _indexed(result: Result) -> tuple[Rows, NDArray[np.uint8]]:
    """Like `indexed`, with no copy of a large result's labels. A stack's planes are joined."""
    if isinstance(result, Quantized):
        return result.indexed()
    labels = result.labels.reshape(-1, result.labels.shape[-1])
    indexed = partial(as_indexed, colors=result.palette.colors, has_gaps=result.has_gaps())
    return mapped(labels, lambda some: indexed(some)[0]), indexed(labels[:0])[1]


def picture_bytes(result: Result, name: str, format: str, jobs: int | None) -> bytes:
    if format == "svg":
        _write_svg(result, name, stream := io.BytesIO())
        return stream.getvalue()
    return _encoded(result, name, format, _indexed(result), jobs)


def part_files(
    result: Result, part: str, path: Path, jobs: int | None
) -> Iterator[tuple[Path, Content]]:
    """Yield the files that hold one part of a result."""
    if part in ("picture", "svg"):
        if (format := format_of(str(path))) == "svg":
            yield path, partial(_write_svg, result, str(path))
        else:
            yield path, picture_bytes(result, str(path), format, jobs)
    elif isinstance(result, Quantized) and result.animation:
        raise OptionError(f"{path}: an animation is written only as a picture; leave out {part}")
    elif part == "masks":
        indices = _indexed(result)[0]
        for label, file in enumerate(_numbered(path, len(result.palette))):
            yield file, _mask_bytes(indices, label, file, result, jobs)
    elif part == "cutouts" and isinstance(result, Segmented) and result.cutouts:
        from imgcluster.write.png import encode_photo

        _format_among(path, "png")
        for label, file in enumerate(_numbered(path, len(result.cutouts))):
            yield file, encode_photo(result.cutouts[label], result.dpi, jobs)
    elif part == "polygons" and isinstance(result, Segmented):
        from imgcluster.pipeline.write.measurements import polygons_content

        yield path, polygons_content(result, result.name)
    elif part not in (parts := ("table", "objects", "polygons", *PART_ENDINGS)):
        raise OptionError(f"a result has no part {part!r}; give one of {', '.join(parts)}")
    elif getattr(result, part, None) is None:
        raise OptionError(f"{path}: this result has no {part}; ask for that when making it")
    else:
        yield path, _part_content(result, part, path, jobs)


def _numbered(path: Path, k: int) -> list[Path]:
    return [path.with_stem(f"{path.stem}-{label:0{len(str(k - 1))}}") for label in range(k)]


def _mask_bytes(values: Rows, label: int, path: Path, result: Result, jobs: int | None) -> bytes:
    from imgcluster.write.labels import MASK_COLORS

    format = _format_among(path, "png", "tiff", "gif", "bmp", "webp")
    mask = mapped(values, lambda some: (some == label).view(np.uint8))
    return _encoded(result, str(path), format, (mask, MASK_COLORS), jobs)


def _format_among(path: Path, *formats: str) -> str:
    if (format := format_of(str(path))) not in formats:
        raise OptionError(
            f"{path}: this part is written as {' or '.join(formats).upper()}; rename it"
        )
    return format


def _part_content(result: Result, part: str, path: Path, jobs: int | None) -> Content:
    from imgcluster.write import labels, png

    values = getattr(result, part)
    if part == "outliers":
        return _mask_bytes(values.reshape(-1, values.shape[-1]), True, path, result, jobs)
    if part == "table":
        from imgcluster.text import csv_bytes

        assert isinstance(result, Segmented)
        columns = result.mse, result.band_names, result.stack
        return csv_bytes(labels.table_lines(result.name, values, *columns))
    if part == "objects":
        from imgcluster.pipeline.write.measurements import objects_content

        assert isinstance(result, Segmented)
        return objects_content(result)
    if part == "overlay":
        _format_among(path, "png")
        return png.encode_photo(values, result.dpi, jobs)
    if part == "labels":
        assert isinstance(result, Segmented)
        return _label_bytes(result, path, jobs)
    from imgcluster.write import tiff

    _format_among(path, "tiff")
    return partial(
        tiff.write_maps, maps=values, calibration=result.calibration, stack=_stack_of(result)
    )


def _label_bytes(result: Segmented, path: Path, jobs: int | None) -> bytes:
    from imgcluster.write.labels import label_colors, tiff_label_colors

    format, has_gaps, k = _format_among(path, "png", "tiff"), result.has_gaps(), len(result.palette)
    if result.stack:
        _check_holds_stack(str(path), format)
    if format == "png":
        from imgcluster.write.png import encode_png

        return encode_png(
            result.labels, label_colors(str(path), k, has_gaps), result.dpi, None, jobs
        )
    from imgcluster.write.tiff import encode_tiff

    return encode_tiff(
        result.labels,
        tiff_label_colors(str(path), k, result.calibration),
        result.dpi,
        jobs,
        calibration=result.calibration,
        stack=result.stack,
        is_labels=True,
    )
