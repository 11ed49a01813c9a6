"""One zlib stream, compressed in pieces on several threads."""

import math
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import deflate
from imgcluster.parallel import lazy_thread_map, spans

FASTEST = 1
# A piece starts without history, which costs about 0.2% at this size.
_PIECE_BYTES = 1 << 21
_SPLIT_BYTES = 1 << 19
_ADLER_BASE = 65521


class TooLargeError(Exception):
    pass


def _left_open(piece: bytes) -> bytes:
    """Unmark a stream's last block, and end it on a whole byte with an empty stored block."""
    data = np.frombuffer(piece + bytes(4), np.uint8).copy()
    start, end = deflate.last_block(data, np.empty((2, 1 << 15), np.uint16))
    data[start // 8] ^= 1 << start % 8
    data[end // 8] &= (1 << end % 8) - 1
    return data[: (end + 3 + 7) // 8].tobytes() + b"\0\0\xff\xff"


def _piece(data: NDArray[Any], level: int, is_last: bool) -> bytes:
    if level == FASTEST:
        from imgcluster.write.literals import deflate_literals

        if piece := deflate_literals(data, is_last):
            return piece
    raw: Any = data.data
    piece = bytes(imagecodecs.deflate_encode(raw, level, raw=True))
    return piece if is_last else _left_open(piece)


def compressed_rows(
    lines: Callable[[slice], NDArray[Any]],
    height: int,
    row_bytes: int,
    level: int,
    jobs: int | None,
    most: float = math.inf,
) -> Iterator[bytes]:
    """Yield the stream of ``lines(rows)`` in pieces, which depend on the size, never on ``jobs``.

    Raises `TooLargeError` as soon as they take over ``most`` bytes.
    """
    sizes: list[int] = []
    size = height * row_bytes
    pieces = 2 * -(-size // (2 * _PIECE_BYTES)) if size > _SPLIT_BYTES else 1

    def compress(rows: slice) -> tuple[bytes, int, int]:
        data = lines(rows).reshape(-1)
        piece = _piece(data, level, is_last=rows.stop == height)
        sizes.append(len(piece))
        if sum(sizes) > most:
            raise TooLargeError
        return piece, zlib.adler32(data.data), data.nbytes

    yield b"\x78\x9c"
    low, high, strips = 1, 0, spans(height, -(-height // pieces))
    for piece, checksum, length in lazy_thread_map(compress, strips, jobs):
        high = (high + (checksum >> 16) + length * (low - 1)) % _ADLER_BASE
        low = (low + (checksum & 0xFFFF) - 1) % _ADLER_BASE
        yield piece
    yield (high << 16 | low).to_bytes(4)
