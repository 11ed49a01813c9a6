"""Per-pixel maps of a clustering: distances, outliers and fuzzy memberships."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.cluster.fuzzy import memberships
from imgcluster.cluster.search import squared_distances
from imgcluster.color import take_rows
from imgcluster.errors import InputError
from imgcluster.features.sampling import counted
from imgcluster.models import ClassModel, Model
from imgcluster.options.table import Options
from imgcluster.parallel import chunks, thread_map
from imgcluster.types import Picture

_MAX_MEMBERSHIPS = 1 << 30  # 4 GiB of float32


def pixel_maps(
    picture: Picture,
    to_points: Callable[[NDArray[Any], int], NDArray[np.float32]],
    labels: NDArray[Any],
    centers: NDArray[Any],
    model: Model,
    options: Options,
) -> dict[str, Any]:
    """Return the result fields that the options ask for.

    ``to_points`` takes pixels and the first one's flat place. Noise is measured from the nearest
    centre; a transparent, masked or missing pixel has no distance, and belongs to nothing.
    """
    if options.memberships and labels.size * len(centers) > _MAX_MEMBERSHIPS:
        raise InputError(
            f"{picture.name}: its memberships would pass 4 GiB; lower -k, or scale it down"
        )
    pixels, flat = picture.pixels[:].reshape(labels.size, -1), labels.reshape(-1)
    centers, mask = centers.astype(np.float32), options.mask_for(picture)
    unit = model.encoding.unit if isinstance(model, ClassModel) else 1.0
    distances = np.empty(len(flat), np.float32)
    degrees = np.empty((len(flat), len(centers) if options.memberships else 0), np.float32)

    def fill(part: slice) -> None:
        points, kept = (
            to_points(pixels[part], part.start),
            counted(picture, pixels[part], part, mask),
        )
        with np.errstate(all="ignore"):
            gaps = points - take_rows(centers, flat[part])
            squares = np.einsum("ij,ij->i", gaps, gaps)
            noise = np.flatnonzero(flat[part] < 0 if kept is None else (flat[part] < 0) & kept)
            squares[noise] = squared_distances(points[noise], centers).min(0)
            distances[part] = np.sqrt(squares) / np.float64(unit)
            if options.memberships:
                degrees[part] = memberships(points, centers, model.fuzziness or 2).T
        if kept is not None:
            distances[part][~kept], degrees[part][~kept] = np.nan, 0

    thread_map(fill, chunks(len(flat), 1 + len(centers) // 8), options.jobs)
    if options.distance_map and np.isinf(distances).any():
        raise InputError(f"{picture.name}: its distances overflow float32; rescale it")
    shaped = distances.reshape(labels.shape)
    return {
        "distances": shaped if options.distance_map else None,
        "outliers": None if options.outliers is None else shaped > options.outliers,
        "memberships": degrees.reshape(*labels.shape, -1) if options.memberships else None,
    }
