"""GeoJSON (RFC 7946) with a polygon for each connected piece."""

import json
import math
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import Calibration, Georeference
from imgcluster.errors import InputError, MissingExtraError, import_extra
from imgcluster.geography import Floats, Mapping, UnplacedError, is_in_degrees, to_degrees
from imgcluster.parallel import spans
from imgcluster.runs import sums_by
from imgcluster.scale import Scale
from imgcluster.text import printable
from imgcluster.types import Palette
from imgcluster.vector.borders import ranges
from imgcluster.vector.rings import Labels, Walks, simple_rings, strips, walks

_PROBES = 33  # along each side, to see how the picture lies on the globe
_SAG = 0.001  # how far, in pixels, a straight side in degrees may stray from the map's own
_PIXEL_DIGITS = 4  # Coordinates resolve a ten-thousandth of a pixel.
_TEXT_POINTS, _TEXT_PARTS = 1 << 14, 1 << 12  # how much is formatted, and written, at once


def _subdivided(
    points: NDArray[np.int32], stops: NDArray[np.intp], spacing: int
) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """Add a point wherever one of the lines that end at ``stops`` crosses a multiple of spacing."""
    steps = np.diff(points, axis=0, append=points[-1:])
    steps[stops - 1] = 0
    axis = (steps[:, 1] != 0).astype(np.intp)
    start, length = points[np.arange(len(points)), axis], steps.sum(1)
    way = np.sign(length)
    first = (way * start // spacing + 1) * spacing  # counted in the direction of travel
    counts = np.maximum((way * (start + length) - 1 - first) // spacing + 1, 0)
    sides = np.repeat(np.arange(len(points)), counts)
    added = points[sides]
    added[np.arange(len(sides)), axis[sides]] = ranges(way * first, counts, way * spacing)
    return np.insert(points, sides + 1, added, 0), stops + np.searchsorted(sides, stops)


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


def _ring_texts(batch: Walks, placement: Placement | None) -> tuple[list[str], NDArray[np.intp]]:
    """Return the positions of each simple ring as JSON, and the walk that it is part of."""
    points, stops, owners = simple_rings(batch)
    points = np.insert(points, stops, points[np.append(0, stops[:-1])], 0)
    stops, position = stops + np.arange(1, len(stops) + 1), "[%d,%d]"
    if placement:
        position = f"[%.{placement.digits}f,%.{placement.digits}f]"
        if placement.spacing:
            points, stops = _subdivided(points, stops, placement.spacing)
        if placement.is_mirrored:  # An outer ring must run anticlockwise.
            points = points[ranges(stops - 1, np.diff(stops, prepend=0), -1)]
    is_last = np.zeros(len(points), np.uint8)
    is_last[stops - 1] = True
    templates, parts = np.array([position + ",", position + "\n"], "S"), []
    for part in spans(len(points), _TEXT_POINTS):
        values = placement(points[part]) if placement else points[part]
        parts.append(templates[is_last[part]].tobytes().decode() % tuple(values.ravel().tolist()))
    return "".join(parts).split("\n")[:-1], owners


class _Pieces(NamedTuple):
    """The pieces that end in one strip, in that order."""

    labels: NDArray[np.int32]
    totals: Floats  # (2, n): the pixels, and the area
    origins: NDArray[np.int32]  # of walks: for each piece but those of -1, its outside then holes
    owners: NDArray[Any]  # the piece of each origin


def _ended_pieces(name: str, labels: Labels, scale: Scale) -> Iterator[_Pieces]:
    # What is known of the pieces that are still open, numbered from 0.
    open_totals = np.empty((2, 0))
    holes, hole_owners = np.empty((0, 2), np.int32), np.empty(0, np.int32)
    for strip in strips(name, labels):
        runs, ended, count = strip.runs, len(strip.ends), int(strip.pieces.max()) + 1
        values = runs.lengths, scale.ground.run_areas(runs, strip.top) if scale.ground else None
        new = slice(strip.repeated, None)
        totals = np.zeros((2, count))
        for total, each, earlier in zip(totals, values, open_totals, strict=True):
            if each is not None:
                total += sums_by(strip.pieces[new], each[new], count)
                total += sums_by(strip.carried, earlier, count)
        if not scale.ground:
            totals[1] = totals[0] * scale.element
        closing = strip.holes[runs.labels[strip.holes] >= 0]
        holes = np.vstack([holes, strip.origins(closing)])
        hole_owners = np.append(strip.carried[hole_owners], strip.pieces[closing])
        piece_labels, is_due = runs.labels[strip.ends], hole_owners < ended
        shown = np.flatnonzero(piece_labels >= 0)
        owners = np.append(shown, hole_owners[is_due])
        origins = np.vstack([strip.origins(strip.ends[shown]), holes[is_due]])
        order = np.argsort(owners, kind="stable")
        yield _Pieces(piece_labels, totals[:, :ended], origins[order], owners[order])
        open_totals, holes, hole_owners = totals[:, ended:], holes[~is_due], hole_owners[~is_due]
        hole_owners -= ended


def _rings(
    labels: Labels, pieces: _Pieces, placement: Placement | None
) -> Iterator[tuple[int, str]]:
    """Yield the piece and the text of each ring."""
    for batch in walks(labels, pieces.origins, has_junctions=True):
        texts, owners = _ring_texts(batch, placement)
        yield from zip(pieces.owners[batch.origins][owners].tolist(), texts, strict=True)


def _features(
    name: str, labels: Labels, palette: Palette, scale: Scale, placement: Placement | None
) -> Iterator[str]:
    """Yield the text in parts of at most a ring, since a piece may have very many holes."""
    classes = [
        f'"label":{label},"name":{json.dumps(printable(text))},"color":"{color}"'
        for label, (text, color) in enumerate(zip(palette.names, palette.hex, strict=True))
    ]
    unit, number = json.dumps(printable(scale.unit)), 0
    opening, closing = '{"type":"Polygon","coordinates":[[', "]]}"
    for pieces in _ended_pieces(name, labels, scale):
        piece_labels, (sizes, areas) = pieces.labels.tolist(), pieces.totals.tolist()
        for piece, rings in groupby(_rings(labels, pieces, placement), itemgetter(0)):
            number += 1
            area = f"{areas[piece]:.10g}" if scale.unit else "null"
            yield (
                f'{"," if number > 1 else ""}\n{{"type":"Feature","properties":'
                f'{{{classes[piece_labels[piece]]},"object":{number},"pixels":{int(sizes[piece])},'
                f'"area":{area},"unit":{unit}}},"geometry":'
            )
            if placement and placement.crosses_antimeridian:
                polygon = opening + "],[".join(text for _, text in rings) + closing
                yield _cut_at_antimeridian(placement.name, polygon, placement.digits) + "}"
                continue
            lead = opening
            for _, text in rings:
                yield lead + text
                lead = "],["
            yield closing + "}"


def write_polygons(
    write: Callable[[bytes], object],
    name: str,
    labels: Labels,
    palette: Palette,
    scale: Scale,
    placement: Placement | None,
) -> None:
    """Write a feature for each piece but those of label -1, numbered as in the table of objects.

    Without a placement, coordinates are pixels from the top left corner.
    """
    write(b'{"type":"FeatureCollection","features":[')
    parts = _features(name, labels, palette, scale, placement)
    while text := "".join(islice(parts, _TEXT_PARTS)):
        write(text.encode())
    write(b"\n]}\n")
