"""`load_palette`."""

from imgcluster.options.inputs import read_palette
from imgcluster.options.keywords import PathLike
from imgcluster.types import Palette


def load_palette(path: PathLike) -> Palette:
    """Read a GPL, ASE, ACO, ACT, PAL, Paint.NET, hex or JSON palette, or a swatch image.

    An indexed image gives its colour table, and any other its visible colours in reading order.
    """
    return read_palette(path)
