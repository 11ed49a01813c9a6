"""`quantize` and `segment` go along one path, in memory and streamed."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from pictures import FIVE_COLORS, frames_of, photo_pixels, small_photo, soft_disc, write
from PIL import Image

import imgcluster
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.load import read
from imgcluster.types import LazyRows

STRIP_ROWS = 64


@pytest.fixture
def animation():
    first, *others = (Image.fromarray(photo_pixels()[top : top + 40, :60]) for top in (0, 99, 250))
    return write("a.gif", first, save_all=True, append_images=others, duration=[30, 60, 90])


@pytest.mark.parametrize("flags", ["--standardize", "--model spatial.json --min-region 5"])
def test_classes_keep_an_animations_frames(cli, animation, flags):
    imgcluster.save(imgcluster.fit(small_photo(), 4, mode="spatial"), "spatial.json")
    assert cli("quantize", animation, "-o", "b.gif", *flags.split()).status == 0
    frames, durations, _ = frames_of("b.gif")
    assert (frames.shape, durations) == ((3, 40, 60, 4), [30, 60, 90])


def test_a_spatial_model_labels_each_frame_as_it_would_a_still(animation):
    model = imgcluster.fit(small_photo(), 6, mode="spatial")
    result = imgcluster.quantize(animation, model=model, min_region=5)
    for indices, frame in zip(result.indices, frames_of(animation)[0], strict=True):
        assert_array_equal(indices, imgcluster.segment(frame, model=model, min_region=5).labels)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("options", [{"method": "medians"}, {"method": "fuzzy", "fuzziness": 3}])
def test_quantize_gives_a_class_models_own_labels_and_memberships(options, dtype):
    image = small_photo().astype(dtype) * dtype(np.iinfo(dtype).max // 255)
    model = imgcluster.fit(image, 5, mode="color", **options)
    asked = {"model": model, "memberships": "fuzziness" in options}
    quantized, segmented = imgcluster.quantize(image, **asked), imgcluster.segment(image, **asked)
    assert_array_equal(quantized.indices, segmented.labels)
    assert_array_equal(quantized.memberships, segmented.memberships)
    assert 20 < quantized.psnr < 30


@pytest.mark.parametrize("image", [small_photo(), soft_disc()], ids=["opaque", "soft"])
def test_transparent_padding_changes_no_error(image):
    palette = imgcluster.quantize(image, 8).palette
    rgba = np.asarray(Image.fromarray(image).convert("RGBA"))
    plain, padded = (
        imgcluster.quantize(pixels, palette=palette)
        for pixels in (image, np.pad(rgba, [(90, 90), (90, 90), (0, 0)]))
    )
    assert (padded.mse, padded.psnr) == (plain.mse, plain.psnr)
    is_visible = rgba[..., 3] > 0
    errors = np.square(plain.to_array().astype(float) - image).sum(2)
    assert_allclose(plain.mse, errors[is_visible].mean())


@pytest.mark.parametrize("label", [4, 300, -2])
def test_a_label_past_the_palette_is_an_error(label):
    result = imgcluster.segment(small_photo(), 4, mode="color")
    result.labels[3, 3] = label
    for use in (
        result.to_array,
        result.to_image,
        lambda: imgcluster.save(result, "a.png"),
        lambda: imgcluster.save(result, "a.png", part="labels"),
    ):
        with pytest.raises(imgcluster.InputError, match=r"-1\.\.3"):
            use()


def test_edited_labels_show_and_an_index_past_the_palette_does_not():
    segmented = imgcluster.segment(small_photo(), 4, mode="color")
    segmented.labels[0, 0] = -1
    assert segmented.to_array()[0, :2, 3].tolist() == [0, 255]
    quantized = imgcluster.quantize(small_photo(), 4)
    quantized.indices[0, 0] = 4
    with pytest.raises(imgcluster.InputError, match=r"0\.\.3"):
        quantized.to_array()


def with_hole(pixels):
    pixels = pixels.copy()
    pixels[-30:, :50] = np.nan
    return pixels


def graphic():
    pixels = FIVE_COLORS[np.indices((400, 600)).sum(0) // 250].astype(np.uint8)
    pixels[5, 5], pixels[395, 5] = 1, 254  # A sample misses these.
    return pixels


SCANS = {
    "photo": photo_pixels,
    "graphic": graphic,
    "alpha": lambda: np.dstack([photo_pixels(), photo_pixels()[..., 0]]),
    "floats": lambda: photo_pixels() / np.float32(255),
    "floats with a hole": lambda: with_hole(photo_pixels() / np.float32(255)),
    "measurements": lambda: photo_pixels()[..., :2] * np.float32(7),
}


@pytest.mark.parametrize("scan", SCANS)
@pytest.mark.parametrize(
    ("command", "options"),
    [("quantize", {}), ("segment", {"mode": "color"}), ("segment", {"mode": "classes"})],
    ids=["palette", "color", "classes"],
)
def test_a_streamed_picture_is_read_once_to_fit_and_once_to_assign(scan, command, options):
    pixels = SCANS[scan]()
    picture, reads = read(pixels, resolve("quantize", None, {})), np.zeros(len(pixels), int)

    def counting(rows):
        reads[rows] += 1
        return picture.pixels[rows]

    lazy = LazyRows(picture.pixels.shape, picture.pixels.dtype, counting)
    on_disk = replace(picture, pixels=lazy, strip_rows=STRIP_ROWS)
    streamed = getattr(imgcluster, f"{command}_to_tiff")(on_disk, "a.tif", 7, **options)

    counts_rare_values = (scan, options.get("mode")) == ("graphic", "classes")
    assert set(reads) == {3 if counts_rare_values else 2}
    held = getattr(imgcluster, command)(pixels, 7, **options)
    assert streamed.palette.hex == held.palette.hex[: len(streamed.palette)]
    assert_allclose(streamed.mse, held.mse)
    with Image.open("a.tif") as image:
        assert_array_equal(image.convert("RGBA"), held.to_image().convert("RGBA"))
    if command == "segment":
        assert_array_equal(tifffile.imread("a-labels.tif"), held.labels.astype(np.uint8))
