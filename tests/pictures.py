"""Test images, and plain NumPy ways to check results."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence
from skimage.measure import label

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "imgcluster"]
FIVE_COLORS = np.array([[200, 30, 30], [30, 160, 60], [40, 60, 200], [230, 220, 70], [120] * 3])


@cache
def photo_pixels():
    return np.asarray(Image.open(ROOT / "images" / "photo.jpg"))


def small_photo():
    return photo_pixels()[::4, ::4].copy()


def noise(*shape, seed=0, dtype=np.uint8):
    return np.random.default_rng(seed).integers(np.iinfo(dtype).max + 1, size=shape, dtype=dtype)


def soft_disc():
    y, x = np.mgrid[:64, :64]
    alpha = np.clip((28 - np.hypot(x - 32, y - 32)) * 32, 0, 255)
    return np.dstack([4 * x, 4 * y, 255 - 4 * x, alpha]).astype(np.uint8)


def noisy_stripes(levels, sigma, seed=0, dtype=np.uint8, shape=(60, 100)):
    """Return equal upright stripes of these values or colours, and the true labels."""
    truth = np.tile(np.arange(shape[1]) * len(levels) // shape[1], (shape[0], 1))
    values = np.asarray(levels, float)[truth]
    values += np.random.default_rng(seed).normal(0, sigma, values.shape)
    if np.dtype(dtype).kind == "u":
        values = np.clip(np.rint(values), 0, np.iinfo(dtype).max)
    return values.astype(dtype), truth


def write(path, pixels, **settings):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **settings)
    return Path(path)


def shown(path, mode="RGB"):
    with Image.open(path) as image:
        return np.asarray(image.convert(mode))


def frames_of(path):
    with Image.open(path) as image:
        frames = [
            (np.asarray(f.convert("RGBA")), f.info["duration"])
            for f in ImageSequence.Iterator(image)
        ]
        return np.array([f[0] for f in frames]), [f[1] for f in frames], image.info.get("loop")


def tree(folder):
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def colors_of(pixels):
    return np.unique(pixels.reshape(-1, pixels.shape[-1]), axis=0)


def squared_distances(points, centers):
    return np.square(np.asarray(points, float)[:, None] - centers).sum(2)


def piece_sizes(labels):
    """Return the size of each 4-connected piece, leaving out label -1."""
    return np.bincount(label(labels.astype(int) + 1, connectivity=1).ravel())[1:]
