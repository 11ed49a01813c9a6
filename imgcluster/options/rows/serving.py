"""What only `ui` takes."""

from imgcluster.frozen import frozen
from imgcluster.options import kinds
from imgcluster.options.row import MAIN, option


@frozen()
class ServingRows:
    port: int = option(
        kinds.whole(0, 65535),
        MAIN,
        "The port to listen on, at 127.0.0.1.",
        ("ui",),
        default=0,
        default_text="any free one",
        caller="cli",
        is_operational=True,
    )
    no_browser: bool = option(
        kinds.FLAG, MAIN, "Only print the address.", ("ui",), caller="cli", is_operational=True
    )
