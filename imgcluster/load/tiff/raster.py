"""Reading the stored values of TIFF planes, a range of rows at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from imgcluster.load.formats import ImageFile
from imgcluster.load.refusals import UnsupportedError
from imgcluster.load.tiff.pages import Plane
from imgcluster.parallel import spans, thread_map
from imgcluster.types import LazyRows

# A task reads about this much, so that small strips do not each pay for opening the file.
_TASK_BYTES = 1 << 20
_SAMPLE_FORMATS = {1: "unsigned", 2: "signed", 3: "float", 4: "untyped"}

_Task = Callable[[], None]
_Reader = Callable[[slice, NDArray[Any]], Iterator[_Task]]


def check_decodable(page: Any) -> None:
    """Refuse, with the true cause, a valid page that no codec here can read."""
    remedy = "save it with deflate or LZW compression, as 8, 16 or 32-bit samples"
    if page.dtype is None or page.dtype.kind == "c":
        kind = _SAMPLE_FORMATS.get(page.sampleformat, "complex")
        raise UnsupportedError(f"{page.bitspersample}-bit {kind} samples are not read; {remedy}")
    # The old scheme may keep its tables in tags, leaving strips that are no JPEG by themselves.
    if page.compression == tifffile.COMPRESSION.OJPEG:
        page.parent.filehandle.seek(page.dataoffsets[0])
        if page.parent.filehandle.read(2) != b"\xff\xd8":
            raise UnsupportedError(f"its compression (old-style JPEG) is not read; {remedy}")
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise UnsupportedError(f"its compression ({name}) is not read; {remedy}")


def rows_per_segment(page: Any) -> int:
    """Return the fewest rows that can be decoded at once."""
    if page.is_tiled:
        return int(page.tilelength)
    return 1 if page.is_final else int(page.rowsperstrip)


def raster(file: ImageFile, planes: list[Plane], fill: float, jobs: int | None) -> LazyRows:
    """Return the planes side by side, as the channels of one raster.

    Call this while tifffile has the file open; the rows can be read after it is closed. ``fill``
    stands for the tiles that a sparse file leaves out.
    """
    page = planes[0].page.keyframe
    height, width, samples = page.imagelength, page.imagewidth, page.samplesperpixel
    readers = [_reader(file, plane, fill) for plane in planes]

    def read(rows: slice) -> NDArray[Any]:
        out = np.empty((rows.stop - rows.start, width, len(planes) * samples), page.dtype)
        tasks = [
            task
            for reader, channels in zip(readers, spans(out.shape[2], samples), strict=True)
            for task in reader(rows, out[..., channels])
        ]
        thread_map(lambda task: task(), tasks, jobs)
        return out

    return LazyRows((height, width, len(planes) * samples), np.dtype(page.dtype), read)


def _reader(file: ImageFile, plane: Plane, fill: float) -> _Reader:
    page = plane.page.keyframe
    check_decodable(page)
    is_sparse = not plane.page.dataoffsets[0]
    if page.is_final and not page.is_tiled and not is_sparse:
        return _unpacked_reader(file, plane)
    return _segment_reader(file, plane, fill)


def _unpacked_reader(file: ImageFile, plane: Plane) -> _Reader:
    """Read uncompressed rows by their position, since they are often one vast strip."""
    page = plane.page.keyframe
    layers, _, height, width, samples = page.shaped  # A planar page has a layer for each sample.
    dtype = page.dtype.newbyteorder(page.parent.byteorder)
    start, row_bytes = plane.page.dataoffsets[0] + plane.shift, width * samples * dtype.itemsize

    def read(first_row: int, target: NDArray[Any]) -> None:
        with file.open() as stream:
            for layer, channels in enumerate(spans(layers * samples, samples)):
                stream.seek(start + (layer * height + first_row) * row_bytes)
                data = stream.read(len(target) * row_bytes)
                if len(data) < len(target) * row_bytes:
                    raise EOFError("rows are missing")
                target[..., channels] = np.frombuffer(data, dtype).reshape(-1, width, samples)

    def tasks(rows: slice, out: NDArray[Any]) -> Iterator[_Task]:
        for part in spans(len(out), max(1, _TASK_BYTES // row_bytes)):
            yield partial(read, rows.start + part.start, out[part])

    return tasks


def _segment_decoder(page: Any) -> Callable[[bytes, int], Any]:
    """Return a function from a segment's bytes and index to its (rows, columns, samples)."""
    if page.compression == tifffile.COMPRESSION.JPEG and page.shaped[0] > 1:
        import imagecodecs

        # tifffile would take each plane of a planar RGB page for a colour JPEG.
        return lambda data, _: imagecodecs.jpeg8_decode(data, tables=page.jpegtables)[..., None]
    decode = partial(page.decode, jpegtables=page.jpegtables, jpegheader=page.jpegheader)
    return lambda data, index: decode(data, index)[0][0]


def _segment_reader(file: ImageFile, plane: Plane, fill: float) -> _Reader:
    """Read strips or tiles, each decoded whole."""
    page, offsets, counts = plane.page.keyframe, plane.page.dataoffsets, plane.page.databytecounts
    layers, _, height, width, samples = page.shaped
    tall, wide = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, width)
    down, across = -(-height // tall), -(-width // wide)
    decode = _segment_decoder(page)

    def read(places: list[tuple[int, int, int]], rows: slice, out: NDArray[Any]) -> None:
        with file.open() as stream:
            for layer, row, column in places:
                index, top, left = (layer * down + row) * across + column, row * tall, column * wide
                first, last = max(top, rows.start), min(top + tall, rows.stop)
                target = out[first - rows.start : last - rows.start, left : left + wide]
                target = target[..., layer * samples : (layer + 1) * samples]
                if not counts[index]:
                    target[...] = fill
                    continue
                stream.seek(offsets[index])
                data = stream.read(counts[index])
                if len(data) < counts[index]:
                    raise EOFError("a strip or tile is missing")
                block = decode(data, index)
                target[...] = block[first - top : last - top, : target.shape[1]]

    def tasks(rows: slice, out: NDArray[Any]) -> Iterator[_Task]:
        places = [
            (layer, row, column)
            for row in range(rows.start // tall, -(-rows.stop // tall))
            for column in range(across)
            for layer in range(layers)
        ]
        # Decoding is slower than copying, so these tasks are smaller and keep all cores busy.
        step = max(1, _TASK_BYTES // 8 // (tall * wide * samples * out.itemsize))
        for part in spans(len(places), step):
            yield partial(read, places[part], rows, out)

    return tasks
