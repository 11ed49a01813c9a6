"""Recompressing a TIFF without changing its samples or their layout."""

import io
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from imgcluster.parallel import core_count
from imgcluster.write.lossless import erase_hidden

_LOSSLESS = {
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.PACKBITS,
    COMPRESSION.DEFLATE,
    COMPRESSION.ADOBE_DEFLATE,
}
_PLAIN = {PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED}
_LEVEL = 8


def recompressed_tiff(data: bytes, jobs: int | None, keeps_hidden: bool) -> bytes | None:
    """Return a TIFF's one page, without metadata; None if it has more, or an unusual layout.

    Unless it ``keeps_hidden``, colour under alpha 0 is erased.
    """
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        page = tiff.pages.first
        is_plain = page.compression in _LOSSLESS and page.photometric in _PLAIN
        is_alone = len(tiff.pages) == 1 and not page.subifds and tiff.series[0].size == page.size
        if not (is_plain and is_alone and page.dtype and page.imagedepth == 1):
            return None
        if page.bitspersample != 8 * page.dtype.itemsize or page.dtype.kind not in "uif":
            return None
        samples = page.asarray()
        if not keeps_hidden and any(page.extrasamples[-1:]):  # 0 is a sample that is not alpha.
            erase_hidden(np.moveaxis(samples, page.axes.index("S"), -1))
        layout: dict[str, Any] = {
            "photometric": page.photometric,
            "planarconfig": page.planarconfig if page.samplesperpixel > 1 else None,
            "extrasamples": page.extrasamples or None,
            "colormap": page.colormap,
            "tile": page.tile,
            "resolution": page.resolution,
            "resolutionunit": page.resolutionunit,
            "software": False,
            "metadata": None,
        }

    def written(uses_predictor: bool) -> bytes:
        stream = io.BytesIO()
        compression = {"compression": "adobe_deflate", "compressionargs": {"level": _LEVEL}}
        settings: dict[str, Any] = layout | compression | {"maxworkers": core_count(jobs)}
        tifffile.imwrite(stream, samples, predictor=uses_predictor, **settings)
        return stream.getvalue()

    # Many readers lack the predictors for floats and wide integers.
    may_predict = samples.dtype.kind != "f" and samples.itemsize <= 2
    return min(map(written, (False, True) if may_predict else (False,)), key=len)
