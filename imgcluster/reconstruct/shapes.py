"""From the totals of connected pieces to the rows of the table of objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.reconstruct import objects
from imgcluster.reconstruct.objects import Pieces
from imgcluster.scale import Floats, Scale

Columns = dict[str, NDArray[Any]]


def _covariances(totals: Floats, axes: int) -> Floats:
    """Return (n, axes, axes). Sums are first moved to the box's corner, where they are exact."""
    count = totals[:, objects.COUNT, None, None]
    sums, corner = totals[:, objects.SUMS][:, :axes], totals[:, objects.BOX_START][:, :axes]
    near = sums - count[:, 0] * corner
    products = totals[:, objects.PRODUCTS[:axes, :axes]]
    products -= corner[:, :, None] * sums[:, None] + near[:, :, None] * corner[:, None]
    return np.asarray((products - near[:, :, None] * near[:, None] / count) / count)


def _flat_lengths(totals: Floats, areas: Floats, centroids: Floats, scale: Scale) -> Columns:
    if scale.ground:
        across, down, skew = scale.ground.metrics_at(*(centroids.T + 0.5)).T
    else:
        across, down, skew = scale.sides[0] ** 2, scale.sides[1] ** 2, 0
    (xx, xy), (_, yy) = np.moveaxis(_covariances(totals, 2), 0, -1)
    # The eigenvalues of the covariance in real units, from their mean and their product.
    mean = (across * xx + down * yy) / 2 + skew * xy
    product = np.maximum((across * down - skew**2) * (xx * yy - xy**2), 0)
    major = mean + np.sqrt(np.maximum(mean**2 - product, 0))
    steps = totals[:, objects.STEPS].T
    return {
        "equivalent_diameter": np.sqrt(4 / np.pi * areas),
        "perimeter": steps[0] * across**0.5
        + steps[1] * down**0.5
        + steps[2] * (across + down) ** 0.5,
        "major_axis": 4 * np.sqrt(major),
        "minor_axis": 4 * np.sqrt(product / np.maximum(major, np.finfo(float).tiny)),
    }


def _solid_lengths(totals: Floats, volumes: Floats, scale: Scale) -> Columns:
    axes = np.full((len(totals), 3), np.nan)
    if scale.unit:
        variances = np.linalg.eigvalsh(_covariances(totals, 3) * np.outer(scale.sides, scale.sides))
        axes = np.sqrt(20 * np.maximum(variances, 0))
    return {
        "equivalent_diameter": np.cbrt(6 / np.pi * volumes),
        "major_axis": axes[:, 2],
        "minor_axis": axes[:, 0],
    }


def object_columns(
    pieces: Pieces, first: int, shape: tuple[int, ...], scale: Scale, mean_names: Sequence[str]
) -> Columns:
    """Measure pieces, numbered from ``first``, of a picture or volume of (slices, h, w).

    The definitions are those of scikit-image's ``regionprops``.
    """
    totals, axes = pieces.totals, len(scale.sides)
    count = totals[:, objects.COUNT]
    sizes = totals[:, objects.GROUND_AREA].copy() if scale.ground else count * scale.element
    centroids = totals[:, objects.SUMS][:, :axes] / count[:, None]
    starts = totals[:, objects.BOX_START][:, :axes].astype(np.int32)
    stops = -totals[:, objects.NEGATED_BOX_STOP][:, :axes].astype(np.int32)
    box = {"left": starts[:, 0], "top": starts[:, 1], "right": stops[:, 0], "bottom": stops[:, 1]}
    if scale.is_volume:
        box |= {"front": starts[:, 2], "back": stops[:, 2]}
        lengths = _solid_lengths(totals, sizes, scale)
    else:
        lengths = _flat_lengths(totals, sizes, centroids, scale)
    return {
        "label": pieces.labels,
        "object": np.arange(first, first + len(totals)),
        "pixels": count.astype(np.int64),
        scale.quantity: sizes,
        **{f"centroid_{name}": centroids[:, axis] for axis, name in enumerate("xyz"[:axes])},
        **box,
        **lengths,
        "touches_edge": ((starts == 0) | (stops == shape[::-1][:axes])).any(1),
        **dict(zip(mean_names, totals[:, objects.VALUES].T / count, strict=True)),
    }
