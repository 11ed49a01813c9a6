"""`save`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from imgcluster.api.keywords import PathLike
from imgcluster.errors import OptionError
from imgcluster.results import Model, Quantized, Segmented
from imgcluster.types import Palette
from imgcluster.write.files import Content, Outputs
from imgcluster.write.pictures import JPEG_NOTE, encode_picture, format_of

Result = Quantized | Segmented

# What the command appends to a picture's name for each part.
PART_ENDINGS = {
    "labels": "-labels.png",
    "overlay": "-overlay.png",
    "masks": "-mask.png",
    "svg": ".svg",
    "distances": "-distances.tif",
    "outliers": "-outliers.png",
    "memberships": "-memberships.tif",
}


def save(result: Result | Palette | Model, path: PathLike, *, part: str | None = None) -> None:
    """Write a result, palette or model in the format of ``path``'s suffix, replacing it atomically.

    A result is written as its picture, unless ``part`` is ``"labels"``, ``"table"``, ``"overlay"``,
    ``"distances"``, ``"outliers"``, ``"memberships"`` or ``"masks"``. The last writes a file for
    each label: ``mask.png`` stands for ``mask-0.png``, ``mask-1.png`` and so on.

    >>> import imgcluster
    >>> result = imgcluster.quantize("images/photo.jpg")
    >>> save(result, "outputs/photo.png"), save(result.palette, "outputs/photo.gpl")
    (None, None)
    """
    target = Path(path)
    with Outputs() as outputs:
        if isinstance(result, Quantized | Segmented):
            for file, content in part_files(result, part or "picture", target, None):
                outputs.add(file, content)
        elif part or not isinstance(result, Palette | Model):
            raise OptionError(
                f"{path}: give a result, a palette or a model; only a result has parts"
            )
        else:
            outputs.add(target, document_bytes(result, target))
    if target.suffix.lower() in (".jpg", ".jpeg"):
        import warnings

        warnings.warn(f"{path}: {JPEG_NOTE}", stacklevel=2)


def document_bytes(document: Palette | Model, path: Path) -> bytes:
    if isinstance(document, Palette):
        from imgcluster.palettes import encode_palette

        return encode_palette(document, str(path))
    from imgcluster.model_file import encode_model

    return encode_model(document)


def picture_bytes(result: Result, name: str, format: str, jobs: int | None) -> bytes:
    animation = result.animation if isinstance(result, Quantized) else None
    return encode_picture(name, format, *result.indexed(), result.dpi, animation, jobs)


def part_files(
    result: Result, part: str, path: Path, jobs: int | None
) -> Iterator[tuple[Path, Content]]:
    """Yield the files that hold one part of a result."""
    if part in ("picture", "svg"):
        yield path, picture_bytes(result, str(path), format_of(str(path)), jobs)
    elif isinstance(result, Quantized) and result.animation:
        raise OptionError(f"{path}: an animation is written only as a picture; leave out {part}")
    elif part == "masks":
        indices, k = result.indexed()[0], len(result.palette)
        for label in range(k):
            file = path.with_stem(f"{path.stem}-{label:0{len(str(k - 1))}}")
            yield file, _mask_bytes(indices == label, file, result, jobs)
    elif part not in (*PART_ENDINGS, "table"):
        raise OptionError(f"a result has no part {part!r}; give table or {', '.join(PART_ENDINGS)}")
    elif getattr(result, part, None) is None:
        raise OptionError(f"{path}: this result has no {part}; ask for that when making it")
    else:
        yield path, _part_content(result, part, path, jobs)


def _mask_bytes(mask: NDArray[np.bool_], path: Path, result: Result, jobs: int | None) -> bytes:
    from imgcluster.write.labels import MASK_COLORS

    format = _format_among(path, "png", "tiff", "gif", "bmp", "webp")
    return encode_picture(
        str(path), format, mask.view(np.uint8), MASK_COLORS, result.dpi, None, jobs
    )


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
        return _mask_bytes(values, path, result, jobs)
    if part == "table":
        from imgcluster.text import csv_bytes

        assert isinstance(result, Segmented)
        return csv_bytes(labels.table_lines(result.name, values, result.mse, result.band_names))
    if part == "overlay":
        _format_among(path, "png")
        return png.encode_photo(values, result.dpi, jobs)
    if part == "labels" and _format_among(path, "png", "tiff") == "png":
        colors = labels.label_colors(str(path), len(result.palette), values.min() < 0)
        return png.encode_png(values, colors, result.dpi, None, jobs)
    from imgcluster.write import tiff

    _format_among(path, "tiff")
    if part == "labels":
        colors = labels.label_colors(str(path), len(result.palette), has_gaps=True)
        return tiff.encode_tiff(values, colors, result.dpi, jobs)
    return partial(tiff.write_maps, maps=values)
