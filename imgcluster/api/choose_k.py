"""`choose_k`."""

from typing import Unpack

from imgcluster.options.keywords import ChooseKeywords, Images
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.choose_k import recommend_k
from imgcluster.results import KChoice


def choose_k(image: Images, **options: Unpack[ChooseKeywords]) -> KChoice:
    """Measure the SSE and silhouette of each k up to ``max_k`` (16), and recommend one.

    ``image`` may also be a folder or an iterable, as for `fit`. The recommendation is the number
    of classes that stand apart, however small, and otherwise the elbow of the RMS error.

    >>> import numpy as np
    >>> choose_k(np.repeat([[10, 90, 200]], 20, axis=0).astype(np.uint8)).k
    3
    """
    return recommend_k(image, resolve("choose_k", None, options))
