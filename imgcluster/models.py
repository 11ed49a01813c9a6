"""What a fit gives: a rule that labels any number of images alike."""

import numpy as np
from numpy.typing import NDArray

from imgcluster.classifier import Classifier
from imgcluster.frozen import frozen
from imgcluster.types import Clustering, Encoding, Layout, Palette

TEXTURE_FEATURES = 35  # of a `TextureModel`, before the means of the bands


@frozen(kw_only=True)
class Model:
    """Fitted classes: a `PaletteModel` or a `ClassModel`."""

    palette: Palette  # a colour for each class, dark to bright
    centers: NDArray[np.float64]  # (k, bands) in the file's units; then x and y if spatial
    space: str
    clustering: Clustering
    layouts: frozenset[Layout]  # of the images that it accepts
    fuzziness: float | None = None  # set by the fuzzy method
    notes: tuple[str, ...] = ()  # what the fit decided by itself; they are not saved

    @property
    def k(self) -> int:
        return len(self.palette)

    @property
    def mode(self) -> str:
        """The mode in which `segment` applies it."""
        return "color"

    @property
    def features(self) -> str:
        """What describes a pixel to it."""
        return "color"


@frozen(kw_only=True)
class PaletteModel(Model):
    """Classes that are exactly the palette's 8-bit colours."""


@frozen(kw_only=True)
class ClassModel(Model):
    """Classes of bands at their full depth, and perhaps of place. The palette only shows them."""

    encoding: Encoding
    is_preview: bool  # The palette is a stretched view of measurement data.
    extent: tuple[float, float]  # the lowest and highest value fitted
    band_names: tuple[str, ...] = ()

    @property
    def mode(self) -> str:
        return "spatial" if self.encoding.spatial_weight else "color"

    @property
    def is_of_colors(self) -> bool:
        """Whether a pixel takes the class whose colour is nearest, as with a palette."""
        is_plain = not self.encoding.spatial_weight and not np.ptp(self.encoding.scale)
        return is_plain and not self.is_preview and self.clustering.samples is None


@frozen(kw_only=True)
class LevelModel(ClassModel):
    """Classes that are levels of the bands, seen through each file's noise, blur and lighting."""

    # A pixel takes the class of its nearest phase. A class has several if k is below their number.
    phases: NDArray[np.float64]  # (m, bands), encoded
    phase_labels: NDArray[np.int32]  # (m,)
    levels: NDArray[np.float64]  # (n, bands) as stored, to judge a file's exposure by; may be none
    shading: float  # the most light that any of its files lost to uneven lighting
    is_distinct: bool  # False where the classes are bands of a gradient

    @property
    def mode(self) -> str:
        return "classes"


@frozen(kw_only=True)
class TextureModel(ClassModel):
    """Classes of texture and colour. ``centers`` holds only their mean colours."""

    mean: NDArray[np.float64]  # (features,)
    axes: NDArray[np.float64]  # (features, m): from features less their mean, to ``textures``
    textures: NDArray[np.float64]  # (k, m)

    @property
    def mode(self) -> str:
        return "classes"

    @property
    def features(self) -> str:
        return "texture"

    @property
    def is_of_colors(self) -> bool:
        return False


@frozen(kw_only=True)
class TaughtModel(ClassModel):
    """Classes that strokes taught. ``centers`` holds only the mean colours under the strokes."""

    classifier: Classifier
    stroke_colors: NDArray[np.uint8]  # (k, 3), each class's brush; empty for numbered strokes

    @property
    def held_out_accuracy(self) -> NDArray[np.float32]:
        """The share of each class's stroke pixels that is right when left out; NaN for none."""
        return self.classifier.held_out_accuracy

    @property
    def mode(self) -> str:
        return "classes"

    @property
    def features(self) -> str:
        return self.classifier.features

    @property
    def is_of_colors(self) -> bool:
        return False
