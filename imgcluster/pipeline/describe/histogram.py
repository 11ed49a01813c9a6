"""One picture's histogram: of its 8-bit colours, or of its bands at full depth."""

from dataclasses import replace

import numpy as np

from imgcluster.errors import InputError
from imgcluster.features import histograms
from imgcluster.features.display import displayed
from imgcluster.features.limits import check_magnitude
from imgcluster.models import ClassModel
from imgcluster.options.modes import PALETTE, SEARCHED_K
from imgcluster.options.table import Options
from imgcluster.types import BandHistogram, ColorHistogram, Histogram, Method, Picture

_UNKNOWN_K = 32


def _has_colors(picture: Picture, options: Options) -> bool:
    """Say whether these options let a picture be clustered by its 8-bit colours."""
    needs_colors = options.palette or options.lock is not None or options.accents
    if picture.is_measurement and (needs_colors or options.dither or options.searches_k):
        raise InputError(
            f"{picture.name}: holds measurement data, not colours, so palette, dither and "
            "shrinking options do not apply; if it is grey or RGB, give --value-range, such as "
            "0 4095"
        )
    return options.mode == PALETTE and not options.standardize and not picture.is_measurement


def takes_palette(picture: Picture, options: Options) -> bool:
    """Say whether a picture is remapped to a palette, as against labelled with classes."""
    model = options.model
    if options.mode != PALETTE:
        return False
    if model is None:
        has_scale = picture.value_range or picture.format or options.standardize
        if not has_scale and picture.bands in (1, 3):
            raise InputError(
                f"{picture.name}: {picture.pixels.dtype} values outside 0..1 leave black and white "
                "open; say which they are, as in value_range=(0, 255)"
            )
        return _has_colors(picture, options)
    if not isinstance(model, ClassModel):
        return True
    if model.is_of_colors and picture.value_range:
        # Rounding the centres to a palette would change these methods' labels and memberships.
        return bool(options.dither) or not (model.clustering.manhattan or model.fuzziness)
    if options.dither:
        raise InputError(
            f"{picture.name}: this model's classes are not colours; leave out --dither"
        )
    return False


def fits_palette(picture: Picture, options: Options) -> bool:
    """Say whether a model fitted for later use is a palette. Deeper pictures keep their depth."""
    wants_colors = picture.pixels.dtype == np.uint8 or options.lock is not None or options.accents
    return _has_colors(picture, options) and wants_colors


def describe(picture: Picture, options: Options, as_colors: bool) -> Histogram:
    if options.mode_traits.uses_neighbors:
        from imgcluster.pipeline.phases.describe import describe_classes

        return describe_classes(picture, options)
    return describe_colors(picture, options) if as_colors else describe_bands(picture, options)


def _largest_k(options: Options) -> int:
    k = options.k or _UNKNOWN_K
    # A search samples alike whatever its cap, so that lowering the cap changes nothing else.
    return max(k, SEARCHED_K) if options.searches_k else k


def _favors_smooth(options: Options) -> bool:
    return options.space == "oklab"


def counts_every_pixel(shown: Picture, options: Options) -> bool:
    return histograms.counts_every_pixel(shown, _largest_k(options), _favors_smooth(options))


def describe_colors(
    picture: Picture, options: Options, shown: Picture | None = None
) -> ColorHistogram:
    """``shown`` is the picture in 8 bits, if the caller has that already."""
    # Looking for missing pixels first would read a streamed file twice.
    shown = shown or displayed(picture, options.jobs, True if picture.strip_rows else None)
    summary, is_whole = histograms.of_colors(
        shown, _largest_k(options), options.seed, _favors_smooth(options), picture.has_alpha
    )
    histogram = ColorHistogram(summary, frozenset([picture.layout]), is_whole=is_whole)
    if not _wants_inks(options):
        return histogram
    from imgcluster.pipeline.describe.inks import with_inks

    return with_inks(histogram, shown)


def _wants_inks(options: Options) -> bool:
    """A palette for its own sake is of exact inks, unless the options say how to cluster."""
    is_usual = options.method == Method.name and isinstance(options.init, str)
    return options.command == "palette" and is_usual and not options.palette


def describe_bands(picture: Picture, options: Options) -> BandHistogram:
    mask, is_spatial = options.mask_for(picture), bool(options.spatial_weight)
    summary = histograms.of_bands(picture, _largest_k(options), options.seed, mask, is_spatial)
    check_magnitude(picture.name, summary.points[:, : picture.bands])
    return BandHistogram(
        summary,
        frozenset([picture.layout]),
        picture.value_range,
        picture.is_measurement,
        picture.band_names,
    )


def describe_range(picture: Picture, options: Options) -> BandHistogram:
    """Return a small histogram of the bands alone, enough to stretch them for display."""
    return describe_bands(picture, replace(options, k=1, spatial_weight=0))
