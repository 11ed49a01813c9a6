import multiprocessing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import colors_of, noise, small_photo, soft_disc
from PIL import Image
from sklearn import datasets
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import imgcluster
from imgcluster.estimators import ColorQuantizer, FuzzyCMeans, KMeans, KMedoids
from imgcluster.transforms import Quantize


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [KMeans(), KMedoids(), FuzzyCMeans()], ids=repr)
def test_scikit_learn_accepts_the_estimator(estimator):
    assert {check["status"] for check in check_estimator(estimator)} <= {"passed", "skipped"}


def test_partial_fit_matches_one_fit_even_on_sorted_batches():
    points, truth = datasets.make_blobs(20_000, 3, centers=5, random_state=0)
    streamed = KMeans(5)
    for batch in np.array_split(points[truth.argsort()], 12):
        streamed.partial_fit(batch)
    assert -streamed.score(points) < 1.01 * KMeans(5).fit(points).inertia_


def test_medoids_know_their_rows():
    points = datasets.load_iris().data
    fitted = KMedoids(3).fit(points)
    assert_array_equal(points[fitted.medoid_indices_], fitted.cluster_centers_)
    assert fitted.inertia_ == pytest.approx(fitted.transform(points).min(1).sum())


@pytest.mark.parametrize("shared", [True, False])
def test_color_quantizer_in_a_pipeline(shared):
    batch, classes = noise(10, 8, 8, 3) // 2, np.arange(10) % 2
    batch[classes == 1] += 120
    flatten = FunctionTransformer(lambda images: images.reshape(len(images), -1) / 255)
    pipeline = clone(make_pipeline(ColorQuantizer(4, shared=shared), flatten, LogisticRegression()))
    assert pipeline.fit(batch, classes).score(batch, classes) == 1
    assert (len(colors_of(pipeline[0].transform(batch))) == 4) == shared


@pytest.mark.parametrize(
    "image",
    [
        small_photo(),
        small_photo()[..., 0],
        small_photo()[..., :1],
        small_photo() * np.uint16(257),
        np.float32(small_photo() / 255),
        small_photo().astype(np.int64),
        soft_disc(),
        soft_disc() / 255,
        soft_disc() | np.uint8([0, 0, 0, 255]),
        np.dstack([small_photo()] * 2)[..., :5] * np.float32(9),
        small_photo()[..., 0] > 99,
    ],
    ids=lambda image: f"{image.dtype}{image.shape}",
)
def test_the_transform_keeps_shape_dtype_and_scale(image):
    result = Quantize(32)(image)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    assert len(colors_of(np.atleast_3d(result))) <= 32
    is_seen = image[..., 3] > 0 if image.shape[2:] == (4,) else ...
    assert np.abs(result.astype(float) - image)[is_seen].mean() < 0.08 * image.max()


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1", "CMYK", "I;16"])
def test_the_transform_keeps_a_pillow_mode(mode):
    image = Image.fromarray(small_photo()).convert("L" if mode == "I;16" else "RGB").convert(mode)
    result = Quantize(4)(image)
    assert (result.mode, result.size) == (mode, image.size)
    assert len(colors_of(np.atleast_3d(result))) <= 4


def test_the_transform_keeps_nan():
    image = np.array([[0.1, np.nan, 0.9]])
    assert_allclose(Quantize(4)(image), image, atol=0.002)


@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))
)
def test_the_transform_works_in_workers(method):
    transforms = [Quantize(4), Quantize(model=imgcluster.fit(small_photo(), 3))]
    with multiprocessing.get_context(method).Pool(1) as pool:
        for transform in transforms:
            assert_array_equal(
                pool.apply_async(transform, [small_photo()]).get(60), transform(small_photo())
            )


@pytest.mark.parametrize("mode", ["PA", "RGBa", "RGB"])
def test_the_transform_keeps_a_pillow_images_transparency(mode):
    image = Image.fromarray(soft_disc() * (soft_disc()[..., 3:] == 255)).convert(mode)
    if mode == "RGB":
        image.info["transparency"] = (0, 0, 0)
    alphas = [each.convert("RGBA").getchannel("A") for each in (image, Quantize(4)(image))]
    assert_array_equal(*alphas)
