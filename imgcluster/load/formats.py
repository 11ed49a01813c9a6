"""Recognising a file by its content."""

import io
import re
from pathlib import Path
from typing import BinaryIO

from imgcluster.frozen import frozen
from imgcluster.load.refusals import UnsupportedError

# Plain prefixes are tried first, since compiling a pattern adds to the start-up time.
_PREFIXES = {
    "png": (b"\x89PNG\r\n\x1a\n",),
    "jpeg": (b"\xff\xd8\xff",),
    "gif": (b"GIF87a", b"GIF89a"),
    "tiff": (b"II*\0", b"II+\0", b"MM\0*", b"MM\0+"),
    "npy": (b"\x93NUMPY",),
}
_PATTERNS = {
    "webp": rb"RIFF....WEBP",
    "avif": rb"....ftyp(?:....){0,8}?avi[fs]",
    "heic": rb"....ftyp(?:....){0,8}?(?:he[iv][cxms]|m[is]f1)",
    "bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "pnm": rb"P[1-6fF]\s+[#\d]",
    # TGA has no signature, only a header whose fields take few values.
    "tga": rb".[\0\1][\1\2\3\x09\x0a\x0b].{13}[\1\x08\x0f\x10\x18\x20]",
}
_OTHER_SUFFIXES = "apng jpg jpe jfif mpo tif btf tf8 heif hif pbm pgm ppm pfm"
IMAGE_SUFFIXES = frozenset(
    f".{name}" for name in (*_PREFIXES, *_PATTERNS, *_OTHER_SUFFIXES.split())
)


@frozen(eq=True)
class ImageFile:
    """A file on disk, or its bytes under a name."""

    name: str
    data: bytes | None = None

    def open(self) -> BinaryIO:
        return Path(self.name).open("rb") if self.data is None else io.BytesIO(self.data)

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()


def sniff(file: ImageFile) -> str:
    """Name a file's format, whatever its suffix."""
    with file.open() as stream:
        head = stream.read(64)
    if not head:
        raise UnsupportedError("the file is empty; save or download it again")
    for name, prefixes in _PREFIXES.items():
        if head.startswith(prefixes):
            return name
    for name, pattern in _PATTERNS.items():
        if re.match(pattern, head, re.DOTALL):
            return name
    raise UnsupportedError(
        "not an image in a known format; use JPEG, PNG, WebP, AVIF, HEIC, GIF, TIFF, BMP, TGA, "
        "PNM or NPY"
    )
