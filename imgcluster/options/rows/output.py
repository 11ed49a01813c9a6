"""What is written and printed, and where."""

from imgcluster.frozen import frozen
from imgcluster.options import kinds
from imgcluster.options.conflicts import WITH_PALETTE, WITHOUT_FUZZY, Conflict, no_effect
from imgcluster.options.modes import METHOD_MODES
from imgcluster.options.row import (
    BATCH_COMMANDS,
    EXTRAS,
    OUTPUT,
    PICTURE_COMMANDS,
    RUN_COMMANDS,
    SHRINKING,
    option,
)
from imgcluster.write.pictures import FORMATS

_ALL_COMMANDS = (*RUN_COMMANDS, "choose_k")
_PALETTE_OUTPUT = {
    "kind": kinds.palette_paths(allows_stream=True),
    "help": "Write .gpl .ase .aco .act .pal .txt .hex .json .csv .css .tailwind.css .svg or .png; "
    "- prints plain hex.",
    "default_text": "",
}
_PAGE_OUTPUT = {
    "kind": kinds.output_path("DIR"),
    "help": "The only folder that the page writes to.",
}
# A function writes no file, so there the format says only what --max-bytes measures.
_FORMAT_TO_MEASURE = {
    "kind": kinds.choice(FORMATS),
    "commands": ("quantize",),
    "conflicts": (
        no_effect(
            "without --max-bytes, as the name given to save() decides",
            lambda request: not request.has("max_bytes"),
        ),
    ),
}
_WITHOUT_GOAL = Conflict(
    "{flag} would leave only the default 8 colours in each original; say what to keep with -k, "
    "--palette, --model, --quality or --max-bytes",
    lambda request: not request.has("k", "palette", "model", "quality", "max_bytes"),
)
_WITH_OUTPUT = Conflict(
    "-o and {flag} both say where the results go; give one of them",
    lambda request: request.has("output"),
)
_WITH_JSON = Conflict(
    "--json prints and {flag} does not; give one of them", lambda request: request.has("json")
)


@frozen()
class OutputRows:
    output: str | tuple[str, ...] | None = option(
        kinds.output_path("PATH"),
        OUTPUT,
        "A file, a folder, or - for standard output.",
        (*RUN_COMMANDS, "ui"),
        default_text="outputs/",
        caller="run",
        short_flag="-o",
        variants={"palette": _PALETTE_OUTPUT, "ui": _PAGE_OUTPUT},
    )
    format: str | None = option(
        kinds.choice((*FORMATS, "same")),
        OUTPUT,
        "The pictures' format, unless -o names a file.",
        PICTURE_COMMANDS,
        default_text="png",
        variants={"function": _FORMAT_TO_MEASURE},
    )
    force: bool = option(
        kinds.FLAG,
        OUTPUT,
        "Replace files that exist and differ.",
        (*_ALL_COMMANDS, "ui"),
        variants={"ui": {"help": "Start with Overwrite ticked."}},
        caller="run",
        is_operational=True,
    )
    in_place: bool = option(
        kinds.FLAG,
        OUTPUT,
        "Replace each input with its result.",
        ("quantize", "shrink"),
        caller="run",
        conflicts=(_WITHOUT_GOAL,),
        variants={"shrink": {"conflicts": (_WITH_OUTPUT,)}},
    )
    skip_if_larger: bool = option(
        kinds.FLAG,
        SHRINKING,
        "Keep the original when the result is no smaller.",
        ("quantize",),
        caller="run",
        word="smaller",
    )
    export_palette: tuple[str, ...] = option(
        kinds.palette_paths(allows_stream=False),
        EXTRAS,
        "Also write the palette; a bare suffix writes one beside each picture.",
        (*PICTURE_COMMANDS, "trace"),
        default=(),
        caller="run",
    )
    overlay: bool = option(
        kinds.FLAG, EXTRAS, "Also write the borders over the image.", ("segment",)
    )
    masks: bool = option(
        kinds.FLAG,
        EXTRAS,
        "Also write a black and white mask for each label.",
        PICTURE_COMMANDS,
        caller="run",
    )
    svg: bool = option(
        kinds.FLAG,
        EXTRAS,
        "Also write an SVG with a layer for each label.",
        PICTURE_COMMANDS,
        caller="run",
    )
    distance_map: bool = option(
        kinds.FLAG,
        EXTRAS,
        "Also write each pixel's distance from its centre.",
        PICTURE_COMMANDS,
        modes=METHOD_MODES,
    )
    outliers: float | None = option(
        kinds.number("D", 0),
        EXTRAS,
        "Also write a mask of the pixels farther than this.",
        PICTURE_COMMANDS,
        modes=METHOD_MODES,
        word="outliers",
    )
    memberships: bool = option(
        kinds.FLAG,
        EXTRAS,
        "Also write the fuzzy membership maps.",
        (*PICTURE_COMMANDS, "cluster_points"),
        modes=METHOD_MODES,
        conflicts=(WITH_PALETTE, WITHOUT_FUZZY),
    )
    plot: str | None = option(
        kinds.output_path("FILE", ".png", ".svg", ".pdf"),
        OUTPUT,
        "Draw the result as a PNG, SVG or PDF figure.",
        (*BATCH_COMMANDS, "choose_k"),
        variants={"choose_k": {"help": "Draw the curves and the likeliest k as PNG, SVG or PDF."}},
        caller="run",
    )
    report: str | None = option(
        kinds.output_path("FILE.html", ".html", ".htm"),
        OUTPUT,
        "Write one HTML page with every image and its result.",
        RUN_COMMANDS,
        caller="run",
    )
    json: bool = option(
        kinds.FLAG, OUTPUT, "Print JSON.", _ALL_COMMANDS, caller="cli", is_operational=True
    )
    quiet: bool = option(
        kinds.FLAG,
        OUTPUT,
        "Print only errors.",
        _ALL_COMMANDS,
        caller="cli",
        conflicts=(_WITH_JSON,),
        short_flag="-q",
        is_operational=True,
    )
