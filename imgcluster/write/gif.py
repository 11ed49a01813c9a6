"""GIF. Each frame holds only the pixels that change; the rest are transparent where that helps."""

import struct
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows, with_alpha
from imgcluster.errors import OutputError
from imgcluster.kernels import lzw
from imgcluster.types import Animation, LazyRows, Rows
from imgcluster.write.frames import Patch, patch, patch_at, whole_delays

_KEEP, _ERASE = 1, 2  # what happens to a frame's box before the next is drawn
_HAS_TABLE = 0x80
_SMALL_FRAME, _WORTH_RENUMBERING = 4000, 0.015  # bytes, and a share of them (benchmarks/shrink.py)


def encode_gif(
    name: str, indices: Rows, colors: NDArray[np.uint8], animation: Animation | None
) -> bytes:
    """Encode indices into ``colors``. Past 256 of them, each frame gets a table of its own."""
    frames = indices if len(indices.shape) == 3 else indices[:][None]
    data = _encoded(name, frames, colors, animation)
    if not animation or not 16 < len(colors) <= 256 or len(data) > _SMALL_FRAME * frames.shape[0]:
        return data
    # A frame's codes start as wide as its highest index, which counts when frames are small.
    uses = np.zeros(len(colors))
    for number in range(frames.shape[0]):
        part = patch_at(frames, number)
        uses[_used(part.values[~part.is_same])] += 1
    uses[~with_alpha(colors)[:, 3].astype(bool)] = np.inf
    order = np.argsort(-uses, kind="stable")
    places = np.argsort(order).astype(np.uint8)
    reordered = LazyRows(frames.shape, places.dtype, lambda some: places[frames[some]])
    renumbered = _encoded(name, reordered, colors[order], animation)
    return renumbered if len(renumbered) < (1 - _WORTH_RENUMBERING) * len(data) else data


