"""Classes of texture: sampling a file's cells, finding the classes, and labelling tiles."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.blas import single_threaded_blas
from imgcluster.cluster.discriminant import Discriminant, Discriminator
from imgcluster.cluster.quantiles import quantile
from imgcluster.cluster.summary import Curve, joined
from imgcluster.features import texture
from imgcluster.features.limits import check_filterable, check_filtered_detail
from imgcluster.features.neighborhoods import (
    grid_shape,
    known_pixels,
    masked_count,
    picture_windows,
    slice_count,
    window_mask,
)
from imgcluster.features.sampling import Mask, sampled_places
from imgcluster.features.texture import CELL, TEXTURES, cell_features
from imgcluster.filters import Planes, enlarged, gaussian, radius
from imgcluster.frozen import frozen
from imgcluster.models import TextureModel
from imgcluster.parallel import thread_map
from imgcluster.tiles import Window, tiles
from imgcluster.types import Picture, Summary

Array = NDArray[np.float64]

TILE = (1, 512, 1024)
# Tuned with benchmarks/classes.py. Lengths are in cells.
_WINDOW, _LAG = 2.5, 7
_COARSE, _FINE, _VOTES = 3.0, 1.5, 2
_COHESION = 1.5
_INTERIOR_SHARE = 0.7
_FEATURE_FLOOR = 0.008
_SMALLEST_VALUE = 1e-13  # The texture of less would lie under the floor of its energies.
_LIGHTING = 0.08  # A change of light by this share, everywhere in a cell, tells nothing.
_SEPARATE = 4.4  # the gap between true classes; the halves of one class have 3 to 4
_COHERENT = 0.56  # A strip along a border, or one look of a texture, has less.
_SAMPLES = 6000

_SAMPLING_HALO = texture.HALO + CELL * (radius(_WINDOW) + _LAG)
_LABELLING_HALO = texture.HALO + CELL * ((1 + _VOTES) * radius(_COARSE) + 2)
HALOS = (0, _LABELLING_HALO, _LABELLING_HALO)


@frozen()
class TextureSample:
    cells: Summary  # features, averaged over a window
    neighbors: Array  # the same, a little way from each cell
    within: Array  # their covariance between nearby places of one texture

    def widened(self, bands: int) -> "TextureSample":
        """Return the sample of a grey file as if it had that many equal bands."""
        columns = np.minimum(np.arange(TEXTURES + bands), len(self.within) - 1)
        cells = Summary(self.cells.points[:, columns], self.cells.weights)
        return TextureSample(
            cells, self.neighbors[:, columns], self.within[np.ix_(columns, columns)]
        )


def _averaged(planes: Planes, trust: Planes | None, sigma: float) -> Planes:
    if trust is None:
        return gaussian(planes, sigma)
    sums = gaussian(planes * trust, sigma)
    sums /= np.maximum(gaussian(trust, sigma), 1e-30)
    return sums


def _tile_samples(picture: Picture, mask: Mask, step: int, seed: int, tile: Window) -> NDArray[Any]:
    """Return rows of: a cell's number, a pixel of it, its features, and those below and beside."""
    known = known_pixels(picture, tile.pixels, window_mask(picture, tile, mask))
    check_filterable(picture, tile.pixels, known)
    features, trust = cell_features(
        tile.pixels[0, ..., : picture.bands], None if known is None else known[0]
    )
    features = _averaged(features, trust, _WINDOW)
    height, width = (-(-length // CELL) for length in grid_shape(picture)[1:])
    rows, columns = (np.arange(part.start // CELL, -(-part.stop // CELL)) for part in tile.core[1:])
    top, left = tile.origin[0] * height + tile.origin[1] // CELL, tile.origin[2] // CELL
    first = (top + rows[0]) * width
    numbers = first + sampled_places(first, first + len(rows) * width, step, seed)
    y, x = numbers // width - top, numbers % width - left
    kept = np.flatnonzero((x >= columns[0]) & (x <= columns[-1]))
    if trust is not None:
        kept = kept[trust[y[kept], x[kept]] > 0]
    y, x, parts = y[kept], x[kept], []
    for down, right in ((0, 0), (_LAG, 0), (0, _LAG)):
        # Where the neighbour lies outside, the one on the other side stands in.
        below = np.where(y + down < features.shape[1], y + down, np.maximum(y - down, 0))
        beside = np.where(x + right < features.shape[2], x + right, np.maximum(x - right, 0))
        parts.append(features[:, below, beside].T)
        if trust is not None:
            parts[-1] = np.where(trust[below, beside, None] > 0, parts[-1], parts[0])
    corners = 0, y * CELL, x * CELL
    pixels = tile.pixels[corners][:, : picture.bands]
    if known is not None:
        pixels = np.where(known[corners][:, None], pixels, parts[0][:, TEXTURES:])
    return np.column_stack([numbers[kept], pixels, *parts])


def _floor(cells: Summary) -> Array:
    """Return the covariance that never tells textures apart: rounding, and a change of light."""
    means = np.abs(cells.points[:, TEXTURES:]).mean(0)
    slope = np.exp(quantile(cells.points[:, 0]))
    light = np.append(texture.IS_LOGARITHM * _LIGHTING, np.minimum(_LIGHTING * means, slope))
    steps = np.append(np.full(TEXTURES, _FEATURE_FLOOR), 0.1 * slope + 1e-4 * means)
    return np.asarray(np.diag(np.square(steps)) + np.outer(light, light))


def sample_textures(
    picture: Picture, mask: Mask, seed: int, jobs: int | None
) -> tuple[Summary, TextureSample | None]:
    """Sample the pixels and the cells of each plane. The latter is None if no pixel counts."""
    pixels = masked_count(picture, mask)
    step, halos = max(1, pixels // (CELL**2 * _SAMPLES)), (0, _SAMPLING_HALO, _SAMPLING_HALO)
    reach = (1, 0) if slice_count(picture) > 1 else (TILE[1], _SAMPLING_HALO)
    while True:
        work, parts = partial(_tile_samples, picture, mask, step, seed), []
        for window in picture_windows(picture, *reach):
            parts += thread_map(work, tiles(window, TILE, halos), jobs)
        rows = np.concatenate(parts)
        if step == 1 or len(rows) >= _SAMPLES // 4:
            break
        step = max(1, step * (len(rows) + 8) // _SAMPLES)
    rows, weights = rows[np.argsort(rows[:, 0]), 1:], np.full(len(rows), float(step * CELL**2))
    values = Summary(rows[:, : picture.bands], weights)
    if not len(rows):
        return values, None
    check_filtered_detail(picture.name, values.points, _SMALLEST_VALUE)
    points, below, beside = np.split(rows[:, picture.bands :], 3, axis=1)
    cells = Summary(points, weights)
    # The pairs that differ most lie across a border.
    steps, is_inner, floor = np.vstack([below - points, beside - points]), ..., _floor(cells)
    with single_threaded_blas():
        for _ in range(3):
            within = steps[is_inner].T @ steps[is_inner] / (2 * len(steps[is_inner]))
            sizes = np.einsum("nd,nd->n", steps @ np.linalg.inv(within + floor), steps)
            is_inner = sizes <= quantile(sizes, _INTERIOR_SHARE)
    below[::2] = beside[::2]
    return values, TextureSample(cells, below.copy(), within)


def pooled(samples: Sequence[TextureSample]) -> TextureSample:
    """Return one bounded sample for many."""
    bands = max(len(sample.within) for sample in samples) - TEXTURES
    samples = [sample.widened(bands) for sample in samples]
    loads = [sample.cells.weights.sum() for sample in samples]
    cells = joined([sample.cells for sample in samples])
    neighbors = np.vstack([sample.neighbors for sample in samples])
    if len(cells) > 3 * _SAMPLES:
        rows = cells.draw(3 * _SAMPLES, np.random.default_rng(0))
        cells = Summary(cells.points[rows], np.full(len(rows), sum(loads) / len(rows)))
        neighbors = neighbors[rows]
    return TextureSample(
        cells, neighbors, np.average([sample.within for sample in samples], 0, loads)
    )


def _discriminator(sample: TextureSample) -> tuple[Array, Discriminator]:
    mean = np.average(sample.cells.points, 0, sample.cells.weights)
    cells = Summary(sample.cells.points - mean, sample.cells.weights)
    return mean, Discriminator(cells, sample.neighbors - mean, sample.within, _floor(sample.cells))


def find_textures(
    sample: TextureSample, k: int | None, max_k: int, seed: int
) -> tuple[Array, Discriminant]:
    """Return the mean of the features, and classes about it: ``k``, or all that stand apart."""
    with single_threaded_blas():
        mean, discriminator = _discriminator(sample)
        best = discriminator.fit(k or 1, seed)
        for count in () if k else range(2, max_k + 1):
            fit = discriminator.fit(count, seed)
            stands_apart = fit.least_gap >= _SEPARATE and fit.coherences.min() >= _COHERENT
            if len(fit.centers) == count and stands_apart:
                best = fit
            elif count > len(best.centers) + 1:
                break
    return mean, best


def factor_curve(sample: TextureSample, k: int) -> Curve:
    """Return the cells on the axes along which ``k`` or so textures differ most."""
    with single_threaded_blas():
        factors = _discriminator(sample)[1].factors
    return Curve(Summary(factors[:, : k + 1].astype(np.float32), sample.cells.weights))


def label_textures(model: TextureModel, tile: Window, known: Mask) -> NDArray[np.int32]:
    """Label a tile of one plane. A wide window finds the classes, a narrow one their borders."""
    bands, mean, axes, centers = model.encoding.bands, model.mean, model.axes, model.textures
    features, trust = cell_features(
        tile.pixels[0, ..., :bands], None if known is None else known[0]
    )
    scores = np.zeros((len(centers), *features.shape[1:]), np.float32)
    scores -= (np.square(centers).sum(1) / 2)[:, None, None].astype(np.float32)
    # Matrix products may round differently from one tile to the next.
    for plane, middle, weights in zip(features, mean.tolist(), axes @ centers.T, strict=True):
        scores += weights.astype(np.float32)[:, None, None] * (plane - middle)
    gaps = np.square(centers[:, None] - centers).sum(2)
    cohesion = np.float32(_COHESION * gaps[gaps > 0].min(initial=np.inf) / 2 if gaps.any() else 0)
    totals, fine = _averaged(scores, trust, _COARSE), _averaged(scores, trust, _FINE)
    for _ in range(_VOTES):
        votes = (totals.argmax(0) == np.arange(len(centers))[:, None, None]).astype(np.float32)
        totals = fine + cohesion * _averaged(votes, trust, _COARSE)
    size = tile.pixels.shape[1:3]
    labels, best = np.zeros(size, np.int32), enlarged(totals[0], size)
    for label in range(1, len(centers)):
        total = enlarged(totals[label], size)
        labels[total > best] = label
        best = np.maximum(best, total)
    return labels[None]
