"""How a run proceeds, over one image or many."""

from imgcluster.frozen import frozen
from imgcluster.options import kinds
from imgcluster.options.conflicts import WITH_MODEL, WITH_WHOLE_PALETTE, Conflict, no_effect
from imgcluster.options.row import (
    BATCH_COMMANDS,
    CLUSTERING,
    FITS,
    MANY,
    RUN_COMMANDS,
    option,
)
from imgcluster.types import Method

_WITH_LIMIT = no_effect(
    "when a quality or byte limit gives each image its own palette",
    lambda request: request.searches_k,
)
_WITH_SHARED = Conflict(
    "--shared gives one palette and {flag} several; give one of them",
    lambda request: request.has("shared"),
)


@frozen()
class RunningRows:
    seed: int = option(
        kinds.whole(0, 2**32 - 1),
        CLUSTERING,
        "Seed for sampling and random starts.",
        FITS,
        default=Method.seed,
        may_repeat_default=True,
        conflicts=(WITH_MODEL, WITH_WHOLE_PALETTE),
        word="seed",
    )
    shared: bool = option(
        kinds.FLAG,
        MANY,
        "Fit one model to all inputs, so labels mean the same in each.",
        BATCH_COMMANDS,
        caller="run",
        conflicts=(WITH_MODEL, _WITH_LIMIT),
        variants={
            "quantize": {"help": "Fit one palette to all inputs."},
            "palette": {"help": "Fit one palette to all inputs, as is done without --each."},
        },
        word="shared",
    )
    each: bool = option(
        kinds.FLAG,
        MANY,
        "Give each input its own palette. -o then takes a folder, bare suffixes such as .gpl, or "
        "one FILE.csv for all.",
        ("palette",),
        conflicts=(_WITH_SHARED,),
    )
    save_model: str | None = option(
        kinds.output_path("FILE.json", ".json"),
        MANY,
        "Save the fitted model.",
        BATCH_COMMANDS,
        caller="run",
        conflicts=(WITH_MODEL,),
    )
    resume: bool = option(
        kinds.FLAG,
        MANY,
        "Finish an interrupted run.",
        RUN_COMMANDS,
        caller="run",
        is_operational=True,
        variants={"palette": {"help": "Finish an interrupted run of --each into a folder."}},
    )
    jobs: int | None = option(
        kinds.whole(1, 1024),
        MANY,
        "Cores to use.",
        (*FITS, "pixel_features", "shrink", "trace"),
        default_text="all",
        short_flag="-j",
        is_operational=True,
    )
    scheduler: str | None = option(
        kinds.ADDRESS,
        MANY,
        "Run on this Dask cluster.",
        RUN_COMMANDS,
        caller="run",
        is_operational=True,
    )
