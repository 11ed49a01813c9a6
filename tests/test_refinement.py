"""Coarsening points into cells, and refining centres on them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import squared_distances

from imgcluster import kernels
from imgcluster.cluster.lloyd import Sweep, anneal, descend, snap
from imgcluster.cluster.methods import cluster
from imgcluster.cluster.summary import Curve
from imgcluster.types import Method, Summary


def cloud(n, width=3, seed=0):
    rng = np.random.default_rng(seed)
    return Summary(rng.normal(100, 20, (n, width)).astype(np.float32), rng.uniform(0.5, 2, n))


def test_a_border_is_rated_by_wards_cost_of_the_halves_that_it_parts():
    rng = np.random.default_rng(0)
    keys = np.unique(rng.integers(1 << 15, size=500))
    weights, count = rng.uniform(1, 9, len(keys)), len(keys)
    levels = np.uint8([0, *(int(bits).bit_length() for bits in keys[1:] ^ keys[:-1])])
    codes, counts = np.empty(count, np.uint16), np.zeros(kernels.curve.GAIN_CODES, np.int32)
    scratch = np.empty(count + 1), np.empty(count, np.int32)
    kernels.curve.gains(levels, weights, 3, *scratch, codes, counts)
    for i, level in enumerate(levels.tolist()[1:], 1):
        before, after = (
            weights[keys >> level - 1 == key >> level - 1].sum() for key in keys[i - 1 : i + 1]
        )
        gain = before * after / (before + after) * 4 ** (level / 3) / weights.sum()
        assert codes[i] == np.float32(gain).view(np.uint32) >> 20
    assert_array_equal(counts, np.bincount(codes, minlength=len(counts)))


@pytest.mark.parametrize("width", [1, 2, 3, 4, 5])
def test_cells_are_the_means_of_runs_along_the_curve(width):
    curve = Curve(cloud(20_000, width))
    cells, (points, weights) = curve.coarsened(500), vars(curve.summary).values()
    assert 300 < len(cells) <= 500
    ends = np.searchsorted(np.cumsum(weights), np.cumsum(cells.weights) - 0.1) + 1
    starts = np.r_[0, ends[:-1]]
    assert_allclose(cells.weights, np.add.reduceat(weights, starts))
    sums = np.add.reduceat(points * weights[:, None], starts)
    assert_allclose(cells.points, sums / cells.weights[:, None], rtol=1e-6)


def test_a_rare_distant_point_gets_a_cell_of_its_own():
    summary = cloud(20_000)
    summary.points[7] = 255, 0, 255
    assert (Curve(summary).coarsened(300).points == summary.points[7]).all(1).any()


def test_an_outlier_does_not_leave_the_other_points_one_cell():
    summary = cloud(20_000, 1)
    summary.points[7] = 1e12
    assert len(Curve(summary).coarsened(300)) > 100


def test_points_in_curve_order_keep_their_order():
    levels = np.random.default_rng(0).integers(256, size=(2000, 3))
    places = sum((levels >> bit & 1) @ [1, 2, 4] << 3 * bit for bit in range(8))
    summary = Summary(levels.astype(np.float32), np.ones(2000))
    assert_array_equal(Curve(summary, span=256).order, places.argsort(kind="stable"))
    assert not Curve(summary.take(places.argsort()), span=256).is_reordered


def test_a_drift_follows_its_velocity_and_shakes_by_its_heat():
    rng = np.random.default_rng(0)
    start, speed, means = rng.normal(size=(3, 2000, 3))
    loads = rng.uniform(1, 3, (2000, 1))
    loads[5] = 0
    sums = np.hstack([means * loads, loads])
    moved = []
    for heat in (0, 0.01):
        centers, velocity = start.copy(), speed.copy()
        assert kernels.lloyd.drift(centers, velocity, sums, 2, 2.5, 0.5, heat, 3) == 1
        moved.append(centers)
    expected = 0.5 * speed + 2.5 * (means - start)
    expected[[0, 1, 5]] = 0
    assert_allclose(moved[0], start + expected, atol=1e-12)
    assert_allclose(velocity[2:], expected[2:], atol=1e-12)
    assert_array_equal(moved[1][[0, 1, 5]], start[[0, 1, 5]])
    assert (loads * (moved[1] - moved[0]) ** 2).mean() == pytest.approx(0.01, rel=0.05)


def test_annealing_packs_centers_closer_than_descent_and_leaves_locked_ones():
    rng = np.random.default_rng(0)
    sweep = Sweep(Curve(Summary(rng.random((30_000, 2), np.float32), np.ones(30_000))).summary)
    settled, found, _ = descend(sweep, rng.random((100, 2)), 3, 100)
    shaken = anneal(sweep, settled, 3, np.linspace(0.3, 0, 100).tolist())
    assert sweep(shaken).sse < 0.999 * found.sse
    assert_array_equal(shaken[:3], settled[:3])


def test_snapping_costs_less_than_rounding():
    summary = cloud(40_000)
    sweep = Sweep(Curve(Summary(summary.points / 4, summary.weights)).summary)
    centers = descend(sweep, summary.points[:200] / np.float64(4), 0, 60)[0]
    assert sweep(np.rint(snap(sweep, centers, 0, 3))).sse < 0.998 * sweep(np.rint(centers)).sse


@pytest.mark.parametrize("is_fast", [False, True])
def test_many_separate_blobs_each_keep_a_center(is_fast):
    rng = np.random.default_rng(0)
    middles = 10.0 * rng.permutation(np.indices((5, 5, 5)).reshape(3, -1).T)[:60]
    points = middles[rng.integers(60, size=30_000)] + rng.normal(0, 0.5, (30_000, 3))
    curve = Curve(Summary(points.astype(np.float32), np.ones(30_000)))
    centers = cluster(curve, 60, Method(is_fast=is_fast)).centers
    assert squared_distances(middles, centers).min(1).max() < 0.1
