"""`fit`."""

from typing import Unpack

from imgcluster.models import Model
from imgcluster.options.keywords import FitKeywords, Images, K
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.describe.histogram import fits_palette
from imgcluster.pipeline.describe.pooling import describe_all
from imgcluster.pipeline.fit.model import fit_model
from imgcluster.pipeline.load import each_image, with_options
from imgcluster.pipeline.naming import with_names


def fit(images: Images, k: K = None, **options: Unpack[FitKeywords]) -> Model:
    """Fit one model of ``k`` classes to an image, a folder or any iterable of images.

    Pass it as ``model`` to `quantize` or `segment`, and a label means the same in every image.
    8-bit images give a palette of 8 colours; deeper ones, or a ``mode``, give centres in the
    file's units. Measurement data takes the ``classes`` mode, which chooses its own ``k``.
    Memory does not grow with the number of images. ``examples`` teaches the classes with strokes:
    a folder of them, or a list with an array, a file or None for each image.

    >>> fit(["images/photo.jpg", "images/cat.jpg"], 4).centers.shape
    (4, 3)
    """
    resolved = resolve("fit", k, options)
    if resolved.teaches:
        from imgcluster.pipeline.teach.images import teach_all

        return teach_all(each_image(images), resolved)
    pictures, resolved = with_options(each_image(images), resolved)
    histogram = describe_all(pictures, resolved, fits_palette)
    return with_names("the images", fit_model("the images", histogram, resolved), resolved.names)
