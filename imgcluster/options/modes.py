"""The modes, one row each: what a label stands for."""

from collections.abc import Collection
from typing import NamedTuple

from imgcluster.types import MAX_COLORS, Picture

_MAX_CLASSES = 256
SEARCHED_K = 256  # the most colours that a quality or byte limit tries, unless -k says
_MAX_SEGMENTS = 65535  # so that a 16-bit label image has a value to spare


class ModeTraits(NamedTuple):
    default_k: int | None = 8  # None: automatic
    max_k: int = MAX_COLORS
    default_space: str = "rgb"
    is_connected: bool = False  # Each label is one piece of one image, so there is no model.
    default_spatial_weight: float = 0.0
    uses_neighbors: bool = False  # A pixel's class depends on those around it.


PALETTE = "palette"  # Labels are a palette's entries. Commands imply it; --mode does not offer it.
MODES = {
    PALETTE: ModeTraits(),
    "regions": ModeTraits(None, _MAX_SEGMENTS, "lab", is_connected=True),
    "classes": ModeTraits(None, _MAX_CLASSES, uses_neighbors=True),
    "color": ModeTraits(),
    "spatial": ModeTraits(default_spatial_weight=1.0),
    "superpixels": ModeTraits(400, _MAX_SEGMENTS, "lab", is_connected=True),
}
SEGMENT_MODES = tuple(name for name in MODES if name != PALETTE)
# The modes that --method and its settings apply to.
METHOD_MODES = (PALETTE, "color", "spatial")
MODEL_MODES = tuple(name for name, traits in MODES.items() if not traits.is_connected)

_IMPLY_COLOR = {"method", "init", "restarts", "max_iter", "tol", "distance_map", "outliers"}
_IMPLY_CLASSES = {"shared", "save_model", "pixel_size", "examples"}
_IMPLY_PALETTE = {"lock", "accents"}


def default_modes(
    command: str, given: Collection[str], features: str | None, needs_model: bool
) -> tuple[str, str]:
    """Return the mode for an ordinary picture and for a measured one, where none is asked for."""
    if command == "pixel_features":
        mode = "spatial" if "spatial_weight" in given else "color"
        return mode, mode
    if command not in ("segment", "fit", "choose_k") or _IMPLY_PALETTE.intersection(given):
        return PALETTE, PALETTE
    if features == "texture" or (features == "deep" and command != "segment"):
        return "classes", "classes"
    plain = "color" if command == "segment" or "mask" in given else PALETTE
    if _IMPLY_COLOR.intersection(given):
        return plain, plain
    if needs_model or command == "choose_k" or _IMPLY_CLASSES.intersection(given):
        return "classes", "classes"
    return "regions" if command == "segment" else plain, "classes"


def is_measured(picture: Picture) -> bool:
    """Say whether a picture is measurement data, or calibrated, georeferenced or stacked."""
    return picture.is_measurement or bool(picture.calibration or picture.stack)
