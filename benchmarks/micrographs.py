"""Generated micrographs, volumes and texture mosaics whose true classes are known.

A layout gives each pixel its phase; `imaged` turns it into what an instrument would record.
Particles never touch each other or another phase, so each is one connected piece of the truth.
"""

import numpy as np
from scipy import ndimage
from skimage import data

MATRIX, GRAINS, PARTICLES = range(3)


def smooth_field(shape, scale, rng, spacing=None):
    """Return random values whose hills are about ``4 * scale`` pixels across."""
    sigmas = [scale / step for step in spacing or [1] * len(shape)]
    spectrum = np.fft.rfftn(rng.standard_normal(shape, np.float32))
    spectrum = ndimage.fourier_gaussian(spectrum, sigmas, shape[-1])
    return np.fft.irfftn(spectrum, shape, range(len(shape)))


def scatter(phases, phase, hosts, share, diameters, rng, spacing=None, gap=3):
    """Put discs or balls of ``phase`` inside ``hosts`` until they cover ``share``; count them."""
    spacing = np.array(spacing or [1] * phases.ndim)
    wanted, count = share * phases.size, 0
    for _ in range(phases.size // 20):
        if wanted <= 0:
            break
        radius = rng.uniform(*diameters) / 2
        reach = np.ceil((radius + gap) / spacing).astype(int) + 1
        center = rng.uniform(reach, np.array(phases.shape) - reach)
        box = tuple(slice(int(c) - r, int(c) + r + 1) for c, r in zip(center, reach, strict=True))
        axes = zip(np.ogrid[box], center, spacing, strict=True)
        distances = np.sqrt(sum(((axis - c) * step) ** 2 for axis, c, step in axes))
        around = phases[box][distances <= radius + gap]
        if around[0] in hosts and (around == around[0]).all():
            phases[box][distances <= radius] = phase
            wanted -= (distances <= radius).sum()
            count += 1
    return count


def layout(
    shape=(768, 1024),
    seed=0,
    grain_share=0.35,
    grain_scale=22,
    particle_share=0.03,
    diameters=(10, 22),
    hosts=(MATRIX, GRAINS),
    spacing=None,
):
    """Return the phase of each pixel or voxel: MATRIX, GRAINS or PARTICLES."""
    rng = np.random.default_rng(seed)
    phases = np.full(shape, MATRIX, np.uint8)
    if grain_share:
        field = smooth_field(shape, grain_scale, rng, spacing)
        phases[field > np.quantile(field, 1 - grain_share)] = GRAINS
    scatter(phases, PARTICLES, hosts, particle_share, diameters, rng, spacing)
    return phases


def with_lines(phases, phase, width=2, count=12, seed=0):
    """Return a copy of a 2D layout crossed by straight lines of ``phase``, like cracks."""
    rng, lined = np.random.default_rng(seed), phases.copy()
    y, x = np.ogrid[: phases.shape[0], : phases.shape[1]]
    for _ in range(count):
        angle, (row, column) = rng.uniform(0, np.pi), rng.uniform(0, phases.shape)
        lined[np.abs((y - row) * np.cos(angle) + (x - column) * np.sin(angle)) < width / 2] = phase
    return lined


def lighting(shape, vignetting=0.0, tilt=0.0, center=(0.5, 0.5)):
    """Return a gain that falls by ``vignetting`` to the far corner, and by ``tilt`` across."""
    y, x = np.ogrid[: shape[-2], : shape[-1]]
    squares = (y - center[0] * shape[-2]) ** 2 + (x - center[1] * shape[-1]) ** 2
    return (1 - vignetting * squares / squares.max()) * (1 - tilt * x / shape[-1])


def imaged(phases, levels, noise=8.0, blur=0.7, gain=1.0, seed=0, dtype=np.uint8):
    """Return the image of a layout, and its true labels, which run from dark to bright.

    ``levels`` holds a value or a colour for each phase, and ``noise`` may hold one for each too.
    """
    rng, levels = np.random.default_rng([seed, 1]), np.asarray(levels, np.float32)
    colors = levels.reshape(len(levels), -1)
    values = ndimage.gaussian_filter(colors[phases], [blur] * phases.ndim + [0], mode="nearest")
    values *= np.asarray(gain, np.float32)[..., None]
    deviations = np.broadcast_to(np.float32(noise), len(levels))[phases][..., None]
    values += deviations * rng.standard_normal(values.shape, np.float32)
    if np.dtype(dtype).kind != "f":
        values = np.clip(np.rint(values), np.iinfo(dtype).min, np.iinfo(dtype).max)
    present = np.unique(phases)
    brightness = colors @ [0.299, 0.587, 0.114] if colors.shape[1] == 3 else colors.sum(1)
    ranks = np.zeros(len(levels), np.uint8)
    ranks[present] = np.argsort(np.argsort(brightness[present]))
    return values.astype(dtype).reshape(phases.shape + levels.shape[1:]), ranks[phases]


def micrograph(shape=(768, 1024), seed=0, levels=(70, 125, 180), noise=8.0, blur=0.7, gain=1.0):
    """Return three phases, the last as particles on 3% of the area, and their true labels."""
    return imaged(layout(shape, seed), levels, noise, blur, gain, seed)


def porous(shape=(768, 1024), seed=0, share=0.007, diameters=(8, 16), noise=15.0, spacing=None):
    """Return dark pores, 80 levels below their matrix, in 2D or 3D; the pores have label 0."""
    phases = layout(shape, seed, 0, particle_share=share, diameters=diameters, spacing=spacing)
    return imaged(phases, (150, 0, 70), noise, seed=seed)


def mosaic(shape=(512, 512), seed=0, cells=7, tint=None, same_contrast=False):
    """Return Voronoi cells of brick, grass and gravel at equal brightness, and their labels."""
    rng = np.random.default_rng(seed)
    y, x = np.ogrid[: shape[0], : shape[1]]
    sites = rng.uniform(0, shape, (cells, 2))
    nearest = np.argmin([np.hypot(y - row, x - column) for row, column in sites], axis=0)
    truth, values = (nearest % 3).astype(np.uint8), np.zeros(shape)
    for label, texture in enumerate([data.brick(), data.grass(), data.gravel()]):
        texture = (texture - texture.mean()) * (30 / texture.std() if same_contrast else 1)
        top, left = rng.integers(0, 256, 2)
        tiled = np.pad(texture, [(0, shape[0]), (0, shape[1])], "symmetric")
        values[truth == label] = 128 + tiled[top:, left:][: shape[0], : shape[1]][truth == label]
    if tint is not None:
        values = values[..., None] * tint
    return np.clip(np.rint(values), 0, 255).astype(np.uint8), truth
