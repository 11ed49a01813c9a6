import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from pictures import (
    FIVE_COLORS,
    colors_of,
    noisy_stripes,
    shown,
    small_photo,
    squared_distances,
    write,
)
from sklearn import cluster, datasets, metrics

import imgcluster
from imgcluster.methods import METHODS, STARTS


def blobs(n, features=3, seed=0):
    return datasets.make_blobs(n, features, centers=6, cluster_std=2.5, random_state=seed)[0]


@pytest.mark.parametrize("n", [500, 150_000])
def test_plain_lloyd_matches_scikit_learn(n):
    points, weights = blobs(n), np.random.default_rng(0).uniform(0, 2, n)
    theirs = cluster.KMeans(6, init=points[:6], n_init=1, tol=0).fit(points, sample_weight=weights)
    ours = imgcluster.cluster_points(points, 6, weights, init=points[:6], tol=0)
    assert_allclose(ours.centers, theirs.cluster_centers_, atol=2e-3)
    assert ours.sse == pytest.approx(theirs.inertia_, 1e-6)
    assert (np.diff(ours.history) <= 1e-6 * ours.sse).all()


@pytest.mark.parametrize("init", STARTS)
def test_iris_reaches_the_known_optimum(init):
    options = {"restarts": 20} if init != "split" else {}
    found = imgcluster.cluster_points(datasets.load_iris().data, 3, init=init, **options)
    assert round(found.sse, 2) == 78.85


def test_weights_count_as_copies():
    points, counts = blobs(200), np.random.default_rng(0).integers(4, size=200)
    weighted = imgcluster.cluster_points(points, 5, counts)
    assert_allclose(
        weighted.centers, imgcluster.cluster_points(points.repeat(counts, 0), 5).centers
    )


def test_a_memory_map_with_a_few_far_points():
    points = blobs(300_000, 8)
    points[[5, 200_000]] += 5000
    np.save("points.npy", points)
    found = imgcluster.cluster_points(np.load("points.npy", mmap_mode="r"), 7)
    table = squared_distances(points, found.centers)
    assert np.bincount(found.labels).min() == 2
    assert found.sse == pytest.approx(table.min(1).sum(), 1e-4)


def test_limits_and_seeds_have_their_effect():
    def fit(**options):
        return imgcluster.cluster_points(blobs(2000), 12, init="random", **options)

    assert len(fit(max_iter=2).history) == 2
    assert len(fit(tol=0.1).history) < len(fit(tol=0).history)
    assert fit(seed=1).sse == fit(seed=1).sse != fit(seed=2).sse
    assert fit(restarts=8, seed=2).sse < fit(seed=2).sse


@pytest.mark.parametrize(
    "points", [[1, 2, 3], [[1, np.nan]], [["a"]], [[1], [2, 3]], np.zeros((0, 2))]
)
def test_bad_points_are_refused(points):
    with pytest.raises(imgcluster.InputError):
        imgcluster.cluster_points(points, 1)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_recovers_five_noisy_colors(method):
    image, truth = noisy_stripes(FIVE_COLORS, 6)
    k = None if METHODS[method].finds_k else 5
    for labels in (
        imgcluster.segment(image, k, method=method).labels,
        imgcluster.quantize(image, k, method=method).indices,
    ):
        assert metrics.adjusted_rand_score(truth.ravel(), labels.ravel()) >= 0.95


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("colors", [1, 3])
def test_every_method_copes_with_fewer_colors_than_k(method, colors):
    image = noisy_stripes(FIVE_COLORS[:colors], 0, shape=(6, 9))[0]
    assert_array_equal(imgcluster.quantize(image, method=method).to_array(), image)
    assert len(imgcluster.segment(image, method=method).table) == colors
    assert imgcluster.cluster_points(image.reshape(-1, 3), method=method).sse == pytest.approx(
        0, abs=1e-6
    )


@pytest.mark.parametrize("method", ["dbscan", "optics"])
def test_density_methods_separate_two_moons_and_leave_noise(method):
    points, truth = datasets.make_moons(600, noise=0.05, random_state=0)
    found = imgcluster.cluster_points(np.vstack([points, [[5, 5]]]), method=method)
    assert metrics.adjusted_rand_score(truth, found.labels[:-1]) > 0.95
    assert found.labels[-1] == -1


