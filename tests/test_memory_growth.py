"""Beyond the decoded image and the result, a picture twice as tall takes no more memory."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image
from skimage import data

import imgcluster
from imgcluster import rasters
from imgcluster.partition import levels
from imgcluster.pipeline.shrink import ladders
from imgcluster.write import compress


def saving(k, name, **options):
    def job(pixels, folder):
        result = imgcluster.segment(pixels, k, jobs=1, **options)
        imgcluster.save(result, folder / name)
        return result.labels.nbytes + (folder / name).stat().st_size

    return job


def shrinking(pixels, folder):
    """The decoded copy, its file and one plane of indices count as the image and the result."""
    result = imgcluster.shrink(folder / "in.png", jobs=1)
    return pixels.nbytes + pixels[..., 0].size + result.bytes_before + len(result.data)


@pytest.mark.parametrize(
    "job",
    [
        saving(8, "a.png"),
        saving(300, "a.png", mode="superpixels"),
        saving(4, "a.svg", mode="color"),
        saving(2, "a.geojson", mode="color"),
        shrinking,
    ],
)
def test_memory_does_not_grow_with_the_pixels(job, tmp_path, monkeypatch):
    for module in (rasters, ladders):
        monkeypatch.setattr(module, "HELD_PIXELS", 200_000)
    monkeypatch.setattr(levels, "_STRIP_PIXELS", 100_000)
    monkeypatch.setattr(compress, "_PIECE_BYTES", 1 << 17)
    tile = np.asarray(Image.fromarray(data.astronaut()[40:168, 150:278]).resize((512, 512)))

    def excess(count):
        pixels = np.tile(tile, (count, 1, 1))
        Image.fromarray(pixels).save(tmp_path / "in.png", compress_level=1)
        tracemalloc.start()
        try:
            allowed = job(pixels, tmp_path)
            return tracemalloc.get_traced_memory()[1] - allowed
        finally:
            tracemalloc.stop()

    excess(1)  # Imports and tables come once.
    assert excess(10) - excess(5) < 0.5 * 5 * 512 * 512
