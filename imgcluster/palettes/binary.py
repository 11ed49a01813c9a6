"""The binary kinds of ``.pal``: Microsoft's RIFF palette, and bare RGB bytes."""

import re
import struct

from imgcluster.errors import InputError
from imgcluster.palettes.entries import collect
from imgcluster.palettes.lists import read as read_text
from imgcluster.types import Palette

_VGA_BYTES, _VGA_WHITE = 768, 63


def read_pal(data: bytes) -> Palette:
    """Read any kind of ``.pal``, JASC's text included."""
    if data.startswith(b"RIFF"):
        return _riff(data)
    if _is_text(data):
        return read_text(data)
    if len(data) % 3:
        raise InputError(
            f"is not text, and its {len(data)} bytes are not whole RGB colours; export it again"
        )
    if len(data) == _VGA_BYTES and max(data) <= _VGA_WHITE:  # DOS programs store six bits a level.
        data = bytes(round(255 * level / _VGA_WHITE) for level in data)
    return collect((data[start : start + 3], "") for start in range(0, len(data), 3))


def _is_text(data: bytes) -> bool:
    """Recognise text in other encodings too, so that it is refused and not taken for colours."""
    narrow = data.replace(b"\0", b"")
    if re.match(rb"(?is).{0,8}(jasc-pal|gimp palette)", narrow):
        return True
    if re.fullmatch(rb"(\xef\xbb\xbf)?[\s -~]*", data):
        return True
    has_controls = re.search(rb"[\x01-\x08\x0e-\x19\x1b-\x1f]", narrow)
    return not has_controls and bool(
        re.search(rb"(?i)[0-9a-f]{6}[\s,;]|#[0-9a-f]{3}", narrow + b" ")
    )


def _riff(data: bytes) -> Palette:
    if data[8:12] != b"PAL ":
        raise InputError("is a RIFF file, but not a palette; export it as JASC .pal or .gpl")
    start = 12
    while data[start : start + 4] != b"data":
        (length,) = struct.unpack_from("<I", data, start + 4)
        start += 8 + length + length % 2
    (count,) = struct.unpack_from("<H", data, start + 10)
    # Each colour's fourth byte holds flags, not alpha.
    return collect((color, "") for color in struct.unpack_from("3sx" * count, data, start + 12))
