"""A model or a transform accepts every image that its fit accepted."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import colors_of, noise, small_photo, write
from PIL import Image

import imgcluster
from imgcluster.estimators import ColorQuantizer
from imgcluster.transforms import Quantize


@pytest.fixture
def folder():
    write("photos/a.png", small_photo())
    write("photos/b.jpg", small_photo()[..., 1])
    return "photos"


@pytest.mark.parametrize("as_given", [lambda image: image, np.asarray])
def test_a_grey_image_stays_grey_under_a_model_of_colors(folder, as_given):
    with Image.open("photos/b.jpg") as grey:
        result = np.asarray(Quantize(model=imgcluster.fit(folder, 16))(as_given(grey)))
        assert result.shape == np.shape(grey)
        assert len(np.unique(result)) <= 16
        assert np.abs(result.astype(int) - grey).mean() < 10


@pytest.mark.parametrize(("dtype", "white"), [(np.float32, 1), (np.float64, 1), (np.uint16, 65535)])
def test_a_palette_model_takes_a_copy_of_another_depth(folder, dtype, white):
    quantize = Quantize(model=imgcluster.fit(folder))
    result = quantize((small_photo() * (white / 255)).astype(dtype))
    assert result.dtype == dtype
    assert_allclose(result * (255 / white), quantize(small_photo()), atol=1e-3)


def test_a_class_model_takes_grey_beside_color(folder):
    grey = small_photo()[..., 1]
    result = Quantize(model=imgcluster.fit(folder, 16, standardize=True))(grey)
    assert np.abs(result.astype(int) - grey).mean() < 10


@pytest.mark.parametrize("shared", [True, False])
def test_fit_transform_takes_a_generator(shared):
    batch = noise(3, 8, 8, 3)
    result = ColorQuantizer(4, shared=shared).fit_transform(image for image in batch)
    assert_array_equal(result, ColorQuantizer(4, shared=shared).fit_transform(batch))


def test_the_quantizer_transforms_the_files_that_it_was_fitted_on(folder):
    for given in (folder, ["photos/a.png", "photos/b.jpg"]):
        assert len(colors_of(np.concatenate(ColorQuantizer(4).fit_transform(given)))) == 4


def test_the_quantizer_refuses_at_fit_what_it_could_not_dither():
    with pytest.raises(imgcluster.InputError, match="dither"):
        ColorQuantizer(4, dither="bayer").fit(noise(2, 8, 8, 6))


def test_a_model_takes_its_own_image_of_sparse_bright_objects():
    image = np.float32(noise(300, 300) / 255)
    image[7, 100:104] = 900
    model = imgcluster.fit(image, 3, mode="color")
    assert model.extent[1] == 900
    assert (imgcluster.segment(image, model=model).labels[7, 100:104] == 2).all()


def test_a_saved_model_takes_each_image_of_a_fading_series():
    images = [np.float32(noise(20, 20) / 255 * top) for top in (40, 1, 300)]
    imgcluster.save(imgcluster.fit(images, 3, mode="color"), "m.json")
    assert [imgcluster.segment(image, model="m.json").labels.max() for image in images][1:] == [
        0,
        2,
    ]
