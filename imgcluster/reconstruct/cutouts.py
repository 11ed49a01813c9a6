"""One label's pixels on transparency, with a soft edge and none of its surroundings' colour.

A pixel on an edge is a mix of both sides. Its opacity and its own colour are recovered from the
colours a little way into each side, after Forte and Pitié, "Approximate Fast Foreground Colour
Estimation" (2021).
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.frozen import frozen
from imgcluster.kernels import matting as kernel
from imgcluster.parallel import chunks, spans, thread_map
from imgcluster.rasters import with_halo

_EDGE_A_SIDE = 1 / 500  # Larger pictures have wider edges, counted in pixels.
_EDGE_RANGE = (2, 6)  # pixels to each side of the border
_EDGE_WEIGHT = 0.002  # Mixed pixels only count for a part that is too thin to have others.
_LEAST_CONTRAST = 24.0  # levels
_FEATHER = 0.3  # of the edge's width
_SNAP = 0.06  # Opacity this near 0 or 1 is noise.
_CHUNK, _STRIP_CHUNKS = 4096, 8


def _widened(flags: NDArray[np.bool_], steps: int) -> NDArray[np.bool_]:
    """Add the pixels within ``steps`` rows and columns of a flagged one."""
    flags = flags.copy()
    for _ in range(steps):
        for view in (flags, flags.T):
            before = view.copy(order="K")
            view[1:] |= before[:-1]
            view[:-1] |= before[1:]
    return flags


def _bell(reach: int, sigma: float) -> NDArray[np.float32]:
    line = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) / sigma))
    return np.outer(line, line).astype(np.float32)


def cutout(
    pixels: NDArray[np.uint8], labels: NDArray[np.int32], label: int, jobs: int | None
) -> NDArray[np.uint8]:
    """Return (h, w, 4) RGBA of a label, from (h, w, 3 or 4) pixels. The rest is all zeros."""
    out, (height, across) = np.zeros((*labels.shape, 4), np.uint8), labels.shape
    width = int(np.clip(round(math.sqrt(labels.size) * _EDGE_A_SIDE), *_EDGE_RANGE))
    reach = 2 * width + 2
    halo = width + reach  # A pixel's window holds the sides, which follow the labels near them.
    for rows in chunks(height, across, _STRIP_CHUNKS):
        near, inside = with_halo(rows, halo)
        is_own = labels[near] == label
        if not len(used := np.flatnonzero(is_own.any(0))):
            continue
        columns = slice(max(used[0] - halo, 0), used[-1] + halo + 1)
        flags = is_own[:, columns], labels[near, columns] >= 0
        strip = np.ascontiguousarray(pixels[near, columns])
        out[rows, columns] = _softened(strip, *flags, inside, width, reach, jobs)[inside]
    return out


def _softened(
    pixels: NDArray[np.uint8],
    is_own: NDArray[np.bool_],
    is_labelled: NDArray[np.bool_],
    inside: slice,
    width: int,
    reach: int,
    jobs: int | None,
) -> NDArray[np.uint8]:
    """Return the cutout of a strip; only the rows ``inside`` it get their soft edge."""
    out = np.full((*is_own.shape, 4), 255, np.uint8)
    for channel in range(pixels.shape[2]):
        out[..., channel] = pixels[..., channel]
    is_edge = _widened(is_own, width) & _widened(is_labelled & ~is_own, width) & is_labelled
    sides = (np.where(is_edge, np.uint8(1), np.uint8(3)) + is_own) * is_labelled
    rows, columns = np.divmod(np.flatnonzero(is_edge[inside]), is_edge.shape[1])
    rows += inside.start
    bell, feather = _bell(reach, width), _bell(reach, _FEATHER * width)
    weights, edge = np.stack([_EDGE_WEIGHT * bell, bell]), np.empty((len(rows), 4), np.float32)

    def soften(part: slice) -> None:
        places = rows[part], columns[part]
        kernel.soften(pixels, sides, *places, weights, feather, _LEAST_CONTRAST, edge[part])

    thread_map(soften, spans(len(rows), _CHUNK), jobs)
    edge[:, 3] = np.clip((edge[:, 3] - _SNAP) / (1 - 2 * _SNAP), 0, 1) * out[rows, columns, 3]
    levels = np.rint(edge).clip(0, 255).astype(np.uint8)
    levels[levels[:, 3] == 0] = 0  # The surroundings must not travel on under the transparency.
    out.view(np.uint32)[~is_own] = 0
    out[rows, columns] = levels
    return out


@frozen()
class Cutouts(Sequence[NDArray[np.uint8]]):
    """The `cutout` of each label, made when asked for, since all of them may not fit in memory."""

    pixels: NDArray[np.uint8]
    labels: NDArray[np.int32]
    k: int
    jobs: int | None

    def __len__(self) -> int:
        return self.k

    def __getitem__(self, label: Any) -> Any:
        chosen = range(self.k)[label]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        return cutout(self.pixels, self.labels, chosen, self.jobs)
