"""Small pictures to embed in the page: all of each picture, and a part of it pixel for pixel."""

import base64
import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from imgcluster.color import with_alpha
from imgcluster.filters import gaussian
from imgcluster.options.table import Options
from imgcluster.pipeline.write.parts import Result
from imgcluster.report.pixels import Pixels, as_shown, is_reduced, reduced, without_hidden_color
from imgcluster.results import Traced
from imgcluster.types import Picture

_DETAIL_SHAPE = 0.22, 0.44  # its height and width, as shares of a thumbnail's side
_CARD_SIDE = 400  # The page itself may reduce a larger picture.
_SEARCH_SIDE = 128
_FAINT_TEXTURE = 1.0  # in levels; anything smoother hides banding no worse


class Thumbnails(NamedTuple):
    """The pictures are data URIs."""

    before: str
    after: str
    width: int  # of the result
    height: int
    frames: int = 1
    planes: int = 1
    detail_before: str = ""  # empty if the page shows every pixel anyway
    detail_after: str = ""
    detail_box: tuple[int, ...] = ()  # left, top, width and height


def _data_uri(pixels: Pixels, is_exact: bool) -> str:
    stream, quality = io.BytesIO(), 0 if is_exact else 85  # If exact, that is only the effort.
    Image.fromarray(pixels).save(stream, "WEBP", lossless=is_exact, quality=quality, method=0)
    return "data:image/webp;base64," + base64.b64encode(stream.getvalue()).decode()


def _likeliest_banding(before: Pixels, after: Pixels, reach: float) -> tuple[float, float]:
    """Return where the error is largest beside the texture that could hide it.

    The place, down and across, and the ``reach`` that it is judged over are shares of the picture.
    """

    def planes(pixels: Pixels) -> np.ndarray:
        image = Image.fromarray(with_alpha(pixels.reshape(-1, pixels.shape[2])).reshape(shape))
        image.thumbnail((_SEARCH_SIDE, _SEARCH_SIDE), Image.Resampling.BOX)
        return np.ascontiguousarray(np.moveaxis(np.asarray(image), 2, 0), np.float32)

    shape = *before.shape[:2], 4
    original = planes(before)
    error = np.abs(planes(after) - original).mean(0)
    texture = np.abs(original - gaussian(original, 1.0)).mean(0)
    spread = max(1.0, reach * max(error.shape))
    score = gaussian(error / (_FAINT_TEXTURE + gaussian(texture, 1.0)), spread)
    row, column = np.unravel_index(score.argmax(), score.shape)
    return (int(row) + 0.5) / score.shape[0], (int(column) + 0.5) / score.shape[1]


def thumbnails(
    before: Picture, after: Picture | Result | Traced, side: int, options: Options
) -> Thumbnails:
    """Return both pictures at most ``side`` pixels long and, unless they are small, a detail."""
    shown = [as_shown(source, options) for source in (before, after)]
    height, width = shown[1].size
    is_whole = not is_reduced(shown[1], side, options)
    small = [reduced(picture, side, options) for picture in shown]
    counts = (
        len(before.frames()) if before.animation else 1,
        before.stack.planes if before.stack else 1,
    )
    # A result shown pixel for pixel must not gain colours.
    whole = Thumbnails(
        _data_uri(small[0], False), _data_uri(small[1], is_whole), width, height, *counts
    )
    if isinstance(after, Traced) and len(after.svg) <= side * side // 8:  # no larger than a WebP
        curves = base64.b64encode(after.svg.encode()).decode()
        return whole._replace(after=f"data:image/svg+xml;base64,{curves}")
    if (is_whole and max(height, width) <= _CARD_SIDE) or shown[0].size != shown[1].size:
        return whole
    lengths = [
        min(length, round(share * side))
        for length, share in zip(shown[1].size, _DETAIL_SHAPE, strict=True)
    ]
    center = _likeliest_banding(small[0], small[1], reach=lengths[0] / max(height, width) / 2)
    top, left = (
        int(np.clip(share * total - length / 2, 0, total - length))
        for share, total, length in zip(center, (height, width), lengths, strict=True)
    )
    details = [
        _data_uri(without_hidden_color(rows[:, left : left + lengths[1]]), is_exact=True)
        for rows in (picture.pixels[top : top + lengths[0]] for picture in shown)
    ]
    box = left, top, *lengths[::-1]
    return whole._replace(detail_before=details[0], detail_after=details[1], detail_box=box)
