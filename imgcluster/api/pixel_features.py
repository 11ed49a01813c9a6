"""`pixel_features`."""

from dataclasses import replace
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from imgcluster.errors import InputError
from imgcluster.features.bands import pixel_points
from imgcluster.features.display import visible
from imgcluster.options.keywords import FeatureKeywords, ImageLike
from imgcluster.options.resolve import resolve
from imgcluster.parallel import chunks, thread_map
from imgcluster.pipeline.describe.histogram import describe_bands
from imgcluster.pipeline.fit.classes import encoded_histogram
from imgcluster.pipeline.load import read


def pixel_features(
    image: ImageLike, spatial_weight: float = 0, **options: Unpack[FeatureKeywords]
) -> NDArray[np.float32]:
    """Return the (h * w, d) float32 vectors that `segment` clusters, in reading order.

    They are the image's bands in its own units (or in ``space``), then x and y if
    ``spatial_weight`` is not 0. At weight 1, the diagonal is as long as black is from white.
    Rows of transparent and missing pixels are NaN.

    >>> pixel_features("images/photo.jpg", spatial_weight=1).shape[1]
    5
    """
    resolved = resolve(
        "pixel_features", None, {"spatial_weight": spatial_weight or None, **options}
    )
    picture = read(image, resolved, may_stream=False)
    encoding, _ = encoded_histogram(picture.name, describe_bands(picture, resolved), resolved)
    offset = encoding.offset if resolved.standardize else np.zeros_like(encoding.offset)
    encoding = replace(encoding, offset=offset, scale=encoding.scale / encoding.unit)
    pixels = picture.pixels[:].reshape(-1, picture.pixels.shape[2])
    points = np.empty((len(pixels), len(offset)), np.float32)

    def fill(part: slice) -> None:
        points[part] = pixel_points(picture, encoding, pixels[part], part.start)
        if (shown := visible(picture, pixels[part])) is not None:
            points[part][~shown] = np.nan
        if np.isinf(points[part]).any():
            raise InputError(f"{picture.name}: its values overflow float32; give standardize=True")

    thread_map(fill, chunks(len(pixels)), resolved.jobs)
    return points
