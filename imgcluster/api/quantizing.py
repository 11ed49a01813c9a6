"""`quantize`."""

from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from imgcluster.api.keywords import ImageLike, K, QuantizeKeywords
from imgcluster.api.matching import check_model, layout
from imgcluster.api.options import Options, settle
from imgcluster.api.painting import Painter, early_index
from imgcluster.api.palette_fit import PaletteFitter, palette_model
from imgcluster.api.surveying import read, shows_colors, survey
from imgcluster.errors import InputError
from imgcluster.features.display import displayed
from imgcluster.results import Model, Quantized
from imgcluster.types import Palette, Picture


def quantize(image: ImageLike, k: K = None, **options: Unpack[QuantizeKeywords]) -> Quantized:
    """Reduce an image to ``k`` colours (8 by default; up to 4096, or ``"auto"``).

    ``image`` is a path, a Pillow image, or an (h, w) or (h, w, channels) array of uint8, uint16 or
    floats in 0..1; it is never changed. The result has exactly min(k, distinct colours) entries,
    dark to bright, and each pixel takes its nearest. Alpha 0 and 255 stay as they are.

    The options are the command's, with underscores; docs/commands.md describes them. The usual
    ones are ``space``, ``dither``, ``palette``, ``lock``, ``quality``, ``max_bytes`` and ``model``.
    A missed ``quality`` raises `QualityError`.

    >>> result = quantize("images/photo.jpg", 16, space="oklab", dither="floyd-steinberg")
    >>> result.palette.colors.shape, result.indices.dtype
    ((16, 3), dtype('uint8'))
    """
    settled = settle("quantize", k, options)
    return quantize_picture(read(image, settled, may_stream=False), settled)


def paints(picture: Picture, options: Options) -> bool:
    """Say whether a picture maps to a palette's colours, as against classes of readings."""
    model = options.model
    if model is None:
        if not (picture.value_range or picture.format or options.standardize) and (
            picture.bands in (1, 3)
        ):
            raise InputError(
                f"{picture.name}: {picture.pixels.dtype} values outside 0..1 leave black and white "
                "open; say which they are, as in value_range=(0, 255)"
            )
        return shows_colors(picture, options)
    check_model(picture, model)
    encoding = model.encoding
    if not encoding:
        return True
    is_plain = not encoding.spatial_weight and not np.ptp(encoding.scale)
    is_palette = is_plain and not model.is_preview and model.clustering.samples is None
    if is_palette and picture.value_range:
        return True
    if options.dither:
        raise InputError(
            f"{picture.name}: this model's classes are not colours; leave out --dither"
        )
    return False


def color_model(picture: Picture, shown: Picture, options: Options) -> Model:
    """Return the palette model that the options give, or fit one."""
    if options.model and not options.model.encoding:
        return options.model
    if options.model or (options.palette and options.k is None and not options.chooses_k):
        palette = options.model.palette if options.model else options.palette
        assert palette
        return palette_model(palette, options, frozenset([layout(picture)]))
    return PaletteFitter(picture.name, survey(picture, options, True, shown), options)(options.k)


def quantize_picture(picture: Picture, options: Options) -> Quantized:
    if not paints(picture, options):
        return _from_classes(picture, options)
    shown = displayed(picture, options.jobs)
    painter_for = partial(Painter, shown, options=options, index=early_index(shown, options.jobs))
    if not options.searches_k:
        return _render(painter_for(color_model(picture, shown, options)), options)
    from imgcluster.api.shrinking import shrink

    fitter = PaletteFitter(picture.name, survey(picture, options, True, shown), options)
    return shrink(shown, fitter, options, painter_for, partial(_render, options=options))


def stacked(strips: list[NDArray[Any]]) -> NDArray[Any]:
    return strips[0] if len(strips) == 1 else np.concatenate(strips)


def _render(painter: Painter, options: Options) -> Quantized:
    picture, model = painter.picture, painter.model
    indices = stacked(list(painter.strips()))
    if picture.animation:
        indices = indices.reshape(len(picture.frames()), -1, picture.size[1])
    return Quantized(
        indices=indices,
        name=picture.name,
        pixels=int(painter.tally.counts.sum()),
        palette=painter.counted_palette(),
        centers=painter.palette.colors.astype(float),
        mse=painter.mse,
        model=model,
        history=model.clustering.history,
        dpi=picture.dpi,
        animation=picture.animation,
        notes=painter.notes,
        **(painter.maps(indices) if options.wants_maps else {}),
    )


def _from_classes(picture: Picture, options: Options) -> Quantized:
    from imgcluster.api.segmenting import segment_classes

    found = segment_classes(picture, options)
    indices, colors = found.indexed()
    shares = np.pad(found.palette.shares, (0, len(colors) - len(found.palette)))
    return Quantized(
        indices=indices,
        name=found.name,
        pixels=found.pixels,
        palette=Palette(colors, shares),
        centers=found.centers,
        mse=found.mse,
        model=found.model,
        history=found.history,
        notes=found.notes,
        dpi=found.dpi,
        distances=found.distances,
        outliers=found.outliers,
        memberships=found.memberships,
    )
