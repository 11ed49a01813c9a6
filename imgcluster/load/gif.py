"""GIF. giflib unpacks each frame, and the frames are laid over each other as in a browser."""

import struct
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.containers.gif import gif_blocks, gif_payload, gif_table_bytes
from imgcluster.kernels.rows import leading_bytes
from imgcluster.load.decoded import Decoded, LastChannel, Reading
from imgcluster.load.formats import ImageFile
from imgcluster.load.indexed import color_table, padded
from imgcluster.parallel import lazy_thread_map
from imgcluster.types import Animation

_IMAGE, _CONTROL, _END = b",", b"!\xf9", b";"
_LOOPS = (b"!\xff\x0bNETSCAPE2.0", b"!\xff\x0bANIMEXTS1.0")
_HAS_TRANSPARENCY = 1
# What happens to a frame's area before the next is drawn. Some old encoders write 4 for 3.
_ERASE, _RESTORE = (2,), (3, 4)


class _Frame(NamedTuple):
    block: bytes  # the image descriptor, any local table, and the coded pixels
    left: int
    top: int
    width: int
    height: int
    table: NDArray[np.uint8]
    transparent: int | None
    disposal: int
    duration: float


def decode(file: ImageFile, reading: Reading) -> Decoded:
    header, blocks, _ = gif_blocks(file.read())
    frames, plays = _frames(header, blocks), _plays(blocks)
    if not frames:
        raise EOFError("it has no frames")
    first = frames[0]
    # Some encoders omit the end marker. That harms no still, but an animation may have lost frames.
    if blocks[-1] != _END and (len(frames) > 1 or plays != 1 or first.duration):
        raise EOFError("its end is missing")
    width, height = struct.unpack_from("<HH", header, 6)
    # Browsers enlarge the screen to hold the first frame, and crop later frames to it.
    width, height = max(width, first.left + first.width), max(height, first.top + first.height)
    reading.check_size(width, height, len(frames))
    for frame in frames:
        reading.check_size(frame.width, frame.height)
    if len(frames) == 1 and (first.width, first.height) == (width, height):
        return Decoded(_indices(first)[..., None], color_table=first.table)
    if len(frames) == 1 and first.transparent is not None:
        indices = np.full((height, width, 1), first.transparent, np.uint8)
        indices[_area(first)] = _indices(first)[..., None]
        return Decoded(indices, color_table=first.table)
    animation = Animation(tuple(frame.duration for frame in frames), plays)
    pixels = _composed(frames, height, width, reading.jobs)
    return Decoded(
        pixels,
        LastChannel.by_count(pixels.shape[2]),
        animation=animation if len(frames) > 1 else None,
    )


def _frames(header: bytes, blocks: list[bytes]) -> list[_Frame]:
    frames = []
    flags = delay = index = 0  # from a control block, which applies to the next frame only
    for block in blocks:
        if block.startswith(_CONTROL):
            flags, delay, index = struct.unpack_from("<BHB", block, 3)
        elif block.startswith(_IMAGE):
            left, top, width, height, layout = struct.unpack_from("<4HB", block, 1)
            table = color_table(block[10 : 10 + gif_table_bytes(layout)] or header[13:])
            transparent = index if flags & _HAS_TRANSPARENCY else None
            if transparent is not None:
                table = padded(table, max(len(table), transparent + 1))
                table[transparent, 3] = 0
            place = (left, top, width, height)
            frames.append(_Frame(block, *place, table, transparent, flags >> 2 & 7, 10.0 * delay))
            flags = delay = 0
    return frames


def _plays(blocks: list[bytes]) -> int:
    for block in blocks:
        if block.startswith(_LOOPS) and (payload := gif_payload(block[14:])).startswith(b"\1"):
            repeats = int.from_bytes(payload[1:3], "little")
            return repeats + 1 if repeats else 0
    return 1


def _indices(frame: _Frame) -> NDArray[Any]:
    """Unpack a frame, by handing it to giflib as a file of its own."""
    if not frame.width or not frame.height:
        return np.zeros((frame.height, frame.width), np.uint8)
    size = frame.block[5:9]
    screen = b"GIF89a" + size + b"\x80\0\0" + bytes(6)  # giflib insists on a colour table.
    still = b"".join([screen, _IMAGE, bytes(4), frame.block[5:], _END])
    return imagecodecs.gif_decode(still, index=0, asrgb=False).reshape(frame.height, frame.width)


def _area(frame: _Frame) -> tuple[slice, slice]:
    return np.s_[frame.top : frame.top + frame.height, frame.left : frame.left + frame.width]


def _screens(
    frames: list[_Frame], height: int, width: int, jobs: int | None
) -> Iterator[NDArray[np.uint8]]:
    """Yield each frame as shown, in one RGBA array. Browsers ignore the background colour."""
    target, canvas = np.zeros((2, height, width), np.uint32)  # a whole pixel in each number
    for frame, indices in zip(frames, lazy_thread_map(_indices, frames, jobs), strict=True):
        area = _area(frame)
        rows, columns = canvas[area].shape
        indices = indices[:rows, :columns]
        target[...] = canvas
        if indices.size:
            colors = take_rows(padded(frame.table, 256), indices).view(np.uint32)[..., 0]
            is_drawn = True if frame.transparent is None else indices != frame.transparent
            np.copyto(target[area], colors, where=is_drawn)
        if frame.disposal not in _RESTORE:
            canvas[area] = 0 if frame.disposal in _ERASE else target[area]
        yield target[..., None].view(np.uint8)


def _composed(frames: list[_Frame], height: int, width: int, jobs: int | None) -> NDArray[Any]:
    """Return the frames stacked. An alpha that is sure to hide nothing is left out."""
    screens = _screens(frames, height, width, jobs)
    first = next(screens)
    may_erase = frames[0].disposal in _RESTORE or any(f.disposal in _ERASE for f in frames[:-1])
    channels = 3 if first[..., 3].all() and not may_erase else 4
    shown = np.empty((len(frames), height, width, channels), np.uint8)
    for target, screen in zip(shown, chain([first], screens), strict=True):
        if channels == 4:
            target[...] = screen
        else:
            leading_bytes(screen.reshape(-1, 4), target.reshape(-1, 3))
    return shown.reshape(-1, width, channels)
