"""Any picture as three 8-bit channels that show its structure, for finding connected segments."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.features.display import displayed, preview, robust_range
from imgcluster.rasters import in_strips_if_large
from imgcluster.types import Picture, Rows, Summary

# A deep picture that uses less of its range than this would lose its detail in 8 bits.
_LOW_CONTRAST = 0.25


def guide(picture: Picture, summary: Summary | None, standardize: bool, jobs: int | None) -> Rows:
    """Return (h, w, 3 or 4) pixels. ``summary`` is of the bands, and needed beyond 8-bit colour."""
    picture = in_strips_if_large(picture)
    if summary is None:
        return displayed(picture, jobs).pixels
    bands, (low, high) = picture.bands, robust_range(summary)
    has_contrast = (high - low).max() >= _LOW_CONTRAST * np.ptp(picture.value_range or 0)
    if picture.value_range and has_contrast and not (picture.is_measurement or standardize):
        return displayed(picture, jobs).pixels
    if not standardize:  # One stretch for all, or a band of mere noise would count as much as any.
        high = low + (high - low).max()
    if bands <= 3:
        return picture.mapped(lambda pixels: preview(pixels[:, :bands], low, high), jobs).pixels

    # Every band counts, through the three principal components of the stretched bands.
    spans = np.where(high - low > 1e-300, high - low, 1)
    stretched = (summary.points - low) / spans
    covariance = np.cov(stretched.T, aweights=summary.weights, ddof=0)
    axes = np.linalg.eigh(covariance)[1][:, :-4:-1]
    # The first becomes lightness and the others hue, as the later stages weigh those.
    to_rgb = np.array([[1, 1, 1], [1.22, -1.22, 0], [0.71, 0.71, -1.42]])
    mixing = np.ascontiguousarray((axes @ to_rgb).T / spans)

    def project(values: NDArray[Any]) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):
            return np.asarray(np.einsum("nb,cb->nc", values[:, :bands] - low, mixing))

    least, most = robust_range(Summary(project(summary.points), summary.weights))
    return picture.mapped(
        lambda pixels: preview(project(pixels), least.min(), most.max()), jobs
    ).pixels
