"""The border tracer, against plain NumPy and Shapely."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import shapely
from numpy.testing import assert_array_equal
from skimage.measure import label as label_pieces

from imgcluster.errors import OutputError
from imgcluster.runs import encode_runs, find_pieces, stacked
from imgcluster.vector import borders as tracer
from imgcluster.vector.borders import OUTSIDE, trace_borders


def random_labels(seed):
    """Noise, or blocks of it, in which one label may prevail and so have holes."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(-1, rng.integers(1, 4), rng.integers(1, 16, 2), dtype=np.int32)
    labels[rng.random(labels.shape) < rng.choice([0, 0.4, 0.8])] = 0
    return labels.repeat(rng.integers(1, 3), 0).repeat(rng.integers(1, 3), 1)


def piece_image(labels):
    runs = encode_runs(labels)
    return np.repeat(find_pieces(runs)[0], runs.lengths).reshape(labels.shape)


@pytest.mark.parametrize("seed", range(20))
def test_pieces_are_those_of_scikit_image_in_the_order_in_which_they_end(seed):
    labels = random_labels(seed)
    backwards = label_pieces(labels[::-1, ::-1] + 2, connectivity=1)
    assert_array_equal(piece_image(labels), backwards.max() - backwards[::-1, ::-1])


@pytest.mark.parametrize("seed", range(40))
def test_every_edge_lies_on_one_border_between_the_pieces_that_it_names(seed):
    labels = random_labels(seed)
    borders, pieces = trace_borders("x", labels), np.pad(piece_image(labels), 1, constant_values=-1)
    edges, degrees, passed = Counter(), Counter(), set()
    for (start, stop), sides in zip(pairwise(borders.border_starts), borders.sides, strict=True):
        path = [borders.points[start]]
        for corner in borders.points[start + 1 : stop]:
            step = np.sign(corner - path[-1])
            while (path[-1] != corner).any():
                middle, right = path[-1] + step / 2, np.array([-step[1], step[0]]) / 2
                beside = [np.floor(middle + way * right).astype(int) + 1 for way in (1, -1)]
                assert [pieces[y, x] for x, y in beside] == sides.tolist()
                edges[tuple(middle)] += 1
                path.append(path[-1] + step)
                degrees.update([tuple(path[-2]), tuple(path[-1])])
        passed |= {tuple(point) for point in path[1:-1]}
    assert set(edges.values()) == {1}
    assert len(edges) == sum(np.count_nonzero(np.diff(pieces, axis=axis)) for axis in (0, 1))
    junctions = {point for point, degree in degrees.items() if degree > 2}
    junctions |= {(x, y) for x in (0, labels.shape[1]) for y in (0, labels.shape[0])}
    assert not passed & junctions
    for start, stop in pairwise(borders.border_starts):
        ends = {tuple(borders.points[start]), tuple(borders.points[stop - 1])}
        assert len(ends) == 1 or ends <= junctions


def ring_points(borders, ring):
    lines = np.split(borders.points, borders.border_starts[1:-1])
    uses = borders.ring_borders[slice(*borders.ring_starts[ring : ring + 2])]
    return np.vstack([lines[use][:-1] if use >= 0 else lines[~use][:0:-1] for use in uses])


@pytest.mark.parametrize("seed", range(40))
def test_rings_make_a_valid_polygon_of_each_piece(seed):
    labels = random_labels(seed)
    borders, pieces = trace_borders("x", labels), piece_image(labels)
    y, x = np.indices(labels.shape) + 0.5
    for piece, label in enumerate(borders.piece_labels):
        rings = range(*borders.piece_rings[piece : piece + 2])
        shell, *holes = (ring_points(borders, ring) for ring in rings)
        polygon = shapely.Polygon(shell, holes)
        assert polygon.is_valid
        assert polygon.exterior.is_ccw and not any(hole.is_ccw for hole in polygon.interiors)
        assert_array_equal(shapely.contains_xy(polygon, x, y), pieces == piece)
        assert set(labels[pieces == piece]) == {label}


def test_an_island_and_the_hole_round_it_share_one_loop():
    borders = trace_borders("x", np.pad(np.ones((2, 3), np.uint8), 1))
    assert borders.points[:5].tolist() == [[1, 1], [4, 1], [4, 3], [1, 3], [1, 1]]
    assert borders.sides.tolist() == [[0, 1]] + [[1, OUTSIDE]] * 4
    assert borders.ring_borders.tolist() == [0, 1, 2, 3, 4, ~0]


def test_strips_trace_as_the_whole_does():
    labels = np.random.default_rng(0).integers(3, size=(23, 17), dtype=np.uint16)
    strips = stacked([encode_runs(labels[top : top + 5]) for top in range(0, 23, 5)])
    assert_array_equal(trace_borders("x", strips).points, trace_borders("x", labels).points)


def test_a_picture_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(tracer, "MAX_RUNS", 50)
    with pytest.raises(OutputError, match=r"busy\.png: too detailed.*--min-region"):
        trace_borders("busy.png", np.indices((9, 9), np.uint8).sum(0, np.uint8) % 2)
