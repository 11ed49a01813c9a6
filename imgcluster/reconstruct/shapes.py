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


def _flat_lengths(totals: Floats, basic: Columns, scale: Scale) -> Columns:
    if scale.ground:
        x, y = basic["centroid_x"] + 0.5, basic["centroid_y"] + 0.5
        across, down, skew = scale.ground.metrics_at(x, y).T
    else:
        across, down, skew = scale.sides[0] ** 2, scale.sides[1] ** 2, 0
    (xx, xy), (_, yy) = np.moveaxis(_covariances(totals, 2), 0, -1)
    # The eigenvalues of the covariance in real units, from their mean and their product.
    mean = (across * xx + down * yy) / 2 + skew * xy
    product = np.maximum((across * down - skew**2) * (xx * yy - xy**2), 0)
    major = mean + np.sqrt(np.maximum(mean**2 - product, 0))
    steps = totals[:, objects.STEPS].T
    return {
        "equivalent_diameter": np.sqrt(4 / np.pi * basic["area"]),
        "perimeter": steps[0] * across**0.5
        + steps[1] * down**0.5
        + steps[2] * (across + down) ** 0.5,
        "major_axis": 4 * np.sqrt(major),
        "minor_axis": 4 * np.sqrt(product / np.maximum(major, np.finfo(float).tiny)),
    }


def _solid_lengths(totals: Floats, basic: Columns, scale: Scale) -> Columns:
    axes = np.full((len(totals), 3), np.nan)
    if scale.unit:
        variances = np.linalg.eigvalsh(_covariances(totals, 3) * np.outer(scale.sides, scale.sides))
        axes = np.sqrt(20 * np.maximum(variances, 0))
    return {
        "equivalent_diameter": np.cbrt(6 / np.pi * basic["volume"]),
        "major_axis": axes[:, 2],
        "minor_axis": axes[:, 0],
    }


def basic_columns(totals: Floats, scale: Scale) -> Columns:
    """Return the counts, sizes, centroids and boxes of groups that have pixels."""
    axes, count = len(scale.sides), totals[:, objects.COUNT]
    sizes = totals[:, objects.GROUND_AREA].copy() if scale.ground else count * scale.element
    centroids = totals[:, objects.SUMS].T[:axes] / count
    left, top, front = totals[:, objects.BOX_START].T.astype(np.int32)
    right, bottom, back = -totals[:, objects.NEGATED_BOX_STOP].T.astype(np.int32)
    return {
        "pixels": count.astype(np.int64),
        scale.quantity: sizes,
        **{f"centroid_{name}": values for name, values in zip("xyz", centroids, strict=False)},
        **{"left": left, "top": top, "right": right, "bottom": bottom},
        **({"front": front, "back": back} if scale.is_volume else {}),
    }


def mean_values(totals: Floats) -> Floats:
    """Return (n, bands)."""
    return totals[:, objects.VALUES] / totals[:, objects.COUNT, None]


def object_columns(
    pieces: Pieces, first: int, shape: tuple[int, ...], scale: Scale, mean_names: Sequence[str]
) -> Columns:
    """Measure pieces, numbered from ``first``, of a picture or volume of (slices, h, w).

    The definitions are those of scikit-image's ``regionprops``.
    """
    totals, axes = pieces.totals, len(scale.sides)
    basic = basic_columns(totals, scale)
    lengths = _solid_lengths if scale.is_volume else _flat_lengths
    at_start = totals[:, objects.BOX_START][:, :axes] == 0
    at_stop = -totals[:, objects.NEGATED_BOX_STOP][:, :axes] == shape[::-1][:axes]
    return {
        "label": pieces.labels,
        "object": np.arange(first, first + len(totals)),
        **basic,
        **lengths(totals, basic, scale),
        "touches_edge": (at_start | at_stop).any(1),
        **dict(zip(mean_names, mean_values(totals).T, strict=True)),
    }
