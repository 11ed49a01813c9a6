"""`save`."""

from pathlib import Path

from imgcluster.errors import OptionError
from imgcluster.models import Model
from imgcluster.options.keywords import PathLike
from imgcluster.pipeline.write.parts import Result, document_bytes, part_files, traced_bytes
from imgcluster.results import Quantized, Segmented, Shrunk, Traced
from imgcluster.types import Palette
from imgcluster.write.files import Outputs
from imgcluster.write.pictures import JPEG_NOTE


def save(
    result: Result | Shrunk | Traced | Palette | Model, path: PathLike, *, part: str | None = None
) -> None:
    """Write a result, palette or model in the format of ``path``'s suffix, replacing it atomically.

    A result is written as its picture, unless ``part`` is ``"labels"``, ``"table"``, ``"objects"``,
    ``"polygons"``, ``"overlay"``, ``"distances"``, ``"outliers"``, ``"memberships"``,
    ``"cutouts"`` or ``"masks"``. The last two write a file for each label: ``mask.png`` stands for
    ``mask-0.png`` and so on. A ``.geojson`` file holds the polygons. A trace is written as
    SVG, and its one part is ``"sheet"``.

    >>> import imgcluster
    >>> result = imgcluster.quantize("images/photo.jpg")
    >>> save(result, "outputs/photo.png"), save(result.palette, "outputs/photo.gpl")
    (None, None)
    """
    target = Path(path)
    with Outputs() as outputs:
        if isinstance(result, Quantized | Segmented):
            usual = "polygons" if target.suffix.lower() == ".geojson" else "picture"
            for file, content in part_files(result, part or usual, target, None):
                outputs.add(file, content)
        elif isinstance(result, Traced):
            outputs.add(target, traced_bytes(result, part, target))
        elif isinstance(result, Shrunk) and not part:
            from imgcluster.pipeline.shrink.image import check_name

            check_name(result, str(target))
            outputs.add(target, result.data)
        elif part or not isinstance(result, Palette | Model):
            raise OptionError(
                f"{path}: give a result, a palette or a model; only a result has parts"
            )
        else:
            outputs.add(target, document_bytes(result, target))
    if target.suffix.lower() in (".jpg", ".jpeg") and not isinstance(result, Shrunk):
        import warnings

        warnings.warn(f"{path}: {JPEG_NOTE}", stacklevel=2)
