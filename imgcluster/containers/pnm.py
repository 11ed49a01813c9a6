"""The headers of PBM, PGM, PPM and PFM."""

import re

PNM_COMMENT = re.compile(rb"#[^\r\n]*[\r\n]?")
_FIELD = rb"(?:\s|#[^\r\n]*+)++([-+.\deE]++)"
_BITMAP_HEADER = re.compile(rb"P([14])" + _FIELD * 2 + rb"(?:#[^\r\n]*+)?\s")
_HEADER = re.compile(rb"P([2356fF])" + _FIELD * 3 + rb"(?:#[^\r\n]*+)?\s")


def pnm_header(data: bytes, start: int = 0) -> re.Match[bytes] | None:
    """Match a header. Its groups are the kind, width, height and any highest level or scale."""
    return _HEADER.match(data, start) or _BITMAP_HEADER.match(data, start)


def pnm_raster_bytes(kind: bytes, width: bytes, height: bytes, highest: bytes = b"1") -> int:
    """Return the size of a binary image, from the fields of its header."""
    if kind == b"4":
        return (int(width) + 7) // 8 * int(height)
    samples = int(width) * int(height) * (3 if kind in b"6F" else 1)
    if kind in b"fF":
        return 4 * samples
    return 2 * samples if int(highest) > 255 else samples
