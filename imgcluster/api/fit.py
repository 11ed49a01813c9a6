"""`fit`."""

from typing import Unpack

from imgcluster.models import Model
from imgcluster.options.keywords import FitKeywords, Images, K
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.describe.histogram import fits_palette
from imgcluster.pipeline.describe.pooling import describe_all
from imgcluster.pipeline.fit.model import fit_model
from imgcluster.pipeline.load import each_image, with_options


def fit(images: Images, k: K = None, **options: Unpack[FitKeywords]) -> Model:
    """Fit one model of ``k`` classes to an image, a folder or any iterable of images.

    Pass it as ``model`` to `quantize` or `segment`, and a label means the same in every image.
    8-bit images give a palette of 8 colours; deeper ones, or a ``mode``, give centres in the
    file's units. Measurement data takes the ``classes`` mode, which chooses its own ``k``.
    Memory does not grow with the number of images.

    >>> fit(["images/photo.jpg", "images/cat.jpg"], 4).centers.shape
    (4, 3)
    """
    pictures, resolved = with_options(each_image(images), resolve("fit", k, options))
    histogram = describe_all(pictures, resolved, fits_palette)
    return fit_model("the images", histogram, resolved)