def _encoded(
    name: str, frames: Rows, colors: NDArray[np.uint8], animation: Animation | None
) -> bytes:
    is_shared = len(colors) <= 256
    parts, table_size = [], len(colors) if is_shared else 2
    if animation and animation.plays != 1:
        repeats = min(max(animation.plays - 1, 0), 65535)
        parts.append(b"!\xff\x0bNETSCAPE2.0\x03\x01" + struct.pack("<HB", repeats, 0))
    transparent = next(iter(np.flatnonzero(colors[:, 3:] == 0).tolist()), None)
    delays = whole_delays(animation.durations, tick=10) if animation else [0]
    scratch = np.zeros(256 << 12, np.uint16)
    for (part, disposal), delay in zip(_patches(frames, transparent), delays, strict=True):
        values, key, flags, table = part.values, transparent, 0, b""
        if is_shared:
            key = _spare_index(part, len(colors)) if key is None else key
        else:
            entries, values, key = _own_entries(name, part, transparent)
            flags, table = _color_table(colors[entries])
        data, is_keyed = _smallest(values.astype(np.uint8, copy=False), part.is_same, key, scratch)
        # In a frame's own table, the key already stands for unchanged colours that are left out.
        is_keyed |= transparent is not None or (not is_shared and bool((values == key).any()))
        if is_shared and is_keyed and key == len(colors):
            table_size = key + 1
        if animation or is_keyed:
            control = disposal << 2 | is_keyed, min(delay // 10, 65535), key if is_keyed else 0
            parts.append(b"!\xf9\x04" + struct.pack("<BHBx", *control))
        place = struct.pack("<4HB", part.left, part.top, *values.shape[::-1], flags)
        parts += [b",", place, table, data]
    flags, table = _color_table(np.resize(colors, (table_size, colors.shape[1])))
    screen = struct.pack("<HH3B", frames.shape[2], frames.shape[1], flags | 0x70, 0, 0)
    return b"".join([b"GIF89a", screen, table, *parts, b";"])


def _color_table(colors: NDArray[np.uint8]) -> tuple[int, bytes]:
    bits = max(1, (len(colors) - 1).bit_length())
    return _HAS_TABLE | bits - 1, colors[:, :3].tobytes().ljust(3 << bits, b"\0")


def _patches(frames: Rows, transparent: int | None) -> Iterator[tuple[Patch, int]]:
    """Yield each frame's patch and disposal. A pixel turns transparent only by being erased."""
    canvas = None
    each = (frames[number : number + 1][0] for number in range(frames.shape[0]))
    for frame, following in pairwise(chain(each, [None])):
        assert frame is not None
        vanishing = None
        if transparent is not None and following is not None:
            vanishing = (following == transparent) & (frame != transparent)
        part = patch(canvas, frame, covering=vanishing)
        if vanishing is not None and vanishing.any():
            canvas = frame.copy()
            canvas[part.box] = transparent
            yield part, _ERASE
        else:
            canvas = frame
            yield part, _KEEP


def _spare_index(part: Patch, k: int) -> int | None:
    """Return the least index that no changed pixel has, to stand for the others."""
    if not part.is_same.any():
        return None
    counts = np.bincount(part.values[~part.is_same], minlength=min(k + 1, 256))
    return None if counts.all() else int(counts.argmin())


def _own_entries(
    name: str, part: Patch, transparent: int | None
) -> tuple[NDArray[Any], NDArray[Any], int | None]:
    """Return the entries that a frame needs, its indices into them, and its transparent index."""
    entries = _used(part.values[~part.is_same])
    if transparent is not None:
        entries = np.append(entries[entries != transparent], transparent)
    elif len(entries) < 256 and part.is_same.any():
        entries = np.append(entries, 0)
    else:
        entries = _used(part.values)
        if len(entries) <= 256:
            return entries, _places(entries, part.values), None
    if len(entries) > 256:
        raise OutputError(f"{name}: GIF holds 256 colours, not {len(entries)}; write PNG")
    return entries, _places(entries[:-1], part.values), len(entries) - 1


def _used(values: NDArray[Any]) -> NDArray[np.intp]:
    return np.flatnonzero(np.bincount(values.ravel()))


def _places(entries: NDArray[Any], values: NDArray[Any]) -> NDArray[np.uint8]:
    """Return where each value is among ``entries``; the place after them, if it is not."""
    places = np.full(
        (int(max(values.max(), entries.max(initial=0))) + 1, 1), len(entries) % 256, np.uint8
    )
    places[entries, 0] = np.arange(len(entries))
    return take_rows(places, values)[..., 0]


def _smallest(
    values: NDArray[np.uint8], is_same: NDArray[np.bool_], key: int | None, scratch: NDArray[Any]
) -> tuple[bytes, bool]:
    """Return a frame's image data, and whether ``key`` stands for unchanged pixels in it."""
    plain = _compressed(values, values, scratch)
    if key is None or not is_same.any():
        return plain, False
    keyed = np.where(is_same, np.uint8(key), values)
    trials = _compressed(keyed, keyed, scratch), _compressed(keyed, values, scratch)
    best = min(trials, key=len)
    return (best, True) if len(best) < len(plain) else (plain, False)


def _compressed(
    values: NDArray[np.uint8], others: NDArray[np.uint8], scratch: NDArray[Any]
) -> bytes:
    depth = max(2, int(max(values.max(), others.max())).bit_length())
    room = np.empty(2 * values.size + 8, np.uint8)
    size = lzw.compress(values.ravel(), others.ravel(), depth, scratch, room)
    whole, rest = divmod(size, 255)
    blocks = np.full((whole, 256), 255, np.uint8)  # each after its length
    blocks[:, 1:] = room[: size - rest].reshape(whole, 255)
    last = bytes([rest]) + room[size - rest : size].tobytes() if rest else b""
    return b"".join([bytes([depth]), blocks.tobytes(), last, b"\0"])
