"""APNG. Its frames are laid over each other here, as Pillow blends their alpha wrongly."""

import struct
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.containers import PNG_SIGNATURE, png_chunk, png_chunks
from imgcluster.types import Animation

_ERASE, _RESTORE = 1, 2  # what happens to a frame's area before the next is drawn


def _frames(data: bytes) -> Iterator[tuple[tuple[int, ...], list[memoryview]]]:
    """Yield each frame's control fields and data. Image data before the first is only a poster."""
    control = None
    parts: list[memoryview] = []
    for kind, body in png_chunks(data):
        if kind == b"fcTL":
            if control:
                yield control, parts
            control, parts = struct.unpack(">4x4I2H2B", body), []
        elif kind in (b"IDAT", b"fdAT"):
            parts.append(body[4:] if kind == b"fdAT" else body)
    if control:
        yield control, parts


def _over(front: NDArray[Any], back: NDArray[Any]) -> NDArray[Any]:
    """Composite pixels that have straight alpha."""
    full = np.float32(np.iinfo(front.dtype).max)
    near = front[..., -1:] / full
    far = back[..., -1:] / full * (1 - near)
    colors = (front[..., :-1] * near + back[..., :-1] * far) / np.maximum(near + far, 1e-9)
    return np.asarray(np.rint(np.dstack([colors, (near + far) * full])))


def composed_frames(
    data: bytes, chunks: dict[bytes, bytes], decode: Callable[[bytes], NDArray[Any]]
) -> tuple[NDArray[Any], Animation]:
    """Return the frames as shown, stacked and with alpha. ``decode`` reads a still PNG."""
    count, plays = struct.unpack(">II", chunks[b"acTL"])
    frames = list(_frames(data))
    if len(frames) != count or not count:
        raise ValueError(f"{len(frames)} of its {count} frames are there")
    width, height = struct.unpack_from(">II", chunks[b"IHDR"])
    colors = [png_chunk(kind, chunks[kind]) for kind in (b"PLTE", b"tRNS") if kind in chunks]
    shown = canvas = np.empty(0)
    for number, (control, parts) in enumerate(frames):
        across, down, left, top, _, _, disposal, blends = control
        if left + across > width or top + down > height:
            raise ValueError("a frame lies outside the picture")
        header = png_chunk(b"IHDR", struct.pack(">II", across, down) + chunks[b"IHDR"][8:])
        image = png_chunk(b"IDAT", b"".join(parts))
        frame = decode(b"".join([PNG_SIGNATURE, header, *colors, image, png_chunk(b"IEND")]))
        if frame.shape[2] in (1, 3):
            frame = np.dstack([frame, np.full_like(frame[..., 0], np.iinfo(frame.dtype).max)])
        if not number:
            shown = np.empty((count, height, width, frame.shape[2]), frame.dtype)
            canvas = np.zeros_like(shown[0])
        area = np.s_[top : top + down, left : left + across]
        shown[number] = canvas
        shown[number][area] = _over(frame, canvas[area]) if blends else frame
        if disposal != _RESTORE:
            canvas[area] = 0 if disposal == _ERASE else shown[number][area]
    durations = tuple(1000 * control[4] / (control[5] or 100) for control, _ in frames)
    return shown.reshape(count * height, width, -1), Animation(durations, plays)
