"""Whether a picture is of the same kind as others, or as those that a model was fitted on."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from imgcluster.errors import InputError
from imgcluster.features import sampling
from imgcluster.models import ClassModel, Model, PaletteModel
from imgcluster.types import BandHistogram, Histogram, Layout, Picture

# Values this many times beyond all that a model saw are on another scale, not merely brighter.
_OTHER_SCALE = 6
_SCALE_SAMPLE = 4096
_UNIT_TOP = 1.5  # Resizing and sharpening push a picture in 0..1 this far.
# Among a model's layouts: it was fitted on floats in 0..1 beside brighter ones, so accepts both.
_DIM_FLOAT = "dim float"
_EIGHT_BIT = {(1, "uint8"), (3, "uint8")}


def _in_words(layouts: Iterable[Layout]) -> str:
    return " or ".join(f"{bands}-band {dtype}" for bands, dtype in sorted(layouts))


def _is_unit_beside(top: float, other_top: float) -> bool:
    """Say whether floats up to ``top`` are in 0..1, and the others plainly on another scale."""
    return 0 < top <= _UNIT_TOP and other_top > 48


def _check_band_names(picture: Picture, names: tuple[str, ...], whose: str) -> None:
    if all(names) and all(picture.band_names) and names and picture.band_names not in ((), names):
        raise InputError(
            f"{picture.name}: has the channels {', '.join(picture.band_names)}, but {whose} "
            f"{', '.join(names)}; export them in one order, under the same names"
        )


def check_like_first(picture: Picture, first: Histogram) -> None:
    """Refuse a picture that cannot share a model with the first of a run."""
    if isinstance(first, BandHistogram):
        layouts = first.layouts | {picture.layout}
        is_alike = len(layouts) == 1 or layouts <= _EIGHT_BIT
    else:
        is_alike = bool(picture.value_range)
    if not is_alike:
        raise InputError(
            f"{picture.name}: is {_in_words([picture.layout])}, unlike the first image "
            f"({_in_words(first.layouts)}) or on another scale; give it a model of its own"
        )
    if isinstance(first, BandHistogram):
        _check_band_names(picture, first.band_names, "the first image has")


def on_same_scale(picture: Picture, histogram: Histogram, first: Histogram) -> Histogram:
    """Refuse floats on another scale than the first image's; mark those that are only dim."""
    if picture.pixels.dtype.kind != "f":
        return histogram
    top, first_top = (np.abs(part.summary.points).max(initial=0) for part in (histogram, first))
    if _is_unit_beside(top, first_top) or _is_unit_beside(first_top, top):
        raise InputError(
            f"{picture.name}: only one of it and the first image is in 0..1; rescale it"
        )
    if top <= _UNIT_TOP < first_top:
        return replace(histogram, layouts=histogram.layouts | {(picture.bands, _DIM_FLOAT)})
    return histogram


def check_model(picture: Picture, model: Model) -> None:
    """Refuse a picture with other bands, or another range, than the model was fitted on."""
    # A palette suits any picture that has colours, however it stores them.
    takes_palette = isinstance(model, PaletteModel) and not picture.is_measurement
    if picture.layout not in model.layouts and not takes_palette:
        other_way = "" if isinstance(model, ClassModel) else ", or give --value-range"
        raise InputError(
            f"{picture.name}: is {_in_words([picture.layout])}, but the model was fitted on "
            f"{_in_words(model.layouts)}; fit another model{other_way}"
        )
    if isinstance(model, ClassModel):
        _check_band_names(picture, model.band_names, "the model was fitted on")
        if picture.pixels.dtype != np.uint8:
            _check_extent(picture, model)
    elif not picture.value_range:
        raise InputError(f"{picture.name}: its values are not in 0..1; give --value-range")


def _check_extent(picture: Picture, model: ClassModel) -> None:
    part = picture
    if picture.strip_rows:  # One strip usually shows the scale, and spares a pass over the file.
        top = picture.size[0] // 2 // picture.strip_rows * picture.strip_rows
        part = replace(
            picture, pixels=picture.pixels[top : top + picture.strip_rows], strip_rows=None
        )
    if _is_other_scale(picture, _sampled(part, _SCALE_SAMPLE), model):
        # A strip or a sample may miss sparse objects, so look at every pixel before refusing.
        values = np.append(_sampled(picture, 64 * _SCALE_SAMPLE), _extremes(picture))
        if _is_other_scale(picture, values, model):
            raise InputError(
                f"{picture.name}: its values run {values.min():g}..{values.max():g}, but the model "
                f"was fitted on {model.extent[0]:g}..{model.extent[1]:g}; rescale it, or fit "
                "another model"
            )


def _sampled(picture: Picture, size: int) -> NDArray[np.float64]:
    return sampling.sample(picture, size, 0)[0][:, : picture.bands].astype(float)


def _extremes(picture: Picture) -> list[float]:
    """Return the lowest and highest visible value of each chunk of pixels."""
    return [
        float(extreme(pixels[:, : picture.bands]))
        for top, strip in picture.strips()
        for pixels, _ in sampling.every_nth(picture, top, strip, 1, 0, None)
        for extreme in (np.min, np.max)
        if len(pixels)
    ]


def _is_other_scale(picture: Picture, values: NDArray[np.float64], model: ClassModel) -> bool:
    if not values.size:
        return False
    sizes, reach = np.abs(values), max(map(abs, model.extent))
    if np.quantile(sizes, 0.9, method="lower") > max(_OTHER_SCALE * reach, _UNIT_TOP):
        return True
    # Dim images are real, so the only smaller scale that is refused is 0..1.
    is_float = picture.pixels.dtype.kind == "f"
    saw_dim = (picture.bands, _DIM_FLOAT) in model.layouts
    return is_float and not saw_dim and _is_unit_beside(sizes.max(), reach)
