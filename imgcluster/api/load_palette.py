"""`load_palette`."""

from imgcluster.options.inputs import read_palette
from imgcluster.options.keywords import PathLike
from imgcluster.types import Palette


def load_palette(path: PathLike) -> Palette:
    """Read a GPL, ASE, ACO, ACT, JASC, Paint.NET, hex or JSON palette, or a swatch image.

    An image gives its visible colours in reading order.
    """
    return read_palette(path)
