import numpy as np
import pytest
from pictures import noisy_stripes
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

import imgcluster


def optics(points, **options):
    return imgcluster.cluster_points(points, method="optics", **options).labels


@pytest.mark.parametrize("axes", [1, 2, 8])
def test_two_dense_groups_beside_a_sparse_one_are_three_clusters(axes):
    centers = np.outer([0, 1, 16], np.ones(axes))
    points, truth = datasets.make_blobs(
        [120] * 3, centers=centers, cluster_std=[0.08, 0.08, 2], random_state=axes
    )
    assert adjusted_rand_score(truth, optics(points)) > 0.97


def test_one_group_is_not_split():
    assert not optics(np.random.default_rng(0).normal(size=(400, 2))).any()


def test_whole_levels_are_not_clusters_of_their_own():
    image, truth = noisy_stripes([40, 120, 200], 6, shape=(10, 60))
    assert adjusted_rand_score(truth.ravel(), optics(image.reshape(-1, 1))) > 0.99


def test_a_given_radius_cuts_at_one_density():
    points = np.r_[np.arange(50) / 100, 5 + np.arange(50) / 100, 10 + np.arange(50)][:, None]
    labels = optics(points, eps=0.1)
    assert sorted(np.bincount(labels[:100])) == [50, 50]
    assert (labels[100:] == -1).all()
