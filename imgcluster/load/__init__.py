"""The one loader: any file, Pillow image or array becomes an upright sRGB `Picture`."""

from imgcluster.load.decoded import DEFAULT_MAX_PIXELS, Reading
from imgcluster.load.folders import find_images
from imgcluster.load.formats import ImageFile
from imgcluster.load.pipeline import load, read_small_file, tiff_has_other_pages
from imgcluster.load.refusals import TooLargeToShareError

__all__ = [
    "DEFAULT_MAX_PIXELS",
    "ImageFile",
    "Reading",
    "TooLargeToShareError",
    "find_images",
    "load",
    "read_small_file",
    "tiff_has_other_pages",
]
