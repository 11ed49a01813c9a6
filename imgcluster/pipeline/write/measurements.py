"""The contents of a segmentation's table of objects and of its polygons."""

from typing import BinaryIO

import numpy as np

from imgcluster.errors import OptionError
from imgcluster.results import Segmented, Streamed
from imgcluster.scale import scale_of
from imgcluster.write.files import Content


def objects_content(result: Segmented) -> Content:
    from imgcluster.write.objects import ObjectWriter

    objects = result.objects
    assert objects is not None
    columns = {name: objects[name] for name in objects.dtype.names}
    return lambda stream: ObjectWriter(stream, result.name)(columns)


def polygons_content(result: Segmented | Streamed, name: str) -> Content:
    """``name`` is the picture's, for messages."""
    from imgcluster.vector.polygons import placement_of, write_polygons
    from imgcluster.vector.rings import Labels

    labels: Labels
    if isinstance(result, Streamed):
        assert result.runs
        labels, size = result.runs, result.runs.size
    elif result.stack:
        raise OptionError(f"{name}: is a stack, and polygons are for one plane; save its labels")
    else:
        result.has_gaps()  # It checks the labels, which the user may have edited.
        labels = np.ascontiguousarray(result.labels, np.int32)
        size = labels.shape[0], labels.shape[1]
    scale = scale_of(result.calibration, size, is_volume=False)
    placement = placement_of(name, result.calibration, size)

    def write(stream: BinaryIO) -> None:
        write_polygons(stream.write, name, labels, result.palette, scale, placement)

    return write
