"""DEFLATE (RFC 1951) without copies. In a photo's noise, searching for them is slow and futile."""

import heapq
from collections.abc import Sequence

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.kernels import huffman

_END = 256  # the symbol that ends a block
_LONGEST_CODE = 15
_TRIAL_STRETCHES, _TRIAL_BYTES = 4, 1 << 14
_MOST_GROWTH = 1.15  # over libdeflate's fastest level, for several times its speed


def _code_lengths(counts: NDArray[np.intp]) -> NDArray[np.uint32]:
    """Return Huffman's length for each symbol, having raised rare counts until none is too long."""
    floor = max(1, int(counts.sum()) >> (_LONGEST_CODE - 1))
    while True:
        trees = [(max(count, floor), node) for node, count in enumerate(counts.tolist())]
        heapq.heapify(trees)
        depths, merges = [0] * (2 * len(counts) - 1), []
        for node in range(len(counts), len(depths)):
            (first, left), (second, right) = heapq.heappop(trees), trees[0]
            heapq.heapreplace(trees, (first + second, node))
            merges.append((node, left, right))
        for node, left, right in reversed(merges):
            depths[left] = depths[right] = depths[node] + 1
        if max(depths) <= _LONGEST_CODE:
            return np.array(depths[: len(counts)], np.uint32)
        floor *= 2


def _codes(lengths: Sequence[int]) -> list[int]:
    """Return the canonical code of each length, reversed, as it is stored."""
    codes, taken = [0] * len(lengths), 0  # in units of the longest code
    for symbol in sorted(range(len(lengths)), key=lengths.__getitem__):
        codes[symbol] = int(f"{taken:0{_LONGEST_CODE}b}"[::-1], 2)
        taken += 1 << (_LONGEST_CODE - lengths[symbol])
    return codes


def _header(lengths: list[int]) -> list[tuple[int, int]]:
    """Return the value and width of each field that begins a block with these literal codes."""
    # Not the last; dynamic codes; 257 literal codes, 2 distance codes, 19 codes for their lengths.
    fields = [(0, 1), (2, 2), (0, 5), (1, 5), (15, 4)]
    fields += [(0, 3)] * 3 + [(4, 3)] * 16  # No repeats, and four bits for any length.
    nibbles = _codes([4] * 16)
    return fields + [(nibbles[length], 4) for length in [*lengths, 1, 1]]


def _append_fields(fields: list[tuple[int, int]], start: int, out: NDArray[np.uint8]) -> int:
    values, widths = np.array(fields, np.uint32).T.copy()
    for first in range(0, len(fields), 256):
        symbols = np.arange(min(256, len(fields) - first), dtype=np.uint8)
        start = huffman.append(symbols, values[first:], widths[first:], start, out)
    return start


def deflate_literals(data: NDArray[np.uint8], is_last: bool) -> bytes | None:
    """Return blocks that end on a whole byte; None if copies would pay, or there is little data."""
    if len(data) < 2 * _TRIAL_STRETCHES * _TRIAL_BYTES:
        return None
    starts = np.linspace(0, len(data) - _TRIAL_BYTES, _TRIAL_STRETCHES, dtype=int)
    trial = np.concatenate([data[start : start + _TRIAL_BYTES] for start in starts])
    counts = np.bincount(trial, minlength=_END + 1)
    lengths = _code_lengths(counts)
    if counts @ lengths / 8 > _MOST_GROWTH * len(imagecodecs.deflate_encode(trial.tobytes(), 1)):
        return None
    listed, out = lengths.tolist(), np.zeros(2 * len(data), np.uint8)
    codes = _codes(listed)
    end = _append_fields(_header(listed), 0, out)
    end = huffman.append(data, np.array(codes, np.uint32), lengths, end, out)
    # An empty stored block reaches the next whole byte.
    end = _append_fields([(codes[_END], listed[_END]), (int(is_last), 3)], end, out)
    return out[: -(-end // 8)].tobytes() + b"\0\0\xff\xff"
