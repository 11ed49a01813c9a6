"""Options are remembered from call to call, and nothing else with them."""

import gc
import weakref

import numpy as np
import pytest

import imgcluster


def test_refused_pictures_are_not_kept_alive():
    pictures = []
    for _ in range(2):
        bands = np.zeros((8, 8, 5), np.float32)
        pictures.append(weakref.ref(bands))
        with pytest.raises(imgcluster.OptionError, match="from 1 to 256"):
            imgcluster.segment(bands, 301)
    del bands
    gc.collect()
    assert all(picture() is None for picture in pictures)
