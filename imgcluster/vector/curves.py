"""Borders as smooth curves, straight lines and sharp corners, placed within the pixel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
COARSE = Precision(0.2, 1.5, 3, 0.5, 1)  # anti-aliased with only four samples a pixel
NOISY = Precision(0.3, 2.0, 5, 0.6, 3)  # a JPEG or a scan
SHADED = Precision(0.28, 1.5, 4, 0.7, 1)  # anti-aliased, among the bands of gradients
STEPPED = Precision(0.6, 1.0, 6, 0.8, 4)  # without anti-aliasing
PAINTERLY = Precision(0.6, 1.0, 6, 1.3, 6)  # a photograph's contours


@frozen()
class Curves:
    """A course for each border. Points are complex numbers, x + iy."""

    # (n, 3): two handles, NaN for a line, and an end. A border's first row gives only its start.
    segments: NDArray[np.complex64]
    starts: NDArray[np.int32]  # (borders + 1,), into segments


def fine_labels(blends: NDArray[np.uint8], faintest: int, is_exact: bool) -> NDArray[np.uint8]:
    """Label each ninth of a pixel. Lines that cover ``faintest`` of 255 of one stay unbroken."""
    raised, labels = blends.copy(), np.empty((3 * blends.shape[0], 3 * blends.shape[1]), np.uint8)
    subpixels.raise_ridges(blends, faintest, is_exact, raised)
    subpixels.triple(raised, labels)
    return labels


def junction_numbers(places: NDArray[np.int64], is_moved: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Number the (borders, 2) ends by their places; -1 for those that stay where they are."""
    numbers = np.searchsorted(np.sort(places, axis=None), places).astype(np.int32)
    numbers[~is_moved] = -1
    return numbers


def border_ends(borders: Borders) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Return the places of each border's two ends, and whether it is a loop that meets no other."""
    starts, points = borders.border_starts, borders.points.view(np.int64)[:, 0]
    places = np.column_stack([points[starts[:-1]], points[starts[1:] - 1]])
    ordered = np.sort(places, axis=None)
    uses = ordered.searchsorted(places[:, 0], "right") - ordered.searchsorted(places[:, 0])
    return places, (places[:, 0] == places[:, 1]) & (uses == 2)


def sample_edges(
    borders: Borders,
    labels: NDArray[np.uint8],
    blends: NDArray[np.uint8],
    precision: Precision,
    top: int = 0,
    first_line: int = 0,
) -> tuple[NDArray[np.complex128], NDArray[np.int32]]:
    """Return points along the borders, and where each border's start; see the kernel."""
    scale, count = len(labels) // len(blends), len(borders.sides)
    total, longest = subpixels.measure(borders.points, borders.border_starts)
    # A turn may bring a second point in one pixel.
    points = np.empty(total // scale + len(borders.points) + 3 * count, complex)
    starts = np.empty(count + 1, np.int32)
    subpixels.sample_edges(
        labels,
        blends,
        precision.reach,
        top,
        first_line,
        borders.points,
        borders.border_starts,
        borders.sides,
        np.empty((longest + 1, 2), np.int32),
        points,
        starts,
    )
    return points[: starts[-1]], starts


def place_junctions(
    points: NDArray[np.complex128],
    starts: NDArray[np.int32],
    junctions: NDArray[np.int32],
    precision: Precision,
    size: tuple[int, ...],
) -> None:
    """Move the numbered ends, in place, to where their borders meet in a picture of this size."""
    sums = np.zeros((junctions.size, 5))
    corner = complex(size[1], size[0])
    corners.place_junctions(points, starts, junctions, precision.span, corner, sums)


def fit_points(
    points: NDArray[np.complex128],
    starts: NDArray[np.int32],
    is_loop: NDArray[np.bool_],
    precision: Precision,
) -> Curves:
    """Fit borders whose ends are placed. The points are spoilt."""
    longest, room = int((starts[1:] - starts[:-1]).max()) + 3, 2 * len(points)
    sharp, is_corner = np.empty(room, complex), np.zeros(room, np.uint8)
    sharp_starts, segment_starts = np.empty((2, len(starts)), np.int32)
    corners.sharpen(
        points,
        starts,
        is_loop.view(np.uint8),
        precision.span,
        precision.least_turn,
        np.empty(longest),
        np.empty(longest, np.int32),
        np.empty(longest, complex),
        sharp,
        is_corner,
        sharp_starts,
    )
    corners.smooth(sharp, sharp_starts, is_corner, precision.smoothing)
    room = int(sharp_starts[-1])
    segments = np.empty((2 * room, 3), complex)
    beziers.fit(
        sharp,
        sharp_starts,
        is_corner,
        is_loop.view(np.uint8),
        precision.tolerance,
        np.empty(room),
        np.empty(2 * longest, np.int32),
        segments,
        segment_starts,
    )
    return Curves(segments[: segment_starts[-1]].astype(np.complex64), segment_starts)


def fit_curves(
    borders: Borders, labels: NDArray[np.uint8], blends: NDArray[np.uint8], precision: Precision
) -> Curves:
    """Fit the borders of ``labels``, which has the size of ``blends`` or a multiple of it."""
    points, starts = sample_edges(borders, labels, blends, precision)
    places, is_loop = border_ends(borders)
    place_junctions(points, starts, junction_numbers(places, ~is_loop), precision, blends.shape)
    return fit_points(points, starts, is_loop, precision)


def relabel(labels: NDArray[np.uint8], entries: NDArray[np.uint8]) -> None:
    """Replace (h, w) labels, or the inks of (h, w, 3) blends, by their entries, in place."""
    if labels.ndim == 3:
        subpixels.relabel(labels.reshape(-1, 3), 2, entries)
    else:
        subpixels.relabel(labels, labels.shape[1], entries)


def forgetting_changes(
    blends: NDArray[np.uint8], before: NDArray[np.uint8], after: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """Return blends that name no ink where labels have changed, so the labels place those edges."""
    scale, blends = len(before) // len(blends), blends.copy()
    rows, columns = np.nonzero(before != after)
    blends[rows // scale, columns // scale] = 255
    return blends
