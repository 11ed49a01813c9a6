"""The table of all options, and `Options`, which holds a value for each of its rows."""

from collections.abc import Mapping
from dataclasses import fields, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.errors import InputError, OptionError
from imgcluster.frozen import frozen
from imgcluster.load import Reading
from imgcluster.options.modes import MODES, ModeTraits
from imgcluster.options.row import CALLERS, FITS_CLASSES, Caller, Option
from imgcluster.options.rows.clustering import ClusteringRows
from imgcluster.options.rows.colors import ColorRows
from imgcluster.options.rows.examples import ExampleRows
from imgcluster.options.rows.goal import GoalRows
from imgcluster.options.rows.measuring import MeasuringRows
from imgcluster.options.rows.output import OutputRows
from imgcluster.options.rows.reading import ReadingRows
from imgcluster.options.rows.running import RunningRows
from imgcluster.options.rows.segments import SegmentRows
from imgcluster.options.rows.serving import ServingRows
from imgcluster.options.rows.tracing import TracingRows
from imgcluster.types import Method, Picture


# A dataclass lists the fields of its last base first.
@frozen(kw_only=True)
class Options(
    ServingRows,
    MeasuringRows,
    OutputRows,
    RunningRows,
    ExampleRows,
    TracingRows,
    SegmentRows,
    ReadingRows,
    ColorRows,
    ClusteringRows,
    GoalRows,
):
    """Every option's value: checked, parsed, and completed with the defaults."""

    command: str
    chooses_k: bool = False  # -k auto
    tag: str = ""  # what a run's default names say of the options, such as "-k8-oklab"
    files_read: tuple[str, ...] = ()  # for a run's options, so never to be replaced
    shared_pixels: int | None = None  # set for workers; see `Reading`
    # Where the input decides the mode: the options for a measured one, or why there are none.
    if_measured: "Options | OptionError | None" = None

    def resolved(self, is_measured: bool) -> "Options":
        """Return the options for one kind of input."""
        if self.if_measured is None:
            return self
        if not is_measured:
            return replace(self, if_measured=None)
        if isinstance(self.if_measured, OptionError):
            raise OptionError(*self.if_measured.args)  # A raised error holds on to the picture.
        return self.if_measured

    def _values_for(self, kind: Any) -> dict[str, Any]:
        return {
            part.name: vars(self)[part.name] for part in fields(kind) if part.name in vars(self)
        }

    @cached_property
    def reading(self) -> Reading:
        """The options that the loader takes."""
        return Reading(takes_stacks=self.command in FITS_CLASSES, **self._values_for(Reading))

    @cached_property
    def fitting(self) -> Method:
        """The options that the clustering takes."""
        return Method(name=self.method, **self._values_for(Method))

    @property
    def mode_traits(self) -> ModeTraits:
        return MODES[self.mode]

    @property
    def searches_k(self) -> bool:
        return self.quality is not None or self.max_bytes is not None

    @property
    def teaches(self) -> bool:
        """Whether classes are to be taught: by strokes, or by clusters of deep features."""
        is_asked = self.examples is not None or self.features == "deep"
        return is_asked and not (self.model or self.mode_traits.is_connected)

    @property
    def wants_maps(self) -> bool:
        return self.distance_map or self.outliers is not None or self.memberships

    @property
    def can_stream(self) -> bool:
        """Whether a picture can be labelled and written a strip at a time."""
        needs_whole = self.searches_k or self.wants_maps or self.min_region > 1
        needs_whole = needs_whole or self.overlay or self.cutouts
        return not needs_whole and not self.mode_traits.is_connected

    def mask_for(self, picture: Picture) -> NDArray[np.bool_] | None:
        """Return the mask, which covers the picture or, for a stack, one plane or all of them."""
        plane = picture.frames()[0].stop if picture.stack else picture.size[0], picture.size[1]
        if self.mask is not None and self.mask.shape not in (picture.size, plane):
            sizes = ["{1}x{0}".format(*size) for size in (plane, self.mask.shape)]
            raise InputError(
                f"{picture.name}: is {sizes[0]}, but the mask {sizes[1]}; make them match"
            )
        return self.mask


TABLE: Mapping[str, Option] = {
    part.name: part.metadata["row"]._replace(name=part.name)
    for part in fields(Options)
    if "row" in part.metadata
}


@cache
def rows_of(command: str, caller: Caller = "function") -> Mapping[str, Option]:
    """Return the options that a command takes from this caller, by name."""
    rows = {}
    for name, row in TABLE.items():
        if row.variants:
            row = row._replace(**{**row.variants.get(caller, {}), **row.variants.get(command, {})})
        if command in row.commands and CALLERS.index(row.caller) <= CALLERS.index(caller):
            rows[name] = row
    return rows
