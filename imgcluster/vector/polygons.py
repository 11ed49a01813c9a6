"""GeoJSON (RFC 7946) with a polygon for each connected piece."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import Calibration, Georeference
from imgcluster.errors import InputError, MissingExtraError, import_extra
from imgcluster.geography import Floats, Mapping, UnplacedError, is_in_degrees, to_degrees
from imgcluster.runs import Runs, find_pieces, sums_by
from imgcluster.scale import Scale
from imgcluster.text import printable
from imgcluster.types import Palette
from imgcluster.vector.borders import Borders, Indices, batches, ranges, trace_borders

_PROBES = 33  # along each side, to see how the picture lies on the globe
_SAG = 0.001  # how far, in pixels, a straight side in degrees may stray from the map's own
_PIXEL_DIGITS = 4  # Coordinates resolve a ten-thousandth of a pixel.


def _subdivided(borders: Borders, spacing: int) -> Borders:
    """Add a point wherever a border crosses a multiple of ``spacing``."""
    points = borders.points
    steps = np.diff(points, axis=0, append=points[-1:])
    steps[borders.border_starts[1:] - 1] = 0
    axis = (steps[:, 1] != 0).astype(np.intp)
    start, length = points[np.arange(len(points)), axis], steps.sum(1)
    way = np.sign(length)
    first = (way * start // spacing + 1) * spacing  # counted in the direction of travel
    counts = np.maximum((way * (start + length) - 1 - first) // spacing + 1, 0)
    sides = np.repeat(np.arange(len(points)), counts)
    added = points[sides]
    added[np.arange(len(sides)), axis[sides]] = ranges(way * first, counts, way * spacing)
    starts = borders.border_starts + np.searchsorted(sides, borders.border_starts).astype(np.int32)
    return replace(borders, points=np.insert(points, sides + 1, added, 0), border_starts=starts)


class Placement:
    """Takes a map's pixel corners to longitude and latitude; refuses a map where that fails."""

    def __init__(self, name: str, place: Georeference, size: tuple[int, int]) -> None:
        self.name = name
        remedy = "export it from a GIS in EPSG:4326, or leave out --polygons"
        y, x = np.meshgrid(*(np.linspace(0, length, _PROBES) for length in size), indexing="ij")
        try:
            self._to_degrees: Mapping = to_degrees(place)
            longitude, latitude = self._to_degrees(x, y)
        except MissingExtraError as error:
            raise MissingExtraError(f"{name}: {error}") from error
        except UnplacedError as error:
            raise InputError(f"{name}: has no longitude and latitude: {error}; {remedy}") from None
        if not np.isfinite([longitude, latitude]).all():
            raise InputError(f"{name}: reaches past the edge of the globe; {remedy}")
        # Longitudes run on across the antimeridian, until the polygons are cut there.
        longitude = np.unwrap(np.unwrap(longitude, period=360, axis=0), period=360, axis=1)
        if np.abs(np.diff(longitude, axis=0)).max() > 180:
            raise InputError(f"{name}: covers a pole, where longitudes have no order; {remedy}")
        self._longitudes = longitude - 360 * np.round(longitude.mean() / 360)
        self.crosses_antimeridian = np.abs(self._longitudes).max() > 180 + 1e-9
        self._cell = np.divide(size[::-1], _PROBES - 1)

        degrees = np.stack([self._longitudes, latitude], -1)
        across = np.diff(degrees, axis=1)[:-1] / self._cell[0]
        down = np.diff(degrees, axis=0)[:, :-1] / self._cell[1]
        self.is_mirrored = np.linalg.det(np.stack([across, down], -1)).sum() < 0
        pixel = min(np.median(np.linalg.norm(side, axis=-1)) for side in (across, down))
        self.digits = max(0, math.ceil(-math.log10(pixel))) + _PIXEL_DIGITS
        bend = max(
            np.abs(np.diff(degrees, 2, axis)).max() / self._cell[1 - axis] ** 2 for axis in (0, 1)
        )
        self.spacing = None  # the most pixels that one straight side may span
        if not is_in_degrees(place) and bend * max(size) ** 2 > 8 * _SAG * pixel:
            self.spacing = max(1, int(math.sqrt(8 * _SAG * pixel / bend)))

    def __call__(self, points: NDArray[np.int32]) -> Floats:
        longitude, latitude = self._to_degrees(*points.T.astype(np.float64))
        column, row = np.rint(points / self._cell).astype(np.intp).T
        longitude += 360 * np.round((self._longitudes[row, column] - longitude) / 360)
        return np.stack([longitude, np.clip(latitude, -90, 90)], -1)


