"""Z stacks and time series, as one raster with their planes top to bottom."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.calibration import Stack
from imgcluster.load.decoded import Reading
from imgcluster.load.formats import ImageFile
from imgcluster.load.refusals import UnsupportedError, stack_error
from imgcluster.load.tiff.calibration import read_frame_interval
from imgcluster.load.tiff.pages import Contents, Plane
from imgcluster.load.tiff.raster import raster
from imgcluster.parallel import thread_map
from imgcluster.types import LazyRows


def declared_stack(tiff: Any, found: Contents, reading: Reading) -> tuple[Contents, Stack | None]:
    """Return the stack that the file declares, or that a slice spacing declares its pages to be."""
    unknown = [axis for axis in found.axes if axis not in "TZCYXS" and found.size(axis) > 1]
    if reading.expects_volume and len(unknown) == 1 and found.size("Z") == 1:
        found = found._replace(axes=found.axes.replace(unknown.pop(), "Z"))
    if unknown or found.depth == 1 or reading.channel_axis is not None:
        return found, None
    if not reading.takes_stacks:
        raise UnsupportedError(
            f"is a stack of {found.depth} planes; use segment, or save each plane as its own file"
        )
    if found.mask or len(found.planes) % found.depth:
        raise stack_error(found.depth, "planes, stored in a way that is not read")
    frames = found.size("T")
    return found, Stack(frames, found.size("Z"), read_frame_interval(tiff) if frames > 1 else None)


def channel_planes(found: Contents) -> list[list[Plane]]:
    """Return the channels of each slice of each frame, whatever their order in the file."""
    axes = [axis for axis in found.axes if axis in "TZC"]
    if len(found.planes) == found.depth:  # Any channels are samples of a page.
        axes = [axis for axis in axes if axis != "C"]
    numbers = np.arange(len(found.planes)).reshape([found.size(axis) for axis in axes])
    numbers = numbers.transpose([axes.index(axis) for axis in "TZC" if axis in axes])
    return [[found.planes[number] for number in row] for row in numbers.reshape(found.depth, -1)]


def stack_raster(file: ImageFile, found: Contents, fill: float, jobs: int | None) -> LazyRows:
    """Return the stored values. As for `raster`, the file must be open in tifffile."""
    planes = [raster(file, channels, fill, 1) for channels in channel_planes(found)]
    height, width, channels = planes[0].shape

    def read(rows: slice) -> NDArray[Any]:
        out = np.empty((rows.stop - rows.start, width, channels), planes[0].dtype)

        def copy(top: int) -> None:
            first, stop = max(top, rows.start), min(top + height, rows.stop)
            part = planes[top // height][first - top : stop - top]
            out[first - rows.start : stop - rows.start] = part

        thread_map(copy, range(rows.start // height * height, rows.stop, height), jobs)
        return out

    return LazyRows((len(planes) * height, width, channels), planes[0].dtype, read)
