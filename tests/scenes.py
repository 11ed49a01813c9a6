"""Small pictures with known classes, and strokes on them."""

import numpy as np
from PIL import Image
from scipy import ndimage

SIZE = 150, 190
SMOOTH, ROUGH, BRIGHT = range(3)


def specimen(seed, size=SIZE):
    """Return grey pixels and their classes, two of which differ only in texture."""
    rng = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(rng.standard_normal((3, *size)), (0, 20, 20), mode="wrap")
    truth = (fields - fields.mean((1, 2), keepdims=True)).argmax(0)
    pixels = np.take([100, 100, 190], truth) + np.take([2, 25, 2], truth) * rng.normal(size=size)
    return pixels.clip(0, 255).astype(np.uint8), truth


def strokes_from(truth, step=24):
    """Return lines that keep away from the borders; n marks label n - 1."""
    is_inner = ndimage.maximum_filter(truth, 7) == ndimage.minimum_filter(truth, 7)
    is_line = np.arange(len(truth))[:, None] % step == step // 2
    return np.where(is_inner & is_line, truth + 1, 0).astype(np.uint8)


def disc(size=SIZE, color=(220, 40, 40), ground=(30, 160, 60), noise=2):
    """Return a disc with a soft edge, its true opacity, and strokes: 1 around it and 2 on it."""
    rows, columns = np.indices(size) - np.reshape(size, (2, 1, 1)) / 2
    distances, radius = np.hypot(rows, columns), min(size) / 4
    alpha = np.clip((radius - distances) / 2 + 0.5, 0, 1)
    pixels = ground + alpha[..., None] * np.subtract(color, ground)
    pixels += np.random.default_rng(0).normal(0, noise, pixels.shape)
    marks = np.zeros(size, np.uint8)
    marks[(np.abs(distances - 1.7 * radius) < 1) & (np.abs(rows) < radius)] = 1
    marks[(np.abs(rows) < 1) & (distances < radius / 2)] = 2
    return pixels.round().clip(0, 255).astype(np.uint8), alpha, marks


def save_png(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def opened(path):
    return np.asarray(Image.open(path))
