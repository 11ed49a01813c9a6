"""Which pixels count, and how they look."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.types import Picture, Summary, full_alpha

_GREYS = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 3, axis=1)
# A preview leaves this share of the pixels beyond black, and as many beyond white.
_STRETCH_TAIL = 0.001


def _in_any_band(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """``flags.any(1)``, which NumPy is slow to do along a short axis."""
    found = flags[:, 0].copy()
    for column in flags.T[1:]:
        found |= column
    return found


def may_hide(picture: Picture) -> bool:
    """Say whether any pixel could be other than `visible`."""
    return picture.has_alpha or picture.nodata is not None or picture.pixels.dtype.kind == "f"


def visible(picture: Picture, pixels: NDArray[Any]) -> NDArray[np.bool_] | None:
    """Flag the (n, channels) pixels that are not transparent, NaN or nodata; None if all are so."""
    hidden = np.zeros(len(pixels), bool)
    bands = pixels[:, : picture.bands]
    if picture.has_alpha and picture.layout == (3, "uint8") and pixels.flags.c_contiguous:
        hidden = pixels.view("<u4")[:, 0] < 1 << 24  # Whole words compare several times as fast.
    elif picture.has_alpha:
        hidden = ~(pixels[:, -1] > 0)
    if pixels.dtype.kind == "f" and not (finite := np.isfinite(bands)).all():
        hidden |= _in_any_band(~finite)
    if picture.nodata is not None and pixels.dtype == np.uint8:
        # One band at 0 or 255 is an ordinary colour.
        hidden |= ~_in_any_band(bands != picture.nodata)
    elif picture.nodata is not None:
        hidden |= _in_any_band(bands == picture.nodata)
    return ~hidden if hidden.any() else None


def to_levels(values: NDArray[Any], low: Any, high: Any, dtype: Any = np.uint8) -> NDArray[Any]:
    """Scale ``low..high`` to the whole range of an unsigned type, rounding and clipping."""
    top = np.iinfo(dtype).max
    if values.dtype == dtype and np.all(low == 0) and np.all(high == top):
        return values
    spans = np.maximum(np.subtract(high, low, dtype=np.float64), 1e-300)
    is_extreme = spans.min() < 1e-30 or max(spans.max(), np.abs(low).max()) > 1e30
    working = np.result_type(values.dtype, np.float64 if is_extreme else np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        levels = values - np.asarray(low, working)
        levels *= np.asarray(top / spans, working)
        levels += 0.5
        return np.asarray(np.clip(levels, 0, top, out=levels).astype(dtype))


def _has_gaps(picture: Picture) -> bool:
    strips = (strip.reshape(-1, strip.shape[2]) for _, strip in picture.strips())
    return any(visible(picture, pixels) is not None for pixels in strips)


def displayed(picture: Picture, jobs: int | None, has_gaps: bool | None = None) -> Picture:
    """Return a picture with a known range as 8-bit RGB or RGBA; missing pixels become transparent.

    ``has_gaps`` says whether to expect missing pixels, and spares the pass that looks for them.
    """
    assert picture.value_range
    black, white = picture.value_range
    dtype, bands = picture.pixels.dtype, picture.bands
    if picture.nodata is None and dtype.kind != "f":
        has_gaps = False
    elif has_gaps is None:
        has_gaps = _has_gaps(picture)
    if (dtype.name, bands, black, white) == ("uint8", 3, 0, 255) and not has_gaps:
        return picture

    def convert(pixels: NDArray[Any]) -> NDArray[np.uint8]:
        colors = to_levels(pixels[:, :bands], black, white)
        if bands == 1:
            colors = take_rows(_GREYS, colors[:, 0])
        if not (picture.has_alpha or has_gaps):
            return colors
        alpha = np.full(len(pixels), 255, np.uint8)
        if picture.has_alpha:
            alpha[:] = to_levels(pixels[:, -1], 0, full_alpha(dtype))
        if has_gaps and (shown := visible(picture, pixels)) is not None:
            alpha *= shown
        return np.column_stack([colors, alpha])

    has_alpha = picture.has_alpha or has_gaps
    return picture.mapped(convert, jobs, has_alpha=has_alpha, value_range=(0, 255), nodata=None)


def robust_range(summary: Summary) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each axis's lowest and highest value, hot pixels aside."""
    ends = np.empty((summary.points.shape[1], 2))
    for axis, column in enumerate(summary.points.T):
        values = np.ascontiguousarray(column)
        order = values.argsort(kind="stable" if values.itemsize <= 2 else None)  # a radix sort
        totals = summary.weights[order].cumsum()
        places = np.searchsorted(totals / totals[-1], [_STRETCH_TAIL, 1 - _STRETCH_TAIL])
        low, high = values[order[places]]
        ends[axis] = values[order[[0, -1]]] if low == high else (low, high)
    return ends[:, 0], ends[:, 1]


def preview(values: NDArray[Any], low: Any, high: Any) -> NDArray[np.uint8]:
    """Show (n, bands) values: one band as grey, two as magenta and green, or the first three.

    ``low`` and ``high`` are numbers, or have one for each band that is shown.
    """
    values = values[:, :3]
    levels = to_levels(values, low, np.where(high > low, high, low + np.maximum(np.abs(low), 1)))
    columns = {1: [0, 0, 0], 2: [0, 1, 0]}.get(values.shape[1], [0, 1, 2])
    return np.ascontiguousarray(levels[:, columns])
