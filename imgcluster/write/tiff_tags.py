"""The tags that give a TIFF its scale in ImageJ, and its place in a GIS."""

from fractions import Fraction
from typing import Any

import tifffile

from imgcluster.calibration import METERS, PIXEL, Calibration, Stack

_GDAL_NODATA = 42113
_LARGEST_TERM = (1 << 31) - 1  # of a rational; some readers take its terms as signed
_IMAGEJ_UNITS = {"um": "micron", "in": "inch", PIXEL: "pixel"}


def _rational(value: float) -> tuple[int, int]:
    value = min(max(value, 1 / _LARGEST_TERM), _LARGEST_TERM)
    return Fraction(value).limit_denominator(int(_LARGEST_TERM / max(value, 1))).as_integer_ratio()


def _storable_unit(size: float, unit: str) -> tuple[str, float]:
    """Return a unit in which a rational holds this size precisely, and the factor to it."""
    if 1e-5 < size < 1e5 or unit not in METERS:
        return unit, 1
    other = next((name for name in ("m", "mm", "um") if size * METERS[unit] >= METERS[name]), "nm")
    return other, METERS[unit] / METERS[other]


def _escaped(unit: str) -> str:
    return "".join(char if " " <= char <= "~" else f"\\u{ord(char):04X}" for char in unit)


def scale_tags(
    size: tuple[int, int],
    dpi: tuple[float, float] | None,
    calibration: Calibration | None,
    stack: Stack | None,
    *,
    channels: int = 1,
    nodata: float | None = None,
) -> dict[str, Any]:
    """Return the arguments of ``tifffile.imwrite`` that describe planes of the given size.

    ``channels`` are pages, as ImageJ has them. ``nodata`` is recorded only on a map.
    """
    tags: dict[str, Any] = {"metadata": None, "software": "imgcluster"}
    imagej: dict[str, Any] = {}
    if calibration and calibration.pixel_size:
        unit, factor = _storable_unit(calibration.pixel_size[0], calibration.unit)
        tags["resolution"] = [_rational(1 / (side * factor)) for side in calibration.pixel_size]
        tags["resolutionunit"] = "none"
        imagej["unit"] = _IMAGEJ_UNITS.get(unit) or _escaped(unit)
        if stack and calibration.slice_spacing:
            imagej["spacing"] = calibration.slice_spacing * factor
    elif dpi:
        tags |= {"resolution": dpi, "resolutionunit": "inch"}
    if stack and stack.frame_interval:
        imagej["finterval"] = stack.frame_interval
    if imagej or stack or channels > 1:
        stack = stack or Stack()
        shape = stack.frames, stack.slices, channels, *size
        tags["description"] = tifffile.imagej_description(shape, "TZCYX", **imagej)
    if calibration and calibration.georeference:
        tags["extratags"] = calibration.georeference.tiff_tags()
        if nodata is not None:
            tags["extratags"].append((_GDAL_NODATA, "s", 0, f"{nodata:g}", True))
    return tags
