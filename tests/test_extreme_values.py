"""Any finite input gives a right result, or an error with a remedy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noisy_stripes, squared_distances
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score

import imgcluster
from imgcluster import kernels
from imgcluster.estimators import FuzzyCMeans, KMeans, KMedoids

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def groups(places, rows=50, axes=1, spread=0.01):
    truth = np.arange(rows * len(places)) % len(places)
    noise = np.random.default_rng(0).normal(0, spread, (len(truth), axes))
    return np.array(places, float)[truth, None] + noise, truth


def stripes(scale=1.0, dtype=np.float64):
    values, truth = noisy_stripes([1, 2, 3], 0.05, dtype=np.float64, shape=(20, 30))
    return (values * scale).astype(dtype), truth


def test_precise_sums_match_numpy():
    rng = np.random.default_rng(0)
    points, weights, centers = rng.normal(size=(99, 3)), rng.random(99), rng.normal(size=(4, 3))
    labels, sums = rng.integers(-1, 4, 99, np.int32), np.zeros((4, 4))
    sse = kernels.precise.accumulate(points, weights, labels, centers, sums)
    members, gaps = (labels == np.arange(4)[:, None]) * weights, points - centers[labels]
    assert_allclose(sums, np.column_stack([members @ gaps, members.sum(1)]))
    assert sse == pytest.approx((members @ np.square(gaps)).sum())


@pytest.mark.parametrize("estimator", [KMeans, KMedoids, FuzzyCMeans])
@pytest.mark.parametrize(
    "places", [[0, 1, 1e8, 1e8 + 1], [0, 1, 1e6, 1e6 + 1, -1e13, 1 - 1e13], [0, 1, 2, 1e100]]
)
@pytest.mark.parametrize("axes", [1, 3])
def test_close_groups_far_from_others_are_told_apart(estimator, places, axes):
    points, truth = groups(places, axes=axes)
    fitted = estimator(len(places)).fit(points)
    assert adjusted_rand_score(truth, fitted.labels_) == 1
    assert_array_equal(fitted.predict(points), fitted.labels_)
    assert_allclose(np.sort(fitted.cluster_centers_[:, 0]), sorted(places), 1e-14, atol=0.02)


@pytest.mark.parametrize("rows", [50, 30_000])
@pytest.mark.parametrize("places", [[0, 1, 1e8, 1e8 + 1], [0, 1, 2, 3]])
@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"init": "k-means++"}])
def test_float64_points_get_float64_means_and_error(rows, places, options):
    points, truth = groups(places, rows, axes=2)
    found = imgcluster.cluster_points(points, 4, **options)
    exact = np.array([points[truth == g].astype(np.longdouble).mean(0) for g in range(4)], float)
    assert_allclose(found.centers[found.labels[:4]], exact, rtol=1e-14, atol=1e-13)
    scale = points.std(0) if options.get("standardize") else 1
    tolerance = 1e-3 if options.get("standardize") else 1e-9  # A summary gives the deviation.
    assert found.sse == pytest.approx(
        np.square((points - exact[truth]) / scale).sum(), tolerance, 0
    )


@pytest.mark.parametrize("max_iter", [1, 3])
def test_each_step_from_given_centers_is_scikit_learns(max_iter):
    points = np.random.default_rng(0).normal(size=(500, 3))
    settings = {"init": points[:5], "max_iter": max_iter, "tol": 0}
    ours, theirs = KMeans(5, **settings).fit(points), cluster.KMeans(5, **settings).fit(points)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    assert_array_equal(ours.labels_, squared_distances(points, ours.cluster_centers_).argmin(1))


@pytest.mark.parametrize("estimator", [KMeans, KMedoids, FuzzyCMeans])
@pytest.mark.parametrize("rows", [500, 200_000])
def test_max_iter_is_a_limit(estimator, rows):
    points = np.random.default_rng(0).random((rows, 2))
    assert estimator(5, max_iter=1, init="random").fit(points).n_iter_ == 1
    assert estimator(5, max_iter=2, tol=0).fit(points).n_iter_ <= 2


@pytest.mark.parametrize("weight", [1e-300, 1e300])
@pytest.mark.parametrize("method", ["kmeans", "fuzzy", "medoids"])
def test_only_the_ratios_of_weights_matter(weight, method):
    points, truth = groups([0, 1, 2])
    found = imgcluster.cluster_points(points, 3, np.full(len(points), weight), method=method)
    assert adjusted_rand_score(truth, found.labels) == 1
    assert found.sse / weight == pytest.approx(0.015, 0.3)


def test_points_too_large_to_square_are_refused():
    with pytest.raises(imgcluster.InputError, match="rescale"):
        imgcluster.cluster_points([[-1.7e308], [0], [1.7e308]], 2)


@pytest.mark.parametrize("mode", ["color", "spatial", "regions", "classes"])
@pytest.mark.parametrize(
    "fill", [np.float64(-1.797e308), np.finfo(np.float32).min, np.float32(1e20)], ids=str
)
def test_an_undeclared_fill_is_refused_with_a_remedy_that_works(cli, mode, fill):
    image, _ = stripes(100, fill.dtype)
    image[:3] = fill
    np.save("a.npy", image)
    command = ["segment", "a.npy", "--mode", mode, "-k", 3, "-o", "out/", "--json"]
    refusal = cli(*command)
    assert refusal.status == 1
    assert f"--nodata={fill!s};" in refusal.err + refusal.out
    outcome = cli(*command, f"--nodata={fill!s}")
    assert outcome.status == 0
    assert "NaN" not in outcome.out


@pytest.mark.parametrize(
    ("scale", "dtype"),
    [(1e-42, np.float32), (1e-42, np.float64), (1e38, np.float32), (1e-200, float), (1e140, float)],
)
@pytest.mark.parametrize("standardize", [False, True])
def test_classes_are_found_at_any_scale(scale, dtype, standardize):
    image, truth = stripes(scale, dtype)
    imgcluster.save(imgcluster.fit(image, 3, mode="color", standardize=standardize), "m.json")
    assert_array_equal(imgcluster.segment(image, model="m.json").labels, truth)
    spatial = imgcluster.segment(image, 3, mode="spatial", init="random", standardize=standardize)
    assert np.isfinite([*spatial.centers.flat, spatial.mse]).all()
    assert len(np.unique(spatial.labels)) == 3


@pytest.mark.parametrize("value", [1e16, -1e16, 1e-42, 3e38])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_constant_is_one_class(value, dtype):
    result = imgcluster.segment(np.full((9, 9), value, dtype), mode="color")
    assert (result.centers.tolist(), result.mse) == ([[float(dtype(value))]], 0)


def test_levels_that_float32_cannot_tell_apart_are_refused():
    image = np.tile([0, 1, 1e9, 1e9 + 1], (4, 1))
    with pytest.raises(imgcluster.InputError, match="too many magnitudes"):
        imgcluster.segment(image, 4, mode="color")


@pytest.mark.parametrize("mode", ["color", "regions", "classes"])
@pytest.mark.parametrize("fill", [np.finfo(np.float64).min, np.finfo(np.float32).max], ids=str)
def test_a_stray_fill_that_the_sample_misses_is_refused_too(mode, fill):
    image = np.tile(stripes(100, fill.dtype)[0], (30, 20))
    image[301, 201] = fill
    with pytest.raises(imgcluster.InputError, match="--nodata"):
        imgcluster.segment(image, 3, mode=mode)


@pytest.mark.parametrize("mode", ["color", "regions"])
def test_a_far_class_does_not_round_the_means_of_the_others(mode):
    image, _ = stripes()
    image[:4] = -1e15
    result = imgcluster.segment(image, 4, mode=mode)
    classes = [image[result.labels == label] for label in range(4)]
    assert_allclose([row.mean[0] for row in result.table], [each.mean() for each in classes])
    errors = sum((each - each[0]).var() * each.size for each in classes)
    assert result.mse == pytest.approx(errors / image.size)


@pytest.mark.parametrize("fill", [np.finfo(np.float64).min, 1e20])
def test_textures_refuse_a_fill_until_it_is_declared(fill):
    image, _ = stripes(100)
    image[:3] = fill
    with pytest.raises(imgcluster.InputError, match="--nodata"):
        imgcluster.segment(image, 2, features="texture")
    assert np.isfinite(imgcluster.segment(image, 2, features="texture", nodata=fill).centers).all()
