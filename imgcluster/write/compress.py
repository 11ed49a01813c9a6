"""One zlib stream, compressed in pieces on several threads."""

import math
import zlib
from collections.abc import Callable
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import deflate
from imgcluster.parallel import spans, thread_map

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


def compress_rows(
    lines: Callable[[slice], NDArray[Any]],
    height: int,
    row_bytes: int,
    level: int,
    jobs: int | None,
    most: float = math.inf,
) -> bytes:
    """Compress ``lines(rows)`` over all rows. The pieces depend on the size, never on ``jobs``.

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

    parts = thread_map(compress, spans(height, -(-height // pieces)), jobs)
    low, high = 1, 0
    for _, checksum, length in parts:
        high = (high + (checksum >> 16) + length * (low - 1)) % _ADLER_BASE
        low = (low + (checksum & 0xFFFF) - 1) % _ADLER_BASE
    return b"".join([b"\x78\x9c", *(part[0] for part in parts), (high << 16 | low).to_bytes(4)])
