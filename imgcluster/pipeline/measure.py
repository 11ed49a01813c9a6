"""Real units, objects and stacks, for a segmentation in memory or streamed."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import PIXEL
from imgcluster.errors import InputError
from imgcluster.options.table import Options
from imgcluster.pipeline.assign.assigner import Outcome
from imgcluster.reconstruct.tally import sized
from imgcluster.results import Segment
from imgcluster.runs import Runs, stacked
from imgcluster.scale import scale_of
from imgcluster.types import Picture
from imgcluster.write.labels import mean_names

if TYPE_CHECKING:
    from imgcluster.reconstruct.measurer import Measurer

# Takes the columns of each batch of objects, as they close.
ObjectSink = Callable[[dict[str, NDArray[Any]]], object]

_FLAT_OPTIONS = ("overlay", "masks", "svg", "polygons", "cutouts", "outliers")


def check_measurable(picture: Picture, options: Options) -> None:
    """Refuse, before any work, what a stack or a map cannot give."""
    if picture.stack:
        if options.mode_traits.is_connected or options.spatial_weight:
            raise InputError(
                f"{picture.name}: is a stack, and --mode {options.mode} is for one plane; use "
                "--mode classes or color"
            )
        for name in _FLAT_OPTIONS:
            if getattr(options, name, None):
                raise InputError(
                    f"{picture.name}: is a stack, and --{name} is for one plane; leave it out"
                )
    elif options.polygons:
        from imgcluster.vector.polygons import placement_of

        placement_of(picture.name, picture.calibration, picture.size)


class Measuring:
    """Watches the strips of one segmentation, and completes its table.

    Objects go to ``on_objects`` if it is given, and otherwise stay for `objects`.
    """

    def __init__(
        self, picture: Picture, options: Options, k: int, on_objects: ObjectSink | None
    ) -> None:
        is_volume = picture.stack is not None and picture.stack.slices > 1
        size = picture.frames()[0].stop, picture.size[1]
        self._name, self.scale = picture.name, scale_of(picture.calibration, size, is_volume)
        self._batches: list[dict[str, NDArray[Any]]] = []
        self._runs: list[Runs] = []
        self._run_count = 0
        self._measurer: Measurer | None = None
        keeps_runs = options.polygons and picture.strip_rows
        if options.objects or picture.stack or self.scale.ground or keeps_runs:
            from imgcluster.reconstruct import measurer

            self._measurer = measurer.Measurer(
                picture,
                k,
                self.scale,
                mean_names(picture.bands, picture.band_names),
                (on_objects or self._batches.append) if options.objects else None,
                self._keep_runs if keeps_runs else None,
            )

    def _keep_runs(self, runs: Runs) -> None:
        from imgcluster.vector.borders import check_run_count

        self._run_count += len(runs)
        check_run_count(self._name, self._run_count)
        self._runs.append(runs)

    def add(self, pixels: NDArray[Any], labels: NDArray[np.int32]) -> None:
        """Take the next strip."""
        if self._measurer:
            self._measurer.add(pixels, labels)

    def table(self, outcome: Outcome) -> tuple[Segment, ...]:
        if self._measurer:
            rows = self._measurer.table(outcome.table)
        elif self.scale.unit == PIXEL and self.scale.element == 1:
            rows = outcome.table
        else:
            rows = tuple(sized(row, self.scale) for row in outcome.table)
        names = outcome.palette.names
        return tuple(replace(row, name=names[row.label]) for row in rows) if any(names) else rows

    def objects(self) -> np.recarray[Any, Any] | None:
        if not self._batches:
            return None
        names = list(self._batches[0])
        columns = [np.concatenate([batch.pop(name) for batch in self._batches]) for name in names]
        return np.rec.fromarrays(
            columns, dtype=[*zip(names, (c.dtype for c in columns), strict=True)]
        )

    def runs(self) -> Runs | None:
        """Return a streamed picture's labels, if polygons are to be made of them."""
        return stacked(self._runs) if self._runs else None
