"""PNG, without Pillow, which would cut 16 bits to 8 and misread colour keys."""

import io
import struct
import zlib
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.containers import PNG_SIGNATURE, png_chunk, png_chunks
from imgcluster.kernels import scanlines
from imgcluster.load.decoded import Decoded, LastChannel, Reading, silence_logger
from imgcluster.load.formats import ImageFile
from imgcluster.load.indexed import color_table, unpacked_indices
from imgcluster.load.png_metadata import TEXT_CHUNKS, with_metadata
from imgcluster.load.refusals import UnsupportedError

_PLAIN_CHANNELS = {0: 1, 2: 3, 6: 4}  # by colour type
_INDEXED = 3
# Without any of these the picture would be wrong, so a bad checksum in one refuses the file.
_ESSENTIAL = (b"IHDR", b"PLTE", b"tRNS", b"acTL", b"fcTL", b"fdAT")
# The specification puts these before the pixels, and browsers ignore them later.
_ONLY_BEFORE_PIXELS = (b"acTL", b"cICP", b"iCCP", b"sRGB", b"gAMA", b"cHRM")


def decode(file: ImageFile, reading: Reading) -> Decoded:
    data = file.read()
    chunks, texts, compressed = _sorted_chunks(data)
    if b"CgBI" in chunks:
        raise UnsupportedError("is Apple's CgBI variant of PNG; export it as an ordinary PNG")
    width, height, depth, color_type, _, _, is_interlaced = struct.unpack(">II5B", chunks[b"IHDR"])
    reading.check_size(width, height)
    is_plain = depth == 8 and not is_interlaced and b"tRNS" not in chunks
    animation = table = None
    if b"acTL" in chunks:
        from imgcluster.load.apng import composed_frames

        reading.check_size(width, height, int.from_bytes(chunks[b"acTL"][:4]))
        pixels, animation = composed_frames(data, chunks, _through_libpng)
    elif color_type == _INDEXED:
        table = color_table(chunks[b"PLTE"], chunks.get(b"tRNS", b""))
        pixels = _indices(chunks[b"IHDR"], compressed)
    elif is_plain and color_type in _PLAIN_CHANNELS:
        del data  # Held beside the pixels, it would add a third to the peak memory.
        pixels = _inflate(compressed, height, width, _PLAIN_CHANNELS[color_type])
    else:
        pixels = _through_libpng(data)
    if animation and len(animation.durations) == 1:
        animation = None
    decoded = Decoded(pixels, LastChannel.by_count(pixels.shape[2]), table, animation=animation)
    return with_metadata(decoded, chunks, texts)


def _sorted_chunks(data: bytes) -> tuple[dict[bytes, bytes], list[tuple[bytes, bytes]], memoryview]:
    """Return the first sound chunk of each kind, all the text chunks, and the compressed pixels."""
    chunks: dict[bytes, bytes] = {}
    texts, compressed, end = [], io.BytesIO(), len(PNG_SIGNATURE)
    for kind, body in png_chunks(data):
        end += len(body) + 12
        if kind == b"IDAT":  # The compressed stream has a checksum of its own.
            compressed.write(body)
        elif zlib.crc32(body, zlib.crc32(kind)) != int.from_bytes(data[end - 4 : end]):
            if kind in _ESSENTIAL:
                raise ValueError(f"its {kind.decode()} chunk fails its checksum")
        elif kind in TEXT_CHUNKS:
            texts.append((kind, bytes(body)))
        elif kind != b"fdAT" and not (kind in _ONLY_BEFORE_PIXELS and compressed.tell()):
            chunks.setdefault(kind, bytes(body))
        body.release()
    # Only the end marker may be missing: any other lost chunk might have held the orientation.
    if b"IEND" not in chunks and not png_chunk(b"IEND").startswith(data[end:]):
        raise EOFError("a chunk is incomplete")
    if not compressed.tell():
        raise EOFError("it ends before its pixels")
    return chunks, texts, compressed.getbuffer()


def _through_libpng(data: bytes) -> NDArray[Any]:
    silence_logger("imagecodecs")
    return np.atleast_3d(imagecodecs.png_decode(data))


def _indices(header: bytes, compressed: Any) -> NDArray[Any]:
    """Return the (h, w, 1) stored indices of an indexed PNG."""
    width, height, depth, _, _, _, is_interlaced = struct.unpack(">II5B", header)
    if is_interlaced:  # libpng always applies a colour table, so call the indices grey levels.
        as_grey = png_chunk(b"IHDR", header[:9] + b"\0" + header[10:])
        parts = [PNG_SIGNATURE, as_grey, png_chunk(b"IDAT", compressed), png_chunk(b"IEND")]
        return np.asarray(_through_libpng(b"".join(parts)) >> (8 - depth))
    packed = _inflate(compressed, height, -(-width * depth // 8), 1)
    return unpacked_indices(packed[..., 0], depth, width)


def _inflate(compressed: Any, height: int, width: int, channels: int) -> NDArray[Any]:
    """Decode plain 8-bit rows, as nearly all photos have, in a third of libpng's time."""
    length = width * channels
    size = length + height * (length + 1)  # a row of zeros, then each row after its filter byte
    room = np.zeros(size + (1 << 16), np.uint8)  # Some encoders leave surplus data at the end.
    data, lines = room[:size], room[length:size]
    if len(imagecodecs.deflate_decode(compressed, out=room[length:].data)) < len(lines):
        raise ValueError("rows are missing")
    if lines[:: length + 1].max() > 4:
        raise ValueError("unknown row filter")
    scanlines.unfilter(data, length, channels)
    return lines[: height * length].reshape(height, width, channels)
