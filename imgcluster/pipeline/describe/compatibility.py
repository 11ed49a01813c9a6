"""Whether a picture is of the same kind as others, or as those that a model was fitted on."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from imgcluster.errors import InputError
from imgcluster.features import sampling
from imgcluster.models import ClassModel, Model
from imgcluster.types import BandHistogram, Histogram, Layout, Picture

# Values this many times beyond all that a model saw are on another scale, not merely brighter.
_OTHER_SCALE = 6
_SCALE_SAMPLE = 4096
_EIGHT_BIT = {(1, "uint8"), (3, "uint8")}


def _in_words(layouts: Iterable[Layout]) -> str:
    return " or ".join(f"{bands}-band {dtype}" for bands, dtype in sorted(layouts))


def _is_unit_beside(top: float, other_top: float) -> bool:
    """Say whether floats up to ``top`` are in 0..1, and the others plainly on another scale."""
    return 0 < top <= 1.5 and other_top > 48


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


def check_same_scale(picture: Picture, histogram: Histogram, first: Histogram) -> None:
    if picture.pixels.dtype.kind != "f":
        return
    tops = sorted(np.abs(part.summary.points).max(initial=0) for part in (histogram, first))
    if _is_unit_beside(*tops):
        raise InputError(
            f"{picture.name}: only one of it and the first image is in 0..1; rescale it"
        )


def check_model(picture: Picture, model: Model) -> None:
    """Refuse a picture with other bands, or another range, than the model was fitted on."""
    if picture.layout not in model.layouts:
        other_way = "" if isinstance(model, ClassModel) else ", or pass its file as --palette"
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
    if picture.strip_rows:  # One strip shows the scale, and spares a pass over the file.
        top = picture.size[0] // 2 // picture.strip_rows * picture.strip_rows
        middle = picture.pixels[top : top + picture.strip_rows]
        picture = replace(picture, pixels=middle, strip_rows=None)
    values = sampling.sample(picture, _SCALE_SAMPLE, 0)[0][:, : picture.bands].astype(float)
    level = float(np.quantile(np.abs(values), 0.9)) if len(values) else 0
    reach = max(map(abs, model.extent))
    # Dim images are real, so the only smaller scale that is refused is 0..1.
    is_shrunk = picture.pixels.dtype.kind == "f" and _is_unit_beside(
        np.abs(values).max(initial=0), reach
    )
    if level > max(_OTHER_SCALE * reach, 1.5) or is_shrunk:
        raise InputError(
            f"{picture.name}: its values run {values.min():g}..{values.max():g}, but the model was "
            f"fitted on {model.extent[0]:g}..{model.extent[1]:g}; rescale it, or fit another model"
        )