def placement_of(
    name: str, calibration: Calibration | None, size: tuple[int, int]
) -> Placement | None:
    """Return a map's placement; other pictures have none."""
    place = calibration and calibration.georeference
    return Placement(name, place, size) if place else None


def _cut_at_antimeridian(name: str, text: str, digits: int) -> str:
    """Bring a polygon's longitudes within 180 degrees, in two parts or more if need be."""
    shapely = import_extra("shapely", "geo", f"{name}: cutting polygons at the antimeridian")
    whole, parts = shapely.from_geojson(text), []
    for turn in (-360, 0, 360):
        side = shapely.intersection(whole, shapely.box(turn - 180, -90, turn + 180, 90))
        for part in shapely.get_parts(side):
            if part.area:
                places = np.round(shapely.get_coordinates(part) - (turn, 0), digits)
                parts.append(shapely.set_coordinates(part, places))
    geometry = shapely.MultiPolygon(parts) if parts[1:] else parts[0]
    return str(shapely.to_geojson(shapely.orient_polygons(geometry)))


def _geometries(borders: Borders, pieces: Indices, placement: Placement | None) -> Iterator[str]:
    """Yield each piece's geometry as JSON."""
    rows, counts = borders.ring_points(borders.rings_of(pieces))
    stops = np.cumsum(counts)
    rows, counts = np.insert(rows, stops, rows[stops - counts]), counts + 1
    position = "[%d,%d],"
    points: NDArray[np.generic] = borders.points[rows]
    if placement:
        if placement.is_mirrored:  # An outer ring must run anticlockwise.
            rows = rows[ranges(np.cumsum(counts) - 1, counts, -1)]
        points = placement(borders.points[rows])
        position = f"[%.{placement.digits}f,%.{placement.digits}f],"
    template = "\n".join((position * count)[:-1] for count in counts.tolist())
    rings = (template % tuple(points.ravel().tolist())).split("\n")
    ring_counts = borders.piece_rings[pieces + 1] - borders.piece_rings[pieces]
    for first, stop in pairwise([0, *np.cumsum(ring_counts).tolist()]):
        polygon = f'{{"type":"Polygon","coordinates":[[{"],[".join(rings[first:stop])}]]}}'
        if placement and placement.crosses_antimeridian:
            polygon = _cut_at_antimeridian(placement.name, polygon, placement.digits)
        yield polygon


def write_polygons(
    write: Callable[[bytes], object],
    name: str,
    runs: Runs,
    palette: Palette,
    scale: Scale,
    placement: Placement | None,
) -> None:
    """Write a feature for each piece but those of label -1, numbered as in the table of objects.

    Without a placement, coordinates are pixels from the top left corner.
    """
    borders = trace_borders(name, runs)
    if placement and placement.spacing:
        borders = _subdivided(borders, placement.spacing)
    run_pieces, count = find_pieces(runs)[0], len(borders.piece_labels)
    pixels = sums_by(run_pieces, runs.lengths, count).astype(np.int64)
    areas = pixels * scale.element
    if scale.ground:
        areas = sums_by(run_pieces, scale.ground.run_areas(runs, 0), count)
    classes = [
        f'"label":{label},"name":{json.dumps(printable(text))},"color":"{color}"'
        for label, (text, color) in enumerate(zip(palette.names, palette.hex, strict=True))
    ]
    unit, number = json.dumps(printable(scale.unit)), 0
    write(b'{"type":"FeatureCollection","features":[')
    piece_borders = borders.ring_starts[borders.piece_rings]
    for pieces in batches(np.flatnonzero(borders.piece_labels >= 0), piece_borders):
        features = []
        for label, size, area, geometry in zip(
            borders.piece_labels[pieces].tolist(),
            pixels[pieces].tolist(),
            areas[pieces].tolist(),
            _geometries(borders, pieces, placement),
            strict=True,
        ):
            number += 1
            area_text = f"{area:.10g}" if scale.unit else "null"
            features.append(
                f'{"," if number > 1 else ""}\n{{"type":"Feature","properties":{{{classes[label]},'
                f'"object":{number},"pixels":{size},"area":{area_text},"unit":{unit}}},'
                f'"geometry":{geometry}}}'
            )
        write("".join(features).encode())
    write(b"\n]}\n")
