"""PNGs with a side longer than libpng decodes."""

import io

import numpy as np
import pytest
from PIL import Image

import imgcluster


@pytest.mark.parametrize("shape", [(1, 1_000_001), (1_000_001, 1)])
def test_a_very_long_png_is_kept_whole(shape, tmp_path):
    levels = (np.arange(1_000_001) % 200).astype(np.uint8).reshape(shape)
    Image.fromarray(levels).save(tmp_path / "long.png", compress_level=1)
    result = imgcluster.shrink(tmp_path / "long.png", quality=100)
    np.testing.assert_array_equal(Image.open(io.BytesIO(result.data)), levels)
