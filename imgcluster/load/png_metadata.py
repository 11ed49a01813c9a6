"""What a PNG's ancillary chunks say about its colours, orientation and resolution."""

import re
import struct
import zlib
from dataclasses import replace

from imgcluster.containers import INCHES_PER_METER
from imgcluster.load.decoded import Decoded, real_dpi

TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_MAX_INFLATED_BYTES = 1 << 25
_FIXED_POINT = 100_000  # gAMA and cHRM store their numbers times this.
# Before eXIf existed, ImageMagick, GIMP and ExifTool stored EXIF and XMP as hex text.
_HEX_EXIF, _HEX_XMP = (b"Raw profile type exif", b"Raw profile type APP1"), b"Raw profile type xmp"
_XMP = b"XML:com.adobe.xmp"


def with_metadata(
    decoded: Decoded, chunks: dict[bytes, bytes], texts: list[tuple[bytes, bytes]]
) -> Decoded:
    """Add what the first chunk of each kind declares, and the text chunks' orientation."""
    decoded = _with_colors(decoded, chunks)
    resolution = chunks.get(b"pHYs", b"")
    if len(resolution) == 9 and resolution[8]:  # The last byte says that the unit is the metre.
        dpi = real_dpi(struct.unpack_from(">II", resolution), 1 / INCHES_PER_METER)
        decoded = replace(decoded, dpi=dpi)
    exif = chunks.get(b"eXIf") or _from_hex(_text(texts, *_HEX_EXIF))
    xmp = _text(texts, _XMP) or _from_hex(_text(texts, _HEX_XMP))
    if not exif and not xmp:
        return decoded
    from imgcluster.load.exif import read_exif

    return replace(decoded, orientation=read_exif(exif, xmp).orientation)


def _with_colors(decoded: Decoded, chunks: dict[bytes, bytes]) -> Decoded:
    """Apply the specification's order of precedence: cICP, iCCP, sRGB, then gAMA with cHRM."""
    if not chunks.keys() & {b"cICP", b"iCCP", b"gAMA"}:
        return decoded
    from imgcluster.load.color_spaces import from_gamma, from_png_codes, is_known_to_png

    if is_known_to_png(codes := chunks.get(b"cICP", b"")):
        return replace(decoded, color_space=from_png_codes(codes))
    if b"iCCP" in chunks:  # If it proves unusable, the chunks below still apply.
        decoded = replace(decoded, profile=_inflated(chunks[b"iCCP"].partition(b"\0")[2][1:]))
    gamma, points = chunks.get(b"gAMA", b""), chunks.get(b"cHRM", b"")
    if b"sRGB" in chunks or len(gamma) != 4:
        return decoded
    chromaticities = None
    if len(points) == 32:
        chromaticities = [value / _FIXED_POINT for value in struct.unpack(">8I", points)]
    space = from_gamma(int.from_bytes(gamma) / _FIXED_POINT, chromaticities)
    return replace(decoded, color_space=space)


def _inflated(compressed: bytes) -> bytes:
    try:
        return zlib.decompressobj().decompress(compressed, _MAX_INFLATED_BYTES)
    except zlib.error:
        return b""


def _text(texts: list[tuple[bytes, bytes]], *keywords: bytes) -> bytes:
    """Return the first text that has one of these keywords."""
    for kind, body in texts:
        keyword, _, rest = body.partition(b"\0")
        if keyword not in keywords:
            continue
        if kind == b"iTXt":  # a compression flag and method, a language and a translated keyword
            text = rest[2:].split(b"\0", 2)[-1]
            return _inflated(text) if rest.startswith(b"\1") else text
        return _inflated(rest[1:]) if kind == b"zTXt" else rest
    return b""


def _from_hex(text: bytes) -> bytes:
    """Decode a raw profile: its name, its length, then lines of hex digits."""
    if not text:
        return b""
    digits = re.sub(rb"[^0-9a-fA-F]", b"", b"".join(text.split()[2:]))
    return bytes.fromhex(digits[: len(digits) // 2 * 2].decode())
