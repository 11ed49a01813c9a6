"""Label images, masks and the table of segments."""

import colorsys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import Calibration, Stack
from imgcluster.errors import OutputError
from imgcluster.results import Segment

MASK_COLORS = np.array([[0] * 3, [255] * 3], np.uint8)
_COLUMNS = "file label pixels share color centroid_x centroid_y left top right bottom mse"


def label_colors(name: str, k: int, has_gaps: bool) -> NDArray[np.uint8] | None:
    """Return distinct colours for a label image, or None if it needs 16 bits.

    No label is stored as the type's highest value, 255 or 65535, and shown black.
    """
    if k > 65535:
        raise OutputError(f"{name}: {k} labels do not fit in 16 bits; clean up the mask")
    if k > 255:
        return None
    return _distinct_colors(k, 256 if has_gaps else k)


def tiff_label_colors(
    name: str, k: int, calibration: Calibration | None
) -> NDArray[np.uint8] | None:
    """Like `label_colors`. A TIFF's table has every entry, and a map has one even at 16 bits."""
    colors = label_colors(name, k, has_gaps=True)
    is_map = calibration and calibration.georeference
    return _distinct_colors(k, 1 << 16) if colors is None and is_map else colors


def _distinct_colors(k: int, entries: int) -> NDArray[np.uint8]:
    colors = np.zeros((entries, 3), np.uint8)
    for label in range(k):
        hue = (0.6 + label * 0.6180339887) % 1  # The golden angle keeps neighbours apart.
        shade = colorsys.hsv_to_rgb(hue, (0.75, 0.45, 0.95)[label // 4 % 3], 1 - label % 4 * 0.14)
        colors[label] = np.rint(np.multiply(shade, 255))
    return colors


def mean_names(bands: int, band_names: Sequence[str]) -> list[str]:
    """Return the columns for the means of the bands."""
    usual = {1: ["grey"], 3: ["red", "green", "blue"]}.get(bands)
    is_named = len({*band_names} - {""}) == bands
    numbered = [f"band{number}" for number in range(1, bands + 1)]
    names = band_names if is_named else numbered if band_names else usual or numbered
    return [f"mean_{name}" for name in names]


def table_lines(
    file: str, table: Sequence[Segment], mse: float, band_names: Sequence[str], stack: Stack | None
) -> tuple[list[Any], ...]:
    """Return the header and the rows of one image's table."""
    bands, stack = max((len(row.mean or ()) for row in table), default=0), stack or Stack()
    fields = ["name", "objects", "volume" if stack.slices > 1 else "area", "unit"]
    if stack.frames > 1:
        fields.append("frame")
    depth_columns = ["centroid_z", "front", "back"] if stack.slices > 1 else []
    lines: list[list[Any]] = [
        [*_COLUMNS.split(), *mean_names(bands, band_names), *fields, *depth_columns]
    ]
    for row in table:
        place = [round(value, 2) for value in row.centroid] if row.centroid else [None] * 3
        box, means = row.bbox or [None] * 6, row.mean or [None] * bands
        counts = [file, row.label, row.pixels, row.share, row.color]
        depths = [place[2], *box[4:]] if depth_columns else []
        measures = [getattr(row, name) for name in fields]
        lines.append([*counts, *place[:2], *box[:4], mse, *means, *measures, *depths])
    return tuple(lines)
