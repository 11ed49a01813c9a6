"""Quantiles that are values of the data. NumPy's own import `numpy.ma`, which slows the start."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def quantile(values: ArrayLike, share: float = 0.5) -> Any:
    """Return the value that has ``share`` of the others below it, along the last axis."""
    rank = round(share * (np.shape(values)[-1] - 1))
    return np.partition(values, rank)[..., rank]
