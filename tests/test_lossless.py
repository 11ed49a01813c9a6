"""The PNG optimiser changes no value, and finds the small form."""

import io
import zlib

import imagecodecs
import numpy as np
import png
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from imgcluster.kernels import predictors
from imgcluster.write.lossless import exact_palette, recompressed_png, smallest_png


def stored(data):
    _, _, rows, info = png.Reader(bytes=data).read()
    layout = [info.get(key) for key in ("bitdepth", "planes", "palette", "transparent")]
    return [list(row) for row in rows], layout


def written(values, **layout):
    stream = io.BytesIO()
    writer = png.Writer(values.shape[1], len(values), compression=0, **layout)
    writer.write(stream, values.reshape(len(values), -1).tolist())
    return stream.getvalue()


def rgba(data):
    return np.array(Image.open(io.BytesIO(data)).convert("RGBA"))


@pytest.mark.parametrize("step", [1, 3, 8])
@pytest.mark.parametrize("kind", range(7))
def test_filtered_rows_are_undone_by_an_independent_reader(step, kind):
    rows = np.random.default_rng(kind).integers(0, 256, (9, 5 * step), np.uint8)
    rows[0], rows[4:] = 0, rows[4:] // 100
    lines = np.empty((8, 5 * step + 1), np.uint8)
    predictors.filter_rows(rows, step, kind, lines)
    reader = png.Reader(bytes=b"")
    reader.psize = step
    for line, above, row in zip(lines, rows, rows[1:], strict=False):
        assert line[0] == kind or kind >= 5
        assert list(reader.undo_filter(line[0], bytearray(line[1:]), bytearray(above))) == list(row)


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize(
    ("channels", "layout"),
    [
        *((1, {"greyscale": True, "bitdepth": depth}) for depth in (1, 2, 4, 8, 16)),
        (1, {"greyscale": True, "bitdepth": 4, "transparent": 1}),
        (2, {"greyscale": True, "alpha": True, "bitdepth": 16}),
        (3, {"greyscale": False, "bitdepth": 8, "transparent": (0, 1, 0)}),
        (4, {"greyscale": False, "alpha": True, "bitdepth": 8}),
        (1, {"palette": [(9, 9, 9, 0), (200, 0, 0, 7), (9, 9, 9)], "bitdepth": 2}),
        (1, {"palette": [(5, 5, 5), (5, 5, 5), (1, 2, 3)], "bitdepth": 8}),
    ],
)
def test_a_kept_layout_keeps_values_indices_and_tables(channels, layout, interlace):
    values = np.random.default_rng(0).integers(2, size=(37, 43, channels))
    original = written(values, interlace=interlace, **layout)
    smaller = recompressed_png(original, True, 1)
    assert stored(smaller) == stored(original)


def test_needless_bits_and_channels_go():
    grey = np.add.outer(np.arange(100), np.arange(150))
    deep = np.dstack([grey, grey, grey, np.full_like(grey, 255)]) * 257
    result = recompressed_png(written(deep, greyscale=False, alpha=True, bitdepth=16), False, 1)
    assert stored(result) == (grey.tolist(), [8, 1, None, None])


def test_few_colors_become_a_palette_and_gradients_are_filtered():
    rng = np.random.default_rng(0)
    few = rng.integers(0, 256, (11, 4), np.uint8)[rng.integers(11, size=(80, 90))]
    data = smallest_png(few, None, None, 1)
    assert_array_equal(rgba(data), few)
    assert len(data) < 0.55 * 80 * 90
    ramps = np.dstack([*np.indices((200, 250)), np.indices((200, 250)).sum(0) // 2]).astype(
        np.uint8
    )
    data = smallest_png(ramps, None, None, 1)
    assert_array_equal(imagecodecs.png_decode(data), ramps)
    assert len(data) < len(zlib.compress(ramps.tobytes())) / 50


def test_a_hopeless_limit_is_given_up():
    noise = np.random.default_rng(0).integers(0, 256, (50, 50, 3), np.uint8)
    assert recompressed_png(written(noise, greyscale=False), False, 1, limit=1000) is None


def test_one_rare_color_too_many_makes_no_palette():
    pixels = np.zeros((900, 700, 3), np.uint8)
    pixels[0, :256, 0] = np.arange(256)
    indices, colors = exact_palette(pixels, 256)
    assert_array_equal(colors[indices[:]], pixels)
    pixels[-1, -1, 2] = 1
    assert exact_palette(pixels, 256) is None


def test_rounded_residuals_match_a_plain_loop():
    rng = np.random.default_rng(0)
    pixels, steps = (
        rng.integers(0, 256, (9, 11, 4), np.uint8),
        rng.integers(1, 9, (9, 11), np.uint8),
    )
    expected = pixels.astype(int)
    for y, x in np.ndindex(8, 10):
        guess, step = (expected[y + 1, x, :3] + expected[y, x + 1, :3]) // 2, steps[y + 1, x + 1]
        gap = expected[y + 1, x + 1, :3] - guess
        rounded = np.sign(gap) * np.ceil(np.abs(gap) / step - 0.5) * step
        expected[y + 1, x + 1, :3] = np.clip(guess + rounded, 0, 255)
    predictors.round_residuals(pixels, steps)
    assert_array_equal(pixels, expected)
