"""The size of a TIFF's pixels and its place on a map, from ImageJ, OME and GeoTIFF tags."""

import math
import re
from typing import Any

import numpy as np

from imgcluster.calibration import (
    GEO_TAGS,
    PIXEL,
    Affine,
    Calibration,
    Georeference,
    converted,
    unit_named,
)

_SCREEN_DPI = 72  # the lowest that a print or a screen claims
_SECONDS = {"us": 1e-6, "µs": 1e-6, "ms": 1e-3, "msec": 1e-3, "s": 1, "sec": 1, "min": 60}
_SECONDS |= {"h": 3600, "hr": 3600, "hour": 3600}


def read_calibration(tiff: Any, page: Any) -> Calibration | None:
    """Return the calibration, if any. A resolution alone is a print's DPI, and is none."""
    calibration = _from_ome(tiff) or _from_imagej(tiff, page)
    if place := _georeference(tiff, page):
        return (calibration or Calibration())._replace(georeference=place)
    return calibration


def read_frame_interval(tiff: Any) -> float | None:
    """Return the seconds from one frame to the next, if they are recorded."""
    ome, imagej = _ome_pixels(tiff), tiff.imagej_metadata or {}
    interval = _positive(ome.get("TimeIncrement") or imagej.get("finterval"))
    seconds = _SECONDS.get(ome.get("TimeIncrementUnit") or imagej.get("tunit", "s"))
    return interval * seconds if interval and seconds else None


def _positive(value: Any) -> float | None:
    try:
        return abs(float(value)) if 0 < abs(float(value)) < math.inf else None
    except (TypeError, ValueError):
        return None


def _in_one_unit(sizes: list[float | None], units: list[str]) -> Calibration | None:
    """Combine the width, height and slice spacing, in the width's unit."""
    units = [unit_named(unit) for unit in units]
    width, height, spacing = (
        size and converted(size, unit, units[0]) for size, unit in zip(sizes, units, strict=True)
    )
    if not (width and height) or units[0] in ("", PIXEL):
        return None
    return Calibration((width, height), units[0], spacing)


def _ome_pixels(tiff: Any) -> dict[str, str]:
    """Return the attributes of the first image's ``Pixels`` element."""
    if not tiff.is_ome:
        return {}
    element = re.search(r"<(?:\w+:)?Pixels\b[^>]*", tiff.ome_metadata)
    if not element:
        return {}
    import html

    attributes = re.findall(r"(\w+)\s*=\s*([\"'])(.*?)\2", element[0])
    return {name: html.unescape(value) for name, _, value in attributes}


def _from_ome(tiff: Any) -> Calibration | None:
    pixels = _ome_pixels(tiff)
    if not pixels:
        return None
    sizes = [_positive(pixels.get(f"PhysicalSize{axis}")) for axis in "XYZ"]
    units = [pixels.get(f"PhysicalSize{axis}Unit", "um") for axis in "XYZ"]
    if not sizes[1]:
        sizes[1], units[1] = sizes[0], units[0]
    # OME's "reference frame" is an arbitrary unit, as its "pixel" is.
    return None if units[0] == "reference frame" else _in_one_unit(sizes, units)


def _from_imagej(tiff: Any, page: Any) -> Calibration | None:
    description = tiff.imagej_metadata or {}
    if not description.get("unit"):
        return None
    units = [
        re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(unit))
        for unit in (description.get(f"{axis}unit", description["unit"]) for axis in ("", "y", "z"))
    ]
    across = page.tags.valueof("XResolution", (1, 1))
    down = page.tags.valueof("YResolution", across)
    sizes = [_positive(length / count) if count else None for count, length in (across, down)]
    # ImageJ turns a print's DPI into a scale in inches. A measured scale is no whole number.
    dpi = 1 / sizes[0] if sizes[0] and unit_named(units[0]) == "in" else 0
    if round(dpi) >= _SCREEN_DPI and abs(dpi - round(dpi)) < 0.02:
        return None
    # ImageJ leaves out a spacing of 1.
    return _in_one_unit([*sizes, _positive(description.get("spacing", 1))], units)


def _georeference(tiff: Any, page: Any) -> Georeference | None:
    def numbers(name: str) -> tuple[Any, ...]:
        return tuple(np.ravel(page.tags.valueof(GEO_TAGS[name][0], ())).tolist())

    scale, tiepoints, matrix = numbers("scale"), numbers("tiepoints"), numbers("matrix")
    transform: Affine | None = None
    if len(scale) >= 2 and all(scale[:2]) and len(tiepoints) >= 6:
        across, down = scale[0], -abs(scale[1])  # As in GDAL, north is up whatever the sign.
        column, row, _, x, y = tiepoints[:5]
        transform = across, 0, x - column * across, 0, down, y - row * down
    elif len(matrix) == 16:
        transform = (*matrix[:2], matrix[3], *matrix[4:6], matrix[7])
    elif len(tiepoints) < 6:
        return None
    text = b""
    if tag := page.tags.get(GEO_TAGS["text"][0]):  # The keys point at its bytes, so keep those.
        tiff.filehandle.seek(tag.valueoffset)
        text = tiff.filehandle.read(tag.count).rstrip(b"\0")
    points = () if transform else tiepoints[: len(tiepoints) // 6 * 6]
    return Georeference(transform, points, numbers("keys"), numbers("numbers"), text)
