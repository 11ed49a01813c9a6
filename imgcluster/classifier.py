"""What strokes teach: the part of a model that labels pixels by their neighbourhoods."""

import numpy as np
from numpy.typing import NDArray

from imgcluster.frozen import frozen

Floats = NDArray[np.float32]

MOST_CHANNELS = 8
TOKEN_SIZE = 3 * 384  # three layers of the pretrained network
LEAST_PATCH_SIDE = 3.5  # Enlarging a picture more than four times shows the network only blur.


def local_feature_count(channels: int) -> int:
    """Each channel has its value and seven scales; lightness has edges and textures too."""
    return 8 * channels + 36


@frozen()
class Channels:
    """How a picture's bands become lightness and colour, on the scale that features expect."""

    mixing: Floats  # (channels, bands); the first channel is lightness
    mean: float  # of lightness, in the pictures that were drawn on
    spread: float  # its standard deviation there
    follows_exposure: bool  # whether each picture's own mean and spread replace those


@frozen()
class Perceptron:
    """One layer of rectified units, and a score for each class."""

    hidden: Floats  # (units, d)
    hidden_bias: Floats  # (units,)
    output: Floats  # (k, units)

    def scores(self, points: Floats) -> Floats:
        """Return (n, k) log odds for (n, d) points."""
        return np.asarray(np.maximum(points @ self.hidden.T + self.hidden_bias, 0) @ self.output.T)


@frozen()
class DeepHead:
    """A linear score for each class, on the tokens of a pretrained network."""

    weights_sha256: str  # of the network that it needs
    patch_side: float  # The picture's pixels along one patch: all are seen at one magnification.
    coefficients: Floats  # (k, d)


@frozen()
class Classifier:
    """A pixel takes the class with the highest sum of ``local``, ``deep`` and ``bias``."""

    features: str  # color, texture or deep
    channels: Channels
    local: Perceptron
    deep: DeepHead | None
    bias: Floats  # (k,)
    # For each class, the share of its stroke pixels that were labelled right while left out.
    held_out_accuracy: Floats
