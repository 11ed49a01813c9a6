"""GDAL's ways of declaring missing pixels, read as GDAL reads them."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.parallel import chunks
from imgcluster.types import LazyRows, Rows

# GDAL takes a float for nodata within this relative distance, since the tag is rounded text.
_TOLERANCE = 4 * float(np.finfo(np.float32).eps)
# Six significant digits, as C prints by default, come this close to a type's largest float.
_NEAR_LIMIT = 1e-5


def parse_nodata(text: str | None) -> float | None:
    """Return the number in a GDAL_NODATA tag, or None if it holds none."""
    text = str(text).strip().lower().replace(",", ".")
    # Older Windows programs print NaN as 1.#QNAN or -1.#IND, and infinity as 1.#INF.
    if "#" in text:
        return float(text.partition("1")[0] + "inf") if "#inf" in text else math.nan
    try:
        value = float(text)
    except ValueError:
        return None
    # The largest float64, rounded up to 15 digits, parses as infinity.
    return float(np.nan_to_num(value)) if math.isinf(value) and "inf" not in text else value


def stored_nodata(value: float | None, dtype: np.dtype[Any]) -> float | None:
    """Return the value as this type stores it, or None if no sample can have it."""
    if value is None:
        return None
    if dtype.kind != "f":
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return math.trunc(value) if low <= value <= high else None
    if not math.isfinite(value):
        return value
    limit = float(np.finfo(dtype).max)
    if abs(abs(value) / limit - 1) < _NEAR_LIMIT:
        return math.copysign(limit, value)
    return float(dtype.type(value)) if abs(value) < limit else None


def snapped_to_nodata(rows: LazyRows, nodata: float | None) -> LazyRows:
    """Give floats that are nearly nodata that exact value, so that later stages can use ``==``."""
    if rows.dtype.kind != "f" or not nodata or not math.isfinite(nodata):
        return rows
    limit = float(np.finfo(rows.dtype).max)
    margin = abs(nodata) * (_NEAR_LIMIT if abs(nodata) == limit else _TOLERANCE)
    low, high = max(nodata - margin, -limit), min(nodata + margin, limit)

    def read(part: slice) -> NDArray[Any]:
        strip = rows[part]
        for chunk in chunks(len(strip), strip[0].size):
            values = strip[chunk]
            if not (values.min() > high or values.max() < low):
                np.copyto(values, nodata, where=(values >= low) & (values <= high))
        return strip

    return LazyRows(rows.shape, rows.dtype, read)


def nodata_color_flags(page: Any, rows: Rows) -> Rows | None:
    """Flag the pixels that match GDAL's NODATA_VALUES item, which has a value for each band."""
    items = page.tags.valueof("GDAL_METADATA")
    found = items and re.search(r'"NODATA_VALUES"[^>]*>([^<]*)', items)
    color = [parse_nodata(text) for text in found[1].split()] if found else []
    if len(color) != rows.shape[2] or None in color:
        return None
    shape = (*rows.shape[:2], 1)
    return LazyRows(shape, np.dtype(bool), lambda part: (rows[part] == color).all(2)[..., None])
