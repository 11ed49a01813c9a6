"""Removing the parts of a label image that are too small or too thin."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.runs import Runs, encode_runs, find_pieces, sums_by
from imgcluster.vector.borders import ranges

Labels = NDArray[np.uint8]

_NO_LABEL = 255
_NECK_ROUNDS = 4  # Closing one passage seldom makes another.


def _places(runs: Runs) -> NDArray[np.intp]:
    """Return where each run starts in the flattened image."""
    height, width = runs.size
    return np.asarray(runs.starts + np.repeat(np.arange(height) * width, np.diff(runs.rows)))


def _join(
    labels: Labels,
    runs: Runs,
    pieces: NDArray[np.int32],
    sizes: NDArray[Any],
    is_small: NDArray[np.bool_],
    colors: NDArray[np.uint8],
) -> bool:
    """Join small pieces to their closest-coloured larger neighbour; say if any had one."""
    width, flat, places = runs.size[1], labels.reshape(-1), _places(runs)
    small = np.flatnonzero(np.append(is_small, False)[pieces])
    lengths = runs.starts[small + 1] - runs.starts[small]
    beside = [small - 1, small + 1]
    for place in (places[small] + lengths // 2 - width, places[small] + lengths // 2 + width):
        # Past the top or the bottom, this finds the last end mark.
        beside.append(np.searchsorted(places, place, "right") - 1)
    neighbors, own = np.concatenate(beside), np.tile(small, 4)
    other, piece = pieces[neighbors], pieces[own]
    is_larger = (sizes[other] > sizes[piece]) | ((sizes[other] == sizes[piece]) & (other > piece))
    usable = np.flatnonzero((other >= 0) & is_larger)
    levels = colors.astype(np.int32)
    gaps = np.square(levels[runs.labels[own[usable]]] - levels[runs.labels[neighbors[usable]]]).sum(
        1
    )
    farthest_first = usable[np.argsort(-gaps, kind="stable")]
    targets = np.arange(len(sizes))
    targets[piece[farthest_first]] = other[farthest_first]
    while not np.array_equal(onward := targets[targets], targets):
        targets = onward
    piece_labels = np.empty(len(sizes) + 1, np.uint8)
    piece_labels[pieces] = runs.labels
    flat[ranges(places[small], lengths)] = np.repeat(piece_labels[targets[pieces[small]]], lengths)
    return bool(len(usable))


def without_specks(labels: Labels, least_area: float, colors: NDArray[np.uint8]) -> Runs:
    """Join pieces under ``least_area`` to their neighbours, in place; return the labels' runs."""
    runs = encode_runs(labels)
    pieces, last_runs = find_pieces(runs)
    areas = sums_by(pieces, runs.lengths, len(last_runs))
    is_small = areas < least_area
    if is_small.any() and _join(labels, runs, pieces, areas, is_small, colors):
        return encode_runs(labels)
    return runs


def _nearest(labels: Labels, is_source: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Give each pixel its nearest source's label, in place; return the squared distances."""
    from imgcluster.kernels import distances as kernel

    squares, width = np.empty(labels.shape, np.int32), labels.shape[1]
    scratch = np.empty((width, 3), np.int32), np.empty(width)
    kernel.nearest_sources(is_source.view(np.uint8), labels, squares, *scratch)
    return squares


def squared_depths(labels: Labels) -> NDArray[np.int32]:
    """Return each pixel's squared distance from the nearest that touches a border or the frame."""
    is_rim = np.ones(labels.shape, bool)
    inner = labels[1:-1, 1:-1]
    is_rim[1:-1, 1:-1] = (inner != labels[:-2, 1:-1]) | (inner != labels[2:, 1:-1])
    is_rim[1:-1, 1:-1] |= (inner != labels[1:-1, :-2]) | (inner != labels[1:-1, 2:])
    return _nearest(labels.copy(), is_rim)


def _is_center(depths: NDArray[np.int32], width: float) -> NDArray[np.bool_]:
    return depths >= max(width / 2 - 0.5, 0) ** 2


def remove_thin(labels: Labels, width: float) -> None:
    """Leave only what discs of this width cover; the rest goes to the nearest disc. In place."""
    is_center = _is_center(squared_depths(labels), width)
    if is_center.any():
        _nearest(labels, is_center)
    else:
        labels[:] = np.bincount(labels.reshape(-1)).argmax()


class _Rooms(NamedTuple):
    """The pieces of a label image, and the largest disc in each."""

    runs: Runs
    pieces: NDArray[np.int32]  # of each run
    labels: NDArray[np.int32]
    radii: NDArray[np.float64]
    centers: NDArray[np.intp]  # in the flattened image


def _rooms(labels: Labels, squares: NDArray[np.int32]) -> _Rooms:
    runs, depths = encode_runs(labels), squares.reshape(-1)
    pieces, last_runs = find_pieces(runs)
    real = np.flatnonzero(pieces >= 0)
    places = _places(runs)[real]
    run_depths = np.maximum.reduceat(depths, places)
    by_depth = np.argsort(run_depths, kind="stable")
    deepest = np.empty(len(last_runs), np.intp)
    deepest[pieces[real[by_depth]]] = by_depth
    # Of equally deep places along the run, the middle one.
    lengths = runs.lengths[real[deepest]]
    spots = ranges(places[deepest], lengths)
    is_top = depths[spots] == np.repeat(run_depths[deepest], lengths)
    tops = np.add.reduceat(is_top, np.cumsum(lengths) - lengths, dtype=np.intp)
    centers = spots[is_top][np.cumsum(tops) - (tops + 1) // 2]
    return _Rooms(runs, pieces, runs.labels[last_runs], np.sqrt(run_depths[deepest]) + 0.5, centers)


def _join_tight(labels: Labels, radii: NDArray[np.float64], colors: NDArray[np.uint8]) -> None:
    while True:
        rooms = _rooms(labels, squared_depths(labels))
        is_small = rooms.radii < radii[rooms.labels]
        # The tightest go first: what they join may then have room enough.
        is_tight = is_small & (rooms.radii < 1.5 * rooms.radii[is_small].min(initial=np.inf))
        ranks = np.where(is_tight, rooms.radii, rooms.radii + labels.size)
        if not (
            is_tight.any() and _join(labels, rooms.runs, rooms.pieces, ranks, is_tight, colors)
        ):
            return


def make_room(
    labels: Labels, radii: NDArray[np.float64], neck: float, colors: NDArray[np.uint8]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Join areas to their neighbours, in place, until each holds a disc of its label's radius.

    What lies beyond a passage narrower than ``neck`` looks like another area, and counts as one.
    Returns each area's deepest place in the flattened image, and the radius there.
    """
    for rounds_left in reversed(range(_NECK_ROUNDS)):
        _join_tight(labels, radii, colors)
        squares = squared_depths(labels)
        is_center = _is_center(squares, neck)
        rooms = _rooms(np.where(is_center, labels, np.uint8(_NO_LABEL)), squares)
        is_roomy = rooms.radii >= radii.take(rooms.labels, mode="clip")
        is_roomy &= rooms.labels != _NO_LABEL
        if not is_roomy.any():  # The whole picture is one narrow strip.
            rooms = _rooms(labels, squares)
            return rooms.centers, rooms.radii
        if not rounds_left or (is_roomy | (rooms.labels == _NO_LABEL)).all():
            break
        is_kept = np.repeat(is_roomy[rooms.pieces], rooms.runs.lengths)
        _nearest(labels, is_kept.reshape(labels.shape))
    return rooms.centers[is_roomy], rooms.radii[is_roomy]
