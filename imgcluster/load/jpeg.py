"""JPEG, decoded straight into an array. Through Pillow the peak memory would be twice as high."""

import re
import struct
from collections.abc import Iterator

import imagecodecs
import numpy as np

from imgcluster.load.decoded import UNITS_PER_INCH, Decoded, Reading, real_dpi
from imgcluster.load.exif import read_exif
from imgcluster.load.formats import ImageFile
from imgcluster.load.refusals import UnsupportedError

_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")  # those that are followed by a length
_END_OF_IMAGE = b"\xff\xd9"
_START_OF_SCAN, _APP0, _APP1, _APP2 = 0xDA, 0xE0, 0xE1, 0xE2
# The frame header's marker names the coding process.
_LOSSY, _LOSSLESS = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA), 0xC3
_UNREAD_PROCESSES = {
    **dict.fromkeys((0xC5, 0xC6, 0xC7, 0xCD, 0xCE, 0xCF, 0xDE), "a hierarchical JPEG"),
    0xCB: "a lossless JPEG with arithmetic coding",
    0xF7: "JPEG-LS",
}
_OUTPUT_SPACES = {1: "GRAYSCALE", 3: "RGB", 4: "CMYK"}  # by the number of components
_LONGEST_SIDE = 65500  # libjpeg's limit, a little under the format's


def decode(file: ImageFile, reading: Reading) -> Decoded:
    data = file.read()
    segments = list(_header_segments(data))

    def bodies(marker: int, prefix: bytes) -> list[bytes]:
        found = (body for kind, body, _ in segments if kind == marker and body.startswith(prefix))
        return [body[len(prefix) :] for body in found]

    process, header = next(
        (marker, body)
        for marker, body, _ in segments
        if marker in (*_LOSSY, _LOSSLESS, *_UNREAD_PROCESSES)
    )
    bits, height, width, components = struct.unpack_from(">BHHB", header)
    _check_decodable(process, bits, height, width, components)
    reading.check_size(width, height)
    if data.find(_END_OF_IMAGE, segments[-1][2]) < 0:  # libjpeg would fill the rest with grey.
        raise EOFError("its end is missing")
    space = None if process == _LOSSLESS else _OUTPUT_SPACES[components]
    pixels = np.atleast_3d(imagecodecs.jpeg8_decode(data, outcolorspace=space))
    if components == 4:  # Photoshop stores inks inverted, and every other writer follows it.
        pixels ^= (1 << bits) - 1
    exif = read_exif(
        next(iter(bodies(_APP1, b"Exif\0\0")), None),
        b"".join(bodies(_APP1, b"http://ns.adobe.com/xap/1.0/\0")),
    )
    # Each part of a profile opens with its number and the number of parts.
    profile = b"".join(part[2:] for part in sorted(bodies(_APP2, b"ICC_PROFILE\0")))
    return Decoded(
        pixels,
        white=None if bits in (8, 16) else (1 << bits) - 1,
        color_model="cmyk" if components == 4 else None,
        profile=profile or None,
        orientation=exif.orientation,
        dpi=_jfif_dpi(b"".join(bodies(_APP0, b"JFIF\0"))) or exif.dpi,
    )


def _header_segments(data: bytes) -> Iterator[tuple[int, bytes, int]]:
    """Yield each segment's marker, body and end, up to the header of the first scan."""
    end = 2
    while found := _MARKER.search(data, end):
        start = found.end()
        end = start + max(2, int.from_bytes(data[start : start + 2]))
        yield data[start - 1], data[start + 2 : end], end
        if data[start - 1] == _START_OF_SCAN:
            return
    raise EOFError("it ends before its pixels")


def _check_decodable(process: int, bits: int, height: int, width: int, components: int) -> None:
    if process in _UNREAD_PROCESSES:
        kind = _UNREAD_PROCESSES[process]
    elif components not in _OUTPUT_SPACES:
        kind = f"a JPEG of {components} components"
    elif process != _LOSSLESS and bits not in (8, 12):
        kind = f"a lossy JPEG of {bits} bits"
    elif not height:
        kind = "a JPEG that gives its height after its pixels"
    elif max(height, width) > _LONGEST_SIDE:
        kind = f"a JPEG with a side over {_LONGEST_SIDE} pixels"
    else:
        return
    raise UnsupportedError(f"is {kind}, which is not read; save it as PNG or TIFF")


def _jfif_dpi(header: bytes) -> tuple[float, float] | None:
    if len(header) < 7:
        return None
    unit, across, down = struct.unpack_from(">BHH", header, 2)
    return real_dpi((across, down), UNITS_PER_INCH.get(unit + 1, 0))  # TIFF's codes are one higher.
