"""What a file says of the real world: the size of its pixels, its place on a map, its stack."""

import math
import re
from typing import Any, NamedTuple

from imgcluster.errors import OptionError

# (a, b, c, d, e, f) takes x, y to a * x + b * y + c, d * x + e * y + f.
Affine = tuple[float, float, float, float, float, float]

# The codes and types of GeoTIFF's tags.
GEO_TAGS = {
    "scale": (33550, "d"),
    "tiepoints": (33922, "d"),
    "matrix": (34264, "d"),
    "keys": (34735, "H"),
    "numbers": (34736, "d"),
    "text": (34737, "s"),
}
_RASTER_TYPE_KEY = 1025

PIXEL = "px"
METERS = {
    "pm": 1e-12,
    "angstrom": 1e-10,
    "nm": 1e-9,
    "um": 1e-6,
    "mm": 1e-3,
    "cm": 1e-2,
    "in": 0.0254,
    "ft": 0.3048,
    "m": 1.0,
    "km": 1e3,
}
_SPELLINGS = {
    PIXEL: "pixels?|voxels?",
    "pm": "picomet(er|re)s?",
    "angstrom": "å|a|[aå]ngstr[oö]ms?",
    "nm": "nanomet(er|re)s?",
    "um": "[µμ]m|microns?|micromet(er|re)s?",
    "mm": "millimet(er|re)s?",
    "cm": "centimet(er|re)s?",
    "in": "inch(es)?",
    "ft": "foot|feet",
    "m": "met(er|re)s?",
    "km": "kilomet(er|re)s?",
}


def unit_named(text: str) -> str:
    """Return the short ASCII name of a unit of length; an unknown unit stays as it is."""
    word = text.strip().lower()
    known = (unit for unit, others in _SPELLINGS.items() if re.fullmatch(f"{unit}|{others}", word))
    return next(known, text.strip())


def converted(length: float, unit: str, to_unit: str) -> float | None:
    """Return a length in another unit, or None if the two cannot be compared."""
    if unit == to_unit:
        return length
    return length * METERS[unit] / METERS[to_unit] if {unit, to_unit} <= {*METERS} else None


def composed(outer: Affine, inner: Affine) -> Affine:
    """Return the transform that applies ``inner`` and then ``outer``."""
    a, b, c, d, e, f = outer
    g, h, i, j, k, m = inner
    return (
        *(a * g + b * j, a * h + b * k, a * i + b * m + c),
        *(d * g + e * j, d * h + e * k, d * i + e * m + f),
    )


class Stack(NamedTuple):
    """The planes of a Z stack or time series, top to bottom: each frame's slices in turn."""

    frames: int = 1
    slices: int = 1  # More than one makes each frame a volume.
    frame_interval: float | None = None  # seconds

    @property
    def planes(self) -> int:
        return self.frames * self.slices

    @property
    def shown_plane(self) -> int:
        """The plane that stands for the stack in previews: the first frame's middle slice."""
        return self.slices // 2

    @property
    def shape(self) -> tuple[int, ...]:
        """The axes in front of height and width."""
        return tuple(length for length in (self.frames, self.slices) if length > 1)


