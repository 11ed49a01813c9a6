"""`extract_palette`."""

from typing import Literal, Unpack, overload

from imgcluster.options.keywords import Images, K, PaletteKeywords
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.load import each_image
from imgcluster.pipeline.shares import fit_and_count, sorted_palette
from imgcluster.types import Palette


@overload
def extract_palette(
    images: Images, k: K = None, *, each: Literal[False] = False, **options: Unpack[PaletteKeywords]
) -> Palette: ...
@overload
def extract_palette(
    images: Images, k: K = None, *, each: Literal[True], **options: Unpack[PaletteKeywords]
) -> list[Palette]: ...
def extract_palette(
    images: Images, k: K = None, *, each: bool = False, **options: Unpack[PaletteKeywords]
) -> Palette | list[Palette]:
    """Return the ``k`` (8) main colours of an image, a folder or any iterable of images.

    Shares are counted over every visible pixel, and add up to 1. ``sort`` is ``"share"`` (the
    default), ``"lightness"`` or ``"hue"``; ``accents=True`` favours small, distinct colours.
    ``mask`` and ``ignore_background`` leave pixels out, and ``each`` gives a list of palettes, one
    for each image.

    >>> palette = extract_palette("images/photo.jpg", 5, sort="lightness")
    >>> len(palette.hex), round(float(palette.shares.sum()), 6)
    (5, 1.0)
    """
    resolved = resolve("palette", k, {"each": each, **options})
    sources = each_image(images)
    groups = ([source] for source in sources) if each else [list(sources)]
    palettes = [sorted_palette(*fit_and_count(group, resolved), resolved.sort) for group in groups]
    return palettes if each else palettes[0]
