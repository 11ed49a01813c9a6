"""From a map's pixels to longitude and latitude, and to metres on the ground.

WGS 84 needs no library, and nor do lengths in its UTM zones. Other systems need the geo extra.
"""

import io
import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import Georeference
from imgcluster.errors import InputError, import_extra

Floats = NDArray[np.float64]
Mapping = Callable[[Floats, Floats], tuple[Floats, Floats]]

_WGS84 = 4326
_WGS84_RADII = 6378137.0, 6356752.314245179
_UTM_ZONES = {*range(32601, 32661), *range(32701, 32761)}
_MODEL_TYPE_KEY, _GEOGRAPHIC_KEY, _PROJECTED_KEY, _LINEAR_UNIT_KEY = 1024, 2048, 3072, 3076
_PROJECTED, _USER_DEFINED, _METER = 1, 32767, 9001
_REACH = 0.25  # Derivatives are taken over this much of a pixel to either side.


class UnplacedError(InputError):
    """The tags do not say where on the globe the pixels lie. The caller adds the file's name."""


def _epsg_code(place: Georeference) -> int | None:
    """Return the code of the CRS, if that alone defines it."""
    is_projected = place.key(_MODEL_TYPE_KEY) == _PROJECTED or place.key(_PROJECTED_KEY)
    code = place.key(_PROJECTED_KEY if is_projected else _GEOGRAPHIC_KEY)
    # Keys after the projected system's code and name may redefine its unit or its parameters.
    is_redefined = place.key(_LINEAR_UNIT_KEY) not in (None, _METER) or any(
        key == _LINEAR_UNIT_KEY - 1 or _LINEAR_UNIT_KEY < key < 4096 for key in place.keys[4::4]
    )
    return None if code == _USER_DEFINED or is_redefined else code


@lru_cache(maxsize=16)
def _crs(place: Georeference) -> Any:
    pyproj = import_extra("pyproj", "geo", "this map's coordinate system")
    try:
        if code := _epsg_code(place):
            return pyproj.CRS.from_epsg(code).to_2d()
        return pyproj.CRS.from_wkt(_described_by_gdal(place)).to_2d()
    except pyproj.exceptions.CRSError:
        raise UnplacedError("its coordinate system is not known") from None


def _described_by_gdal(place: Georeference) -> str:
    """Have GDAL read the keys, which can spell out any projection, from a TIFF of one pixel."""
    import tifffile

    rasterio = import_extra("rasterio", "geo", "this map's coordinate system")
    stream = io.BytesIO()
    tifffile.imwrite(stream, np.zeros((1, 1), np.uint8), extratags=place.tiff_tags())
    with rasterio.MemoryFile(stream.getvalue()) as file, file.open() as dataset:
        return str(dataset.crs.to_wkt(version="WKT2_2019")) if dataset.crs else ""


def _to_crs(place: Georeference) -> Mapping:
    if not place.corner_transform:
        raise UnplacedError("it is placed only by control points")
    if not place.keys[4:]:
        raise UnplacedError("it names no coordinate system")
    a, b, c, d, e, f = place.corner_transform
    return lambda x, y: (a * x + b * y + c, d * x + e * y + f)


def _transformed(place: Georeference, target: Any) -> Mapping:
    to_crs, source = _to_crs(place), _crs(place)
    import pyproj

    try:
        transformer = pyproj.Transformer.from_crs(source, target, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise UnplacedError(f"its coordinate system, {source.name}, is not on the Earth") from None
    return lambda x, y: transformer.transform(*to_crs(x, y))


def is_in_degrees(place: Georeference) -> bool:
    """Say whether the CRS is WGS 84's longitude and latitude already."""
    return _epsg_code(place) == _WGS84


def to_degrees(place: Georeference) -> Mapping:
    """Return the mapping from pixels to WGS 84's longitude and latitude; infinite off the globe."""
    return _to_crs(place) if is_in_degrees(place) else _transformed(place, _WGS84)


def _on_ellipsoid(longitude: Floats, latitude: Floats, major: float, minor: float) -> Floats:
    """Return (..., 3) metres from the centre, of angles in radians."""
    latitude = np.clip(latitude, -math.pi / 2, math.pi / 2)
    cos, sin = np.cos(latitude), np.sin(latitude)
    normal = major**2 / np.hypot(major * cos, minor * sin)
    across, up = normal * cos, normal * (minor / major) ** 2 * sin
    return np.stack([across * np.cos(longitude), across * np.sin(longitude), up], -1)


def _to_meters(place: Georeference) -> Callable[[Floats, Floats], Floats]:
    """Return a mapping from pixels into a space whose short distances are those on the ground."""
    to_angles, radians, radii = _to_crs(place), math.pi / 180, _WGS84_RADII
    if _epsg_code(place) in _UTM_ZONES:
        return lambda x, y: np.stack(to_angles(x, y), -1)
    if not is_in_degrees(place):
        crs = _crs(place)
        if not crs.geodetic_crs:  # A site plan is flat.
            meters = crs.axis_info[0].unit_conversion_factor
            return lambda x, y: np.stack(to_angles(x, y), -1) * meters
        radians = crs.geodetic_crs.axis_info[0].unit_conversion_factor
        radii = crs.ellipsoid.semi_major_metre, crs.ellipsoid.semi_minor_metre
        to_angles = _transformed(place, crs.geodetic_crs)

    def to_meters(x: Floats, y: Floats) -> Floats:
        longitude, latitude = to_angles(x, y)
        return _on_ellipsoid(longitude * radians, latitude * radians, *radii)

    return to_meters


def ground_metric(place: Georeference) -> Callable[[Floats, Floats], Floats]:
    """Return a function that gives (..., 3) at any x and y; NaN off the globe.

    Its values, in square metres, are the dot products of a pixel's sides on the ground: across
    with across, down with down, and across with down.
    """
    to_meters, to_crs = _to_meters(place), _to_crs(place)

    def metric(x: Floats, y: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            across = (to_meters(x + _REACH, y) - to_meters(x - _REACH, y)) / (2 * _REACH)
            down = (to_meters(x, y + _REACH) - to_meters(x, y - _REACH)) / (2 * _REACH)
        products: Floats = np.stack([across * across, down * down, across * down], -1).sum(-2)
        if _epsg_code(place) in _UTM_ZONES:
            products /= _utm_scale(to_crs(x, y)[0])[..., None] ** 2
        return products

    return metric


def _utm_scale(easting: Floats) -> Floats:
    """Return the grid's length of a metre, by the formula for a sphere: within 0.001% in a zone."""
    at_meridian = 0.9996
    return at_meridian * np.cosh((easting - 500_000) / (at_meridian * _WGS84_RADII[0]))