@pytest.mark.parametrize("k", [1, 2])
def test_medians_and_medoids_ignore_outliers_that_pull_the_means(k):
    rng = np.random.default_rng(0)
    truth = np.array([[0, 0], [20, 0]])[:k]
    points = np.vstack(
        [truth.repeat(300, 0) + rng.normal(size=(300 * k, 2)), rng.normal(150, 9, (10, 2))]
    )

    def miss(method):
        return (
            squared_distances(truth, imgcluster.cluster_points(points, k, method=method).centers)
            .min(1)
            .max()
        )

    assert max(miss("medians"), miss("medoids")) < 0.2 < 9 < miss("kmeans")


def test_medians_are_the_medians_of_their_manhattan_cells():
    points = blobs(700)
    found = imgcluster.cluster_points(points, 4, method="medians", tol=0)
    assert_array_equal(found.labels, np.abs(points[:, None] - found.centers).sum(2).argmin(1))
    assert_allclose(
        found.centers, [np.median(points[found.labels == j], 0) for j in range(4)], atol=1e-5
    )


def test_no_swap_improves_the_medoids_and_they_are_real_pixels():
    points = blobs(150)
    table = np.sqrt(squared_distances(points, points))
    rows = [
        (points == center).all(1).argmax()
        for center in imgcluster.cluster_points(points, 4, method="medoids").centers
    ]
    swapped = [np.minimum(table[np.delete(rows, j)].min(0), table).sum(1).min() for j in range(4)]
    assert table[rows].min(0).sum() == pytest.approx(min(swapped))
    for space in ("rgb", "lab"):
        colors = imgcluster.quantize(small_photo(), method="medoids", space=space).palette.colors
        assert not squared_distances(colors, colors_of(small_photo())).min(1).any()


@pytest.mark.parametrize("m", [1.5, 2.0, 3.0])
def test_fuzzy_matches_the_textbook(m):
    points = blobs(400)
    found = imgcluster.cluster_points(points, 3, method="fuzzy", fuzziness=m, memberships=True)
    centers = found.centers
    for _ in range(300):
        degrees = squared_distances(points, centers) ** (-1 / (m - 1))
        degrees /= degrees.sum(1, keepdims=True)
        centers = (degrees**m).T @ points / (degrees**m).sum(0)[:, None]
    assert_allclose(found.centers, centers, atol=0.02)
    assert_allclose(found.memberships, degrees, atol=0.005)


@pytest.mark.parametrize("levels", [FIVE_COLORS, [20, 70, 120, 170, 220]])
def test_choose_k_says_five(cli, levels):
    source = write("in.png", noisy_stripes(levels, 5)[0])
    assert imgcluster.choose_k(source).k == len(imgcluster.quantize(source, "auto").palette) == 5
    assert len(imgcluster.segment(source, "auto", mode="color").table) == 5
    assert "Recommended: -k 5" in cli("choose-k", source, "--plot", "curve.png").out
    assert shown("curve.png").std() > 0


def test_the_curves_match_scikit_learn():
    image = noisy_stripes(FIVE_COLORS[:3], 2, shape=(30, 30))[0]
    choice, points = imgcluster.choose_k(image, max_k=4), image.reshape(-1, 3).astype(float)
    for k in (2, 3):
        theirs = cluster.KMeans(k, n_init=5, random_state=0).fit(points)
        assert choice.sse[k - 1] == pytest.approx(theirs.inertia_, 1e-4)
        assert choice.silhouette[k - 1] == pytest.approx(
            metrics.silhouette_score(points, theirs.labels_), 1e-4
        )


@pytest.mark.parametrize("command", ["quantize", "segment"])
def test_distances_outliers_and_memberships(cli, command):
    image = noisy_stripes(FIVE_COLORS[:2], 2)[0]
    image[3, 4] = 255, 0, 140
    flags = ["--method", "fuzzy", "--distance-map", "--outliers", 50, "--memberships"]
    assert cli(command, write("in.png", image), "-k", 2, "-o", "x.png", *flags).status == 0
    assert np.argwhere(shown("x-outliers.png", "1")).tolist() == [[3, 4]]
    assert_allclose(
        tifffile.imread("x-distances.tif"),
        np.linalg.norm(image - shown("x.png").astype(float), axis=2),
        atol=1,
    )
    assert_allclose(tifffile.imread("x-memberships.tif").sum(0), np.ones((60, 100)), atol=1e-5)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e150])
def test_any_scale_and_a_vast_outlier(scale):
    points = np.vstack([[[0.0], [10.0]] * 50, [[-3.4e38 if scale == 1 else -1e4]]]) * scale
    assert sorted(np.bincount(imgcluster.cluster_points(points, 3).labels)) == [1, 50, 50]
