"""GIF. Pillow compresses each frame; its own framing would renumber indices and drop frames."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from imgcluster.types import Animation
from imgcluster.write.frames import changed_parts, whole_delays

_KEEP, _CLEAR = 1, 2  # what happens to a frame before the next is drawn


def encode_gif(
    indices: NDArray[Any], colors: NDArray[np.uint8], animation: Animation | None
) -> bytes:
    frames = indices.reshape(-1, *indices.shape[-2:])
    bits = max(1, (len(colors) - 1).bit_length())
    parts = [
        b"GIF89a",
        struct.pack("<HH3B", frames.shape[2], frames.shape[1], 0xF0 | bits - 1, 0, 0),
        colors[:, :3].tobytes().ljust(3 << bits, b"\0"),
    ]
    if animation and animation.plays != 1:
        repeats = min(max(animation.plays - 1, 0), 65535)
        parts.append(b"!\xff\x0bNETSCAPE2.0\x03\x01" + struct.pack("<HB", repeats, 0))
    clear = np.flatnonzero(colors[:, 3:] == 0)
    settings = {"disposal": _KEEP}
    boxes = changed_parts(frames)
    if len(clear):  # A clear pixel shows the frame before, unless that was wiped.
        settings = {"disposal": _CLEAR, "transparency": int(clear[0])}
        boxes = ((0, 0, frame) for frame in frames)
    delays = whole_delays(animation.durations, tick=10) if animation else [0]
    for (left, top, part), delay in zip(boxes, delays, strict=True):
        image = Image.fromarray(part.astype(np.uint8, copy=False))
        parts += GifImagePlugin.getdata(image, (left, top), duration=delay, **settings)
    return b"".join([*parts, b";"])
