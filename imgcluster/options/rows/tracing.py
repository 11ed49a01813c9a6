"""What only `trace` takes."""

from imgcluster.frozen import frozen
from imgcluster.options import kinds
from imgcluster.options.row import EXTRAS, MAIN, option


@frozen()
class TracingRows:
    min_width: float | None = option(
        kinds.number("N", 0),
        MAIN,
        "Remove whatever is thinner than this many pixels.",
        ("trace",),
        word="w",
    )
    # A function writes no file, so there it only says whether to make one.
    sheet: str | bool | None = option(
        kinds.output_path("FILE.svg", ".svg"),
        EXTRAS,
        "Also write a paint-by-numbers page; a bare .svg writes one beside each picture.",
        ("trace",),
        variants={"function": {"kind": kinds.FLAG}},
    )
