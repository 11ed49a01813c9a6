"""Borders as smooth curves, straight lines and sharp corners, placed within the pixel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import take_rows
from imgcluster.frozen import frozen
from imgcluster.kernels import beziers, corners, subpixels
from imgcluster.vector.borders import Borders


class Precision(NamedTuple):
    """How well a picture's edges are known. Lengths are in pixels."""

    tolerance: float  # how far a curve may pass from an edge
    reach: float  # how far an edge's blur extends to each side
    span: int  # the length over which a direction is measured
    least_turn: float  # of a corner, in radians
    smoothing: int  # passes


# These are tuned on benchmarks/tracing.py.
CRISP = Precision(0.14, 1.5, 3, 0.4, 0)  # anti-aliased, and saved without loss
NOISY = Precision(0.3, 2.0, 5, 0.6, 3)  # a JPEG or a scan
SHADED = Precision(0.28, 1.5, 4, 0.7, 1)  # anti-aliased, among the bands of gradients
STEPPED = Precision(0.6, 1.0, 6, 0.8, 4)  # without anti-aliasing
PAINTERLY = Precision(0.6, 1.0, 6, 1.3, 6)  # a photograph's contours


@frozen()
class Curves:
    """A course for each border. Points are complex numbers, x + iy."""

    # (n, 3): two handles, NaN for a line, and an end. A border's first row gives only its start.
    segments: NDArray[np.complex128]
    starts: NDArray[np.int32]  # (borders + 1,), into segments


def fine_labels(blends: NDArray[np.uint8], faintest: int) -> NDArray[np.uint8]:
    """Label each ninth of a pixel. Lines that cover ``faintest`` of 255 of one stay unbroken."""
    raised, labels = blends.copy(), np.empty((3 * blends.shape[0], 3 * blends.shape[1]), np.uint8)
    subpixels.raise_ridges(blends, faintest, raised)
    subpixels.triple(raised, labels)
    return labels


def _junctions(borders: Borders) -> NDArray[np.int32]:
    """Number the two ends of each border by their place; -1 for a loop that meets no other."""
    ends = borders.points[
        np.column_stack([borders.border_starts[:-1], borders.border_starts[1:] - 1])
    ]
    places = ends[..., 1].astype(np.int64) * (borders.size[1] + 1) + ends[..., 0]
    _, numbers, uses = np.unique(places.ravel(), return_inverse=True, return_counts=True)
    junctions = numbers.astype(np.int32).reshape(-1, 2)
    junctions[(places[:, 0] == places[:, 1]) & (uses[junctions[:, 0]] == 2)] = -1
    return junctions


def fit_curves(
    borders: Borders, labels: NDArray[np.uint8], blends: NDArray[np.uint8], precision: Precision
) -> Curves:
    """Fit the borders of ``labels``, which has the size of ``blends`` or a multiple of it."""
    scale, count = len(labels) // len(blends), len(borders.sides)
    strides = np.abs(np.diff(borders.points, axis=0, append=borders.points[-1:]))
    strides[borders.border_starts[1:] - 1] = 0
    lengths = np.add.reduceat(strides[:, 0] + strides[:, 1], borders.border_starts[:-1])
    longest = int(lengths.max()) + 3
    # A turn may bring a second point in one pixel. Only memory that is written to is provided.
    room = int(lengths.sum()) // scale + len(borders.points) + 3 * count
    points, starts = np.empty(room, complex), np.empty(count + 1, np.int32)
    subpixels.sample_edges(
        labels,
        blends,
        precision.reach,
        borders.points,
        borders.border_starts,
        borders.sides,
        np.empty((longest, 2), np.int32),
        points,
        starts,
    )
    junctions, size = _junctions(borders), complex(blends.shape[1], blends.shape[0])
    corners.place_junctions(
        points, starts, junctions, precision.span, size, np.zeros((2 * count, 5))
    )
    room = 2 * int(starts[-1])
    sharp, is_corner, sharp_starts = (
        np.empty(room, complex),
        np.zeros(room, np.uint8),
        starts.copy(),
    )
    corners.sharpen(
        points,
        starts,
        junctions,
        precision.span,
        precision.least_turn,
        np.empty(longest),
        np.empty(longest, np.int32),
        np.empty(longest, complex),
        sharp,
        is_corner,
        sharp_starts,
    )
    del points
    corners.smooth(sharp, sharp_starts, is_corner, precision.smoothing)
    segments = np.empty((room, 3), complex)
    beziers.fit(
        sharp,
        sharp_starts,
        is_corner,
        (junctions[:, 0] < 0).view(np.uint8),
        precision.tolerance,
        np.empty(room),
        np.empty(2 * longest, np.int32),
        segments,
        starts,
    )
    return Curves(segments[: starts[-1]].copy(), starts)


def relabel(blends: NDArray[np.uint8], entries: NDArray[np.uint8]) -> None:
    """Replace each ink of the blends by its entry, in place."""
    for side in range(2):
        blends[..., side] = take_rows(entries[:, None], blends[..., side])[..., 0]


def forgetting_changes(
    blends: NDArray[np.uint8], before: NDArray[np.uint8], after: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """Return blends that name no ink where labels have changed, so the labels place those edges."""
    scale, blends = len(before) // len(blends), blends.copy()
    rows, columns = np.nonzero(before != after)
    blends[rows // scale, columns // scale] = 255
    return blends
