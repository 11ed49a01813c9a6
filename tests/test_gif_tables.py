"""GIF animations of over 256 colours, whose frames have tables of their own."""

import io

import numpy as np
import pytest
from PIL import Image, ImageSequence

from imgcluster.types import Animation
from imgcluster.write.gif import encode_gif


@pytest.mark.parametrize("kept_share", [0.02, 0.5, 0.98])
@pytest.mark.parametrize("kept_colors", [1, 200])
def test_unchanged_pixels_keep_colours_that_no_changed_pixel_has(kept_share, kept_colors):
    rng = np.random.default_rng(0)
    colors = rng.integers(0, 256, (300, 3), np.uint8)
    first = rng.integers(0, kept_colors, (40, 50), np.uint16)
    changes = rng.integers(200, 300, first.shape, np.uint16)
    frames = np.stack([first, np.where(rng.random(first.shape) < kept_share, first, changes)])
    data = encode_gif("frames", frames, colors, Animation((50.0, 50.0), 0))
    with Image.open(io.BytesIO(data)) as image:
        shown = [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(image)]
    np.testing.assert_array_equal(shown, colors[frames])
