"""Strokes are read as people make them."""

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import ROOT
from PIL import Image, ImageDraw, ImageFilter

from imgcluster.errors import InputError
from imgcluster.load.strokes import numbered
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.load import read
from imgcluster.pipeline.strokes import brush_colors, strokes_on
from imgcluster.write.labels import label_colors

OPTIONS = resolve("segment", None, {})
PHOTO = Image.open(ROOT / "images" / "photo.jpg").convert("RGB").resize((240, 180))
LINES = [(20, 20, 200, 50), (30, 150, 210, 120), (120, 30, 100, 170)]  # The last crosses both.
BRUSHES = [(0, 0, 255), (255, 0, 0), (0, 255, 0)]  # dark to bright


def coverage(line, width=7, blur=0.0):
    large = Image.new("L", (960, 720))
    ImageDraw.Draw(large).line([4 * at for at in line], 255, 4 * width)
    if not blur:
        return large.resize(PHOTO.size, Image.Resampling.NEAREST)
    return large.resize(PHOTO.size, Image.Resampling.BOX).filter(ImageFilter.GaussianBlur(blur))


def numbers(width=7):
    marks = np.zeros((180, 240), np.uint8)
    for value, line in enumerate(LINES, 1):
        marks[np.asarray(coverage(line, width)) > 0] = value
    return marks


def drawn(ground, brushes=BRUSHES, opacity=1.0, **brush):
    image = {
        "layer": Image.new("RGBA", PHOTO.size),
        "black": Image.new("RGBA", PHOTO.size, "black"),
        "copy": PHOTO.convert("RGBA"),
    }[ground]
    for line, color in zip(LINES, brushes, strict=False):
        stroke = Image.new("RGBA", PHOTO.size, color)
        stroke.putalpha(coverage(line, **brush).point(lambda level: level * opacity))
        image.alpha_composite(stroke)
    return image if ground == "layer" else image.convert("RGB")


def marks_of(*sources, photo=PHOTO):
    picture = read(photo, OPTIONS)
    found = [strokes_on(picture, source, OPTIONS) for source in sources]
    colors = brush_colors(found)
    return [numbered(strokes, colors) for strokes in found], colors


def saved(image, path, **settings):
    image.save(path, **settings)
    return str(path)


def assert_follows_the_lines(marks):
    assert marks.max() == len(LINES)
    for value, line in enumerate(LINES, 1):
        assert (marks == value).sum() > 60
        assert np.asarray(coverage(line, 19))[marks == value].mean() > 250


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "I;16"])
def test_small_values_are_label_numbers(tmp_path, mode):
    image = Image.fromarray(numbers())
    if mode == "P":
        image.putpalette([255, 255, 255, 0, 255, 0, 255, 0, 0, 0, 0, 255])
    (marks,), colors = marks_of(saved(image.convert(mode), tmp_path / "a.png"))
    assert_array_equal(marks, numbers())
    assert not len(colors)


def test_a_grey_profile_does_not_change_numbers(tmp_path):
    profile = imagecodecs.cms_profile("gray", gamma=2.2)
    (marks,), _ = marks_of(
        saved(Image.fromarray(numbers()), tmp_path / "a.png", icc_profile=profile)
    )
    assert_array_equal(marks, numbers())


@pytest.mark.parametrize("ground", ["layer", "black", "copy"])
@pytest.mark.parametrize(("width", "blur"), [(1, 0), (7, 0), (3, 0.01), (7, 0.01), (9, 2)])
def test_each_brush_is_a_class_and_soft_edges_make_none(ground, width, blur):
    (marks,), colors = marks_of(drawn(ground, width=width, blur=blur))
    assert_follows_the_lines(marks)
    assert np.abs(colors - np.array(BRUSHES)).max() < 16


@pytest.mark.parametrize("ground", ["black", "copy"])
@pytest.mark.parametrize("quality", [75, 92])
def test_jpeg_noise_makes_no_class(tmp_path, ground, quality):
    (marks,), _ = marks_of(saved(drawn(ground, blur=0.01), tmp_path / "a.jpg", quality=quality))
    assert_follows_the_lines(marks)


@pytest.mark.parametrize("blur", [0, 1])
def test_shades_of_grey_stay_apart_from_each_others_edges(blur):
    greys = [(85,) * 3, (170,) * 3, (255,) * 3]
    (marks,), _ = marks_of(drawn("black", greys, blur=blur).convert("L"))
    assert_follows_the_lines(marks)


@pytest.mark.parametrize("opacity", [1, 0.4])
def test_a_layer_may_be_translucent_and_drawn_in_black(opacity):
    (marks,), _ = marks_of(drawn("layer", ["black", "red", "white"], opacity))
    assert_follows_the_lines(marks)


def test_a_copy_of_a_picture_with_transparency_is_no_layer():
    photo, copy = PHOTO.convert("RGBA"), drawn("copy").convert("RGBA")
    for image in (photo, copy):
        image.paste((0, 0, 0, 0), (0, 60, 60, 120))
    assert_follows_the_lines(marks_of(copy, photo=photo)[0][0])


def test_a_colour_is_one_label_across_files():
    (first, second), colors = marks_of(drawn("layer", BRUSHES[1:]), drawn("black", BRUSHES[::2]))
    assert_array_equal(colors, BRUSHES)
    assert np.unique(first).tolist() == [0, 2, 3]
    assert np.unique(second).tolist() == [0, 1, 3]


def our_labels():
    labels = np.repeat(np.uint8([0, 1, 2, 255]), 60)[None].repeat(180, axis=0)
    image = Image.fromarray(labels)
    image.putpalette(label_colors("", 3, has_gaps=True).tobytes())
    return labels, image


@pytest.mark.parametrize(
    "resave",
    [
        lambda image: image,
        lambda image: image.convert("RGBA"),
        lambda image: image.convert("RGB").quantize(4),
        lambda image: Image.fromarray(np.asarray(image)),
    ],
)
def test_our_labels_survive_an_editor(tmp_path, resave):
    labels, image = our_labels()
    (marks,), _ = marks_of(saved(resave(image), tmp_path / "a-labels.png"))
    assert_array_equal(marks, labels + 1)


def test_labels_corrected_with_a_soft_brush_gain_no_class(tmp_path):
    image = our_labels()[1].convert("RGB")
    image.paste(image.getpixel((150, 0)), mask=coverage(LINES[0], 11, 1.5))
    (marks,), _ = marks_of(saved(image, tmp_path / "a-labels.png"))
    assert marks.max() == 3
    assert marks[22, 32] == 3

    image.paste((255, 255, 255), mask=coverage(LINES[1]))
    with pytest.raises(InputError, match="#ffffff is no label's colour"):
        marks_of(saved(image, tmp_path / "a-labels.png"))


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ([numbers()[:90]], "is 240x90, but .* is 240x180"),
        ([numbers().astype(np.int32) - 1], "negative values"),
        ([PHOTO.transpose(Image.Transpose.ROTATE_180)], "not strokes of a few solid colours"),
        ([numbers(), drawn("layer", BRUSHES[:2])], "3 numbered classes, but the other strokes 2"),
    ],
)
def test_unusable_strokes_get_their_cause(sources, message):
    with pytest.raises(InputError, match=message):
        marks_of(*sources)
