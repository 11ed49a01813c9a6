"""Animations store only what changes, and still show every frame exactly."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence

from imgcluster.color import with_alpha
from imgcluster.errors import OutputError
from imgcluster.types import Animation
from imgcluster.write.pictures import encode_picture

FORMATS = ["gif", "png", "webp"]


def palette(k, alphas=()):
    words = np.random.default_rng(k).choice(1 << 24, k, replace=False).astype("<u4")
    colors = words.view(np.uint8).reshape(k, 4).copy()
    colors[:, 3] = 255
    colors[k - len(alphas) :, 3] = alphas
    return colors if alphas else colors[:, :3].copy()


def encoded(format, frames, colors, **options):
    timing = Animation((100.0,) * len(frames), 0)
    return encode_picture("x", format, frames, colors, animation=timing, **options)


def assert_shows(data, frames, colors):
    played = [
        np.array(f.convert("RGBA")) for f in ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    ]
    expected = with_alpha(colors)[frames]
    assert_array_equal(
        np.where(expected[..., 3:], played, 0), np.where(expected[..., 3:], expected, 0)
    )
    assert_array_equal(np.array(played)[..., 3], expected[..., 3])


def scattered_changes(k, count=8, size=(90, 120), seed=0):
    rng = np.random.default_rng(seed)
    frames = [rng.integers(k, size=size).astype(np.uint8 if k <= 256 else np.uint16)]
    for _ in range(count - 1):
        frame = frames[-1].copy()
        frame.ravel()[rng.integers(frame.size, size=30)] = rng.integers(k, size=30)
        frames.append(frame)
    return np.array(frames)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("k", [16, 100, 256])
def test_scattered_changes_cost_little_more_than_the_first_frame(format, k):
    frames, colors = scattered_changes(k), palette(k)
    data = encoded(format, frames, colors)
    assert_shows(data, frames, colors)
    times = 3 if (format, k) == ("png", 256) else 1.6  # No entry is left to be transparent.
    assert len(data) < times * len(encode_picture("x", format, frames[0], colors))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("is_thorough", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_pixels_may_turn_transparent_and_back(format, is_thorough, seed):
    k = [2, 3, 5, 17, 128, 256][seed]
    colors = palette(k, [0] if format == "gif" or k == 2 else [90, 0])
    frames = scattered_changes(k, size=(23, 31), seed=seed)
    frames[3] = frames[2]
    frames[5, 4:9, 6:20] = k - 1
    frames[7] = np.where(frames[6] >= k - 2, 0, frames[6])
    assert_shows(encoded(format, frames, colors, is_thorough=is_thorough), frames, colors)


@pytest.mark.parametrize("k", [1, 2, 4, 9, 256])
@pytest.mark.parametrize("run", [1, 7, 5000])
def test_lzw_survives_full_tables_and_long_runs(k, run):
    values = np.random.default_rng(k).integers(k, size=120_000 // run).astype(np.uint8)
    still = np.resize(np.repeat(values, run), (300, 400))
    assert_shows(encode_picture("x", "gif", still, palette(k)), still[None], palette(k))


@pytest.mark.parametrize("alphas", [(), (0,)])
def test_gif_frames_get_tables_of_their_own_past_256_colors(alphas):
    colors = palette(600, alphas)
    frames = scattered_changes(200).astype(np.uint16)
    frames[2:, :20] += 200
    frames[4:, 50:] += 399
    frames[:, 0, 0] = 599
    assert_shows(encoded("gif", frames, colors), frames, colors)
    with pytest.raises(OutputError, match="256 colours"):
        encoded("gif", scattered_changes(600), colors)
