"""PBM, PGM, PPM and PFM, in the file's own units. Pillow would rescale them, or keep 8 bits."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.containers.pnm import PNM_COMMENT, pnm_header, pnm_raster_bytes
from imgcluster.load.decoded import Decoded, Reading
from imgcluster.load.formats import ImageFile
from imgcluster.load.refusals import UnsupportedError, stack_error

_BITMAPS, _TEXT, _FLOATS, _RGB = b"14", b"123", b"fF", b"36F"  # by the letter after the P
_SPACE = re.compile(rb"\s*")
_ZERO_PADDING = re.compile(rb"(?<!\d)0\d")


def decode(file: ImageFile, reading: Reading) -> Decoded:
    data = file.read()
    header = pnm_header(data)
    if not header:
        raise EOFError("its header is incomplete")
    kind, width, height = header[1], int(header[2]), int(header[3])
    reading.check_size(width, height)
    shape = (height, width, 3 if kind in _RGB else 1)
    white = None if kind in _BITMAPS + _FLOATS else int(header[4])
    if white is not None and not 0 < white <= 65535:
        raise ValueError(f"its highest level is {white}")
    dtype = np.dtype(">u2" if white and white > 255 else np.uint8)
    if kind in _TEXT:
        pixels = _from_text(data[header.end() :], kind, shape, white or 1).astype(dtype)
    else:
        raster = _raster(data, header)
        if kind in _BITMAPS:
            pixels = np.unpackbits(raster.reshape(height, -1), axis=1, count=width)
        elif kind in _FLOATS:  # The scale's sign gives the byte order, and rows run upwards.
            pixels = raster.view("<f4" if float(header[4]) < 0 else ">f4").reshape(shape)[::-1]
            pixels = pixels.astype(np.float32)
        else:
            pixels = raster.view(dtype)
    if kind in _BITMAPS:  # 1 is black.
        pixels = pixels == 0
    return Decoded(pixels.reshape(shape), white=None if white in (255, 65535) else white)


def _raster(data: bytes, header: re.Match[bytes]) -> NDArray[np.uint8]:
    """Return the bytes of the only image."""
    start, size = header.end(), pnm_raster_bytes(*header.groups())
    if data[start - 1 : start + 1] == b"\r\n" and start + size + 1 == len(data):
        start += 1  # The header was written as Windows text.
    if start + size > len(data):
        raise EOFError("rows are missing")
    count, end = 1, start + size
    while (space := _SPACE.match(data, end)) and (following := pnm_header(data, space.end())):
        count, end = count + 1, following.end() + pnm_raster_bytes(*following.groups())
    if count > 1:
        raise stack_error(count, "images")
    return np.frombuffer(data, np.uint8, size, start)


def _from_text(stored: bytes, kind: bytes, shape: tuple[int, int, int], white: int) -> NDArray[Any]:
    text = PNM_COMMENT.sub(b" ", stored).rstrip(b"\0").replace(b"\x1a", b" ")  # DOS's end of file
    if b"P" in text:
        raise stack_error(text.count(b"P") + 1, "images")
    if kind in _BITMAPS:  # Its digits need no spaces between them.
        values = np.frombuffer(b"".join(text.split()), np.uint8) - ord("0")
    else:
        values = np.fromstring(text, np.uint32, sep=" ")
    count = shape[0] * shape[1] * shape[2]
    if len(values) < count:
        raise EOFError("rows are missing")
    if (highest := values[:count].max(initial=0)) > white:
        raise ValueError(f"it holds {highest}, but its highest level is {white}")
    if len(values) == count and kind not in _BITMAPS and _may_be_cut(text, white):
        raise UnsupportedError(
            f"may be cut off inside its last number, {values[-1]}, which no white space follows; "
            "if it is whole, end it with a new line"
        )
    return values[:count]


def _may_be_cut(text: bytes, white: int) -> bool:
    """Say whether the text ends in digits that a longer sample could begin with.

    Netpbm's specification puts white space after every sample. Scripts leave out the last, which
    does no harm if the number has no room for another digit.
    """
    if not text[-1:].isdigit():
        return False
    last = text.rsplit(None, 1)[-1]
    if len(last) >= len(str(white)) or 10 * int(last) > white:
        return False
    return int(last) > 0 or bool(_ZERO_PADDING.search(text))
