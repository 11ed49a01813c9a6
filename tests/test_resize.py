"""--resize and --crop."""

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from pictures import frames_of, photo_pixels, shown, small_photo, tree, write
from PIL import Image, ImageOps

import imgcluster
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.load import read


def resized(image, **options):
    return read(image, resolve("quantize", None, options)).pixels


@pytest.mark.parametrize(
    ("size", "crop", "shape"),
    [
        ("300x300", False, (200, 300)),
        ("800x480", False, (480, 720)),
        ((800, 480), True, (480, 800)),
        ("32X32", True, (32, 32)),
        ("1x500", False, (1, 1)),
    ],
)
def test_a_photo_fits_or_fills_the_size_as_pillow_makes_it(size, crop, shape):
    fit = ImageOps.fit if crop else Image.Image.resize
    expected = fit(Image.fromarray(photo_pixels()), shape[::-1], Image.Resampling.LANCZOS)
    found = resized(photo_pixels(), resize=size, crop=crop)
    assert_allclose(found, np.asarray(expected), atol=1)
    assert imgcluster.quantize(photo_pixels(), resize=size, crop=crop).indices.shape == shape


def test_a_crop_at_the_same_scale_moves_no_pixel():
    assert_array_equal(
        resized(photo_pixels(), resize="401x400", crop=True), photo_pixels()[:, 99:500]
    )


@pytest.mark.parametrize("size", ["37x37", "250x250"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_transparency_gets_no_fringe(size, dtype):
    top = np.iinfo(dtype).max
    is_inside = np.hypot(*np.mgrid[-50:50, -50:50])[..., None] < 30
    sprite = np.where(is_inside, [top, top // 2, 0, top], [0, top, top, 0]).astype(dtype)
    found = resized(sprite, resize=size).astype(int)
    alpha, middle = found[..., 3], len(found) // 2
    assert (found[alpha > 0, :3] == [top, top // 2, 0]).all()
    radii = np.hypot(*(np.indices(alpha.shape) - (len(found) - 1) / 2)) * 100 / len(found)
    assert (alpha[radii < 25] == top).all()
    assert not alpha[radii > 35].any()
    assert ((alpha[middle] > 0) & (alpha[middle] < top)).any()


def test_flat_colors_get_no_halo():
    graphic = np.kron(np.uint8([[60, 200], [200, 60]]), np.ones((50, 50), np.uint8))
    for size in ("33x33", "333x333"):
        found = resized(graphic, resize=size)
        assert (found.min(), found.max()) == (60, 200)


def test_each_frame_is_resized_alone(cli):
    first, second = (Image.new("RGB", (40, 20), color) for color in ("red", "blue"))
    write("a.gif", first, save_all=True, append_images=[second], duration=[30, 60])
    assert cli("quantize", "a.gif", "--resize", "10x10").status == 0
    frames, durations, _ = frames_of("outputs/a-k8-10x10.gif")
    assert (frames.shape, durations) == ((2, 5, 10, 4), [30, 60])
    assert (frames[..., :3] == np.array([[255, 0, 0], [0, 0, 255]])[:, None, None]).all()


@pytest.mark.parametrize("flags", [[], ["--max-pixels", 5000]], ids=["held", "streamed"])
def test_a_map_stays_in_place_and_its_gaps_stay_gaps(cli, flags):
    values = np.tile(np.float32([100, 300]).repeat(100), (100, 1))
    values[:40] = -9999
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500000, 0, -10, 4000000)}
    layout = {"width": 200, "height": 100, "count": 1, "dtype": "float32", "blockysize": 16}
    with rasterio.open("a.tif", "w", nodata=-9999, **layout, **place) as file:
        file.write(values, 1)
    line = ["quantize", "a.tif", "-k", 2, "--resize", "20x20", "--crop", "-o", "b.tif", *flags]
    assert cli(*line).status == 0
    with rasterio.open("b.tif") as file:
        assert (file.crs, tuple(file.bounds)) == (place["crs"], (500500, 3999000, 501500, 4000000))
        assert_array_equal(file.dataset_mask().any(1), np.arange(20) >= 8)


def test_resizing_in_place_is_safe_to_repeat(cli):
    write("a.png", small_photo())
    line = ["quantize", "a.png", "-k", 8, "--resize", "60x60", "--in-place"]
    assert cli(*line).status == 0
    once = tree(".")
    assert (cli(*line).status, tree("."), shown("a.png").shape) == (0, once, (40, 60, 3))


def test_an_original_of_the_wrong_size_is_never_passed_on(cli):
    write("a.png", small_photo())
    line = ["quantize", "a.png", "--resize", "60x60"]
    assert cli(*line, "-k", 2, "--quality", 95).is_refusal(1, "--quality")
    assert cli(*line, "--skip-if-larger").is_refusal(2, "--resize")
    assert list(tree(".")) == ["a.png"]


@pytest.mark.parametrize("flags", ["--resize 800", "--resize 0x5", "--resize 50%", "--crop"])
def test_what_is_no_size_is_refused(cli, flags):
    assert cli("quantize", write("a.png", small_photo()), *flags.split()).is_refusal(2, "--resize")


def test_a_size_past_the_limit_is_refused_at_once():
    with pytest.raises(imgcluster.InputError, match="lower --resize"):
        imgcluster.quantize(small_photo(), resize="99999x99999")


def test_a_transform_gives_the_new_size():
    transform = imgcluster.transforms.Quantize(4, resize=(30, 20))
    assert transform(small_photo()[..., 0]).shape == (20, 30)
    assert transform(Image.fromarray(small_photo())).size == (30, 20)