class Georeference(NamedTuple):
    """A GeoTIFF's place on the map, as its tags hold it."""

    transform: Affine | None  # from raster coordinates to those of the CRS
    control_points: tuple[float, ...] = ()  # without a transform: column, row, 0, x, y, z of each
    keys: tuple[int, ...] = ()  # the GeoKey directory, which defines the CRS with the next two
    key_numbers: tuple[float, ...] = ()
    key_text: bytes = b""

    def key(self, number: int) -> int | None:
        """Return the value of a GeoKey that holds a code."""
        entries = zip(*(self.keys[first::4] for first in range(4, 8)), strict=False)
        return next((code for key, tag, _, code in entries if key == number and not tag), None)

    @property
    def is_point(self) -> bool:
        """Whether raster coordinates count from the first pixel's centre, not its corner."""
        return self.key(_RASTER_TYPE_KEY) == 2

    @property
    def corner_transform(self) -> Affine | None:
        """The transform from pixels, counted from the top left corner, to the CRS."""
        shift = -0.5 if self.is_point else 0
        return self.transform and composed(self.transform, (1, 0, shift, 0, 1, shift))

    def tiff_tags(self) -> list[tuple[int, str, int, Any, bool]]:
        """Return the GeoTIFF tags, as tifffile's ``extratags``."""
        tags: dict[str, Any] = {"keys": self.keys, "numbers": self.key_numbers}
        tags |= {"text": self.key_text, "tiepoints": self.control_points}
        if self.transform:
            a, b, c, d, e, f = self.transform
            if b == d == 0 and e < 0 < a:
                tags |= {"scale": (a, -e, 0), "tiepoints": (0, 0, 0, c, f, 0)}
            else:
                tags["matrix"] = (a, b, 0, c, d, e, 0, f, 0, 0, 0, 0, 0, 0, 0, 1)
        return [(*GEO_TAGS[name], len(value), value, True) for name, value in tags.items() if value]

    def moved(self, to_old: Affine) -> "Georeference":
        """See `Calibration.moved`."""
        if self.is_point:
            to_old = composed((1, 0, -0.5, 0, 1, -0.5), composed(to_old, (1, 0, 0.5, 0, 1, 0.5)))
        a, b, c, d, e, f = to_old
        points = list(self.control_points)
        for first in range(0, len(points), 6):
            x, y, area = points[first] - c, points[first + 1] - f, a * e - b * d
            points[first : first + 2] = (e * x - b * y) / area, (a * y - d * x) / area
        transform = self.transform and composed(self.transform, to_old)
        return self._replace(transform=transform, control_points=tuple(points))


class Calibration(NamedTuple):
    """The size of a pixel. A map has none of its own, since its pixels differ on the ground."""

    pixel_size: tuple[float, float] | None = None  # width and height
    unit: str = PIXEL
    slice_spacing: float | None = None  # in the same unit
    georeference: Georeference | None = None

    def moved(self, to_old: Affine) -> "Calibration":
        """Follow a picture that was scaled, cropped, flipped or given a quarter turn.

        ``to_old`` takes a place in the new picture to the same in the old, in pixels from the top
        left corner: halving after cutting 10 columns off the left is ``(2, 0, 10, 0, 2, 0)``.
        """
        a, b, _, d, e, _ = to_old
        size = self.pixel_size
        if size:
            size = math.hypot(a * size[0], d * size[1]), math.hypot(b * size[0], e * size[1])
        place = self.georeference and self.georeference.moved(to_old)
        return self._replace(pixel_size=size, georeference=place)


def parse_pixel_size(text: object) -> Calibration:
    """Read ``"0.25 um"``, ``"0.2x0.3 um"`` or, with the slice spacing, ``"0.2x0.2x1 um"``."""
    number = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
    pattern = rf"({number}(?:\s*[x\u00d7]\s*{number}){{0,2}})\s*([^\W\d]+)(?:/(?:px|pixel|voxel))?"
    found = re.fullmatch(pattern, str(text).strip(), re.IGNORECASE)
    sizes = [float(size) for size in re.findall(number, found[1].lower())] if found else []
    if not found or not all(1e-30 < size < 1e30 for size in sizes):
        raise OptionError(
            f"--pixel-size {text}: give a positive size and its unit, like '0.25 um'; or width x "
            "height, like '0.2x0.3 um'; or with the slice spacing too, like '0.2x0.2x1 um'"
        )
    unit = unit_named(found[2])
    if unit not in _SPELLINGS:
        raise OptionError(f"--pixel-size {text}: give the unit as one of {', '.join(_SPELLINGS)}")
    width, height = (sizes * 2)[:2]
    return Calibration((width, height), unit, sizes[2] if len(sizes) == 3 else None)
