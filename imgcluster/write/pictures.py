"""Choosing a picture's format, and refusing one that cannot hold it."""

import io
import math
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import Calibration
from imgcluster.errors import OptionError, OutputError
from imgcluster.frozen import frozen
from imgcluster.parallel import chunks
from imgcluster.types import Animation, LazyRows, Rows

JPEG_NOTE = "JPEG is lossy and undoes the palette; PNG keeps it"


@frozen(eq=True)
class _Format:
    suffixes: tuple[str, ...]
    longest_side: int = (1 << 31) - 1
    alpha_levels: int = 256
    longest_delay: int = 0  # in milliseconds; 0 for a format that holds no animation


FORMATS = {
    "png": _Format((".png", ".apng"), longest_delay=65_535_000),
    "gif": _Format((".gif",), 65535, alpha_levels=2, longest_delay=655_350),
    "webp": _Format((".webp",), 16383, longest_delay=(1 << 24) - 1),
    "tiff": _Format((".tif", ".tiff")),
    "bmp": _Format((".bmp",), alpha_levels=1),
    "jpeg": _Format((".jpg", ".jpeg"), 65500, alpha_levels=1),
    "svg": _Format((".svg",)),
}


def format_of(name: str) -> str:
    """Return the format that a file's suffix asks for."""
    suffix = PurePath(name).suffix.lower()
    for format, traits in FORMATS.items():
        if suffix in traits.suffixes:
            return format
    known = " ".join(traits.suffixes[0] for traits in FORMATS.values())
    raise OptionError(f"{name}: cannot write this format; end the name in one of {known}")


def check_fit(name: str, format: str, size: tuple[int, ...], is_animated: bool) -> None:
    """Refuse what is known not to fit before any clustering is done."""
    if max(size) > FORMATS[format].longest_side:
        limit = FORMATS[format].longest_side
        raise OutputError(f"{name}: {format.upper()} stops at {limit} pixels a side; write PNG")
    if is_animated and not FORMATS[format].longest_delay:
        raise OutputError(f"{name}: {format.upper()} holds no animation; write GIF, PNG or WebP")


def encode_picture(
    name: str,
    format: str,
    indices: Rows,
    colors: NDArray[np.uint8],
    dpi: tuple[float, float] | None = None,
    animation: Animation | None = None,
    jobs: int | None = None,
    calibration: Calibration | None = None,
    is_thorough: bool = False,
) -> bytes:
    """Encode indices into ``colors``, taking several times as long for fewer bytes if thorough.

    SVG is `vector`'s to write. Encoders are imported on demand, to keep start-up short.
    """
    check_fit(name, format, indices.shape[-2:], bool(animation))
    if animation and max(animation.durations) > FORMATS[format].longest_delay:
        limit = FORMATS[format].longest_delay // 1000
        raise OutputError(
            f"{name}: {format.upper()} shows a frame for {limit} s at most; write PNG"
        )
    if colors.shape[1] == 4 and FORMATS[format].alpha_levels < 256:
        indices, colors = _with_plain_alpha(name, format, indices, colors)
    if format == "png":
        from imgcluster.write.png import encode_png

        return encode_png(indices, colors, dpi, animation, jobs, is_thorough)
    if format == "gif":
        from imgcluster.write.gif import encode_gif

        return encode_gif(name, indices, colors, animation)
    if format == "webp":
        from imgcluster.write.webp import encode_webp

        return encode_webp(indices, colors, dpi, animation, jobs, is_thorough)
    if format == "tiff":
        from imgcluster.write.tiff import encode_tiff

        return encode_tiff(indices, colors, dpi, jobs, calibration=calibration)
    return _through_pillow(format, indices[:], colors, dpi)


def _with_plain_alpha(
    name: str, format: str, indices: Rows, colors: NDArray[np.uint8]
) -> tuple[Rows, NDArray[np.uint8]]:
    """Return the picture with no alpha, or for GIF one transparent entry, if that loses nothing."""
    alpha, is_used = colors[:, 3], np.zeros(len(colors), bool)
    for part in chunks(indices.shape[0], math.prod(indices.shape[1:])):
        is_used[indices[part]] = True
    used = set(alpha[is_used].tolist())
    if FORMATS[format].alpha_levels == 1 and used == {255}:
        return indices, np.ascontiguousarray(colors[:, :3])
    if FORMATS[format].alpha_levels == 2 and used <= {0, 255}:
        merged = np.where(alpha == 0, alpha.argmin(), np.arange(len(alpha))).astype(indices.dtype)
        return LazyRows(indices.shape, indices.dtype, lambda part: merged[indices[part]]), colors
    raise OutputError(
        f"{name}: {format.upper()} cannot hold this transparency; write PNG, or flatten it with "
        "--background white"
    )


def _through_pillow(
    format: str, indices: NDArray[Any], colors: NDArray[np.uint8], dpi: tuple[float, float] | None
) -> bytes:
    from imgcluster.results import indexed_image

    image, stream = indexed_image(indices, colors), io.BytesIO()
    settings: dict[str, Any] = {"dpi": dpi} if dpi else {}
    if format == "jpeg":
        image = image.convert("RGB")
        settings |= {"quality": 95, "subsampling": 0}
    image.save(stream, format.upper(), **settings)
    return stream.getvalue()
