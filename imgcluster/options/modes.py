"""The modes, one row each: what a label stands for."""

from typing import NamedTuple

from imgcluster.types import MAX_COLORS

_MAX_SEGMENTS = 65535  # so that a 16-bit label image has a value to spare


class ModeTraits(NamedTuple):
    default_k: int | None = 8  # None: automatic
    max_k: int = MAX_COLORS
    default_space: str = "rgb"
    is_connected: bool = False  # Each label is one piece of one image, so there is no model.
    default_spatial_weight: float = 0.0


PALETTE = "palette"  # Labels are a palette's entries. Commands imply it; --mode does not offer it.
MODES = {
    PALETTE: ModeTraits(),
    "regions": ModeTraits(None, _MAX_SEGMENTS, "lab", is_connected=True),
    "color": ModeTraits(),
    "spatial": ModeTraits(default_spatial_weight=1.0),
    "superpixels": ModeTraits(400, _MAX_SEGMENTS, "lab", is_connected=True),
}
SEGMENT_MODES = tuple(name for name in MODES if name != PALETTE)
# The modes that --method and its settings apply to.
METHOD_MODES = (PALETTE, "color", "spatial")
