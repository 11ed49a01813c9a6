"""What is measured, and in which units."""

from collections.abc import Mapping
from typing import Any

from imgcluster.calibration import Calibration, parse_pixel_size
from imgcluster.frozen import frozen
from imgcluster.options import kinds
from imgcluster.options.conflicts import no_effect
from imgcluster.options.row import EXTRAS, FITS_CLASSES, READING, option


def _pixel_size(flag: str, value: Any, _: Mapping[str, Any]) -> Calibration:
    return parse_pixel_size(value)


_WITHOUT_TABLES = no_effect(
    "with -o -, which writes no table",
    lambda request: request.given.get("output") == kinds.STANDARD_STREAM,
)


@frozen()
class MeasuringRows:
    pixel_size: Calibration | None = option(
        kinds.Kind(_pixel_size, "'SIZE UNIT'"),
        READING,
        "The size of a pixel, like '0.25 um', or '0.2x0.2x1 um' for a volume.",
        FITS_CLASSES,
        default_text="as the file says",
        word="",
    )
    objects: bool = option(
        kinds.FLAG,
        EXTRAS,
        "Also write a table with a row for each connected piece.",
        ("segment",),
        conflicts=(_WITHOUT_TABLES,),
        word="counted",  # The table of segments gains a column.
    )
    polygons: str | None = option(
        kinds.output_path("FILE.geojson", ".geojson"),
        EXTRAS,
        "Also write the pieces as GeoJSON; a bare suffix writes one beside each picture.",
        ("segment",),
        caller="run",
    )
